"""DynamicMxQuant's error panel: what rounding costs, and what clamping an MX block's largest elements costs."""

from contextlib import suppress

import numpy as np

from ....numerics import FORMATS, cast, decode
from ....numerics.formats import Array
from ....text.display import Line, counted
from ....text.errors import Rejected
from ....text.spelling import Shape
from ... import error_panel as panel
from ...error_panel import BLUE, RED, Axis, Chart, Graph, Series, number, so_many_are
from ..contract import DTYPES, Attributes, parse_dst
from ..definition import dequantize, reference
from .call import run

ABOUT = (
    "Each dot is one element, compared with what it becomes when quantised, both in units of its MX block's scale. "
    "Values on one slanted line round to the same number. Those too large for the format are clamped: to avoid that, "
    "try scale_alg 2 with float4_e2m1, or 1 with a float8. The input's dtype makes only a small difference."
)
SHAPES = {
    "48,3072": "enough elements to show the whole pattern.",
    "256,2": "only two elements share each scale.",
    "1,32": "one MX block of the default size.",
}


def _caption(scaled: Array, error: Array, clamped: Array, limit: float, rms_percent: float) -> Line:
    words = f"Of {counted(error.size, 'element')}, {so_many_are(int(clamped.sum()))} clamped to ±{limit:,g}. "
    if not error.any():
        return Line(words + "The format holds every one, so every error is exactly 0.")
    worst = panel.largest_error(error)
    return Line(
        f"{words}The largest error is {number(abs(error[worst]))}, where {number(scaled[worst], 4)} becomes "
        f"{number(scaled[worst] + error[worst])}. The typical (RMS) error is {rms_percent:.3f}% of a typical element."
    )


def _one_block_caption(x: Array, dst: str, block_size: int) -> Line:
    """With only one scale, two algorithms may well agree, and then choosing the other seems to do nothing."""
    scales = {}
    for algorithm in (0, 1, 2):
        with suppress(Rejected):  # no format takes all three
            _, codes = run(x, dst, scale_alg=algorithm, block_size=block_size)
            scales[algorithm] = number(decode(codes, "float8_e8m0").flat[0], 4)
    if len(scales) > 1 and len(set(scales.values())) == 1:
        return Line(f"Both algorithms choose the same scale here, {scales[0]}.")
    choices = [f"{scale} with scale_alg {algorithm}" for algorithm, scale in scales.items()]
    return Line(f"The scale is {', and '.join(choices)}.")


def chart(
    shape: Shape,
    dtype: str,
    data: str,
    dst: str,
    scale_alg: int = Attributes.scale_alg,
    round_mode: str = Attributes.round_mode,
    block_size: int = Attributes.block_size,
) -> Chart:
    x, dst = panel.as_float(panel.sample_for(dtype, data, shape), dtype), parse_dst(dst)
    y, scale = run(x, dst, scale_alg=scale_alg, round_mode=round_mode, block_size=block_size)
    exact = reference(x).ravel()
    restored = dequantize(y, scale, dst, block_size=block_size).ravel()
    rms_percent = 100 * np.sqrt(np.square(restored - exact).sum() / np.square(exact).sum())

    # What a 1 is restored to is each element's scale. In those units, all MX blocks fit on one plot.
    ones = np.broadcast_to(cast(1.0, dst), y.shape)
    unit = dequantize(ones, scale, dst, block_size=block_size).ravel()
    scaled, error, limit = exact / unit, (restored - exact) / unit, FORMATS[dst].largest
    clamped, worst = np.abs(scaled) > limit, panel.largest_error(error)

    graph = Graph(
        f"{x.dtype.name} to {dst}: RMS error {rms_percent:.2f}%",
        Axis("element / scale", ticks=[-limit, -limit / 2, 0, limit / 2, limit], includes=[-limit, limit]),
        Axis("error / scale"),
        [
            Series("rounded", scaled[~clamped], error[~clamped], BLUE),
            Series("clamped", scaled[clamped], error[clamped], RED),
            panel.ring(scaled[worst], error[worst]),
        ],
    )
    caption = [_caption(scaled, error, clamped, limit, rms_percent)]
    if x.size == x.shape[-1] <= block_size:
        caption.append(_one_block_caption(x, dst, block_size))
    caption.append(panel.input_line(SHAPES, shape, panel.digits_note(x.dtype.name, data)))
    return Chart([graph], caption)


PANEL = panel.error_panel(
    chart,
    "DynamicMxQuant's error, element by element",
    about=ABOUT,
    prerendered=("dst", "scale_alg", "dtype"),
    dtypes=DTYPES,
    shapes=SHAPES,
)
