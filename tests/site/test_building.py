import json
import re
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder
from support import ROOT

import opsbook
from opsbook.cli import main
from opsbook.site import assets, building
from opsbook.site.serving import server_for

NOTEBOOKS = sorted((ROOT / "book").glob("*.ipynb"))
STORED = {"text/plain", "text/markdown", "text/html"}  # the last for notes that stand in until a run


def cells(path):
    return json.loads(path.read_text(encoding="utf-8"))["cells"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_committed_notebook_holds_text_outputs_only(path):
    assert "widgets" not in json.loads(path.read_text(encoding="utf-8"))["metadata"]
    for cell in cells(path):
        if cell["cell_type"] == "code":
            assert cell["execution_count"], "nbval would not compare this cell: run make refresh"
            for data in (output.get("data", {}) for output in cell["outputs"]):
                assert set(data) <= STORED
                assert not re.search("<(img|svg|table|form|style)", "".join(data.get("text/html", "")))
            modules = re.findall(r"^\s*(?:from|import) (opsbook[\w.]*)", "".join(cell["source"]), re.MULTILINE)
            assert set(modules) <= {"opsbook", "opsbook.ops"}


@pytest.mark.slow
def test_the_budget_chapters_test_can_be_copied(tmp_path):
    code = "".join(cells(ROOT / "book" / "budget.ipynb")[-1]["source"])
    for source, status in ((code, 0), (code.replace("vectors + 16", "vectors"), 1)):
        (tmp_path / "test_ub_budget.py").write_text(source)
        command = [sys.executable, "-B", "-m", "pytest", "-q"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status


def test_the_api_page_lists_every_public_name():
    from opsbook import ops

    page = (ROOT / "book" / "api.md").read_text(encoding="utf-8")
    packages = [
        opsbook.budget,
        opsbook.search,
        opsbook.explore,
        opsbook.numerics,
        *(getattr(ops, name) for name in ops.__all__),
    ]
    names = [f"{package.__name__}.{name}" for package in packages for name in package.__all__ if getattr(package, name)]
    names += [f"opsbook.{name}" for name in opsbook.__all__]
    listed_once = ("VARIANTS", "EDGES", "FORMATS")
    assert all(name in page for name in listed_once)
    assert [name for name in names if name not in page and not name.endswith(listed_once)] == []


@pytest.mark.slow
def test_the_wheel_carries_the_book(tmp_path):
    wheel = next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    package = tmp_path / "opsbook"
    assert sorted(path.name for path in package.glob("_book/book/*.ipynb")) == [path.name for path in NOTEBOOKS]
    for name in ("_book/_toc.yml", "site/npm/.npmrc", "site/npm/package-lock.json", "site/static/worker.js"):
        assert (package / name).exists()
    assert (package / "numerics/data/smollm2_mlp.npz").stat().st_size < 10**6
    script = "from opsbook.site.building import book_root; print(book_root().name)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "_book\n"


def test_lab_keeps_edited_chapters(tmp_path):
    assert building.copy_chapters(tmp_path) == []
    (tmp_path / "remainder.ipynb").write_text("mine")
    (tmp_path / "budget.ipynb").unlink()
    assert building.copy_chapters(tmp_path) == [tmp_path / "remainder.ipynb"]
    assert (tmp_path / "remainder.ipynb").read_text() == "mine"
    pages = [*NOTEBOOKS, *(ROOT / "book").glob("*.md")]
    assert {path.name for path in tmp_path.iterdir()} == {"conftest.py", *(path.name for path in pages)}


def test_opsbook_lab_and_make_lab_open_the_same_bytes(tmp_path):
    """So what the browser tests find in the copies holds for book/ too."""
    building.copy_chapters(tmp_path)
    assert [
        path.name for path in tmp_path.iterdir() if path.read_bytes() != (ROOT / "book" / path.name).read_bytes()
    ] == []
    before = {path: path.stat().st_mtime_ns for path in (ROOT / "book").glob("*.*") if path.is_file()}
    assert building.copy_chapters(ROOT / "book") == []
    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_book_refuses_a_folder_in_use_and_a_busy_port(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert main(["book", "--out", str(tmp_path)]) == 2
    assert "--force" in capsys.readouterr().err
    with server_for(tmp_path, 0) as busy:
        assert busy.server_address[0] == "127.0.0.1"
        assert main(["book", "--out", str(tmp_path / "new"), "--serve", "--port", str(busy.server_port)]) == 2
    assert "choose another" in capsys.readouterr().err


@pytest.mark.slow
def test_without_npm_the_pages_link_the_cdn_and_the_build_says_so(tmp_path):
    (tmp_path / "conf.py").write_text(
        "extensions = ['sphinx.ext.mathjax', 'opsbook.site.extension']\nroot_doc = 'page'"
    )
    (tmp_path / "page.rst").write_text("Title\n=====\n\n:math:`x`\n")
    command = [sys.executable, "-m", "sphinx", "-W", tmp_path, tmp_path / "out"]
    log = subprocess.check_output(command, env={"PATH": str(tmp_path)}, text=True)
    assert "npm is not on the PATH" in log
    page = (tmp_path / "out" / "page.html").read_text(encoding="utf-8")
    assert f"mathjax@{assets.VERSIONS['mathjax']}/" in page
    assert f"pyodide/v{assets.VERSIONS['pyodide']}/" in page
