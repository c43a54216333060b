"""ops-nn's kernel, which ATB calls on the 950: its fields, its buffers, and what it can lose."""

from collections.abc import Iterator

from ...hardware.buffers import Buffer, Finding
from ...hardware.integers import last_piece, round_down, round_up
from ...hardware.schedules import GridSchedule
from .rows import BUDGET_BYTES_PER_ELEMENT, ELEMENTS_PER_BLOCK, UINT32, Split, rows_per_tile

CACHE_LINE_ELEMENTS = 256
SYSTEM_WORKSPACE = 16 * 2**20
INT8 = 2  # the framework's number for the dtype


def tile_columns(width: int, ub_size: int) -> int:
    """All of them, or as many as the budget allows.

    This host refuses no row. ATB's limit keeps every row within a real 950's budget, so only a smaller UB cuts one.
    """
    if rows_per_tile(width, ub_size):
        return width
    elements = ub_size // BUDGET_BYTES_PER_ELEMENT
    return round_down(elements, CACHE_LINE_ELEMENTS) or round_down(elements, ELEMENTS_PER_BLOCK)


def host_fields(split: Split, columns: int, key: int, ub_size: int, cores: int) -> dict[str, int]:
    return {
        "groupLen": 1,
        **split.fields(columns),
        "activateLeft": 1,
        "groupListType": 0,
        "dstType": INT8,
        "hasGroup": 0,
        "tilingKey": key,
        "blockDim": split.cores,
        "workspace": SYSTEM_WORKSPACE + 32 * split.cores,
    }


def kernel_buffers(rows: int, columns: int) -> tuple[Buffer, ...]:
    """The reach is how far the kernel writes. It loads whole registers past that, and masks the spare lanes."""

    def filled(name: str, size: int) -> Buffer:
        return Buffer(name, size, touched=size)

    padded, y_row = round_up(columns, ELEMENTS_PER_BLOCK), round_up(columns, 32)
    return (
        filled("tmpConstBuffer", 32),
        filled("inQueueA", 2 * rows * padded),
        filled("inQueueB", 2 * rows * padded),
        Buffer("outQueueY", rows * y_row, touched=max(0, (rows - 1) * y_row + columns)),
        filled("scaleQueue", 4 * rows),
        Buffer("groupQueue", 32, touched=0),
        Buffer("smoothQueue", 4 * padded, touched=4 * round_up(columns, 8)),
        filled("sharedTempBuf", 4 * rows * padded),
        filled("tempBufferY", 4 * rows * padded),
        filled("tempYUnit", 4 * padded),
    )


def faults(split: Split, columns: int, schedule: GridSchedule) -> Iterator[Finding]:
    if columns < split.width:
        message = (
            f"A row's {split.width:,} columns do not fit the budget, so the host cuts it to {columns:,}. "
            "The kernel has no loop over columns, and never writes the rest."
        )
        yield Finding("suspected_defect", "error", message, code="columns_cut")
    # A core's base offset has 64 bits here. The offset within its share has 32.
    last_starts = [share.extent[0] - last_piece(share.extent[0], share.tile[0]) for share in schedule.shares]
    row = max(last_starts, default=0)  # the furthest into its share that any tile starts
    start = 2 * split.width * row
    if start >= UINT32:
        message = (
            f"The offset into a core's share of x is 32 bits wide, so a last tile, at element {start:,} of it, "
            f"is read from element {start % UINT32:,}."
        )
        if split.width * row >= UINT32:
            message += " The offset into y wraps too."
        yield Finding("field_overflow", "error", message, code="x_offset_wraps")
