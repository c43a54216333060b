"""Build the book, or copy its chapters, from a checkout or from an installed wheel."""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from itertools import takewhile
from pathlib import Path

from ..files.atomic import replacing
from . import fingerprints
from .assets import PACKAGE

_JUPYTER_BOOK = "from jupyter_book.cli.main import main; main()"
_OWN_SITE = Path("_static", "opsbook", "opsbook.zip")


def require_book_extra() -> None:
    for module in ("jupyter_book", "jupyterlab", "ipywidgets", "matplotlib", "psutil"):
        if find_spec(module) is None:
            raise ValueError(f"{module} is missing: install opsbook with its book extra, as in pip install '.[book]'")


def book_root() -> Path:
    """The folder with _config.yml: inside an installed wheel, or the checkout of an editable install."""
    for root in (PACKAGE / "_book", PACKAGE.parent.parent):
        if (root / "_config.yml").exists() and (root / "book").is_dir():
            return root
    raise ValueError("this installation of opsbook does not hold the book; install it again from a wheel or a clone")


def _copy_whole(source: str | Path, target: str | Path) -> None:
    with replacing(Path(target)) as partial:
        shutil.copyfile(source, partial)


def _kill_tree(pid: int) -> None:
    """A notebook's kernel leaves its parent's process group, so it has to be looked up."""
    import psutil  # type: ignore[import-untyped,unused-ignore]

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        parent.suspend()  # so that it starts no more
        for process in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _run_jupyter_book(root: Path, out: Path, work: str) -> None:
    """Write the site into `out`/_build/html."""
    command = [sys.executable, "-u", "-c", _JUPYTER_BOOK, "build", "-W", "--all", str(root), "--path-output", str(out)]
    # In a session of its own, it does not get the terminal's Ctrl-C, and so prints no traceback.
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
        env=os.environ | {"TMPDIR": work},  # so that its temporary files go with ours
        start_new_session=True,
    ) as process:
        try:
            # Its closing lines would send the reader to the temporary folder.
            for line in takewhile(lambda line: "The HTML pages are in" not in line, process.stdout or ()):
                print(line, end="", flush=True)
            process.communicate()
        finally:
            if process.poll() is None:
                _kill_tree(process.pid)
                process.wait()
    if process.returncode:
        raise ValueError("the book did not build; Jupyter Book's messages are above")


def build(out: Path, *, overwrite: bool = False) -> None:
    """Run every chapter and write the site into `out`. An earlier site there is updated; nothing is deleted."""
    require_book_extra()
    if out.exists() and any(out.iterdir()) and not (overwrite or (out / _OWN_SITE).exists()):
        raise ValueError(f"{out} holds other files; choose another folder, or pass --force to write among them")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        _run_jupyter_book(book_root(), Path(work), work)
        shutil.copytree(Path(work, "_build", "html"), out, dirs_exist_ok=True, copy_function=_copy_whole)


def update(root: Path) -> Path:
    """The site of a checkout, built again unless it is whole and was made from these very sources."""
    site, stamp = root / "_build" / "html", root / "_build" / "made_from"
    sources = fingerprints.of_book(root)
    if stamp.exists() and stamp.read_text() == sources + fingerprints.of_site(site):
        return site
    stamp.unlink(missing_ok=True)
    shutil.rmtree(site, ignore_errors=True)  # or a page would outlive its source
    with tempfile.TemporaryDirectory() as work:
        _run_jupyter_book(root, root, work)
    npm_failed = shutil.which("npm") and not (site / "_static" / "pyodide").exists()
    if fingerprints.of_book(root) == sources and not npm_failed:
        stamp.write_text(sources + fingerprints.of_site(site))
    return site


def copy_chapters(folder: Path) -> list[Path]:
    """Copy the chapters and pages that `folder` lacks. Returns those that it has in another state, which are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    book, kept = book_root() / "book", []
    for chapter in [
        *sorted(book.glob("*.ipynb")),
        *sorted(book.glob("*.md")),
        book / "conftest.py",
    ]:  # nbval needs the last
        target = folder / chapter.name
        if not os.path.lexists(target):
            _copy_whole(chapter, target)
        elif not filecmp.cmp(chapter, target, shallow=False):
            kept.append(target)
    return kept
