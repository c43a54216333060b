"""Hold a piece of a device's output against what is expected of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numerics.casts import as_float64
from ..numerics.formats import FORMATS, Array, bits, spacing
from ..numerics.measures import distance
from ..numerics.pieces import Index
from ..ops.call import Call, take
from ..ops.checking import Expected


class Difference(NamedTuple):
    """The elements of a piece whose bits are not the expected ones."""

    at: Array  # flat positions in the piece
    actual: Array  # float64
    expected: Array
    error: Array  # 0 where the device's answer is unknown
    fails: Array

    def ulps(self, dtype: str) -> Array:
        """The error in units in the last place. For an integer or a power-of-two scale, that is one step."""
        if dtype in FORMATS:
            return self.error / spacing(self.expected, FORMATS[dtype])
        if dtype == "float8_e8m0":
            return np.where(self.error == 0, 0.0, distance(np.log2(self.actual), np.log2(self.expected)))
        return self.error


def differing(actual: Array, expected: Array) -> Array:
    return actual != expected if actual.dtype.kind == "c" else bits(actual) != bits(expected)


def _error(actual: Array, expected: Array, got: Array, wanted: Array, dtype: str) -> Array:
    if dtype.startswith("complex"):
        return np.hypot(distance(got, wanted), distance(actual.imag, expected.imag))
    if dtype.endswith("int64"):  # neighbours would be equal as float64
        return (bits(np.maximum(actual, expected)) - bits(np.minimum(actual, expected))).astype(np.float64)
    return distance(got, wanted)


def difference(actual: Array, expected: Expected, dtype: str) -> Difference:
    """Any NaN matches any NaN, and a zero the zero of the other sign."""
    at = np.flatnonzero(differing(actual, expected.value))
    theirs, ours = actual.ravel()[at], expected.value.ravel()[at]
    got, wanted = as_float64(theirs, dtype), as_float64(ours, dtype)
    error = _error(theirs, ours, got, wanted, dtype)
    for mask in expected.unknown.values():
        error[np.broadcast_to(mask, actual.shape).ravel()[at]] = 0
    fails = error != 0
    if expected.low is not None and expected.high is not None:
        low, high = (bound.ravel()[at].astype(np.float64) for bound in (expected.low, expected.high))
        fails &= ~(((low <= got) & (got <= high)) | ((low == -np.inf) & (high == np.inf)))
    return Difference(at, got, wanted, error, fails)


def read_outputs(call: Call, outputs: Sequence[Array], index: Index) -> tuple[Array, ...]:
    return tuple(map(take, outputs, call.writes(index)))


def differences(call: Call, actual: Sequence[Array], expected: Sequence[Expected]) -> list[Difference]:
    return list(map(difference, actual, expected, (output.dtype for output in call.outputs)))
