"""`run` against the fastest peer, the baseline, and a copy of its input. Outputs must agree before they are timed."""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import peers
import torch
from timing import BASELINE, medians, met, released, report, times

import opsbook
from opsbook import ops

RNG = np.random.default_rng(0)
ELEMENTS = 2**24
EAGER = "PyTorch"
HEADINGS = ("ms", "Copy, ms", "Fastest peer", "Its ms", "Faster by", f"Than {BASELINE}", "Target")
# The least that we should be faster by: than eager PyTorch, or than the baseline.
TARGETS = {
    "remainder": (EAGER, 1 / 1.5),
    "selu_grad": (BASELINE, 4),
    "compare_v2": (BASELINE, 1),
    "swiglu_quant": (EAGER, 1),
    "mx_quant": (BASELINE, 1),
}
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
Row = tuple[str, ...]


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


def measured(operator: str, inputs: list[np.ndarray], others: peers.Peers, **attributes: Any) -> Row:
    ours, old = (partial(getattr(package, operator).run, *inputs, **attributes) for package in (ops, released()))
    works = {"ours": ours, "copy": lambda: [one.copy() for one in inputs], **others}
    ours(), old()  # they build their tables
    # Apart from the peers, whose freed memory makes the next one's time vary by more than these two differ.
    paired, then = medians(ours, old, runs=31)
    ms = dict(zip(works, medians(*works.values(), runs=15), strict=True))
    now, best, (against, reach) = ms["ours"], min(others, key=ms.__getitem__, default=None), TARGETS[operator]
    peer = (best, f"{ms[best]:.0f}", times(ms[best] / now)) if best else ("none", "", "")
    ratio = then / paired if against == BASELINE else ms[against] / now
    target = met(round(ratio, 1) >= 1 if reach == 1 else ratio >= reach)  # a twentieth is within the noise
    target += f": {times(ratio)} eager" * (against == EAGER != best)
    return f"{now:.0f}", f"{ms['copy']:.0f}", *peer, times(then / paired), target


def drawn(dtype: str, shape: Any = ELEMENTS, *, high: int = 100) -> np.ndarray:
    if "int" in dtype:
        return RNG.integers(0 if dtype.startswith("u") else -high, high, shape, dtype)
    return RNG.standard_normal(shape, np.float32).astype(dtype)


def elementwise(
    operator: str, inputs: list[np.ndarray], others: peers.Peers, agree: Callable[..., Any], **attributes: Any
) -> Row:
    name, y = f"{ops.OPERATORS[operator].title}, {inputs[0].dtype}", getattr(ops, operator).run(*inputs, **attributes)
    require(y.tobytes() == getattr(released(), operator).run(*inputs, **attributes).tobytes(), f"{name}, {BASELINE}")
    wide = y.astype(np.float64)
    others = checked(name, others, lambda theirs: np.sum(~agree(wide, peers.array(theirs).astype(np.float64))))
    return name, *measured(operator, inputs, others, **attributes)


def remainder_rows() -> Iterator[Row]:
    for dtype in ("float32", "float16", "bfloat16", "int32", "int64"):
        x, y = drawn(dtype, high=2**30), drawn(dtype, high=1000)
        y[y == 0] = 1
        others = peers.eager_and_compiled(EAGER, peers.remainder, x, y)
        yield elementwise("remainder", [x, y], others, np.equal)


def selu_rows() -> Iterator[Row]:
    # The kernel rounds each step to the dtype, and PyTorch only the result.
    tolerances = {"float32": 1e-5, "float16": 0.01, "bfloat16": 0.08, "int32": 1, "int8": 1, "uint8": 1}
    for dtype, tolerance in tolerances.items():
        g, o = drawn(dtype), drawn(dtype)
        o[o == 0] = 1  # where PyTorch takes the other branch
        others = peers.eager_and_compiled(EAGER, peers.selu_grad, g, o)
        yield elementwise("selu_grad", [g, o], others, partial(np.isclose, rtol=tolerance / 100, atol=tolerance))


def compare_row() -> Row:
    a, b = drawn("int32", high=2**29), drawn("int32", high=2**29)
    others = peers.eager_and_compiled(EAGER, peers.greater, a, b) | {"NumPy": partial(np.greater, a, b)}
    return elementwise("compare_v2", [a, b], others, np.equal, mode="GT")


def swiglu_rows() -> Iterator[Row]:
    for dtype in ("float16", "bfloat16"):
        x = drawn(dtype, (4096, 8192))
        others = peers.eager_and_compiled(EAGER, peers.swiglu_quant, x)
        for peer, work in others.items():
            require(opsbook.check("swiglu_quant", [x], list(map(peers.array, work()))).passed, f"SwigluQuant, {peer}")
        yield f"SwigluQuant, {dtype}", *measured("swiglu_quant", [x], others)


def differing_bytes(ours: tuple[np.ndarray, ...], theirs: tuple[torch.Tensor, ...]) -> int:
    return sum(np.sum(mine.ravel() != other.numpy().ravel()) for mine, other in zip(ours, theirs, strict=True))


def mx_rows() -> Iterator[Row]:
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
        yield name, plan.template.replace("_", " "), *measured("mx_quant", [x], others, dst=dst, **attributes)


if __name__ == "__main__":
    torch.set_num_threads(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}, PyTorch {torch.__version__}"
    print(f"{versions} on {torch.get_num_threads()} threads")
    report("Kernels", ("Work", *HEADINGS), [*remainder_rows(), *selu_rows(), compare_row(), *swiglu_rows()])
    report("DynamicMxQuant", ("Call", "Template", *HEADINGS), mx_rows())
