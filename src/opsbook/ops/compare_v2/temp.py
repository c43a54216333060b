"""CompareV2's temp buffer: what the generator asks for, and what the routine writes."""

from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, ceil_div, round_up
from .split import Split

LEAST_BUDGET = 8192
REQUEST_CAP = MAX_REPEATS * REPEAT_BYTES + BLOCK_BYTES


def requested(split: Split) -> int:
    rows, columns = split.rows, split.columns
    if split.method == "vote":
        return 40 * rows * round_up(columns, 32)
    if split.method == "word_difference":
        wanted = 512 * rows + 256
    elif split.method == "subtract" and split.mode != "NE":
        wanted = 256 * rows
    else:
        wanted = max(288 * columns, 32 * rows // split.size + 128 * ceil_div(2 * rows, split.size))
    return min(wanted, REQUEST_CAP)


def written(split: Split, rows: int) -> int:
    """How far one group of `rows` reaches into the buffer. The routine never looks at the buffer's size."""
    path, columns = split.path(rows), split.columns
    if split.dtype == "int64" and split.row_at_a_time:
        path, columns = "short", 0  # that fallback passes a length of 0
    if split.method == "vote":
        return 40 * rows * max(columns, 32)
    if split.method == "word_difference":
        short = max(512 * rows + 4 * columns, 288 * rows + 256)
        return {"short": short, "medium": 384 * rows + 256, "long": 256 * split.repeats + 256}[path]
    if split.method == "subtract":
        return {"short": 256 * (rows - 1) + 4 * columns, "medium": 256 * rows, "long": 4 * columns}[path]
    if path == "long":
        return round_up(round_up(columns, 32) // 8, 32) + 2 * columns
    mask = round_up(32 * rows // split.size, 32)
    if split.method == "nan_repair":
        return mask + 256
    return mask + 256 * (ceil_div(2 * rows, split.size) if path == "short" else rows)
