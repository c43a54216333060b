"""The tail-axis template: the host's split and budget, and the kernel's tiles and buffers."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.dtypes import is_float4, item_size
from ...hardware.integers import ceil_div, largest, last_piece, round_up
from ...hardware.plan import largest_tile_note
from ...hardware.schedules import grid_schedule, runs
from ...text.errors import Rejected, quoted
from ...text.spelling import Shape
from .problem import RESERVED_BYTES, Problem

BLOCK = 32
BLOCKS_PER_STEP = 8
SCALES_PER_STORE = 64


@dataclass(frozen=True)
class Patch:
    """A reviewer's changes to a revision."""

    reserve: int | None
    max_blocks: int | None
    buffer_sizes: Mapping[str, int] | None

    def applied(self, buffers: Iterable[Buffer]) -> tuple[Buffer, ...]:
        named = {buffer.name: buffer for buffer in buffers}
        for name, size in (self.buffer_sizes or {}).items():
            if name not in named:
                raise Rejected(f"the kernel has no buffer {quoted(name)}; it has {', '.join(named)}")
            named[name] = replace(named[name], size=size)
        return tuple(named.values())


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
    # The rules that multiply store whole registers of scales, with no mask.
    unmasked = problem.attributes.scale_rule in (1, 3)
    scales = round_up(tile_blocks, SCALES_PER_STORE) if unmasked else tile_blocks
    return [
        Buffer("inQueue_", x_block * max_blocks, copies=2, touched=x_block * tile_blocks),
        Buffer("outQueue_", y_block * max_blocks, copies=2, touched=y_block * tile_blocks),
        Buffer("mxScaleQueue_", scale_queue, copies=2, touched=scales),
        Buffer("maxExpBuffer_", in_bytes * scratch, touched=in_bytes * scales),
        Buffer("recipScaleBuffer_", 2 * scratch, touched=2 * scales),
    ]


def _splits(rows: int, slices: int, cores: int) -> Iterator[tuple[int, int, int]]:
    """Cost, column split and row split of each way to share the cores out. The least is upstream's pick."""
    target = min(cores, rows * slices)
    for factor in range(1, math.isqrt(target - 1) + 2):
        for down in (factor, target // factor):
            across = max(1, target // down)
            if down > rows or across > slices:
                continue
            height, width = ceil_div(rows, down), ceil_div(slices, across)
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


def tile_extent(rows: int, columns: int, max_blocks: int) -> Shape:
    """How a core cuts its rows and columns into passes. A row always has an even number of blocks."""
    blocks = ceil_div(columns, BLOCK)
    row_blocks = round_up(ceil_div(blocks, ceil_div(blocks, max_blocks)), 2)
    if row_blocks > max_blocks:
        raise Rejected(f"max_blocks {max_blocks} cannot hold one row padded to {row_blocks} blocks: make it even")
    return ceil_div(rows, ceil_div(rows, max_blocks // row_blocks)), row_blocks * BLOCK


def _notes(max_blocks: int, tile_blocks: int, problem: Problem, revision: str, patch: Patch) -> Iterator[str]:
    def fitting(budget: int, blocks: int) -> bool:
        return fits(patch.applied(kernel_buffers(budget, blocks, problem, revision)), problem.ub_size)

    budget = max_blocks
    if not fitting(budget, 0):  # then the budget has to shrink, and not just the tile
        budget = largest(lambda blocks: fitting(blocks, 0), problem.ub_size // BLOCK, 2)
    best = largest(partial(fitting, budget), budget, 2)
    yield largest_tile_note(best, tile_blocks, "block", " these buffers" if budget == max_blocks else "")


def solve_tail_axis(problem: Problem, revision: str, patch: Patch) -> dict[str, Any]:
    """The template's share of a `Plan`'s arguments."""
    rows, columns, attributes = problem.outer, problem.length, problem.attributes
    height, width = core_extent(rows, columns, problem.cores)
    down, across = ceil_div(rows, height), ceil_div(columns, width)
    max_blocks = patch.max_blocks or max_ub_blocks(
        problem.ub_size, item_size(problem.dtype), attributes.dst, revision, patch.reserve
    )
    fields = {
        "tilingKey": 33 + 32 * attributes.scale_alg,
        "blockSize": BLOCK,
        "usedCoreNum": down * across,
        "rowTileNum": down,
        "colTileNum": across,
        "rowNum": rows,
        "colNum": columns,
        "colNormalBlockNum": width // 256,
        "colTailLen": last_piece(columns, width),
        "rowNormalBlockNum": height,
        "rowTailLen": last_piece(rows, height),
        "maxUbBlockNum": max_blocks,
    }
    host = {"fields": fields, "view": (rows, columns)}
    if not max_blocks:
        message = "The budget holds no block: maxUbBlockNum is 0, and the kernel would divide by it."
        return host | {"own_findings": (Finding("ub_overflow", "error", message, code="no_block_fits"),)}

    schedule = grid_schedule(
        [runs(rows, height), runs(columns, width)], lambda high, wide: tile_extent(high, wide, max_blocks)
    )
    tile_blocks = max(share.tile[0] * round_up(ceil_div(share.tile[1], BLOCK), 2) for share in schedule.shares)
    return host | {
        "buffers": patch.applied(kernel_buffers(max_blocks, tile_blocks, problem, revision)),
        "schedule": schedule,
        "write_notes": partial(_notes, max_blocks, tile_blocks, problem, revision, patch),
    }
