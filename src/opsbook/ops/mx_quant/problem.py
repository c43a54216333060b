"""A checked call as the host tiling sees it: outer x length x inner, with the middle axis quantised."""

import math
from dataclasses import dataclass
from typing import Any

from ...hardware.dtypes import DTYPES, item_size
from ...hardware.integers import REPEAT_BYTES, ceil_div, last_piece
from ...hardware.spelling import Shape
from .contract import ROUND_MODES, Attributes, to_float32

RESERVED_BYTES = 2048
_THRESHOLD_BITS = {6.0: (0xC1, 0xC00001), 7.0: (0xE1, 0xE00001)}


@dataclass(frozen=True)
class Problem:
    shape: Shape
    dtype: str
    attributes: Attributes
    ub_size: int
    cores: int

    @property
    def outer(self) -> int:
        return math.prod(self.shape[: self.attributes.axis])

    @property
    def length(self) -> int:
        return self.shape[self.attributes.axis]

    @property
    def inner(self) -> int:
        return math.prod(self.shape[self.attributes.axis :][1:])

    @property
    def block(self) -> int:
        return min(self.attributes.block_size, self.length)

    @property
    def blocks(self) -> int:
        return ceil_div(self.length, self.block)

    @property
    def lanes(self) -> int:
        """Elements in one vector register."""
        return REPEAT_BYTES // item_size(self.dtype)

    @property
    def weight(self) -> int:
        """What the non-tail templates charge for an input element."""
        return 6 if self.dtype == "float32" else 2

    def shared_fields(self) -> dict[str, Any]:
        """Fields that mean the same in every struct that has them."""
        given = self.attributes
        short, long = _THRESHOLD_BITS[given.target] if given.scale_rule == 2 else (0, 0)
        return {
            "totalCoreNum": self.cores,
            "ubSize": self.ub_size,
            "roundMode": ROUND_MODES[given.round_mode],
            "dstType": DTYPES[given.dst].code,
            "scaleAlg": given.scale_alg,
            "calcMode": given.scale_rule,
            "blockSize": self.block,
            "isPad": int(self.length % self.block > 0),
            "tailBlockSize": last_piece(self.length, self.block),
            "postAxisSize": self.inner,
            "subNumForScale": short,
            "subNumForFP16Scale": long,
            "dstTypeMax": given.dst_type_max,
            "invDstTypeMax": to_float32(1 / given.target),
            "maxLowBound": given.max_low_bound,
        }
