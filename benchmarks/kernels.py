"""`run` against the fastest peer and a copy of its input. Outputs must agree before they are timed."""

import itertools
import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import peers
import torch
from timing import commit_asked_for, medians, met, operators_at, report, than, times

import opsbook
from opsbook import ops

RNG = np.random.default_rng(0)
ELEMENTS = 2**24
EAGER = "PyTorch"
RUNS = 7
HEADINGS = ("ms", "Copy, ms", "Fastest peer", "Its ms", "Faster by")
TARGETS = {"remainder": 1 / 1.5, "swiglu_quant": 1}  # the least that we should be faster by than eager PyTorch
MX_CALLS = (
    ("bfloat16", (4096, 4096), "float8_e4m3fn", {}),
    ("bfloat16", (4096, 4096), "float8_e5m2", {}),
    ("bfloat16", (4096, 4096), "float4_e2m1", {}),
    ("float16", (4096, 4096), "float8_e4m3fn", {}),
    ("float32", (4096, 4096), "float8_e4m3fn", {}),
    ("bfloat16", (4096, 4096), "float8_e4m3fn", {"scale_alg": 1}),
    ("float32", (4096, 4096), "float4_e2m1", {"scale_alg": 2, "dst_type_max": 8}),
    ("float16", (4096, 4096), "float4_e1m2", {"round_mode": "floor"}),
    ("bfloat16", (4096, 4096), "float8_e4m3fn", {"axis": 0}),
    ("float32", (4096, 4096), "float4_e2m1", {"axis": 0, "scale_alg": 2}),
    ("bfloat16", (2**18, 64), "float8_e4m3fn", {"axis": 0}),
    ("bfloat16", (4096, 4096), "float8_e4m3fn", {"block_size": 128}),
    ("float16", (2**20, 16), "float4_e2m1", {"axis": 0, "block_size": 64}),
)


class Work(NamedTuple):
    """One row of a table: a call of `run`, and the peers that do the same."""

    labels: tuple[str, ...]
    operator: str
    inputs: list[np.ndarray]
    attributes: dict[str, Any]
    others: peers.Peers

    def run_by(self, package: Any) -> Callable[[], Any]:
        return partial(getattr(package, self.operator).run, *self.inputs, **self.attributes)


def require(agree: Any, what: str) -> None:
    if not agree:
        raise SystemExit(f"{what}: the outputs disagree, so there is nothing to compare")


def checked(name: str, others: peers.Peers, differing: Callable[[Any], int]) -> peers.Peers:
    """The compiler may trade exactness for speed. It still counts as a peer, and its label says so."""
    labelled = {}
    for peer, work in others.items():
        count = differing(work())
        require(not count or peer == peers.COMPILED, f"{name}, {peer}")
        labelled[f"{peer} ({count:,} differ)" if count else peer] = work
    return labelled


def as_bytes(outputs: Any) -> list[bytes]:
    return [output.tobytes() for output in (outputs if isinstance(outputs, tuple) else [outputs])]


def faster_than(commit: str, work: Work) -> str:
    """Timed apart from the peers, whose freed memory makes the next one's time vary by more than these two differ."""
    ours, theirs = work.run_by(ops), work.run_by(operators_at(commit))
    same = as_bytes(ours()) == as_bytes(theirs())
    now, then = medians(ours, theirs, runs=31)
    return times(then / now) if same else f"{times(then / now)}, other bits"


def row_of(work: Work, commit: str | None) -> list[str]:
    contenders = {"ours": work.run_by(ops), "copy": lambda: [one.copy() for one in work.inputs], **work.others}
    contenders["ours"]()  # it builds its tables
    ms = dict(zip(contenders, medians(*contenders.values(), runs=RUNS), strict=True))
    row = [*work.labels, f"{ms['ours']:.0f}", f"{ms['copy']:.0f}"]
    if work.others:
        best = min(work.others, key=ms.__getitem__)
        row += [best, f"{ms[best]:.0f}", times(ms[best] / ms["ours"])]
    else:
        row += ["none", "", ""]
    if work.operator in TARGETS:
        ratio = ms[EAGER] / ms["ours"]
        row.append(f"{met(ratio >= TARGETS[work.operator])}: {times(ratio)} eager")
    elif work.operator != "mx_quant":  # whose table has no such column
        row.append("")
    return row if commit is None else [*row, faster_than(commit, work)]


def drawn(dtype: str, shape: Any = ELEMENTS, *, high: int = 100) -> np.ndarray:
    if "int" in dtype:
        return RNG.integers(0 if dtype.startswith("u") else -high, high, shape, dtype)
    return RNG.standard_normal(shape, np.float32).astype(dtype)


def elementwise(
    operator: str, inputs: list[np.ndarray], others: peers.Peers, agree: Callable[..., Any], **attributes: Any
) -> Work:
    name = f"{ops.OPERATORS[operator].title}, {inputs[0].dtype}"
    ours = getattr(ops, operator).run(*inputs, **attributes).astype(np.float64)
    others = checked(name, others, lambda theirs: np.sum(~agree(ours, peers.array(theirs).astype(np.float64))))
    return Work((name,), operator, inputs, attributes, others)


def remainder_works() -> Iterator[Work]:
    for dtype in ("float32", "float16", "bfloat16", "int32", "int64"):
        x, y = drawn(dtype, high=2**30), drawn(dtype, high=1000)
        y[y == 0] = 1
        others = peers.eager_and_compiled(EAGER, peers.remainder, x, y)
        yield elementwise("remainder", [x, y], others, np.equal)


def selu_works() -> Iterator[Work]:
    # The kernel rounds each step to the dtype, and PyTorch only the result.
    tolerances = {"float32": 1e-5, "float16": 0.01, "bfloat16": 0.08, "int32": 1, "int8": 1, "uint8": 1}
    for dtype, tolerance in tolerances.items():
        g, o = drawn(dtype), drawn(dtype)
        o[o == 0] = 1  # where PyTorch takes the other branch
        others = peers.eager_and_compiled(EAGER, peers.selu_grad, g, o)
        yield elementwise("selu_grad", [g, o], others, partial(np.isclose, rtol=tolerance / 100, atol=tolerance))


def compare_works() -> Iterator[Work]:
    a, b = drawn("int32", high=2**29), drawn("int32", high=2**29)
    others = peers.eager_and_compiled(EAGER, peers.greater, a, b) | {"NumPy": partial(np.greater, a, b)}
    yield elementwise("compare_v2", [a, b], others, np.equal, mode="GT")


def swiglu_works() -> Iterator[Work]:
    for dtype in ("float16", "bfloat16"):
        x = drawn(dtype, (4096, 8192))
        others = peers.eager_and_compiled(EAGER, peers.swiglu_quant, x)
        for peer, work in others.items():
            require(opsbook.check("swiglu_quant", [x], list(map(peers.array, work()))).passed, f"SwigluQuant, {peer}")
        yield Work((f"SwigluQuant, {dtype}",), "swiglu_quant", [x], {}, others)


def differing_bytes(ours: tuple[np.ndarray, ...], theirs: tuple[torch.Tensor, ...]) -> int:
    return sum(np.sum(mine.ravel() != other.numpy().ravel()) for mine, other in zip(ours, theirs, strict=True))


def mx_works() -> Iterator[Work]:
    for dtype, shape, dst, attributes in MX_CALLS:
        x, plan = drawn(dtype, shape), ops.mx_quant.solve(shape, dtype, dst, **attributes)
        name = ", ".join([f"{dtype} to {dst.partition('_')[2].upper()}", *(f"{k} {v}" for k, v in attributes.items())])
        y, scale = ops.mx_quant.run(x, dst, **attributes)
        # A tensor this small goes through the plain kernel.
        require(np.array_equal(y[:64, :256], ops.mx_quant.run(x[:64, :256], dst, **attributes)[0]), name)
        axis, block_size, scale_alg = (plan.arguments[key] for key in ("axis", "block_size", "scale_alg"))
        others = {}
        if dst in peers.MX_FORMATS and scale_alg in peers.MX_MODES:
            others = peers.eager_and_compiled("torchao", peers.mx_quant, x, dst, axis, block_size, scale_alg)
            y = np.ascontiguousarray(np.moveaxis(y, axis, -1))
            ours = ops.mx_quant.pack(y) if "float4" in dst else y, np.moveaxis(scale, axis - 1, -2)
            others = checked(name, others, partial(differing_bytes, ours))
        yield Work((name, plan.template.replace("_", " ")), "mx_quant", [x], {"dst": dst, **attributes}, others)


if __name__ == "__main__":
    commit = commit_asked_for(__doc__)
    torch.set_num_threads(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}, PyTorch {torch.__version__}"
    print(f"{versions} on {torch.get_num_threads()} threads")
    works = itertools.chain(remainder_works(), selu_works(), compare_works(), swiglu_works())
    report("Kernels", ["Work", *HEADINGS, "Target", *than(commit)], (row_of(work, commit) for work in works))
    headings = ["Call", "Template", *HEADINGS, *than(commit)]
    report("DynamicMxQuant", headings, (row_of(work, commit) for work in mx_works()))
