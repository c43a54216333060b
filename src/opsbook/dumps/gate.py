"""Hold a piece of a device's output against what is expected of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..files.scratch import copied, unpacked
from ..hardware.dtypes import is_float4, parse_dtype
from ..numerics.arrays import as_array
from ..numerics.casts import as_float64
from ..numerics.formats import Array, bits
from ..numerics.pieces import Index
from ..ops.call import Call, Output, take
from ..ops.judging import Expected
from ..text.errors import Rejected


class Difference(NamedTuple):
    """The elements of a piece whose bits are not the expected ones."""

    at: Array  # flat positions in the piece
    actual: Array  # float64
    expected: Array
    fails: Array


def differing(actual: Array, expected: Array) -> Array:
    return actual != expected if actual.dtype.kind == "c" else bits(actual) != bits(expected)


def difference(actual: Array, expected: Expected, dtype: str) -> Difference:
    at = np.flatnonzero(differing(actual, expected.value))
    got, wanted = (as_float64(values.ravel()[at], dtype) for values in (actual, expected.value))
    passes = np.isnan(got) & np.isnan(wanted)
    if "float" in dtype:  # a zero of the other sign. Large integers would also be equal as float64.
        passes |= got == wanted
    if expected.low is not None and expected.high is not None:
        low, high = (bound.ravel()[at].astype(np.float64) for bound in (expected.low, expected.high))
        passes |= (low <= got) & (got <= high)
        passes |= (low == -np.inf) & (high == np.inf)  # a NaN too
    for mask in expected.unknown.values():
        passes |= np.broadcast_to(mask, actual.shape).ravel()[at]
    return Difference(at, got, wanted, ~passes)


def read_outputs(call: Call, outputs: Sequence[Array], index: Index) -> tuple[Array, ...]:
    return tuple(map(take, outputs, call.writes(index)))


def _in_storage_type(array: Array, output: Output, secondary: bool) -> Array:
    wanted = output.storage
    if array.dtype.name == wanted.name:
        return array
    name = "bits" if array.dtype.kind == "V" and array.dtype.name.startswith("void") else parse_dtype(array.dtype)
    as_bits = name in ("bits", "uint8", "uint16") and "float" in output.dtype
    as_flags = name in ("bool", "int8") and output.dtype == "uint8"
    if array.itemsize == wanted.itemsize and (name == output.dtype or as_bits or as_flags):
        return (array if array.dtype.isnative else copied(array, array.dtype.newbyteorder())).view(wanted)
    if secondary and wanted == np.float32 and name in ("float16", "float64"):  # as golden scripts return scales
        with np.errstate(over="ignore"):
            return copied(array, wanted)
    raise Rejected(f"{output.name} must be {output.dtype}, not {name}")


def conform(values: Any, output: Output, secondary: bool) -> Array:
    """A device's output in the type and shape that `run` would give it."""
    array, shape = _in_storage_type(as_array(values), output, secondary), output.shape
    if is_float4(output.dtype) and array.shape in ((*shape[:-1], shape[-1] // 2), (np.prod(shape) // 2,)):
        return unpacked(array, shape)

    def squeezed(dimensions: Sequence[Any]) -> list[Any]:
        return [size for size in dimensions if size != 1]

    # Flat will do, and so will scales whose pairs are merged.
    layouts = [shape, [np.prod(shape)], *([(*shape[:-2], np.prod(shape[-2:]))] if secondary else [])]
    if squeezed(array.shape) not in map(squeezed, layouts):
        raise Rejected(f"{output.name} must have shape {list(shape)}, not {list(array.shape)}")
    return array.reshape(shape)
