"""Buffers as TPipe's allocator lays them out, and what can be wrong with them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from ..text.spelling import parse_int
from .dtypes import DTYPES, is_integer, parse_dtype
from .integers import BLOCK_BYTES, round_up

Kind = Literal["ub_overflow", "buffer_overrun", "field_overflow", "suspected_defect", "idle_cores", "not_modelled"]
Severity = Literal["error", "warning", "note"]
_VAST = 2**256


@dataclass(slots=True, unsafe_hash=True, init=False)
class Buffer:
    """One ``InitBuffer`` call.

    ``size`` is the bytes asked for each copy, ``copies`` is 2 for a double-buffered queue, and ``touched`` is
    how far the kernel really reaches into a copy, if that is known.
    """

    name: str
    size: int
    _: KW_ONLY
    copies: int = 1
    touched: int | None = None

    def __init__(self, name: str, size: int, *, copies: int = 1, touched: int | None = None) -> None:
        # A search builds millions of these, so plain good values skip the parser.
        if type(size) is not int or size < 0:
            size = parse_int(f"the size of buffer {name!r}", size, 0)
        if type(copies) is not int or copies < 1:
            copies = parse_int(f"the copies of buffer {name!r}", copies, 1)
        if touched is not None and (type(touched) is not int or touched < 0):
            touched = parse_int(f"the bytes touched of buffer {name!r}", touched, 0)
        self.name = name
        self.size = size
        self.copies = copies
        self.touched = touched

    @property
    def allocated(self) -> int:
        """Bytes of one copy, after the allocator has rounded it up to 32."""
        return round_up(self.size, BLOCK_BYTES)

    @property
    def overrun(self) -> int:
        """Bytes that the kernel reaches past one copy's allocation."""
        return 0 if self.touched is None else max(0, self.touched - self.allocated)


@dataclass(slots=True, unsafe_hash=True, kw_only=True)
class LooseBuffer(Buffer):
    """A buffer that is accessed in whole registers, whose lanes past the first `needed` bytes affect no result."""

    needed: int
    access: Literal["read", "write"]  # what the kernel does between `needed` and `touched`


@dataclass(frozen=True)
class Finding:
    """Something that a plan's reader should know.

    ``kind`` is ``ub_overflow``, ``buffer_overrun``, ``field_overflow``, ``suspected_defect``, ``idle_cores``
    or ``not_modelled``. ``severity`` is ``error``, ``warning`` or ``note``. Where they apply, ``buffer`` is a
    buffer's name and ``excess`` the bytes past its allocation, or past the UB. ``code`` is a stable short name, such
    as ``L7`` or ``rows_wrap``; it is the kind wherever that says enough.
    """

    kind: Kind
    severity: Severity
    message: str
    buffer: str | None = None
    excess: int | None = None
    code: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "code", self.code or self.kind)


def bytes_used(buffers: Iterable[Buffer]) -> int:
    return sum([buffer.copies * round_up(buffer.size, BLOCK_BYTES) for buffer in buffers])


def _harm(buffer: Buffer, end: int, used: int, ub_size: int) -> str | None:
    """Why the overrun of a buffer whose last copy ends at `end` matters, or None if it does not."""
    if not isinstance(buffer, LooseBuffer) or buffer.needed > buffer.allocated:
        return ""
    if end + buffer.overrun > ub_size:
        return f" That {buffer.access} leaves the UB."
    if buffer.access == "write" and (buffer.copies > 1 or end < used):
        return " That write lands in memory that is in use."
    return None


def fits(buffers: Sequence[Buffer], ub_size: int) -> bool:
    """Whether the buffers fit the UB, and no overrun of one can do harm."""
    end = 0
    for buffer in buffers:
        allocated = buffer.size + -buffer.size % BLOCK_BYTES  # as `allocated`, which would cost two calls
        end += buffer.copies * allocated
        if end > ub_size:
            return False
        if (buffer.touched or 0) > allocated and _harm(buffer, end, bytes_used(buffers), ub_size) is not None:
            return False
    return True


def with_offsets(buffers: Iterable[Buffer]) -> Iterator[tuple[int, Buffer]]:
    """Each buffer with the address of its first copy: back to back, in call order."""
    offset = 0
    for buffer in buffers:
        yield offset, buffer
        offset += buffer.copies * buffer.allocated


_HARMLESS = {
    "read": ("discarded_read", "Harmless: it only reads there, inside the UB, and discards what it read."),
    "write": ("unowned_write", "Harmless: it is the last buffer, so the write lands in UB that nothing owns."),
}


def memory_findings(buffers: Sequence[Buffer], ub_size: int) -> Iterator[Finding]:
    used = bytes_used(buffers)
    if used > ub_size:
        message = f"The buffers take {used:,} bytes, {used - ub_size:,} more than the UB's {ub_size:,}."
        yield Finding("ub_overflow", "error", message, excess=used - ub_size)
    for offset, buffer in with_offsets(buffers):
        if (buffer.touched or 0) <= buffer.size or not buffer.overrun:
            continue
        message = (
            f"The kernel reaches {buffer.touched:,} bytes into {buffer.name}, "
            f"{buffer.overrun:,} past its {buffer.allocated:,}."
        )
        harm = _harm(buffer, offset + buffer.copies * buffer.allocated, used, ub_size)
        if harm is None and isinstance(buffer, LooseBuffer):
            code, reason = _HARMLESS[buffer.access]
            yield Finding("buffer_overrun", "note", f"{message} {reason}", buffer.name, buffer.overrun, code)
        else:
            yield Finding("buffer_overrun", "error", f"{message}{harm}", buffer.name, buffer.overrun)


def range_findings(limits: Mapping[str, tuple[int, str]]) -> Iterator[Finding]:
    """Each named value that its integer type cannot hold."""
    for name, limit in limits.items():
        if not isinstance(limit, tuple | list) or len(limit) != 2 or not is_integer(dtype := parse_dtype(limit[1])):
            raise ValueError(f'the limit {name!r} must be (value, integer type), as in (n, "uint32"), not {limit!r}')
        value, span = parse_int(f"the value of {name!r}", limit[0], -_VAST, _VAST), 2 ** DTYPES[dtype].bits
        least = 0 if dtype.startswith("u") else -span // 2
        if not least <= value < least + span:
            message = (
                f"{name} reaches {value:,}, which {dtype} cannot hold: it wraps to {(value - least) % span + least:,}."
            )
            yield Finding("field_overflow", "error", message, code=f"{name}_wraps")
