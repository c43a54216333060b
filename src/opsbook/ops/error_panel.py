"""What an operator's error panel is made of: small inputs, words for its numbers, and a chart as data."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..hardware.dtypes import require_dtype
from ..numerics.formats import FORMATS, Array, numpy_dtype, spacing
from ..numerics.samples import DISTRIBUTIONS, sample
from ..text.display import Line, counted
from ..text.errors import Rejected
from ..text.spelling import Shape, parse_choice, typed
from .declaration import Interface

MAX_ELEMENTS = 2**19
FLOATS = ("float16", "bfloat16", "float32")
# In every chart, blue is what is right or expected, and red is what is wrong.
BLUE, RED, ORANGE, BLACK, GREY = "#0072B2", "#D55E00", "#E69F00", "#000000", "#777777"
PALE_BLUE, PALE_GREY = "#A6D6F2", "#EEEEEE"
DATA_IN_WORDS = {
    "normal": "normal random values",
    "uniform": "random values from 0 to 1",
    "heavy_tailed": "random values with outliers",
    "smollm2": "a language model's activations",
}


class Series(NamedTuple):
    """Give every point: the drawing thins them out, and keeps the extremes."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str = BLUE
    mark: Literal["dot", "cross", "ring", "line", "dashes"] = "dot"


class Axis(NamedTuple):
    label: str
    scale: Literal["linear", "log2", "log10", "squeezed"] = "linear"  # squeezed: linear near 0, then logarithmic
    includes: Sequence[float] = ()  # values that it reaches, whatever the data
    ticks: Sequence[float] = ()  # if not the usual ones


class Limit(NamedTuple):
    """A dashed line across a graph."""

    label: str
    height: float


class Graph(NamedTuple):
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    limit: Limit | None = None
    short: bool = False  # it shares the picture with another


class CellKind(NamedTuple):
    label: str
    colour: str
    crossed: bool = False


class Map(NamedTuple):
    """A square of cells, for every pair of two operands."""

    title: str
    xlabel: str
    ylabel: str
    ticks: Sequence[str]  # for each column, and each row; most may be empty
    cells: Array  # [row, column], from the bottom left: an index into `kinds`
    kinds: Sequence[CellKind]


class Chart(NamedTuple):
    picture: Sequence[Graph] | Map  # graphs stand one under another, and share a legend
    caption: Sequence[Line]


def largest_error(error: Array) -> int:
    """The index of the error that is farthest from 0. A NaN is farther than any."""
    return int(np.argmax(np.abs(error)))


def ring(x: float, error: float) -> Series:
    """A ring around the largest error, unless that is 0."""
    return Series("largest error", [x] if error else [], [error] if error else [], BLACK, "ring")


def number(value: float, digits: int = 3) -> str:
    """A value as it reads in a sentence."""
    if np.isnan(value):
        return "NaN"
    if np.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if 100 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    if 1e-7 <= abs(value) < 100:
        return np.format_float_positional(float(value), digits, fractional=False, trim="-")
    return f"{value:.{digits}g}"


def so_many_are(count: int) -> str:
    if count == 0:
        return "none is"
    return "1 is" if count == 1 else f"{count:,} are"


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


def data_in_words(data: str) -> str:
    return DATA_IN_WORDS[parse_choice("data", data, DISTRIBUTIONS)]


def _lacks_digits(data: str, dtype: str) -> bool:
    """The real activations were recorded in bfloat16, which has fewer digits than the other dtypes."""
    real = parse_choice("data", data, DISTRIBUTIONS) == "smollm2"
    return real and require_dtype("dtype", dtype, FLOATS) != "bfloat16"


@lru_cache(maxsize=4)
def sample_for(dtype: str, data: str, shape: Shape) -> Array:
    """float32 values that use all the digits of `dtype`. Those that a recording lacks are filled in at random."""
    values = small_sample(data, shape)
    if _lacks_digits(data, dtype):
        step = spacing(values.astype(np.float64), FORMATS["bfloat16"])
        moved = (values + np.random.default_rng(0).uniform(-0.5, 0.5, shape) * step).astype(np.float32)
        # Each must still round to what was recorded, and just under a power of 2 the steps are smaller.
        values = np.where(as_float(moved, "bfloat16") == values, moved, values)
        values.flags.writeable = False
    return values


def digits_note(dtype: str, data: str) -> str:
    """What a reader must know of `sample_for`'s values."""
    if _lacks_digits(data, dtype):
        return f"The activations were recorded in bfloat16, so the further digits of {dtype} are random."
    return ""


def input_line(shapes: Mapping[str, str], shape: Shape, note: str = "") -> Line:
    """The shape that was read and, if it is one of those on offer, what it shows."""
    lesson = shapes.get(typed(shape), f"{counted(math.prod(shape), 'element')}.")
    return Line(f"{lesson} {note}".strip(), f"Shape {list(shape)}")


def error_panel(
    chart: Callable[..., Chart],
    title: str,
    *,
    about: str,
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
        about=about,
        help={
            "shape": f"shape of the input, up to {MAX_ELEMENTS:,} elements",
            "input_scale": "a factor on the input",
            "data": "random values, or smollm2 for a language model's activations",
        },
        choices={"shape": list(shapes), "dtype": dtypes, "data": DISTRIBUTIONS},
        example={"shape": next(iter(shapes)), "dtype": dtype, "data": "smollm2"},
        prerendered=(*prerendered, "shape"),
    )
