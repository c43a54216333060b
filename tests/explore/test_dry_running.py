"""The dry-run panel, and a panel made of a dry-run function."""

import re
from html import unescape

import pytest
from widget_use import type_into, wait_until

from opsbook import DryRun, explore
from opsbook.explore.own_code import DRY_RUN_PANEL as PANEL
from opsbook.explore.own_code import names_defined_by
from opsbook.explore.panels import answer

SAMPLE = PANEL.examples["code"]
MENDED = SAMPLE.replace("launch(kernel, blocks)", "launch(kernel, ceil_div(n, share))")


def words(code, *, hunting=False, calls="300"):
    return unescape(re.sub("<[^>]*>", "", answer(PANEL, {"code": code, "calls": calls}, hunting=hunting).html))


def test_the_one_call_fits_and_the_hunt_finds_the_mistake():
    assert "Fits" in words(SAMPLE)
    found = words(SAMPLE, hunting=True, calls="")
    number, line = next((number, line) for number, line in enumerate(SAMPLE.splitlines(), 1) if '"mine"' in line)
    assert f"error (mine_wraps): Line {number}:" in found
    assert line.strip() in found
    # 48 cores take 8 elements each up to 384. One more makes a share 16, and leaves 23 cores past the end.
    assert "negate(n=385)" in found


def test_the_mended_kernel_has_no_finding_and_that_is_no_proof():
    assert "no error or warning in 300 calls. This is no proof" in words(MENDED, hunting=True)


def test_a_hunt_holds_the_calls_other_arguments():
    code = MENDED.replace('"n": 1_000_000', '"n": 8, "tile": 20_000')
    assert "ub_overflow" in words(code, hunting=True, calls="20")


@pytest.mark.parametrize(
    ("old", "new", "hunting", "message"),
    [
        ("function = negate", "", False, "Check the input: name the function"),
        ("call = ", "one = ", False, "Check the input: give the arguments of one call"),
        ("ranges = ", "values = ", True, "Check the input: give the values to hunt over"),
        ('call = {"n"', 'call = {"m"', False, "Check the input: negate: .* it takes n, tile, chip"),
        ("def kernel(core):", "def kernel(core)", False, "Error: SyntaxError.*line 9"),
        ("core.index * share", "core.index * shar", False, "Error: .*line 12: NameError"),
        ("core.index * share", "core.index * shar", True, "Error: .*line 12: NameError"),
        ("run = DryRun(chip)", "raise Rejected('too small')", False, "Refused: too small"),
        ("return run.launch", "run.launch", False, "Error: negate must return a Plan"),
    ],
)
def test_a_slip_in_the_code_is_named(old, new, hunting, message):
    assert re.match(message, words(SAMPLE.replace(old, new), hunting=hunting))


def test_the_widget_hunts_and_an_edit_withdraws_the_findings():
    widget = explore.panel("dry_run", calls=10**6)
    widget.buttons["Hunt"].click()
    wait_until(lambda: "mine_wraps" in widget.result.value)
    assert "so far" in widget.result.value
    type_into(widget, code=MENDED)
    assert "mine_wraps" not in widget.result.value
    wait_until(lambda: "Fits" in widget.result.value)


def test_a_dry_run_function_becomes_a_panel_with_a_slider():
    negate = names_defined_by(MENDED, DryRun=DryRun)["negate"]
    widget = explore.panel(negate, n=5000)
    assert widget.result.value == negate(5000)._repr_html_()
    assert widget.slider.value == 4096
    widget.controls["tile"].value = "20000"
    assert "ub_overflow" in widget.result.value
