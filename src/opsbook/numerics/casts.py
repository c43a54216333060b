"""The vector core's Cast: its round modes, and what it does out of range."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..hardware.dtypes import DTYPES, is_integer, parse_dtype
from ..text.errors import Rejected
from ..text.spelling import parse_choice
from .arrays import as_array
from .formats import FORMATS, Array, Format, bits_dtype, numpy_dtype, spacing

_E1M2_VALUES = np.concatenate([np.arange(8) / 4, -(np.arange(8) / 4)])


def _ties_away(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where(np.abs(values - whole) >= 0.5, whole + np.sign(values), whole)


def _to_odd(values: Array) -> Array:
    whole = np.trunc(values)
    return np.where((whole != values) & (np.fmod(whole, 2) == 0), whole + np.sign(values), whole)


ROUNDERS: dict[str, Callable[[Array], Array]] = {
    "rint": np.rint,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": _ties_away,
    "trunc": np.trunc,
    "odd": _to_odd,
    "none": np.rint,
}


def _widened(values: Array) -> Array:
    """float64 values that round as the given ones do."""
    if values.dtype.kind not in "iu" or values.itemsize < 8:
        return values.astype(np.float64)
    # Past 2^53, fold the low bits into a sticky one, so that there is still only one rounding.
    low = values & 0x7FF
    sticky = (values - low) | ((low != 0).astype(values.dtype) << 11)
    return np.where(np.abs(values.astype(np.float64)) < 2.0**53, values, sticky).astype(np.float64)


def _to_integer(values: Array, dtype: str, mode: str, saturate: bool) -> Array:
    limits = np.iinfo(dtype)  # type: ignore[type-var]
    if values.dtype.kind in "iu":
        own = np.iinfo(values.dtype)
        return (values.clip(max(limits.min, own.min), min(limits.max, own.max)) if saturate else values).astype(dtype)
    whole = ROUNDERS[mode](values.astype(np.float64))
    if not saturate:
        span = 2.0**limits.bits
        low_bits = np.fmod(whole, span)
        low_bits = low_bits + span * (low_bits < limits.min) - span * (low_bits >= limits.max + 1)
        whole = np.where(np.isinf(whole), whole, low_bits)
    # The largest int64 is no float64, so the top end is set after the conversion.
    above = whole >= limits.max + 1
    inside = np.where(above | np.isnan(whole), 0, np.maximum(whole, limits.min)).astype(dtype)
    return np.where(above, np.array(limits.max, dtype), inside)


def _within_range(values: Array, form: Format, saturate: bool) -> Array:
    if saturate or not form.has_nan:
        return np.where(np.isnan(values), 0.0, values.clip(-form.largest, form.largest))
    overflow = np.copysign(np.inf if form.has_inf else np.nan, values)
    return np.where(np.abs(values) > form.largest, overflow, values)


def _to_float(values: Array, dtype: str, mode: str, saturate: bool) -> Array:
    if values.dtype == np.float32 and dtype == "float32" and mode != "none":
        return ROUNDERS[mode](values)
    if values.dtype == np.float32 and dtype in ("float16", "bfloat16") and ROUNDERS[mode] is np.rint and not saturate:
        return values.astype(numpy_dtype(dtype))
    form = FORMATS[dtype]
    wide = _widened(values)
    step = spacing(wide, form)
    rounded = _within_range(np.copysign(ROUNDERS[mode](wide / step) * step, wide), form, saturate)
    if dtype == "float4_e1m2":
        return (np.abs(rounded) * 4 + 8 * np.signbit(rounded)).astype(np.uint8)
    return rounded.astype(numpy_dtype(dtype))


def cast(values: ArrayLike, dtype: Any, *, round_mode: str = "none", saturate: bool | None = None) -> Array:
    """Convert as the vector core's Cast does, with one rounding. E1M2 comes back as uint8 codes.

    ``round_mode`` is ``rint`` (nearest, ties to even), ``round`` (ties away from zero), ``floor``, ``ceil``,
    ``trunc``, ``odd``, or ``none``, which is ``rint`` wherever precision is lost. With any mode but ``none``,
    float32 to float32 rounds to a whole number. Pairs of dtypes that no chip casts directly work too.

    With ``saturate``, overflow and Inf become the largest finite value and NaN becomes 0. Without it, a float
    overflows to Inf (NaN in E4M3FN) and an integer keeps its low bits. Integers saturate by default and floats
    do not; float4 always does, and float32 cannot. A float result of zero keeps its sign.
    """
    array, name = as_array(values), parse_dtype(dtype)
    mode = parse_choice("round_mode", str(round_mode).lower().removeprefix("cast_"), ROUNDERS)
    if array.dtype.kind in "cOSU":
        raise Rejected(f"cast takes real numbers, not {array.dtype}")
    with np.errstate(all="ignore"):
        if is_integer(name) and DTYPES[name].bits >= 8:
            return np.asarray(_to_integer(array, name, mode, saturate is not False))
        if name not in FORMATS:
            raise Rejected(f"there is no cast to {name}")
        if saturate and DTYPES[name].bits >= 32:
            raise Rejected(f"a cast to {name} cannot saturate")
        return np.asarray(_to_float(array, name, mode, bool(saturate)))


def decode(codes: ArrayLike, dtype: Any) -> Array:
    """The float64 values of ``dtype``'s bit patterns. E8M0's code 0 is 2^-127, and its code 255 is NaN."""
    array, name = as_array(codes), parse_dtype(dtype)
    if name not in FORMATS and name != "float8_e8m0":
        raise Rejected(f"{name} is not a floating-point format that opsbook can decode")
    if array.dtype.kind in "iu":
        count = 2 ** DTYPES[name].bits
        if array.size and not 0 <= int(array.min()) <= int(array.max()) < count:
            raise Rejected(f"{name} codes run from 0 to {count - 1}, not {array.min()} to {array.max()}")
        if name == "float4_e1m2":
            return _E1M2_VALUES[array]
        array = array.astype(bits_dtype(name)).view(numpy_dtype(name))
    elif array.dtype != numpy_dtype(name):
        raise Rejected(f"codes of {name} must be integers or a {name} array, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64)


@cache
def _byte_values(dtype: str) -> Array:
    count = 2 ** DTYPES[dtype].bits
    return np.append(decode(np.arange(count), dtype), np.full(256 - count, np.nan))


def as_float64(values: Array, dtype: str) -> Array:
    """The values of an array that holds `dtype`, typed or as codes. A byte that is no FP4 code is NaN."""
    if values.dtype == np.uint8 and dtype.startswith("float"):
        return _byte_values(dtype).take(values)
    if dtype in FORMATS or dtype == "float8_e8m0":
        return decode(values, dtype)
    return values.real.astype(np.float64)
