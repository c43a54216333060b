"""What the benchmarks share: a timer, another commit to compare with, and tables to paste into book/performance.md."""

import argparse
import atexit
import io
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from types import ModuleType
from typing import Any

ROOT = Path(__file__).parent.parent
_FIGURE = re.compile(r"[0-9.,]*x?")


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def medians(*works: Callable[[], object], runs: int = 9) -> list[float]:
    """Median times, taking turns so that a busy moment costs all alike."""
    taken: list[list[float]] = [[] for _ in works]
    order = Random(0)
    for _ in range(runs):
        for at in order.sample(range(len(works)), len(works)):  # each inherits the allocator's state from the last
            time.sleep(0.02)  # PyTorch's threads spin for a while after a call
            taken[at].append(milliseconds(works[at]))
    return list(map(statistics.median, taken))


def report(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A table in Markdown, with its columns of figures aligned right."""
    cells = [list(map(str, row)) for row in rows]
    rule = ["---:" if all(map(_FIGURE.fullmatch, column)) else "---" for column in zip(*cells, strict=True)]
    lines = [f"| {' | '.join(line)} |" for line in (headings, rule, *cells)]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)


def times(ratio: float) -> str:
    if ratio >= 9.95:
        return f"{ratio:.0f}x"
    return f"{ratio:.1f}x" if ratio >= 1.995 else f"{ratio:.2f}x"


def met(holds: bool) -> str:
    return "met" if holds else "MISSED"


def commit_asked_for(description: str | None) -> str | None:
    """Reads the command line, whose one flag names a commit to compare with."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--against", metavar="COMMIT", help="also time this commit of opsbook, and print the ratio")
    commit = parser.parse_args().against
    if commit is not None:
        tree_of(commit)  # so that a wrong name fails before anything is measured
    return commit


def than(commit: str | None) -> list[str]:
    """The heading of the column that says how many times as fast as `commit` we are, if there is one."""
    return [] if commit is None else [f"Than {commit}"]


@cache
def tree_of(commit: str) -> Path:
    """A temporary folder with the commit's files."""
    archive = subprocess.run(["git", "archive", "--format=zip", "--", commit], capture_output=True, cwd=ROOT)
    if archive.returncode:
        raise SystemExit(f"this clone has no commit {commit}")
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    return Path(folder)


@cache
def operators_at(commit: str) -> ModuleType:
    """The commit's `opsbook.ops`, under another name, so that it can take turns with today's in one process."""
    tree = tree_of(commit)
    shutil.copytree(tree / "src" / "opsbook", tree / "beside" / "other_opsbook")
    sys.path.append(str(tree / "beside"))
    return import_module("other_opsbook.ops")
