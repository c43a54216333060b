"""The budget panel, into which a reader types code."""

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
