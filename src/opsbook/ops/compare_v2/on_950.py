"""The 950's routine, which compares a row in registers, a step at a time, and uses no temp."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ...hardware.buffers import Buffer, bytes_used, range_findings
from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, ceil_div, largest, last_piece, round_up
from ...hardware.plan import largest_tile_note
from .temp import LEAST_BUDGET

TEMP_REQUESTED = 32
MAX_COUNT = 2**16 - 1

MEANINGS = {
    "method": "how the answer is formed",
    "form": "1-D for one row, else 2-D",
    "compared_as": "dtype in the registers",
    "rows": "rows in the tile",
    "columns": "elements in a row",
    "stride": "elements from one row to the next",
    "step": "elements compared at a time",
    "full_steps": "steps in a row before the last",
    "tail": "elements of the last step",
    "operand_loaded": "bytes that loads reach into an operand",
    "result_written": "bytes that stores reach into the result",
    "temp_requested": "bytes that the generator asks for",
    "temp_size": "bytes that it gets: 8192 at least",
    "temp_written": "bytes that the routine writes",
}


def compared_as(dtype: str, mode: str) -> str:
    return "int16" if (dtype, mode) == ("uint8", "NE") else dtype


class Steps(NamedTuple):
    rows: int
    columns: int
    stride: int
    dtype: str
    mode: str
    scalar: bool

    @property
    def size(self) -> int:
        return item_size(compared_as(self.dtype, self.mode))

    @property
    def step(self) -> int:
        """Elements of one register, or of two for 64 bits."""
        return REPEAT_BYTES // min(self.size, 4)

    @property
    def loaded(self) -> int:
        return self.size * ((self.rows - 1) * self.stride + round_up(self.columns, self.step))


def _buffers(steps: Steps, tmp_size: int | None) -> tuple[Buffer, ...]:
    operand, result_stride = steps.rows * steps.stride * steps.size, round_up(steps.columns, BLOCK_BYTES)
    by_value = steps.scalar and steps.rows == 1
    return (
        Buffer("src0", operand),
        *([] if by_value else [Buffer("src1", BLOCK_BYTES if steps.scalar else operand)]),
        Buffer("dst", steps.rows * result_stride, touched=(steps.rows - 1) * result_stride + steps.columns),
        Buffer("tmp_buf", LEAST_BUDGET if tmp_size is None else tmp_size, touched=0),
    )


def _counts(steps: Steps) -> dict[str, int]:
    """What the routine takes as uint16, unchecked. One row has no use for a stride."""
    strides = {"stride": steps.stride, "result_stride": round_up(steps.columns, BLOCK_BYTES)}
    return {"rows": steps.rows, "columns": steps.columns} | (strides if steps.rows > 1 else {})


def _notes(steps: Steps, tmp_size: int | None, ub_size: int) -> Iterator[str]:
    def holds(rows: int) -> bool:
        other = steps._replace(rows=rows)
        return bytes_used(_buffers(other, tmp_size)) <= ub_size and max(_counts(other).values()) <= MAX_COUNT

    operand = steps.rows * steps.stride * steps.size
    if (wide := compared_as(steps.dtype, steps.mode)) != steps.dtype:
        yield f"The graph first casts both operands to {wide}. The buffers here hold the results of those casts."
    if steps.loaded > operand:
        yield (
            f"The last load reaches {steps.loaded - operand:,} bytes past an operand. That is harmless: "
            "registers are loaded whole, and the store masks the spare lanes."
        )
    if operand == BLOCK_BYTES and steps.columns > 1 and not steps.scalar:
        yield (
            "One row goes to the 1-D form. The 2-D form would take this b, of exactly 32 bytes, for a scalar; "
            "whether the generator ever emits that call is unknown."
        )
    yield largest_tile_note(largest(holds, MAX_COUNT), steps.rows, "row")


def parts(steps: Steps, tmp_size: int | None, ub_size: int) -> dict[str, Any]:
    """What this routine decides of a `Plan`."""
    buffers, step = _buffers(steps, tmp_size), steps.step
    too_large = {name: (count, "uint16") for name, count in _counts(steps).items() if count > MAX_COUNT}
    fields = {
        "method": "register",
        "form": "1-D" if steps.rows == 1 else "2-D",
        "compared_as": compared_as(steps.dtype, steps.mode),
        "rows": steps.rows,
        "columns": steps.columns,
        "stride": steps.stride,
        "step": step,
        "full_steps": ceil_div(steps.columns, step) - 1,
        "tail": last_piece(steps.columns, step),
        "operand_loaded": steps.loaded,
        "result_written": buffers[-2].touched,
        "temp_requested": TEMP_REQUESTED,
        "temp_size": buffers[-1].size,
        "temp_written": 0,
    }
    return {
        "write_fields": fields.copy,
        "meanings": MEANINGS,
        "buffers": buffers,
        "passes": (1, min(steps.columns, step)),
        "own_findings": tuple(range_findings(too_large)),
        "write_notes": partial(_notes, steps, tmp_size, ub_size),
    }
