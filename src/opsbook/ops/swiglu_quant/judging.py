"""How an output of SwigluQuant is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import as_array
from ...numerics.formats import Array
from ..judging import Expected, Judging, Rule
from . import fast, kernel
from .call import SwigluCall, run

# Room for another exp or division. A few float32 ulps of 127 are about 3e-5.
Y_SLACK = 1e-3
SCALE_RTOL = 4e-6


def _around(y: Array, scale: Array, t: Array, rounding: np.ufunc, unknown: Array) -> Sequence[Expected]:
    """`y` may be one step off where `t`, its value before rounding, is all but on an edge."""
    down, whole, up = (rounding(t + shift) for shift in (-Y_SLACK, 0, Y_SLACK))
    low, high, wide = y.astype(np.int16) - (down < whole), y.astype(np.int16) + (up > whole), scale.astype(np.float64)
    low[unknown], high[unknown] = -128, 127
    return Expected(y, low, high), Expected(scale, wide * (1 - SCALE_RTOL), wide * (1 + SCALE_RTOL))


def slack(call: SwigluCall, operands: Sequence[Array], golden: Sequence[Array]) -> Sequence[Expected]:
    t, multiplier = kernel.rescale(fast.swiglu(operands[0]))
    return _around(golden[0], golden[1], t, np.rint, np.isnan(multiplier))


def upstream_accepts(outputs: Sequence[ArrayLike], golden: Sequence[ArrayLike]) -> bool:
    """Whether upstream's test passes ``(y, scale)`` against a golden ``(y, scale)``.

    It subtracts ``y`` in int8, so a difference of 128 or 255 wraps and passes. For its original golden, call
    ``VARIANTS["float16_golden"]``.
    """
    (y, scale), (golden_y, golden_scale) = (map(as_array, pair) for pair in (outputs, golden))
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


def _float16_swiglu(x: Array) -> Array:
    a, b = np.split(x.astype(np.float16), 2, axis=1)
    sigmoid = 1 / (1 + kernel.exp(-a))
    return sigmoid * a * b


def vary(
    call: SwigluCall,
    x: Array,
    *,
    swapped: bool = False,
    reciprocal: bool = False,
    truncated: bool = False,
    in_float16: bool = False,
) -> Sequence[Expected]:
    if swapped:
        x = np.roll(x, call.width, axis=1)
    t, multiplier = kernel.rescale(_float16_swiglu(x) if in_float16 else fast.swiglu(x))
    scale = (multiplier if reciprocal else 1 / multiplier).astype(np.float32)
    t = t.astype(np.float32)
    # NaN has no int8. The float16 golden also leaves Inf to an undefined cast, which gives 0 on x86.
    undefined = ~np.isfinite(multiplier) | (multiplier == 0)
    t[undefined] = 0 if in_float16 else np.nan_to_num(t[undefined])
    rounding, unknown = np.trunc if truncated else np.rint, undefined if in_float16 else np.isnan(multiplier)
    return _around(rounding(t).clip(-128, 127).astype(np.int8), scale, t, rounding, unknown)


JUDGING = Judging(
    run,
    SwigluCall,
    gate=f"y is the rounding of a value within {Y_SLACK:g} of ours, and scale is within {SCALE_RTOL:g} of ours, "
    "relatively. The y of a row that holds a NaN is unknown on the device, and any value passes.",
    slack=slack,
    upstream=Rule("y within 1, in int8; scale to atol = rtol = 1e-4", upstream_accepts),
    draw=draw,
    vary=vary,
    mistakes=(
        ("halves_swapped", "SiLU is applied to the right half of each row, not the left.", {"swapped": True}),
        ("reciprocal_scale", "The scale is 127 / maximum, the reciprocal of ATB's.", {"reciprocal": True}),
        ("truncated", "y is cut toward zero instead of rounded to nearest.", {"truncated": True}),
        ("float16_golden", "Every step is rounded to float16, as in upstream's original golden.", {"in_float16": True}),
    ),
)
VARIANTS = JUDGING.variants
