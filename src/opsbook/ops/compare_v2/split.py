"""How CompareV2 cuts a tile into row groups, repeats and a tail."""

import math

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, last_piece, round_up
from ...text.spelling import Shape
from .contract import method_of

MAX_STRIDE_BLOCKS = 255


def as_rows(shape: Shape) -> tuple[int, int]:
    """Rows and columns; further axes become rows."""
    return math.prod(shape[:-1]), math.prod(shape[-1:])


class Split:
    def __init__(self, rows: int, columns: int, stride: int, dtype: str, mode: str, scalar: bool) -> None:
        self.rows, self.columns, self.stride = rows, columns, stride
        self.dtype, self.mode, self.scalar = dtype, mode, scalar
        self.method, self.size = method_of(dtype, mode), item_size(dtype)
        self.lanes = REPEAT_BYTES // self.size  # elements in one repeat
        self.repeats, self.tail = divmod(columns, self.lanes)
        self.result_stride = round_up(columns, BLOCK_BYTES)
        # An instruction's stride field has 8 bits.
        self.row_at_a_time = max(stride * self.size, self.result_stride) > MAX_STRIDE_BLOCKS * BLOCK_BYTES

    @property
    def group_sizes(self) -> tuple[int, ...]:
        """Rows that go together: in the first group and, if it differs, in the last."""
        if self.row_at_a_time:
            return (1,)
        return tuple(dict.fromkeys((min(self.rows, MAX_REPEATS), last_piece(self.rows, MAX_REPEATS))))

    def path(self, group: int) -> str:
        if self.columns < self.lanes + (self.method == "word_difference"):
            return "short"
        return "medium" if self.repeats <= group or self.method == "vote" else "long"

    def passes(self, group: int) -> int:
        """How many times the method's instruction sequence runs for one group."""
        ragged = self.tail > 0
        if self.path(group) == "long":
            return group * (1 + (ragged and self.method == "word_difference"))
        columns = 1 if self.path(group) == "short" else self.repeats + ragged
        return columns * (group if self.method == "nan_repair" else 1)
