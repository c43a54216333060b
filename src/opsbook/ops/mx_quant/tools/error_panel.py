"""DynamicMxQuant's error panel."""

import numpy as np

from ....numerics import FORMATS, cast
from ....text.spelling import Shape
from ...error_panel import Chart, as_float, error_panel, lesson, relative_rms, small_sample
from ..contract import DTYPES, Attributes, parse_dst
from ..definition import dequantize, reference
from .call import run

SHAPES = {
    "48,3072": "rows of whole blocks, and enough of them to fill every step of the format.",
    "256,2": "rows shorter than a block. Two elements share a scale, so at least half of them are a block's maximum.",
    "1,32": "32 elements, one block at the default size: each dot is one of them.",
}


def chart(
    shape: Shape,
    dtype: str,
    data: str,
    dst: str,
    scale_alg: int = Attributes.scale_alg,
    round_mode: str = Attributes.round_mode,
    block_size: int = Attributes.block_size,
) -> Chart:
    x, dst = as_float(small_sample(data, shape), dtype), parse_dst(dst)
    (y, scale), truth = run(x, dst, scale_alg=scale_alg, round_mode=round_mode, block_size=block_size), reference(x)
    error = dequantize(y, scale, dst, block_size=block_size) - truth
    unit = dequantize(np.broadcast_to(cast(1.0, dst), y.shape), scale, dst, block_size=block_size)
    clipped = np.abs(truth) > FORMATS[dst].largest * unit
    series = {
        name: (truth[chosen] / unit[chosen], error[chosen] / unit[chosen])
        for name, chosen in (("in range", ~clipped), (f"saturated ({clipped.mean():.2%})", clipped))
    }
    title = f"{x.dtype.name} to {dst}: RMS error {relative_rms(error, truth):.2f}%"
    labels = "element (in units of its block's scale)", "error (same units)"
    return Chart(series, title, *labels, notes=lesson(SHAPES, shape))


_TITLE = "DynamicMxQuant's error, element by element"
PANEL = error_panel(chart, _TITLE, ("dst", "scale_alg", "dtype"), DTYPES, SHAPES)
