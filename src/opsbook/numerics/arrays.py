"""What a caller passes as a tensor, as an array."""

from typing import Any

import numpy as np

from .formats import Array


def as_array(values: Any) -> Array:
    return np.asarray(values)
