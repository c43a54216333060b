"""The kernel's bits, quickly: the textbook formula in a wider type wherever it is exact, and no branch on a sign."""

import numpy as np

from ....numerics.formats import Array, bits
from .. import kernel

# Below this, a quotient of two 24-bit numbers rounds to an integer only if it is one, and its floor times the
# divisor fits float64. The subtraction then rounds only where the kernel's r + y does, and to the same float32.
_EXACT_QUOTIENTS = 2.0**28
_SIGN = np.uint32(0x80000000)
_FEW = 1000  # elements, for which the plain kernel is the quicker
_HUGE = {13: 0x7C00, 16: 0x7700}  # by spare bits: float16's Inf, and the bfloat16 whose split could overflow


def _float32(x: Array, y: Array) -> Array:
    wide, divisor = x.astype(np.float64), y.astype(np.float64)
    quotient = wide / divisor
    np.floor(quotient, out=quotient)
    wide -= np.multiply(quotient, divisor, out=divisor)
    out = wide.astype(np.float32)
    least = np.abs(out).min()
    if not least > 0:  # a zero, or a NaN that may hide one
        bits(out)[...] |= (bits(x) & _SIGN) * (out == 0)
    if np.isnan(least) or quotient.min() <= -_EXACT_QUOTIENTS or quotient.max() >= _EXACT_QUOTIENTS:
        hard = np.isnan(out) | (np.abs(quotient) >= _EXACT_QUOTIENTS)
        out[hard] = kernel.floor_mod(x[hard], y[hard])
    return out


def _as_float32(values: Array, shift: int) -> Array:
    """The same exponent and fraction fields. That scales a float16 by 2^-112, and so its remainder too."""
    word = values.view(np.int16).astype(np.int32)
    word <<= shift
    if shift < 16:
        word &= ~0x70000000  # copies of the sign
    return word.view(np.float32)


def _hard(x: Array, y: Array, size: Array, spare: int) -> Array:
    """Where the textbook formula may be inexact, given the size of each quotient."""
    # On the bits, a NaN is larger than any number.
    hard, huge = bits(size) >= (127 + spare) << 23, _HUGE[spare]
    if spare == 16 and not bits(size).min():  # a quotient that underflows has no floor of -1
        hard |= (size == 0) & ((bits(x) << 1) != 0)
    for word in (bits(x), bits(y)):
        if word.max() >= 0x8000 + huge or word.view(np.int16).max() >= huge:
            hard |= (word & 0x7FFF) >= huge
    return hard


def _16_bit(x: Array, y: Array) -> Array:
    """The same argument in float32, which has `spare` bits more than the operands."""
    spare = 13 if x.dtype == np.float16 else 16
    r, divisor = _as_float32(x, spare), _as_float32(y, spare)
    quotient = r / divisor
    r -= np.multiply(np.floor(quotient), divisor, out=divisor)
    hard = np.flatnonzero(_hard(x, y, np.abs(quotient, out=quotient), spare))

    # Veltkamp's split rounds the spare bits away, ties to even.
    large = np.multiply(r, 2.0**spare + 1, out=divisor)
    r -= large
    r += large
    codes = np.right_shift(bits(r), spare, out=bits(r)).astype(np.uint16)
    if spare == 16:  # bfloat16 still has its sign, which the cast cut from float16
        codes &= 0x7FFF
    # The sign is the divisor's or, where taking 1 from the code borrows, the dividend's.
    sign = codes - 1
    sign &= bits(x) ^ bits(y)
    sign ^= bits(y)
    sign &= 0x8000
    codes |= sign
    out = codes.view(x.dtype)
    if hard.size:
        mend = kernel.floor_mod if hard.size < _FEW else floor_mod
        out.put(hard, mend(kernel.widened(x.take(hard)), kernel.widened(y.take(hard))).astype(x.dtype))
    return out


def _integers(x: Array, y: Array) -> Array:
    if x.itemsize == 4 and x.min() > -(2**31):  # float64 is exact, and the quotient fits
        quotient = x.astype(np.float64)
        quotient /= y
        multiple = np.floor(quotient, out=quotient).astype(np.int32)
        multiple *= y  # 0 for a divisor of 0, whatever its quotient became
        return np.subtract(x, multiple, out=multiple)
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
    """Takes arrays of one shape, of rank 1 at least, and of the compute dtype."""
    with np.errstate(all="ignore"):
        if x.dtype == np.float64 or not x.size:
            return kernel.floor_mod(x, y)
        if x.dtype.kind == "i":
            return _integers(x, y)
        return _float32(x, y) if x.dtype == np.float32 else _16_bit(x, y)
