"""How the 910B's routine cuts a tile into row groups, repeats and a tail."""

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, ceil_div, last_piece
from .contract import TileCall, method_of

MAX_STRIDE_BLOCKS = 255  # an instruction's stride field has 8 bits


def _group_sizes(rows: int) -> tuple[int, ...]:
    """Rows that go together: in the first group and, if it differs, in the last."""
    first, last = min(rows, MAX_REPEATS), last_piece(rows, MAX_REPEATS)
    return (first,) if first == last else (first, last)


class Split:
    """A call, and all that follows from it. Rows go in groups, and each group takes one of three paths."""

    def __init__(self, call: TileCall) -> None:
        self.rows, self.columns, self.stride, self.dtype, self.mode, self.scalar, self.tmp_size = call
        self.method = method_of(call.dtype, call.mode)
        self.size = item_size(call.dtype)
        self.lanes = REPEAT_BYTES // self.size  # elements in one repeat
        self.repeats, self.tail = divmod(call.columns, self.lanes)  # whole repeats in a row, and the elements left
        self.stride_blocks = call.stride * self.size // BLOCK_BYTES
        self.row_at_a_time = self.stride_blocks > MAX_STRIDE_BLOCKS  # the result's stride is never the longer one
        self.group_sizes = (1,) if self.row_at_a_time else _group_sizes(call.rows)

    @property
    def padded(self) -> bool:
        """Whether rows lie further apart than they must."""
        return self.stride_blocks > ceil_div(self.columns * self.size, BLOCK_BYTES)

    def path(self, group: int) -> str:
        """How a group of that many rows is walked.

        short: a row fits one repeat, so one pass takes all the rows.
        medium: the tile is cut into strips that are one repeat wide, and one pass takes all the rows of a strip.
        long: one pass takes one row.
        """
        longest_short_row = self.lanes if self.method == "word_difference" else self.lanes - 1
        if self.columns <= longest_short_row:
            return "short"
        if self.repeats <= group or self.method == "vote":
            return "medium"
        return "long"

    def passes(self, group: int) -> int:
        """How many times the method's instruction sequence runs for one group."""
        path = self.path(group)
        if path == "long":
            tail_apart = self.method == "word_difference" and self.tail > 0
            return 2 * group if tail_apart else group
        strips = 1 if path == "short" else ceil_div(self.columns, self.lanes)
        return strips * group if self.method == "nan_repair" else strips
