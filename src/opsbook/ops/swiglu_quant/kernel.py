"""What the kernel computes. Every step is rounded to float32. The 950's differs only in how it divides."""

from collections.abc import Callable

import numpy as np

from ...numerics.casts import cast
from ...numerics.formats import Array

Divide = Callable[..., Array]
FLOOR = 1e-8  # under a row's maximum, in ops-nn's arch35 kernel alone


def exp(values: Array) -> Array:
    """Rounded from float64, so that every CPU gives the same bits. The device's last bit is unknown."""
    return np.exp(values.astype(np.float64)).astype(values.dtype)


def flushed(values: Array) -> Array:
    return np.where(np.abs(values) < 2.0**-126, values * 0, values)


def divide_on_950(dividend: Array, divisor: Array) -> Array:
    """A subnormal operand or result is taken for zero."""
    return flushed(flushed(dividend) / flushed(divisor))


def silu(a: Array, divide: Divide = np.divide) -> Array:
    return divide(a, exp(-a) + 1)


def swiglu(x: Array, divide: Divide = np.divide) -> Array:
    a, b = np.split(x.astype(np.float32), 2, axis=1)
    return silu(a, divide) * b


def rescale(v: Array, floor: float = 0) -> tuple[Array, Array]:
    """Each row stretched to [-127, 127], and the multiplier that did it."""
    multiplier = 127 / np.abs(v).max(axis=1, keepdims=True, initial=floor)
    return v * multiplier, multiplier[:, 0]


def to_int8(t: Array) -> Array:
    """The chip has no cast from float32 or int32 to int8. Only the first step rounds."""
    whole = cast(t, "int32", round_mode="rint")
    return cast(cast(whole, "float16"), "int8", round_mode="trunc")


def reciprocal(multiplier: Array, divide: Divide = np.divide) -> Array:
    """The scale. A NaN has many bit patterns, and CPUs differ in which they keep, so all are made the same."""
    scale = divide(np.ones_like(multiplier), multiplier)
    scale[np.isnan(scale)] = np.nan
    return scale


def quantize(x: Array, divide: Divide = np.divide, floor: float = 0) -> tuple[Array, Array]:
    t, multiplier = rescale(swiglu(x, divide), floor)
    return to_int8(t), reciprocal(multiplier, divide)
