"""SwigluQuant's host tiling and buffers, on the 910B."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.integers import MAX_REPEATS, largest, last_piece, round_up
from ...hardware.plan import Plan, largest_tile_note
from ...hardware.schedules import GridSchedule, Run, grid_schedule
from ...text.errors import Rejected
from ...text.spelling import ShapeLike
from .contract import BAD_DIMENSION, check_call

BUDGET_BYTES_PER_ELEMENT = 25
ELEMENTS_PER_BLOCK = 16
UINT32 = 2**32
_TILING_KEYS = {"float16": 106, "bfloat16": 206}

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
            BAD_DIMENSION,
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
    def overflow(code: str, message: str) -> Finding:
        return Finding("field_overflow", "error", message, code=code)

    covered = sum(share.grid[0] * share.extent[0] for share in schedule.shares)
    if rows >= UINT32:
        yield overflow(
            "rows_wrap", f"rowLen is 32 bits wide, so {rows:,} rows wrap to {rows % UINT32:,}; the rest are lost."
        )
    elif covered < rows:
        yield overflow(
            "head_rows_wrap",
            f"rowLenPerHeadCore rounds up in 32 bits, and {rows:,} + {cores - 1} wraps: "
            f"{rows - covered:,} rows are lost.",
        )
    if schedule.shares:
        last = schedule.shares[-1]
        start = (covered - last_piece(last.extent[0], last.tile[0])) * width
        if start >= UINT32:
            yield overflow(
                "offset_wraps",
                f"The kernel's offset into y is 32 bits wide, so the last tile, at element {start:,}, "
                f"lands on element {start % UINT32:,} (inferred from source).",
            )


def _notes(rows: int, width: int, ub_size: int) -> Iterator[str]:
    best = largest(lambda tried: fits(kernel_buffers(tried, width), ub_size), ub_size // width)
    yield largest_tile_note(best, rows, "row")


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
    ub_size, cores, hardware = found.resources(ub_size, cores, found.ub_configured)
    rows, width = shape[0] % UINT32, shape[1] // 2
    check_width(width, ub_size)
    used = max(1, min(cores, rows))
    head = Run(rows % used, (rows + used - 1) % UINT32 // used)
    tail = Run(used - head.cores, rows // used)
    budget = rows_per_tile(width, ub_size)
    head_tile, tail_tile = min(budget, head.length), min(budget, tail.length)
    schedule = grid_schedule([[head, tail], [Run(1, width)]], lambda *extent: (budget, width))
    tile_rows = max(head_tile, tail_tile)
    return Plan(
        operator="swiglu_quant",
        template="per token",
        arguments={"shape": shape, "dtype": dtype, "quant_type": 0, **hardware},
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
        bytes_moved=shape[0] * (2 * shape[1] + width + 4),
        write_notes=partial(_notes, tile_rows, width, ub_size),
    )
