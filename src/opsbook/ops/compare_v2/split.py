"""How the 910B's routine cuts a tile into row groups, repeats and a tail."""

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, ceil_div, last_piece, round_up
from .contract import method_of

MAX_STRIDE_BLOCKS = 255


class Split:
    def __init__(self, rows: int, columns: int, stride: int, dtype: str, mode: str, scalar: bool) -> None:
        self.rows, self.columns, self.stride = rows, columns, stride
        self.dtype, self.mode, self.scalar = dtype, mode, scalar
        self.method, self.size = method_of(dtype, mode), item_size(dtype)
        self.lanes = REPEAT_BYTES // self.size  # elements in one repeat
        self.repeats, self.tail = divmod(columns, self.lanes)
        self.result_stride = round_up(columns, BLOCK_BYTES)
        self.stride_blocks = stride * self.size // BLOCK_BYTES
        self.padded = self.stride_blocks > ceil_div(columns * self.size, BLOCK_BYTES)
        # An instruction's stride field has 8 bits. The result's stride is never the longer one.
        self.row_at_a_time = self.stride_blocks > MAX_STRIDE_BLOCKS
        first, last = (1, 1) if self.row_at_a_time else (min(rows, MAX_REPEATS), last_piece(rows, MAX_REPEATS))
        # Rows that go together: in the first group and, if it differs, in the last.
        self.group_sizes = (first,) if first == last else (first, last)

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
