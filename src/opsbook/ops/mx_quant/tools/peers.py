"""Other implementations of MX quantisation, for `check` to recognise."""

from dataclasses import replace

import numpy as np

from ....numerics.casts import ROUNDERS, cast
from ....numerics.formats import FORMATS, Array, bits
from .. import kernel
from ..contract import Attributes


def torchao_codes(maximum: Array, attributes: Attributes, mode: str) -> Array:
    """Algorithm 0, on a maximum that is first rounded: up to a power of two, or to the format's precision."""
    form, (exponent, fraction) = FORMATS[attributes.dst], kernel.exponent_and_fraction(maximum)
    carry = fraction > 0 if mode == "CEIL" else fraction >= 2**23 - 2 ** (22 - form.mantissa_bits)
    codes = np.clip(exponent + carry - form.emax, 0, kernel.NAN_CODE)
    return np.where(np.isnan(maximum), kernel.NAN_CODE, codes).astype(np.uint8)


def torchao_values(blocks: Array, codes: Array, attributes: Attributes) -> Array:
    """It divides by the scale, but never by less than 2^-126."""
    return blocks.astype(np.float32) * kernel.multipliers(np.maximum(codes, 1), attributes)


def script_codes(maximum: Array, dtype: str, attributes: Attributes, script: str) -> Array:
    """Upstream's golden script ignores two attributes. Its sibling rounds every maximum to bfloat16."""
    if script == "golden":
        attributes = replace(attributes, scale_alg=attributes.scale_alg % 2, max_low_bound=0.0)
    return kernel.scale_codes(maximum, "float16" if script == "block" else dtype, attributes)


def script_values(blocks: Array, codes: Array, attributes: Attributes, script: str) -> Array:
    """Scaled and rounded as upstream's Python scripts do: a true division, and a step from a float32 log2."""
    form = FORMATS[attributes.dst]
    values = blocks.astype(np.float64) / np.where(codes == kernel.NAN_CODE, np.nan, np.exp2(codes - 127.0))
    if script == "block":
        if blocks.dtype.name == "bfloat16":
            values = kernel.underflowed_as_bfloat16(values)
        subnormal = bits(cast(blocks.astype(np.float32), "bfloat16")) & 0x7F80 == 0
        values = np.where(subnormal, values * 0, values)
    exponent = np.floor(np.log2(np.abs(values)).astype(np.float32).astype(np.float64))
    step = np.exp2(np.maximum(exponent, form.emin) - form.mantissa_bits)
    return ROUNDERS[attributes.round_mode](values / step) * step
