"""How far a result is from the truth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..hardware.dtypes import require_dtype
from .arrays import as_array
from .formats import FORMATS, Array, spacing


def ulp_error(actual: ArrayLike, truth: ArrayLike, dtype: Any) -> Array:
    """``|actual - truth|`` in units of ``dtype``'s spacing at the truth.

    Equal infinities and two NaNs are 0 apart. Any other pair with an Inf or a NaN is infinitely far apart.
    """
    form = FORMATS[require_dtype("dtype", dtype, tuple(FORMATS))]
    with np.errstate(all="ignore"):
        got, wanted = as_array(actual).astype(np.float64), as_array(truth).astype(np.float64)
        return distance(got, wanted) / spacing(wanted, form)


def distance(actual: Array, truth: Array) -> Array:
    """`|actual - truth|` for float64 arrays, with `ulp_error`'s rules for Inf and NaN."""
    with np.errstate(all="ignore"):
        gap = np.abs(actual - truth)
    if not np.isnan(gap).any():
        return np.asarray(gap)
    same = (actual == truth) | (np.isnan(actual) & np.isnan(truth))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))
