"""ATK's JSON. ATK's source is not public, so what a field means is inferred from upstream's lists."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..ops.case_lists import Entry, Listing, Signature, Tensor, Values
from ..text.errors import quoted
from ..text.spelling import tidy
from .case import ANY_ERROR, NO_ERROR, Case, case_of, require_count
from .literals import number, shape_in

_DEVIATIONS = 4  # how far a normal distribution is taken to reach


def _numbers(listed: Any) -> list[float]:
    return [number("range_values", value) for value in (listed if isinstance(listed, list) and listed else [listed])]


def _values(listed: Any) -> Values | None:
    if listed is None or listed in ("null", ["null"], "default", ["default"]):
        return None
    if isinstance(listed, dict):
        means, reach = _numbers(listed.get("mean")), _DEVIATIONS * max(_numbers(listed.get("std")))
        return Values(min(means) - reach, max(means) + reach)
    found = _numbers(listed)
    return Values(found[0], found[-1]) if len(found) <= 2 else Values(min(found), max(found), tuple(found))


def _operand(listed: dict[str, Any], name: str, kind: str) -> Tensor:
    if listed.get("type") != kind:
        raise ValueError(f"the input {name} must be a {kind}, not {quoted(listed.get('type'))}")
    shape = shape_in("inputs", name, listed.get("shape")) if kind == "tensor" else None
    return Tensor(shape, parse_dtype(str(listed.get("dtype"))), _values(listed.get("range_values")))


def _attribute(listed: dict[str, Any], name: str) -> Any:
    value = listed.get("range_values")
    choices = value if isinstance(value, list) else [value]
    if listed.get("type") != "attr" or not choices or any(choice != choices[0] for choice in choices[1:]):
        raise ValueError(f"the input {name} must be an attr with one value, not {quoted(value)}")
    return choices[0]


def _details(listed: dict[str, Any], api: str, listing: Listing, signature: Signature) -> dict[str, Any]:
    inputs = listed.get("inputs")
    if not isinstance(inputs, list) or not all(isinstance(item, dict) for item in inputs):
        raise ValueError(f"inputs must be an array of objects, not {quoted(inputs)}")
    require_count("inputs", inputs, (*signature.inputs, *signature.attributes))
    operands = tuple(
        _operand(item, name, "scalar" if name == signature.scalar else "tensor")
        for item, name in zip(inputs, signature.inputs, strict=False)
    )
    rest = zip(inputs[len(operands) :], signature.attributes, strict=True)
    entry = Entry(api, operands, None, {name: _attribute(item, name) for item, name in rest})
    return {"listed": entry, "expects": ANY_ERROR if listed.get("expected_error_msg") else NO_ERROR}


def parse(text: str) -> list[Any]:
    try:
        listed = json.loads(text)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    listed = listed if isinstance(listed, list) else [listed]
    if listed and not any(isinstance(item, dict) and "aclnn_name" in item for item in listed):
        raise ValueError("an ATK list is a JSON array of cases, each with aclnn_name and inputs; this has none")
    return listed


def read(listed: list[Any], file: str) -> Iterator[Case]:
    for row, item in enumerate(listed, 1):
        place: dict[str, Any] = {"format": "atk", "file": file, "row": row}
        name = str(item.get("id", row) if isinstance(item, dict) else row)
        if not isinstance(item, dict) or "aclnn_name" not in item:
            yield Case(name, error=f"a case must be an object with aclnn_name, not {quoted(item)}", **place)
        else:
            api = "aclnn" + re.sub(r"(?i)^aclnn", "", tidy(str(item["aclnn_name"])))
            yield case_of(name, api, partial(_details, item, api), **place)
