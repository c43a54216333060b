"""The two optimized templates, for an axis other than the last."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, LooseBuffer
from ...hardware.integers import REPEAT_BYTES, ceil_div, last_piece, round_up
from ...hardware.plan import Knob
from ...hardware.schedules import BandSchedule
from ...text.display import counted
from .contract import ROUND_MODES
from .patch import resized
from .problem import RESERVED_BYTES, Problem

_ROUNDING_KEYS = {mode: key for key, mode in enumerate(ROUND_MODES, 1)}


def groups_per_ub(problem: Problem) -> int:
    """A group is two blocks along the axis, one register wide."""
    if problem.patch.tile:
        return problem.patch.tile
    scales = 4 if problem.inner > problem.lanes else 1
    group_bytes = 4 * problem.lanes * (problem.block * (problem.weight + 1) + scales)
    return (problem.ub_size - RESERVED_BYTES) // group_bytes


def _common_fields(problem: Problem, template: int, capacity: int) -> dict[str, Any]:
    rounding = _ROUNDING_KEYS[problem.attributes.round_mode]
    return {
        "tilingKey": template + 32 * (problem.attributes.scale_rule + 1) + 256 * rounding,
        "quantAxisSize": problem.length,
        "nAlignSize": round_up(problem.inner, problem.lanes),
        "nAlignBlockCount": ceil_div(problem.inner, problem.lanes),
        "mAlignGroupCount": ceil_div(problem.blocks, 2),
        "quantAxisIsOdd": problem.blocks % 2,
        "groupPerUb": capacity,
    }


def small_fields(problem: Problem) -> dict[str, Any]:
    groups, capacity = problem.outer * ceil_div(problem.blocks, 2), groups_per_ub(problem)
    cores = ceil_div(groups, ceil_div(groups, problem.cores))
    task_groups = min(capacity, ceil_div(groups, cores))
    return _common_fields(problem, 4, capacity) | {
        "usedCoreNum": cores,
        "mAlignBlockCount": problem.blocks,
        "totalGroupNum": groups,
        "totalBlockNum": 2 * groups,
        "blockNumPerTask": 2 * task_groups,
        "totalTaskNum": ceil_div(groups, task_groups),
        "needPadPostAxis": int(problem.inner < problem.lanes),
    }


def large_fields(problem: Problem) -> dict[str, Any]:
    capacity = groups_per_ub(problem)
    height = 2 * capacity * problem.block
    down, across = ceil_div(problem.length, height), ceil_div(problem.inner, problem.lanes)
    tasks = problem.outer * down * across
    return _common_fields(problem, 5, capacity) | {
        "usedCoreNum": min(problem.cores, tasks),
        "mAlignBlockCount": down,
        "totalTaskNum": tasks,
        "loopNumPerHeadCore": ceil_div(tasks, problem.cores),
        "loopNumPerTailCore": tasks // problem.cores,
        "ubRowLen": problem.lanes,
        "ubRowLenTail": last_piece(problem.inner, problem.lanes),
        "ubRowCount": height,
        "ubRowCountTail": last_piece(problem.length, height),
        "blockCountPerBatch": down * across,
        "scaleRowCountPerBatch": round_up(problem.blocks, 2),
    }


def _notes(problem: Problem) -> Iterator[str]:
    yield f"A tile may hold {counted(groups_per_ub(problem), 'block pair')}, each one register wide."
    if problem.dtype == "float32" and problem.attributes.scale_rule == 2:
        yield "This kernel can lose a NaN: a block that holds one with bits from 0x7FFF8000 up becomes valid zeros."


def _common_parts(problem: Problem, fields: Mapping[str, Any], schedule: BandSchedule) -> dict[str, Any]:
    knob = Knob(fields["groupPerUb"], "block pair")
    return {"view": problem.view, "schedule": schedule, "knob": knob, "write_notes": partial(_notes, problem)}


def small_plan(problem: Problem, fields: Mapping[str, Any], sizes: Mapping[str, int] | None) -> dict[str, Any]:
    """A tile is some groups, with all their columns. Each row takes a whole register, however narrow it is."""
    groups, block, lanes = fields["blockNumPerTask"] // 2, problem.block, problem.lanes
    schedule = BandSchedule(problem.view, 2 * block, groups, problem.inner, fields["usedCoreNum"], even=True)
    rows = stored_rows = schedule.row(groups)
    if problem.dtype == "float32":  # it stores as many rows for a group's second block as for its first
        last_group = schedule.row(groups - 1)
        stored_rows = last_group + 2 * min(block, rows - last_group)
    buffers = [
        Buffer("inQueue_", 2 * groups * block * REPEAT_BYTES, copies=2, touched=rows * REPEAT_BYTES),
        Buffer(
            "outQueue_",
            problem.y_bytes(2 * groups * block * lanes),
            copies=2,
            touched=problem.y_bytes(stored_rows * lanes),
        ),
        Buffer("mxScaleQueue_", 2 * groups * lanes, copies=2, touched=2 * groups * lanes),
    ]
    return resized(sizes, buffers) | _common_parts(problem, fields, schedule)


def large_plan(problem: Problem, fields: Mapping[str, Any], sizes: Mapping[str, int] | None) -> dict[str, Any]:
    """A tile is one register wide, and stays under one outer index."""
    groups, height, lanes = fields["groupPerUb"], fields["ubRowCount"], problem.lanes
    schedule = BandSchedule(problem.view, height, 1, lanes, fields["usedCoreNum"], even=True)
    rows = min(height, problem.length)
    blocks = ceil_div(rows, problem.block)
    scales = lanes * round_up(blocks, 2)
    # Each block's scale codes go out in one unmasked store, which can be wider than they are.
    last_store = lanes * (blocks - 1) + (128 if problem.attributes.scale_rule == 0 else 256)
    buffers = [
        Buffer("inQueue", height * REPEAT_BYTES, copies=2, touched=rows * REPEAT_BYTES),
        Buffer("mxScaleQueue", 2 * groups * lanes, copies=2, touched=scales),
        Buffer("outQueue", height * lanes, copies=2, touched=problem.y_bytes(rows * lanes)),
        Buffer("tmpBuf", 2 * groups * REPEAT_BYTES, touched=2 * lanes * (blocks - 1) + REPEAT_BYTES),
        LooseBuffer("tmpScaleBuf", 2 * groups * lanes, touched=max(scales, last_store), needed=scales, access="write"),
    ]
    wraps = problem.row_gap_findings(rows, fields["ubRowLenTail"])
    return resized(sizes, buffers) | _common_parts(problem, fields, schedule) | {"own_findings": wraps}
