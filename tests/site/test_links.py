"""A panel's values in the address."""

import pytest
from browsing import SHARED, button, control, cpythons_answer, enter, panel, result, without_python
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_shared_link_restores_its_state(site, page):
    page.goto(site + SHARED.replace("bfloat16", "BF16"))
    form = panel(page, "mx_quant")
    expect(result(form)).to_contain_text("1,280 bytes into mxScaleQueue_")
    expect(control(form, "revision")).to_have_value("after")
    expect(form).to_be_in_viewport()
    enter(form, revision="latest", dtype="bfloat16")
    expect(result(form)).to_contain_text("Fits")
    assert page.url == site + SHARED.replace("after", "queue_fix")


@pytest.mark.parametrize("name", ["promote", "remainder", "remainder_error"])
def test_a_copied_link_opens_at_its_panel_marked(name, site, page):
    without_python(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{site}book/remainder.html#problems")
    values = "form => [...new FormData(form)]"
    sent = panel(page, name).evaluate(values)
    button(panel(page, name), "Copy link").click()
    expect(button(panel(page, name), "Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert "#" not in link

    theirs = page.context.new_page()
    theirs.goto(link)
    expect(panel(theirs, name).locator(".opsbook-title")).to_be_in_viewport()
    expect(theirs.locator("form.linked")).to_have_attribute("data-panel", name)
    assert panel(theirs, name).evaluate(values) == sent


def test_an_edit_drops_the_heading_and_back_undoes_the_edit(site, page):
    page.goto(f"{site}book/selu_grad.html")
    form, figures = panel(page, "selu_grad"), panel(page, "selu_grad_error")
    first, figure = cpythons_answer(form), figures.locator("img").get_attribute("src")
    page.locator("#problems > h2").hover()
    page.locator("#problems > h2 .headerlink").click()
    enter(figures, data="normal")
    enter(form, shape="77,3")
    expect(result(form)).to_contain_text("[77, 3]")
    assert "#" not in page.url

    page.go_back()
    assert page.url == f"{site}book/selu_grad.html"
    expect(control(form, "shape")).not_to_have_value("77,3")
    assert result(form).inner_html() == first
    expect(figures.locator("img")).to_have_attribute("src", figure)

    page.go_forward()
    expect(result(form)).to_contain_text("[77, 3]")
    page.goto(f"{site}book/glossary.html")
    page.go_back()
    expect(result(form)).to_contain_text("[77, 3]")
    expect(control(figures, "data")).to_have_value("normal")


def test_a_text_too_long_for_a_link_survives_a_reload_and_its_link_says_so(site, page):
    without_python(page)
    page.goto(f"{site}book/mx_quant.html")
    form = panel(page, "explain")
    sample = control(form, "text").input_value()
    pasted = "more of the log " * 500 + sample
    enter(form, text=pasted)
    expect(form).to_contain_text("too long for a link")
    assert len(page.url) < 200
    page.reload()
    expect(control(form, "text")).to_have_value(pasted)

    theirs = page.context.new_page()
    theirs.goto(page.url)
    expect(panel(theirs, "explain")).to_contain_text("so this is the sample")
    expect(control(panel(theirs, "explain"), "text")).to_have_value(sample)


def test_a_name_in_a_link_that_the_panel_lacks_is_pointed_out(site, page):
    without_python(page)
    page.goto(site + SHARED)
    expect(panel(page, "mx_quant").get_by_role("alert", include_hidden=True)).to_be_empty()
    page.goto(site + SHARED.replace("scale_alg", "scale-alg"))
    expect(panel(page, "mx_quant")).to_contain_text("cannot take the link's scale-alg")
