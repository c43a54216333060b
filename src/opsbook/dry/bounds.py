"""One core's memory. It checks that each access stays within its tensor or buffer, and records the access."""

from collections.abc import Collection
from typing import Any, Literal

from ..hardware.buffers import Buffer
from ..hardware.integers import BLOCK_BYTES
from ..text.display import counted
from .findings import readers_line, slip
from .following import Access, Origin, Syncs, Trace
from .tensors import GlobalMemory, LocalMemory, Memory, Pieces, Tensor, require_tensor

Kind = Literal["read", "write", "atomic"]


class Bounds:
    def __init__(self, core: int, ub_size: int, tensors: Collection[GlobalMemory], trace: Trace) -> None:
        self._core, self._ub_size, self._tensors, self._trace = core, ub_size, tensors, trace
        self._call = ""
        self._syncs = 0
        self._buffers: list[LocalMemory] = []  # of this phase. The trace holds the same list, and sees it grow
        self.copies = 0  # of all those buffers
        trace.first_phases.append(self._buffers)

    def begin(self, call: str, *operands: Any) -> None:
        """Start a step."""
        self._trace.step()
        self._call = call
        for operand in operands:
            memory = require_tensor(f"each operand of {call}", operand).memory
            if isinstance(memory, LocalMemory):
                if memory.neighbours is not self._buffers:
                    raise slip(f"{memory.name} was released by reset, or is another core's: call init_buffer again")
            elif memory not in self._tensors:
                raise slip(f"{memory.name} belongs to another DryRun")

    def fault(self, code: str, subject: str | None, predicate: str, excess: int | None = None) -> None:
        """A finding about the call that has begun."""
        sentence = f"{self._call} on core {self._core} {predicate}."
        self._trace.log.add(code, subject, lambda: sentence, excess=excess)

    def allocate(self, buffer: Buffer, dtype: str) -> LocalMemory:
        """Buffers lie back to back, in the order of their calls."""
        offset = self._buffers[-1].end if self._buffers else 0
        memory = LocalMemory(buffer.name, dtype, buffer.allocated, buffer, offset, self._buffers)
        self._buffers.append(memory)
        self.copies += buffer.copies
        if (excess := memory.end - self._ub_size) > 0:
            total = f"the buffers take {memory.end:,} bytes, {excess:,} more than the UB's {self._ub_size:,}"
            self.fault("ub_overflow", None, f"adds {buffer.name}, and then {total}", excess)
        return memory

    def release(self) -> None:
        """The next buffers make a new phase. With none to release, the phase goes on."""
        if self._buffers:
            self._buffers, self.copies = [], 0
            self._trace.later_phases.append(self._buffers)

    def sync(self) -> None:
        self._syncs += 1
        self._trace.syncs[self._core] = Syncs(self._syncs, readers_line())

    def read(self, tensor: Tensor, pieces: Pieces, *, aligned: bool = True) -> None:
        self._access(tensor, pieces, "read", aligned)

    def write(self, tensor: Tensor, pieces: Pieces, *, atomic: bool = False, aligned: bool = True) -> None:
        self._access(tensor, pieces, "atomic" if atomic else "write", aligned)

    def _access(self, tensor: Tensor, pieces: Pieces, kind: Kind, aligned: bool) -> None:
        memory, stop = tensor.memory, pieces.stop
        if pieces.start < 0 or stop > memory.size:
            self._outside(memory, pieces, kind)
        if isinstance(memory, LocalMemory):
            memory.buffer.touched = max(memory.buffer.touched or 0, stop)
            if aligned and tensor.first_bit % (8 * BLOCK_BYTES):
                words = f"{_verb(kind)} {memory.describe(pieces.start, stop)}, and must start on a multiple of 32 bytes"
                self.fault("unaligned", memory.name, words)
        elif isinstance(memory, GlobalMemory) and (kind != "read" or memory.role == "workspace"):
            origin = Origin(self._call, readers_line(), self._trace.steps)
            self._trace.accesses[memory].setdefault((pieces, Access(self._core, kind, self._syncs)), origin)

    def _outside(self, memory: Memory, pieces: Pieces, kind: Kind) -> None:
        before, after = -pieces.start, pieces.stop - memory.size
        if isinstance(memory, LocalMemory):
            code = "buffer_overrun"
        elif kind != "read":
            code = "gm_write_outside"
        elif before <= 0 and after < BLOCK_BYTES:
            code = "gm_read_padding"
        else:
            code = "gm_read_outside"
        call, core, ub_size = self._call, self._core, self._ub_size

        def describe() -> str:
            side = f"{before:,} before its start" if before > after else f"{after:,} past its end"
            sentence = (
                f"{call} on core {core} {_verb(kind)} {memory.describe(pieces.start, pieces.stop)}, "
                f"which has {counted(memory.size, 'byte')}. That is {side}"
            )
            if isinstance(memory, LocalMemory):
                return f"{sentence}, and lands {_landing(memory, before > after, ub_size)}."
            return f"{sentence}."

        self._trace.log.add(code, memory.name, describe, excess=max(before, after))


def _verb(kind: Kind) -> str:
    return "reads" if kind == "read" else "writes"


def _landing(memory: LocalMemory, backward: bool, ub_size: int) -> str:
    """What lies next to a buffer. It is asked when the run is over, and every neighbour is known."""
    byte = memory.offset - 1 if backward else memory.end
    names = [other.name for other in memory.neighbours if other.offset <= byte < other.end]
    if names:
        place = f"in {names[0]}"
    elif 0 <= byte < ub_size:
        place = "in UB that no buffer owns"
    else:
        place = "outside the UB"
    if memory.buffer.copies == 1:
        return place
    return f"in another copy of {memory.name} or, from the {'first' if backward else 'last'} copy, {place}"
