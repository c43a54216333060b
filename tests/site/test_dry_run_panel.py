"""The dry-run panel, in the page."""

import re

import pytest
from browsing import button, control, enter, panel, result, without_python
from playwright.sync_api import expect

from opsbook.explore.own_code import DRY_RUN_PANEL as PANEL

pytestmark = pytest.mark.slow
SAMPLE = PANEL.examples["code"]
MENDED = SAMPLE.replace("launch(kernel, blocks)", "launch(kernel, ceil_div(n, share))")


@pytest.fixture
def form(site, page):
    page.goto(f"{site}book/dry_run.html")
    return panel(page, "dry_run")


def test_a_hunt_finds_the_mistake_and_the_mended_code_survives_a_reload(form, page):
    expect(result(form)).to_contain_text("Fits")
    button(form, "Hunt").click()
    expect(result(form)).to_contain_text("negate(n=385)")
    expect(result(form)).to_contain_text('line 13: mine = run.uint32(min(share, n - start), "mine")')

    enter(form, code=MENDED)
    assert "mine_wraps" not in form.locator(".opsbook-result").text_content()
    enter(form, calls="100")
    expect(page).to_have_url(re.compile(r"dry_run\.html\?calls=100$"))
    page.reload()
    expect(control(form, "code")).to_have_value(MENDED)
    button(form, "Hunt").click()
    expect(result(form)).to_contain_text("no error or warning in 100 calls")
    assert page.problems == []


def test_stop_ends_a_hunt_with_what_it_found_and_ends_an_endless_loop(form):
    enter(form, calls="5000000")
    result(form)
    button(form, "Hunt").click()
    expect(form.locator(".opsbook-result")).to_contain_text(re.compile("so far.*mine_wraps", re.DOTALL))
    assert 0 < form.locator("progress").evaluate("bar => bar.value") < 1
    button(form, "Stop").click()
    expect(result(form)).to_contain_text(re.compile("^Stopped. This is what it had found.*mine_wraps", re.DOTALL))

    enter(form, code=SAMPLE.replace("run = DryRun(chip)", "while True: pass"))
    button(form, "Stop").click()
    expect(result(form)).to_contain_text("endless loop")
    button(form, "Reset").click()
    expect(result(form)).to_contain_text("Fits")


def test_a_hunt_finds_an_offset_that_wraps_past_two_to_the_32(form):
    code = MENDED.replace("core.index * share", 'run.uint32(core.index * share, "start")')
    enter(form, code=code.replace("range(1, 1_000_001)", "range(2**32, 2**40)"), calls="100")
    button(form, "Hunt").click()
    expect(result(form)).to_contain_text("start_wraps")
    assert int(re.search(r"negate\(n=(\d+)\)", result(form).inner_text())[1]) > 2**32


def test_each_line_number_is_level_with_its_line(site, page):
    without_python(page)
    page.goto(f"{site}book/dry_run.html")
    form = panel(page, "dry_run")
    box, numbers = control(form, "code"), form.locator(".opsbook-lines")
    box.fill("\n".join(["x = 1" + " " * 300] * 130))
    assert numbers.text_content().split() == [str(number) for number in range(1, 131)]
    box.evaluate("box => box.scrollTop = box.scrollHeight")
    level = "([box, numbers]) => box.scrollTop > 0 && box.scrollTop === numbers.scrollTop"
    page.wait_for_function(level, arg=[box.element_handle(), numbers.element_handle()])
    spacing = "one => [getComputedStyle(one).lineHeight, getComputedStyle(one).paddingTop]"
    assert box.evaluate(spacing) == numbers.evaluate(spacing)
