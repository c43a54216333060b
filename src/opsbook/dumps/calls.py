"""Make an operator's call from a list of inputs and a mapping of attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..ops.call import Call
from ..ops.registry import Operator


def require_count(operator: Operator, role: str, given: Sequence[Any]) -> None:
    names = getattr(operator, role)
    if len(given) != len(names):
        raise ValueError(f"{operator.name} has {len(names)} {role} ({', '.join(names)}), but got {len(given)}")


def prepare(operator: Operator, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Call:
    require_count(operator, "inputs", inputs)
    known = {param.name: param for param in operator.run_params}
    if unknown := attributes.keys() - known:
        raise ValueError(f"{operator.name} has no attribute {min(unknown)!r}; it has {', '.join(known)}")
    if missing := [name for name, param in known.items() if param.required and name not in attributes]:
        raise ValueError(f"{operator.name} needs the attribute {missing[0]}")
    return operator.module("variants").MODEL.prepare(*inputs, **attributes)


def with_out_dtype(operator: Operator, attributes: Mapping[str, Any], dtype: Any) -> dict[str, Any]:
    """Where the caller chooses the result's dtype, an output that knows its own has said which."""
    chooses = any(param.name == "out_dtype" for param in operator.run_params)
    known = dtype is not None and not str(dtype).startswith(("uint16", "void"))
    return (
        {**attributes, "out_dtype": dtype}
        if chooses and known and attributes.get("out_dtype") is None
        else {**attributes}
    )
