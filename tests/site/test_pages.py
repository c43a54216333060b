"""Every page of the built site, on a phone and on paper."""

import zipfile

import pytest
from browsing import DESKTOP, PHONE, without_python
from playwright.sync_api import expect
from released import surface
from support import ROOT

pytestmark = pytest.mark.slow
PAGES = sorted(path.stem for path in (ROOT / "book").iterdir() if path.suffix in (".md", ".ipynb"))
OVERFLOWING = "all => all.filter(one => one.scrollWidth > one.clientWidth + 2)"
UNMARKED_TABLES = f"""all => ({OVERFLOWING})(all)
    .filter(box => !box.previousElementSibling?.innerText.startsWith('Scroll sideways for')).length"""


@pytest.mark.parametrize("name", PAGES)
def test_every_page_loads_cleanly_at_phone_width(name, built, site, page):
    without_python(page)
    page.set_viewport_size(PHONE)
    page.goto(f"{site}book/{name}.html")
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    assert page.locator("mjx-merror").count() == 0
    assert "$" not in "".join(page.locator("article p").all_inner_texts())
    assert all(len(image.get_attribute("alt").split()) > 5 for image in page.locator("article img").all())
    assert page.locator("article figure").count() == page.locator("article figcaption").count()

    page.locator("article details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    page.wait_for_function(f"!({UNMARKED_TABLES})([...document.querySelectorAll('article div:has(> table)')])")
    assert page.locator("article pre").evaluate_all(f"all => ({OVERFLOWING})(all).map(one => one.innerText)") == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (built / "book" / f"{name}.html").stat().st_size < 400_000
    assert page.problems == []

    page.set_viewport_size(DESKTOP)  # where no table needs to scroll
    expect(page.locator(".opsbook-more")).to_have_count(0)


def test_a_wide_table_names_the_columns_out_of_sight(site, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{site}book/chips.html")
    hint = page.locator(".opsbook-more").first
    expect(hint).to_contain_text("Usable")
    page.set_viewport_size(DESKTOP)
    expect(page.locator(".opsbook-more")).to_have_count(0)


def test_a_drawer_closes_on_the_section_that_was_chosen(site, page):
    without_python(page)
    page.set_viewport_size(PHONE)
    page.goto(f"{site}book/selu_grad.html")
    page.locator(".secondary-toggle").click()
    link = page.locator(".bd-sidebar-secondary").get_by_role("link", name="Problems")
    link.click()
    expect(page.locator("#problems > h2")).to_be_in_viewport()
    expect(link).not_to_be_in_viewport()


def test_the_dark_theme_prints_as_the_light_one(site, page):
    colours = "all => all.map(one => getComputedStyle(one).color)"
    code = page.locator("article :is(p, pre span)")
    page.goto(f"{site}book/contributing.html")
    page.emulate_media(media="print")
    light = code.evaluate_all(colours)
    page.emulate_media(media="screen", color_scheme="dark")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert code.evaluate_all(colours) != light
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_attribute("data-theme", "light")
    assert code.evaluate_all(colours) == light
    page.emulate_media(media="screen")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_released_addresses_and_links_still_work(built):
    pinned = surface.pinned("page", "link")
    assert pinned
    assert sorted(pinned - set(surface.site_facts(built))) == []


@pytest.mark.parametrize(
    ("archive", "loaded", "unused"),
    [
        ("opsbook/opsbook.zip", "opsbook/explore/planning", "opsbook/cli/parser"),
        ("pyodide/python_stdlib.zip", "dataclasses", "pdb"),
    ],
)
def test_a_page_gets_bytecode_for_what_it_imports(archive, loaded, unused, built):
    with zipfile.ZipFile(built / "_static" / archive) as opened:
        names = [name for name in opened.namelist() if name.startswith((f"{loaded}.", f"{unused}."))]
    assert set(names) == {f"{loaded}.pyc", f"{unused}.py"}


def test_on_a_phone_no_sentence_of_a_table_is_squeezed_into_a_narrow_column(site, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{site}book/diagnose.html")
    page.locator("article details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    widths = page.locator("article tr:has(> :nth-child(3)) > td:not(:first-child)").evaluate_all(
        "all => all.filter(cell => cell.innerText.split(' ').length > 7).map(cell => cell.offsetWidth)"
    )
    assert min(widths) > 300


def test_a_written_answer_is_folded_on_the_screen_and_open_on_paper(site, page):
    without_python(page)
    page.goto(f"{site}book/selu_grad.html")
    answer = page.locator("details.answer > p").first
    expect(answer).to_be_hidden()
    page.emulate_media(media="print")
    expect(answer).to_be_visible()
    page.emulate_media(media="screen")
    expect(answer).to_be_hidden()
