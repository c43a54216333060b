"""CompareV2's error panel: a map of the pairs that the 910B's routine answers wrongly."""

import numpy as np

from ....hardware.dtypes import require_dtype
from ....numerics.formats import Array
from ....text.display import Line, counted
from ....text.errors import NotModelled, Rejected
from ....text.spelling import Shape
from ... import error_panel as panel
from ...error_panel import ORANGE, PALE_BLUE, PALE_GREY, RED, CellKind, Chart, Map, so_many_are
from ..contract import A2_DTYPES, SYMBOLS, parse_mode
from ..definition import reference
from ..tiling import solve
from .call import run

ABOUT = (
    "Each square is one pair of values a and b, from the dtype's whole range. Its colour is the answer on the 910B, "
    "and a cross marks an answer that differs from NumPy's. Try int32 with GT, int64 with LE, and a float. "
    "The shape does not change the map, but has faults of its own, which are listed under it."
)
SHAPES = {
    "64,256": "many long rows.",
    "1,128": "one row, as in upstream's test.",
    "2,65": "two rows that end in a partial repeat.",
}
# A cell's index is its answer, plus 2 if that is wrong.
KINDS = (
    CellKind("says false, rightly", PALE_GREY),
    CellKind("says true, rightly", PALE_BLUE),
    CellKind("says false, wrongly", ORANGE, crossed=True),
    CellKind("says true, wrongly", RED, crossed=True),
)
_POWERS = {"int32": ("2³¹", "2³⁰"), "int64": ("2⁶³", "2⁶²")}  # the end of the range, and half of it


def _integers(dtype: str) -> list[tuple[float, str]]:
    """17 even steps over the whole range, with the labels of five."""
    whole, half = _POWERS[dtype]
    end = np.iinfo(dtype).max + 1
    labels = {-end: f"−{whole}", -end // 2: f"−{half}", 0: "0", end // 2: half, end - 1: f"{whole}−1"}
    values = [*range(-end, end, end // 8), end - 1]
    return [(value, labels.get(value, "")) for value in values]


def _floats(dtype: str) -> list[tuple[float, str]]:
    """The values that a comparison is most likely to get wrong."""
    largest = float(np.finfo(dtype).max)
    positive = [(0.0, "0"), (1.0, "1"), (largest, "65504" if dtype == "float16" else "3e38"), (np.inf, "Inf")]
    negative = [(-value, f"−{label}") for value, label in reversed(positive)]
    return [*negative, *positive, (np.nan, "NaN")]


def _random_operands(shape: Shape, dtype: str) -> Array:
    """Two tiles of random bits, so that every value of the dtype is as likely as any other."""
    rng = np.random.default_rng(0)
    return rng.integers(0, 256, (2, *panel.small(shape), np.dtype(dtype).itemsize), np.uint8).view(dtype)[..., 0]


def _map_caption(a: Array, b: Array, said: Array, wrong: Array, symbol: str) -> Line:
    words = f"Of {wrong.size:,} pairs, {so_many_are(int(wrong.sum()))} answered wrongly"
    if not wrong.any():
        return Line(f"{words}: the error is exactly 0.", "Map", "good")
    # The example is the wrong pair that is nearest to (0, 0).
    distance = np.abs(a.astype(np.float64)) + np.abs(b.astype(np.float64))
    at = np.argmin(np.where(wrong, distance, np.inf))
    answer = "true" if said.flat[at] else "false"
    return Line(
        f"{words}. For example, it says that {a.flat[at]:,} {symbol} {b.flat[at]:,} is {answer}.", "Map", "error"
    )


def _tile_caption(shape: Shape, dtype: str, mode: str) -> list[Line]:
    a, b = _random_operands(shape, dtype)
    wrong = int(np.count_nonzero(run(a, b, mode) != reference(a, b, mode)))
    count = f"Of {counted(a.size, 'random pair')}, {so_many_are(wrong)} wrong because of the values."
    try:
        findings = solve(shape, dtype, mode).findings
    except (Rejected, NotModelled) as error:
        return [panel.input_line(SHAPES, shape, count), Line(str(error), "Shape not checked", "warning")]
    if not findings:
        return [panel.input_line(SHAPES, shape, f"{count} This shape adds no known fault of its own.")]
    faults = [Line(finding.message, "", finding.severity) for finding in findings]
    return [panel.input_line(SHAPES, shape, f"{count} That leaves out the faults of this shape:"), *faults]


def chart(shape: Shape, dtype: str, mode: str) -> Chart:
    dtype, mode = require_dtype("dtype", dtype, A2_DTYPES), parse_mode(mode)
    labelled = _integers(dtype) if dtype in _POWERS else _floats(dtype)
    values = np.array([value for value, _ in labelled], dtype)
    a, b = np.meshgrid(values, values)
    said = run(a, b, mode)
    wrong = said != reference(a, b, mode)

    ticks = [label for _, label in labelled]
    picture = Map(f"a {SYMBOLS[mode]} b in {dtype}, on the 910B", "a", "b", ticks, said + 2 * wrong, KINDS)
    return Chart(picture, [_map_caption(a, b, said, wrong, SYMBOLS[mode]), *_tile_caption(shape, dtype, mode)])


PANEL = panel.error_panel(
    chart,
    "The pairs that CompareV2 answers wrongly",
    about=ABOUT,
    prerendered=("dtype", "mode"),
    dtypes=A2_DTYPES,
    shapes=SHAPES,
    dtype="int32",
)
