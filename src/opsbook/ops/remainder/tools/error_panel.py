"""Remainder's error panel."""

import numpy as np

from ....text.spelling import Shape
from ...error_panel import FLOATS, Chart, as_float, error_panel, lesson, small
from ..definition import reference
from .call import run
from .checking import VARIANTS

SHAPES = {
    "2900": "enough elements to show the trend. Each is computed alone, so only their number matters.",
    "4,4": "a small unit test, which sees few of the formula's failures.",
    "48,3072": "a layer's worth, in which rare failures at small quotients appear.",
}


def chart(shape: Shape, dtype: str) -> Chart:
    rng = np.random.default_rng(0)
    y = as_float(rng.uniform(1, 2, small(shape)), dtype)
    x = as_float(np.exp2(rng.uniform(0, 15 if y.dtype == np.float16 else 28, shape)), dtype)
    truth, divisor = reference(x, y), y.astype(np.float64)
    series = {
        name: (x.astype(np.float64) / divisor, 100 * np.abs(compute(x, y).astype(np.float64) - truth) / divisor)
        for name, compute in (("x - y * floor(x / y)", VARIANTS["floor_formula"]), ("kernel", run))
    }
    labels = f"Remainder in {y.dtype.name}", "quotient x / y", "error (% of y)"
    return Chart(series, *labels, xlog=2, ylog=10, unit="% of y", apart=True, notes=lesson(SHAPES, shape))


PANEL = error_panel(chart, "Remainder's error as the quotient grows", ("dtype",), FLOATS, SHAPES)
