"""`opsbook lab`, in Chromium. `make lab` opens the same bytes, as test_building.py shows."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from importlib.metadata import version
from urllib.parse import unquote

import nbformat
import pytest
from packaging.version import Version
from playwright.sync_api import expect
from support import ROOT

from opsbook.site.anchors import lab_ids

pytestmark = pytest.mark.slow
QUIET = (
    "--no-browser --IdentityProvider.token=test --expose-app-in-browser --LabApp.news_url=None "
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --LabApp.extension_manager=readonly"
)
CHAPTERS = sorted(path.name for path in (ROOT / "book").glob("*.ipynb"))
PAGES = sorted(path.name for path in (ROOT / "book").glob("*.md"))
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session?.kernel"
OPEN = """async ([path, kernel]) => {
    const factory = path.endsWith(".md") ? "Markdown Preview" : "Notebook";
    const kernelPreference = { shouldStart: kernel, canStart: kernel };
    const widget = await jupyterapp.commands.execute("docmanager:open", { path, factory, kernelPreference });
    await widget.revealed;
    return widget.id;
}"""
CLOSE_ALL = """async () => {
    for (const widget of [...jupyterapp.shell.widgets("main")]) {
        await widget.sessionContext?.shutdown();
        widget.dispose();
    }
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It already holds a reader's copy of a released chapter."""
    folder = tmp_path_factory.mktemp("chapters")
    released = json.loads((ROOT / "tests/released/chapters_v1.json").read_text(encoding="utf-8"))["index"]
    cells = [nbformat.v4.new_markdown_cell("# Mine"), *map(nbformat.v4.new_code_cell, released)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / "released.ipynb")
    return folder


@pytest.fixture(scope="module")
def address(browser, folder, tmp_path_factory):
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR")
    env = os.environ | {name: str(tmp_path_factory.mktemp(name)) for name in homes}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "opsbook", "lab", folder, f"--port={port}", *QUIET.split()]
    with subprocess.Popen(command, env=env) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def window(browser, address):
    with browser.new_context() as context:
        window = context.new_page()
        window.goto(f"{address}?token=test")
        expect(window.locator(".jp-Notebook h1")).to_be_visible(timeout=120_000)
        window.opened_on = window.evaluate("jupyterapp.shell.currentWidget.context.path")
        window.evaluate(CLOSE_ALL)
        yield window


@pytest.fixture
def lab(window):
    yield window
    window.evaluate(CLOSE_ALL)


def show(lab, name, kernel=False):
    """The tab of a file, once all of its Markdown is there."""
    tab = lab.locator(f"[id='{lab.evaluate(OPEN, [name, kernel])}']")
    expect(tab.locator("h1")).to_have_count(1)
    if name in CHAPTERS:
        prose = [cell for cell in cells(name) if cell.cell_type == "markdown"]
        expect(tab.locator(".jp-MarkdownCell .jp-RenderedMarkdown:not(:empty)")).to_have_count(len(prose))
    return tab


def cells(name):
    return nbformat.read(ROOT / "book" / name, as_version=4).cells


def write_notebook(folder, name, code):
    cells = [nbformat.v4.new_markdown_cell("# Mine"), nbformat.v4.new_code_cell(f"from opsbook import explore\n{code}")]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / name)
    return name


def run_all(lab):
    lab.wait_for_function(f"{KERNEL}?.status === 'idle'", timeout=120_000)
    lab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")


def local_links(tab):
    """Once JupyterLab has resolved each to a file. It leaves a bare #fragment, and blanks what it cannot resolve."""
    links = tab.locator(".jp-RenderedMarkdown a:not(.jp-InternalAnchorLink):not([href^='https:'])")
    expect(links.and_(tab.locator("a:not([href^='http:'])"))).to_have_count(0)
    return links.and_(tab.locator("[href*='/files/']"))


def target(href):
    """The file and the heading's id."""
    name, heading = re.fullmatch(r".*/files/([^?#]*)[^#]*#?(.*)", href).groups()
    return name, unquote(heading)


def assert_answers_are_folded(tab, name):
    answers = tab.locator(".jp-CodeCell:has(summary b:text-matches('Show the answer|Check it in code'))")
    expect(answers).to_have_count(sum("hide-cell" in cell.metadata.get("tags", ()) for cell in cells(name)))
    for answer in answers.all():
        answer.scroll_into_view_if_needed()
        expect(answer.locator(".jp-InputPlaceholder")).to_contain_text("click to open")
        label = re.compile("^(Show the answer|Check it in code)$")
        expect(answer.locator(".jp-OutputArea-output:visible")).to_have_text([label], use_inner_text=True)
    expect(tab.locator(".jp-MarkdownCell details[open]")).to_have_count(0)
    return answers


def assert_figures_have_captions(tab, name, figure):
    for index, cell in enumerate(cells(name)):
        if caption := cell.metadata.get("mystnb", {}).get("figure", {}).get("caption"):
            expect(tab.locator(".jp-Cell").nth(index).locator(figure)).to_have_count(1)
            expect(tab.locator(".jp-Cell").nth(index + 1)).to_contain_text(max(re.split("[`*$]", caption), key=len))


def assert_links_lead_to_headings(tab, name, folder):
    """Each page shows that `lab_ids` gives the ids which JupyterLab does, so it can speak for the other pages."""
    ids = tab.locator("h1, h2, h3, h4").evaluate_all("all => all.map(each => each.dataset.jupyterId ?? each.id)")
    assert set(lab_ids(folder / name)) <= set(ids)
    for href in local_links(tab).evaluate_all("all => all.map(each => each.href)"):
        file, heading = target(href)
        assert heading in ["", *lab_ids(folder / file)]


@pytest.mark.parametrize(
    ("name", "file", "heading"),
    [
        ("compare_v2.ipynb", "compare_v2.ipynb", "On-the-950"),
        ("compare_v2.ipynb", "compare_v2.ipynb", "Why-upstream's-test-sees-none-of-it"),
        ("vector_core.ipynb", "mx_quant.ipynb", "The-budget,-term-by-term"),
        ("vector_core.ipynb", "chips.md", "What-is-modelled-where"),
        ("api.md", "api.md", "Gates-and-variants"),
    ],
)
def test_a_click_on_a_link_shows_its_section(name, file, heading, lab):
    if heading == "On-the-950":
        show(lab, "swiglu_quant.ipynb")  # which has that heading too
    if Version(version("jupyterlab")) < Version("4.7") and file.endswith(".ipynb"):
        show(lab, file)  # these versions, the last for Python 3.10, scroll only a notebook that is already open
    local_links(show(lab, name)).and_(lab.locator(f'[href$="#{heading}"]')).first.click()
    lab.wait_for_function("file => jupyterapp.shell.currentWidget?.context?.path === file", arg=file)
    opened = lab.locator(f"[id='{lab.evaluate('jupyterapp.shell.currentWidget.id')}']")
    expect(opened.locator(f'[data-jupyter-id="{heading}"], [id="{heading}"]')).to_be_in_viewport()


def test_it_opens_on_the_first_page(window):
    assert window.opened_on == "index.ipynb"


@pytest.mark.parametrize("name", PAGES)
def test_a_reference_page_shows_no_directive(name, lab, folder):
    tab = show(lab, name)
    assert_links_lead_to_headings(tab, name, folder)
    assert not re.search(r"\.\. auto|\{[a-z-]+\}`|make refresh writes out|-->", tab.inner_text())
    assert tab.locator("code[class*='language-{']").count() == 0
    expanded = {
        "api.md": "The plan of your own kernel",
        "chips.md": "Cores assumed",
        "cli.md": "the folder for the site",
    }
    expect(tab).to_contain_text(expanded.get(name, ""))


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_that_has_not_been_run_says_so_and_reads_well(name, lab, folder):
    tab = show(lab, name)
    expect(tab.get_by_text("This chapter has not been run yet")).to_be_in_viewport()
    assert_figures_have_captions(tab, name, ":text('Run the chapter to draw this figure')")
    assert_answers_are_folded(tab, name)
    assert_links_lead_to_headings(tab, name, folder)
    assert not re.search("<Figure|<What if|<source", "".join(tab.locator(".jp-OutputArea").all_text_contents()))


def test_run_all_draws_the_figures_and_keeps_the_answers_folded(lab):
    tab = show(lab, "budget.ipynb", kernel=True)
    run_all(lab)
    expect(tab.locator(".alert")).to_have_count(0)
    assert_figures_have_captions(tab, "budget.ipynb", ".jp-RenderedImage img")
    answer = assert_answers_are_folded(tab, "budget.ipynb").first
    answer.locator("summary").click()
    expect(answer.locator("details pre")).to_be_visible()


@pytest.mark.parametrize("name", ["index.ipynb", "released.ipynb"])
def test_a_changed_widget_redraws(name, lab):
    tab = show(lab, name, kernel=True)
    run_all(lab)
    output = tab.locator(".jp-OutputArea-output")
    expect(output).to_contain_text("1,280 bytes into mxScaleQueue_")
    output.get_by_label("revision").select_option("queue_fix")
    expect(output).to_contain_text("250,560 of 253,952")
    output.get_by_label("shape").fill("tall")
    expect(output).to_contain_text("cannot read 'tall'")


def test_a_saved_panel_lives_as_long_as_its_kernel_and_then_says_to_run_the_chapter(lab, folder):
    tab = show(lab, write_notebook(folder, "saved.ipynb", "explore.panel('selu_grad')"), kernel=True)
    run_all(lab)
    expect(tab.get_by_label("revision")).to_be_visible()
    lab.evaluate("jupyterapp.shell.currentWidget.context.save()")
    lab.evaluate("jupyterapp.shell.currentWidget.dispose()")
    tab = show(lab, "saved.ipynb", kernel=True)
    expect(tab.get_by_label("revision")).to_be_visible()

    lab.evaluate(f"{KERNEL}.restart()")
    expect(tab.get_by_text("Run the chapter to start this panel")).to_be_visible()
    expect(tab.get_by_label("revision")).to_be_hidden()
    lab.evaluate(CLOSE_ALL)
    tab = show(lab, "saved.ipynb", kernel=True)
    expect(tab.locator(".alert")).to_contain_text("Run the chapter to start this panel")
    run_all(lab)
    expect(tab.get_by_label("revision")).to_be_visible()
    expect(tab.get_by_text("Run the chapter to start this panel")).to_be_hidden()


def test_the_dry_run_panel_hunts_and_stop_ends_an_endless_loop(lab, folder):
    tab = show(lab, write_notebook(folder, "kernel.ipynb", "explore.panel('dry_run')"), kernel=True)
    run_all(lab)
    output = tab.locator(".opsbook-widget")
    expect(output).to_contain_text("Fits")
    output.get_by_role("button", name="Hunt").click()
    expect(output).to_contain_text("negate(n=385)")

    sample = output.locator("textarea").input_value()
    output.locator("textarea").fill("while True: pass")
    expect(output).to_contain_text("on its way")
    output.get_by_role("button", name="Stop").click()
    expect(output).to_contain_text("there is no answer for these values")
    output.locator("textarea").fill(sample)
    expect(output).to_contain_text("Fits")
