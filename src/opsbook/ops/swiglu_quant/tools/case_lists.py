"""SwigluQuant in ATB's case lists. An error there names its stage: C for create, I for infer shape, S for setup."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ....hardware.dtypes import parse_dtype
from ....hardware.plan import Plan
from ....text.errors import Rejected, quoted
from ....text.spelling import parse_int
from ...case_lists import BlindSpot, Entry, Listing, Signature, Tensor, Values, require_outputs
from ..contract import BAD_DIMENSION, Param
from ..tiling import solve

OPERATION = "SwigluQuantOperation"
_OUTPUTS = ("y", "scale")
_BAD_PARAM, _BAD_COUNT, _NO_MATCH = (
    "ERROR_INVALID_PARAM",
    "ERROR_INVALID_IN_TENSOR_NUM",
    "ERROR_INVALID_TENSOR_INI_MATCH",
)


def _reserved(entry: Entry) -> bytes:
    listed = entry.attributes.get("rsv", [])
    if not isinstance(listed, list) or len(listed) > 8:
        raise ValueError(f"rsv must be a list of at most 8 bytes, not {quoted(listed)}")
    return bytes(parse_int("each byte of rsv", byte, 0, 255) for byte in listed).ljust(8, b"\0")


def arguments(entry: Entry) -> dict[str, Any]:
    if "quantType" not in entry.attributes:
        raise ValueError("OpParam needs quantType")
    _reserved(entry)
    x = entry.inputs[0]
    return {"shape": x.shape, "dtype": x.dtype, "quant_type": parse_int("quantType", entry.attributes["quantType"])}


def entry(call: Mapping[str, Any]) -> Entry:
    x = Tensor(call["shape"], parse_dtype(call["dtype"]), Values(-5, 5))
    return Entry(OPERATION, (x,), None, {"quantType": call.get("quant_type", 0)})


def outputs(entry: Entry) -> tuple[Tensor, ...]:
    shape = entry.inputs[0].shape or (1,)
    return Tensor((*shape[:-1], shape[-1] // 2), "int8"), Tensor(shape[:1], "float32")


@contextmanager
def _stage(letter: str) -> Iterator[None]:
    try:
        yield
    except Rejected as error:
        stage = "C" if error.status == _BAD_PARAM else letter
        raise Rejected(str(error), error.status and f"{stage}:{error.status}") from None


def _check_input(entry: Entry) -> None:
    if len(entry.inputs) != 1:
        raise Rejected(f"there must be 1 input, not {len(entry.inputs)}", _BAD_COUNT)
    if entry.inputs[0].format != "nd":
        raise Rejected(f"x must have the format nd, not {entry.inputs[0].format}", _NO_MATCH)


def judge(entry: Entry, call: dict[str, Any]) -> Plan:
    with _stage("I"):
        Param(quant_type=call.get("quant_type", 0), reserved=_reserved(entry))
        try:
            plan = solve(**call)
        except Rejected as error:
            if error.status != _BAD_PARAM:  # the count and the format are checked before the dimensions
                _check_input(entry)
            raise
        _check_input(entry)
    with _stage("S"):
        if entry.outputs is not None and len(entry.outputs) != len(_OUTPUTS):
            raise Rejected(f"there must be {len(_OUTPUTS)} outputs, not {len(entry.outputs)}", _BAD_COUNT)
        for part, status in (("dtype", _NO_MATCH), ("format", _NO_MATCH), ("shape", BAD_DIMENSION)):
            require_outputs(entry, _OUTPUTS, outputs(entry), part, status)
    return plan


LISTING = Listing(
    format="atb",
    signatures={OPERATION: Signature(("x",), _OUTPUTS, ("quantType", "rsv"))},
    arguments=arguments,
    entry=entry,
    outputs=outputs,
    judge=judge,
    own_values=Values(0, 1),
    blind_spots={
        "never_negative": BlindSpot(
            "x is never negative, so half of silu and every negative y go unseen. "
            "DataGenType customize draws from 0 to 1, whatever the range says.",
            lambda x: x.least < 0,
        ),
        "no_zero_row": BlindSpot(
            "No row is all 0, where the kernel divides 127 by 0.",
            lambda x: x.values is None or x.magnitude == 0,
        ),
        "no_exp_overflow": BlindSpot(
            "x is never below -88.7, where exp overflows float32.",
            lambda x: x.least < -88.7,
        ),
    },
)
