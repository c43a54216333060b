"""CompareV2's error panel."""

import numpy as np

from ....hardware.dtypes import require_dtype
from ....text.display import Line
from ....text.errors import NotModelled, Rejected
from ....text.spelling import Shape
from ...error_panel import Chart, error_panel, lesson, small
from ..contract import A2_DTYPES
from ..definition import reference
from ..tiling import solve
from .call import run

SHAPES = {
    "64,256": "many long rows, which in the wider dtypes outgrow the UB.",
    "1,128": "one row, as in upstream's test.",
    "2,65": "rows that end in a partial repeat.",
}


def _shape_faults(shape: Shape, dtype: str, mode: str) -> list[Line]:
    left_out = "the plot counts only the faults that depend on values. It leaves out the shape faults"
    try:
        findings = solve(shape, dtype, mode).findings
    except (Rejected, NotModelled) as error:
        return [Line(f"{left_out}, and solve has no plan for this call: {error}", "Not plotted", "warning")]
    if not findings:
        return [Line(f"{left_out}; solve finds none in this call.", "Not plotted", "note")]
    listed = [Line(found.message, f"{found.severity} ({found.kind})", found.severity) for found in findings]
    return [Line(f"{left_out}, so 0% is no pass. For this call, solve finds:", "Not plotted", "warning"), *listed]


def chart(shape: Shape, dtype: str, mode: str) -> Chart:
    dtype = require_dtype("dtype", dtype, A2_DTYPES)
    top = {"float16": 15, "int64": 63}.get(dtype, 31)
    operands = np.random.default_rng(0).uniform(-1, 1, (2, *small(shape)))
    powers, wrong = np.linspace(top - 3, top, 13), []
    for power in powers:
        a, b = (operands * 2.0**power).astype(dtype)
        wrong.append(100 * np.mean(run(a, b, mode) != reference(a, b, mode)))
    return Chart(
        {"wrong answers": (powers, wrong)},
        f"{dtype} {mode} {list(shape)}, without shape faults",
        "operands are uniform within ±2^k; k (bits)",
        "wrong answers (%)",
        dots=False,
        unit="%",
        spanning=(0, 100),
        notes=[*lesson(SHAPES, shape), *_shape_faults(shape, dtype, mode)],
    )


_TITLE = "CompareV2's wrong answers as the operands grow"
PANEL = error_panel(chart, _TITLE, ("dtype", "mode"), A2_DTYPES, SHAPES, dtype="int32")
