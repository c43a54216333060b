"""The generic template's kernels: their tiles, and the buffers of both their phases."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, Finding, LooseBuffer
from ...hardware.dtypes import is_float4
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, ceil_div, round_down, round_up
from ...hardware.plan import Knob
from ...hardware.schedules import BandSchedule
from ...text.display import counted
from .generic import LAST_AXIS_EVEN, LAST_AXIS_ODD, NARROW, blocks_per_ub
from .patch import resized
from .problem import Problem

_PASS_BYTES = 16384  # of scales, in the second phase


def step_elements(dtype: str, dst: str, scale_rule: int, key: int) -> int:
    """Elements in one step: half as many where the kernel works in float32."""
    widened = (dtype == "float16" and is_float4(dst)) or (scale_rule == 1 and key != NARROW)
    return 64 if widened else 128


def _wide_reach(problem: Problem, rows: int, columns: int, step: int, by_columns: bool) -> tuple[int, int, int]:
    """A step takes columns of one row. Returns where the last load starts, the elements out, and scratch bytes."""
    pitch = round_up(columns, 64 if is_float4(problem.attributes.dst) else 32) if by_columns else columns
    surplus = 64 if problem.attributes.scale_rule == 1 and columns == 64 else 0
    return (rows - 1) * columns + round_down(columns - 1, step), (rows - 1) * pitch + columns + surplus, 0


def _narrow_reach(problem: Problem, schedule: BandSchedule, rows: int, columns: int, step: int) -> tuple[int, int, int]:
    """The same, where a step takes as many whole rows of a block as it has room for."""
    last = schedule.bands - 1

    def last_step(block: int) -> tuple[int, int]:
        """The row at which a block's last step starts, and the rows in a step."""
        top = schedule.row(block)
        height = schedule.row(block + 1) - top
        together = min(height, step // columns)
        return top + round_down(height - 1, together), together

    if problem.attributes.scale_rule == 1:  # it stores whole steps
        rows = max(sum(last_step(block)) for block in (max(0, last - 1), last))
    folded = 1 << (last_step(0)[1].bit_length() - 1)  # maxima are folded in halves, from a power of two
    return columns * last_step(last)[0], columns * rows, REPEAT_BYTES + REPEAT_BYTES // step * columns * folded


def first_phase(problem: Problem, schedule: BandSchedule, key: int, by_columns: bool) -> list[Buffer]:
    """Three queues of one size. The input is packed, and read a register at a time from wherever a step starts."""
    attributes, (rows, columns) = problem.attributes, schedule.tile
    step = step_elements(problem.dtype, attributes.dst, attributes.scale_rule, key)
    if key == NARROW:
        last_load, elements_out, scratch = _narrow_reach(problem, schedule, rows, columns, step)
    else:
        last_load, elements_out, scratch = _wide_reach(problem, rows, columns, step, by_columns)
    blocks, float4 = schedule.bands * columns, is_float4(attributes.dst)
    size, copied = round_up(2 * problem.block * blocks, BLOCK_BYTES), round_up(2 * rows * columns, BLOCK_BYTES)
    read = max(copied, 2 * last_load + REPEAT_BYTES)
    buffers = [
        LooseBuffer("inQueue_", size, copies=2, touched=read, needed=copied, access="read"),
        Buffer("mxScaleQueue_", size, copies=2, touched=blocks + (float4 and attributes.axis == -1)),
        Buffer("outQueue_", size, copies=2, touched=problem.y_bytes(elements_out)),
    ]
    if float4 or key == NARROW:
        written = min(scratch, REPEAT_BYTES)
        buffers.append(LooseBuffer("maxExpBuf_", REPEAT_BYTES, touched=scratch, needed=written, access="read"))
    return buffers


def second_phase(problem: Problem, key: int) -> list[Buffer]:
    """Core 0 pads and interleaves the scales that the first phase left in a workspace. No size depends on the UB's."""

    def queue(name: str, touched: int, size: int = _PASS_BYTES) -> Buffer:
        return Buffer(name, size, copies=2, touched=touched)

    blocks = problem.blocks
    if key == LAST_AXIS_EVEN:
        return []
    if key == LAST_AXIS_ODD:
        pitch = round_up(blocks, BLOCK_BYTES)
        rows = min(problem.outer, _PASS_BYTES // pitch)
        if blocks > 16:
            return [queue("inQueue_", rows * pitch or _PASS_BYTES)]
        return [
            queue("inQueue1_", round_up(rows * blocks, BLOCK_BYTES)),
            queue("outQueue_", rows * (blocks + 1)),
            *(Buffer(name, 4 * _PASS_BYTES, touched=4 * rows * blocks) for name in ("offsetBuf_", "offsetTmpBuf_")),
        ]
    groups = ceil_div(blocks, 2)
    pairs = max(1, min(_PASS_BYTES // problem.inner, problem.outer * groups, 4095))
    if blocks % 2 and pairs >= groups:
        pairs = round_down(pairs, groups)
    half = round_up(pairs * min(problem.inner, _PASS_BYTES), REPEAT_BYTES)
    return [queue("inQueue1_", half), queue("inQueue2_", half), queue("scaleQueue", 2 * half, 2 * _PASS_BYTES)]


def _unmodelled(problem: Problem, key: int, by_columns: bool) -> Finding | None:
    """What only a UB, or a tile, smaller than any listed part's leads to."""
    if problem.dtype == "float32":
        message = "The generic template has no kernel for float32, so nothing would be computed."
        code = "generic_float32"
    elif key == NARROW and by_columns:
        message = "The host cuts the columns, which the narrow kernel ignores: it can ask for far more than the UB."
        code = "narrow_column_cut"
    else:
        return None
    return Finding("not_modelled", "note", f"{message} Its buffers and tiles are not modelled.", code=code)


def _notes(capacity: int) -> Iterator[str]:
    yield f"A tile may hold {counted(capacity, 'block')}. The host cuts finer if half the cores would stay idle."


def generic_plan(problem: Problem, fields: Mapping[str, Any], sizes: Mapping[str, int] | None) -> dict[str, Any]:
    key, piece, by_columns = fields["tilingKey"], fields["ubFactor"], fields["ubDim"] == 2
    capacity = blocks_per_ub(problem)
    parts = {"view": problem.view, "knob": Knob(capacity, "block"), "write_notes": partial(_notes, capacity)}
    if finding := _unmodelled(problem, key, by_columns):
        return parts | {"own_findings": (finding,)}
    bands, width = (1, piece) if by_columns else (piece, problem.inner)
    schedule = BandSchedule(problem.view, problem.block, bands, width, fields["usedCoreNum"], even=False)
    wraps = problem.row_gap_findings(problem.block, fields["tailUbFactor"]) if by_columns else ()
    buffers = resized(sizes, first_phase(problem, schedule, key, by_columns), second_phase(problem, key))
    return parts | buffers | {"schedule": schedule, "own_findings": wraps}
