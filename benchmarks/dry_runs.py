"""Dry runs: one call at model size, how time and memory grow with the steps, and default hunts."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from timing import medians, met, report

from opsbook import DryRun, Plan, search

TILE = 4096


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def rows_of_ten_steps(rows: int) -> Plan:
    run = DryRun()
    x, y = run.input("x", [rows, TILE], "float16"), run.output("y", [rows, TILE], "float16")
    share = ceil_div(rows, run.cores)

    def kernel(core: Any) -> None:
        a, b = (core.init_buffer(name, 2 * TILE, "float16", copies=2) for name in "ab")
        for row in core.range(core.index * share, min(rows, (core.index + 1) * share)):
            core.data_copy_pad(a, x[row * TILE], block_len=2 * TILE)
            for _ in range(8):
                core.vector(b, a, count=TILE)
            core.data_copy_pad(y[row * TILE], b, block_len=2 * TILE)

    return run.launch(kernel, ceil_div(rows, share))


def columns_in_pieces(pieces: int) -> Plan:
    """Each core writes its own 32 bytes of every row, in 100 copies."""
    run = DryRun()
    pitch = 32 * run.cores
    y = run.output("y", [100 * pieces, pitch], "int8")

    def kernel(core: Any) -> None:
        tile = core.init_buffer("tile", 32 * pieces, "int8")
        for top in core.range(0, 100 * pieces, pieces):
            target = y[top * pitch + 32 * core.index]
            core.data_copy_pad(target, tile, block_count=pieces, block_len=32, dst_stride=pitch - 32)

    return run.launch(kernel, run.cores)


def negate(n: int, mistake: str = "") -> Plan:
    run = DryRun("910B")
    x, y = run.input("x", [n], "float32"), run.output("y", [n], "float32")
    share = ceil_div(n, run.cores)

    def kernel(core: Any) -> None:
        a, b = (core.init_buffer(name, 4 * TILE, "float32", copies=2) for name in "ab")
        start = (run.uint32 if mistake == "wrap" else run.uint64)(core.index * share, "start")
        mine = min(share, n - start, 16 * TILE if mistake == "hole" else share)
        for at in core.range(0, mine, TILE):
            count = min(TILE, mine - at)
            core.data_copy_pad(a, x[start + at], block_len=4 * count)
            core.vector(b, a, count=count)
            core.data_copy_pad(y[start + at], b, block_len=4 * count)

    return run.launch(kernel, ceil_div(n, share))


def call_row(name: str, call: Callable[[], Plan]) -> list[str]:
    (taken,) = medians(call, runs=5)
    tracemalloc.start()
    plan = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [name, "whole" if plan.load else "its ends", f"{taken:,.1f}", f"{peak / 1e6:.1f}"]


def hunt_rows() -> Iterator[list[str]]:
    # The last of 48 cores starts at 47 shares, and a core that stops after 16 tiles first loses an element at one more.
    wraps_from = 48 * (ceil_div(2**32, 47) - 1) + 1
    for name, mistake, top, least in (
        ("Right, n up to 2^40", "", 2**40, None),
        ("Right, n up to 30,000", "", 30_000, None),
        ("An offset that wraps", "wrap", 2**40, wraps_from),
        ("A hole, past 16 tiles a core", "hole", 2**40, 48 * 16 * TILE + 1),
    ):
        start = time.perf_counter()
        found = search.hunt(negate, n=range(1, top + 1), mistake=mistake)
        seconds = time.perf_counter() - start
        ratio = found.failures[0].arguments["n"] / least if least else 0
        holds = found.calls >= 1000 and seconds <= 20 and ratio <= 2
        yield [name, f"{seconds:.1f}", f"{found.calls:,}", f"{ratio:.2f}x" if least else "", met(holds)]


if __name__ == "__main__":
    calls = {
        "1,024 rows of ten steps": partial(rows_of_ten_steps, 1024),
        "8,192 rows of ten steps": partial(rows_of_ten_steps, 8192),
        "2^30 rows of ten steps": partial(rows_of_ten_steps, 2**30),
        "6,400 copies of 2 pieces": partial(columns_in_pieces, 2),
        "6,400 copies of 4,095 pieces": partial(columns_in_pieces, 4095),
    }
    report("One dry run", ["Call", "Followed", "ms", "Peak MB"], (call_row(*item) for item in calls.items()))
    report("Default hunts", ["Kernel", "Seconds", "Calls", "Example, against the least", "Target"], hunt_rows())
