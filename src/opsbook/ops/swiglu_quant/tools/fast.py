"""The kernel's bits, quickly: SiLU from a table that the plain kernel fills, and one cast for three."""

from functools import cache

import numpy as np

from ....numerics.formats import Array, bits, every_value
from .. import kernel

# Adding this leaves a small number's nearest integer, ties to even, in the sum's low bits.
_ROUNDING_BIAS = np.float32(1.5 * 2**23)


@cache
def _tables(dtype: str, divide: kernel.Divide) -> tuple[Array, Array]:
    widened = every_value(dtype).astype(np.float32)
    return kernel.silu(widened, divide), widened


def swiglu(x: Array, divide: kernel.Divide = np.divide) -> Array:
    silu, widened = _tables(x.dtype.name, divide)
    width = x.shape[1] // 2
    v = silu.take(bits(x)[:, :width], mode="wrap")
    b = x[:, width:]
    v *= widened.take(bits(b), mode="wrap") if x.dtype == np.float16 else b.astype(np.float32)
    return v


def quantize(x: Array, divide: kernel.Divide = np.divide, floor: float = 0) -> tuple[Array, Array]:
    v = swiglu(x, divide)
    # On the bits, magnitudes order as integers do, and a NaN comes last.
    largest = (bits(v) & 0x7FFFFFFF).max(axis=1, keepdims=True).view(np.float32)
    multiplier = 127 / np.maximum(largest, np.float32(floor))
    v *= multiplier
    special = np.flatnonzero(~np.isfinite(multiplier) | (multiplier == 0))
    special_rows = np.nan_to_num(v[special]).clip(-128, 127) if special.size else None
    v += _ROUNDING_BIAS
    y = bits(v).astype(np.uint8).view(np.int8)
    if special_rows is not None:
        y[special] = special_rows
    return y, kernel.reciprocal(multiplier[:, 0], divide)
