"""SeluGrad's error panel."""

import numpy as np

from ....numerics import ulp_error
from ....text.spelling import Shape
from ...error_panel import FLOATS, Chart, as_float, error_panel, lesson, small_sample
from ..definition import SCALE, SCALE_ALPHA, reference
from .call import run

SHAPES = {
    "48,3072": "a layer's worth. Each element is computed alone, so a larger tensor only reaches rarer values.",
    "1,3072": "one token's worth.",
    "4,4": "a small unit test, which seldom comes near o = -1.758, where the sum cancels.",
}


def chart(shape: Shape, dtype: str, data: str) -> Chart:
    x = small_sample(data, shape)
    o = as_float(np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x)), dtype)
    g = as_float(np.random.default_rng(1).standard_normal(x.shape), dtype)
    truth = reference(g, o)
    series = {name: (o, ulp_error(run(g, o, revision=name), truth, dtype)) for name in ("before", "after")}
    labels = f"SeluGrad in {o.dtype.name}, {data}", "outputs value o", "error (ulp)"
    return Chart(series, *labels, ylog=10, unit=" ulp", apart=True, squeezed=True, notes=lesson(SHAPES, shape))


PANEL = error_panel(chart, "SeluGrad's error before and after the fix", ("dtype", "data"), FLOATS, SHAPES)
