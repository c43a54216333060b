"""Remainder's error panel."""

import numpy as np

from ...text.spelling import Shape
from ..accuracy import FLOATS, Chart, as_float, error_panel, small, thinned
from .call import run
from .definition import reference
from .judging import VARIANTS


def chart(shape: Shape, dtype: str) -> Chart:
    rng = np.random.default_rng(0)
    y = as_float(rng.uniform(1, 2, small(shape)), dtype)
    x, y = thinned(as_float(np.exp2(rng.uniform(0, 15 if y.dtype == np.float16 else 28, shape)), dtype), y)
    truth, divisor = reference(x, y), y.astype(np.float64)
    series = {
        name: (x.astype(np.float64) / divisor, 100 * np.abs(compute(x, y).astype(np.float64) - truth) / divisor)
        for name, compute in (("x - y * floor(x / y)", VARIANTS["floor_formula"]), ("kernel", run))
    }
    return Chart(series, f"Remainder in {dtype}", "quotient x / y", "error (% of y)", 2, limits={"ylim": (-5, 205)})


PANEL = error_panel(chart, "Remainder's error as the quotient grows", ("dtype",), FLOATS, shape="2900")
