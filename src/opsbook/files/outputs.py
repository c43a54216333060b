"""The types and shapes in which people hold an output."""

import math
from collections.abc import Sequence

import numpy as np

from ..hardware.dtypes import is_float4, parse_dtype
from ..numerics.formats import Array
from ..ops.call import Output
from ..text.errors import Rejected
from ..text.spelling import Shape
from .scratch import copied, scratch, unpacked
from .stored import BIT_PATTERNS


def held_as(array: Array) -> str:
    """The name of an array's dtype, or "bits" for anonymous bytes."""
    return "bits" if array.dtype.name.startswith("void") else parse_dtype(array.dtype)


def _holds_bits_of(array: Array, dtype: str) -> bool:
    fits = array.itemsize == Output("", (), dtype).storage.itemsize
    return fits and "float" in dtype and held_as(array) in ("bits", *BIT_PATTERNS)


def _in_storage_type(array: Array, output: Output, secondary: bool) -> Array:
    wanted, name = output.storage, held_as(array)
    as_flags = name in ("bool", "int8") and output.dtype == "uint8"
    if name == output.dtype or as_flags or _holds_bits_of(array, output.dtype):
        return (array if array.dtype.isnative else copied(array, array.dtype.newbyteorder())).view(wanted)
    if secondary and wanted == np.float32 and name in ("float16", "float64"):  # as golden scripts return scales
        with np.errstate(over="ignore"):
            return copied(array, wanted)
    raise Rejected(f"{output.name} must be {output.dtype}, not {name}")


def _lies_as(array: Array, *shapes: Sequence[int]) -> bool:
    """Axes of length 1 aside."""
    return any([size for size in shape if size != 1] == [size for size in array.shape if size != 1] for shape in shapes)


def conform(array: Array, output: Output, secondary: bool, unpadded: Shape | None) -> Array:
    """A device's output in the type and shape that `run` would give it. Flat will always do."""
    array, shape, size = _in_storage_type(array, output, secondary), output.shape, math.prod(output.shape)
    if is_float4(output.dtype) and shape and array.shape in ((*shape[:-1], shape[-1] // 2), (size // 2,)):
        return unpacked(array, shape)
    # Scales may have their pairs merged.
    if _lies_as(array, shape, [size]) or (secondary and _lies_as(array, (*shape[:-2], math.prod(shape[-2:])))):
        return array.reshape(shape)
    if unpadded and size:
        rows, length = math.prod(unpadded[:-1]), unpadded[-1]
        if _lies_as(array, (rows, size // rows)):
            return array.reshape(shape)
        if _lies_as(array, unpadded, (rows, length), [rows * length]):
            padded = scratch((rows, size // rows), array.dtype)
            padded[:, :length], padded[:, length:] = array.reshape(rows, length), 0
            return padded.reshape(shape)
    other = f" or {list(unpadded)}" if unpadded else ""
    raise Rejected(f"{output.name} must have shape {list(shape)}{other}, not {list(array.shape)}")
