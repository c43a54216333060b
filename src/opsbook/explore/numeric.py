"""The panels that run an operator and plot its error."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..hardware.dtypes import require_dtype
from ..hardware.errors import Rejected, UpstreamWarning
from ..hardware.spelling import Shape, parse_float, parse_shape
from ..numerics import FORMATS, cast, decode, ulp_error
from ..numerics.formats import Array, numpy_dtype
from ..ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant
from ..ops.registry import OPERATORS, Param
from ..ops.selu_grad.definition import SCALE, SCALE_ALPHA
from .panels import Panel
from .plots import Plot, lines
from .samples import DISTRIBUTIONS, sample

MAX_ELEMENTS = 2**19
_DOTS = 3000
_FLOATS = ("float16", "bfloat16", "float32")


def _small(shape: str) -> Shape:
    parsed = parse_shape(shape)
    if not parsed or not 0 < math.prod(parsed) <= MAX_ELEMENTS:
        raise Rejected(f"this panel takes a tensor of 1 to {MAX_ELEMENTS:,} elements, not shape {list(parsed)}")
    return parsed


def _typed(values: Array, dtype: str, allowed: tuple[str, ...] = _FLOATS) -> Array:
    return values.astype(numpy_dtype(require_dtype("dtype", dtype, allowed)))


def _relative_rms(error: Array, truth: Array, axis: int | None = None) -> Any:
    return 100 * np.sqrt(np.square(error).sum(axis) / np.square(truth).sum(axis))


def _thinned(*arrays: Array) -> Any:
    return tuple(array.ravel()[:: 1 + array.size // _DOTS] for array in arrays)


def _cast(dst: str, round_mode: str) -> Plot:
    form = FORMATS[require_dtype("dst", dst, tuple(FORMATS))]
    x = np.linspace(-1.3, 1.3, 2001) * form.largest
    steps = {
        name: (x, decode(cast(x, dst, round_mode=round_mode, saturate=saturate), dst))
        for name, saturate in (("saturating", True), ("not saturating", False))
    }
    return lines(steps, title=f"Cast to {dst}, {round_mode}", xlabel="input value", ylabel="result value")


def _swiglu(shape: str, dtype: str, data: str, input_scale: str = "1") -> Plot:
    x = _typed(sample(data, _small(shape)) * parse_float("input_scale", input_scale), dtype)
    (y, scale), truth = swiglu_quant.run(x), swiglu_quant.reference(x)
    peak = np.abs(truth).max(axis=1) / np.sqrt(np.square(truth).mean(axis=1))
    golden_y, golden_scale = swiglu_quant.VARIANTS["float16_golden"](x)
    series = {
        "kernel": _thinned(peak, _relative_rms(y * scale[:, None] - truth, truth, 1)),
        "float16 golden": _thinned(peak, _relative_rms(golden_y * golden_scale[:, None] - truth, truth, 1)),
    }
    title = f"Error of each row: {dtype}, {data}"
    return lines(
        series, title=title, xlabel="row's maximum / its RMS", ylabel="RMS error (% of the row's RMS)", dots=True
    )


def _compare(shape: str, dtype: str, mode: str) -> Plot:
    dtype = require_dtype("dtype", dtype, ("float16", "float32", "int32", "int64"))
    top = {"float16": 15, "int64": 63}.get(dtype, 31)
    powers = np.linspace(top - 3, top, 13)
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, *_small(shape)))
    wrong = []
    for power in powers:
        pair = [(values * 2.0**power).astype(dtype) for values in (a, b)]
        wrong.append(
            100 * np.mean(compare_v2.run(pair[0], pair[1], mode) != compare_v2.reference(pair[0], pair[1], mode))
        )
    title, xlabel = f"Wrong answers: {dtype} {mode}", "operands are uniform within ±2^k; k (bits)"
    plot = lines({"wrong": (powers, wrong)}, title=title, xlabel=xlabel, ylabel="wrong answers (%)")
    plot.axes[0].set_ylim(-4, 104)
    return plot


def _mx(shape: str, dtype: str, dst: str, data: str, block_size: int = 32, **attributes: Any) -> Plot:
    x = _typed(sample(data, _small(shape)), dtype)
    y, scale = mx_quant.run(x, dst, block_size=block_size, **attributes)
    truth, form = mx_quant.reference(x), FORMATS[dst]
    error = mx_quant.dequantize(y, scale, dst, block_size=block_size) - truth
    ones = np.broadcast_to(cast(1.0, dst), y.shape)
    unit = mx_quant.dequantize(ones, scale, dst, block_size=block_size)
    clipped = np.abs(truth) > form.largest * unit
    series = {
        name: _thinned((truth / unit)[chosen], (error / unit)[chosen])
        for name, chosen in (("in range", ~clipped), (f"saturated ({clipped.mean():.2%})", clipped))
    }
    title = f"{x.dtype.name} to {dst}: RMS error {_relative_rms(error, truth):.2f}%"
    return lines(
        series, title=title, xlabel="element (in units of its block's scale)", ylabel="error (same units)", dots=True
    )


def _remainder(shape: str, dtype: str) -> Plot:
    rng, size = np.random.default_rng(0), _small(shape)
    y = _typed(rng.uniform(1, 2, size), dtype)
    x = _typed(np.exp2(rng.uniform(0, 15 if y.dtype == np.float16 else 28, size)), dtype)
    x, y = _thinned(x, y)
    truth, divisor = remainder.reference(x, y), y.astype(np.float64)
    series = {
        name: (x.astype(np.float64) / divisor, 100 * np.abs(compute(x, y).astype(np.float64) - truth) / divisor)
        for name, compute in (("x - y * floor(x / y)", remainder.VARIANTS["floor_formula"]), ("kernel", remainder.run))
    }
    plot = lines(
        series, title=f"Remainder in {dtype}", xlabel="quotient x / y", ylabel="error (% of y)", xlog=2, dots=True
    )
    plot.axes[0].set_ylim(-5, 205)
    return plot


def _selu(shape: str, dtype: str, data: str) -> Plot:
    x = sample(data, _small(shape))
    o = _typed(np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x)), dtype)
    g, o = _thinned(_typed(np.random.default_rng(1).standard_normal(x.shape), dtype), o)
    series = {
        revision: (o, ulp_error(selu_grad.run(g, o, revision=revision), selu_grad.reference(g, o), dtype))
        for revision in ("before", "after")
    }
    plot = lines(
        series, title=f"SeluGrad in {dtype}, {data}", xlabel="outputs value o", ylabel="error (ulp)", ylog=10, dots=True
    )
    plot.axes[0].set(xlim=(-1.9, 3), ylim=(0.01, 3000))
    return plot


def _panel(name: str, alt: str, draw: Callable[..., Plot], prerendered: str, *params: Param) -> Panel:
    def render(**given: Any) -> str:
        # The plots are about the very inputs that `run` warns of.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", UpstreamWarning)
            warnings.filterwarnings("ignore", "Data has no positive values")
            plot = draw(**given)
            return plot.image_tag(f"{alt}. {plot.get_suptitle()}")

    return Panel(name, alt, params, render, tuple(prerendered.split()))


def _shape(example: str) -> Param:
    return Param("shape", f"shape of the input, up to {MAX_ELEMENTS:,} elements", example, required=True)


def _choice(name: str, example: str, choices: tuple[str, ...], help: str) -> Param:
    return Param(name, help, example, choices, required=True)


_MX = {param.name: param for param in OPERATORS["mx_quant"].run_params}
_COMPARE = {param.name: param for param in OPERATORS["compare_v2"].solve_params}
_DATA = _choice("data", "smollm2", DISTRIBUTIONS, "synthetic values, or real activations")
_DTYPE = _choice("dtype", "bfloat16", _FLOATS, "dtype of the input")

PANELS = {
    panel.name: panel
    for panel in (
        _panel(
            "cast",
            "A cast's result against its input",
            _cast,
            "dst round_mode",
            _choice("dst", "float4_e2m1", _MX["dst"].choices, "the format to cast to"),
            _choice("round_mode", "rint", ("rint", "round", "floor", "trunc"), "how to round"),
        ),
        _panel(
            "swiglu_quant_error",
            "SwigluQuant's error, row by row",
            _swiglu,
            "dtype data",
            _shape("48,3072"),
            _choice("dtype", "bfloat16", _FLOATS[:2], "dtype of the input"),
            _DATA,
            Param("input_scale", "a factor on the input", "1"),
        ),
        _panel(
            "compare_v2_error",
            "CompareV2's wrong answers as the operands grow",
            _compare,
            "dtype mode",
            _shape("64,256"),
            _choice("dtype", "int32", _COMPARE["dtype"].choices, "dtype of the operands"),
            _COMPARE["mode"],
        ),
        _panel(
            "mx_quant_error",
            "DynamicMxQuant's error, element by element",
            _mx,
            "dst scale_alg",
            _shape("48,3072"),
            _DTYPE,
            _DATA,
            *(_MX[name] for name in ("dst", "scale_alg", "round_mode", "block_size")),
        ),
        _panel(
            "remainder_error", "Remainder's error as the quotient grows", _remainder, "dtype", _shape("2900"), _DTYPE
        ),
        _panel(
            "selu_grad_error",
            "SeluGrad's error before and after the fix",
            _selu,
            "dtype data",
            _shape("48,3072"),
            _DTYPE,
            _DATA,
        ),
    )
}
