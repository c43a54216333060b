"""`run` against the tools that people use now. Each pair of outputs must agree before it is timed."""

import logging
import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from timing import medians, met, milliseconds, report

import opsbook
from opsbook.ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

logging.disable(logging.WARNING)  # torchao reports the GPU kernels that it lacks
from torchao.prototype.mx_formats.mx_tensor import to_mx  # noqa: E402

RNG = np.random.default_rng(0)
PEER_FORMATS = {
    "float8_e4m3fn": torch.float8_e4m3fn,
    "float8_e5m2": torch.float8_e5m2,
    "float4_e2m1": torch.float4_e2m1fn_x2,
}
Row = tuple[str, str, str, str, str, str, str]


def require(agree: Any, what: str) -> None:
    if not agree:
        raise SystemExit(f"{what}: the outputs disagree, so there is nothing to compare")


def row(name: str, first: float, ours: Callable[[], Any], peer: Callable[[], Any], reach: float | None) -> Row:
    mine, theirs = medians(ours, peer)
    target = ("-", "-") if reach is None else (f"{reach:.2g}x", met(theirs / mine >= reach))
    return name, f"{first:.0f}", f"{mine:.1f}", f"{theirs:.1f}", f"{theirs / mine:.2f}x", *target


def mx_rows() -> Iterator[Row]:
    values = RNG.standard_normal((4096, 4096), np.float32)
    x = values.astype(ml_dtypes.bfloat16)
    tensor = torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
    peers = {dst: partial(to_mx, tensor, form, 32) for dst, form in PEER_FORMATS.items()}
    for dst, reach in (("float8_e4m3fn", 3), ("float4_e2m1", 10), ("float8_e5m2", 1)):
        ours = partial(mx_quant.run, x, dst)
        first, (y, scale) = milliseconds(ours), ours()
        peer_scale, peer_y = (part.view(torch.uint8).numpy().ravel() for part in peers[dst]())
        y = mx_quant.pack(y) if dst == "float4_e2m1" else y
        require(np.array_equal(y.ravel(), peer_y) and np.array_equal(scale.ravel(), peer_scale), dst)
        yield row(f"MX bfloat16 to {dst}", first, ours, peers[dst], reach)

    # torchao has no twin for these: each is checked against the plain kernel, and timed against torchao's
    # bfloat16 figure for the same format (E2M1's, for E1M2).
    for dtype, dst, attributes in (
        ("float16", "float8_e4m3fn", {}),
        ("float32", "float8_e4m3fn", {}),
        ("bfloat16", "float8_e4m3fn", {"scale_alg": 1}),
        ("float32", "float8_e4m3fn", {"scale_alg": 1}),
        ("bfloat16", "float8_e4m3fn", {"axis": 0}),
        ("float32", "float8_e4m3fn", {"axis": 0}),
        ("bfloat16", "float8_e4m3fn", {"block_size": 128}),
        ("float16", "float4_e1m2", {"round_mode": "floor"}),
        ("bfloat16", "float4_e2m1", {"scale_alg": 2}),
        ("float32", "float4_e2m1", {"scale_alg": 2, "dst_type_max": 8}),
    ):
        x = values.astype(dtype)
        ours = partial(mx_quant.run, x, dst, **attributes)
        name = f"MX {dtype} to {dst}" + "".join(f", {key} {value}" for key, value in attributes.items())
        first = milliseconds(ours)
        # A tensor this small goes through the plain kernel.
        require(np.array_equal(ours()[0][:64, :256], mx_quant.run(x[:64, :256], dst, **attributes)[0]), name)
        yield row(name, first, ours, peers.get(dst, peers["float4_e2m1"]), 1)


def swiglu_row() -> Row:
    x = RNG.standard_normal((4096, 8192), np.float32).astype(np.float16)
    tensor = torch.from_numpy(x)

    def peer() -> list[torch.Tensor]:
        a, b = tensor.float().chunk(2, dim=1)
        v = torch.nn.functional.silu(a) * b
        multiplier = 127 / v.abs().amax(dim=1, keepdim=True)
        return [torch.round(v * multiplier).to(torch.int8), 1 / multiplier[:, 0]]

    ours = partial(swiglu_quant.run, x)
    first = milliseconds(ours)
    require(opsbook.check("swiglu_quant", [x], [part.numpy() for part in peer()]).passed, "SwigluQuant")
    return row("SwigluQuant float16", first, ours, peer, 4)


def elementwise_rows() -> Iterator[Row]:
    a, b = RNG.standard_normal((2, 2**24), np.float32)
    i, j = RNG.integers(-(2**29), 2**29, (2, 2**24), np.int32)
    scale, scale_alpha = np.float32(1.0507009873554805), np.float32(1.7580993408473768)
    for name, ours, peer, reach in (
        (
            "SeluGrad float32",
            partial(selu_grad.run, a, b),
            lambda: np.where(b < 0, a * (b + scale_alpha), a * scale),
            1 / 1.5,
        ),
        ("Remainder float32", partial(remainder.run, a, b), partial(np.remainder, a, b), 1 / 1.5),
        ("CompareV2 int32", partial(compare_v2.run, i, j, "GT"), partial(np.greater, i, j), None),
    ):
        first = milliseconds(ours)
        with np.errstate(invalid="ignore"):
            require(np.array_equal(ours(), peer(), equal_nan=True), name)
            yield row(name, first, ours, peer, reach)


if __name__ == "__main__":
    torch.set_num_threads(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    report(
        f"Kernels: Python {platform.python_version()}, NumPy {np.__version__}, "
        f"PyTorch {torch.__version__} on {torch.get_num_threads()} threads",
        ("work", "first call, ms", "opsbook, ms", "peer, ms", "faster by", "reach", ""),
        [*mx_rows(), swiglu_row(), *elementwise_rows()],
    )
