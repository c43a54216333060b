"""SwigluQuant's contract, host tiling and buffers, on the 910B."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.chips import ATLAS_A2, REGBASE, Chip, parse_chip
from ...hardware.dtypes import require_dtype
from ...hardware.errors import NotModelled, Rejected, quoted
from ...hardware.integers import MAX_REPEATS, largest, last_piece, round_up
from ...hardware.plan import Plan, largest_tile_note
from ...hardware.schedules import GridSchedule, Run, grid_schedule
from ...hardware.spelling import Shape, ShapeLike, parse_shape

DTYPES = ("float16", "bfloat16")
BUDGET_BYTES_PER_ELEMENT = 25
ELEMENTS_PER_BLOCK = 16
MAX_TENSOR_BYTES = 256 * 2**30
MAX_LAST_DIMENSION_950 = 10145
UINT32 = 2**32
_TILING_KEYS = {"float16": 106, "bfloat16": 206}
_BAD_DIMENSION = "ERROR_INVALID_TENSOR_DIM"

MEANINGS = {
    "rowLen": "rows",
    "colLen": "output columns",
    "rowLenPerHeadCore": "rows of a head core",
    "rowLenPerTailCore": "rows of a tail core",
    "basicRowLenHeadCore": "rows in a head core's tile",
    "basicRowLenTailCore": "rows in a tail core's tile",
    "basicColLen": "columns in a tile: all of them",
    "headCoreNum": "cores that take one more row",
    "realCoreNum": "cores launched",
    "totalCore": "cores on the chip",
    "ubSize": "bytes of UB",
    "dataNumSingleUb": "output elements that the budget allows",
    "blockNum": "input elements in 32 bytes",
    "cacheLineLen": "unused",
    "coreNumUsed": "same as realCoreNum",
    "optBaseColLen": "same as basicColLen",
    "optBaseRowLenHeadCore": "same as basicRowLenHeadCore",
    "optBaseRowLenTailCore": "same as basicRowLenTailCore",
    "tilingKey": "106 float16, 206 bfloat16",
    "blockDim": "blocks launched",
}


@dataclass(frozen=True, kw_only=True)
class Param:
    """ATB's ``SwigluQuantParam``: ``quant_type`` must be 0 (per token), and ``reserved`` 8 zero bytes.

    ``bytes(param)`` is the struct as it lies in memory.
    """

    quant_type: int = 0
    reserved: bytes = bytes(8)

    def __post_init__(self) -> None:
        if self.quant_type != 0:
            raise Rejected(f"quant_type must be 0 (per token), not {quoted(self.quant_type)}", "ERROR_INVALID_PARAM")
        if list(self.reserved) != [0] * 8:
            raise Rejected(f"reserved must be 8 zero bytes, not {quoted(self.reserved)}", "ERROR_INVALID_PARAM")

    def __bytes__(self) -> bytes:
        return struct.pack("<i8B", self.quant_type, *self.reserved)


def check_call(shape: ShapeLike, dtype: Any, quant_type: int, chip: str) -> tuple[Shape, str, Chip]:
    found, shape = parse_chip(chip), parse_shape(shape)
    Param(quant_type=quant_type)
    if found.arch not in (ATLAS_A2, REGBASE):
        raise Rejected(f"SwigluQuant needs a 910B, 910_93 or 950, not a {found.name}", "ERROR_INVALID_PARAM")
    dtype = require_dtype("x's dtype", dtype, DTYPES, "ERROR_INVALID_TENSOR_INI_MATCH")
    if len(shape) != 2:
        raise Rejected(f"x must have rank 2, not {len(shape)}", "ERROR_INVALID_TENSOR_DIM_NUM")
    if 0 in shape:
        raise Rejected(f"x must not be empty, but its shape is {list(shape)}", _BAD_DIMENSION)
    if shape[1] % 2:
        raise Rejected(f"x's last dimension must be even, not {shape[1]}", _BAD_DIMENSION)
    if 2 * shape[0] * shape[1] > MAX_TENSOR_BYTES:
        raise Rejected(f"x may take at most 256 GiB, but its shape is {list(shape)}", "ERROR_INVALID_TENSOR_SIZE")
    if found.arch == REGBASE:
        if shape[1] > MAX_LAST_DIMENSION_950:
            message = f"on the 950, x's last dimension may be at most {MAX_LAST_DIMENSION_950 - 1}, not {shape[1]}"
            raise Rejected(message, _BAD_DIMENSION)
        raise NotModelled("on the 950, SwigluQuant runs ops-nn's kernel, which is not modelled")
    return shape, dtype, found


def rows_per_tile(width: int, ub_size: int) -> int:
    """Whole rows that the host's byte budget allows; 0 when not even one fits."""
    elements = ub_size // BUDGET_BYTES_PER_ELEMENT
    return min(elements // round_up(width, ELEMENTS_PER_BLOCK), MAX_REPEATS)


def check_width(width: int, ub_size: int) -> None:
    if not rows_per_tile(width, ub_size):
        widest = 2 * largest(lambda tried: rows_per_tile(tried, ub_size) > 0, ub_size, ELEMENTS_PER_BLOCK)
        raise Rejected(
            f"a row must fit one tile: with {ub_size} bytes of UB, x's last dimension may be at most {widest}, "
            f"not {2 * width}",
            _BAD_DIMENSION,
        )


def kernel_buffers(rows: int, width: int) -> tuple[Buffer, ...]:
    padded = round_up(width, ELEMENTS_PER_BLOCK)
    return (
        Buffer("tilingBuf", 96),
        Buffer("tmpConstBuffer", 32),
        Buffer("inQueueA", 2 * rows * padded),
        Buffer("inQueueB", 2 * rows * padded),
        Buffer("outQueueY", rows * round_up(width, 32)),
        Buffer("scaleQueue", 4 * rows),
        Buffer("sharedTempBuf", 4 * rows * padded),
        Buffer("tempBufferY", 4 * rows * padded),
        Buffer("tempYUnit", 4 * padded),
    )


def _wraps(rows: int, width: int, cores: int, schedule: GridSchedule) -> Iterator[Finding]:
    def overflow(message: str) -> Finding:
        return Finding("field_overflow", "error", message)

    covered = sum(share.grid[0] * share.extent[0] for share in schedule.shares)
    if rows >= UINT32:
        yield overflow(f"rowLen is 32 bits wide, so {rows:,} rows wrap to {rows % UINT32:,}; the rest are lost.")
    elif covered < rows:
        yield overflow(
            f"rowLenPerHeadCore rounds up in 32 bits, and {rows:,} + {cores - 1} wraps: "
            f"{rows - covered:,} rows are lost."
        )
    if schedule.shares:
        last = schedule.shares[-1]
        start = (covered - last_piece(last.extent[0], last.tile[0])) * width
        if start >= UINT32:
            yield overflow(
                f"The kernel's offset into y is 32 bits wide, so the last tile, at element {start:,}, "
                f"lands on element {start % UINT32:,} (inferred from source)."
            )


def solve(
    shape: ShapeLike,
    dtype: Any,
    *,
    quant_type: int = 0,
    chip: str = "910B",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for an input of ``shape`` [N, 2H]. Fields wrap at 32 bits, as upstream's do."""
    shape, dtype, found = check_call(shape, dtype, quant_type, chip)
    ub_size, cores = found.resources(ub_size, cores)
    rows, width = shape[0] % UINT32, shape[1] // 2
    check_width(width, ub_size)
    used = max(1, min(cores, rows))
    head = Run(rows % used, (rows + used - 1) % UINT32 // used)
    tail = Run(used - head.cores, rows // used)
    budget = rows_per_tile(width, ub_size)
    head_tile, tail_tile = min(budget, head.length), min(budget, tail.length)
    schedule = grid_schedule([[head, tail], [Run(1, width)]], lambda *extent: (budget, width))
    tile_rows = max(head_tile, tail_tile)
    best = largest(lambda tried: fits(kernel_buffers(tried, width), ub_size), ub_size // width)
    return Plan(
        operator="swiglu_quant",
        template="per token",
        operands={"shape": shape, "dtype": dtype},
        fields={
            "rowLen": rows,
            "colLen": width,
            "rowLenPerHeadCore": head.length,
            "rowLenPerTailCore": tail.length,
            "basicRowLenHeadCore": head_tile,
            "basicRowLenTailCore": tail_tile,
            "basicColLen": width,
            "headCoreNum": head.cores,
            "realCoreNum": used,
            "totalCore": cores,
            "ubSize": ub_size,
            "dataNumSingleUb": ub_size // BUDGET_BYTES_PER_ELEMENT,
            "blockNum": ELEMENTS_PER_BLOCK,
            "cacheLineLen": 256,
            "coreNumUsed": used,
            "optBaseColLen": width,
            "optBaseRowLenHeadCore": head_tile,
            "optBaseRowLenTailCore": tail_tile,
            "tilingKey": _TILING_KEYS[dtype],
            "blockDim": used,
        },
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=used,
        view=(shape[0], width),
        buffers=kernel_buffers(tile_rows, width),
        schedule=schedule,
        own_findings=tuple(_wraps(shape[0], width, used, schedule)),
        notes=(largest_tile_note(best, tile_rows, "row"),),
    )
