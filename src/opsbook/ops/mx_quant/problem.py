"""A checked call as the host tiling sees it: outer x length x inner, with the middle axis quantised."""

import math
from typing import Any

from ...hardware.buffers import Finding
from ...hardware.dtypes import DTYPES, item_size
from ...hardware.integers import REPEAT_BYTES, ceil_div, last_piece, round_up
from ...text.spelling import Shape
from .contract import ROUND_MODES, Attributes, to_float32
from .patch import NO_PATCH

RESERVED_BYTES = 2048
_THRESHOLD_BITS = {6.0: (0xC1, 0xC00001), 7.0: (0xE1, 0xE00001)}


class Problem:
    def __init__(
        self, shape: Shape, dtype: str, attributes: Attributes, revision: str, ub_size: int, cores: int
    ) -> None:
        self.dtype, self.attributes, self.ub_size, self.cores = dtype, attributes, ub_size, cores
        self.revision, self.patch = revision, NO_PATCH
        axis = attributes.axis
        self.outer, self.length, self.inner = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis:][1:])
        self.block = min(attributes.block_size, self.length)
        self.blocks = ceil_div(self.length, self.block)
        self.lanes = REPEAT_BYTES // item_size(dtype)  # elements in one vector register
        self.weight = 6 if dtype == "float32" else 2  # what the non-tail templates charge for an input element

    @property
    def view(self) -> Shape:
        return self.outer, self.length, self.inner

    def y_bytes(self, elements: int) -> int:
        return ceil_div(elements * DTYPES[self.attributes.dst].bits, 8)

    def row_gap_findings(self, rows: int, narrowest: int) -> tuple[Finding, ...]:
        """A tile of several `rows` is copied in with the gap between them cast to 32 bits."""
        gap = item_size(self.dtype) * (self.inner - narrowest)
        if rows == 1 or gap < 2**32:
            return ()
        message = (
            f"The gap between a tile's input rows reaches {gap:,} bytes, which the kernel casts to 32 bits: "
            f"it wraps to {gap % 2**32:,}, and every row but the first is read from the wrong place "
            "(inferred from source)."
        )
        return (Finding("field_overflow", "error", message, code="row_gap_wraps"),)

    @property
    def bytes_moved(self) -> int:
        bits = DTYPES[self.dtype].bits + DTYPES[self.attributes.dst].bits
        return self.outer * self.inner * (self.length * bits + 8 * round_up(self.blocks, 2)) // 8

    def shared_fields(self) -> dict[str, Any]:
        """Fields that mean the same in every struct that has them."""
        attributes = self.attributes
        short, long = _THRESHOLD_BITS[attributes.target] if attributes.scale_rule == 2 else (0, 0)
        return {
            "totalCoreNum": self.cores,
            "ubSize": self.ub_size,
            "roundMode": ROUND_MODES[attributes.round_mode],
            "dstType": DTYPES[attributes.dst].code,
            "scaleAlg": attributes.scale_alg,
            "calcMode": attributes.scale_rule,
            "blockSize": self.block,
            "isPad": int(self.length % self.block > 0),
            "tailBlockSize": last_piece(self.length, self.block),
            "postAxisSize": self.inner,
            "subNumForScale": short,
            "subNumForFP16Scale": long,
            "dstTypeMax": attributes.dst_type_max,
            "invDstTypeMax": to_float32(1 / attributes.target),
            "maxLowBound": attributes.max_low_bound,
        }
