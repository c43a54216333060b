"""Where a value falls along an axis of a panel's graph, and where the ticks go."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..numerics.formats import Array
from ..ops.error_panel import Axis
from .points import power_label

LOG_BASES = {"log2": 2, "log10": 10}
_MARGIN = 0.05  # of the span, at each end


class Ruler:
    """An axis, laid between two pixels. It is made from all the values to be drawn, so it cannot clip one."""

    def __init__(self, axis: Axis, values: Sequence[Array], start: float, end: float) -> None:
        self.axis, self.start, self.end = axis, start, end
        self.base = LOG_BASES.get(axis.scale)
        every = np.concatenate([axis.includes, *values])
        low, high = self._scaled(np.array([every.min(), every.max()])) if every.size else (0, 0)
        margin = _MARGIN * (high - low) if high > low else 1
        self.low, self.high = low - margin, high + margin
        if self.base and self.high - self.low < 2:  # reach two powers, so that there are two ticks
            self.low, self.high = math.floor(self.low), math.ceil(self.high)

    def _scaled(self, values: Any) -> Any:
        if self.base:
            return np.log(values) / math.log(self.base)
        if self.axis.scale == "squeezed":
            return np.arcsinh(2 * values)
        return values

    def pixels(self, values: Any) -> Any:
        share = (self._scaled(values) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """The pixel and the label of each."""
        values = list(self.axis.ticks)
        if not values:
            most = 7 if abs(self.end - self.start) > 200 else 5
            locator = MaxNLocator(most, steps=[1, 2, 4, 5, 10], integer=bool(self.base))
            steps = locator.tick_values(self.low, self.high)
            values = [float(self.base) ** step for step in steps] if self.base else list(steps)
        shown = [value for value in values if self.low <= self._scaled(value) <= self.high]
        return [(self.pixels(value), self._label(value)) for value in shown]

    def _label(self, value: float) -> str:
        if self.base:
            return power_label(value, self.base)
        if self.axis.scale == "squeezed" and value >= 10_000:
            return power_label(value, 10)
        return f"{value + 0:.5g}".replace("-", "−")  # adding 0 turns -0 into 0
