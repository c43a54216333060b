"""SeluGrad in upstream's case lists, and as TTK's golden."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....hardware.dtypes import is_integer, parse_dtype
from ....hardware.plan import Plan
from ....hardware.shapes import broadcast
from ...case_lists import BlindSpot, Entry, Listing, Signature, Tensor, Values, require_formats, require_outputs
from ..tiling import solve

KERNEL, ACLNN = "selu_grad", "aclnnSeluBackward"
# The ranges of gradients and of outputs in a new case.
_FLOAT_VALUES = Values(-5, 5), Values(-1.7578125, 3, (0,))
_INTEGER_VALUES = {
    "int32": (Values(-100000, 100000), Values(-3, 3, (0,))),
    "int8": (Values(-50, 50), Values(-3, 3, (0,))),
    "uint8": (Values(0, 100), Values(0, 3, (0,))),
}


def arguments(entry: Entry) -> dict[str, Any]:
    g, o = entry.inputs
    y_shape = entry.outputs[0].shape if entry.outputs else None
    others = {"outputs_shape": o.shape, "outputs_dtype": o.dtype, "y_shape": y_shape, "aclnn": entry.aclnn}
    return {"shape": g.shape, "dtype": g.dtype, **others}


def entry(call: Mapping[str, Any]) -> Entry:
    dtype, shape, other = parse_dtype(call["dtype"]), call["shape"], call.get("outputs_shape")
    g, o = _INTEGER_VALUES.get(dtype, _FLOAT_VALUES)
    inputs = (
        Tensor(shape, dtype, g),
        Tensor(shape if other is None else other, parse_dtype(call.get("outputs_dtype") or dtype), o),
    )
    y = None if call.get("y_shape") is None else (Tensor(call["y_shape"], dtype),)
    return Entry(ACLNN if call.get("aclnn") else KERNEL, inputs, y, {})


def outputs(entry: Entry) -> tuple[Tensor, ...]:
    g, o = entry.inputs
    return (Tensor(broadcast(g.shape or (), o.shape or ()) or g.shape, g.dtype),)


def judge(entry: Entry, call: dict[str, Any]) -> Plan:
    plan = solve(**call)
    require_formats(entry)
    require_outputs(entry, ("y",), outputs(entry), "dtype", "ACLNN_ERR_PARAM_INVALID" if entry.aclnn else None)
    return plan


def golden(inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Sequence[tuple[Any, str]]:
    from .call import run

    y = run(*inputs)
    return [(y, y.dtype.name)]


LISTING = Listing(
    format="ttk",
    signatures={
        KERNEL: Signature(("gradients", "outputs"), ("y",)),
        ACLNN: Signature(("gradOutput", "result"), ("gradInput",)),
    },
    arguments=arguments,
    entry=entry,
    outputs=outputs,
    judge=judge,
    golden=golden,
    corners=({"shape": (0, 8), "outputs_shape": None},),
    blind_spots={
        "never_zero": BlindSpot(
            "outputs is never 0, except by chance, and only there does < differ from <=.",
            lambda g, o: o.has_zero and g.magnitude > 0,
        ),
        "never_negative": BlindSpot(
            "outputs is never negative, so the exponential branch goes unseen.",
            lambda g, o: o.least < 0,
        ),
        "never_positive": BlindSpot(
            "outputs is never positive, so the linear branch goes unseen.",
            lambda g, o: o.greatest > 0,
        ),
        "no_cancellation": BlindSpot(
            "In floats, the input outputs never comes near -1.758, where adding scale times alpha cancels.",
            lambda g, o: not is_integer(o.dtype) and o.reaches(-1.8, -1.7),
        ),
        "no_large_int32": BlindSpot(
            "No int32 gradient passes 2048, beyond which a route through float16 loses bits.",
            lambda g, o: g.dtype == "int32" and g.magnitude > 2048,
        ),
        "no_nan_or_inf": BlindSpot(
            "No input holds a NaN or an Inf, so the branch that a NaN takes goes unseen.",
            lambda g, o: g.has_special or o.has_special,
        ),
    },
)
