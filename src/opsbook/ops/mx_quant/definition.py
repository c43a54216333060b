"""What DynamicMxQuant's outputs mean."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.casts import decode
from ...numerics.formats import Array, bits, numpy_dtype
from ...numerics.packing import pack_nibbles, unpack_nibbles
from ...text.errors import Rejected
from .contract import Attributes, check_blocks, parse_dst, scale_shape
from .layout import deinterleave, from_blocks, to_blocks


def reference(x: ArrayLike, dst: Any = None, **attributes: Any) -> Array:
    """The real values that are to be quantised: ``x`` in float64. The other arguments change nothing."""
    with np.errstate(invalid="ignore"):
        return as_array(x).astype(np.float64)


def dequantize(
    y: ArrayLike, scale: ArrayLike, dst: Any, *, axis: int = Attributes.axis, block_size: int = Attributes.block_size
) -> Array:
    """The float64 values that ``run``'s outputs stand for. A block whose scale code is 255 is all NaN."""
    elements, scales = decode(y, parse_dst(dst)), decode(scale, "float8_e8m0")
    axis, block_size = check_blocks(elements.shape, axis, block_size)
    wanted = scale_shape(elements.shape, axis, block_size)
    if scales.shape != wanted:
        raise Rejected(
            f"y of shape {list(elements.shape)} needs scales of shape {list(wanted)}, not {list(scales.shape)}; "
            "if y is packed FP4, unpack it first"
        )
    if not elements.size:
        return elements
    blocks = to_blocks(elements, axis, block_size)
    return from_blocks(blocks * deinterleave(scales, axis)[:, : blocks.shape[1]], elements.shape, axis)


def _codes(name: str, values: ArrayLike, width: int) -> Array:
    array = as_array(values)
    if array.dtype == numpy_dtype("float4_e2m1"):
        array = bits(array)
    if array.ndim == 0 or array.dtype.kind not in "iu":
        raise Rejected(f"{name} must be an array of integer codes, not {array.dtype} of shape {list(array.shape)}")
    if array.size and not 0 <= int(array.min()) <= int(array.max()) < 2**width:
        raise Rejected(f"{name} must hold codes from 0 to {2**width - 1}, not {array.min()} to {array.max()}")
    return array.astype(np.uint8, copy=False)


def pack(y: ArrayLike) -> Array:
    """FP4 codes, two to a byte along the last dimension, the earlier in the low nibble."""
    codes = _codes("y", y, 4)
    if codes.shape[-1] % 2:
        raise Rejected(f"packing needs an even last dimension, not {codes.shape[-1]}")
    return pack_nibbles(codes)


def unpack(data: ArrayLike | bytes) -> Array:
    """The inverse of ``pack``: one FP4 code to a byte."""
    return unpack_nibbles(_codes("data", np.frombuffer(data, np.uint8) if isinstance(data, bytes) else data, 8))
