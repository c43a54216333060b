"""What an operator's error panel is made of: small inputs, measures, and a chart as data."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import require_dtype
from ..numerics.formats import Array, numpy_dtype
from ..numerics.samples import DISTRIBUTIONS, sample
from ..text.display import Block, Line, counted
from ..text.errors import Rejected
from ..text.spelling import Shape, typed
from .declaration import Interface

MAX_ELEMENTS = 2**19
FLOATS = ("float16", "bfloat16", "float32")


class Chart(NamedTuple):
    """Much as for `explore.lines`. Give every point: the drawing keeps the extremes, and states the worst."""

    series: Mapping[str, Any]
    title: str
    xlabel: str
    ylabel: str
    xlog: int | None = None
    ylog: int | None = None
    dots: bool = True
    unit: str = ""  # of y, as it follows a number
    errors: bool = True  # y is an error, and so has a worst value
    apart: bool = False  # each series gets its own axes, since one would cover another
    squeezed: bool = False  # the x axis is linear near 0, and logarithmic beyond 1
    spanning: Sequence[float] = ()  # values that the y axis includes, whatever the data
    notes: Sequence[Block] = ()


def small(shape: Shape) -> Shape:
    if not shape or min(shape) < 1 or math.prod(shape) > MAX_ELEMENTS:
        raise Rejected(f"this panel takes a tensor of 1 to {MAX_ELEMENTS:,} elements, not shape {list(shape)}")
    return shape


@lru_cache(maxsize=4)
def small_sample(data: str, shape: Shape) -> Array:
    values = sample(data, small(shape))
    values.flags.writeable = False
    return values


def as_float(values: Array, dtype: str) -> Array:
    return values.astype(numpy_dtype(require_dtype("dtype", dtype, FLOATS)))


def relative_rms(error: Array, truth: Array, axis: int | None = None) -> Any:
    """In percent."""
    return 100 * np.sqrt(np.square(error).sum(axis) / np.square(truth).sum(axis))


def lesson(shapes: Mapping[str, str], shape: Shape) -> list[Line]:
    """The shape that was read and, if it is one of those on offer, what it shows."""
    return [Line(shapes.get(typed(shape), f"{counted(math.prod(shape), 'element')}."), f"Shape {list(shape)}")]


def error_panel(
    chart: Callable[..., Chart],
    title: str,
    prerendered: tuple[str, ...],
    dtypes: Sequence[str],
    shapes: Mapping[str, str],
    dtype: str = "bfloat16",
) -> Interface:
    """The site has a figure for each of `shapes` and each choice of `prerendered`. It starts with the first shape."""
    return Interface(
        "error",
        chart,
        title,
        help={"shape": f"shape of the input, up to {MAX_ELEMENTS:,} elements", "input_scale": "a factor on the input"}
        | {"data": "synthetic values, or real activations"},
        choices={"shape": list(shapes), "dtype": dtypes, "data": DISTRIBUTIONS},
        example={"shape": next(iter(shapes)), "dtype": dtype, "data": "smollm2"},
        prerendered=(*prerendered, "shape"),
    )
