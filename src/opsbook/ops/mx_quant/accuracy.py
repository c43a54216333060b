"""DynamicMxQuant's error panel."""

import numpy as np

from ...numerics import FORMATS, cast
from ...numerics.samples import sample
from ...text.spelling import Shape
from ..accuracy import Chart, as_float, error_panel, relative_rms, small, thinned
from .call import run
from .contract import DTYPES, Attributes, parse_dst
from .definition import dequantize, reference


def chart(
    shape: Shape,
    dtype: str,
    data: str,
    dst: str,
    scale_alg: int = Attributes.scale_alg,
    round_mode: str = Attributes.round_mode,
    block_size: int = Attributes.block_size,
) -> Chart:
    x, dst = as_float(sample(data, small(shape)), dtype), parse_dst(dst)
    (y, scale), truth = run(x, dst, scale_alg=scale_alg, round_mode=round_mode, block_size=block_size), reference(x)
    error = dequantize(y, scale, dst, block_size=block_size) - truth
    unit = dequantize(np.broadcast_to(cast(1.0, dst), y.shape), scale, dst, block_size=block_size)
    clipped = np.abs(truth) > FORMATS[dst].largest * unit
    series = {
        name: thinned((truth / unit)[chosen], (error / unit)[chosen])
        for name, chosen in (("in range", ~clipped), (f"saturated ({clipped.mean():.2%})", clipped))
    }
    title = f"{x.dtype.name} to {dst}: RMS error {relative_rms(error, truth):.2f}%"
    return Chart(series, title, "element (in units of its block's scale)", "error (same units)")


PANEL = error_panel(chart, "DynamicMxQuant's error, element by element", ("dst", "scale_alg"), DTYPES)
