"""Long searches in the page."""

import re

import pytest
from browsing import button, control, enter, panel, result
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_long_hunt_shows_progress_shares_python_and_stops(site, page):
    page.goto(f"{site}book/hunt.html")
    hunt, sweep = panel(page, "hunt"), panel(page, "sweep")
    result(hunt)
    enter(hunt, calls="5000000")
    found = hunt.locator(".opsbook-result")
    expect(found).to_contain_text("of 5,000,000, so far")
    page.wait_for_function("bar => bar.value > 0 && bar.value < 1", arg=hunt.locator("progress").element_handle())

    enter(sweep, flags="--shape 1..7,64 --dtype bf16")
    expect(result(sweep)).to_contain_text("7 calls")

    button(hunt, "Stop").click()
    expect(hunt).to_contain_text("Stopped. This is what it had found")
    expect(found).to_contain_text("so far")
    expect(button(hunt, "Run")).to_be_visible()
    partial = found.inner_html()
    enter(sweep, flags="--shape 1..9,64 --dtype bf16")
    expect(result(sweep)).to_contain_text("9 calls")
    assert found.inner_html() == partial

    # A finding's link opens the operator's panel on it.
    message = found.locator("div", has_text=re.compile(r"^(error|warning) \(")).first.inner_text().split(": ", 1)[1]
    found.get_by_role("link").first.click()
    form = panel(page, "compare_v2")
    expect(result(form)).to_contain_text(message)
    expect(control(form, "dtype")).to_have_value("int64")
    expect(form).to_be_in_viewport()
    assert page.problems == []
