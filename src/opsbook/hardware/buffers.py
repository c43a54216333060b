"""Buffers as TPipe's allocator lays them out, and what can be wrong with them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from ..text.display import Block, Line, Verbatim
from ..text.errors import ImpossibleSize, Malformed, Rejected, SourceLine
from ..text.spelling import parse_int
from .dtypes import DTYPES, is_integer, parse_dtype
from .integers import BLOCK_BYTES, round_up

Severity = Literal["error", "warning", "note"]
_VAST = 2**256


def worked_out_size(name: str, value: Any, least: int = 0) -> int:
    """A size that a host has worked out. If it is wrong, that is the host's fault and not a refusal of the call."""
    if type(value) is int and value >= least:
        return value
    try:
        size = parse_int(name, value, -_VAST, _VAST)
    except Rejected as error:
        raise Malformed(str(error)) from None
    if size < least:
        raise ImpossibleSize(f"{name} must be at least {least}, not {size}")
    return size


@dataclass(slots=True, unsafe_hash=True)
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

    def __post_init__(self) -> None:
        # A search builds millions of these, so a name is spelled out only for a value that needs a second look.
        if type(self.size) is not int or self.size < 0:
            self.size = worked_out_size(f"the size of buffer {self.name!r}", self.size)
        if type(self.copies) is not int or self.copies < 1:
            self.copies = worked_out_size(f"the copies of buffer {self.name!r}", self.copies, 1)
        if self.touched is not None and (type(self.touched) is not int or self.touched < 0):
            self.touched = worked_out_size(f"the bytes touched of buffer {self.name!r}", self.touched)

    @property
    def allocated(self) -> int:
        """Bytes of one copy, after the allocator has rounded it up to 32."""
        return round_up(self.size, BLOCK_BYTES)

    @property
    def _total(self) -> int:
        """Bytes of UB that all its copies take."""
        return self.copies * self.allocated

    @property
    def overrun(self) -> int:
        """Bytes that the kernel reaches past one copy's allocation."""
        return 0 if self.touched is None else max(0, self.touched - self.allocated)


@dataclass(slots=True, unsafe_hash=True, kw_only=True)
class LooseBuffer(Buffer):
    """A buffer whose overrun may be harmless.

    The kernel accesses it in whole registers, but only the first `needed` bytes affect a result.
    """

    needed: int
    access: Literal["read", "write"]  # what the kernel does between `needed` and `touched`


@dataclass(frozen=True)
class Finding:
    """Something that a plan's reader should know.

    ``kind`` is ``ub_overflow``, ``buffer_overrun``, ``field_overflow``, ``suspected_defect``, ``idle_cores`` or
    ``not_modelled``; ``crash``, where your function failed in a search; or one of a dry run's codes. ``severity`` is
    ``error``, ``warning`` or ``note``. Where they apply, ``buffer`` is a buffer's or a tensor's name, and ``excess`` is
    the bytes that are at fault, such as those past its end. ``code`` is a stable short name, such as ``L7`` or
    ``rows_wrap``; it is the kind wherever that says enough.
    """

    kind: str
    severity: Severity
    message: str
    buffer: str | None = None
    excess: int | None = None
    code: str = ""

    def __post_init__(self) -> None:
        if not self.code:
            object.__setattr__(self, "code", self.kind)

    def _blocks(self, label: str) -> Iterator[Block]:
        yield Line(self.message, f"{self.severity} ({label})", self.severity)


@dataclass(frozen=True, kw_only=True)
class LocatedFinding(Finding):
    """A finding about a line of the reader's code."""

    file: str
    line: int
    source: str  # the line's text, if that can be had

    @classmethod
    def at(cls, where: SourceLine, kind: str, severity: Severity, message: str, **more: Any) -> "LocatedFinding":
        message = f"{where}: {message}" if where.file else f"Line {where.number}: {message}"
        return cls(kind, severity, message, file=where.file, line=where.number, source=where.code, **more)

    def _blocks(self, label: str) -> Iterator[Block]:
        yield from super()._blocks(label)
        if self.source:
            yield Verbatim(self.source, f"line {self.line}", indented=True)


def bytes_used(buffers: Iterable[Buffer]) -> int:
    used = 0
    for buffer in buffers:
        used += buffer.copies * (buffer.size + -buffer.size % BLOCK_BYTES)  # `_total`: a search would notice its calls
    return used


def fits(buffers: Sequence[Buffer], ub_size: int) -> bool:
    """Whether the buffers fit the UB, and no overrun of one can do harm."""
    return all(found.severity != "error" for found in memory_findings(buffers, ub_size))


def with_offsets(buffers: Iterable[Buffer]) -> Iterator[tuple[int, Buffer]]:
    """Each buffer with the address of its first copy: back to back, in call order."""
    offset = 0
    for buffer in buffers:
        yield offset, buffer
        offset += buffer._total


def memory_findings(buffers: Sequence[Buffer], ub_size: int) -> list[Finding]:
    used, found = bytes_used(buffers), []
    if used > ub_size:
        message = f"The buffers take {used:,} bytes, {used - ub_size:,} more than the UB's {ub_size:,}."
        found.append(Finding("ub_overflow", "error", message, excess=used - ub_size))
    for number, buffer in enumerate(buffers):
        if buffer.touched and buffer.touched > buffer.size and buffer.touched > buffer.allocated:
            end = bytes_used(buffers[: number + 1])
            found.append(_overrun(buffer, buffer.touched, room=ub_size - end, is_last=end == used))
    return found


def _overrun(buffer: Buffer, reach: int, room: int, is_last: bool) -> Finding:
    """It is an error unless it is known to be harmless. `room` is the UB that is left after the buffer's last copy."""
    allocated = buffer.allocated
    excess = reach - allocated
    severity: Severity = "error"
    code = "buffer_overrun"
    if not isinstance(buffer, LooseBuffer) or buffer.needed > allocated:
        why = ""
    elif excess > room:
        why = f" That {buffer.access} leaves the UB."
    elif buffer.access == "read":
        severity, code = "note", "discarded_read"
        why = " Harmless: it only reads there, inside the UB, and discards what it read."
    elif buffer.copies > 1 or not is_last:
        why = " That write lands in memory that is in use."
    else:
        severity, code = "note", "unowned_write"
        why = " Harmless: it is the last buffer, so the write lands in UB that nothing owns."
    message = f"The kernel reaches {reach:,} bytes into {buffer.name}, {excess:,} past its {allocated:,}.{why}"
    return Finding("buffer_overrun", severity, message, buffer.name, excess, code)


def wrapped(value: int, dtype: str) -> int:
    """What a C++ cast to an integer type makes of a value."""
    span = 2 ** DTYPES[dtype].bits
    least = 0 if dtype.startswith("u") else -span // 2
    return (value - least) % span + least


def describe_wrap(name: str, value: int, dtype: str) -> str:
    return f"{name} reaches {value:,}, which {dtype} cannot hold: it wraps to {wrapped(value, dtype):,}."


def range_findings(limits: Mapping[str, tuple[int, str]]) -> Iterator[Finding]:
    """Each named value that its integer type cannot hold."""
    for name, limit in limits.items():
        if not isinstance(limit, tuple | list) or len(limit) != 2:
            raise ValueError(f'the limit {name!r} must be (value, integer type), as in (n, "uint32"), not {limit!r}')
        try:
            value, dtype = parse_int(f"the value of {name!r}", limit[0], -_VAST, _VAST), parse_dtype(limit[1])
        except Rejected as error:
            raise Malformed(str(error)) from None
        if not is_integer(dtype):
            raise ValueError(f"the limit {name!r} must be (value, integer type), and {dtype} is no integer type")
        if wrapped(value, dtype) != value:
            yield Finding("field_overflow", "error", describe_wrap(name, value, dtype), code=f"{name}_wraps")
