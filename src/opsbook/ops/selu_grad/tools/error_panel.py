"""SeluGrad's error panel: the fix made 16-bit results less accurate, above all where a sum cancels."""

import numpy as np

from ....numerics import ulp_error
from ....numerics.formats import Array
from ....text.display import Line, counted
from ....text.spelling import Shape
from ... import error_panel as panel
from ...error_panel import BLUE, FLOATS, RED, Axis, Chart, Graph, Series, number, so_many_are
from ..definition import SCALE, SCALE_ALPHA, reference
from .call import run

ABOUT = (
    "Each dot is one gradient from the kernel, compared with the exact one. The error is in ulp, the gap between "
    "neighbouring values of the dtype, so the best result is within 0.5. For a negative o the kernel multiplies by "
    "o + 1.758: look at the far left, where that sum is almost 0. Compare float16 with "
    "float32, in which the fix changed only the result at o = 0."
)
SHAPES = {
    "48,3072": "as large as a model's layer, so it reaches rare values.",
    "1,3072": "the values of one token.",
    "4,4": "a small unit test, which seldom comes near o = -1.758, where the sum cancels.",
}
BEST_ULP = 0.5


def _graph(title: str, o: Array, error: Array, top: float) -> Graph:
    best, worst = error <= BEST_ULP, panel.largest_error(error)
    return Graph(
        title,
        Axis("SELU's output o", "squeezed", includes=[-SCALE_ALPHA], ticks=[-1.758, 0, 1, 10, 100]),
        Axis("error (ulp)", "squeezed", includes=[0, 1, top], ticks=[0, 1, *10.0 ** np.arange(1, 9)]),
        [
            Series("within 0.5 ulp", o[best], error[best], BLUE),
            Series("off by more", o[~best], error[~best], RED),
            panel.ring(o[worst], error[worst]),
        ],
        short=True,
    )


def _caption(label: str, o: Array, error: Array) -> Line:
    beyond, worst = int(np.count_nonzero(error > BEST_ULP)), panel.largest_error(error)
    return Line(
        f"Of {counted(error.size, 'result')}, {so_many_are(beyond)} off by more than 0.5 ulp. "
        f"The largest error is {number(error[worst])} ulp, where o is {number(o[worst], 4)}.",
        label,
        "error" if error[worst] > 1 else "note",
    )


def chart(shape: Shape, dtype: str, data: str) -> Chart:
    x = panel.small_sample(data, shape).ravel()
    outputs = panel.as_float(np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x)), dtype)
    gradients = panel.as_float(np.random.default_rng(1).standard_normal(x.size), dtype)
    exact, o, dtype = reference(gradients, outputs), outputs.astype(np.float64), outputs.dtype.name
    before = ulp_error(run(gradients, outputs, revision="before"), exact, dtype)
    after = ulp_error(run(gradients, outputs, revision="after"), exact, dtype)

    top = max(before.max(), after.max())
    graphs = [
        _graph(f"Before the fix, in {dtype}", o, before, top),
        _graph(f"After the fix, in {dtype}", o, after, top),
    ]
    if np.array_equal(before, after):
        caption = [_caption("The same before and after", o, after)]
    else:
        caption = [_caption("Before", o, before), _caption("After", o, after)]
    if zeros := int(np.count_nonzero(o == 0)):
        why = (
            f"o is 0 in {counted(zeros, 'element')}. The old kernel chose the other slope there, which counts as error."
        )
        caption.append(Line(why))
    caption.append(panel.input_line(SHAPES, shape, f"SELU's inputs are {panel.data_in_words(data)}."))
    return Chart(graphs, caption)


PANEL = panel.error_panel(
    chart,
    "SeluGrad's error before and after the fix",
    about=ABOUT,
    prerendered=("dtype", "data"),
    dtypes=FLOATS,
    shapes=SHAPES,
)
