"""Remainder in upstream's case lists, and as TTK's golden. An aclnn row is a call of `trace`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....hardware.dtypes import is_integer, parse_dtype
from ....hardware.plan import Plan
from ....hardware.shapes import broadcast
from ....text.errors import Rejected
from ...case_lists import (
    BlindSpot,
    Entry,
    Listing,
    NoTiling,
    Signature,
    Tensor,
    Values,
    require_formats,
    require_outputs,
)
from ..contract import INNER_NULL, SUCCESS, promoted
from ..tiling import solve
from ..traces import refusal, trace

KERNEL = "floor_mod"
_FORMS = {
    "aclnnRemainderTensorTensor": "tensor_tensor",
    "aclnnRemainderTensorScalar": "tensor_scalar",
    "aclnnRemainderScalarTensor": "scalar_tensor",
    "aclnnInplaceRemainderTensorTensor": "inplace_tensor_tensor",
    "aclnnInplaceRemainderTensorScalar": "inplace_tensor_scalar",
}


def _signature(form: str) -> Signature:
    scalar = ""
    if form.startswith("scalar"):
        scalar = "self"
    elif form.endswith("scalar"):
        scalar = "other"
    return Signature(("self", "other"), () if form.startswith("inplace") else ("out",), scalar=scalar)


def arguments(entry: Entry) -> dict[str, Any]:
    x, y = entry.inputs
    if not entry.aclnn:
        if x.dtype != y.dtype:
            raise ValueError(f"{KERNEL} takes one dtype, not {x.dtype} and {y.dtype}: only the aclnn API promotes")
        return {"shape": x.shape, "dtype": x.dtype, "other_shape": y.shape}
    tensors = zip(("self", "other", "out"), (x, y, *(entry.outputs or ())), strict=False)
    return {
        "form": _FORMS[entry.api],
        "self_dtype": x.dtype,
        "other_dtype": y.dtype,
        "out_dtype": entry.outputs[0].dtype if entry.outputs else None,
        "shapes": {role: tensor.shape for role, tensor in tensors if tensor.shape is not None},
    }


def entry(call: Mapping[str, Any]) -> Entry:
    dtype, other = parse_dtype(call["dtype"]), call.get("other_shape")
    # No integer divisor is 0: what the device gives for it is unknown.
    x, y = (Values(-(2**30), 2**30), Values(-97, -3)) if is_integer(dtype) else (Values(-1000, 1000), Values(-9, 9))
    inputs = Tensor(call["shape"], dtype, x), Tensor(call["shape"] if other is None else other, dtype, y)
    return Entry(KERNEL, inputs, None, {})


def outputs(entry: Entry) -> tuple[Tensor, ...]:
    (x, y), form = entry.inputs, _FORMS.get(entry.api, "")
    if form.startswith("inplace"):
        return ()
    shape = broadcast(x.shape or (), y.shape or ())
    dtype = promoted(form, x.dtype, y.dtype) if form else x.dtype
    return (Tensor(x.shape if shape is None else shape, dtype),)


def judge(entry: Entry, call: dict[str, Any]) -> Plan:
    require_formats(entry)
    if not entry.aclnn:
        plan = solve(**{name: value for name, value in call.items() if name != "revision"})  # which is the API's
        for part in ("dtype", "shape"):
            require_outputs(entry, ("y",), outputs(entry), part)
        return plan
    traced = trace(**call)
    if traced.status != SUCCESS:
        raise Rejected(refusal(traced), traced.status)
    if traced.no_kernel:
        raise Rejected(f"the checks pass, but there is no {traced.compute} kernel", INNER_NULL)
    if traced.unit != "AI Core":
        raise NoTiling(f"computed in {traced.compute} on the AI CPU" if traced.unit else "empty, so no kernel runs")
    x, y = entry.inputs
    return solve(x.shape or (), traced.compute, other_shape=y.shape or (), chip=call["chip"])


def golden(inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Sequence[tuple[Any, str]]:
    from .call import run

    y = run(*inputs)
    return [(y, y.dtype.name)]


LISTING = Listing(
    format="ttk",
    signatures={KERNEL: Signature(("x1", "x2"), ("y",))} | {api: _signature(form) for api, form in _FORMS.items()},
    arguments=arguments,
    entry=entry,
    outputs=outputs,
    judge=judge,
    golden=golden,
    corners=(
        {"shape": (1,), "other_shape": (range(1, 257),)},
        {"shape": (2, range(2, 5)) * 3, "other_shape": (2, 1, 2, 1, 2, 1)},
    ),
    blind_spots={
        "same_signs": BlindSpot(
            "The operands never differ in sign, and only then does this remainder differ from C's.",
            lambda x, y: x.least < 0 < y.greatest or y.least < 0 < x.greatest,
        ),
        "divisor_never_negative": BlindSpot(
            "The divisor is never negative, so a result that is always positive would pass.",
            lambda x, y: y.least < 0,
        ),
        "divisor_never_zero": BlindSpot(
            "The divisor is never 0, except by chance. A float by 0 is NaN; an integer by 0 is unknown on the device.",
            lambda x, y: y.has_zero,
        ),
        "no_large_integer": BlindSpot(
            "No integer dividend passes 2^24, beyond which a route through float32 loses bits.",
            lambda x, y: x.dtype in ("int32", "int64") and is_integer(y.dtype) and x.magnitude > 2**24,
        ),
        "no_nan_or_inf": BlindSpot(
            "No operand holds a NaN or an Inf, where x - y * floor(x / y) goes wrong.",
            lambda x, y: x.has_special or y.has_special,
        ),
    },
)
