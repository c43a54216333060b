"""The budget panel, into which a reader types code."""

from urllib.parse import urlsplit

import pytest
from browsing import button, control, enter, panel, result, without_python
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
MINE = "buffers = lambda n: [Buffer('mine', n)]\nranges = {'n': range(99)}"


def test_code_is_kept_in_the_browser_and_never_in_a_link(site, page):
    page.goto(f"{site}book/budget.html?code=raise+SystemExit('linked')&budget.code=1/0&ub_size=245760")
    form = panel(page, "budget")
    code = control(form, "code")
    sample = code.input_value()
    expect(result(form)).to_contain_text("channels=233")
    enter(form, code=MINE.replace("99", "10**9"))
    expect(form).to_contain_text("past the limit")
    expect(form).not_to_contain_text("raise limit")
    enter(form, code=MINE, ub_size="64")
    expect(form).to_contain_text("n=65")
    assert page.url == f"{site}book/budget.html?ub_size=64"

    page.goto(f"{site}book/glossary.html")
    page.go_back()
    expect(result(form)).to_contain_text("n=65")
    expect(code).to_have_value(MINE)

    page.context.route("**/pyodide.asm.wasm", lambda route: route.abort())
    page.reload()
    expect(form).to_contain_text("Python could not load")
    expect(code).to_have_value(MINE)
    button(form, "Reset").click()
    expect(code).to_have_value(sample)
    page.reload()
    expect(code).to_have_value(sample)


def test_tab_indents_and_escape_leaves(site, page):
    without_python(page)
    page.goto(f"{site}book/budget.html")
    code = control(panel(page, "budget"), "code")
    code.fill("a\nb\n")
    code.press("Tab")
    expect(code).to_have_value("a\nb\n    ")
    code.press("ControlOrMeta+a")
    code.press("Tab")
    expect(code).to_have_value("    a\n    b\n        ")
    code.press("Shift+Tab")
    expect(code).to_have_value("a\nb\n    ")
    code.press("Escape")
    page.keyboard.press("Tab")
    expect(code).not_to_be_focused()
    expect(code).to_have_value("a\nb\n    ")


@pytest.fixture
def page_with_a_clock(browser):
    with browser.new_context() as context:  # a clock cannot be taken out again
        context.clock.install()
        yield context.new_page()


def test_an_endless_loop_is_stopped_and_named(site, page_with_a_clock):
    page = page_with_a_clock
    page.goto(f"{site}book/budget.html?ub_size=64")
    form = panel(page, "budget")
    result(form)
    enter(form, code="while True: pass")
    expect(form.locator("[aria-busy]")).to_be_attached()
    button(form, "Stop").click()
    expect(result(form)).to_contain_text("endless loop")

    button(form, "Run").click()
    page.clock.fast_forward(16_000)
    expect(result(form)).to_contain_text("no answer in 15 seconds. The likely cause is an endless loop")

    # Mending the code is enough.
    button(form, "Run").click()
    page.clock.fast_forward(2000)
    enter(form, code=MINE)
    expect(form).to_contain_text("n=65")


def test_a_pasted_list_is_kept_too(site, page):
    without_python(page)
    page.goto(f"{site}book/cases.html")
    form = panel(page, "cases")
    enter(form, text="my,list," * 500, revision="before")
    assert "list" not in page.url
    page.reload()
    expect(control(form, "text")).to_have_value("my,list," * 500)
    control(form, "text").press("Tab")
    expect(control(form, "text")).not_to_be_focused()


def test_two_tabs_each_keep_their_own_code(site, page):
    without_python(page)
    address = f"{site}book/budget.html"
    page.goto(address)
    enter(panel(page, "budget"), code="first = 1")
    second = page.context.new_page()
    second.goto(address)
    expect(control(panel(second, "budget"), "code")).to_have_value("first = 1")
    enter(panel(second, "budget"), code="second = 1")
    enter(panel(second, "budget"), code="second = 2")
    for tab, code in ((page, "first = 1"), (second, "second = 2")):
        tab.reload()
        expect(control(panel(tab, "budget"), "code")).to_have_value(code)

    # A new tab opens the code that was edited last, and offers the other.
    enter(panel(page, "budget"), code="first = 2")
    second.close()
    third = page.context.new_page()
    third.goto(address)
    form = panel(third, "budget")
    expect(control(form, "code")).to_have_value("first = 2")
    others = form.get_by_role("combobox", name="another tab")
    expect(others.locator("option")).to_have_count(2)
    others.select_option("second = 2")
    expect(control(form, "code")).to_have_value("second = 2")
    button(form, "Reset").click()
    page.reload()
    expect(control(panel(page, "budget"), "code")).to_have_value("first = 2")


def test_code_that_a_release_stored_opens_and_never_beside_the_samples_answer(site, page):
    without_python(page)
    key = f"opsbook {urlsplit(site).path}book/budget.html budget-code"
    page.evaluate("([key, code]) => localStorage.setItem(key, code)", [key, MINE])
    page.goto(f"{site}book/budget.html")
    form = panel(page, "budget")
    expect(control(form, "code")).to_have_value(MINE)
    assert "channels" not in form.locator(".opsbook-result").text_content()


def test_a_link_to_the_case_list_panel_shows_no_review_of_the_sample(site, page):
    page.goto(f"{site}book/cases.html?revision=before")
    form = panel(page, "cases")
    expect(form).to_contain_text("A link never holds its sender's text. What is above is the sample.")
    expect(result(form)).to_have_text("Paste the sender's list, or press Run to review the one above.")
    button(form, "Run").click()
    expect(result(form)).to_contain_text("judged")

    # The reader's own address is no link from someone else.
    enter(form, revision="after")
    page.reload()
    expect(result(form)).to_contain_text("judged")
    expect(form).not_to_contain_text("sender")
