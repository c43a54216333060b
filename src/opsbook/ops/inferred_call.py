"""Work out the call that a device's outputs belong to."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..hardware.chips import MAX_CORES
from ..hardware.plan import Plan
from ..text.errors import NotModelled, Rejected, quoted
from ..text.spelling import parse_int, typed
from .call import Call
from .checking import Judging
from .declaration import Operator
from .own_reference import GATE, FunctionCall, Held


@dataclass(frozen=True)
class Case:
    """A call, and how it was arrived at."""

    name: str
    call: Call
    judging: Judging
    plan: Plan | None
    inferred: dict[str, str]  # by name: the value, and where it came from
    defaults: dict[str, str] = field(default_factory=dict)
    doubts: Sequence[str] = ()  # why a verdict on this call may mislead
    notes: Sequence[str] = ()
    reversed_call: Call | None = None  # with a scalar and a tensor the other way round


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int | float | complex) or not hasattr(value, "__len__")


def _require_plan(plan: Plan, call: Call, cores: Any) -> None:
    if not isinstance(plan, Plan):
        raise ValueError(f"plan must be a Plan, as solve and Plan.of return, not {quoted(plan)}")
    if cores is not None:
        raise ValueError("a plan has its own cores: give plan or cores, not both")
    name, shape, _ = call.outputs[0]
    transposed = plan.view != shape and sorted(plan.view) == sorted(shape)
    if not plan.own and not isinstance(call, FunctionCall):
        call.follow(plan)
    elif transposed or math.prod(plan.view) != math.prod(shape):
        raise Rejected(f"this plan is for a view of {list(plan.view)}, but {name} has shape {list(shape)}")


def _operators_plan(operator: Operator, call: Call, cores: Any) -> Plan | None:
    cores = None if cores is None else parse_int("cores", cores, 1, MAX_CORES)
    try:
        return operator.function(**call.arguments, cores=cores)
    except (NotModelled, Rejected):  # such as float64 Remainder, which has no tiling
        return None


def _defaults(operator: Operator, given: Mapping[str, Any]) -> dict[str, str]:
    parameters = inspect.signature(operator.judging.run).parameters.values()
    left_out = (one for one in parameters if one.name not in given and one.name not in operator.inputs)
    return {one.name: typed(one.default) for one in left_out if one.default is not None}


def _reversed(operator: Operator, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> Call | None:
    if sorted(map(_is_scalar, inputs)) == [False, True]:
        with suppress(Rejected, NotModelled):
            return operator.prepare(inputs[::-1], attributes)
    return None


def case_of(
    operator: Operator,
    inputs: Sequence[Any],
    dtypes: Sequence[str | None],
    stated: Mapping[str, Any],
    cores: Any = None,
    plan: Plan | None = None,
) -> Case:
    """`dtypes` are those of the device's outputs, where they are known."""
    operator.require_count("outputs", dtypes)
    judging = operator.judging
    origins = {name: (value, "the output") for name, value in judging.infer(dtypes).items()}
    if isinstance(plan, Plan) and not plan.own:
        origins["chip"] = plan.arguments["chip"], "the plan"
    origins = {name: origin for name, origin in origins.items() if name not in stated}
    attributes = {name: value for name, (value, _) in origins.items()} | dict(stated)
    try:
        call = operator.prepare(inputs, attributes)
    except Rejected:
        if "int16" not in dtypes:
            raise
        # No call gives int16, so these are the bits of a float that NumPy lacks.
        return case_of(operator, inputs, [None if dtype == "int16" else dtype for dtype in dtypes], stated, cores, plan)
    if plan is not None:
        _require_plan(plan, call, cores)
    inferred = {name: f"{value}, from {origin}" for name, (value, origin) in origins.items()}
    for name, value, array in zip(operator.inputs, inputs, call.inputs, strict=True):
        if not hasattr(value, "dtype"):
            inferred[f"dtype of {name}"] = f"{array.dtype.name}, as it came without one"
    return Case(
        operator.name,
        call,
        judging,
        plan or _operators_plan(operator, call, cores),
        inferred | dict(call.inferred),
        defaults=_defaults(operator, attributes),
        doubts=list(judging.doubts(call, origins.keys())),
        reversed_call=_reversed(operator, inputs, attributes),
    )


def own_case(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    outputs: Sequence[Held],
    keywords: Mapping[str, Any],
    plan: Plan | None = None,
) -> Case:
    call = FunctionCall(function, inputs, outputs, keywords)
    if plan is not None:
        _require_plan(plan, call, None)
    notes = [f"{name} went to {call.name}, so it is no tolerance." for name in ("rtol", "atol") if name in keywords]
    return Case(call.name, call, Judging(function, FunctionCall, gate=GATE), plan, call.inferred, notes=notes)
