"""Comparison, as mathematics and IEEE 754 have it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.formats import Array
from ...text.errors import Rejected, quoted
from .contract import parse_mode

RELATIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
    "LT": np.less,
    "LE": np.less_equal,
}


def second_operand(b: Any, dtype: np.dtype[Any]) -> Array:
    """`b` as an array. A Python number becomes a scalar of `dtype`."""
    if isinstance(b, np.generic) or not isinstance(b, int | float):
        return as_array(b)
    try:
        with np.errstate(over="ignore"):
            converted = np.array(b, dtype)
    except (OverflowError, TypeError, ValueError):
        converted = None
    if converted is None or (dtype.kind in "iu" and converted.item() != b):
        raise Rejected(f"the scalar {quoted(b)} is not a value of a's dtype, {dtype.name}")
    return converted


def reference(a: ArrayLike, b: Any, mode: str) -> Array:
    """The true answer, as uint8. With a NaN, NE gives 1 and every other mode 0; +0 equals -0."""
    a = as_array(a)
    with np.errstate(invalid="ignore"):  # bfloat16 reports an ordered NaN
        return np.asarray(RELATIONS[parse_mode(mode)](a, second_operand(b, a.dtype))).view(np.uint8)
