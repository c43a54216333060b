"""The built site, in Chromium."""

import pytest
from playwright.sync_api import expect
from released import surface
from support import ROOT

from opsbook.explore import panels
from opsbook.explore.planning import PANELS

pytestmark = pytest.mark.slow
PAGES = sorted(path.stem for path in (ROOT / "book").iterdir() if path.suffix in (".md", ".ipynb"))
SHARED = "book/mx_quant.html?shape=4096,3584&dtype=bfloat16&dst=float8_e4m3fn&scale_alg=1&revision=after"


def panel(page, name):
    return page.locator(f"form[data-panel={name}]")


def result(form):
    """Waits for the answer to the latest change."""
    expect(form).to_have_attribute("data-state", "ready")
    expect(form.locator(".opsbook-result")).not_to_have_attribute("aria-busy", "true")
    return form.locator(".opsbook-result")


def enter(form, **values):
    for name, value in values.items():
        control = form.get_by_label(name, exact=True)
        (control.select_option if control.evaluate("e => e.tagName") == "SELECT" else control.fill)(value)


@pytest.mark.parametrize("name", PAGES)
def test_every_page_loads_cleanly_at_phone_width(name, site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}book/{name}.html")
    for form in page.locator("form[data-live=true]").all():
        result(form)
    for formula in page.locator("article .math").all():
        expect(formula.locator("mjx-container")).to_be_attached()
    page.wait_for_load_state("networkidle")
    assert page.locator("mjx-merror").count() == 0
    assert "$" not in "".join(page.locator("article p").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert all(len(image.get_attribute("alt").split()) > 5 for image in page.locator("article img").all())
    assert page.locator("article figure").count() == page.locator("article figcaption").count()
    assert page.problems == []


TYPED = {
    "index": {"first_look": {"shape": "38976x64", "dst": "float8_e5m2"}},
    "swiglu_quant": {"swiglu_quant": {"shape": "4294967295,2", "chip": "Ascend910B3"}},
    "compare_v2": {"compare_v2": {"shape": "300, 65", "dtype": "float32", "mode": "NE", "scalar": "true"}},
    "mx_quant": {
        "mx_quant": {"shape": "（34359738368，7170）", "revision": "after", "scale_alg": "1", "reserve": "1024"},
        "explain": {"second_text": "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 1480 0 0 0"},
    },
    "remainder": {
        "remainder": {"shape": "1099511627776,1,77", "other_shape": "5,1", "dtype": "int64"},
        "promote": {"self_dtype": "int64", "other_dtype": "int8", "out_dtype": "int32", "revision": "before"},
    },
    "selu_grad": {
        "selu_grad": {"shape": "8589934592,8192", "outputs_shape": "8192", "revision": "before"},
        "infer_shape": {"shape": "-1,7", "outputs_shape": "5,7"},
    },
    "budget": {"budget": {"ub_size": "245760"}},
    "cases": {"cases": {"revision": "before"}},
}


def test_every_planning_panel_is_tried():
    assert {name for typed in TYPED.values() for name in typed} == set(PANELS)


@pytest.mark.parametrize("name", TYPED)
def test_a_panel_gives_cpythons_answer(name, site, page):
    page.goto(f"{site}book/{name}.html")
    for panel_name, typed in TYPED[name].items():
        form = panel(page, panel_name)
        before = result(form).inner_html()
        enter(form, **typed)
        expected = panels.answer(PANELS[panel_name], form.evaluate("form => Object.fromEntries(new FormData(form))"))
        assert expected.ok
        parsed = page.evaluate(
            "html => Object.assign(document.createElement('div'), {innerHTML: html}).innerHTML", expected.html
        )
        assert result(form).inner_html() == parsed != before

    # The address now holds every panel that was changed.
    answers = [result(panel(page, panel_name)).inner_html() for panel_name in TYPED[name]]
    page.reload()
    assert [result(panel(page, panel_name)).inner_html() for panel_name in TYPED[name]] == answers
    assert page.problems == []


def test_a_shared_link_restores_its_state(site, page):
    page.goto(site + SHARED.replace("bfloat16", "BF16"))
    form = panel(page, "mx_quant")
    expect(result(form)).to_contain_text("1,280 bytes into mxScaleQueue_")
    expect(form.get_by_label("revision")).to_have_value("after")
    expect(form).to_be_in_viewport()
    enter(form, revision="latest", dtype="bfloat16")
    expect(result(form)).to_contain_text("Fits")
    assert page.url == site + SHARED.replace("after", "queue_fix")


def test_the_top_page_keeps_a_query_and_shows_its_panel(site, page):
    page.goto(f"{site}?shape=64,64")
    expect(result(panel(page, "first_look"))).to_contain_text("Fits")
    page.goto(site)
    expect(page.get_by_label("shape")).to_be_in_viewport()


def test_bad_input_stays_text(site, page):
    page.goto(f"{site}book/selu_grad.html?shape=<img src=x onerror=alert(1)>&dtype=int8")
    answer = result(panel(page, "selu_grad"))
    expect(answer).to_contain_text("cannot read '<img src=x")
    assert answer.locator("img").count() == 0
    assert page.problems == []


def test_a_link_never_carries_code(site, page):
    page.goto(f"{site}book/budget.html?code=raise+SystemExit('linked')&budget.code=1/0&ub_size=245760")
    form = panel(page, "budget")
    expect(result(form)).to_contain_text("channels=233")
    enter(form, code="buffers = lambda n: [Buffer('mine', n)]\nranges = {'n': range(99)}", ub_size="64")
    expect(form).to_contain_text("n=65")
    assert page.url == f"{site}book/budget.html?ub_size=64"


def test_an_endless_snippet_is_stopped(site, page):
    page.goto(f"{site}book/budget.html")
    form = panel(page, "budget")
    result(form)
    enter(form, code="while True: pass")
    expect(form).to_contain_text("Stopped: no answer")
    enter(form, code="buffers = lambda n: [Buffer('x', n)]\nranges = {'n': [1]}")
    expect(form).to_contain_text("No overflow")


def test_without_pyodide_the_default_result_stays(site, page):
    page.context.route("**/pyodide.asm.wasm", lambda route: route.abort())
    page.goto(site + SHARED)
    form = panel(page, "mx_quant")
    expect(form).to_contain_text("Python could not load")
    expect(form).to_contain_text("revision queue_fix")
    expect(form.get_by_label("revision")).to_have_value("queue_fix")
    expect(form.get_by_label("shape")).to_be_disabled()


@pytest.mark.parametrize("name", ["number_formats", "swiglu_quant", "compare_v2", "mx_quant", "remainder", "selu_grad"])
def test_no_control_of_a_figure_panel_is_dead(name, site, page):
    page.goto(f"{site}book/{name}.html")
    form = page.locator("form[data-live=false]")
    expect(form).to_contain_text("make lab")
    for control in form.locator("select").all():
        options, start, seen = control.locator("option").all_inner_texts(), control.input_value(), set()
        for option in options:
            control.select_option(option)
            seen.add(form.locator(".opsbook-result > :visible").inner_html())
        assert len(seen) == len(options) > 1
        control.select_option(start)


def test_released_addresses_and_links_still_work(built):
    pinned = surface.pinned("page", "link")
    assert pinned
    assert sorted(pinned - set(surface.site_facts(built))) == []
