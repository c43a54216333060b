"""Where the 910B's routine looks wrong: V1 and V2 on some values, and L1 to L11 on some shapes.

All were inferred from source; no device showed one.
"""

from collections.abc import Iterator

from ...hardware.buffers import Finding
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES
from .split import Split

VALUE_DEFECTS = {
    "V1": "the answer is wrong wherever a - b overflows int32",
    "V2": "int64 LE computes GE",
}
CAUSES = {
    "L1": "the last cast advances 64 results a row instead of 128, so later rows get another row's results",
    "L2": "it looks for each row 256 bytes after the last, whatever the stride is",
    "L3": "the NaN test of the scalar reads past its 32-byte block",
    "L4": "a counted Compare drops the partial repeat, so the tail of each row is stale",
    "L5": "it steps along a row by the row stride, so all but the first repeat are stale",
    "L6": "its scratch buffers are sized for the rows, but filled in whole repeats, so a cast overwrites its input",
    "L7": "the votes and their weights are laid out with different strides",
    "L8": "rows of results overlap, so a byte can be 2",
    "L9": "the row-at-a-time fallback passes a length of 0, so nothing is written",
    "L10": "the row-at-a-time fallback offsets the scalar as if it were a tensor",
    "L11": "its scratch rows are written packed, but read with the operands' stride",
}


def value_defect(dtype: str, mode: str) -> str | None:
    """The label of the defect that some values meet. Every other dtype and mode is exact."""
    if dtype == "int32" and mode not in ("EQ", "NE"):
        return "V1"
    if dtype == "int64" and mode == "LE":
        return "V2"
    return None


def _hits(split: Split, rows: int) -> dict[str, bool]:
    """Which defects a group of `rows` rows meets."""
    method, path, columns = split.method, split.path(rows), split.columns
    if split.row_at_a_time and split.dtype == "int64":
        method = "none"  # nothing is computed at all (L9)
    several, repair = rows >= 2, method == "nan_repair"
    # Cut to 8 bits, a row stride can come out as one repeat, which is the step that was meant.
    steps_by_luck = split.stride_blocks % 256 * BLOCK_BYTES == REPEAT_BYTES and split.repeats <= MAX_REPEATS
    return {
        "L1": split.dtype == "float16" and not repair and path == "medium" and several,
        "L2": repair and path == "medium" and several and split.stride != split.lanes,
        "L3": repair and split.scalar and columns * split.size > BLOCK_BYTES,
        "L4": (repair or (method == "native" and split.scalar)) and path == "long" and split.tail > 0,
        "L5": method == "subtract" and split.scalar and path == "long" and not steps_by_luck,
        "L6": method == "word_difference" and path == "long",
        "L7": method == "vote" and several and not 13 <= columns <= 16,
        "L8": method == "vote" and several and 17 <= columns <= 31,
        "L9": split.dtype == "int64" and split.row_at_a_time,
        "L10": split.scalar and split.row_at_a_time and split.rows >= 2,
        "L11": method == "vote" and several and path == "short" and split.padded,
    }


def suspected_defects(split: Split) -> Iterator[Finding]:
    hits = {label for rows in split.group_sizes for label, holds in _hits(split, rows).items() if holds}
    for label, cause in CAUSES.items():
        if label in hits:
            yield Finding("suspected_defect", "warning", f"{label}, inferred from source: {cause}.", code=label)
