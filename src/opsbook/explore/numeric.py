"""The panels that need NumPy, and draw a chart."""

import warnings
from dataclasses import replace
from functools import wraps
from typing import Any, Literal

import numpy as np

from ..hardware.dtypes import require_dtype
from ..numerics import FORMATS, cast, decode
from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..ops.error_panel import Chart
from ..text.display import Blocks, Line, Picture, counted
from ..text.errors import UpstreamWarning
from .charts import image_tag
from .points import Points


def _cast(dst: str, round_mode: Literal["rint", "round", "floor", "trunc"]) -> Chart:
    form = FORMATS[require_dtype("dst", dst, tuple(FORMATS))]
    x = np.linspace(-1.3, 1.3, 2001) * form.largest
    steps = {
        name: (x, decode(cast(x, dst, round_mode=round_mode, saturate=saturate), dst))
        for name, saturate in (("saturating", True), ("not saturating", False))
    }
    return Chart(steps, f"Cast to {dst}, {round_mode}", "input value", "result value", dots=False, errors=False)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"


def _summary(chart: Chart, label: str, points: Points) -> Line:
    words, at = counted(points.x.size, "point"), points.worst()
    broken = chart.errors and not np.isfinite(points.y).all()
    if chart.errors and at is not None:
        words += f"; the worst {'finite one ' * broken}is {_number(points.y[at])}{chart.unit}"
        words += f", at {_number(points.x[at])} (ringed)" if points.y[at] and points.inside[at] else ""
    if outside := points.outside():
        words += f"; {outside}"
    return Line(f"{words}.", label, "warning" if broken else None)


def _drawing(name: str, panel: Interface) -> Interface:
    @wraps(panel.function)
    def draw(**arguments: Any) -> Blocks:
        # The plots are about the very inputs that `run` warns of.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", UpstreamWarning)
            chart = panel.function(**arguments)
            every = {label: Points.of(x, y, chart.xlog, chart.ylog) for label, (x, y) in chart.series.items()}
            image = Picture(image_tag(chart, every, f"{panel.title}. {chart.title}"))
        return Blocks(image, *(_summary(chart, label, points) for label, points in every.items()), *chart.notes)

    return replace(panel, name=name, function=draw)


_CAST = Interface(
    "cast",
    _cast,
    "A cast's result against its input",
    choices={"dst": ("float4_e2m1", "float4_e1m2", "float8_e4m3fn", "float8_e5m2")},
    help={"dst": "the format to cast to", "round_mode": "how to round"},
    prerendered=("dst", "round_mode"),
)
CHARTS = {"cast": _CAST} | {f"{name}_error": op.error_panel for name, op in OPERATORS.items() if op.error_panel}
PANELS = {name: _drawing(name, panel) for name, panel in CHARTS.items()}
