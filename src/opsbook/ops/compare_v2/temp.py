"""The temp buffer on the 910B: what the generator asks for, and what the routine writes.

The generator's constants are upstream's own. In what is written, 256 is a repeat, and 32 a block. L6 and L11 are
defects of defects.py.
"""

from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, ceil_div, round_up
from .split import Split

LEAST_BUDGET = 8192  # what tiling sets aside, however little is asked for
REQUEST_CAP = MAX_REPEATS * REPEAT_BYTES + BLOCK_BYTES


def requested(split: Split) -> int:
    """Bytes that the generator asks for. Its formulas know nothing of the routine's paths."""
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


def _written_by_votes(rows: int, columns: int, stride: int) -> int:
    """Six arrays, each starting on a block: three of 8 bytes an element, two of 4, and constants of 8."""
    elements = rows * max(columns, 32)
    arrays = 3 * round_up(8 * elements, BLOCK_BYTES) + 2 * round_up(4 * elements, BLOCK_BYTES) + 8 * elements
    # The short path clamps the first array in place with the operands' stride (L11), which can pass them all.
    return max(arrays, 8 * ((rows - 1) * stride + columns)) if columns < 32 else arrays


def written(split: Split, rows: int) -> int:
    """How far one group of `rows` reaches into the buffer. The routine never looks at the buffer's size."""
    path, columns = split.path(rows), split.columns
    if split.dtype == "int64" and split.row_at_a_time:
        path, columns = "short", 0  # that fallback passes a length of 0
    if split.method == "vote":
        return _written_by_votes(rows, columns, split.stride)
    if split.method == "word_difference":
        if path == "short":
            return max(512 * rows + 4 * columns, 288 * rows + 256)
        if path == "medium":
            return 384 * rows + 256
        # A repeat of ones, then the differences. Their casts start `rows` repeats on, however many there are (L6).
        return 256 + max(256 * split.repeats, 256 * rows + 128 * split.repeats)
    if split.method == "subtract":  # the differences, a repeat apart
        if path == "short":
            return 256 * (rows - 1) + 4 * columns
        return 256 * rows if path == "medium" else 4 * columns
    # The Compare instruction's mask of bits, and then the float16 values that Select picks by it.
    if path == "long":
        return round_up(round_up(columns, 32) // 8, 32) + 2 * columns
    mask = round_up(32 * rows // split.size, 32)
    if split.method == "nan_repair":  # which goes row by row
        return mask + 256
    return mask + 256 * (ceil_div(2 * rows, split.size) if path == "short" else rows)
