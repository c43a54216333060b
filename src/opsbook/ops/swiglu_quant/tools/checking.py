"""How an output of SwigluQuant is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from ....numerics.arrays import as_array
from ....numerics.formats import Array
from ...checking import Expected, Judging, Rule
from ...variant import Change
from .. import kernel
from ..definition import reference
from . import fast
from .call import SwigluCall, run

# Room for another exp or division. A few float32 ulps of 127 are about 3e-5.
Y_SLACK = 1e-3
SCALE_RTOL = 4e-6
SILU_RTOL = 2.0**-20
_HALF_A_STEP = 0.502  # with room for float32's roundings


def _around(y: Array, scale: Array, t: Array, rounding: np.ufunc) -> tuple[Expected, Expected]:
    """`y` may be one step off where `t`, its value before rounding, is all but on an edge."""
    down, whole, up = (rounding(t + shift) for shift in (-Y_SLACK, 0, Y_SLACK))
    low = y.astype(np.int16) - (down < whole)
    high = y.astype(np.int16) + (up > whole)
    wide = scale.astype(np.float64)
    return Expected(y, low, high), Expected(scale, wide * (1 - SCALE_RTOL), wide * (1 + SCALE_RTOL))


def slack(call: SwigluCall, operands: Sequence[Array], golden: Sequence[Array]) -> Sequence[Expected]:
    t, _ = kernel.rescale(fast.swiglu(operands[0], call.divide), call.floor)
    return _around(golden[0], golden[1], t, np.rint)


def upstream_accepts(outputs: Sequence[ArrayLike], golden: Sequence[ArrayLike]) -> bool:
    """Whether upstream's test passes ``(y, scale)`` against a golden ``(y, scale)``.

    It subtracts ``y`` in int8, so a difference of 128 or 255 wraps and passes. A NaN scale fails, even against
    a NaN. For its original golden, call ``VARIANTS["float16_golden"]``.
    """
    (y, scale), (golden_y, golden_scale) = (map(as_array, pair) for pair in (outputs, golden))
    difference = np.abs(y.astype(np.int8) - golden_y.astype(np.int8))
    return bool((difference <= 1).all() and np.allclose(scale, golden_scale, rtol=1e-4, atol=1e-4))


def draw(rng: np.random.Generator, call: SwigluCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    rows = shapes[0][0]
    x = rng.standard_normal(shapes[0], np.float32) * np.exp2(rng.integers(-2, 3, (rows, 1))).astype(np.float32)
    if rows >= 4:
        zero, outlier, small = rng.choice(rows, 3, replace=False)
        x[zero] = 0
        x[outlier, [0, call.width]] = 30, -40
        x[small] *= 2.0**-8  # where the float16 golden breaks
    return (x.astype(call.inputs[0].dtype),)


def _in_float16(x: Array, divide: kernel.Divide) -> tuple[Array, ...]:
    a, b = np.split(x.astype(np.float16), 2, axis=1)
    sigmoid = 1 / (1 + kernel.exp(-a))
    return (sigmoid * a * b,)


def _fused(x: Array, divide: kernel.Divide) -> tuple[Array, ...]:
    return (fast.swiglu(x, divide),)


def _unfused(x: Array, divide: kernel.Divide, silu: bool = True, product: bool = True) -> tuple[Array, ...]:
    """`v`, then its least and its largest size: another exp can tip a 16-bit rounding by a whole step."""

    def stored(values: Array, rounds: bool) -> Array:
        return values.astype(x.dtype).astype(np.float32) if rounds else values

    a, b = np.split(x.astype(np.float32), 2, axis=1)
    s = kernel.silu(a, divide)
    results = []
    for nudge in (1, 1 - SILU_RTOL, 1 + SILU_RTOL):
        gate = stored(s * nudge, rounds=silu)
        results.append(stored(gate * b, rounds=product))
    return tuple(results)


def _spanning(middle: Expected, *others: Expected) -> Expected:
    """The middle one's value, with bounds that take in all of theirs."""
    bounds = [bound for one in (middle, *others) for bound in (one.low, one.high) if bound is not None]
    return Expected(middle.value, reduce(np.fmin, bounds), reduce(np.fmax, bounds))


def vary(
    call: SwigluCall,
    x: Array,
    *,
    swiglu: Callable[..., tuple[Array, ...]] = _fused,
    interleaved: bool = False,
    swapped: bool = False,
    reciprocal: bool = False,
    truncated: bool = False,
    least_maximum: float = 0,
) -> Sequence[Expected]:
    """The kernel, with any of its steps swapped for a variant's."""
    rounding = np.trunc if truncated else np.rint
    in_float16 = swiglu is _in_float16

    def quantized(v: Array, scaled_as: Array) -> tuple[Expected, Expected]:
        """`v` in int8, by the scales that suit `scaled_as`."""
        _, multiplier = kernel.rescale(scaled_as, least_maximum or call.floor)
        divide = np.divide if in_float16 else call.divide
        scale = multiplier if reciprocal else kernel.reciprocal(multiplier, divide)
        t = (v * multiplier[:, None]).astype(np.float32)
        # The chip casts NaN to 0. The float16 golden leaves it, and Inf, to an undefined cast, which gives 0 on x86.
        special = ~np.isfinite(multiplier) | (multiplier == 0)
        t[special] = 0 if in_float16 else np.nan_to_num(t[special])
        codes = rounding(t).clip(-128, 127).astype(np.int8)
        y, scales = _around(codes, scale.astype(np.float32), t, rounding)
        if in_float16:
            y = y._replace(unknown={"the golden's cast is undefined": special[:, None]})
        return y, scales

    if interleaved:
        x = np.hstack([x[:, 0::2], x[:, 1::2]])
    if swapped:
        x = np.roll(x, call.width, axis=1)
    v, *extremes = swiglu(x, call.divide)
    if not extremes:
        return quantized(v, v)
    # y is least where a small value meets a large maximum, and largest the other way round.
    least, largest = extremes
    return list(map(_spanning, quantized(v, v), quantized(least, largest), quantized(largest, least)))


def _floors(call: SwigluCall) -> Iterator[Change]:
    """Any kernel can clamp its maximum, but only a call for the 950 can ask for that."""
    yield Change({"least_maximum": kernel.FLOOR}, "set floor to accept it" if call.on_950 else "")


def rescaled(call: SwigluCall, operands: Sequence[Array], outputs: Sequence[Array]) -> tuple[Array, Array]:
    """The rows whose y is all silu(a) * b over the output's own scale, rounded to nearest and saturated."""
    y, scale = outputs
    values = reference(operands[0])
    steps = np.where(values == 0, 0, values / scale[:, None])
    near = (np.abs(y - steps.clip(-128, 127)) <= _HALF_A_STEP) | ((y == -127) & (steps < -127))
    # A scale that wipes out a whole row says nothing.
    fits = near.all(axis=1) & (scale > 0) & (y.any(axis=1) | ~values.any(axis=1))
    return fits[:, None], fits


JUDGING = Judging(
    run,
    SwigluCall,
    gate=f"y is the rounding of a value within {Y_SLACK:g} of ours, and scale is within {SCALE_RTOL:g} of ours, "
    "relatively.",
    slack=slack,
    upstream=Rule("y within 1, in int8; scale to atol = rtol = 1e-4, and never NaN", upstream_accepts),
    rescaled=rescaled,
    draw=draw,
    vary=vary,
    mistakes=(
        ("halves_swapped", "SiLU is applied to the right half of each row, not the left.", {"swapped": True}),
        ("reciprocal_scale", "The scale is 127 / maximum, the reciprocal of ATB's.", {"reciprocal": True}),
        ("truncated", "y is cut toward zero instead of rounded to nearest.", {"truncated": True}),
        (
            "float16_golden",
            "Every step is rounded to float16, as in upstream's original golden.",
            {"swiglu": _in_float16},
        ),
        ("floored", "A row's maximum is raised to 1e-8, as in ops-nn's arch35 kernel for the 950.", _floors),
        (
            "silu_rounded",
            "SiLU is rounded to the input's dtype before the product, as unfused code does.",
            {"swiglu": partial(_unfused, product=False)},
        ),
        (
            "product_rounded",
            "The product is rounded to the input's dtype before it is quantised, as after a separate SwiGLU.",
            {"swiglu": partial(_unfused, silu=False)},
        ),
        (
            "unfused",
            "SiLU and the product are each rounded to the input's dtype, as silu(a) * b in a framework is.",
            {"swiglu": _unfused},
        ),
        (
            "interleaved",
            "Gate and up alternate along the row: SiLU is applied to the even columns, not to the left half.",
            {"interleaved": True},
        ),
    ),
)
VARIANTS = JUDGING.variants
