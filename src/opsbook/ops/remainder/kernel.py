"""What the 950 kernel computes, in the compute dtype."""

import numpy as np

from ...numerics.formats import Array


def widened(values: Array) -> Array:
    """float16 and bfloat16 are computed in float32."""
    return values.astype(np.float32) if values.itemsize == 2 else values


def truncated_remainder(x: Array, y: Array) -> Array:
    """Exact, with the sign of x. An integer by 0 gives x, which is what upstream documents."""
    r = np.fmod(x, y)
    return np.where(y == 0, x, r) if x.dtype.kind == "i" else r


def floor_mod(x: Array, y: Array) -> Array:
    divisor = widened(y)
    r = truncated_remainder(widened(x), divisor)
    wrong_sign = (r != 0) & ((r < 0) != (divisor < 0))
    return np.where(wrong_sign, r + divisor, r).astype(x.dtype, copy=False)
