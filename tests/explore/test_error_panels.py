"""The error panels keep their extremes, and say what they leave out."""

import base64
import re
from html import unescape
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest

from opsbook import explore
from opsbook.explore.charts import image_tag
from opsbook.explore.numeric import CHARTS
from opsbook.explore.points import SERIES_COLOURS, Points
from opsbook.ops import compare_v2
from opsbook.ops.error_panel import Chart

pytestmark = pytest.mark.filterwarnings("error")
ERROR_PANELS = [name for name in CHARTS if name != "cast"]


def shown(name, **values):
    return explore.panel(name, **values).result.value


def words(html):
    return unescape(re.sub("<[^>]*>", "", html))


def marks(html, number):
    """Where the figure has a mark of a series, in pixels."""
    svg = ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]*)', html)[1]))
    steps = "".join(path.get("d") for path in svg if path.get("stroke") == SERIES_COLOURS[number])
    return np.array(re.findall(r"M([\d.]+) ([\d.]+)", steps), float)


def test_one_point_among_many_is_drawn_and_sets_the_axis():
    x, y = np.random.default_rng(0).random((2, 100_000))
    x[77_777], y[77_777] = 0.5, 1e9
    chart = Chart({"a": (x, y)}, "<t>", "x", "y")
    drawn = marks(image_tag(chart, {"a": Points.of(x, y, None, None)}, "alt"), 0)
    ((across, height),) = drawn[drawn[:, 1] < drawn[:, 1].max()]
    assert across == pytest.approx((drawn[:, 0].min() + drawn[:, 0].max()) / 2, abs=2)
    assert 38 < height < 60
    assert len(drawn) < 1000


def test_remainder_states_its_worst_and_its_count():
    assert "2,900 points; the worst is 9.73e+07% of y" in words(shown("remainder_error", dtype="bfloat16"))


def test_selu_grad_states_the_worst_of_all_its_points():
    assert "after: 147,456 points; the worst is 1,930 ulp" in words(shown("selu_grad_error", dtype="float16"))


def test_equal_series_do_not_cover_each_other():
    html = shown("selu_grad_error", dtype="float32")
    before, after = marks(html, 0), marks(html, 1)
    assert before[:, 0].max() < after[:, 0].min()
    assert before[:, 1].min() == after[:, 1].min()


@pytest.mark.parametrize(("shape", "dtype"), [("64,256", "float16"), ("2,65", "int64"), ("300,64", "float16")])
def test_compare_v2_shows_the_faults_that_it_leaves_out(shape, dtype):
    text = words(shown("compare_v2_error", shape=shape, dtype=dtype, mode="GT"))
    findings = compare_v2.solve(shape, dtype, "GT").findings
    assert findings
    assert all(finding.message in text for finding in findings)
    assert "leaves out the shape faults" in text


@pytest.mark.parametrize("scale", ["0", "-0.0", "nan", "inf", "-inf"])
def test_a_scale_that_leaves_nothing_to_plot_is_refused(scale):
    html = shown("swiglu_quant_error", input_scale=scale)
    assert "Refused: input_scale" in words(html)
    assert "<img" not in html


@pytest.mark.parametrize("scale", ["1e30", "1e-30", "1e300"])
def test_a_scale_that_leaves_the_dtype_is_explained(scale):
    assert "48 of 48 rows are all 0, or hold Inf" in words(
        shown("swiglu_quant_error", dtype="float16", input_scale=scale)
    )


def test_the_rows_that_a_golden_loses_are_counted():
    a, b = np.hsplit((explore.activations(11).astype(np.float32) * 300).astype(ml_dtypes.bfloat16).astype(float), 2)
    with np.errstate(over="ignore"):
        overflowing = (np.abs(a / (1 + np.exp(-a)) * b) >= 65520).any(axis=1).sum()
    assert f"{overflowing} NaN (on the top edge)" in words(shown("swiglu_quant_error", input_scale=300))


@pytest.mark.parametrize("name", ERROR_PANELS)
def test_an_error_plot_follows_any_shape_and_dtype(name):
    widget = explore.panel(name, shape="4,64")
    images = {widget.result.value}
    for control, value in (("shape", "（8，128）"), ("dtype", "float16")):
        widget.controls[control].value = value
        images.add(widget.result.value)
    assert len(images) == 3
    assert all("<img alt=" in image for image in images)
    assert "Shape [8, 128]" in widget.result.value


def test_the_mx_panels_rms_error():
    x = explore.activations(11).astype(np.float64).reshape(-1, 32)
    scale = np.exp2(np.floor(np.log2(np.abs(x).max(axis=1, keepdims=True))) - 8)
    error = (x / scale).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn) * scale - x
    assert (
        f"RMS error {100 * np.linalg.norm(error) / np.linalg.norm(x):.2f}%"
        in explore.panel("mx_quant_error").result.value
    )


def test_the_swiglu_panels_rms_error():
    a, b = np.hsplit(explore.activations(11).astype(np.float64), 2)
    v = a / (1 + np.exp(-a)) * b
    step = np.abs(v).max(axis=1, keepdims=True) / 127
    expected = 100 * np.linalg.norm(np.rint(v / step) * step - v, axis=1) / np.linalg.norm(v, axis=1)
    _, plotted = CHARTS["swiglu_quant_error"].function((48, 3072), "bfloat16", "smollm2").series["kernel"]
    np.testing.assert_allclose(plotted, expected, rtol=1e-3)
