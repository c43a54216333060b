"""The generic template's kernels: their tiles, and the buffers of both their phases.

In the first phase, every core quantises its tiles. The scales go to a workspace in plain order, and in the second
phase core 0 alone pads them to pairs and interleaves them.
"""

from typing import NamedTuple

from ...hardware.buffers import Buffer, Finding, LooseBuffer
from ...hardware.dtypes import is_float4
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, ceil_div, round_down, round_up
from ...hardware.schedules import BandSchedule
from .generic import CUT_COLUMNS, LAST_AXIS_EVEN, LAST_AXIS_ODD, NARROW, GenericFields
from .problem import Launch, Problem, row_gap_findings

_PASS_BYTES = 16384  # of scales, in the second phase
_MOST_PAIRS = 4095  # of rows of scales, in one such pass


def generic_launch(problem: Problem, fields: GenericFields) -> Launch:
    if unmodelled := _unmodelled(problem, fields):
        return Launch(problem.view, findings=(unmodelled,))
    if fields.ubDim == CUT_COLUMNS:
        block_rows, columns = 1, fields.ubFactor
        findings = row_gap_findings(problem, problem.block, fields.tailUbFactor)
    else:
        block_rows, columns = fields.ubFactor, problem.inner
        findings = ()
    schedule = BandSchedule(
        problem.view, band=problem.block, bands=block_rows, width=columns, cores=fields.usedCoreNum, even=False
    )
    first, second = first_phase(problem, fields, schedule), second_phase(problem, fields)
    return Launch(problem.view, schedule, first, second, findings)


def _unmodelled(problem: Problem, fields: GenericFields) -> Finding | None:
    """The cases that arise only if the UB, or a patched tile, is smaller than on any real chip."""
    if problem.dtype == "float32":
        message = "The generic template has no kernel for float32, so nothing would be computed."
        code = "generic_float32"
    elif fields.tilingKey == NARROW and fields.ubDim == CUT_COLUMNS:
        message = "The host cuts the columns, which the narrow kernel ignores: it can ask for far more than the UB."
        code = "narrow_column_cut"
    else:
        return None
    return Finding("not_modelled", "note", f"{message} Its buffers and tiles are not modelled.", code=code)


# The first phase


class Reach(NamedTuple):
    """How far a kernel's steps go in the largest tile."""

    last_load: int  # the input element at which the last load starts
    elements_out: int
    scratch_bytes: int


def first_phase(problem: Problem, fields: GenericFields, schedule: BandSchedule) -> tuple[Buffer, ...]:
    """Three queues of one size. The input is packed, and read a register at a time from wherever a step starts."""
    narrow, float4 = fields.tilingKey == NARROW, is_float4(problem.attributes.dst)
    # A step takes half as many elements where the kernel works in float32.
    in_float32 = (problem.dtype == "float16" and float4) or (fields.calcMode == 1 and not narrow)
    step = 64 if in_float32 else 128
    rows, columns = schedule.tile
    reach = _narrow_reach(fields, schedule, step) if narrow else _wide_reach(fields, rows, columns, step, float4)

    blocks = schedule.bands * columns
    size = round_up(2 * problem.block * blocks, BLOCK_BYTES)  # an input element has 2 bytes
    copied = round_up(2 * rows * columns, BLOCK_BYTES)
    read = max(copied, 2 * reach.last_load + REPEAT_BYTES)
    scales = blocks + 1 if float4 and fields.isTailAxis else blocks
    queues = (
        LooseBuffer("inQueue_", size, copies=2, touched=read, needed=copied, access="read"),
        Buffer("mxScaleQueue_", size, copies=2, touched=scales),
        Buffer("outQueue_", size, copies=2, touched=problem.y_bytes(reach.elements_out)),
    )
    if not (float4 or narrow):
        return queues
    written = min(reach.scratch_bytes, REPEAT_BYTES)
    return *queues, LooseBuffer("maxExpBuf_", REPEAT_BYTES, touched=reach.scratch_bytes, needed=written, access="read")


def _wide_reach(fields: GenericFields, rows: int, columns: int, step: int, float4: bool) -> Reach:
    """Under every key but the narrow one, a step takes columns of one row."""
    pitch = columns
    if fields.ubDim == CUT_COLUMNS:  # then each output row is padded to whole 32-byte blocks
        pitch = round_up(columns, 64 if float4 else 32)
    elements_out = (rows - 1) * pitch + columns
    if fields.calcMode == 1 and columns == 64:  # then it stores one step more than the last row has
        elements_out += 64
    last_load = (rows - 1) * columns + round_down(columns - 1, step)
    return Reach(last_load, elements_out, scratch_bytes=0)


def _narrow_reach(fields: GenericFields, schedule: BandSchedule, step: int) -> Reach:
    """The narrow kernel's step takes as many whole rows of a block as it has room for."""
    rows, columns = schedule.tile

    def last_step(block: int) -> range:
        """The rows of a block's last step, which can run past the block's end."""
        top = schedule.row(block)
        height = schedule.row(block + 1) - top
        step_rows = min(height, step // columns)
        start = top + round_down(height - 1, step_rows)
        return range(start, start + step_rows)

    last_block = schedule.bands - 1
    final_step = last_step(last_block)
    if fields.calcMode == 1:  # it stores whole steps, and the block before a short one can reach farther
        rows = max(final_step.stop, last_step(max(0, last_block - 1)).stop)
    # A step's maxima are folded in halves, from the largest power of two among its rows.
    folded_rows = 2 ** (len(last_step(0)).bit_length() - 1)
    maximum_bytes = REPEAT_BYTES // step
    return Reach(columns * final_step.start, columns * rows, REPEAT_BYTES + maximum_bytes * columns * folded_rows)


# The second phase. No size here depends on the UB's.


def second_phase(problem: Problem, fields: GenericFields) -> tuple[Buffer, ...]:
    if fields.tilingKey == LAST_AXIS_EVEN:  # plain order is right already
        return ()
    if fields.tilingKey == LAST_AXIS_ODD:
        return _padding_buffers(problem.outer, problem.blocks)
    return _interleaving_buffers(problem)


def _padding_buffers(all_rows: int, blocks: int) -> tuple[Buffer, ...]:
    """On the last axis, each row of `blocks` scales gets one more. Short rows take a path of their own."""
    pitch = round_up(blocks, BLOCK_BYTES)
    rows = min(all_rows, _PASS_BYTES // pitch)  # in a pass; 0 if one row takes several
    if blocks > 16:
        return (Buffer("inQueue_", _PASS_BYTES, copies=2, touched=rows * pitch if rows else _PASS_BYTES),)
    return (
        Buffer("inQueue1_", _PASS_BYTES, copies=2, touched=round_up(rows * blocks, BLOCK_BYTES)),
        Buffer("outQueue_", _PASS_BYTES, copies=2, touched=rows * (blocks + 1)),
        Buffer("offsetBuf_", 4 * _PASS_BYTES, touched=4 * rows * blocks),
        Buffer("offsetTmpBuf_", 4 * _PASS_BYTES, touched=4 * rows * blocks),
    )


def _interleaving_buffers(problem: Problem) -> tuple[Buffer, ...]:
    """On another axis, the first and the second row of each pair come in through a queue each."""
    pairs_down = ceil_div(problem.blocks, 2)
    pairs = max(1, min(_PASS_BYTES // problem.inner, problem.outer * pairs_down, _MOST_PAIRS))  # in a pass
    if problem.blocks % 2 and pairs >= pairs_down:
        pairs = round_down(pairs, pairs_down)
    half = round_up(pairs * min(problem.inner, _PASS_BYTES), REPEAT_BYTES)
    return (
        Buffer("inQueue1_", _PASS_BYTES, copies=2, touched=half),
        Buffer("inQueue2_", _PASS_BYTES, copies=2, touched=half),
        Buffer("scaleQueue", 2 * _PASS_BYTES, copies=2, touched=2 * half),
    )
