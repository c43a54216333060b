"""ATB's own kernel, which the 910B runs: its fields, its buffers and its 32-bit offset."""

from collections.abc import Iterator

from ...hardware.buffers import Buffer, Finding
from ...hardware.integers import largest, last_piece, round_up
from ...hardware.schedules import GridSchedule
from ...text.errors import Rejected
from .contract import BAD_DIMENSION
from .rows import BUDGET_BYTES_PER_ELEMENT, ELEMENTS_PER_BLOCK, UINT32, Split, rows_per_tile


def tile_columns(width: int, ub_size: int) -> int:
    """All of them: a row that is too wide is refused."""
    if not rows_per_tile(width, ub_size):
        widest = 2 * largest(lambda tried: rows_per_tile(tried, ub_size) > 0, ub_size, ELEMENTS_PER_BLOCK)
        raise Rejected(
            f"a row must fit one tile: with {ub_size} bytes of UB, x's last dimension may be at most {widest}, "
            f"not {2 * width}",
            BAD_DIMENSION,
        )
    return width


def host_fields(split: Split, columns: int, key: int, ub_size: int, cores: int) -> dict[str, int]:
    return split.fields(columns) | {
        "totalCore": cores,
        "ubSize": ub_size,
        "dataNumSingleUb": ub_size // BUDGET_BYTES_PER_ELEMENT,
        "blockNum": ELEMENTS_PER_BLOCK,
        "cacheLineLen": 256,
        "coreNumUsed": split.cores,
        "optBaseColLen": columns,
        "optBaseRowLenHeadCore": split.head_tile,
        "optBaseRowLenTailCore": split.tail_tile,
        "tilingKey": key,
        "blockDim": split.cores,
    }


def kernel_buffers(rows: int, columns: int) -> tuple[Buffer, ...]:
    padded = round_up(columns, ELEMENTS_PER_BLOCK)
    return (
        Buffer("tilingBuf", 96),
        Buffer("tmpConstBuffer", 32),
        Buffer("inQueueA", 2 * rows * padded),
        Buffer("inQueueB", 2 * rows * padded),
        Buffer("outQueueY", rows * round_up(columns, 32)),
        Buffer("scaleQueue", 4 * rows),
        Buffer("sharedTempBuf", 4 * rows * padded),
        Buffer("tempBufferY", 4 * rows * padded),
        Buffer("tempYUnit", 4 * padded),
    )


def faults(split: Split, columns: int, schedule: GridSchedule) -> Iterator[Finding]:
    """The last tile of the last core starts furthest into y, so its offset is the first to wrap."""
    if not schedule.shares:
        return
    last = schedule.shares[-1]
    cores, rows_of_a_core = last.grid[0], last.extent[0]
    end_row = last.origin[0] + cores * rows_of_a_core
    start = (end_row - last_piece(rows_of_a_core, last.tile[0])) * split.width
    if start >= UINT32:
        message = (
            f"The kernel's offset into y is 32 bits wide, so the last tile, at element {start:,}, "
            f"lands on element {start % UINT32:,} (inferred from source)."
        )
        yield Finding("field_overflow", "error", message, code="offset_wraps")
