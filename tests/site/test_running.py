"""Real builds of a book of two small chapters, with this book's settings and a copy of the package."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from support import ROOT

from opsbook.site import building, fingerprints

TOC = "format: jb-book\nroot: book/index\nchapters:\n- file: book/other\n"


def write_chapter(root, name, code, prose=""):
    """A chapter that notes each of its runs in runs.txt."""
    note = f"with open('../runs.txt', 'a') as runs:\n    print('{name}', file=runs)"
    cells = [nbformat.v4.new_markdown_cell(f"# {name}\n\n{prose}"), *map(nbformat.v4.new_code_cell, (note, code))]
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), root / f"book/{name}.ipynb"
    )


@pytest.fixture
def root(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    shutil.copy(ROOT / "_config.yml", tmp_path)
    (tmp_path / "_toc.yml").write_text(TOC)
    (tmp_path / "book").mkdir()
    (tmp_path / "src/opsbook/constant.py").write_text("VALUE = 1000")
    write_chapter(tmp_path, "index", "from opsbook.constant import VALUE\nprint(VALUE + 234)")
    write_chapter(tmp_path, "other", "print(6 * 7)")
    return tmp_path


def run(root, *words):
    """What a command printed, its status, and the chapters that it ran. It finds no npm, which saves time."""
    (root / "runs.txt").write_text("")
    env = os.environ | {"PYTHONPATH": str(root / "src"), "PATH": str(root)}
    done = subprocess.run([sys.executable, *words], cwd=root, env=env, capture_output=True, text=True)
    return done.stdout + done.stderr, done.returncode, sorted((root / "runs.txt").read_text().split())


@pytest.mark.slow
def test_opsbook_book_runs_the_chapters_and_writes_only_the_site(root):
    log, *outcome = run(root, "-m", "opsbook", "book", "--out", "site")
    assert outcome == [0, ["index", "other"]], log
    assert "1234\n" in (root / "site/book/index.html").read_text(encoding="utf-8")
    assert (root / "site/_static/opsbook/opsbook.zip").exists()
    assert not (root / "_build").exists()


@pytest.mark.slow
def test_a_change_runs_the_chapters_that_it_can_affect(root):
    def make_book():
        log, status, chapters = run(root, "tools/build_book.py")
        assert status == 0, log
        return chapters

    page = root / "_build/html/book/index.html"
    assert make_book() == ["index", "other"]
    written = page.stat().st_mtime_ns
    assert make_book() == []
    assert page.stat().st_mtime_ns == written

    write_chapter(root, "index", "from opsbook.constant import VALUE\nprint(VALUE + 234)", prose="Reworded.")
    write_chapter(root, "other", "print(6 * 9)")
    assert make_book() == ["other"]
    assert all(text in page.read_text(encoding="utf-8") for text in ("Reworded.", "1234\n"))

    (root / "src/opsbook/constant.py").write_text("VALUE = 50000")
    log, *outcome = run(root, "-c", building._JUPYTER_BOOK, "build", ".")
    assert outcome == [0, ["index", "other"]], log
    assert "50234\n" in page.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "message"),
    [("1 / 0", "ZeroDivisionError"), ("import warnings\nwarnings.warn('care' + 'ful')", "careful")],
    ids=["error", "stderr"],
)
def test_a_bad_cell_fails_the_build_and_is_not_kept(code, message, root):
    write_chapter(root, "other", code)
    log, status, _ = run(root, "-c", building._JUPYTER_BOOK, "build", ".")
    assert status and message in log and "other.ipynb" in log
    assert not list(root.glob("_build/chapters/**/other.*"))


@pytest.fixture
def builds(root, monkeypatch):
    """Says whether `update` builds. Jupyter Book is replaced by one that writes a page, then does what it is given."""
    monkeypatch.setattr(fingerprints, "PACKAGE", root / "src/opsbook")
    monkeypatch.setenv("PATH", str(root))

    def update(meanwhile=lambda: None):
        started = []

        def jupyter_book(*arguments):
            started.append(True)
            (root / "_build/html").mkdir(parents=True)
            (root / "_build/html/index.html").write_text("built")
            meanwhile()

        monkeypatch.setattr(building, "_run_jupyter_book", jupyter_book)
        building.update(root)
        return bool(started)

    assert update()
    return update


@pytest.mark.parametrize(
    "name",
    [
        "src/opsbook/ops/mx_quant/kernel.py",
        "src/opsbook/site/static/worker.js",
        "src/opsbook/numerics/data/smollm2_mlp.npz",
        "book/other.ipynb",
        "book/new.md",
        "_config.yml",
        "_toc.yml",
        "pyproject.toml",
        "_build/html/index.html",
    ],
)
def test_a_file_that_changes_or_goes_makes_the_site_stale(name, root, builds):
    (root / name).write_text("changed")
    os.utime(root / name, (0, 0))
    assert [builds(), builds()] == [True, False]
    (root / name).unlink()
    assert builds()


def test_another_version_of_a_dependency_makes_the_site_stale(root, builds, monkeypatch):
    monkeypatch.syspath_prepend(root / "packages")
    (root / "packages/plots.dist-info").mkdir(parents=True)
    for version in (1, 2):
        (root / "packages/plots.dist-info/METADATA").write_text(f"Name: plots\nVersion: {version}\n")
        assert [builds(), builds()] == [True, False]


def test_a_failed_build_is_not_done(root, builds):
    (root / "_toc.yml").write_text("broken")
    with pytest.raises(ZeroDivisionError):
        builds(meanwhile=lambda: 1 / 0)
    assert builds()


def test_a_build_during_an_edit_is_not_done(root, builds):
    (root / "_toc.yml").write_text("first")
    builds(meanwhile=lambda: (root / "_toc.yml").write_text("second"))
    (root / "_toc.yml").write_text("first")
    assert builds()
