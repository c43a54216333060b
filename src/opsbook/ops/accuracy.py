"""What an operator's error panel is made of: small inputs, measures, and a chart as data."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import require_dtype
from ..numerics.formats import Array, numpy_dtype
from ..numerics.samples import DISTRIBUTIONS
from ..text.errors import Rejected
from ..text.spelling import Shape
from .declaration import Interface

MAX_ELEMENTS = 2**19
FLOATS = ("float16", "bfloat16", "float32")
_DOTS = 3000


class Chart(NamedTuple):
    """The arguments of `explore.lines`, and any limits of the axes."""

    series: Mapping[str, Any]
    title: str
    xlabel: str
    ylabel: str
    xlog: int | None = None
    ylog: int | None = None
    dots: bool = True
    limits: Mapping[str, tuple[float, float]] = {}


def small(shape: Shape) -> Shape:
    if not shape or min(shape) < 1 or math.prod(shape) > MAX_ELEMENTS:
        raise Rejected(f"this panel takes a tensor of 1 to {MAX_ELEMENTS:,} elements, not shape {list(shape)}")
    return shape


def as_float(values: Array, dtype: str) -> Array:
    return values.astype(numpy_dtype(require_dtype("dtype", dtype, FLOATS)))


def relative_rms(error: Array, truth: Array, axis: int | None = None) -> Any:
    """In percent."""
    return 100 * np.sqrt(np.square(error).sum(axis) / np.square(truth).sum(axis))


def thinned(*arrays: Array) -> Any:
    return tuple(array.ravel()[:: 1 + array.size // _DOTS] for array in arrays)


def error_panel(
    chart: Callable[..., Chart], title: str, prerendered: tuple[str, ...], dtypes: Sequence[str], **example: str
) -> Interface:
    return Interface(
        "error",
        chart,
        title,
        help={"shape": f"shape of the input, up to {MAX_ELEMENTS:,} elements", "input_scale": "a factor on the input"}
        | {"data": "synthetic values, or real activations"},
        choices={"dtype": dtypes, "data": DISTRIBUTIONS},
        example={"shape": "48,3072", "dtype": "bfloat16", "data": "smollm2"} | example,
        prerendered=prerendered,
    )
