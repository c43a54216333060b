"""The error panels open on their finding, say it in words, and keep their extremes. Every control changes them."""

import base64
import itertools
import re
import warnings
from functools import cache
from html import unescape
from xml.etree import ElementTree

import ipywidgets
import ml_dtypes
import numpy as np
import pytest

from opsbook import Rejected, explore
from opsbook.explore.charts import image_tag
from opsbook.explore.numeric import CHARTS
from opsbook.ops import compare_v2, swiglu_quant
from opsbook.ops.error_panel import BLACK, BLUE, RED, Axis, Graph, Map, Series, number, sample_for
from opsbook.ops.params import arguments

pytestmark = pytest.mark.filterwarnings("error")
ERROR_PANELS = [name for name in CHARTS if name != "cast"]


def shown(name, **values):
    return explore.panel(name, **values).result.value


def words(html):
    return unescape(re.sub("<[^>]*>", "", html))


def chart_of(name, **texts):
    panel = CHARTS[name]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return panel.function(**arguments(panel.params, panel.examples | texts))


def series_of(graph, label):
    return next(series for series in graph.series if series.label == label)


def marks(html, colour):
    """Where the figure has a mark of this colour, in pixels. The legend's, which comes last, is left out."""
    svg = ElementTree.fromstring(base64.b64decode(re.search('base64,([^"]*)', html)[1]))
    steps = [path.get("d") for path in svg if path.get("stroke") == colour][:-1]
    return np.array(re.findall(r"M([\d.]+) ([\d.]+)", "".join(steps)), float)


@cache
def substance(name, texts):
    """What is plotted, with no title or label that merely repeats a control. None if the values are refused."""
    try:
        chart = chart_of(name, **dict(texts))
    except Rejected:
        return None
    if isinstance(chart.picture, Map):  # a tile's shape shows in its caption's counts
        counts = re.search(r"Of [\d,]+ random pairs", chart.caption[1].body)[0]
        return chart.picture.cells.tobytes(), tuple(chart.picture.ticks), counts
    every = [series for graph in chart.picture for series in graph.series]
    return hash(b"".join(np.asarray([series.x, series.y], float).tobytes() for series in every))


@pytest.mark.parametrize("name", CHARTS)
def test_every_choice_of_every_control_changes_what_is_plotted_from_the_opening(name):
    start = CHARTS[name].examples | ({"dst": "float4_e2m1"} if name == "mx_quant_error" else {})
    typed_in = {"input_scale": ("1", "4", "0.01"), "block_size": ("32", "64", "128")}
    for param in CHARTS[name].params:
        choices = param.choices or typed_in[param.name]
        plotted = [substance(name, tuple((start | {param.name: choice}).items())) for choice in choices]
        drawn = [one for one in plotted if one is not None]
        assert len(set(drawn)) == len(drawn) > 1, param.name


@pytest.mark.parametrize("name", CHARTS)
def test_no_two_figures_on_the_site_plot_the_same(name):
    panel = CHARTS[name]
    controls = [param for param in panel.params if param.name in panel.prerendered]
    states = {}
    for choices in itertools.product(*(param.choices for param in controls)):
        texts = tuple(zip((param.name for param in controls), choices, strict=True))
        if (plotted := substance(name, texts)) is not None:
            states.setdefault(plotted, []).append(texts)
    for same in states.values():
        for texts in same if len(same) > 1 else ():
            said = " ".join(line.body for line in chart_of(name, **dict(texts)).caption)
            assert "the same" in said, same


@pytest.mark.parametrize("name", CHARTS)
def test_words_stand_above_the_plot_and_below_it(name):
    widget = explore.panel(name)
    *above, result = (child.value for child in widget.children if isinstance(child, ipywidgets.HTML))
    _, below = result.split("<img")
    assert re.search(r"\b([Tt]ry|Compare)\b", words("".join(above)))
    assert re.search(r"Of (the )?[\d,]+ ", below)


def test_one_point_among_many_is_drawn_and_sets_the_axis():
    x, y = np.random.default_rng(0).random((2, 100_000))
    x[77_777], y[77_777] = 0.5, 1e9
    html = image_tag([Graph("<t>", Axis("x"), Axis("y"), [Series("a", x, y)])])
    drawn = marks(html, BLUE)
    ((across, height),) = drawn[drawn[:, 1] < drawn[:, 1].max()]
    assert across == pytest.approx((drawn[:, 0].min() + drawn[:, 0].max()) / 2, abs=2)
    assert 36 < height < 60
    assert len(drawn) < 1000
    assert "<t>" not in html


def test_what_an_axis_cannot_hold_is_drawn_beyond_all_that_it_can():
    series = [Series("a", [1, 2, 3, 4, 5], [1, 10, 0, np.inf, np.nan])]
    one, ten, zero, inf, nan = marks(image_tag([Graph("t", Axis("x"), Axis("y", "log10"), series)]), BLUE)[:, 1]
    assert zero > one > ten > inf == nan


@pytest.mark.parametrize("name", ["swiglu_quant_error", "remainder_error", "selu_grad_error", "mx_quant_error"])
def test_the_ring_is_around_the_largest_error(name):
    for graph in chart_of(name).picture:
        *others, ring = graph.series
        assert ring.colour == BLACK
        assert abs(ring.y[0]) == np.abs(np.concatenate([series.y for series in others])).max()


@pytest.mark.parametrize(
    ("value", "text"),
    [(1930.2, "1,930"), (0.60921, "0.609"), (1.0, "1"), (2.4e-5, "0.000024"), (3e12, "3e+12"), (-np.inf, "-Inf")],
)
def test_a_number_in_a_sentence(value, text):
    assert number(value) == text


def test_remainder_shows_the_formula_failing_and_says_that_the_kernel_is_exact():
    html = shown("remainder_error", dtype="bfloat16")
    assert re.search(r"Of 2,900 results, [\d,]+ are wrong. The largest error is 97[23],\d+ times y", words(html))
    assert "Kernel: Of 2,900 results, none is wrong: every error is exactly 0." in words(html)
    assert marks(html, BLUE)[:, 1].min() > marks(html, RED)[:, 1].max()  # under the formula's zeros, not over them


def test_selu_grad_states_the_worst_of_all_its_points():
    text = words(shown("selu_grad_error", dtype="float16"))
    assert re.search(r"After: Of 147,456 results, .* The largest error is 1,930 ulp, where o is -1.758", text)


def test_selu_grad_draws_both_revisions_to_one_scale_and_says_when_they_agree():
    before, after = chart_of("selu_grad_error", dtype="float16").picture
    assert max(before.y.includes) == after.series[-1].y[0]
    assert "The same before and after" in words(shown("selu_grad_error", dtype="float32"))


def test_compare_v2_marks_the_pairs_whose_difference_wraps():
    picture = chart_of("compare_v2_error", dtype="int32", mode="GT").picture
    values = [*range(-(2**31), 2**31, 2**28), 2**31 - 1]
    # A difference of exactly -2^31 fits, and of 2^31 does not.
    expected = [[not -(2**31) <= a - b < 2**31 for a in values] for b in values]
    assert [[picture.kinds[kind].crossed for kind in row] for row in picture.cells] == expected
    assert "it says that 0 > -2,147,483,648 is false" in words(shown("compare_v2_error"))


def test_compare_v2_says_when_no_pair_is_wrong():
    assert "none is answered wrongly: the error is exactly 0" in words(shown("compare_v2_error", dtype="float32"))


@pytest.mark.parametrize(("shape", "dtype"), [("64,256", "float16"), ("2,65", "int64"), ("300,64", "float16")])
def test_compare_v2_shows_the_faults_that_it_leaves_out(shape, dtype):
    text = words(shown("compare_v2_error", shape=shape, dtype=dtype, mode="GT"))
    findings = compare_v2.solve(shape, dtype, "GT").findings
    assert findings
    assert all(finding.message in text for finding in findings)
    assert "leaves out the faults of this shape" in text


def test_swiglu_opens_on_a_golden_that_fails_a_correct_kernel():
    (graph,) = chart_of("swiglu_quant_error").picture
    assert min(series_of(graph, "golden, where the test fails").y) > graph.limit.height
    assert max(series_of(graph, "kernel").y) < graph.limit.height / 100
    assert "The test fails: Of 48 rows, 1 fails: the two scales" in words(shown("swiglu_quant_error"))
    assert "The test passes" in words(shown("swiglu_quant_error", data="uniform"))


@pytest.mark.parametrize(("data", "factor"), [("heavy_tailed", 1), ("smollm2", 0.02), ("normal", 4), ("normal", 100)])
def test_swiglu_counts_the_rows_that_upstreams_test_fails(data, factor):
    x = (sample_for("float16", data, (48, 3072)) * factor).astype(np.float16)
    golden = swiglu_quant.VARIANTS["float16_golden"]
    failing = sum(not swiglu_quant.upstream_accepts(swiglu_quant.run(row), golden(row)) for row in x[:, None])
    text = words(shown("swiglu_quant_error", dtype="float16", data=data, input_scale=factor))
    assert f"Of 48 rows, {failing} fail" in text


@pytest.mark.parametrize("scale", ["0", "-0.0", "nan", "inf", "-inf"])
def test_a_scale_that_leaves_nothing_to_plot_is_refused(scale):
    html = shown("swiglu_quant_error", input_scale=scale)
    assert "Refused: input_scale" in words(html)
    assert "<img" not in html


@pytest.mark.parametrize(("scale", "rows"), [("1e30", 48), ("1e-30", 48), ("1e300", 48), ("2000", 1)])
def test_a_scale_that_leaves_the_dtype_is_explained(scale, rows):
    text = words(shown("swiglu_quant_error", dtype="float16", input_scale=scale))
    assert f"{rows} of 48 rows are all 0, or hold Inf" in text


def test_the_rows_that_a_golden_loses_are_counted():
    a, b = np.hsplit((explore.activations(11).astype(np.float32) * 300).astype(ml_dtypes.bfloat16).astype(float), 2)
    with np.errstate(over="ignore"):
        overflowing = (np.abs(a / (1 + np.exp(-a)) * b) >= 65520).any(axis=1).sum()
    assert f"Golden: It overflows in {overflowing} rows" in words(shown("swiglu_quant_error", input_scale=300))


def test_the_swiglu_panels_errors():
    x = explore.activations(11)
    a, b = np.hsplit(x.astype(np.float64), 2)
    exact = np.abs(a / (1 + np.exp(-a)) * b).max(axis=1) / 127
    _, golden = swiglu_quant.VARIANTS["float16_golden"](x)
    expected = np.abs(golden - exact) / (1e-4 + 1e-4 * exact)
    passing, failing, *_ = chart_of("swiglu_quant_error").picture[0].series
    np.testing.assert_allclose(np.sort([*passing.y, *failing.y]), np.sort(expected))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_digits_added_to_the_activations_round_away_and_are_owned_up_to(dtype):
    filled = sample_for(dtype, "smollm2", (48, 3072))
    np.testing.assert_array_equal(filled.astype(ml_dtypes.bfloat16), explore.activations(11))
    assert np.mean(filled.astype(dtype) != explore.activations(11).astype(dtype)) > 0.8
    assert f"the further digits of {dtype} are random" in words(shown("mx_quant_error", dtype=dtype))
    assert "further digits" not in words(shown("mx_quant_error", dtype=dtype, data="normal"))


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


def test_the_mx_panels_rms_error_and_its_count_of_clamped_elements():
    x = explore.activations(11).astype(np.float64).reshape(-1, 32)
    scale = np.exp2(np.floor(np.log2(np.abs(x).max(axis=1, keepdims=True))) - 8)
    error = (x / scale).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn) * scale - x
    html = shown("mx_quant_error")
    assert f"RMS error {100 * np.linalg.norm(error) / np.linalg.norm(x):.2f}%" in html
    assert f"{np.sum(np.abs(x / scale) > 448):,} are clamped to ±448" in html
    assert "none is clamped" in shown("mx_quant_error", scale_alg=1)


@pytest.mark.parametrize(
    ("mode", "results"),
    [("rint", (4, 4, -4)), ("round", (4, 6, -6)), ("floor", (3, 4, -6)), ("trunc", (3, 4, -4))],
)
def test_the_casts_examples_tell_the_round_modes_apart(mode, results):
    expected = "3.5 becomes {}, 5 becomes {} and -5 becomes {}.".format(*results)
    assert expected in words(shown("cast", dst="float4_e2m1", round_mode=mode))


def test_the_cast_says_what_becomes_of_a_value_that_is_too_large():
    assert "becomes 448 if the cast saturates (stops at the end), and NaN if not" in shown("cast", dst="float8_e4m3fn")
    assert "becomes 6, whether or not" in shown("cast", dst="float4_e2m1")
