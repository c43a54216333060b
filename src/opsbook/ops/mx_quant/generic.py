"""The generic template, which takes what the others leave: its host. generic_buffers.py has its kernels.

The tensor is seen as rows of blocks, each `inner` blocks wide. A tile, which upstream calls a task, is several such
rows or, if one does not fit the UB, part of one.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ...hardware.dtypes import DTYPES
from ...hardware.integers import ceil_div, last_piece, round_down, round_up
from ...text.errors import OutsideTheModel
from .contract import ROUND_MODES
from .problem import RESERVED_BYTES, Problem

LAST_AXIS_ODD, LAST_AXIS_EVEN, WIDE, NARROW = 4096, 8192, 4098, 4099  # tiling keys
CUT_ROWS, CUT_COLUMNS = 0, 2  # values of ubDim


@dataclass(kw_only=True)
class GenericFields:
    """Upstream's tiling struct, in its order."""

    totalCoreNum: Annotated[int, "cores on the chip"]
    usedCoreNum: Annotated[int, "cores launched"]
    blockFactor: Annotated[int, "tasks of a core"]
    tailBlockFactor: Annotated[int, "tasks of the last core"]
    ubDim: Annotated[int, "0 cuts block rows, 2 cuts columns"]
    uo: Annotated[int, "pieces along that cut"]
    ubFactor: Annotated[int, "length of a piece"]
    tailUbFactor: Annotated[int, "length of the last piece"]
    roundMode: Annotated[int, "0 round, 1 floor, 4 rint"]
    dstType: Annotated[int, "the format's dtype code"]
    blockSize: Annotated[int, "elements that share a scale"]
    scaleAlg: Annotated[int, "scale algorithm"]
    blockSizeNumInAxis: Annotated[int, "blocks along the axis"]
    tailBlockSize: Annotated[int, "elements in the last block"]
    isPad: Annotated[int, "1 if the last block is short"]
    isTailAxis: Annotated[int, "1 if the axis is the last"]
    preAxisSize: Annotated[int, "product of the axes before it"]
    postAxisSize: Annotated[int, "product of the axes after it"]
    mxScaleSize: Annotated[int, "scales in all, with padding"]
    tilingKey: Annotated[int, "selects the kernel"]
    calcMode: Annotated[int, "the algorithm; 3 is 2 with a free target"]
    subNumForScale: Annotated[int, "algorithm 2's threshold, as 16 bits"]
    subNumForFP16Scale: Annotated[int, "the same, as 32 bits"]
    dstTypeMax: Annotated[float, "algorithm 2's target; 0 means 6"]
    invDstTypeMax: Annotated[float, "1 over algorithm 2's target"]
    maxLowBound: Annotated[float, "floor under a block's maximum"]


class Cut(NamedTuple):
    dimension: int  # CUT_ROWS or CUT_COLUMNS
    total: int  # rows of blocks, or columns
    piece: int  # of those, in one task
    tasks: int


def generic_fields(problem: Problem) -> GenericFields:
    attributes, cut = problem.attributes, _spread_cut(problem)
    core_tasks = ceil_div(cut.tasks, problem.cores)
    threshold_16, threshold_32 = attributes.threshold_bits
    return GenericFields(
        totalCoreNum=problem.cores,
        usedCoreNum=ceil_div(cut.tasks, core_tasks),
        blockFactor=core_tasks,
        tailBlockFactor=last_piece(cut.tasks, core_tasks),
        ubDim=cut.dimension,
        uo=ceil_div(cut.total, cut.piece),
        ubFactor=cut.piece,
        tailUbFactor=last_piece(cut.total, cut.piece),
        roundMode=ROUND_MODES[attributes.round_mode],
        dstType=DTYPES[attributes.dst].code,
        blockSize=problem.block,
        scaleAlg=attributes.scale_alg,
        blockSizeNumInAxis=problem.blocks,
        tailBlockSize=last_piece(problem.length, problem.block),
        isPad=int(problem.length % problem.block > 0),
        isTailAxis=int(attributes.axis == -1),
        preAxisSize=problem.outer,
        postAxisSize=problem.inner,
        mxScaleSize=problem.outer * problem.inner * round_up(problem.blocks, 2),
        tilingKey=generic_key(problem),
        calcMode=attributes.scale_rule,
        subNumForScale=threshold_16,
        subNumForFP16Scale=threshold_32,
        dstTypeMax=attributes.dst_type_max,
        invDstTypeMax=attributes.inverse_target,
        maxLowBound=attributes.max_low_bound,
    )


def generic_key(problem: Problem) -> int:
    if problem.attributes.axis == -1:
        return LAST_AXIS_ODD if problem.blocks % 2 else LAST_AXIS_EVEN
    # Both limits are upstream's, which gives no reason for them.
    most_columns = 64 if problem.dtype == "bfloat16" else 32
    return NARROW if problem.block <= 320 and problem.inner <= most_columns else WIDE


def blocks_per_ub(problem: Problem) -> int:
    """The host's budget. It charges a block alike in three queues, of two copies each."""
    return problem.patch.tile or (problem.ub_size - RESERVED_BYTES) // (3 * 2 * problem.charged_bytes * problem.block)


def _spread_cut(problem: Problem) -> Cut:
    """The cut that fills the UB or, if that leaves half the cores idle, a finer one."""
    capacity, cores = blocks_per_ub(problem), problem.cores
    cut = _cut(problem, capacity)
    # The host sees a task as strips of up to 128 columns of one row of blocks, and does not cut a lone strip.
    block_rows, columns = (1, cut.piece) if cut.dimension == CUT_COLUMNS else (cut.piece, problem.inner)
    strips = block_rows * ceil_div(columns, 128)
    if cut.tasks > cores // 2 or strips <= 1:
        return cut
    cores_per_task = cores // cut.tasks
    if cores % cut.tasks == 0 or strips <= cores_per_task:
        return _cut(problem, capacity // min(strips, cores_per_task))
    return _cut(problem, capacity * cut.tasks // cores)


def _cut(problem: Problem, capacity: int) -> Cut:
    """Cut the tensor into tasks of at most `capacity` blocks."""
    if capacity < 1:
        raise OutsideTheModel(
            f"a UB of {problem.ub_size} bytes holds no block of {problem.block} elements, "
            "which upstream's host does not check"
        )
    block_rows = problem.outer * problem.blocks
    if problem.inner > capacity:
        columns = max(1, round_down(capacity, 2))
        return Cut(CUT_COLUMNS, problem.inner, columns, block_rows * ceil_div(problem.inner, columns))
    rows = capacity // problem.inner
    if block_rows < rows:
        rows = block_rows
    elif rows > problem.blocks:  # then a task is whole outer indices
        rows = round_down(rows, problem.blocks)
    return Cut(CUT_ROWS, block_rows, rows, ceil_div(block_rows, rows))
