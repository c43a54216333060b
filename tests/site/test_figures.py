"""The panels whose figures were drawn when the book was built."""

import re

import pytest
from browsing import control, enter, panel, without_python
from playwright.sync_api import expect

from opsbook import ops

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["number_formats", *ops.__all__])
def test_each_control_changes_the_figure_which_is_fetched_on_demand(name, site, page):
    without_python(page)
    fetched = []
    page.on("request", lambda request: "/panels/" in request.url and fetched.append(request.url))
    page.goto(f"{site}book/{name}.html")
    form = page.locator("form[data-live=false]")
    expect(form).to_contain_text("make lab")
    assert len(fetched) == 1
    if name in ops.__all__:
        assert control(form, "shape").locator("option").count() > 2
        assert control(form, "dtype").locator("option").count() > 1
        expect(form).to_contain_text(re.compile(r"Of (the )?[\d,]+ "))
    for select in form.locator("select").all():
        options, start, seen = select.locator("option").all_inner_texts(), select.input_value(), set()
        for option in options:
            select.select_option(option)
            seen.add(form.locator(".opsbook-result").inner_html())
            form.locator("img").evaluate_all("all => Promise.all(all.map(image => image.decode()))")
        assert len(seen) == len(options) > 1
        select.select_option(start)
    assert page.problems == []


def test_a_link_from_before_there_were_shapes_shows_what_it_showed(site, page):
    without_python(page)
    page.goto(f"{site}book/mx_quant.html?dst=float4_e2m1&scale_alg=2&panel=mx_quant_error")
    form = panel(page, "mx_quant_error")
    expect(form).to_be_in_viewport()
    expect(form).to_contain_text("Shape [48, 3072]")
    assert "bfloat16 to float4_e2m1: RMS error 12.93%" in form.locator("img").get_attribute("alt")


def test_a_link_to_a_figure_that_was_not_drawn_says_so(site, page):
    without_python(page)
    page.goto(f"{site}book/compare_v2.html?shape=7,7&dtype=float16&mode=GT&panel=compare_v2_error")
    form = panel(page, "compare_v2_error")
    expect(form).to_contain_text("no figure for the link's shape, 7,7")
    expect(form).to_contain_text("L1, inferred from source")
    enter(form, shape="1,128")
    expect(form).not_to_contain_text("no figure")
