"""The kernel's bits, quickly: the textbook formula in float64 wherever it is exact, and no branch on a sign."""

from functools import cache

import numpy as np

from ...numerics.formats import Array, bits, every_value
from . import kernel

# Below this, a quotient of two 24-bit numbers rounds to an integer only if it is one, and its floor times the
# divisor fits float64. The subtraction then rounds only where the kernel's r + y does, and to the same float32.
_EXACT_QUOTIENTS = 2.0**28
_SIGN, _EXPONENT = np.uint32(0x80000000), np.uint32(0x7F800000)
_LEAST_NORMAL_FLOAT16 = np.uint32(113 << 23)


@cache
def _every_float16() -> Array:
    return every_value("float16").astype(np.float32)


def _widened(values: Array) -> Array:
    return _every_float16().take(bits(values), mode="wrap") if values.dtype == np.float16 else kernel.widened(values)


def _to_float16(values: Array) -> Array:
    """For values within float16's range. NumPy's own cast takes longer than the remainder."""
    exponent = np.maximum(bits(values) & _EXPONENT, _LEAST_NORMAL_FLOAT16)
    # Adding a power of two 13 places up rounds to nearest even, and leaves the count of steps in the low bits.
    codes = bits(np.abs(values) + (exponent + np.uint32(13 << 23)).view(np.float32))
    codes += (exponent - _LEAST_NORMAL_FLOAT16) >> 13
    codes |= (bits(values) & _SIGN) >> 16
    return codes.astype(np.uint16).view(np.float16)


def _floats(x: Array, y: Array) -> Array:
    dividend = _widened(x)
    wide, divisor = dividend.astype(np.float64), _widened(y).astype(np.float64)
    quotient = wide / divisor
    np.floor(quotient, out=quotient)
    wide -= np.multiply(quotient, divisor, out=divisor)
    r = wide.astype(np.float32)
    least = np.abs(r).min()
    if not least > 0:  # a zero, or a NaN that may hide one
        bits(r)[...] |= (bits(dividend) & _SIGN) * (r == 0)
    result = _to_float16(r) if x.dtype == np.float16 else r.astype(x.dtype, copy=False)
    if np.isnan(least) or quotient.min() <= -_EXACT_QUOTIENTS or quotient.max() >= _EXACT_QUOTIENTS:
        hard = np.flatnonzero(np.isnan(r) | (np.abs(quotient) >= _EXACT_QUOTIENTS))
        result.put(hard, kernel.floor_mod(x.take(hard), y.take(hard)))
    return result


def _integers(x: Array, y: Array) -> Array:
    r = np.fmod(x, y)
    correction: Array = r ^ y
    correction >>= 8 * x.itemsize - 1  # all ones where the signs differ
    correction &= y
    correction *= r != 0
    r += correction
    if not y.all():
        np.copyto(r, x, where=y == 0)
    return r


def floor_mod(x: Array, y: Array) -> Array:
    """Takes two arrays of one shape, of rank 1 at least, and of the compute dtype."""
    if x.dtype == np.float64 or not x.size:
        return kernel.floor_mod(x, y)
    return _integers(x, y) if x.dtype.kind == "i" else _floats(x, y)
