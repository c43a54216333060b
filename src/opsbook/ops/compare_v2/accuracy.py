"""CompareV2's error panel."""

import numpy as np

from ...hardware.dtypes import require_dtype
from ...text.spelling import Shape
from ..accuracy import Chart, error_panel, small
from .call import run
from .contract import A2_DTYPES
from .definition import reference


def chart(shape: Shape, dtype: str, mode: str) -> Chart:
    dtype = require_dtype("dtype", dtype, A2_DTYPES)
    top = {"float16": 15, "int64": 63}.get(dtype, 31)
    powers, operands, wrong = (
        np.linspace(top - 3, top, 13),
        np.random.default_rng(0).uniform(-1, 1, (2, *small(shape))),
        [],
    )
    for power in powers:
        a, b = (operands * 2.0**power).astype(dtype)
        wrong.append(100 * np.mean(run(a, b, mode) != reference(a, b, mode)))
    labels = f"Wrong answers: {dtype} {mode}", "operands are uniform within ±2^k; k (bits)", "wrong answers (%)"
    return Chart({"wrong": (powers, wrong)}, *labels, dots=False, limits={"ylim": (-4, 104)})


_TITLE = "CompareV2's wrong answers as the operands grow"
PANEL = error_panel(chart, _TITLE, ("dtype", "mode"), A2_DTYPES, shape="64,256", dtype="int32")
