"""Plans a second, the searches and their growth, and the command line's start."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

from timing import commit_asked_for, medians, met, operators_at, report, than, times

from opsbook import Buffer, Plan, ops, search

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


def plan_rows(commit: str | None) -> Iterator[list[str]]:
    packages = [ops] if commit is None else [ops, operators_at(commit)]
    for name, arguments in calls().items():
        operator = name.partition(",")[0]
        works = [partial(verdicts, getattr(package, operator).solve, arguments) for package in packages]
        now, *others = medians(*works, runs=15)
        yield [name, f"{1000 * PLANS / now:,.0f}", *(times(then / now) for then in others)]


def own_kernel(n: int, tile: int) -> Plan:
    queues = [Buffer(name, 4 * tile, copies=2) for name in ("x", "y")]
    return Plan.of(queues, view=[n], tile=[tile], limits={"offset": (n - 1, "uint32")})


SEARCHES: dict[str, Callable[[int], Any]] = {
    "`sweep`, swiglu_quant": lambda calls: search.sweep(
        "swiglu_quant", shape=(range(1, calls // 2 + 1), [4096, 7168]), dtype="bfloat16"
    ),
    "`hunt`, mx_quant": lambda calls: search.hunt("mx_quant", revision="after", calls=calls),
    "`hunt`, a function with `Plan.of`": lambda calls: search.hunt(
        own_kernel, n=range(1, 2**34), tile=range(1, 2**16), calls=calls
    ),
}


def search_rows() -> Iterator[tuple[str, ...]]:
    """Each with its printed result."""
    for name, run in SEARCHES.items():
        small, large = medians(*(lambda run=run, calls=calls: str(run(calls)) for calls in (4000, 40_000)), runs=3)
        yield name, f"{small / 1000:.2f}", f"{large / 1000:.2f}", f"{large / small:.1f}x"


def command_row() -> tuple[str, ...]:
    words = "-m opsbook tile mx_quant --shape 60,14,16,128 --dtype bf16 --dst e2m1"
    (whole,) = medians(lambda: subprocess.run([sys.executable, *words.split()], check=True, capture_output=True))
    return "`opsbook tile`, start to finish", f"{whole:.0f}", met(whole < 300)


if __name__ == "__main__":
    commit = commit_asked_for(__doc__)
    report("Plans with their verdict, on one core", ["Plans", "A second", *than(commit)], plan_rows(commit))
    report("Searches", ("Search", "4,000 calls, s", "40,000 calls, s", "Growth"), search_rows())
    report("The command line", ("Command", "ms", "300 ms"), [command_row()])
