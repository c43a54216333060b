"""Plans a second, the searches and their growth, and the command line's start."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

from timing import BASELINE, medians, met, released, report

from opsbook import ops, search

PLANS = 1000


def calls() -> dict[str, list[dict[str, Any]]]:
    """By operator and template. The calls all differ, so that no cache of whole plans could help."""
    rng = Random(0)

    def shapes(rows: int, columns: int) -> list[tuple[int, int]]:
        return [(int(rows ** rng.random()) + at + 1, 2 * int(columns ** rng.random())) for at in range(PLANS)]

    def each(listed: list[Any], **call: Any) -> list[dict[str, Any]]:
        return [{"shape": shape, **call} for shape in listed]

    usual, mx = shapes(2**20, 2**13), {"dtype": "bf16", "dst": "float8_e4m3fn", "revision": "after"}
    return {
        "swiglu_quant": each(shapes(2**20, 3900), dtype="float16"),
        "compare_v2": each([(rows % 300 + 1, n) for rows, n in shapes(9, 512)], dtype="float32", mode="GT"),
        "mx_quant, tail axis": each(usual, scale_alg=1, **mx),
        "mx_quant, axis 0": each(usual, axis=0, **mx),
        "mx_quant, blocks of 128": each(usual, block_size=128, **mx),
        "remainder, one shape": each(usual, dtype="float32"),
        "remainder, broadcast": [{"shape": shape, "dtype": "bf16", "other_shape": (shape[0], 1)} for shape in usual],
        "selu_grad": each(usual, dtype="float16"),
    }


def verdicts(solve: Callable[..., Any], arguments: list[dict[str, Any]]) -> list[bool]:
    return [solve(**call).ok for call in arguments]


def plan_rows() -> Iterator[tuple[str, ...]]:
    for name, arguments in calls().items():
        now, then = medians(*(partial(verdicts, getattr(both, name).solve, arguments) for both in (ops, released())))
        yield (
            name,
            f"{1000 * PLANS / now:,.0f}",
            f"{1000 * PLANS / then:,.0f}",
            f"{then / now:.1f}x",
            met(then >= 4 * now),
        )


def search_rows() -> Iterator[tuple[str, ...]]:
    def sweep(points: int) -> None:
        str(search.sweep("swiglu_quant", shape=(range(1, points // 2 + 1), [4096, 7168]), dtype="bfloat16"))

    def hunt(count: int) -> None:
        str(search.hunt("mx_quant", revision="after", calls=count))

    for work in (sweep, hunt):
        small, large = medians(partial(work, 4000), partial(work, 40_000), runs=3)
        yield work.__name__, f"{small / 1000:.2f}", f"{large / 1000:.2f}", f"{large / small:.1f}x"


if __name__ == "__main__":
    report(
        "Plans with their verdict, on one core", ("operator", "a second", f"at {BASELINE}", "ratio", "4x"), plan_rows()
    )
    report(
        "Searches, with their printed result", ("search", "4,000 calls, s", "40,000 calls, s", "growth"), search_rows()
    )
    command = [
        sys.executable,
        *["-m", "opsbook", "tile", "mx_quant", "--shape", "60,14,16,128", "--dtype", "bf16", "--dst", "e2m1"],
    ]
    (whole,) = medians(lambda: subprocess.run(command, check=True, capture_output=True))
    report("opsbook tile, start to finish", ("ms", "300 ms"), [(f"{whole:.0f}", met(whole < 300))])
