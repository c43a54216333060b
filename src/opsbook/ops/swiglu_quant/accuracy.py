"""SwigluQuant's error panel."""

import numpy as np

from ...numerics.samples import sample
from ...text.spelling import Shape
from ..accuracy import Chart, as_float, error_panel, relative_rms, small, thinned
from .call import run
from .contract import DTYPES
from .definition import reference
from .judging import VARIANTS


def chart(shape: Shape, dtype: str, data: str, input_scale: float = 1) -> Chart:
    x = as_float(sample(data, small(shape)) * input_scale, dtype)
    results, truth = {"kernel": run(x), "float16 golden": VARIANTS["float16_golden"](x)}, reference(x)
    peak = np.abs(truth).max(axis=1) / np.sqrt(np.square(truth).mean(axis=1))
    series = {name: thinned(peak, relative_rms(y * s[:, None] - truth, truth, 1)) for name, (y, s) in results.items()}
    title = f"Error of each row: {dtype}, {data}"
    return Chart(series, title, "row's maximum / its RMS", "RMS error (% of the row's RMS)")


PANEL = error_panel(chart, "SwigluQuant's error, row by row", ("dtype", "data"), DTYPES)
