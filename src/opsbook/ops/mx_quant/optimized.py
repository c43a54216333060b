"""The two optimized templates, for an axis other than the last. Only their host tiling is modelled."""

from typing import Any

from ...hardware.integers import ceil_div, last_piece, round_up
from .contract import ROUND_MODES
from .problem import RESERVED_BYTES, Problem


def groups_per_ub(problem: Problem) -> int:
    """A group is two blocks along the axis, one register wide."""
    scales = 4 if problem.inner > problem.lanes else 1
    group_bytes = 4 * problem.lanes * (problem.block * (problem.weight + 1) + scales)
    return (problem.ub_size - RESERVED_BYTES) // group_bytes


def _common_fields(problem: Problem, template: int) -> dict[str, Any]:
    rounding = 1 + list(ROUND_MODES).index(problem.attributes.round_mode)
    return {
        "tilingKey": template + 32 * (problem.attributes.scale_rule + 1) + 256 * rounding,
        "quantAxisSize": problem.length,
        "nAlignSize": round_up(problem.inner, problem.lanes),
        "nAlignBlockCount": ceil_div(problem.inner, problem.lanes),
        "mAlignGroupCount": ceil_div(problem.blocks, 2),
        "quantAxisIsOdd": problem.blocks % 2,
        "groupPerUb": groups_per_ub(problem),
    }


def small_fields(problem: Problem) -> dict[str, Any]:
    groups, capacity = problem.outer * ceil_div(problem.blocks, 2), groups_per_ub(problem)
    cores = ceil_div(groups, ceil_div(groups, problem.cores))
    task_groups = min(capacity, ceil_div(groups, cores))
    return _common_fields(problem, 4) | {
        "usedCoreNum": cores,
        "mAlignBlockCount": problem.blocks,
        "totalGroupNum": groups,
        "totalBlockNum": 2 * groups,
        "blockNumPerTask": 2 * task_groups,
        "totalTaskNum": ceil_div(groups, task_groups),
        "needPadPostAxis": int(problem.inner < problem.lanes),
    }


def large_fields(problem: Problem) -> dict[str, Any]:
    height = 2 * groups_per_ub(problem) * problem.block
    down, across = ceil_div(problem.length, height), ceil_div(problem.inner, problem.lanes)
    tasks = problem.outer * down * across
    return _common_fields(problem, 5) | {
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
