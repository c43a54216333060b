"""What the browser tests do with a panel."""

from playwright.sync_api import expect

from opsbook.explore import panels
from opsbook.explore.widgets import PANELS

DESKTOP = {"width": 1280, "height": 720}
NO_PYTHON_IF_ASKED = (
    "if (location.host && localStorage.withoutPython) Worker = class { postMessage() {} terminate() {} }"
)
PHONE = {"width": 390, "height": 800}
SHARED = "book/mx_quant.html?shape=4096,3584&dtype=bfloat16&dst=float8_e4m3fn&scale_alg=1&revision=after"


def panel(page, name):
    return page.locator(f"form[data-panel={name}]")


def result(form):
    """Waits for the answer to the latest change."""
    expect(form).to_have_attribute("data-state", "ready")
    expect(form.locator(".opsbook-result[aria-busy]")).to_have_count(0)
    return form.locator(".opsbook-result")


def control(form, name):
    return form.get_by_label(name, exact=True)


def button(form, name):
    return form.get_by_role("button", name=name)


def enter(form, **values):
    for name, value in values.items():
        field = control(form, name)
        if not field.is_visible():
            form.locator("summary").first.click()
        (field.select_option if field.evaluate("e => e.tagName") == "SELECT" else field.fill)(value)


def cpythons_answer(form):
    """For the form's values, as the browser would write it."""
    values = form.evaluate("form => Object.fromEntries(new FormData(form))")
    expected = panels.answer(PANELS[form.get_attribute("data-panel")], values)
    assert expected.ok, expected.html
    parse = "html => Object.assign(document.createElement('div'), {innerHTML: html}).innerHTML"
    return form.page.evaluate(parse, expected.html)


def without_python(page):
    """For a test that needs no answer: Python stays loading, and takes no time."""
    page.evaluate("localStorage.withoutPython = true")
