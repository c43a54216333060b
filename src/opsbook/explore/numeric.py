"""The panels that need NumPy. Each one's function gives a `Chart`, which is shown here as a picture and its caption."""

import warnings
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..text.display import Blocks, Picture
from ..text.errors import UpstreamWarning
from . import cast_panel
from .charts import image_tag


def _drawn(name: str, panel: Interface) -> Interface:
    @wraps(panel.function)
    def draw(**arguments: Any) -> Blocks:
        # The plots are about the very inputs that `run` warns of.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore", UpstreamWarning)
            chart = panel.function(**arguments)
            return Blocks(Picture(image_tag(chart.picture)), *chart.caption)

    return replace(panel, name=name, function=draw)


CHARTS: dict[str, Interface] = {"cast": cast_panel.PANEL}
CHARTS.update({f"{name}_error": op.error_panel for name, op in OPERATORS.items() if op.error_panel})
PANELS = {name: _drawn(name, panel) for name, panel in CHARTS.items()}
