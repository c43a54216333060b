"""Digests of what a build depends on. They go by content, since a file's time says nothing after a checkout."""

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path

from .assets import PACKAGE

_LITTER = {"__pycache__", ".ipynb_checkpoints", ".pytest_cache", ".ruff_cache", ".DS_Store"}
_PAGES = (".ipynb", ".md")


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and _LITTER.isdisjoint(path.relative_to(folder).parts))


def _contents(root: Path, paths: Iterable[Path]) -> list[tuple[str, str]]:
    return sorted((path.relative_to(root).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths)


def _installed() -> list[str]:
    # The list of a distribution's files names its version, and is quicker to read than its metadata.
    return sorted({digest(found.read_text("RECORD") or found.version) for found in distributions()})


def of_kernel(chapters: Path) -> str:
    """All that a cell in this folder can depend on, besides the cells before it."""
    settings = {name: value for name, value in os.environ.items() if name in ("OPSBOOK_SITE", "MATPLOTLIBRC")}
    beside = (path for path in _files(chapters) if path.suffix not in _PAGES)
    return digest(sys.version, _installed(), settings, _contents(PACKAGE, _files(PACKAGE)), _contents(chapters, beside))


def of_book(root: Path) -> str:
    """All that the site depends on."""
    settings = [root / name for name in ("_config.yml", "_toc.yml", "pyproject.toml", "requirements.txt")]
    sources = [*filter(Path.exists, settings), *_files(root / "book"), *_files(root / "_static")]
    return digest(of_kernel(root / "book"), _contents(root, sources), shutil.which("npm") is None)


def of_site(site: Path) -> str:
    """Changes when a file of a built site is written or removed."""
    states = ((path.relative_to(site).as_posix(), path.stat()) for path in _files(site))
    return digest(sorted((name, state.st_size, state.st_mtime_ns) for name, state in states))
