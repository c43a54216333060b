"""SeluGrad's error panel."""

import numpy as np

from ...numerics import ulp_error
from ...numerics.samples import sample
from ...text.spelling import Shape
from ..accuracy import FLOATS, Chart, as_float, error_panel, small, thinned
from .call import run
from .definition import SCALE, SCALE_ALPHA, reference


def chart(shape: Shape, dtype: str, data: str) -> Chart:
    x = sample(data, small(shape))
    o = as_float(np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x)), dtype)
    g, o = thinned(as_float(np.random.default_rng(1).standard_normal(x.shape), dtype), o)
    series = {name: (o, ulp_error(run(g, o, revision=name), reference(g, o), dtype)) for name in ("before", "after")}
    limits = {"xlim": (-1.9, 3), "ylim": (0.01, 3000)}
    return Chart(series, f"SeluGrad in {dtype}, {data}", "outputs value o", "error (ulp)", ylog=10, limits=limits)


PANEL = error_panel(chart, "SeluGrad's error before and after the fix", ("dtype", "data"), FLOATS)
