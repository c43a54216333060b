"""The two optimized templates, for an axis other than the last. They share one struct.

Both work in groups: a group is a pair of blocks along the axis, one register wide. `optimized_small` takes tensors
whose columns fit one register, and `optimized_large` cuts wider ones into strips. Upstream calls a tile a task.

A `BandSchedule` cuts the axis into bands of `band` rows. A tile is `bands` of them, `width` columns wide. With `even`,
the cores' counts of tiles differ by one at most; otherwise only the last core has fewer.
"""

from dataclasses import dataclass
from typing import Annotated

from ...hardware.buffers import Buffer, LooseBuffer
from ...hardware.integers import REPEAT_BYTES, ceil_div, last_piece, round_up
from ...hardware.schedules import BandSchedule
from .problem import RESERVED_BYTES, Launch, Problem, row_gap_findings

# The parts of a tiling key.
SMALL, LARGE = 4, 5
ROUNDING_KEYS = {"rint": 1, "round": 2, "floor": 3}


@dataclass(kw_only=True)
class OptimizedFields:
    """Upstream's tiling struct, in its order. A field that only the other template fills in stays 0."""

    totalCoreNum: Annotated[int, "cores on the chip"]
    usedCoreNum: Annotated[int, "cores launched"] = 0
    blockSize: Annotated[int, "elements that share a scale"]
    isPad: Annotated[int, "1 if the last block is short"]
    tailBlockSize: Annotated[int, "elements in the last block"]
    tilingKey: Annotated[int, "selects the kernel"]
    quantAxisSize: Annotated[int, "length of the quantised axis"]
    postAxisSize: Annotated[int, "product of the axes after it"]
    nAlignSize: Annotated[int, "columns, rounded up to registers"]
    mAlignBlockCount: Annotated[int, "blocks (small) or tasks (large) along the axis"] = 0
    nAlignBlockCount: Annotated[int, "registers across the columns"]
    mAlignGroupCount: Annotated[int, "pairs of blocks along the axis"]
    quantAxisIsOdd: Annotated[int, "1 if the block count is odd"]
    totalGroupNum: Annotated[int, "pairs of blocks in all"] = 0
    groupPerUb: Annotated[int, "pairs of blocks that the UB holds"]
    totalBlockNum: Annotated[int, "blocks in all, with padding"] = 0
    blockNumPerTask: Annotated[int, "blocks in a task"] = 0
    totalTaskNum: Annotated[int, "tasks in all"] = 0
    loopNumPerHeadCore: Annotated[int, "tasks of a busier core"] = 0
    loopNumPerTailCore: Annotated[int, "tasks of the other cores"] = 0
    needPadPostAxis: Annotated[int, "1 if the columns fill no register"] = 0
    ubRowLen: Annotated[int, "columns in a task"] = 0
    ubRowLenTail: Annotated[int, "columns in the last task across"] = 0
    ubRowCount: Annotated[int, "rows in a task"] = 0
    ubRowCountTail: Annotated[int, "rows in the last task down"] = 0
    blockCountPerBatch: Annotated[int, "tasks for one outer index"] = 0
    scaleRowCountPerBatch: Annotated[int, "scale rows for one outer index"] = 0
    subNumForScale: Annotated[int, "algorithm 2's threshold, as 16 bits"]
    invDstTypeMax: Annotated[float, "1 over algorithm 2's target"]
    maxLowBound: Annotated[float, "floor under a block's maximum"]


# What the two share


def groups_per_ub(problem: Problem) -> int:
    """The host's budget: how many groups a tile may hold."""
    scale_bytes = 4 if problem.inner > problem.lanes else 1
    block_bytes = problem.block * (problem.charged_bytes + 1) + scale_bytes
    group_bytes = 2 * problem.lanes * block_bytes
    return (problem.ub_size - RESERVED_BYTES) // (2 * group_bytes)  # the queues have two copies


def tiling_key(kernel: int, scale_rule: int, round_mode: str) -> int:
    return kernel + 32 * (scale_rule + 1) + 256 * ROUNDING_KEYS[round_mode]


def _shared_fields(problem: Problem, kernel: int) -> OptimizedFields:
    attributes = problem.attributes
    return OptimizedFields(
        totalCoreNum=problem.cores,
        blockSize=problem.block,
        isPad=int(problem.length % problem.block > 0),
        tailBlockSize=last_piece(problem.length, problem.block),
        tilingKey=tiling_key(kernel, attributes.scale_rule, attributes.round_mode),
        quantAxisSize=problem.length,
        postAxisSize=problem.inner,
        nAlignSize=round_up(problem.inner, problem.lanes),
        nAlignBlockCount=ceil_div(problem.inner, problem.lanes),
        mAlignGroupCount=ceil_div(problem.blocks, 2),
        quantAxisIsOdd=problem.blocks % 2,
        groupPerUb=problem.patch.tile or groups_per_ub(problem),
        subNumForScale=attributes.threshold_bits[0],
        invDstTypeMax=attributes.inverse_target,
        maxLowBound=attributes.max_low_bound,
    )


# optimized_small


def small_fields(problem: Problem) -> OptimizedFields:
    fields = _shared_fields(problem, SMALL)
    groups = problem.outer * fields.mAlignGroupCount
    core_groups = ceil_div(groups, problem.cores)
    task_groups = min(fields.groupPerUb, core_groups)
    fields.usedCoreNum = ceil_div(groups, core_groups)
    fields.mAlignBlockCount = problem.blocks
    fields.totalGroupNum = groups
    fields.totalBlockNum = 2 * groups
    fields.blockNumPerTask = 2 * task_groups
    fields.totalTaskNum = ceil_div(groups, task_groups)
    fields.needPadPostAxis = int(problem.inner < problem.lanes)
    return fields


def small_launch(problem: Problem, fields: OptimizedFields) -> Launch:
    """A tile is some groups, with all their columns. Each row takes a whole register, however narrow it is."""
    groups, block, lanes = fields.blockNumPerTask // 2, problem.block, problem.lanes
    schedule = BandSchedule(
        problem.view, band=2 * block, bands=groups, width=problem.inner, cores=fields.usedCoreNum, even=True
    )
    allocated_rows = 2 * groups * block
    rows = stored_rows = schedule.row(groups)
    if problem.dtype == "float32":  # it stores as many rows for a group's second block as for its first
        last_group = schedule.row(groups - 1)
        stored_rows = last_group + 2 * min(block, rows - last_group)
    y_row = problem.y_bytes(lanes)
    buffers = (
        Buffer("inQueue_", allocated_rows * REPEAT_BYTES, copies=2, touched=rows * REPEAT_BYTES),
        Buffer("outQueue_", allocated_rows * y_row, copies=2, touched=stored_rows * y_row),
        Buffer("mxScaleQueue_", 2 * groups * lanes, copies=2, touched=2 * groups * lanes),
    )
    return Launch(problem.view, schedule, buffers)


# optimized_large


def large_fields(problem: Problem) -> OptimizedFields:
    fields = _shared_fields(problem, LARGE)
    height = 2 * fields.groupPerUb * problem.block
    down, across = ceil_div(problem.length, height), fields.nAlignBlockCount
    tasks = problem.outer * down * across
    fields.usedCoreNum = min(problem.cores, tasks)
    fields.mAlignBlockCount = down
    fields.totalTaskNum = tasks
    fields.loopNumPerHeadCore = ceil_div(tasks, problem.cores)
    fields.loopNumPerTailCore = tasks // problem.cores
    fields.ubRowLen = problem.lanes
    fields.ubRowLenTail = last_piece(problem.inner, problem.lanes)
    fields.ubRowCount = height
    fields.ubRowCountTail = last_piece(problem.length, height)
    fields.blockCountPerBatch = down * across
    fields.scaleRowCountPerBatch = round_up(problem.blocks, 2)
    return fields


def large_launch(problem: Problem, fields: OptimizedFields) -> Launch:
    """A tile is one register wide, and stays under one outer index."""
    groups, height, lanes = fields.groupPerUb, fields.ubRowCount, problem.lanes
    schedule = BandSchedule(problem.view, band=height, bands=1, width=lanes, cores=fields.usedCoreNum, even=True)
    rows = min(height, problem.length)
    blocks = ceil_div(rows, problem.block)
    scales = lanes * round_up(blocks, 2)
    # Each block's scale codes go out in one unmasked store, which can be wider than they are.
    store_bytes = 128 if problem.attributes.scale_rule == 0 else 256
    stored = max(scales, lanes * (blocks - 1) + store_bytes)
    buffers = (
        Buffer("inQueue", height * REPEAT_BYTES, copies=2, touched=rows * REPEAT_BYTES),
        Buffer("mxScaleQueue", 2 * groups * lanes, copies=2, touched=scales),
        Buffer("outQueue", height * lanes, copies=2, touched=problem.y_bytes(rows * lanes)),
        Buffer("tmpBuf", 2 * groups * REPEAT_BYTES, touched=2 * lanes * (blocks - 1) + REPEAT_BYTES),
        LooseBuffer("tmpScaleBuf", 2 * groups * lanes, touched=stored, needed=scales, access="write"),
    )
    findings = row_gap_findings(problem, rows, fields.ubRowLenTail)
    return Launch(problem.view, schedule, buffers, findings=findings)
