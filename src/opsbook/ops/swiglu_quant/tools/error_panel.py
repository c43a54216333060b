"""SwigluQuant's error panel."""

import numpy as np

from ....text.display import Line
from ....text.errors import Rejected
from ....text.spelling import Shape
from ...error_panel import Chart, as_float, error_panel, lesson, relative_rms, small_sample
from ..contract import DTYPES
from ..definition import reference
from .call import run
from .checking import VARIANTS

SHAPES = {
    "48,3072": "1,536 outputs share each row's scale.",
    "48,64": "short rows. Among 32 outputs, the maximum is at most 5.7 times the RMS.",
    "8,12288": "long rows, with more room for an outlier. The real activations only repeat to fill them.",
}


def chart(shape: Shape, dtype: str, data: str, input_scale: float = 1) -> Chart:
    if input_scale == 0 or not np.isfinite(input_scale):
        raise Rejected(f"input_scale must be finite and not 0, or no row has a relative error; it is {input_scale:g}")
    x = as_float(small_sample(data, shape) * input_scale, dtype)
    results, truth = {"kernel": run(x), "float16 golden": VARIANTS["float16_golden"](x)}, reference(x)
    peak = np.abs(truth).max(axis=-1) / np.sqrt(np.square(truth).mean(axis=-1))
    series = {name: (peak, relative_rms(y * s[..., None] - truth, truth, -1)) for name, (y, s) in results.items()}
    notes = lesson(SHAPES, shape)
    if lost := np.count_nonzero(np.isnan(peak)):
        why = f"in {x.dtype.name} at this input_scale, {lost:,} of {peak.size:,} rows are all 0, or hold Inf or NaN."
        notes.append(Line(why, "No relative error", "warning"))
    labels = f"Error of each row: {x.dtype.name}, {data}", "row's maximum / its RMS", "RMS error (% of the row's RMS)"
    return Chart(series, *labels, unit="%", notes=notes)


PANEL = error_panel(chart, "SwigluQuant's error, row by row", ("dtype", "data"), DTYPES, SHAPES)
