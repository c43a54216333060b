"""The remainder with the divisor's sign, as mathematics."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.formats import Array


def reference(x: ArrayLike, y: ArrayLike, out_dtype: Any = None) -> Array:
    """``x - y * floor(x / y)`` without promotion: exact in int64 for two integers, and otherwise in float64.

    An integer by 0 is ``x``, as upstream documents; a float by 0 is NaN. ``out_dtype`` changes nothing.
    """
    x, y = as_array(x), as_array(y)
    with np.errstate(all="ignore"):
        if x.dtype.kind in "biu" and y.dtype.kind in "biu":
            x, y = x.astype(np.int64), y.astype(np.int64)
            return np.where(y == 0, x, np.remainder(x, y))
        return np.asarray(np.remainder(x.astype(np.float64), y.astype(np.float64)))
