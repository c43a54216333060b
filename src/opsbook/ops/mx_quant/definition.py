"""What DynamicMxQuant's outputs mean.

One axis of x is cut into blocks. Each block gets a scale code c, from its largest magnitude, and then

    scale = 2^(c - 127)          this format, E8M0, is an exponent alone; its code 255 is NaN
    y     = cast(x / scale)      to FP8 or FP4

So y * scale is about x. That product is `dequantize`, and the exact answer that it comes near is x itself.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...hardware.integers import ceil_div, round_up
from ...numerics.arrays import as_array
from ...numerics.casts import decode
from ...numerics.formats import Array, bits, numpy_dtype, pack_nibbles, unpack_nibbles
from ...text.errors import Rejected
from ...text.spelling import Shape, parse_int
from .contract import Attributes, check_blocks, parse_dst, scale_shape
from .layout import deinterleave, from_blocks, to_blocks


def reference(x: ArrayLike, dst: Any = None, **attributes: Any) -> Array:
    """The real values that are to be quantised: ``x`` in float64. The other arguments change nothing."""
    with np.errstate(invalid="ignore"):
        return as_array(x).astype(np.float64)


def _row_layouts(shape: Shape, block_size: int) -> list[Shape]:
    """The shapes in which frameworks keep the last axis's scales: by rows, perhaps flattened, perhaps padded."""
    rows, flat_rows = shape[:-1], math.prod(shape[:-1])
    blocks = ceil_div(shape[-1], block_size)
    padded = round_up(blocks, 2)
    return [(*rows, blocks), (*rows, padded), (flat_rows, blocks), (flat_rows, padded)]


def dequantize(
    y: ArrayLike, scale: ArrayLike, dst: Any, *, axis: int = Attributes.axis, block_size: int = Attributes.block_size
) -> Array:
    """The float64 values that ``run``'s outputs stand for. A block whose scale code is 255 is all NaN.

    On the last axis, ``scale`` may also be ``[rows, blocks]``, with or without the padding to an even count.
    """
    elements, scales = decode(y, parse_dst(dst)), decode(scale, "float8_e8m0")
    axis, block_size = parse_int("axis", axis), parse_int("block_size", block_size)
    axis = check_blocks(elements.shape, axis, block_size)
    wanted = scale_shape(elements.shape, axis, block_size)
    by_rows = _row_layouts(elements.shape, block_size) if axis == -1 else []
    if scales.shape not in (wanted, *by_rows):
        shapes = " or ".join(str(list(shape)) for shape in (wanted, *by_rows[:1]))
        raise Rejected(
            f"y of shape {list(elements.shape)} needs scales of shape {shapes}, not {list(scales.shape)}; "
            "if y is packed FP4, unpack it first"
        )
    if not elements.size:
        return elements
    blocks = to_blocks(elements, axis, block_size)
    plain = scales.reshape(len(blocks), -1, 1, 1) if axis == -1 else deinterleave(scales, axis)
    return from_blocks(blocks * plain[:, : blocks.shape[1]], elements.shape, axis)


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
    array = np.frombuffer(data, np.uint8) if isinstance(data, bytes) else as_array(data)
    if array.dtype == numpy_dtype("float4_e2m1"):  # one code to a byte already: `as_array` has unpacked torch's
        return bits(array)
    return unpack_nibbles(_codes("data", array, 8))
