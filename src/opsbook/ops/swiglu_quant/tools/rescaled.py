"""The rows of an output that agree with its own scales, whatever those are."""

from collections.abc import Sequence

import numpy as np

from ....numerics.formats import Array
from ...call import Call
from ..definition import reference

_HALF_A_STEP = 0.502  # with room for float32's roundings


def rescaled(call: Call, operands: Sequence[Array], outputs: Sequence[Array]) -> tuple[Array, Array]:
    """The rows whose y is all silu(a) * b over the output's own scale, rounded to nearest and saturated."""
    y, scale = outputs
    values = reference(operands[0])
    steps = np.where(values == 0, 0, values / scale[:, None])
    near = (np.abs(y - steps.clip(-128, 127)) <= _HALF_A_STEP) | ((y == -127) & (steps < -127))
    # A scale that wipes out a whole row says nothing.
    fits = near.all(axis=1) & (scale > 0) & (y.any(axis=1) | ~values.any(axis=1))
    return fits[:, None], fits
