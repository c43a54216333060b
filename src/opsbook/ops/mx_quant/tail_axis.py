"""The tail-axis template, for blocks of 32 along the last axis. The tensor is seen as rows by columns.

The host gives each core a rectangle, and a budget of blocks. The kernel sizes its buffers from the budget, and cuts
its rectangle into tiles that keep within it.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated

from ...hardware.buffers import Buffer, Finding
from ...hardware.dtypes import is_float4, item_size
from ...hardware.integers import ceil_div, last_piece, round_up
from ...hardware.schedules import GridSchedule, grid_schedule, runs
from ...text.errors import OutsideTheModel
from ...text.spelling import Shape
from .contract import ROUND_MODES
from .problem import RESERVED_BYTES, Launch, Problem

BLOCK = 32
BLOCKS_PER_STEP = 8  # that the kernel's loops over the elements take at a time
SCALES_PER_STORE = 64
UNMASKED_RULES = (1, 3)  # the scale rules that store all 64, however few the tile has left
COLUMN_UNIT = 256  # cores share a row in multiples of this


@dataclass(kw_only=True)
class TailFields:
    """Upstream's tiling struct, in its order."""

    tilingKey: Annotated[int, "selects the kernel"]
    ubSize: Annotated[int, "bytes of UB"]
    roundMode: Annotated[int, "0 round, 1 floor, 4 rint"]
    blockSize: Annotated[int, "elements that share a scale"]
    totalCoreNum: Annotated[int, "cores on the chip"]
    usedCoreNum: Annotated[int, "cores launched"]
    rowTileNum: Annotated[int, "cores along the rows"]
    colTileNum: Annotated[int, "cores along the columns"]
    rowNum: Annotated[int, "rows"]
    colNum: Annotated[int, "columns"]
    colNormalBlockNum: Annotated[int, "a core's columns, in units of 256"]
    colTailLen: Annotated[int, "columns of the last core across"]
    rowNormalBlockNum: Annotated[int, "a core's rows"]
    rowTailLen: Annotated[int, "rows of the last core down"]
    maxUbBlockNum: Annotated[int, "32-element blocks that a tile may hold"]
    dstTypeMax: Annotated[float, "algorithm 2's target; 0 means 6"]
    invDstTypeMax: Annotated[float, "1 over algorithm 2's target"]
    maxLowBound: Annotated[float, "floor under a block's maximum"]


# The host


def tail_fields(problem: Problem) -> TailFields:
    rows, columns = problem.outer, problem.length
    attributes, patch = problem.attributes, problem.patch
    if patch.split:
        height, width = split_extent(rows, columns, problem.cores, patch.split)
    else:
        height, width = core_extent(rows, columns, problem.cores)
    # The cores are counted again from what each owns, so some can stay idle.
    down, across = ceil_div(rows, height), ceil_div(columns, width)
    max_blocks = patch.budget or max_ub_blocks(
        problem.ub_size, item_size(problem.dtype), attributes.dst, problem.revision, patch.reserve
    )
    return TailFields(
        tilingKey=33 + 32 * attributes.scale_alg,
        ubSize=problem.ub_size,
        roundMode=ROUND_MODES[attributes.round_mode],
        blockSize=BLOCK,
        totalCoreNum=problem.cores,
        usedCoreNum=down * across,
        rowTileNum=down,
        colTileNum=across,
        rowNum=rows,
        colNum=columns,
        colNormalBlockNum=width // COLUMN_UNIT,
        colTailLen=last_piece(columns, width),
        rowNormalBlockNum=height,
        rowTailLen=last_piece(rows, height),
        maxUbBlockNum=max_blocks,
        dstTypeMax=attributes.dst_type_max,
        invDstTypeMax=attributes.inverse_target,
        maxLowBound=attributes.max_low_bound,
    )


def core_extent(rows: int, columns: int, cores: int) -> tuple[int, int]:
    """Rows and columns that a core owns. Rows are cut into slices, which the cores share out as a grid."""
    long_slices = rows * ceil_div(columns, 512)
    slice_length = 256 if long_slices <= 0.75 * cores else 512  # shorter, if a quarter of the cores would lack work
    slices = ceil_div(columns, slice_length)
    wanted_cores = min(cores, rows * slices)
    candidates = []
    for across, down in _core_grids(wanted_cores):
        if down > rows or across > slices:
            continue
        height, width = ceil_div(rows, down), ceil_div(slices, across)
        cost = height * width
        if down * across == wanted_cores:  # then the cost is only what the last core lacks
            last_height = rows % height if rows % down else height
            last_width = slices % width if slices % across else width
            cost -= last_height * last_width
        candidates.append((cost, across, down))
    _, across, down = min(candidates)
    return ceil_div(rows, down), ceil_div(slices, across) * slice_length


@lru_cache(maxsize=256)
def _core_grids(cores: int) -> frozenset[tuple[int, int]]:
    """Each count of cores across and cores down that the host tries."""
    grids = set()
    for factor in range(1, math.ceil(math.sqrt(cores)) + 1):
        for down in (factor, cores // factor):
            grids.add((cores // down, down))
    return frozenset(grids)


def split_extent(rows: int, columns: int, cores: int, split: Shape) -> tuple[int, int]:
    """Rows and columns that a core owns, under a split of the reader's choosing."""
    down, across = split
    units = ceil_div(columns, COLUMN_UNIT)
    if down * across > cores:
        raise OutsideTheModel(f"split {down} by {across} needs {down * across:,} cores, and there are {cores:,}")
    if down > rows or across > units:
        raise OutsideTheModel(
            f"split {down} by {across} is finer than the tensor, which allows {rows:,} by {units:,}: "
            f"columns go in units of {COLUMN_UNIT}"
        )
    return ceil_div(rows, down), ceil_div(units, across) * COLUMN_UNIT


def max_ub_blocks(ub_size: int, in_bytes: int, dst: str, revision: str, reserve: int | None) -> int:
    """The host's budget: how many 32-element blocks a tile may hold."""
    x_block, y_block, scale_code = BLOCK * in_bytes, BLOCK // 2 if is_float4(dst) else BLOCK, 1
    queues = 2 * (x_block + y_block + scale_code)  # each has two copies
    scratch = in_bytes + 2  # the block's maximum, and its multiplier in bfloat16
    if revision != "before":
        scratch *= 2
    if reserve is None:
        reserve = 0 if revision == "before" else RESERVED_BYTES
    steps = max(0, ub_size - reserve) // (BLOCKS_PER_STEP * (queues + scratch))
    return BLOCKS_PER_STEP * steps


# The kernel


def tail_launch(problem: Problem, fields: TailFields) -> Launch:
    view, max_blocks = (fields.rowNum, fields.colNum), fields.maxUbBlockNum
    if not max_blocks:
        message = "The budget holds no block: maxUbBlockNum is 0, and the kernel would divide by it."
        return Launch(view, findings=(Finding("ub_overflow", "error", message, code="no_block_fits"),))
    cores_down = runs(fields.rowNum, fields.rowNormalBlockNum)
    cores_across = runs(fields.colNum, COLUMN_UNIT * fields.colNormalBlockNum)
    schedule = grid_schedule([cores_down, cores_across], partial(tile_extent, max_blocks))
    buffers = kernel_buffers(max_blocks, fullest_tile(schedule), problem)
    return Launch(view, schedule, tuple(buffers))


def tile_extent(max_blocks: int, rows: int, columns: int) -> Shape:
    """How a core cuts its rows and columns into tiles: into as few as the budget allows, and those evenly."""
    blocks = ceil_div(columns, BLOCK)
    tiles_across = ceil_div(blocks, max_blocks)
    row_blocks = round_up(ceil_div(blocks, tiles_across), 2)
    if row_blocks > max_blocks:  # only a patch makes the budget odd
        raise OutsideTheModel(
            f"maxUbBlockNum {max_blocks} cannot hold one row padded to {row_blocks} blocks: make it even"
        )
    tiles_down = ceil_div(rows, max_blocks // row_blocks)
    return ceil_div(rows, tiles_down), row_blocks * BLOCK


def padded_blocks(tile: Shape) -> int:
    """The blocks of a tile in the UB, where zeros pad each row to an even number of them."""
    rows, columns = tile
    return rows * round_up(ceil_div(columns, BLOCK), 2)


def fullest_tile(schedule: GridSchedule) -> int:
    return max([padded_blocks(share.tile) for share in schedule.shares])


def kernel_buffers(max_blocks: int, tile_blocks: int, problem: Problem) -> list[Buffer]:
    """What the kernel allocates for `max_blocks`, and how far a tile of `tile_blocks` reaches."""
    in_bytes = item_size(problem.dtype)
    x_block = BLOCK * in_bytes
    y_block = BLOCK // 2 if is_float4(problem.attributes.dst) else BLOCK
    scratch = max_blocks if problem.revision == "before" else 2 * max_blocks
    scale_queue = round_up(max_blocks, 128) if problem.revision == "queue_fix" else max_blocks
    # Elements go in whole steps. The rules that multiply also store whole registers of scales.
    blocks = round_up(tile_blocks, BLOCKS_PER_STEP)
    unmasked = problem.attributes.scale_rule in UNMASKED_RULES
    scales = round_up(tile_blocks, SCALES_PER_STORE) if unmasked else tile_blocks
    return [
        Buffer("inQueue_", x_block * max_blocks, copies=2, touched=x_block * blocks),
        Buffer("outQueue_", y_block * max_blocks, copies=2, touched=y_block * blocks),
        Buffer("mxScaleQueue_", scale_queue, copies=2, touched=scales),
        Buffer("maxExpBuffer_", in_bytes * scratch, touched=in_bytes * scales),
        Buffer("recipScaleBuffer_", 2 * scratch, touched=2 * scales),
    ]
