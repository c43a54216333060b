"""SwiGLU, as mathematics."""

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.formats import Array
from ...text.errors import Rejected


def reference(x: ArrayLike, *, quant_type: int = 0) -> Array:
    """The real values that are to be quantised: ``silu(a) * b`` in float64, for the two halves of each row."""
    x = as_array(x)
    if x.ndim == 0 or x.shape[-1] % 2:
        raise Rejected(f"x's last dimension must be even, but its shape is {list(x.shape)}")
    with np.errstate(all="ignore"):
        a, b = np.split(x.astype(np.float64), 2, axis=-1)
        return a / (1 + np.exp(-a)) * b
