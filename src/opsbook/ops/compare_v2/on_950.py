"""The 950's routine, which compares a row in registers, a step at a time, and uses no temp."""

from collections.abc import Iterator
from typing import Any

from ...hardware.buffers import Buffer, Finding, bytes_used, range_findings
from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, ceil_div, largest, last_piece, round_up
from ...hardware.plan import largest_tile_note
from ...text.spelling import Shape
from .contract import TileCall, compared_as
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


def _element_bytes(call: TileCall) -> int:
    return item_size(compared_as(call.dtype, call.mode))


def _step(call: TileCall) -> int:
    """Elements of one register, or of two for 64 bits."""
    return REPEAT_BYTES // min(_element_bytes(call), 4)


def _operand_bytes(call: TileCall) -> int:
    return call.rows * call.stride * _element_bytes(call)


def _loaded_bytes(call: TileCall) -> int:
    """How far loads reach into an operand: the last row's last step is loaded whole."""
    last_row = (call.rows - 1) * call.stride
    return (last_row + round_up(call.columns, _step(call))) * _element_bytes(call)


def fields(call: TileCall) -> dict[str, Any]:
    step = _step(call)
    *_, dst, tmp_buf = kernel_buffers(call)
    return {
        "method": "register",
        "form": "1-D" if call.rows == 1 else "2-D",
        "compared_as": compared_as(call.dtype, call.mode),
        "rows": call.rows,
        "columns": call.columns,
        "stride": call.stride,
        "step": step,
        "full_steps": ceil_div(call.columns, step) - 1,
        "tail": last_piece(call.columns, step),
        "operand_loaded": _loaded_bytes(call),
        "result_written": dst.touched,
        "temp_requested": TEMP_REQUESTED,
        "temp_size": tmp_buf.size,
        "temp_written": 0,
    }


def kernel_buffers(call: TileCall) -> tuple[Buffer, ...]:
    operand = _operand_bytes(call)
    buffers = [Buffer("src0", operand)]
    if not call.scalar:
        buffers.append(Buffer("src1", operand))
    elif call.rows > 1:  # the 1-D form takes a scalar by value
        buffers.append(Buffer("src1", BLOCK_BYTES))
    result_stride = round_up(call.columns, BLOCK_BYTES)
    buffers.append(Buffer("dst", call.rows * result_stride, touched=(call.rows - 1) * result_stride + call.columns))
    buffers.append(Buffer("tmp_buf", LEAST_BUDGET if call.tmp_size is None else call.tmp_size, touched=0))
    return tuple(buffers)


def one_pass(call: TileCall) -> Shape:
    """The rows and columns that one run of the instructions covers."""
    return 1, min(call.columns, _step(call))


def _counts(call: TileCall) -> dict[str, int]:
    """What the routine takes as uint16, unchecked."""
    counts = {"rows": call.rows, "columns": call.columns}
    if call.rows > 1:  # one row has no use for a stride
        counts |= {"stride": call.stride, "result_stride": round_up(call.columns, BLOCK_BYTES)}
    return counts


def buffers_and_faults(call: TileCall) -> tuple[tuple[Buffer, ...], tuple[Finding, ...]]:
    too_large = {name: (count, "uint16") for name, count in _counts(call).items() if count > MAX_COUNT}
    return kernel_buffers(call), tuple(range_findings(too_large))


def notes(call: TileCall, ub_size: int) -> Iterator[str]:
    def holds(rows: int) -> bool:
        other = call._replace(rows=rows)
        return bytes_used(kernel_buffers(other)) <= ub_size and max(_counts(other).values()) <= MAX_COUNT

    operand, loaded = _operand_bytes(call), _loaded_bytes(call)
    if (wide := compared_as(call.dtype, call.mode)) != call.dtype:
        yield f"The graph first casts both operands to {wide}. The buffers here hold the results of those casts."
    if loaded > operand:
        yield (
            f"The last load reaches {loaded - operand:,} bytes past an operand. That is harmless: "
            "registers are loaded whole, and the store masks the spare lanes."
        )
    if operand == BLOCK_BYTES and call.columns > 1 and not call.scalar:
        yield (
            "One row goes to the 1-D form. The 2-D form would take this b, of exactly 32 bytes, for a scalar; "
            "whether the generator ever emits that call is unknown."
        )
    yield largest_tile_note(largest(holds, MAX_COUNT), call.rows, "row")
