"""What the benchmarks share: a timer, and a table of figures against their targets."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from opsbook.text.display import Table


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def medians(*works: Callable[[], object], runs: int = 9) -> list[float]:
    """Median times, taking turns so that a busy moment costs all alike."""
    times = []
    for _ in range(runs):
        times.append([])
        for work in works:
            time.sleep(0.02)  # PyTorch's threads spin for a while after a call
            times[-1].append(milliseconds(work))
    return [statistics.median(column) for column in zip(*times, strict=True)]


def report(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{title}\n\n{Table(headings, rows)}", flush=True)


def met(holds: bool) -> str:
    return "met" if holds else "MISSED"
