"""SELU's gradient, as mathematics.

SELU gives o = SCALE * x for a positive x, and o = SCALE_ALPHA * (exp(x) - 1) for a negative one. So its slope is
SCALE on the linear branch, and SCALE_ALPHA * exp(x) on the exponential one. The latter is just o + SCALE_ALPHA, which
is why the operator takes SELU's result, and needs no exp.
"""

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.formats import Array

SCALE = 1.0507009873554804934
SCALE_ALPHA = 1.7580993408473768599


def reference(gradients: ArrayLike, outputs: ArrayLike) -> Array:
    """The gradient in float64. ``outputs`` is SELU's result. At zero and NaN it takes the linear branch."""
    with np.errstate(all="ignore"):
        g, o = as_array(gradients).astype(np.float64), as_array(outputs).astype(np.float64)
        return np.asarray(g * np.where(o < 0, o + SCALE_ALPHA, SCALE))
