"""The tail-axis template: the host's split and budget, and the kernel's tiles and buffers."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.dtypes import is_float4, item_size
from ...hardware.integers import ceil_div, largest, last_piece, round_up
from ...hardware.plan import Knob, largest_tile_note
from ...hardware.schedules import GridSchedule, grid_schedule, runs
from ...text.errors import NotModelled
from ...text.spelling import Shape
from .patch import resized
from .problem import RESERVED_BYTES, Problem

BLOCK = 32
BLOCKS_PER_STEP = 8
SCALES_PER_STORE = 64
COLUMN_UNIT = 256
UNMASKED_RULES = (1, 3)


def max_ub_blocks(ub_size: int, in_bytes: int, dst: str, revision: str, reserve: int | None) -> int:
    """The host's budget: how many 32-element blocks a tile may hold."""
    queues = 2 * BLOCK * in_bytes + 2 * (BLOCK // 2 if is_float4(dst) else BLOCK) + 2
    scratch = in_bytes + 2 if revision == "before" else 2 * (in_bytes + 2)
    if reserve is None:
        reserve = 0 if revision == "before" else RESERVED_BYTES
    steps = max(0, ub_size - reserve) // (BLOCKS_PER_STEP * (queues + scratch))
    return BLOCKS_PER_STEP * steps


def kernel_buffers(max_blocks: int, tile_blocks: int, problem: Problem, revision: str) -> list[Buffer]:
    """What the kernel allocates for `max_blocks`, and how far a tile of `tile_blocks` reaches."""
    in_bytes = item_size(problem.dtype)
    x_block = BLOCK * in_bytes
    y_block = BLOCK // 2 if is_float4(problem.attributes.dst) else BLOCK
    scratch = max_blocks if revision == "before" else 2 * max_blocks
    scale_queue = round_up(max_blocks, 128) if revision == "queue_fix" else max_blocks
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


@lru_cache(maxsize=256)
def _grids(cores: int) -> list[tuple[int, int]]:
    """The cores across and the cores down that the host tries."""
    factors = range(1, math.isqrt(cores - 1) + 2)
    return sorted({(max(1, cores // down), down) for factor in factors for down in (factor, cores // factor)})


def _splits(rows: int, slices: int, cores: int) -> Iterator[tuple[int, int, int]]:
    """Cost, column split and row split of each way to share the cores out. The least is upstream's pick."""
    target = min(cores, rows * slices)
    for across, down in _grids(target):
        if down > rows or across > slices:
            continue
        height, width = -(-rows // down), -(-slices // across)
        cost = height * width
        if down * across == target:
            cost -= (rows % height if rows % down else height) * (slices % width if slices % across else width)
        yield cost, across, down


def core_extent(rows: int, columns: int, cores: int) -> tuple[int, int]:
    """Rows and columns that a core owns."""
    slice_length = 256 if 4 * rows * ceil_div(columns, 512) <= 3 * cores else 512
    slices = ceil_div(columns, slice_length)
    _, across, down = min(_splits(rows, slices, cores))
    return ceil_div(rows, down), ceil_div(slices, across) * slice_length


def split_extent(rows: int, columns: int, cores: int, split: Shape) -> tuple[int, int]:
    """The same, for a split of the reader's choosing."""
    (down, across), units = split, ceil_div(columns, COLUMN_UNIT)
    if down * across > cores:
        raise NotModelled(f"split {down} by {across} needs {down * across:,} cores, and there are {cores:,}")
    if down > rows or across > units:
        raise NotModelled(
            f"split {down} by {across} is finer than the tensor, which allows {rows:,} by {units:,}: "
            f"columns go in units of {COLUMN_UNIT}"
        )
    return ceil_div(rows, down), ceil_div(units, across) * COLUMN_UNIT


def tile_extent(rows: int, columns: int, max_blocks: int) -> Shape:
    """How a core cuts its rows and columns into passes. A row always has an even number of blocks."""
    blocks = ceil_div(columns, BLOCK)
    row_blocks = round_up(ceil_div(blocks, ceil_div(blocks, max_blocks)), 2)
    if row_blocks > max_blocks:
        raise NotModelled(f"maxUbBlockNum {max_blocks} cannot hold one row padded to {row_blocks} blocks: make it even")
    return ceil_div(rows, ceil_div(rows, max_blocks // row_blocks)), row_blocks * BLOCK


def padded_blocks(tile: Shape) -> int:
    return tile[0] * round_up(ceil_div(tile[1], BLOCK), 2)


def fullest_tile(schedule: GridSchedule) -> int:
    return max([padded_blocks(share.tile) for share in schedule.shares])


def tail_fields(problem: Problem) -> dict[str, Any]:
    rows, columns, attributes, patch = problem.outer, problem.length, problem.attributes, problem.patch
    if patch.split:
        height, width = split_extent(rows, columns, problem.cores, patch.split)
    else:
        height, width = core_extent(rows, columns, problem.cores)
    down, across = ceil_div(rows, height), ceil_div(columns, width)
    max_blocks = patch.budget or max_ub_blocks(
        problem.ub_size, item_size(problem.dtype), attributes.dst, problem.revision, patch.reserve
    )
    return {
        "tilingKey": 33 + 32 * attributes.scale_alg,
        "blockSize": BLOCK,
        "usedCoreNum": down * across,
        "rowTileNum": down,
        "colTileNum": across,
        "rowNum": rows,
        "colNum": columns,
        "colNormalBlockNum": width // COLUMN_UNIT,
        "colTailLen": last_piece(columns, width),
        "rowNormalBlockNum": height,
        "rowTailLen": last_piece(rows, height),
        "maxUbBlockNum": max_blocks,
    }


def _notes(max_blocks: int, tile_blocks: int, problem: Problem, sizes: Mapping[str, int] | None) -> Iterator[str]:
    def fitting(budget: int, blocks: int) -> bool:
        buffers = kernel_buffers(budget, blocks, problem, problem.revision)
        return fits(resized(sizes, buffers)["buffers"], problem.ub_size)

    budget, patch = max_blocks, problem.patch
    if not fitting(budget, 0):  # then the budget has to shrink, and not just the tile
        budget = largest(lambda blocks: fitting(blocks, 0), problem.ub_size // BLOCK, 2)
    best = largest(partial(fitting, budget), budget, 2)
    yield largest_tile_note(best, tile_blocks, "block", " these buffers" if budget == max_blocks else "")
    if patch.budget and patch.reserve is not None:
        name = "tile" if patch.tile else "max_blocks"
        yield f"reserve {patch.reserve} is ignored: it only serves to work out maxUbBlockNum, which {name} sets."


def tail_plan(problem: Problem, fields: Mapping[str, Any], sizes: Mapping[str, int] | None) -> dict[str, Any]:
    """The template's share of a `Plan`'s arguments."""
    rows, columns, max_blocks = problem.outer, problem.length, fields["maxUbBlockNum"]
    if not max_blocks:
        message = "The budget holds no block: maxUbBlockNum is 0, and the kernel would divide by it."
        finding = Finding("ub_overflow", "error", message, code="no_block_fits")
        return {"view": (rows, columns), "own_findings": (finding,)}
    schedule = grid_schedule(
        [runs(rows, fields["rowNormalBlockNum"]), runs(columns, COLUMN_UNIT * fields["colNormalBlockNum"])],
        lambda high, wide: tile_extent(high, wide, max_blocks),
    )
    tile_blocks = fullest_tile(schedule)
    return resized(sizes, kernel_buffers(max_blocks, tile_blocks, problem, problem.revision)) | {
        "view": (rows, columns),
        "schedule": schedule,
        "knob": Knob(max_blocks, "block", BLOCKS_PER_STEP),
        "write_notes": partial(_notes, max_blocks, tile_blocks, problem, sizes),
    }
