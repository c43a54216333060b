"""The 910B's routine, which works in repeats of 256 bytes and through a temp buffer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, bytes_used, fits
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, ceil_div, largest
from ...hardware.plan import largest_tile_note
from . import temp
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


def _buffers(split: Split, tmp_size: int | None) -> tuple[Buffer, ...]:
    operand = split.rows * split.stride * split.size
    size = max(temp.requested(split), temp.LEAST_BUDGET) if tmp_size is None else tmp_size
    return (
        Buffer("src0", operand),
        Buffer("src1", BLOCK_BYTES if split.scalar else operand),
        Buffer("dst", split.rows * split.result_stride),
        Buffer("tmp_buf", size, touched=max(temp.written(split, rows) for rows in split.group_sizes)),
    )


def _largest_tile(split: Split, tmp_size: int | None, ub_size: int) -> str:
    """More rows can fit where fewer do not, so a tile that fails is only offered smaller ones."""

    def buffers(rows: int) -> tuple[Buffer, ...]:
        return _buffers(Split(rows, split.columns, split.stride, split.dtype, split.mode, split.scalar), tmp_size)

    top = largest(lambda rows: bytes_used(buffers(rows)) <= ub_size, ub_size // (split.stride * split.size))
    failing = not fits(buffers(split.rows), ub_size)
    top = min(top, split.rows) if failing else top
    if top and not fits(buffers(top), ub_size):
        # Up to a full group, the temp's use outgrows its request; but the long path's is a case apart.
        long = min(top, split.repeats - 1) if split.path(1) == "long" else 0
        more = largest(lambda extra: fits(buffers(long + extra), ub_size), min(top, MAX_REPEATS) - long)
        top = long + more if more else largest(lambda rows: fits(buffers(rows), ub_size), long)
    return largest_tile_note(top, split.rows, "row", ", short of this one," if failing else "")


def _notes(split: Split, tmp_size: int | None, ub_size: int) -> Iterator[str]:
    if label := value_defect(split.dtype, split.mode):
        yield f"{label}, inferred from source: {VALUE_DEFECTS[label]}."
    yield _largest_tile(split, tmp_size, ub_size)


def parts(split: Split, tmp_size: int | None, ub_size: int) -> dict[str, Any]:
    """What this routine decides of a `Plan`."""
    rows, columns, stride = split.rows, split.columns, split.stride
    group, buffers = split.group_sizes[0], _buffers(split, tmp_size)
    by_rows = split.path(group) == "long"
    pass_rows = 1 if by_rows or split.method == "nan_repair" else group
    fields = {
        "method": split.method,
        "path": split.path(group),
        "rows": rows,
        "columns": columns,
        "stride": stride,
        "row_groups": ceil_div(rows, group),
        "group_rows": group,
        "last_path": split.path(split.group_sizes[-1]),
        "repeats": split.repeats,
        "tail": split.tail,
        "tail_blocks": ceil_div(split.tail * split.size, BLOCK_BYTES),
        "passes": split.passes(group),
        "temp_requested": temp.requested(split),
        "temp_size": buffers[-1].size,
        "temp_written": buffers[-1].touched,
    }
    return {
        "write_fields": fields.copy,
        "meanings": MEANINGS,
        "buffers": buffers,
        "passes": (pass_rows, columns if by_rows else min(columns, split.lanes)),
        "own_findings": tuple(suspected_defects(split)),
        "write_notes": partial(_notes, split, tmp_size, ub_size),
    }
