"""The 910B's routine, which works in repeats of 256 bytes and through a temp buffer."""

from collections.abc import Iterator
from typing import Any

from ...hardware.buffers import Buffer, Finding, bytes_used, fits
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, ceil_div, largest, round_up
from ...hardware.plan import largest_tile_note
from ...text.spelling import Shape
from . import temp
from .contract import TileCall
from .defects import VALUE_DEFECTS, suspected_defects, value_defect
from .split import Split

MEANINGS = {
    "method": "how the answer is formed",
    "path": "short, medium or long, for the first group",
    "rows": "rows in the tile",
    "columns": "elements in a row",
    "stride": "elements from one row to the next",
    "row_groups": "groups of rows that go together",
    "group_rows": "rows in the first group",
    "last_path": "the last group's path",
    "repeats": "whole 256-byte repeats in a row",
    "tail": "elements after them",
    "tail_blocks": "32-byte blocks that the tail touches",
    "passes": "runs of the instructions, for the first group",
    "temp_requested": "bytes that the generator asks for",
    "temp_size": "bytes that it gets: 8192 at least",
    "temp_written": "bytes that the routine writes",
}


def fields(call: TileCall) -> dict[str, Any]:
    split = Split(call)
    group, last_group = split.group_sizes[0], split.group_sizes[-1]
    tmp_buf = kernel_buffers(split)[-1]
    return {
        "method": split.method,
        "path": split.path(group),
        "rows": call.rows,
        "columns": call.columns,
        "stride": call.stride,
        "row_groups": ceil_div(call.rows, group),
        "group_rows": group,
        "last_path": split.path(last_group),
        "repeats": split.repeats,
        "tail": split.tail,
        "tail_blocks": ceil_div(split.tail * split.size, BLOCK_BYTES),
        "passes": split.passes(group),
        "temp_requested": temp.requested(split),
        "temp_size": tmp_buf.size,
        "temp_written": tmp_buf.touched,
    }


def kernel_buffers(split: Split) -> tuple[Buffer, ...]:
    operand = split.rows * split.stride * split.size
    tmp_size = max(temp.requested(split), temp.LEAST_BUDGET) if split.tmp_size is None else split.tmp_size
    written = max([temp.written(split, group) for group in split.group_sizes])
    return (
        Buffer("src0", operand),
        Buffer("src1", BLOCK_BYTES if split.scalar else operand),
        Buffer("dst", split.rows * round_up(split.columns, BLOCK_BYTES)),
        Buffer("tmp_buf", tmp_size, touched=written),
    )


def one_pass(call: TileCall) -> Shape:
    """The rows and columns that one run of the instructions covers."""
    split = Split(call)
    group = split.group_sizes[0]
    if split.path(group) == "long":
        return 1, call.columns
    rows = 1 if split.method == "nan_repair" else group
    return rows, min(call.columns, split.lanes)


def buffers_and_faults(call: TileCall) -> tuple[tuple[Buffer, ...], tuple[Finding, ...]]:
    split = Split(call)
    return kernel_buffers(split), tuple(suspected_defects(split))


def notes(call: TileCall, ub_size: int) -> Iterator[str]:
    if label := value_defect(call.dtype, call.mode):
        yield f"{label}, inferred from source: {VALUE_DEFECTS[label]}."
    yield _largest_tile(call, ub_size)


def _largest_tile(call: TileCall, ub_size: int) -> str:
    """More rows can fit where fewer overrun the temp, so a tile that fails is only offered smaller ones."""

    def buffers(rows: int) -> tuple[Buffer, ...]:
        return kernel_buffers(Split(call._replace(rows=rows)))

    rows = largest(lambda tried: bytes_used(buffers(tried)) <= ub_size, ub_size // call.stride)
    failing = not fits(buffers(call.rows), ub_size)
    if failing:
        rows = min(rows, call.rows)
    while rows and not fits(buffers(rows), ub_size):
        rows = min(rows - 1, MAX_REPEATS)  # past one group, fewer rows would write as much, and ask for no more
    return largest_tile_note(rows, call.rows, "row", ", short of this one," if failing else "")
