"""Each operator as someone would write it with PyTorch."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch

logging.disable()  # torchao reports the GPU kernels that it lacks, and the compiler each failure at length
from torchao.prototype.mx_formats.mx_tensor import ScaleCalculationMode, to_mx  # noqa: E402

Peers = dict[str, Callable[[], Any]]

COMPILED = "`torch.compile`"
ALPHA, SCALE = 1.6732632423543772, 1.0507009873554805
MX_FORMATS = {
    "float8_e4m3fn": torch.float8_e4m3fn,
    "float8_e5m2": torch.float8_e5m2,
    "float4_e2m1": torch.float4_e2m1fn_x2,
}
MX_MODES = {0: ScaleCalculationMode.FLOOR, 1: ScaleCalculationMode.RCEIL}  # by scale_alg
_uncompilable = set()


def tensor(array: np.ndarray) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def array(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    return (
        values.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if values.dtype == torch.bfloat16 else values.numpy()
    )


def eager_and_compiled(name: str, function: Callable[..., Any], *operands: Any) -> Peers:
    """The second only if it compiles here. The time that compiling takes is not counted."""
    operands = tuple(tensor(one) if isinstance(one, np.ndarray) else one for one in operands)
    peers: Peers = {name: partial(function, *operands)}
    if function not in _uncompilable:
        torch.compiler.reset()  # or it would stop compiling after a few dtypes
        compiled = partial(torch.compile(function, dynamic=False, fullgraph=True), *operands)
        try:
            compiled()
            peers[COMPILED] = compiled
        except Exception as error:  # no C++ compiler, or an operation that it lacks on the CPU
            _uncompilable.add(function)
            print(f"torch.compile failed on {function.__name__}: {str(error).splitlines()[0]}", file=sys.stderr)
    return peers


def remainder(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return torch.remainder(x, y)


def greater(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a > b


def selu_grad(gradients: torch.Tensor, outputs: torch.Tensor) -> torch.Tensor:
    if gradients.is_floating_point():
        return torch.ops.aten.elu_backward(gradients, ALPHA, SCALE, 1, True, outputs)
    # PyTorch has none for integers.
    y, limits = selu_grad(gradients.float(), outputs.float()), torch.iinfo(gradients.dtype)
    return (y.round().clamp(limits.min, limits.max) if limits.bits == 8 else y).to(gradients.dtype)


def swiglu_quant(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    a, b = x.float().chunk(2, dim=1)
    v = torch.nn.functional.silu(a) * b
    multiplier = 127 / v.abs().amax(dim=1, keepdim=True)
    return torch.round(v * multiplier).to(torch.int8), 1 / multiplier[:, 0]


def mx_quant(x: torch.Tensor, dst: str, axis: int, block_size: int, scale_alg: int) -> tuple[torch.Tensor, ...]:
    """Element and scale codes. torchao takes no float16, and only the last axis, where its result is left."""
    x = x.float() if x.dtype == torch.float16 else x
    scale, y = to_mx(x.movedim(axis, -1).contiguous(), MX_FORMATS[dst], block_size, MX_MODES[scale_alg])
    return y.view(torch.uint8), scale.view(torch.uint8)
