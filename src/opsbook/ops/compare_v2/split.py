"""CompareV2's contract, and how it cuts a tile into row groups, repeats and a tail."""

import math
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import ATLAS_A2, Chip, parse_chip
from ...hardware.dtypes import item_size, require_dtype
from ...hardware.errors import NotModelled, Rejected
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS, REPEAT_BYTES, last_piece, round_up
from ...hardware.spelling import Shape, parse_choice

DTYPES = ("float16", "float32", "int32", "int64")
MODES = ("EQ", "NE", "GT", "GE", "LT", "LE")
MAX_STRIDE_BLOCKS = 255
_SYMBOLS = dict(zip(("==", "!=", ">", ">=", "<", "<="), MODES, strict=True))


def parse_mode(mode: str) -> str:
    return _SYMBOLS.get(mode) or parse_choice("mode", str(mode).rpartition("::")[2], MODES)


def check_call(dtype: Any, mode: str, chip: str) -> tuple[str, str, Chip]:
    found = parse_chip(chip)
    if found.arch != ATLAS_A2:
        raise NotModelled(f"CompareV2 is modelled for the 910B and 910_93, not for the {found.name}")
    return require_dtype("a's dtype", dtype, DTYPES), parse_mode(mode), found


def method_of(dtype: str, mode: str) -> str:
    if dtype == "int64":
        if mode == "LT":
            raise Rejected("int64 has no mode LT: upstream asserts and writes nothing. Swap the operands and use GT")
        return "word_difference" if mode in ("EQ", "NE") else "vote"
    if dtype == "int32":
        return "native" if mode == "EQ" else "subtract"
    return "nan_repair" if mode == "NE" else "native"


def as_rows(shape: Shape) -> tuple[int, int]:
    """Rows and columns; further axes become rows."""
    return math.prod(shape[:-1]), math.prod(shape[-1:])


@dataclass(frozen=True)
class Split:
    rows: int
    columns: int
    stride: int
    dtype: str
    mode: str
    scalar: bool

    @property
    def method(self) -> str:
        return method_of(self.dtype, self.mode)

    @property
    def size(self) -> int:
        return item_size(self.dtype)

    @property
    def lanes(self) -> int:
        """Elements in one repeat."""
        return REPEAT_BYTES // self.size

    @property
    def repeats(self) -> int:
        return self.columns // self.lanes

    @property
    def tail(self) -> int:
        return self.columns % self.lanes

    @property
    def result_stride(self) -> int:
        return round_up(self.columns, BLOCK_BYTES)

    @property
    def row_at_a_time(self) -> bool:
        """An instruction's stride field has 8 bits."""
        return max(self.stride * self.size, self.result_stride) > MAX_STRIDE_BLOCKS * BLOCK_BYTES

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
