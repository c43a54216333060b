"""Run a Remainder call: promote, convert, compute, convert again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....hardware.chips import REGBASE, parse_chip
from ....hardware.dtypes import parse_dtype
from ....hardware.plan import Plan
from ....hardware.shapes import broadcast
from ....numerics.arrays import as_array
from ....numerics.formats import Array, numpy_dtype
from ....text.errors import OutsideTheModel, Rejected
from ...call import Call, Output
from .. import kernel
from ..contract import INNER_NULL, promoted
from ..traces import Trace, accepted, trace
from . import fast


def _operand(value: Any) -> tuple[Array, bool]:
    """An array, and whether it stands for a scalar."""
    if isinstance(value, int) and not isinstance(value, bool):
        if not -(2**63) <= value < 2**63:
            raise OutsideTheModel("a Python int stands for an int64 scalar, and this one does not fit")
        value = np.int64(value)
    return as_array(value), isinstance(value, np.generic | bool | float | complex)


def convert(values: Array, dtype: str) -> Array:
    """As a plain C++ conversion would: integers wrap, floats overflow, and bfloat16 goes through float32."""
    target = numpy_dtype(dtype)
    if values.dtype == target:
        return values
    if "bfloat16" in (dtype, values.dtype.name) and values.dtype.name != dtype:
        values = values.astype(np.float32)
    return values.astype(target, copy=False)


def _out_of_range(values: Array, dtype: str) -> bool:
    target = numpy_dtype(dtype)
    if target.kind not in "iu" or np.can_cast(values.dtype, target):
        return False
    wide = values if values.dtype.kind in "iu" else np.trunc(values.astype(np.float64))
    return not (np.iinfo(target).min <= wide.min().item() and wide.max().item() <= np.iinfo(target).max)


class RemainderCall(Call):
    operator = "remainder"
    planned_for = ("shape", "dtype", "other_shape")
    input_labels = ("x", "y")

    def __init__(self, x: Any, y: Any, out_dtype: Any, revision: str, chip: str) -> None:
        (x, x_is_scalar), (y, y_is_scalar) = _operand(x), _operand(y)
        if x_is_scalar and y_is_scalar:
            raise Rejected("Remainder has no form for two scalars: pass one of them as an array")
        self.form = "scalar_tensor" if x_is_scalar else "tensor_scalar" if y_is_scalar else "tensor_tensor"
        self.chip, self.revision = parse_chip(chip), revision
        self._shapes = (x.shape, y.shape)
        self._dtypes = (
            parse_dtype(x.dtype),
            parse_dtype(y.dtype),
            None if out_dtype is None else parse_dtype(out_dtype),
        )
        traced = accepted(self.trace_on(chip))
        if traced.no_kernel:
            message = f"the checks pass, but there is no {traced.compute} kernel: pull request 5519 closed this gap"
            raise Rejected(message, INNER_NULL)
        self.promoted = promoted(self.form, *self._dtypes[:2])
        out = self._dtypes[2] or self.promoted
        self.compute = traced.compute or out
        self.inferred = {"compute dtype": f"{self.compute}, by the {self.chip.name}'s promotion"}
        shape = broadcast(x.shape, y.shape) or ()
        self.inputs = (np.broadcast_to(x, shape), np.broadcast_to(y, shape))
        other_shape = None if y.shape == x.shape else y.shape
        self.arguments = {"shape": x.shape, "dtype": self.compute, "other_shape": other_shape, "chip": chip}
        self.outputs = (Output("out", shape, out),)
        if self.compute.endswith("16"):  # its many short steps would leave threads waiting for the interpreter
            self.piece_size = 2**18

    def trace_on(self, chip: str) -> Trace:
        return trace(self.form, *self._dtypes, chip=chip, revision=self.revision, shapes=self._shapes)

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        x, y = (convert(values, self.compute) for values in operands)
        return (convert(kernel.floor_mod(x, y), self.outputs[0].dtype),)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        x, y = (convert(values, self.compute) for values in operands)
        return (convert(fast.floor_mod(x, y), self.outputs[0].dtype),)

    def unguarded(self, operands: Sequence[Array], compute: str) -> dict[str, Array]:
        """Where an integer kernel's answer is left to the hardware, by the reason."""
        if not compute.startswith("int"):
            return {}
        x, y = (convert(values, compute) for values in operands)
        if y.all() and x.min() > np.iinfo(x.dtype).min:
            return {}
        given_zero = operands[1] == 0
        overflows = (y == -1) & (x == np.iinfo(x.dtype).min)
        wrapped = any(_out_of_range(values, compute) for values in operands)
        became = f"does not fit {compute} and wraps" if wrapped else f"is truncated to {compute}"
        once_wrapped = ", once the scalar has wrapped" if wrapped else ""
        reasons = {
            "an integer is divided by 0": given_zero,
            f"the divisor is not 0, but it {became}, which makes it 0": (y == 0) & ~given_zero,
            f"the least {compute} is divided by -1{once_wrapped}": overflows,
        }
        return {reason: mask for reason, mask in reasons.items() if mask.any()}

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        if self.chip.arch != REGBASE or self.compute == "float64":
            unit = "AI CPU's float64" if self.compute == "float64" else f"{self.chip.name}'s"
            return f"The {unit} kernel is unknown: this is its promotion, to {self.compute}, with exact arithmetic."
        if not self.compute.startswith("int"):
            return None
        x, y = (convert(values, self.compute) for values in operands)
        unguarded = self.unguarded((x, y), self.compute)
        for given, converted in zip(operands, (x, y), strict=True):
            if _out_of_range(given, self.compute):
                wraps = f"upstream converts it with no range check, so {given.flat[0]} wraps to {converted.flat[0]}"
                then = " What that gives is unknown on the device." if unguarded else ""
                return f"The scalar does not fit {self.compute}, and {wraps}.{then}"
        if unguarded:
            return "An integer by 0, or the least integer by -1, is unknown on the device. x and 0 stand for them."
        out = self.outputs[0].dtype
        if out != self.compute and _out_of_range(fast.floor_mod(x, y), out):
            return f"A result does not fit {out}. What the device's cast does then is unknown; here it wraps."
        return None


def run(
    x: Any,
    y: Any,
    out_dtype: Any = None,
    *,
    revision: str = "latest",
    chip: str = "950",
    plan: Plan | None = None,
) -> Array:
    """``x`` modulo ``y``, with the divisor's sign; a zero result keeps the dividend's.

    An array is a tensor, even of rank 0. A NumPy scalar is a scalar of its dtype, and a Python bool, int or
    float is a bool, int64 or float64 scalar. ``out_dtype=None`` is the promoted dtype. A ``plan`` must be for
    the compute dtype, with shape ``()`` for a scalar.

    A float by 0, an infinite ``x`` and any NaN give NaN. It warns off the 950 and in float64, where the
    arithmetic is exact because the kernel is unknown, and for an integer by 0, which gives ``x``.
    """
    call = RemainderCall(x, y, out_dtype, revision, chip)
    (out,) = call.execute(plan)  # kernel.floor_mod, piece by piece; on a large tensor, its twin fast.floor_mod
    return out
