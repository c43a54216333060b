"""ATK's JSON. ATK's source is not public, so what a field means is inferred from upstream's lists."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..ops.case_lists import Entry, Listing, Tensor, Values
from ..text.errors import quoted
from ..text.tidying import tidy
from .calls import Call, is_api_name, require_count, with_call
from .case import ANY_ERROR, NO_ERROR, Case
from .literals import number, shape_in

_DEVIATIONS = 4  # how far a normal distribution is taken to reach


def _numbers(listed: Any) -> list[float]:
    values = listed if isinstance(listed, list) and listed else [listed]
    return [number("range_values", value) for value in values]


def _values(listed: Any) -> Values | None:
    if listed is None or listed in ("null", ["null"], "default", ["default"]):
        return None
    if isinstance(listed, dict):
        means, reach = _numbers(listed.get("mean")), _DEVIATIONS * max(_numbers(listed.get("std")))
        return Values(min(means) - reach, max(means) + reach)
    found = _numbers(listed)
    if len(found) <= 2:  # a constant, or a range
        return Values(found[0], found[-1])
    return Values(min(found), max(found), tuple(found))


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


def _require_order(inputs: Sequence[dict[str, Any]], names: Sequence[str]) -> None:
    """Inputs go by position, so one that bears another's name would be read as what it is not."""
    for item, name in zip(inputs, names, strict=True):
        if item.get("name") != name and item.get("name") in names:
            raise ValueError(f"the input {item['name']} stands where {name} belongs; the order is {', '.join(names)}")


def _call(listed: dict[str, Any], api: str, listing: Listing) -> Call:
    signature, inputs = listing.signatures[api], listed.get("inputs")
    if not isinstance(inputs, list) or not all(isinstance(item, dict) for item in inputs):
        raise ValueError(f"inputs must be an array of objects, not {quoted(inputs)}")
    names = (*signature.inputs, *signature.attributes)
    require_count("inputs", inputs, names)
    _require_order(inputs, names)
    operands, attributes = [], {}
    for item, name in zip(inputs, names, strict=True):
        if name in signature.inputs:
            operands.append(_operand(item, name, "scalar" if name == signature.scalar else "tensor"))
        else:
            attributes[name] = _attribute(item, name)
    expects = ANY_ERROR if listed.get("expected_error_msg") else NO_ERROR
    return Call(Entry(api, tuple(operands), None, attributes), expects=expects)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Where the braces between two cases are lost, JSON's own rule would keep only the second."""
    found = dict(pairs)
    if len(found) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        first = quoted(next(value for name, value in pairs if name == key))
        raise ValueError(f"the object whose {quoted(key)} is {first} has that key twice")
    return found


def parse(text: str) -> list[Any]:
    try:
        listed = json.loads(text, object_pairs_hook=_object)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    listed = listed if isinstance(listed, list) else [listed]
    if listed and not any(isinstance(item, dict) and "aclnn_name" in item for item in listed):
        raise ValueError("an ATK list is a JSON array of cases, each with aclnn_name and inputs; this has none")
    return listed


def _case(item: Any, file: str, row: int) -> Case:
    name = item.get("id", row) if isinstance(item, dict) else row
    case = Case(str(name), format="atk", file=file, row=row)
    if not isinstance(item, dict) or "aclnn_name" not in item:
        return replace(case, error=f"a case must be an object with aclnn_name, not {quoted(item)}")
    listed = item["aclnn_name"]
    if not isinstance(listed, str) or not is_api_name(tidy(listed)):
        return replace(case, error=f"aclnn_name is {quoted(listed)}, which is no name")
    api = "aclnn" + re.sub(r"(?i)^aclnn", "", tidy(listed))
    return with_call(replace(case, api=api), "aclnn_name", partial(_call, item, api))


def read(listed: list[Any], file: str) -> Iterator[Case]:
    for row, item in enumerate(listed, 1):
        yield _case(item, file, row)
