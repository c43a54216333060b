"""Where two arrays of one dtype differ, by how much, and whether a tolerance or rounding allows it."""

from decimal import ROUND_CEILING, Context
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES
from ..text.errors import Rejected
from ..text.spelling import parse_float
from .casts import as_float64
from .formats import FORMATS, Array, bits, spacing
from .measures import distance

FEW_ULPS = 8  # "the last bits" of a float of 16 bits or more. Any other type may be one step off.


def is_wide_float(dtype: str) -> bool:
    return dtype in FORMATS and DTYPES[dtype].bits >= 16


def takes_tolerance(dtype: str) -> bool:
    """An E8M0 scale does not: it is an exponent, and an atol would let a small one double."""
    return dtype in FORMATS or dtype.startswith("complex")


def epsilon(dtype: str) -> float:
    """A float's spacing at 1."""
    return 2.0 ** -FORMATS[dtype].mantissa_bits


class Tolerance(NamedTuple):
    rtol: float = 0.0
    atol: float = 0.0

    def covers(self, error: Array, expected: Array) -> Array:
        """A NaN or an Inf on one side alone is an infinite error, which nothing covers."""
        return (error == 0) | ((error <= self.atol + self.rtol * np.abs(expected)) & (error < np.inf))

    def allows(self, actual: Array, expected: Array) -> Array:
        return self.covers(distance(actual, expected), expected)

    def widened(self, other: "Tolerance") -> "Tolerance":
        return Tolerance(max(self.rtol, other.rtol), max(self.atol, other.atol))

    def rounded_up(self) -> "Tolerance":
        """To one digit each, with a margin for the rounding of the comparison itself."""
        up = Context(prec=1, rounding=ROUND_CEILING)
        return Tolerance(*(float(up.create_decimal(value * (1 + 1e-9))) for value in self))

    def __str__(self) -> str:
        given = [f"{name}={value:g}" for name, value in self._asdict().items() if value]
        return " with ".join(given) or "rtol=0"


def parse_tolerance(rtol: Any = None, atol: Any = None) -> Tolerance | None:
    """None if neither is given. One that is left out is 0."""
    given = {name: parse_float(name, value) for name, value in (("rtol", rtol), ("atol", atol)) if value is not None}
    for name, value in given.items():
        if not value >= 0:
            raise Rejected(f"{name} must be 0 or more, not {value:g}")
    return Tolerance(**given) if given else None


def rounding_noise(expected: Array, dtype: str) -> Tolerance:
    """The last bits of each value or, since a sum can cancel to almost nothing, of a typical one."""
    sizes = np.abs(as_float64(expected[:: (expected.size // 256) | 1], dtype))
    finite = sizes[np.isfinite(sizes)]
    typical = float(np.median(finite)) if finite.size else 0.0
    return Tolerance(FEW_ULPS * epsilon(dtype), FEW_ULPS / 2 * epsilon(dtype) * typical)


def differing(actual: Array, expected: Array) -> Array:
    return actual != expected if actual.dtype.kind == "c" else bits(actual) != bits(expected)


def _error(actual: Array, expected: Array, got: Array, wanted: Array, dtype: str) -> Array:
    if dtype.startswith("complex"):
        return np.hypot(distance(got, wanted), distance(actual.imag, expected.imag))
    if dtype.endswith("int64"):  # neighbours would be equal as float64
        return (bits(np.maximum(actual, expected)) - bits(np.minimum(actual, expected))).astype(np.float64)
    return distance(got, wanted)


class Differences:
    """The pairs of an actual and an expected value whose bits differ. Each array has one entry for each pair.

    A type of one byte has few distinct pairs, however many elements are wrong. So each is listed once, and counted.
    Any NaN is 0 from any NaN, and a zero from the zero of the other sign.
    """

    def __init__(self, actual: Array, expected: Array, dtype: str) -> None:
        self.dtype, self._all_expected = dtype, expected.ravel()
        self._differs = differs = differing(actual, expected).ravel()
        self._both_bytes: Array | None = None
        if actual.itemsize == 1 and np.count_nonzero(differs) > 2**12:
            self._both_bytes = (bits(actual).astype(np.uint16) << 8 | bits(expected)).ravel()
            counts = np.bincount(self._both_bytes)
            counts[::257] = 0  # the two bytes are equal
            self._keys = np.flatnonzero(counts != 0)
            self.counts = counts[self._keys]
            theirs, ours = (byte.astype(np.uint8).view(actual.dtype) for byte in divmod(self._keys, 256))
        else:
            self._keys = np.flatnonzero(differs)
            self.counts = np.ones(self._keys.size, np.intp)
            theirs, ours = actual.take(self._keys), expected.take(self._keys)
        self.actual, self.expected = as_float64(theirs, dtype), as_float64(ours, dtype)
        self.error = _error(theirs, ours, self.actual, self.expected, dtype)
        self.ulps = self._ulps()
        self.near = self._near()
        self.noise = self._noise()

    def spread(self, values: Array) -> Array:
        """From a value for each pair, a flat array with one for each element: 0 where the bits are the same."""
        if values.dtype == bool and values.all():
            return self._differs.copy()
        table = np.zeros(self._all_expected.size if self._both_bytes is None else 2**16, values.dtype)
        table[self._keys] = values
        return table if self._both_bytes is None else table.take(self._both_bytes, mode="wrap")

    def outside(self, tolerance: Tolerance) -> Array:
        return ~tolerance.covers(self.error, self.expected) if any(tolerance) else self.error != 0

    def _ulps(self) -> Array:
        """The error in units in the last place. For an integer or a power-of-two scale, that is one step."""
        if self.dtype in FORMATS:
            return self.error / spacing(self.expected, FORMATS[self.dtype])
        if self.dtype == "float8_e8m0":
            return np.where(self.error == 0, 0.0, distance(np.log2(self.actual), np.log2(self.expected)))
        return self.error

    def _near(self) -> Array:
        """Whether the error is in the last bits. A truth value and a power-of-two scale have none."""
        if self.dtype.startswith(("float8_e8m0", "complex")):
            return np.zeros(self.error.size, bool)
        if "float" not in self.dtype and bits(self._all_expected).max(initial=0) <= 1:
            return np.zeros(self.error.size, bool)
        return self.ulps <= (FEW_ULPS if is_wide_float(self.dtype) else 1)

    def _noise(self) -> Array:
        """Whether the error is as small as a rounding error. An integer has none, and in FP4 one step is no noise."""
        if self.dtype not in FORMATS or DTYPES[self.dtype].bits < 8:
            return np.zeros(self.error.size, bool)
        # An error that is small only beside a typical value counts where plain rounding errors are common too.
        if is_wide_float(self.dtype) and 4 * np.count_nonzero(self.near) > self.near.size:
            return self.near | ~self.outside(rounding_noise(self._all_expected, self.dtype))
        return self.near

    def least_tolerance(self, elements: Array) -> Tolerance:
        """One that covers a flat mask of the elements. For a value so tiny that rtol would be huge, it has atol."""
        keys = np.flatnonzero(elements) if self._both_bytes is None else self._both_bytes[elements]
        chosen = np.isin(self._keys, keys, kind="table")
        error = self.error[chosen]
        relative = error / np.abs(self.expected[chosen])
        usual = relative <= (FEW_ULPS if is_wide_float(self.dtype) else 1) * epsilon(self.dtype)
        return Tolerance(float(relative[usual].max(initial=0)), float(error[~usual].max(initial=0)))
