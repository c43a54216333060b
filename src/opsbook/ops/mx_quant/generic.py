"""The generic template, which takes what the others leave: the host's cut of the tensor into tasks."""

from typing import Any, NamedTuple

from ...hardware.integers import ceil_div, last_piece, round_down, round_up
from ...text.errors import NotModelled
from .problem import RESERVED_BYTES, Problem

LAST_AXIS_ODD, LAST_AXIS_EVEN, WIDE, NARROW = 4096, 8192, 4098, 4099  # tiling keys


class Cut(NamedTuple):
    by_columns: bool
    total: int  # columns, or block rows
    piece: int
    tasks: int


def _cut(problem: Problem, capacity: int) -> Cut:
    """Cut the tensor into tasks of at most `capacity` blocks."""
    if capacity < 1:
        raise NotModelled(
            f"a UB of {problem.ub_size} bytes holds no block of {problem.block} elements, "
            "which upstream's host does not check"
        )
    block_rows = problem.outer * problem.blocks
    if problem.inner > capacity:
        piece = max(1, round_down(capacity, 2))
        return Cut(True, problem.inner, piece, block_rows * ceil_div(problem.inner, piece))
    piece = capacity // problem.inner
    if block_rows < piece:
        piece = block_rows
    elif piece > problem.blocks:
        piece = round_down(piece, problem.blocks)
    return Cut(False, block_rows, piece, ceil_div(block_rows, piece))


def blocks_per_ub(problem: Problem) -> int:
    return problem.patch.tile or (problem.ub_size - RESERVED_BYTES) // (6 * problem.weight * problem.block)


def _spread_cut(problem: Problem) -> Cut:
    """The cut that fills the UB or, if that leaves half the cores idle, a finer one."""
    capacity = blocks_per_ub(problem)
    cut, cores = _cut(problem, capacity), problem.cores
    steps = ceil_div(cut.piece, 128) if cut.by_columns else cut.piece * ceil_div(problem.inner, 128)
    if cut.tasks > cores // 2 or steps <= 1:
        return cut
    if cores % cut.tasks == 0 or steps <= cores // cut.tasks:
        return _cut(problem, capacity // min(steps, cores // cut.tasks))
    return _cut(problem, capacity * cut.tasks // cores)


def generic_key(problem: Problem) -> int:
    if problem.attributes.axis == -1:
        return LAST_AXIS_ODD if problem.blocks % 2 else LAST_AXIS_EVEN
    narrow = problem.block <= 320 and problem.inner <= (64 if problem.dtype == "bfloat16" else 32)
    return NARROW if narrow else WIDE


def generic_fields(problem: Problem) -> dict[str, Any]:
    cut = _spread_cut(problem)
    cores = ceil_div(cut.tasks, ceil_div(cut.tasks, problem.cores))
    per_core = ceil_div(cut.tasks, cores)
    return {
        "usedCoreNum": cores,
        "blockFactor": per_core,
        "tailBlockFactor": cut.tasks - (cores - 1) * per_core,
        "ubDim": 2 if cut.by_columns else 0,
        "uo": ceil_div(cut.total, cut.piece),
        "ubFactor": cut.piece,
        "tailUbFactor": last_piece(cut.total, cut.piece),
        "blockSizeNumInAxis": problem.blocks,
        "isTailAxis": int(problem.attributes.axis == -1),
        "preAxisSize": problem.outer,
        "mxScaleSize": problem.outer * problem.inner * round_up(problem.blocks, 2),
        "tilingKey": generic_key(problem),
    }
