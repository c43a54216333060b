"""SwigluQuant's error panel: the rows in which upstream's float16 golden fails a correct kernel."""

from typing import NamedTuple

import numpy as np

from ....numerics.formats import Array
from ....text.display import Line, counted
from ....text.errors import Rejected
from ....text.spelling import Shape
from ... import error_panel as panel
from ...error_panel import BLUE, ORANGE, RED, Axis, Chart, Graph, Limit, Series, number
from ..contract import DTYPES
from ..definition import reference
from .call import run
from .checking import VARIANTS

ABOUT = (
    "Each row of the output has one scale. Upstream's first test compared it with an expected one, the golden, "
    "which it computed in float16. Here both are compared with the exact scale. Where the golden's own error is above "
    "the dashed line, the test fails a correct kernel. Try the data heavy_tailed, and uniform, which that test uses."
)
SHAPES = {
    "48,3072": "1,536 outputs share each row's scale.",
    "48,64": "short rows, which seldom hold a large value.",
    "8,12288": "long rows, with more room for a large value.",
}
# Upstream's test, which `upstream_accepts` applies to a whole tensor.
TOLERANCE = 1e-4  # of a scale, both absolute and relative
STEPS_ALLOWED = 1  # of y


class Errors(NamedTuple):
    """How far each row of an output is from the exact answer."""

    scale: Array  # as a multiple of what the test allows
    y: Array  # of the row's worst element, in int8 steps


def _errors(y: Array, scale: Array, exact: Array) -> Errors:
    exact_scale = np.abs(exact).max(axis=1) / 127
    allowed = TOLERANCE + TOLERANCE * exact_scale
    return Errors(np.abs(scale - exact_scale) / allowed, np.abs(y - exact / exact_scale[:, None]).max(axis=1))


def _graph(title: str, ylabel: str, peak: Array, kernel: Array, golden: Array, fails: Array) -> Graph:
    axis = Axis(ylabel, "squeezed", includes=[0, 1.2], ticks=[0, 0.5, 1, 2, 4, 10, 100, 1000, 10_000])
    worst = panel.largest_error(golden)
    series = [
        Series("golden", peak[~fails], golden[~fails], ORANGE),
        Series("golden, where the test fails", peak[fails], golden[fails], RED, "cross"),
        Series("kernel", peak, kernel, BLUE),
        panel.ring(peak[worst], golden[worst]),
    ]
    return Graph(
        title,
        Axis("the row's largest magnitude, before quantising", "log10"),
        axis,
        series,
        Limit("what the test allows", 1),
    )


def _verdict(scale_fails: Array, y_fails: Array) -> Line:
    rows, failing = counted(scale_fails.size, "row"), int(np.count_nonzero(scale_fails | y_fails))
    if not failing:
        return Line(f"Of {rows}, none fails: the kernel and the golden are close enough.", "The test passes", "good")
    if not y_fails.any():
        why = "the two scales are too far apart"
    elif not scale_fails.any():
        why = "the two int8 outputs y differ by more than 1"
    else:
        why = f"{scale_fails.sum():,} by the scale, and {y_fails.sum():,} by the int8 output y"
    verb = "fails" if failing == 1 else "fail"
    return Line(f"Of {rows}, {failing:,} {verb}: {why}.", "The test fails", "error")


def _largest_scale_error(peak: Array, error: Array) -> str:
    if not error.any():
        return "Every scale is exact."
    if lost := int(np.count_nonzero(~np.isfinite(error))):
        return f"It overflows in {counted(lost, 'row')}, where its scale is Inf or NaN."
    worst = panel.largest_error(error)
    return (
        f"The largest error of a scale is {number(error[worst], 2)} times what the test allows, "
        f"in a row that reaches {number(peak[worst])}."
    )


def chart(shape: Shape, dtype: str, data: str, input_scale: float = 1) -> Chart:
    if input_scale == 0 or not np.isfinite(input_scale):
        raise Rejected(f"input_scale must be finite and not 0, or no row has a relative error; it is {input_scale:g}")
    x = panel.as_float(panel.sample_for(dtype, data, shape) * input_scale, dtype)
    y, scale = run(x)
    golden_y, golden_scale = VARIANTS["float16_golden"](x)
    exact = reference(x)

    peak = np.abs(exact).max(axis=1)
    kept = np.isfinite(peak) & (peak > 0)
    left_out = f"{np.count_nonzero(~kept):,} of {kept.size:,} rows are all 0, or hold Inf or NaN"
    if not kept.any():
        raise Rejected(f"in {x.dtype.name} at this input_scale, {left_out}, so there is no error to draw")
    y, scale, golden_y, golden_scale = y[kept], scale[kept], golden_y[kept], golden_scale[kept]
    exact, peak = exact[kept], peak[kept]

    kernel, golden = _errors(y, scale, exact), _errors(golden_y, golden_scale, exact)
    scale_fails = ~np.isclose(scale, golden_scale, rtol=TOLERANCE, atol=TOLERANCE)
    y_fails = (np.abs(y - golden_y) > STEPS_ALLOWED).any(axis=1)  # in int8, as upstream subtracts them

    title = f"Error of each row's scale, {x.dtype.name} input"
    graphs = [_graph(title, "error / allowed error", peak, kernel.scale, golden.scale, scale_fails)]
    caption = [
        _verdict(scale_fails, y_fails),
        Line(_largest_scale_error(peak, golden.scale), "Golden"),
        Line(_largest_scale_error(peak, kernel.scale), "Kernel"),
    ]
    if y_fails.any():
        title = "Largest error in each row's y"
        graphs.append(_graph(title, "error (int8 steps)", peak, kernel.y, golden.y, y_fails))
        steps = (
            f"The golden's largest error is {number(golden.y.max())} steps. The kernel's is {number(kernel.y.max())}."
        )
        caption.append(Line(steps, "In y"))
    if not kept.all():
        caption.append(Line(f"in {x.dtype.name} at this input_scale, {left_out}.", "Left out", "warning"))
    note = f"The inputs are {panel.data_in_words(data)}."
    if digits := panel.digits_note(x.dtype.name, data):
        note += f" {digits} They can tip a large row's verdict either way."
    return Chart(graphs, [*caption, panel.input_line(SHAPES, shape, note)])


PANEL = panel.error_panel(
    chart,
    "SwigluQuant's kernel and its golden, row by row",
    about=ABOUT,
    prerendered=("dtype", "data"),
    dtypes=DTYPES,
    shapes=SHAPES,
)
