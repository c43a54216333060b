"""The site's search box."""

import json
import re
from urllib.parse import quote

import pytest
from browsing import without_python
from playwright.sync_api import expect

from opsbook.site.sections import index_script

pytestmark = pytest.mark.slow


def hits(page, site, query):
    page.goto(f"{site}search.html?q={quote(query)}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("ul.search li a")


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("161002", "161002"),
        ("6938", "6938"),
        ("950", "950"),
        ("推导", "推导"),
        ("９５０", "950"),
        ("196608", "196,?608"),
    ],
)
def test_a_hit_opens_on_its_term(query, marked, site, page):
    without_python(page)
    hits(page, site, query).first.click()
    mark = page.locator("article :is(section:target, dl:has(> :target)) .highlighted").first
    expect(mark).to_have_text(re.compile(marked))
    expect(mark).to_be_in_viewport()
    assert "highlight" not in page.url
    assert page.problems == []


def test_a_hit_opens_the_drop_down_that_holds_it(site, page):
    without_python(page)
    page.goto(f"{site}book/selu_grad.html")
    answer = page.locator("#problems .tag_hide-cell details").first
    line = max(answer.locator("pre").last.text_content().splitlines(), key=len)
    page.locator(".search-button__button:visible").first.click()
    page.locator("input[name=q]:visible").fill(line)
    page.keyboard.press("Enter")
    page.locator("ul.search a[href$='#problems'][href*=selu_grad]").click()
    expect(answer.locator(".highlighted").last).to_be_visible()


def test_what_is_and_is_not_found(site, page):
    assert "api.html" in hits(page, site, "first_overflow").first.get_attribute("href")
    assert hits(page, site, "overflowed buffers").count() == hits(page, site, "buffer overflow").count() > 0
    for absent in ("61002", "6938 zebra", "<img src=x onerror=alert(1)>", "(((.*"):
        assert hits(page, site, absent).count() == 0
    assert page.problems == []


def test_the_index_holds_what_a_reader_sees():
    html = """<nav>menu</nav><article><section id="a"><h1>A<a class="headerlink">#</a></h1><p>x<b>y</b></p><p>z</p>
        <template><div>unseen<template></template>too</div></template><section id="b"><h2>B</h2>w</section></section>
        </article>foot"""
    found = json.loads(index_script({"p.html": html}).split("=", 1)[1].rstrip(";\n"))
    assert found == [
        {"anchor": "a", "title": "A", "text": "xy z", "page": "p.html", "chapter": "A"},
        {"anchor": "b", "title": "B", "text": "w", "page": "p.html", "chapter": "A"},
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        ("quantization", "quantisation", "quantized", "Quantiser"),
        ("command-line", "CLI"),
        ("4096,3584", "4096x3584", "[4096,3584]", "4,096×3,584"),
        ("modelled", "modeled"),
        ("colour", "colors"),
        ("bf16", "bfloat16"),
        ("swiglu_quant", "SwigluQuant", "swiglu-quant"),
    ],
)
def test_each_spelling_finds_the_same_sections(spellings, site, page):
    found = [sorted(hits(page, site, spelling).all_inner_texts()) for spelling in spellings]
    assert found[0]
    assert all(sections == found[0] for sections in found)


@pytest.mark.parametrize(
    ("query", "first"),
    [("CLI", "cli"), ("command line", "cli"), ("commandline", "cli"), ("API", "api"), ("glossary", "glossary")],
)
def test_a_pages_own_name_finds_it_first(query, first, site, page):
    assert hits(page, site, query).first.get_attribute("href").startswith(f"book/{first}.html")
