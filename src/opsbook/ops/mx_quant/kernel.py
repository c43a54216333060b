"""What the tail-axis kernel computes: a maximum, a scale and the elements, block by block."""

from collections.abc import Callable

import numpy as np

from ...numerics.casts import cast
from ...numerics.formats import FORMATS, Array, bits
from .contract import Attributes
from .layout import as_outputs, to_blocks

NAN_CODE = 255
# From maxima, their dtype and the attributes: the codes that are stored, and those whose multipliers are applied.
ScaleStep = Callable[[Array, str, Attributes], tuple[Array, Array]]


def exponent_and_fraction(values: Array) -> tuple[Array, Array]:
    """The two fields of non-negative float32 values. The exponent has a bias of 127, as a scale code has."""
    word = bits(values).astype(np.int64)
    return (word >> 23) & 0xFF, word & 0x7FFFFF


def block_maxima(blocks: Array) -> Array:
    """Taken over the bits, so that of two NaNs the one with the larger payload wins."""
    return bits(np.abs(blocks.astype(np.float32))).max(axis=2, keepdims=True).view(np.float32)


def scale_codes(maximum: Array, dtype: str, attributes: Attributes) -> Array:
    """Each block's E8M0 code, from its largest magnitude as a float32."""
    form = FORMATS[attributes.dst]
    if attributes.scale_rule == 0:  # align the exponents; the top of the block may saturate
        exponent, _ = exponent_and_fraction(maximum)
        code = exponent - form.emax
    elif attributes.scale_rule == 1:  # round the scale up, so that nothing saturates
        bounded = np.maximum(maximum, np.float32(attributes.max_low_bound))
        exponent, fraction = exponent_and_fraction(bounded * np.float32(1 / form.largest))
        above_least_scale = fraction > 2**22  # for a subnormal: that fraction is 2^-127, which is code 0
        round_up = np.where(exponent == 0, above_least_scale, (fraction > 0) & (exponent < 254))
        code = np.where(maximum == 0, 0, exponent + round_up)
    elif attributes.scale_rule == 2:  # a target of 6 or 7, judged on bfloat16's seven bits
        narrow = cast(maximum, "bfloat16", round_mode="rint" if dtype == "float16" else "trunc")
        exponent, fraction = exponent_and_fraction(narrow.astype(np.float32))
        round_up = (fraction >> 16) > attributes.target_fraction
        code = exponent - 2 + round_up  # both targets have the exponent 2
    else:  # any other target
        exponent, fraction = exponent_and_fraction(maximum * np.float32(1 / attributes.target))
        code = exponent + ((fraction > 0) & (exponent > 0) & (exponent < 254))
    return np.where(np.isfinite(maximum), np.maximum(code, 0), NAN_CODE).astype(np.uint8)


def multipliers(codes: Array, attributes: Attributes) -> Array:
    """1 / scale as a float32. For code 0, the rules that work on exponent bits use 0."""
    multiplier = np.ldexp(np.float32(1), 127 - codes.astype(np.int32))
    if attributes.scale_rule in (0, 2):
        multiplier = np.where(codes == 0, np.float32(0), multiplier)
    return np.where(codes == NAN_CODE, np.float32(np.nan), multiplier)


def scaled(x: Array, multiplier: Array) -> Array:
    product = x.astype(np.float32) * multiplier
    # Exact, unless the product underflows the type that it is held in.
    return product if x.dtype == np.float32 else underflowed_as_bfloat16(product)


def underflowed_as_bfloat16(product: Array) -> Array:
    return np.where(np.abs(product) <= np.float32(2.0**-134), np.copysign(np.float32(0), product), product)


def element_codes(values: Array, attributes: Attributes) -> Array:
    """The cast saturates, and turns NaN into +0."""
    return bits(cast(values, attributes.dst, round_mode=attributes.round_mode, saturate=True))


def tail_axis_scales(maximum: Array, dtype: str, attributes: Attributes) -> tuple[Array, Array]:
    codes = scale_codes(maximum, dtype, attributes)
    return codes, codes


def quantize(x: Array, attributes: Attributes, scales: ScaleStep = tail_axis_scales) -> tuple[Array, Array]:
    blocks = to_blocks(x, attributes.axis, attributes.block_size)
    stored, applied = scales(block_maxima(blocks), x.dtype.name, attributes)
    y = element_codes(scaled(blocks, multipliers(applied, attributes)), attributes)
    return as_outputs(y, stored, x.shape, attributes)
