"""The kernel's bits, quickly: choose the factor first, from a table or on its bits, then multiply once."""

from functools import cache

import numpy as np

from ....numerics.formats import Array, bits, every_value
from .. import kernel
from ..definition import SCALE, SCALE_ALPHA

_SCALE_BITS = np.float32(SCALE).view(np.uint32)
_FLOAT16_OVERFLOW = 65520  # the least size that rounds to Inf
_BELOW_2_TO_31 = 2.0**31 - 128  # the last such float32


def _float32(g: Array, o: Array, revision: str) -> Array:
    """The factor is blended on its bits: `np.where` would mispredict a branch for every other element."""
    factor = o + np.float32(SCALE_ALPHA)
    route = kernel.route_of("float32", revision)
    exponential = route.takes_exponential(o, 0).view(np.uint8)  # widens more quickly than a bool
    pattern = bits(factor)
    pattern ^= _SCALE_BITS
    pattern *= exponential
    pattern ^= _SCALE_BITS
    return np.multiply(g, factor, out=factor)


def _factors(o: Array, route: kernel.Route, saturate: bool) -> Array:
    """What the kernel multiplies by, for float32 values `o`."""
    linear, exponential = kernel.branches(np.ones_like(o), o, route.types[-1], saturate)
    return np.where(route.takes_exponential(o, 0), exponential, linear)


@cache
def _tables_16_bit(dtype: str, revision: str, saturate: bool) -> tuple[Array, Array]:
    """By a value's bits: itself in float32, and its factor."""
    widened = every_value(dtype).astype(np.float32)
    return widened, _factors(widened, kernel.route_of(dtype, revision), saturate)


@cache
def _table_8_bit(dtype: str, revision: str, saturate: bool) -> Array:
    """The result for every pair, by the gradient's byte and then the output's."""
    g, o = (half.astype(np.uint8).view(dtype) for half in np.divmod(np.arange(2**16), 256))
    return kernel.selu_grad(g, o, kernel.route_of(dtype, revision), saturate)


@cache
def _tables_old_int32(saturate: bool) -> tuple[Array, Array, Array]:
    """By an integer plus 65520: itself as carried in, and its factor. By a float16's bits: the int32 that it gives."""
    route = kernel.route_of("int32", "before")
    carried = kernel.carried_in(np.arange(-_FLOAT16_OVERFLOW, _FLOAT16_OVERFLOW + 1), route, saturate)
    whole = kernel.carried_out(every_value("float16").astype(np.float32), "int32", route, saturate)
    return carried, _factors(carried, route, saturate), whole


def _to_float16(y: Array, saturate: bool) -> Array:
    """NumPy's own cast takes an element at a time."""
    size = np.abs(y)
    if not size.max() < _FLOAT16_OVERFLOW:
        unusual = ~(size < _FLOAT16_OVERFLOW)
        result = _to_float16(np.where(unusual, 0, y), saturate)
        result[unusual] = kernel.carried_out(y[unusual], "float16", kernel.route_of("float16", "after"), saturate)
        return result
    # Adding 2^13 times its own power of two rounds a number to 11 bits, and leaves them at the end of the sum.
    power = bits(size.clip(2.0**-14, 2.0**16)) & 0x7F800000
    power += 13 << 23
    size += power.view(np.float32)
    power >>= 13
    power += bits(size)
    pattern = power.astype(np.uint16)
    pattern -= np.uint16((127 + 13 - 14 << 10) % 2**16)  # float16's least exponent, 2^-14, must come out as 0
    pattern |= np.signbit(y) * np.uint16(0x8000)
    return pattern.view(np.float16)


def _bfloat16(g: Array, factor: Array) -> Array:
    """Both casts are made on the bits, where ml_dtypes would take an element at a time."""
    word = bits(g).astype(np.uint32)
    word <<= 16
    y = np.multiply(word.view(np.float32), factor, out=factor)
    if np.isnan(y.max()):
        return y.astype(g.dtype)
    np.right_shift(bits(y), 16, out=word)
    word &= 1  # ties go to even
    word += bits(y)
    word += 0x7FFF
    word >>= 16
    return word.astype(np.uint16).view(g.dtype)


def _16_bit(g: Array, o: Array, dtype: str, revision: str, saturate: bool) -> Array:
    widened, factors = _tables_16_bit(dtype, revision, saturate)
    factor = factors.take(bits(o), mode="wrap")
    if dtype == "bfloat16":
        return _bfloat16(g, factor)
    return _to_float16(np.multiply(widened.take(bits(g), mode="wrap"), factor, out=factor), saturate)


def _8_bit(g: Array, o: Array, dtype: str, revision: str, saturate: bool) -> Array:
    pair = bits(g) * np.uint16(256)
    pair |= bits(o)
    return _table_8_bit(dtype, revision, saturate).take(pair, mode="wrap")


def _int32(g: Array, o: Array) -> Array:
    """After the fix."""
    y = _float32(g.astype(np.float32), o.astype(np.float32), "after")
    if y.min() >= -(2.0**31) and y.max() <= _BELOW_2_TO_31:
        return y.astype(np.int32)
    whole = y.clip(-(2.0**31), _BELOW_2_TO_31).astype(np.int32)
    whole[y > _BELOW_2_TO_31] = 2**31 - 1
    return whole


def _old_int32(g: Array, o: Array, saturate: bool) -> Array:
    carried, factors, whole = _tables_old_int32(saturate)
    g, o = (values.clip(-_FLOAT16_OVERFLOW, _FLOAT16_OVERFLOW) + _FLOAT16_OVERFLOW for values in (g, o))
    y = carried.take(g, mode="wrap")
    y *= factors.take(o, mode="wrap")
    return whole.take(bits(_to_float16(y, saturate)), mode="wrap")


def selu_grad(g: Array, o: Array, dtype: str, revision: str, saturate: bool) -> Array:
    if dtype == "float32":
        return _float32(g, o, revision)
    if dtype == "int32":
        return _old_int32(g, o, saturate) if revision == "before" else _int32(g, o)
    if dtype in ("int8", "uint8"):
        return _8_bit(g, o, dtype, revision, saturate)
    return _16_bit(g, o, dtype, revision, saturate)
