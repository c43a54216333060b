"""The live panels: Python in the page."""

import pytest
from browsing import PHONE, SHARED, control, cpythons_answer, enter, panel, result, without_python
from playwright.sync_api import expect

from opsbook.explore.planning import PANELS
from opsbook.search.links import STATIC_SITE

pytestmark = pytest.mark.slow
WITHOUT_HINTS = """result => {
    const copy = result.cloneNode(true);
    copy.querySelectorAll(".opsbook-more").forEach(hint => hint.remove());
    return copy.innerHTML;
}"""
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
    "dry_run": {"dry_run": {"code": PANELS["dry_run"].examples["code"].replace('"n": 1_000_000', '"n": 2**34 + 5')}},
    "hunt": {
        "hunt": {"calls": "300", "op": "selu_grad", "flags": "--revision before"},
        "sweep": {"flags": "--shape 1..50,7168/28672 --dtype bf16"},
    },
    "tune": {"tune": {"op": "mx_quant", "flags": "--shape 33,5120 --dtype bf16"}},
    "cases": {"cases": {"revision": "before"}},
}


def test_every_planning_panel_is_tried():
    assert {name for typed in TYPED.values() for name in typed} == set(PANELS)


@pytest.mark.parametrize("name", TYPED)
def test_a_panel_gives_cpythons_answer(name, site, page, monkeypatch):
    monkeypatch.setenv(STATIC_SITE, "1")  # so that CPython's links are relative too
    page.set_viewport_size(PHONE)
    page.goto(f"{site}book/{name}.html")
    answers = {}
    for panel_name, typed in TYPED[name].items():
        form = panel(page, panel_name)
        before = result(form).inner_html()
        enter(form, **typed)
        answers[panel_name] = cpythons_answer(form)
        assert result(form).evaluate(WITHOUT_HINTS) == answers[panel_name] != before
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    # The address now holds every panel that was changed.
    page.reload()
    assert {one: result(panel(page, one)).evaluate(WITHOUT_HINTS) for one in answers} == answers
    assert page.problems == []


def test_the_slider_moves_the_tile_and_its_plot(site, page):
    page.goto(f"{site}book/tune.html")
    form = panel(page, "selu_grad")
    expect(result(form).get_by_role("img", name="UB used")).to_be_visible()
    expect(form.locator(".changed")).to_have_count(0)
    slider = form.get_by_role("slider")
    start, step = int(slider.input_value()), int(slider.get_attribute("step"))
    slider.press("ArrowLeft")
    expect(result(form)).to_contain_text(f"{start - step:,} elements, on a scale from 0 to")
    expect(form.locator(".changed input")).to_have_value(str(start - step))
    assert f"tile={start - step}" in page.url
    slider.press("End")
    expect(result(form)).to_contain_text("ub_overflow")
    enter(form, tile="")
    expect(result(form)).to_contain_text("Fits")
    expect(slider).to_have_value(str(start))
    expect(form.locator(".changed")).to_have_count(0)


def test_a_fold_of_the_result_stays_open_for_the_next_answer(site, page):
    page.goto(f"{site}book/mx_quant.html")
    form = panel(page, "mx_quant")
    result(form).get_by_text("fields of the tiling").click()
    enter(form, shape="tall")
    expect(result(form)).to_contain_text("Check the input")
    enter(form, shape="77,64")
    expect(result(form).locator("details[open]")).to_contain_text("fields of the tiling")


def test_two_chips_stand_side_by_side(site, page):
    page.goto(f"{site}book/compare_v2.html?shape=64,256&dtype=float16&mode=GT&chip=910B,950")
    answer = result(panel(page, "compare_v2"))
    expect(answer.locator("tr").first).to_contain_text("910B")
    expect(answer.locator("tr").first).to_contain_text("950")
    expect(answer).to_contain_text("910B, warning")
    expect(answer).not_to_contain_text("950, warning")


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_unfolds_its_controls_and_each_shows_its_whole_value(width, site, page):
    without_python(page)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(site + SHARED)
    form = panel(page, "mx_quant")
    expect(control(form, "buffer_sizes")).to_be_hidden()
    page.goto(f"{site}{SHARED}&buffer_sizes=mxScaleQueue_=1280&chip=Ascend950PR_9579")
    expect(control(form, "buffer_sizes")).to_be_visible()
    expect(form.locator(".changed label")).to_contain_text(["buffer_sizes"])
    enter(form, shape="16777216,7168,128,64,2,2,2,2,2")
    cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.name)"
    assert form.locator("input[type=text]").evaluate_all(cut) == []


def test_the_top_page_keeps_a_query_and_shows_the_shape_that_it_read(site, page):
    page.goto(f"{site}?shape=64x1024")
    expect(result(panel(page, "first_look"))).to_contain_text("[64, 1024]")
    page.goto(site)
    expect(page.get_by_label("shape")).to_have_value("4096,3584")
    expect(page.locator("article h1")).to_be_in_viewport()  # with no query, it opens on what the book is


def test_bad_input_stays_text(site, page):
    page.goto(f"{site}book/selu_grad.html?shape=<img src=x onerror=alert(1)>&dtype=int8")
    answer = result(panel(page, "selu_grad"))
    expect(answer).to_contain_text("cannot read '<img src=x")
    assert answer.locator("img").count() == 0
    assert page.problems == []


def test_without_pyodide_only_the_sample_has_an_answer(site, page):
    page.context.route("**/pyodide.asm.wasm", lambda route: route.abort())
    page.goto(site + SHARED)
    form = panel(page, "mx_quant")
    expect(form).to_contain_text("Python could not load")
    expect(form.locator(".opsbook-result")).to_have_text("There is no answer for these values.")
    expect(control(form, "revision")).to_have_value("after")
    expect(control(form, "shape")).to_be_disabled()

    page.goto(f"{site}book/mx_quant.html")
    expect(form).to_contain_text("Python could not load")
    expect(form.locator(".opsbook-result")).to_contain_text("revision queue_fix")


def test_while_python_loads_other_values_have_no_answer(site, page):
    without_python(page)
    page.goto(site + SHARED)
    form = panel(page, "mx_quant")
    assert "on its way" in form.locator(".opsbook-result").text_content()
    page.goto(f"{site}book/mx_quant.html")
    expect(form.locator(".opsbook-result")).to_contain_text("Fits")
    enter(form, revision="after")
    assert "Fits" not in form.locator(".opsbook-result").text_content()


def test_without_javascript_no_value_can_be_changed(site, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site + SHARED)
        assert page.locator(".opsbook-control :is(input, select, textarea):enabled").count() == 0
        expect(control(panel(page, "mx_quant"), "revision")).to_have_value("queue_fix")
        expect(panel(page, "mx_quant")).to_contain_text("by a link, needs JavaScript")


def test_the_slider_stays_for_a_tile_that_has_no_plot(site, page):
    page.goto(f"{site}book/tune.html")
    form = panel(page, "selu_grad")
    enter(form, tile="0")
    expect(result(form).get_by_role("img")).to_have_count(0)
    expect(form.get_by_role("slider")).to_be_visible()
    enter(form, shape="tall")
    expect(result(form)).to_contain_text("Check the input")
    expect(form.get_by_role("slider")).to_be_hidden()
