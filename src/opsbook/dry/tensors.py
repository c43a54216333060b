"""Tensors and buffers without their data: a name, a size, and places within them."""

from dataclasses import dataclass, field
from numbers import Number
from typing import Any, Literal, NamedTuple, NoReturn

from ..hardware.buffers import Buffer
from ..hardware.dtypes import DTYPES, parse_dtype
from ..hardware.integers import ceil_div
from ..text.display import numbered
from ..text.errors import Rejected, SourceLine, quoted
from ..text.spelling import Shape
from .findings import slip, whole


def dtype_named(dtype: Any) -> str:
    try:
        return parse_dtype(dtype)
    except Rejected as error:
        raise slip(str(error)) from None


class Pieces(NamedTuple):
    """The bytes that one call touches: `count` pieces of `length`, each starting `pitch` after the one before."""

    start: int
    length: int
    count: int = 1  # type: ignore[assignment]
    pitch: int = 0

    @property
    def stop(self) -> int:
        return self.start + (self.count - 1) * self.pitch + self.length

    def holds(self, byte: int) -> bool:
        return self.start <= byte < self.stop and (self.count == 1 or (byte - self.start) % self.pitch < self.length)


def spaced(start: int, length: int, count: int, gap: int) -> Pieces:
    """Pieces with `gap` bytes from the end of one to the start of the next. Those that touch or overlap become one."""
    pitch = length + gap
    if pitch < 0:  # they run backward, so the last is the lowest
        start, pitch = start + (count - 1) * pitch, -pitch
    if count == 1 or pitch <= length:
        return Pieces(start, (count - 1) * pitch + length)
    return Pieces(start, length, count, pitch)


@dataclass(eq=False)
class Memory:
    name: str
    dtype: str
    size: int  # in bytes

    def describe(self, start: int, stop: int) -> str:
        bits = DTYPES[self.dtype].bits
        elements = numbered("element", start * 8 // bits, (stop * 8 - 1) // bits)
        return f"{numbered('byte', start, stop - 1)} ({elements}) of {self.name}"


@dataclass(eq=False)
class GlobalMemory(Memory):
    """A whole input, output or workspace."""

    role: Literal["input", "output", "workspace"]
    shape: Shape
    declared: SourceLine


@dataclass(eq=False)
class LocalMemory(Memory):
    """One copy of a buffer in the UB. Its size is as the allocator rounded it."""

    buffer: Buffer
    offset: int  # of its first copy, in the UB
    neighbours: list["LocalMemory"] = field(repr=False)  # every buffer since the last reset, itself included

    @property
    def end(self) -> int:
        return self.offset + self.buffer._total


class Tensor:
    """A tensor or a buffer, from some element on. `DryRun` and `core.init_buffer` make these."""

    __slots__ = ("bits", "first_bit", "memory")

    def __init__(self, memory: Memory, first_bit: int, bits: int) -> None:
        self.memory = memory
        self.first_bit = first_bit  # since an element of 4 bits may start in the middle of a byte
        self.bits = bits  # of an element

    def __getitem__(self, index: int) -> "Tensor":
        if isinstance(index, slice | tuple):
            name = self.memory.name
            raise slip(f"{name} takes one offset in elements, as in {name}[start]; the instruction takes the length")
        return Tensor(self.memory, self.first_bit + whole("an offset", index) * self.bits, self.bits)

    def view(self, dtype: Any) -> "Tensor":
        """The same bytes as elements of another dtype, as ``ReinterpretCast`` gives."""
        return Tensor(self.memory, self.first_bit, DTYPES[dtype_named(dtype)].bits)

    @property
    def start(self) -> int:
        return self.first_bit // 8

    def elements(self, count: int) -> Pieces:
        """The bytes of its first `count` elements."""
        start = self.start
        return Pieces(start, ceil_div(self.first_bit + count * self.bits, 8) - start)

    def _has_no_data(self, *arguments: object) -> NoReturn:
        raise slip(f"{self.memory.name} has no data in a dry run. Use core.read for GetValue, core.write for SetValue")

    __setitem__ = __iter__ = __bool__ = __lt__ = __le__ = __gt__ = __ge__ = _has_no_data

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Number):  # `if x[i] == 0` would be false, and its branch would never be followed
            self._has_no_data()
        return self is other

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{self.memory.name} from byte {self.start}>"


def require_tensor(role: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise slip(f"{role} must be a tensor or a buffer, not {quoted(value)}")
    return value
