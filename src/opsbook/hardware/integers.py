"""The integer arithmetic that every tiling is written in, and the vector core's units."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

BLOCK_BYTES = 32
REPEAT_BYTES = 256
MAX_REPEATS = 255


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


def round_down(value: int, multiple: int) -> int:
    return value // multiple * multiple


def last_piece(total: int, piece: int) -> int:
    """Length of the last piece when `total` is cut into pieces of `piece`."""
    return total % piece or piece


def length_of(values: range) -> int:
    """As `len`, which in the browser is limited to 31 bits."""
    return max(0, ceil_div(values.stop - values.start, values.step))


def combinations(axes: Sequence[Iterable[Any]]) -> Iterator[tuple[Any, ...]]:
    """As `itertools.product`, which would first copy every range into memory."""
    if not axes:
        yield ()
        return
    for head in combinations(axes[:-1]):
        for last in axes[-1]:
            yield (*head, last)


def largest(holds: Callable[[int], bool], top: int, step: int = 1) -> int:
    """The largest multiple of `step` up to `top` that `holds`, or 0. Once false, `holds` must stay false."""
    return step * bisect_left(range(step, top + 1, step), True, key=lambda value: not holds(value))
