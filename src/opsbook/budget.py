"""UB budgets for your own kernel. Describe its buffers as a function, and search it.

Overflow need not be monotonic in a shape or a tile, so both searches try every point instead of bisecting.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .hardware.buffers import Buffer, bytes_used, fits, memory_findings
from .hardware.chips import chip
from .hardware.integers import combinations, length_of
from .hardware.pictures import ub_blocks
from .text.display import Block, Line, Shown, counted
from .text.errors import Rejected, quoted
from .text.spelling import parse_int
from .text.tidying import tidy

__all__ = ["Overflow", "first_overflow", "largest_tile"]

POINT_LIMIT = 5_000_000


@dataclass(frozen=True, repr=False)
class Overflow(Shown):
    """A point at which the buffers do not fit. It draws itself as a plan does.

    Attributes:
        params: The parameters, by name.
        used: Bytes that the allocator hands out.
        excess: Bytes past the UB or, if the total fits, past the first buffer that is overrun.
        buffers: The buffers at that point.
    """

    params: dict[str, Any]
    used: int
    excess: int
    buffers: tuple[Buffer, ...]
    ub_size: int

    def _point(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.params.items())

    def _blocks(self) -> Iterable[Block]:
        yield Line(self._point(), "First overflow", "error")
        for finding in memory_findings(self.buffers, self.ub_size):
            yield Line(finding.message, f"error ({finding.kind})", "error")
        yield from ub_blocks(self.buffers, self.ub_size)

    def __repr__(self) -> str:
        return f"<Overflow at {self._point()}: {self.used} bytes used, excess {self.excess}>"


def ub_bytes(ub_size: int | str) -> int:
    """A size is bytes, even 950 or "950". Any other text names a chip."""
    try:
        return parse_int("ub_size", ub_size, 1)
    except Rejected:
        if not isinstance(ub_size, str) or re.fullmatch(r"(?i)[-+\d.,\s]*(?:[kmg]i?b?)?", tidy(ub_size)):
            raise
    return chip(ub_size).ub_size


def _evaluate(buffers: Callable[..., Iterable[Buffer]], *args: int, **params: Any) -> tuple[Buffer, ...]:
    result = buffers(*args, **params)
    listed = tuple(result) if isinstance(result, Iterable) else None
    if listed is None or not all(isinstance(item, Buffer) for item in listed):
        raise TypeError(f"the buffers function must return a list of Buffer, not {quoted(result)}")
    return listed


def largest_tile(
    buffers: Callable[[int], Iterable[Buffer]], ub_size: int | str, *, step: int = 1, limit: int | None = None
) -> int:
    """The largest multiple of ``step`` for which ``buffers(n)`` fit, or 0 if none does.

    ``ub_size`` is a number of bytes, a size such as ``"192KB"``, or a chip's name such as ``"Ascend950"``.
    Every multiple is tried, ``limit`` of them at most. By default that is all tiles up to ``ub_size``, since
    an element seldom takes less than a byte; if the next one fits too, the limit rises to 5 million.
    Raises ``ValueError`` if a tile past the limit still fits.
    """
    room, step = ub_bytes(ub_size), parse_int("step", step, 1)

    def fitting(multiple: int) -> bool:
        return fits(_evaluate(buffers, multiple * step), room)

    if limit is None:
        limit = min(room // step, POINT_LIMIT)
        while limit < POINT_LIMIT and fitting(limit + 1):
            limit = min(2 * limit + 1, POINT_LIMIT)
    else:
        limit = parse_int("limit", limit, 1)
    if fitting(limit + 1):
        raise ValueError(
            f"a tile of {(limit + 1) * step:,} still fits, past the limit of {limit:,} tiles to try: "
            "raise limit or step, or check that the buffers grow with the tile"
        )
    return step * next(filter(fitting, range(limit, 0, -1)), 0)


def first_overflow(
    buffers: Callable[..., Iterable[Buffer]],
    ub_size: int | str,
    ranges: Mapping[str, Iterable[Any]],
    *,
    limit: int = POINT_LIMIT,
) -> Overflow | None:
    """The first parameters at which ``buffers(**params)`` do not fit, or None if they always do.

    ``ub_size`` is a number of bytes, a size such as ``"192KB"``, or a chip's name such as ``"Ascend950"``.
    ``ranges`` maps each parameter to its values, the last varying fastest. A buffer touched past its
    allocation is an overflow too. Where your tiling refuses a shape, return no buffers.
    Raises ``ValueError``, before it starts, if there are no points or more than ``limit``; and at the end, if no
    point gave a buffer, since nothing was then checked.
    """
    ub_size, limit = ub_bytes(ub_size), parse_int("limit", limit, 1)
    axes: list[Sequence[Any]] = []
    for name, values in ranges.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"the values of {name!r} must be a list or a range, not {quoted(values)}")
        axes.append(values if isinstance(values, range) else list(itertools.islice(values, limit + 1)))
        if not axes[-1]:
            raise ValueError(f"{name!r} has no values, so the search would check nothing")
    count = math.prod(length_of(axis) if isinstance(axis, range) else len(axis) for axis in axes)
    if count > limit:
        raise ValueError(
            f"the ranges hold at least {count:,} points, past the limit of {limit:,}: narrow them, "
            "or call first_overflow from Python with a larger limit"
        )
    checked = False
    for point in combinations(axes):
        params = dict(zip(ranges, point, strict=True))
        laid_out = _evaluate(buffers, **params)
        checked = checked or bool(laid_out)
        if not fits(laid_out, ub_size):
            excess = memory_findings(laid_out, ub_size)[0].excess or 0
            return Overflow(params, bytes_used(laid_out), excess, laid_out, ub_size)
    if not checked:
        raise ValueError(f"none of the {counted(count, 'point')} gave any buffer, so the search checked nothing")
    return None
