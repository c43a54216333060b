"""How other implementations of SwigluQuant differ from the 910B kernel."""

import numpy as np

from ...numerics.formats import Array
from ..variant import Expected, Model, catalogue
from . import fast, kernel
from .call import SwigluCall

# Room for another exp or division. A few float32 ulps of 127 are about 3e-5.
Y_SLACK = 1e-3
SCALE_RTOL = 4e-6


def _float16_swiglu(x: Array) -> Array:
    a, b = np.split(x.astype(np.float16), 2, axis=1)
    sigmoid = 1 / (1 + kernel.exp(-a))
    return sigmoid * a * b


def expect(
    call: SwigluCall,
    x: Array,
    *,
    swapped: bool = False,
    reciprocal: bool = False,
    truncated: bool = False,
    in_float16: bool = False,
) -> tuple[Expected, ...]:
    if swapped:
        x = np.roll(x, call.width, axis=1)
    t, multiplier = kernel.rescale(_float16_swiglu(x) if in_float16 else fast.swiglu(x))
    scale = (multiplier if reciprocal else 1 / multiplier).astype(np.float32)
    t = t.astype(np.float32)
    # NaN has no int8. The float16 golden also leaves Inf to an undefined cast, which gives 0 on x86.
    undefined = ~np.isfinite(multiplier) | (multiplier == 0)
    t[undefined] = 0 if in_float16 else np.nan_to_num(t[undefined])

    def whole(values: Array) -> Array:
        return (np.trunc if truncated else np.rint)(values).clip(-128, 127).astype(np.int8)

    low, high = whole(t - Y_SLACK), whole(t + Y_SLACK)
    unknown = undefined if in_float16 else np.isnan(multiplier)
    low[unknown], high[unknown] = -128, 127
    wide = scale.astype(np.float64)
    return Expected(whole(t), low, high), Expected(scale, wide * (1 - SCALE_RTOL), wide * (1 + SCALE_RTOL))


MODEL = Model(SwigluCall, expect)
VARIANTS = catalogue(
    MODEL,
    ("halves_swapped", "SiLU is applied to the right half of each row, not the left.", {"swapped": True}),
    ("reciprocal_scale", "The scale is 127 / maximum, the reciprocal of ATB's.", {"reciprocal": True}),
    ("truncated", "y is cut toward zero instead of rounded to nearest.", {"truncated": True}),
    (
        "float16_golden",
        "Every step is rounded to float16, as in upstream's original golden.",
        {"in_float16": True},
    ),
)
