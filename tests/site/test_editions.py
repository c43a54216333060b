"""What `make refresh` writes for JupyterLab, and what the site makes of it."""

import copy
import json
import re
from html import unescape

import nbformat
import pytest
from support import ROOT

from opsbook.site import anchors, directives, editions

NOTEBOOKS = sorted((ROOT / "book").glob("*.ipynb"))
PAGES = sorted((ROOT / "book").glob("*.md"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_chapter_is_ready_for_lab(path):
    committed = nbformat.read(path, as_version=4)
    refreshed = copy.deepcopy(committed)
    editions.chapter_for_lab(refreshed, path)
    editions.store_outputs(refreshed)
    assert refreshed == committed, "run make refresh"
    for cell in committed.cells:
        if "<Figure" in json.dumps(cell.get("outputs", "")):
            assert cell.metadata.mystnb.figure.caption and cell.metadata.mystnb.image.alt
        if cell.cell_type == "markdown":
            assert not re.search(r"^(```+|:::+)\{|\{[a-z]+\}`", cell.source, re.MULTILINE), "only Sphinx reads this"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_a_reference_page_is_ready_for_lab(path):
    text = path.read_text(encoding="utf-8")
    assert editions.page_for_lab(text, path) == text, "run make refresh"


def test_hidden_code_is_the_answer_unless_the_prose_before_it_gave_one(tmp_path):
    written = '1. Why?\n\n<details class="answer"><summary>Show the answer</summary>\n\nBecause.\n\n</details>'
    notebook = nbformat.v4.new_notebook()
    for prose in (written, "2. How many?"):
        output = nbformat.v4.new_output("display_data", {"text/plain": "2"})
        code = nbformat.v4.new_code_cell("1 + 1", metadata={"tags": ["hide-cell"]}, outputs=[output])
        notebook.cells += [nbformat.v4.new_markdown_cell(prose), code]
    for _ in range(2):
        editions.chapter_for_lab(notebook, tmp_path / "one.ipynb")
        editions.store_outputs(notebook)
    check, answer = notebook.cells[2], notebook.cells[4]
    assert check.source.splitlines()[1:] == ['explore.fold_answer(label="Check it in code")', "1 + 1"]
    assert answer.source.splitlines()[1:] == ["explore.fold_answer()", "1 + 1"]
    assert "Check it in code" in check.outputs[0].data["text/html"]
    assert "Show the answer" in answer.outputs[0].data["text/html"]

    on_site = json.loads(editions.chapter_for_site(nbformat.writes(notebook), tmp_path / "one.ipynb"))["cells"]
    labelled = [(cell["source"], cell["metadata"]["mystnb"]["code_prompt_show"]) for cell in on_site[1::2]]
    assert labelled == [("1 + 1", "Check it in code"), ("1 + 1", "Show the answer")]


def test_a_link_is_spelled_for_each_reader(tmp_path):
    page = tmp_path / "one.md"
    page.write_text("# One\n\n## Why upstream's `run` fails (twice), on the 910B\n\n```sh\n# A comment\n```\n")
    (tmp_path / "two.md").write_text("# The UB\n")
    site = "[a](#why-upstreams-run-fails-twice-on-the-910b) ([b](two.md#the-ub)) [c](https://example.org/a.md#Top)"
    lab = "[a](one.md#Why-upstream's-run-fails-(twice),-on-the-910B) ([b](two.md#The-UB)) [c](https://example.org/a.md#Top)"
    assert anchors.for_lab(site, page) == anchors.for_lab(lab, page) == lab
    assert anchors.for_site(lab, page) == site
    for link in ("#a-comment", "two.md#one", "three.md#one"):
        with pytest.raises(ValueError, match="no such heading"):
            anchors.for_lab(f"[a]({link})", page)


def test_directives_are_written_out_and_restored():
    page = (
        "A\n\n```{generated} opsbook.cli.tables:flags tile\n```\n\n```{eval-rst}\n.. autofunction:: opsbook.chip\n```\n"
    )
    written = directives.for_lab(page)
    shown = re.sub("<!--.*?-->", "", written, flags=re.DOTALL)
    assert "```" not in shown
    assert all(text in shown for text in ("| `--json` |", "<summary>Further flags", "**`opsbook.chip`** `(name)`"))
    assert directives.for_lab(written.replace("`(name)`", "stale")) == written
    assert directives.for_site(written) == page
    with pytest.raises(ValueError, match="automodule"):
        directives.for_lab("```{eval-rst}\n.. automodule:: opsbook\n```")


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS + PAGES, ids=lambda path: path.stem)
def test_the_site_shows_a_caption_once_and_nothing_meant_for_lab(path, built):
    html = (built / "book" / f"{path.stem}.html").read_text(encoding="utf-8")
    text = unescape(re.sub("<[^>]*>", "", html))
    for aid in ("has not been run yet", "Run the chapter to", "Run All Cells draws", "fold_answer(", "Figure. "):
        assert path.suffix == ".md" or aid not in text
    assert "make refresh writes out" not in html
    cells = nbformat.read(path, as_version=4).cells if path.suffix == ".ipynb" else []
    assert html.count("<figcaption") == sum("figure" in cell.metadata.get("mystnb", {}) for cell in cells)
    for page, section in re.findall(r'class="reference internal" href="([\w-]+\.html)?#([^"]+)"', html):
        assert f'id="{section}"' in ((built / "book" / page).read_text(encoding="utf-8") if page else html)


@pytest.mark.slow
def test_a_page_has_one_name_in_the_contents_and_as_its_title(built, site, page):
    page.goto(f"{site}book/glossary.html")
    links = page.locator(".bd-docs-nav a[href$='.html']")
    names = dict(links.evaluate_all("all => all.map(link => [link.getAttribute('href'), link.textContent.trim()])"))
    assert "mx_quant.html" in names
    for file, name in names.items():
        heading = re.search('<h1>(.*?)<a class="headerlink"', (built / "book" / file).read_text(encoding="utf-8"))[1]
        assert name == unescape(re.sub("<[^>]*>", "", heading))
