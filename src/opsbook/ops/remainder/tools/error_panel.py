"""Remainder's error panel: the kernel is exact where the textbook formula loses its digits."""

import numpy as np

from ....numerics.formats import Array
from ....text.display import Line, counted
from ....text.spelling import Shape
from ... import error_panel as panel
from ...error_panel import BLUE, FLOATS, RED, Axis, Chart, Graph, Limit, Series, number, so_many_are
from ..definition import reference
from .call import run
from .checking import VARIANTS

ABOUT = (
    "Each dot is one x % y, for a random positive x and y, compared with the exact remainder. It is computed twice: "
    "by the kernel, and by the textbook formula x - y * floor(x / y), which a test might use for its expected output. "
    "Compare float32 with the 16-bit dtypes, in which the formula fails at far smaller quotients."
)
SHAPES = {
    "2900": "enough elements to show the trend. Each is computed alone, so only their number matters.",
    "4,4": "a small unit test, with too few elements to show the trend.",
    "48,3072": "as large as a model's layer, so that rare failures at small quotients appear.",
}


def _caption(label: str, quotient: Array, error: Array) -> Line:
    results = counted(error.size, "result")
    if not error.any():
        return Line(f"Of {results}, none is wrong: every error is exactly 0.", label, "good")
    wrong, worst = int(np.count_nonzero(error)), panel.largest_error(error)
    return Line(
        f"Of {results}, {so_many_are(wrong)} wrong. The largest error is {number(error[worst])} "
        f"times y, where x / y is {number(quotient[worst])}. A true remainder is always less than y.",
        label,
        "error",
    )


def chart(shape: Shape, dtype: str) -> Chart:
    rng = np.random.default_rng(0)
    y = panel.as_float(rng.uniform(1, 2, panel.small(shape)), dtype).ravel()
    top_exponent = 15 if y.dtype == np.float16 else 28
    x = panel.as_float(np.exp2(rng.uniform(0, top_exponent, y.size)), dtype)

    exact, divisor = reference(x, y), y.astype(np.float64)
    quotient = x.astype(np.float64) / divisor
    formula_error = np.abs(VARIANTS["floor_formula"](x, y).astype(np.float64) - exact) / divisor
    kernel_error = np.abs(run(x, y).astype(np.float64) - exact) / divisor

    worst = panel.largest_error(formula_error)
    graph = Graph(
        f"Error of x % y in {y.dtype.name}",
        Axis("quotient x / y", "log2"),
        Axis("error / y", "log10"),
        [
            Series("textbook formula", quotient, formula_error, RED),
            Series("kernel", quotient, kernel_error, BLUE),
            panel.ring(quotient[worst], formula_error[worst]),
        ],
        limit=Limit("an error as large as y", 1),
    )
    caption = [
        _caption("Textbook formula", quotient, formula_error),
        _caption("Kernel", quotient, kernel_error),
        panel.input_line(SHAPES, shape),
    ]
    return Chart([graph], caption)


PANEL = panel.error_panel(
    chart, "Remainder's error as the quotient grows", about=ABOUT, prerendered=("dtype",), dtypes=FLOATS, shapes=SHAPES
)
