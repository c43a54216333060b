"""An output's scales, taken as they come: their rows without padding, and the blocks that agree with them."""

from collections.abc import Sequence

import numpy as np

from ....hardware.integers import ceil_div
from ....numerics.casts import as_float64, cast
from ....numerics.formats import Array, bits
from ....text.spelling import Shape
from ..layout import deinterleave, from_blocks, interleave, to_blocks
from .call import MxCall


def unpadded(call: MxCall) -> dict[str, Shape]:
    """Along the last axis, frameworks keep the scales as [rows, blocks]."""
    *rows, length = call.outputs[0].shape
    return {"scale": (*rows, ceil_div(length, call.attributes.block_size))} if call.attributes.axis == -1 else {}


def rescaled(call: MxCall, operands: Sequence[Array], outputs: Sequence[Array]) -> tuple[Array, Array]:
    """The blocks whose elements are all x over the output's own scale, rounded and saturated as usual."""
    attributes, (y, scale) = call.attributes, outputs
    x, codes = (to_blocks(values, attributes.axis, attributes.block_size) for values in (operands[0], y))
    scales = as_float64(deinterleave(scale, attributes.axis)[:, : x.shape[1]], "float8_e8m0")
    wanted = bits(cast(x.astype(np.float64) / scales, attributes.dst, round_mode=attributes.round_mode, saturate=True))
    same = as_float64(codes, attributes.dst) == as_float64(wanted, attributes.dst)
    fits = same.all(axis=2, keepdims=True) & ~np.isnan(scales)
    # A scale that wipes out a whole block says nothing.
    fits &= as_float64(codes, attributes.dst).any(axis=2, keepdims=True) | ~x.astype(bool).any(axis=2, keepdims=True)
    return from_blocks(np.broadcast_to(fits, x.shape), y.shape, attributes.axis), interleave(fits, scale.shape)
