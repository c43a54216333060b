"""The kernel's side of a dry run: which bytes each Ascend C call touches, and which parameters a chip takes.

The rules are documented in asc-devkit at 82b89a15f, under docs/zh/api/. None was measured on a device.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..hardware.buffers import Buffer
from ..hardware.chips import ATLAS_A2, REGBASE, Chip
from ..hardware.dtypes import DTYPES
from ..hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, ceil_div, round_up
from ..text.errors import ImpossibleSize, quoted
from .bounds import Bounds
from .findings import readers_line, slip, whole
from .following import Loop, Trace
from .tensors import GlobalMemory, LocalMemory, Pieces, Tensor, dtype_named, spaced

MAX_BUFFERS = 64
MAX_PIECES = 4095
MAX_BLOCKS = 2**16 - 1  # of 32 bytes, in one of DataCopy's pieces or gaps
MAX_PADDED_LENGTH = 2**21 - 1  # bytes, in one of DataCopyPad's pieces
MAX_PADDING = 32  # bytes, on each side of a piece
MAX_REPEAT_STRIDE = 255


class PadLimits(NamedTuple):
    """The gaps that DataCopyPad takes."""

    global_gap: int  # in bytes
    local_gap: int  # in blocks of 32 bytes
    can_reread: bool  # a gap in what it reads may be as low as -block_len, which reads one piece again and again


# Older architectures have no DataCopyPad.
PAD_LIMITS = {ATLAS_A2: PadLimits(2**32 - 1, 2**32 - 1, False), REGBASE: PadLimits(2**40 - 1, MAX_BLOCKS, True)}


class Core:
    """What a dry run's kernel is given. Each method stands for an Ascend C call, and takes that call's units.

    Attributes:
        index: ``GetBlockIdx()``.
        count: ``GetBlockNum()``.
    """

    def __init__(
        self, index: int, count: int, chip: Chip, ub_size: int, tensors: Collection[GlobalMemory], trace: Trace
    ) -> None:
        self.index, self.count = index, count
        self._chip, self._trace = chip, trace
        self._bounds = Bounds(index, ub_size, tensors, trace)

    def init_buffer(self, name: str, size: int, dtype: Any, *, copies: int = 1) -> Tensor:
        """``InitBuffer``: ``copies`` of ``size`` bytes, each rounded up to 32. The result stands for any one copy."""
        self._bounds.begin("init_buffer")
        if not isinstance(name, str):
            raise slip(f"a buffer's name must be text, not {quoted(name)}")
        size, copies, dtype = whole("size", size), whole("copies", copies), dtype_named(dtype)
        self._require(name, "size", size, 0, None)
        self._require(name, "copies", copies, 1, MAX_BUFFERS)
        memory = self._bounds.allocate(Buffer(name, max(size, 0), copies=max(copies, 1)), dtype)
        if self._bounds.copies > MAX_BUFFERS:
            self._bounds.fault("bad_parameter", None, f"goes past the {MAX_BUFFERS} buffers that a kernel may have")
        return Tensor(memory, 0, DTYPES[dtype].bits)

    def reset(self) -> None:
        """``TPipe::Reset``, which releases every buffer."""
        self._bounds.begin("reset")
        self._bounds.release()

    def sync_all(self) -> None:
        """``SyncAll``, which waits until every core has reached it."""
        self._bounds.begin("sync_all")
        self._bounds.sync()

    def data_copy(
        self,
        dst: Tensor,
        src: Tensor,
        count: int | None = None,
        *,
        block_count: int = 1,
        block_len: int | None = None,
        src_stride: int = 0,
        dst_stride: int = 0,
        atomic: bool = False,
    ) -> None:
        """``DataCopy``, which moves whole blocks of 32 bytes.

        Give either ``count`` elements, which are rounded **down** to whole blocks, or ``block_count`` pieces of
        ``block_len`` blocks. A stride is the gap between two pieces, also in blocks.
        """
        name = self._begin_copy("data_copy", dst, src, atomic)
        in_pieces = block_len is not None or (block_count, src_stride, dst_stride) != (1, 0, 0)
        if (count is None and block_len is None) or (count is not None and in_pieces):
            raise slip("data_copy takes either a count, or a block_len with any block_count and strides")
        if count is not None:
            if dst.bits != src.bits:
                raise slip("a count needs elements of one size on both sides; give one side the other's dtype by .view")
            if not self._require(name, "count", whole("count", count), 0, None):
                return
            block_len = whole("count", count) * src.bits // 8 // BLOCK_BYTES
        pieces, blocks = whole("block_count", block_count), whole("block_len", block_len)
        src_stride, dst_stride = whole("src_stride", src_stride), whole("dst_stride", dst_stride)
        self._require(name, "block_count", pieces, 0, MAX_PIECES)
        self._require(name, "block_len", blocks, 0, MAX_BLOCKS)
        if pieces <= 0 or blocks <= 0:
            return
        if pieces > 1:  # with one piece, the gaps mean nothing
            self._require(name, "src_stride", src_stride, 0, MAX_BLOCKS)
            self._require(name, "dst_stride", dst_stride, 0, MAX_BLOCKS)
        length = blocks * BLOCK_BYTES
        self._count_traffic(pieces * length, dst, src)
        self._bounds.read(src, spaced(src.start, length, pieces, src_stride * BLOCK_BYTES))
        self._bounds.write(dst, spaced(dst.start, length, pieces, dst_stride * BLOCK_BYTES), atomic=atomic)

    def data_copy_pad(
        self,
        dst: Tensor,
        src: Tensor,
        *,
        block_len: int,
        block_count: int = 1,
        src_stride: int = 0,
        dst_stride: int = 0,
        left: int = 0,
        right: int = 0,
        atomic: bool = False,
    ) -> None:
        """``DataCopyPad``, which moves ``block_count`` pieces of ``block_len`` **bytes** into the UB or out of it.

        In the UB each piece takes whole blocks of 32 bytes, with ``left`` and ``right`` elements of padding on the way
        in. A stride is the gap between two pieces: in bytes on the side of global memory, and in blocks on the UB's.
        """
        name = self._begin_copy("data_copy_pad", dst, src, atomic)
        inbound = isinstance(src.memory, GlobalMemory)
        if not inbound and not isinstance(dst.memory, GlobalMemory):
            raise slip("data_copy_pad cannot copy from the UB to the UB; data_copy can")
        pieces, length = whole("block_count", block_count), whole("block_len", block_len)
        src_stride, dst_stride = whole("src_stride", src_stride), whole("dst_stride", dst_stride)
        left, right, bits = whole("left", left), whole("right", right), src.bits if inbound else dst.bits
        if (left or right) and not inbound:
            raise slip("left and right pad a copy into the UB, and this one is out of it")

        limits = PAD_LIMITS.get(self._chip.arch)
        if limits is None:
            self._bounds.fault("bad_parameter", name, f"is a call that the {self._chip.name} does not have")
            limits = PAD_LIMITS[ATLAS_A2]
        self._require(name, "block_count", pieces, 0, MAX_PIECES)
        self._require(name, "block_len", length, 0, MAX_PADDED_LENGTH)
        if pieces <= 0 or length <= 0:
            return
        if bits > 8 and length * 8 % bits:
            words = f"has a block_len of {length:,} bytes, which is no whole number of {bits // 8}-byte elements"
            self._bounds.fault("bad_parameter", name, words)

        self._count_traffic(pieces * length, dst, src)
        if inbound:
            self._require(name, "src_stride", src_stride, -length if limits.can_reread else 0, limits.global_gap)
            self._require(name, "dst_stride", dst_stride, 0, limits.local_gap)
            self._require(name, "left", left, 0, MAX_PADDING * 8 // bits)
            self._require(name, "right", right, 0, MAX_PADDING * 8 // bits)
            padded = round_up(length + ceil_div((max(left, 0) + max(right, 0)) * bits, 8), BLOCK_BYTES)
            self._bounds.read(src, spaced(src.start, length, pieces, src_stride))
            self._bounds.write(dst, spaced(dst.start, padded, pieces, dst_stride * BLOCK_BYTES))
        else:
            self._require(name, "src_stride", src_stride, 0, limits.local_gap)
            self._require(name, "dst_stride", dst_stride, 0, limits.global_gap)
            self._bounds.read(src, spaced(src.start, round_up(length, BLOCK_BYTES), pieces, src_stride * BLOCK_BYTES))
            self._bounds.write(dst, spaced(dst.start, length, pieces, dst_stride), atomic=atomic)

    def vector(
        self, dst: Tensor, *sources: Tensor, count: int, repeats: int = 1, strides: Sequence[int] | None = None
    ) -> None:
        """Any elementwise instruction, such as ``Add`` or ``Cast``, on ``count`` elements of each operand.

        With ``repeats`` or ``strides``, ``count`` is the mask: the elements that one repeat works on. ``strides`` has
        the blocks of 32 bytes from the start of one repeat to the next, for ``dst`` and then for each source.
        By default the repeats follow each other with no gap.
        """
        operands = (dst, *sources)
        self._bounds.begin("vector", *operands)
        for operand in operands:
            if isinstance(operand.memory, GlobalMemory):
                raise slip(f"vector works in the UB, and {operand.memory.name} is in global memory: copy it in first")
        name, count, repeats = dst.memory.name, whole("count", count), whole("repeats", repeats)
        if repeats == 1 and strides is None:
            self._require(name, "count", count, 0, None)
            touched = [operand.elements(count) for operand in operands]
        else:
            touched = self._repeated(operands, count, repeats, strides)
        if (count == 0 or repeats == 0) and self._chip.arch == REGBASE:
            words = f"works on no element of {name}. Older chips then do nothing, but the {self._chip.name} may not"
            self._bounds.fault("zero_count", name, words)
        if count <= 0 or repeats <= 0:
            return
        for source, pieces in zip(sources, touched[1:], strict=True):
            self._bounds.read(source, pieces)
        self._bounds.write(dst, touched[0])

    def _repeated(self, operands: Sequence[Tensor], mask: int, repeats: int, strides: Any) -> list[Pieces]:
        name = operands[0].memory.name
        lanes = REPEAT_BYTES * 8 // max(operand.bits for operand in operands)  # a cast counts them by its wider type
        if strides is None:
            strides = [ceil_div(lanes * operand.bits, 8 * BLOCK_BYTES) for operand in operands]
        if not isinstance(strides, Sequence) or len(strides) != len(operands):
            raise slip(f"strides needs one number for each of the {len(operands)} operands, not {quoted(strides)}")
        self._require(name, "count, as the mask,", mask, 0, lanes)
        self._require(name, "repeats", repeats, 0, MAX_REPEATS)
        touched = []
        for operand, given in zip(operands, strides, strict=True):
            stride = whole("a stride", given)
            self._require(operand.memory.name, "a stride", stride, 0, MAX_REPEAT_STRIDE)
            length = operand.elements(min(mask, lanes)).length
            touched.append(spaced(operand.start, length, repeats, stride * BLOCK_BYTES - length))
        return touched

    def read(self, t: Tensor, count: int = 1) -> None:
        """Any other read of ``count`` elements, such as ``GetValue`` or a register's load. It needs no alignment."""
        if pieces := self._begin_plain("read", t, count):
            self._bounds.read(t, pieces, aligned=False)

    def write(self, t: Tensor, count: int = 1) -> None:
        """Any other write, such as ``SetValue``, ``InitOutput`` or a reduction's result. It needs no alignment."""
        if pieces := self._begin_plain("write", t, count):
            self._bounds.write(t, pieces, aligned=False)

    def range(self, start: int, stop: int | None = None, step: int = 1) -> Loop:
        """As ``range``. In a run that is too long to follow whole, it gives only its first and last values.

        So the loop's body must work everything out from that value, and carry nothing over from earlier turns.
        Give the loop its true end: a ``break`` in a turn that is skipped is not seen.
        """
        if stop is None:
            start, stop = 0, start
        start, stop, step = whole("start", start), whole("stop", stop), whole("step", step)
        if step == 0:
            raise ImpossibleSize(f"{readers_line()}: a loop's step is 0, so it would never end")
        return Loop(self._trace, range(start, stop, step))

    def _begin_copy(self, call: str, dst: Tensor, src: Tensor, atomic: bool) -> str:
        """Returns the name of the copy's buffer."""
        self._bounds.begin(call, dst, src)
        if isinstance(dst.memory, LocalMemory):
            if atomic:
                raise slip(f"only a copy into global memory can be atomic, and {dst.memory.name} is in the UB")
            return dst.memory.name
        if isinstance(src.memory, GlobalMemory):
            raise slip(f"{dst.memory.name} and {src.memory.name} are both in global memory: copy through a buffer")
        return src.memory.name

    def _begin_plain(self, call: str, tensor: Tensor, count: int) -> Pieces | None:
        self._bounds.begin(call, tensor)
        count = whole("count", count)
        self._require(tensor.memory.name, "count", count, 0, None)
        if count <= 0:
            return None
        pieces = tensor.elements(count)
        self._count_traffic(pieces.length, tensor)
        return pieces

    def _count_traffic(self, size: int, *operands: Tensor) -> None:
        for operand in operands:
            if isinstance(operand.memory, GlobalMemory):
                self._trace.bytes_moved += size

    def _require(self, subject: str, parameter: str, value: int, least: int, most: int | None) -> bool:
        """Whether the chip takes this value. If not, that is a finding, and the run goes on."""
        if least <= value and (most is None or value <= most):
            return True
        bound = f"at least {least:,}" if value < least else f"at most {most:,}"
        self._bounds.fault("bad_parameter", subject, f"is given {value:,} for {subject}: {parameter} must be {bound}")
        return False
