"""The panel that shows what a cast does: how it rounds, and what becomes of a value that is too large."""

from typing import Literal

import numpy as np

from ..hardware.dtypes import require_dtype
from ..numerics import FORMATS, cast, decode
from ..numerics.formats import Array
from ..ops.declaration import Interface
from ..ops.error_panel import BLACK, BLUE, GREY, RED, Axis, Chart, Graph, Series, largest_error, number
from ..text.display import Line

ABOUT = (
    "A small format holds few numbers, so a cast turns the diagonal of exact values into a staircase. The round mode "
    "decides where each step begins; rint and round differ only at a tie, an input halfway between two numbers. "
    "Look at both ends, where the input is too large for the format. Then try floor, and a float4 format."
)


def _result(x: Array, dst: str, round_mode: str, saturate: bool = True) -> Array:
    return decode(cast(x, dst, round_mode=round_mode, saturate=saturate), dst)


def _ties(x: Array, dst: str) -> Array:
    """The midpoints of the format's steps that `x` falls in, in rising order."""
    below, above = _result(x, dst, "floor"), _result(x, dst, "ceil")
    return np.unique(((below + above) / 2)[below != above])


def _rounding_caption(x: Array, result: Array, ties: Array, dst: str, round_mode: str) -> Line:
    error = result - x
    worst = largest_error(error)
    # One of two neighbouring ties goes up under rint, so these three tell all the round modes apart.
    examples = np.array([ties[-2], ties[-1], -ties[-1]])
    rounded = _result(examples, dst, round_mode)
    becomes = [f"{number(tie, 4)} becomes {number(to, 4)}" for tie, to in zip(examples, rounded, strict=True)]
    return Line(
        f"Of the {x.size:,} inputs drawn that are in range, {np.count_nonzero(error):,} are changed. The largest error "
        f"is {number(abs(error[worst]))}, where the input is {number(x[worst], 4)}. "
        f"Among the ties, {becomes[0]}, {becomes[1]} and {becomes[2]}.",
        "Rounding",
    )


def _overflow_caption(x: float, saturated: float, plain: float) -> Line:
    words = f"The format ends at {number(saturated)}. An input of {number(x)} becomes {number(saturated)}"
    if plain == saturated:
        return Line(f"{words}, whether or not the cast is asked to saturate (to stop at the end).", "Too large")
    return Line(f"{words} if the cast saturates (stops at the end), and {number(plain)} if not.", "Too large")


def chart(dst: str, round_mode: Literal["rint", "round", "floor", "trunc"]) -> Chart:
    dst = require_dtype("dst", dst, tuple(FORMATS))
    largest = FORMATS[dst].largest
    evenly = np.linspace(-1.3, 1.3, 1301) * largest
    ties = _ties(evenly, dst)
    x = np.union1d(evenly, ties)
    saturated, plain = _result(x, dst, round_mode), _result(x, dst, round_mode, saturate=False)
    in_range, differs = np.abs(x) <= largest, plain != saturated

    ends, ticks = x[[0, -1]], [-largest, -largest / 2, 0, largest / 2, largest]
    series = [
        Series("exact", ends, ends, GREY, "dashes"),
        Series("result", x, saturated, BLUE, "line"),
        Series("result without saturation", x[differs], plain[differs], RED),
    ]
    errors = [
        Series("result", x[in_range], (saturated - x)[in_range], BLUE, "line"),
        Series("a tie", ties, _result(ties, dst, round_mode) - ties, BLACK),
    ]
    inputs = Axis("input", includes=list(ends), ticks=ticks)
    graphs = [
        Graph(f"Cast to {dst}, {round_mode}", inputs, Axis("result", ticks=ticks), series),
        Graph("Its error, within the format's range", inputs, Axis("result − input"), errors, short=True),
    ]
    caption = [
        _rounding_caption(x[in_range], saturated[in_range], ties, dst, round_mode),
        _overflow_caption(x[-1], saturated[-1], plain[-1]),
    ]
    return Chart(graphs, caption)


PANEL = Interface(
    "cast",
    chart,
    "A cast's result against its input",
    about=ABOUT,
    choices={"dst": ("float4_e2m1", "float4_e1m2", "float8_e4m3fn", "float8_e5m2")},
    help={"dst": "the format to cast to", "round_mode": "how to round"},
    prerendered=("dst", "round_mode"),
)
