"""Floating-point formats as data, and the NumPy type that holds each dtype."""

import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ..hardware.dtypes import item_size

Array = NDArray[Any]


@dataclass(frozen=True)
class Format:
    """A binary floating-point format."""

    mantissa_bits: int
    emin: int  # the exponent of the least normal number
    largest: float
    has_inf: bool = True
    has_nan: bool = True

    @property
    def emax(self) -> int:
        return math.frexp(self.largest)[1] - 1


FORMATS = {
    "float64": Format(52, -1022, float.fromhex("0x1.fffffffffffffp1023")),
    "float32": Format(23, -126, float.fromhex("0x1.fffffep127")),
    "bfloat16": Format(7, -126, float.fromhex("0x1.fep127")),
    "float16": Format(10, -14, 65504.0),
    "float8_e5m2": Format(2, -14, 57344.0),
    "float8_e4m3fn": Format(3, -6, 448.0, has_inf=False),
    "float4_e2m1": Format(1, 0, 6.0, has_inf=False, has_nan=False),
    "float4_e1m2": Format(2, 0, 1.75, has_inf=False, has_nan=False),
}

_NOT_IN_NUMPY: dict[str, Any] = {
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "float8_e8m0": ml_dtypes.float8_e8m0fnu,
    "float6_e2m3": ml_dtypes.float6_e2m3fn,
    "float6_e3m2": ml_dtypes.float6_e3m2fn,
    "float4_e2m1": ml_dtypes.float4_e2m1fn,
    "int4": ml_dtypes.int4,
    # No library that we depend on has these, so they travel as codes.
    "float4_e1m2": np.uint8,
    "hifloat8": np.uint8,
    "complex32": np.uint32,
}


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(_NOT_IN_NUMPY.get(name, name))


def bits_dtype(name: str) -> np.dtype[Any]:
    """The unsigned type as wide as `name`."""
    return np.dtype(f"u{item_size(name)}")


def bits(values: Array) -> Array:
    """The same memory, as unsigned integers."""
    return values.view(f"u{values.itemsize}")


def every_value(name: str) -> Array:
    """All 65536 values of a 16-bit type, in the order of their bits."""
    return np.arange(2**16, dtype=np.uint16).view(numpy_dtype(name))


def spacing(values: Array, form: Format) -> Array:
    """The gap between the format's numbers around each float64 value."""
    power = (bits(np.asarray(values, np.float64)) & np.uint64(0x7FF << 52)).view(np.float64)  # the exponent field alone
    return np.where(power == np.inf, 1.0, np.maximum(power, 2.0**form.emin)) * 2.0**-form.mantissa_bits


def pack_nibbles(codes: Array) -> Array:
    """Four-bit codes, two to a byte, the earlier in the low nibble. The last dimension must be even."""
    return codes[..., 0::2] | (codes[..., 1::2] << 4)


def unpack_nibbles(data: Array) -> Array:
    """The inverse, which doubles the last dimension."""
    return np.stack([data & 0xF, data >> 4], axis=-1).reshape(*data.shape[:-1], 2 * data.shape[-1])
