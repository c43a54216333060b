"""The panels that need NumPy, and draw a chart."""

import warnings
from dataclasses import replace
from functools import wraps
from typing import Any, Literal

import numpy as np

from ..hardware.dtypes import require_dtype
from ..numerics import FORMATS, cast, decode
from ..ops import OPERATORS
from ..ops.accuracy import Chart
from ..ops.declaration import Interface
from ..text.display import Blocks, Picture
from ..text.errors import UpstreamWarning
from .plots import lines


def _cast(dst: str, round_mode: Literal["rint", "round", "floor", "trunc"]) -> Chart:
    form = FORMATS[require_dtype("dst", dst, tuple(FORMATS))]
    x = np.linspace(-1.3, 1.3, 2001) * form.largest
    steps = {
        name: (x, decode(cast(x, dst, round_mode=round_mode, saturate=saturate), dst))
        for name, saturate in (("saturating", True), ("not saturating", False))
    }
    return Chart(steps, f"Cast to {dst}, {round_mode}", "input value", "result value", dots=False)


def _drawing(name: str, panel: Interface) -> Interface:
    @wraps(panel.function)
    def draw(**arguments: Any) -> Blocks:
        # The plots are about the very inputs that `run` warns of.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", UpstreamWarning)
            warnings.filterwarnings("ignore", "Data has no positive values")
            chart = panel.function(**arguments)._asdict()
            limits = chart.pop("limits")
            plot = lines(**chart)
            plot.axes[0].set(**limits)
            return Blocks(Picture(plot.image_tag(f"{panel.title}. {plot.get_suptitle()}")))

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
