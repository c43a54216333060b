"""How a SwigluQuant output is judged, and inputs that tell its variants apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.formats import Array
from .call import SwigluCall
from .variants import SCALE_RTOL, Y_SLACK

GATE = (
    f"y is the rounding of a value within {Y_SLACK:g} of ours, and scale is within {SCALE_RTOL:g} of ours, "
    "relatively. The y of a row that holds a NaN is unknown on the device, and any value passes."
)
UPSTREAM_RULE = "y within 1, in int8; scale to atol = rtol = 1e-4"


def upstream_accepts(outputs: Sequence[ArrayLike], golden: Sequence[ArrayLike]) -> bool:
    """Whether upstream's test passes ``(y, scale)`` against a golden ``(y, scale)``.

    It subtracts ``y`` in int8, so a difference of 128 or 255 wraps and passes. For its original golden, call
    ``VARIANTS["float16_golden"]``.
    """
    (y, scale), (golden_y, golden_scale) = (map(np.asarray, pair) for pair in (outputs, golden))
    difference = np.abs(y.astype(np.int8) - golden_y.astype(np.int8))
    return bool((difference <= 1).all() and np.allclose(scale, golden_scale, rtol=1e-4, atol=1e-4, equal_nan=True))


def draw(rng: np.random.Generator, call: SwigluCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    rows = shapes[0][0]
    x = rng.standard_normal(shapes[0], np.float32) * np.exp2(rng.integers(-2, 3, (rows, 1))).astype(np.float32)
    if rows >= 4:
        zero, outlier, small = rng.choice(rows, 3, replace=False)
        x[zero] = 0
        x[outlier, [0, call.width]] = 30, -40
        x[small] *= 2.0**-8  # where the float16 golden breaks
    return (x.astype(call.inputs[0].dtype),)
