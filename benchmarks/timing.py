"""What the benchmarks share: a timer, the baseline's package, and tables to paste into book/performance.md."""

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

BASELINE = "298446e"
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
    return f"{ratio:.{0 if ratio >= 9.95 else 1 if ratio >= 1.995 else 2}f}x"


def met(holds: bool) -> str:
    return "met" if holds else "MISSED"


@cache
def released() -> ModuleType:
    """The operators of the commit that the targets are measured against, as another package in this process."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.run(["git", "archive", "--format=zip", f"{BASELINE}:src"], capture_output=True, cwd=ROOT)
    if archive.returncode:
        raise SystemExit(f"the benchmarks need a clone that has commit {BASELINE}")
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    Path(folder, "opsbook").rename(Path(folder, "opsbook_baseline"))
    sys.path.append(folder)
    return import_module("opsbook_baseline.ops")
