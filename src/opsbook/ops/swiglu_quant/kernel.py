"""What the 910B kernel computes. Every step is rounded to float32."""

import numpy as np

from ...numerics.casts import cast
from ...numerics.formats import Array


def exp(values: Array) -> Array:
    """Rounded from float64, so that every CPU gives the same bits. The device's last bit is unknown."""
    return np.exp(values.astype(np.float64)).astype(values.dtype)


def silu(a: Array) -> Array:
    return a / (exp(-a) + 1)


def swiglu(x: Array) -> Array:
    a, b = np.split(x.astype(np.float32), 2, axis=1)
    return silu(a) * b


def rescale(v: Array) -> tuple[Array, Array]:
    """Each row stretched to [-127, 127], and the multiplier that did it."""
    multiplier = 127 / np.abs(v).max(axis=1, keepdims=True)
    return v * multiplier, multiplier[:, 0]


def to_int8(t: Array) -> Array:
    """The chip has no cast from float32 or int32 to int8. Only the first step rounds."""
    whole = cast(t, "int32", round_mode="rint")
    return cast(cast(whole, "float16"), "int8", round_mode="trunc")


def quantize(x: Array) -> tuple[Array, Array]:
    t, multiplier = rescale(swiglu(x))
    return to_int8(t), 1 / multiplier
