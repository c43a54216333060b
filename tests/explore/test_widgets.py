"""nbval sees only the options that a notebook starts with, so these drive all the others."""

import threading
from typing import Literal

import ipywidgets
import numpy as np
import pytest
from widget_use import type_into, wait_until

from opsbook import Buffer, NotModelled, Plan, Rejected, explore
from opsbook.explore.widgets import PANELS
from opsbook.ops import mx_quant
from opsbook.search.links import STATIC_SITE

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


# The options that the other controls' starting values rule out, and what the refusal must say. All others must work.
REFUSED = {
    ("swiglu_quant", "chip", "310P"): "needs a 910B",
    ("compare_v2", "chip", "310P"): "modelled for the 910B",
    **{
        ("compare_v2", "dtype", dtype): "on the 910B"
        for dtype in ("bfloat16", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
    },
    **{
        (name, "chip", chip): why
        for name, why in (("mx_quant", "only on the 950"), ("remainder", "only the 950"), ("selu_grad", "only the 950"))
        for chip in ("910B", "910_93", "310P")
    },
    **{(name, "scale_alg", "2"): "must be 0 or 1" for name in ("mx_quant", "first_look", "mx_quant_error")},
    **{
        (name, "round_mode", mode): "must be rint"
        for name in ("mx_quant", "mx_quant_error")
        for mode in ("round", "floor")
    },
    ("infer_shape", "revision", "before"): "do not broadcast",
}
LABELS = ("Refused", "Not modelled", "Check the input", "Error")
QUICK = {"hunt": {"calls": 100}, "tune": {"flags": "--shape 64,256 --cores 2"}}


def refused(widget):
    return any(f"<b>{label}:</b>" in widget.result.value for label in LABELS)


@pytest.mark.parametrize("name", PANELS)
def test_every_option_of_every_control(name):
    widget = explore.panel(name, **QUICK.get(name, {}))
    first = widget.result.value
    assert not refused(widget)
    seen = {first}
    for key, control in widget.controls.items():
        start = control.value
        for value in getattr(control, "options", ()):
            control.value = value  # whatever the callback raises comes out here
            why = REFUSED.get((name, key, value))
            assert refused(widget) == bool(why), (key, value)
            assert not why or why in widget.result.value
            seen.add(widget.result.value)
        for value in () if isinstance(control, ipywidgets.Dropdown) else ("", "0", "2,64", "-1", "9" * 30, "<i>'\"&"):
            control.value = value
            assert "<i>" not in widget.result.value
            assert refused(widget) or "<i>" not in value
            seen.add(widget.result.value)
        control.value = start
    assert widget.result.value == first
    assert len(seen) > 2


def test_a_readers_function_becomes_a_panel():
    def add(n: int, tile=1024, dtype: Literal["float16", "float32"] = "float16", double_buffer=True):
        size = tile * {"float16": 2, "float32": 4}[dtype] + 0 // (n - 7)
        return Plan.of([Buffer("<x>", size, copies=1 + double_buffer)], view=n, tile=tile)

    widget = explore.panel(add, n=100_000)
    assert "4,096 of 253,952" in widget.result.value
    assert "<x>" not in widget.result.value
    for name, value, expected in (
        ("dtype", "float32", "8,192 of 253,952"),
        ("double_buffer", "false", "4,096 of 253,952"),
        ("tile", "63,489", "32 more than the UB"),
        ("n", "7", "ZeroDivisionError"),
        ("n", "", "n is needed"),
    ):
        widget.controls[name].value = value
        assert expected in widget.result.value


def test_a_reviewer_tries_a_patch():
    widget = explore.panel("mx_quant", shape="16777216x64", dtype="BF16", scale_alg=1, revision="after")
    for reserve, overruns in (("1024", True), ("8192", False)):
        widget.controls["reserve"].value = reserve
        assert ("buffer_overrun" in widget.result.value) is overruns
    plan = mx_quant.solve((16777216, 64), "bf16", "e4m3", scale_alg=1, revision="after", reserve=8192)
    assert widget.result.value == plan._repr_html_()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def buffers(n:", "SyntaxError"),
        ("x = 1", "define a function"),
        ("def buffers(n):\n    return 1 / 0\nranges = {'n': [1]}", "line 2: ZeroDivisionError"),
        ("buffers = list\nranges = {'n': range(10**9)}", "past the limit"),
        ("raise SystemExit", "SystemExit"),
        ("buffers = lambda n: [Buffer('x', n)]\nranges = {'n': [ub_size]}", "No overflow"),
    ],
)
def test_the_budget_snippet(code, message):
    assert message in explore.panel("budget", code=code).result.value


def test_the_form_appears_only_in_the_sites_build(monkeypatch):
    widget = explore.panel("infer_shape", shape='"><script>')
    assert "text/html" not in widget._repr_mimebundle_()
    monkeypatch.setenv(STATIC_SITE, "1")
    form = widget._repr_mimebundle_()["text/html"]
    assert 'name="outputs_shape"' in form
    assert "<script>" not in form


def test_the_real_activations():
    for layer in (2, 11, 28):
        x = explore.activations(layer)
        assert (x.shape, x.dtype.name) == ((48, 3072), "bfloat16")
        assert np.isfinite(x.astype(np.float32)).all()
    with pytest.raises(ValueError, match="layers 2, 11, 28"):
        explore.activations(3)


def halves(n: int = 64, tile: int = 32):
    if n % 2:
        raise Rejected("n must be even")
    if tile > 4096:
        raise NotModelled("no tile is that large")
    while n == 666:
        pass
    if n == 444:
        raise KeyboardInterrupt
    return Plan.of([Buffer("x", 4 * tile + 0 // n)], view=n, tile=tile)


@pytest.mark.parametrize(
    ("name", "values", "label"),
    [
        (halves, {"n": "7"}, "Refused"),
        (halves, {"n": "0"}, "Error"),
        (halves, {"n": "seven"}, "Check the input"),
        (halves, {"n": "8", "tile": "5000"}, "Not modelled"),
        ("mx_quant", {"chip": "910B"}, "Refused"),
        ("mx_quant", {"chip": "banana"}, "Error"),
        ("mx_quant", {"shape": "tall"}, "Check the input"),
        ("hunt", {"flags": "--colour red"}, "Check the input"),
        ("budget", {"code": "1 / 0"}, "Error"),
        ("budget", {"code": "x = 1"}, "Check the input"),
        ("budget", {"ub_size": "banana"}, "Check the input"),
    ],
)
def test_only_a_hosts_refusal_is_called_refused(name, values, label):
    assert f"<b>{label}:</b>" in explore.panel(name, **values).result.value


def test_an_interrupt_leaves_no_answer_for_other_values():
    widget = explore.panel(halves)
    assert "Fits" in widget.result.value and widget.curve.value
    with pytest.raises(KeyboardInterrupt):
        widget.controls["n"].value = "444"
    assert "no answer for these values" in widget.result.value
    assert not widget.curve.value


def test_stop_ends_an_endless_loop_and_mending_it_does_too():
    threads = threading.active_count()
    widget = explore.panel(halves)
    type_into(widget, n="666")
    assert "on its way" in widget.result.value
    assert not widget.curve.value
    widget.buttons["Stop"].click()
    assert "no answer for these values" in widget.result.value
    wait_until(lambda: threading.active_count() <= threads)

    widget.buttons["Run"].click()
    type_into(widget, n="4000")
    wait_until(lambda: "4000" in widget.result.value.replace(",", "") and threading.active_count() <= threads)
    assert widget.result.value == halves(4000)._repr_html_()


def test_a_stopped_search_keeps_what_it_found_and_says_so():
    widget = explore.panel("hunt", calls=10)
    type_into(widget, calls="5000000")
    wait_until(lambda: "of 5,000,000, so far" in widget.result.value)
    widget.buttons["Stop"].click()
    assert "what it had found so far" in widget.result.value
    assert "of 5,000,000" in widget.result.value
    assert widget.buttons["Stop"].disabled


def test_the_slider_stays_for_a_tile_that_has_no_plot():
    widget = explore.panel(halves)
    widget.controls["tile"].value = "5000"
    assert not widget.curve.value
    assert widget.slider.layout.display != "none"
    widget.controls["n"].value = "7"
    assert widget.slider.layout.display == "none"
