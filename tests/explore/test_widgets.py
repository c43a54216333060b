"""nbval sees only the options that a notebook starts with, so these drive all the others."""

import ipywidgets
import numpy as np
import pytest

from opsbook import explore
from opsbook.explore.panels import STATIC_SITE
from opsbook.explore.widgets import PANELS
from opsbook.ops import mx_quant

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("name", PANELS)
def test_every_option_of_every_control(name):
    widget = explore.panel(name)
    first = widget.result.value
    assert "Refused" not in first
    seen = {first}
    for control in widget.controls.values():
        start = control.value
        typed = [] if isinstance(control, ipywidgets.Dropdown) else ["", "0", "2,64", "-1", "9" * 30, "<i>'\"&"]
        for value in [*getattr(control, "options", ()), *typed]:
            control.value = value  # whatever the callback raises comes out here
            assert widget.result.value.startswith(("<div", "<img alt="))
            assert "<i>" not in widget.result.value
            seen.add(widget.result.value)
        control.value = start
    assert widget.result.value == first
    assert len(seen) > 2


@pytest.mark.parametrize("name", [name for name, panel in PANELS.items() if panel.prerendered and name != "cast"])
def test_an_error_plot_follows_shape_and_dtype(name):
    widget = explore.panel(name, shape="4,64")
    images = {widget.result.value}
    for control, value in (("shape", "（8，128）"), ("dtype", "float16")):
        widget.controls[control].value = value
        images.add(widget.result.value)
    assert len(images) == 3
    assert all(image.startswith("<img") for image in images)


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
