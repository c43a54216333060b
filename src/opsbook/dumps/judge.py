"""Work out the call that an output belongs to, try the output, and report."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..hardware.chips import MAX_CORES
from ..hardware.plan import Plan
from ..numerics.arrays import as_array
from ..numerics.formats import Array
from ..numerics.pieces import Index, in_parallel
from ..numerics.progress import Progress, silently
from ..numerics.standards import STANDARDS
from ..ops import find_operator
from ..ops.call import Call
from ..ops.checking import Judging
from ..ops.declaration import Operator
from ..text.errors import NotModelled, Rejected, quoted
from ..text.spelling import parse_choice, parse_int, typed
from .diagnosis import diagnose
from .forms import conform, held_as
from .gate import differences, read_outputs
from .own import FunctionCall, own_judging
from .report import WARNING, Report
from .trial import Trial

RULES = ("opsbook", "upstream", *STANDARDS)


@dataclass(frozen=True)
class Case:
    """A call, and how it was arrived at."""

    name: str
    call: Call
    judging: Judging
    plan: Plan | None
    inferred: dict[str, str]  # by name: the value, and where it came from
    defaults: dict[str, str] = field(default_factory=dict)
    doubts: Sequence[str] = ()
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
    if "view" not in plan.arguments and not isinstance(call, FunctionCall):
        call.follow(plan)
    elif transposed or math.prod(plan.view) != math.prod(shape):
        raise Rejected(f"this plan is for a view of {list(plan.view)}, but {name} has shape {list(shape)}")


def _own_plan(operator: Operator, call: Call, cores: Any) -> Plan | None:
    cores = None if cores is None else parse_int("cores", cores, 1, MAX_CORES)
    try:
        return operator.function(**call.arguments, cores=cores)
    except (NotModelled, Rejected):  # such as float64 Remainder, which has no tiling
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
    if isinstance(plan, Plan) and "view" not in plan.arguments:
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
    defaults = {name: one.default for name, one in inspect.signature(judging.run).parameters.items()}
    case = Case(
        operator.name,
        call,
        judging,
        plan or _own_plan(operator, call, cores),
        inferred | dict(call.inferred),
        {
            name: typed(defaults[name])
            for name in defaults
            if name not in (*attributes, *operator.inputs) and defaults[name] is not None
        },
        list(judging.doubts(call, origins.keys())),
    )
    if sorted(map(_is_scalar, inputs)) == [False, True]:
        with suppress(Rejected, NotModelled):
            return replace(case, reversed_call=operator.prepare(inputs[::-1], attributes))
    return case


def _passes_reversed(case: Case, outputs: Sequence[Array]) -> bool:
    call = case.reversed_call
    if call is None or call.outputs != case.call.outputs:
        return False

    def passes(index: Index) -> bool:
        operands = call.read(index)
        expected = case.judging.slack(call, operands, call.golden(*operands))
        if any(mask.all() for piece in expected for mask in piece.unknown.values()):
            return False  # so would anything
        return not any(one.fails.any() for one in differences(call, read_outputs(call, outputs, index), expected))

    with closing(in_parallel(passes, call.pieces(), batch=1)) as results:
        return all(results)


def _plan_notes(plan: Plan | None) -> Iterator[str]:
    """Faults of the plan that might account for a mismatch. If it overflows, the tensor was not run as one."""
    if plan is not None and ("view" in plan.arguments or all(found.kind != "ub_overflow" for found in plan.findings)):
        yield from (f"The plan has a {item.kind}. {item.message}" for item in plan.findings if item.severity != "note")


def _location(case: Case, trial: Trial) -> Iterator[str]:
    if case.plan is None and isinstance(case.call, FunctionCall):
        yield "With a plan, this would name the core and the tile."
    elif case.plan is None or case.plan.schedule is None:
        yield "The tiles of this call are not modelled."
    yield from trial.wrong.sentences()


def judge(case: Case, arrays: Sequence[Array], rule: str, progress: Progress) -> Report:
    call, rule, inferred = case.call, parse_choice("rule", rule, RULES), dict(case.inferred)
    unpadded, outputs = case.judging.unpadded(call), []
    for number, (array, output) in enumerate(zip(arrays, call.outputs, strict=True)):
        outputs.append(conform(array, output, number > 0, unpadded.get(output.name)))
        if held_as(array) != output.dtype:
            inferred.setdefault(f"dtype of {output.name}", f"{output.dtype}, held as {held_as(array)}")
    trial = Trial(call, case.judging, outputs, case.plan, progress)
    verdicts = trial.verdicts()
    if verdicts[rule].said is None:
        others = ", ".join(name for name, verdict in verdicts.items() if verdict.said is not None)
        raise Rejected(f"the rule {rule} has no verdict on this output ({verdicts[rule].words}); these have: {others}")
    diagnosis = diagnose(trial)
    warnings = [*case.doubts, *(f"{rule} does not judge {name}." for name in verdicts[rule].left_out)]
    if trial.failing and _passes_reversed(case, outputs):
        warnings.append("The other order would pass: swap the scalar and the tensor. Inputs go in the order given.")
    notes = [*trial.notes(), *(WARNING + warning for warning in warnings)]
    if trial.failing and (diagnosis.partly or not diagnosis.causes):
        notes += _plan_notes(case.plan)
    return Report(
        operator=case.name,
        rule=rule,
        counts={name: (trial.wrong.counts[at], math.prod(shape)) for at, (name, shape, _) in enumerate(call.outputs)},
        explanations=list(diagnosis.causes),
        partly=diagnosis.partly,
        symptoms=list(diagnosis.symptoms),
        unexplained=diagnosis.unexplained,
        verdicts={name: verdict.said for name, verdict in verdicts.items()},
        rules={"gate": case.judging.gate} | {name: verdict.words for name, verdict in verdicts.items()},
        worst=list(trial.worst()),
        largest_errors={output.name: largest for output, largest in zip(call.outputs, trial.largest, strict=True)},
        location=list(_location(case, trial)) if trial.failing else [],
        zero_signs=trial.zero_signs,
        unknown=dict(trial.unknown),
        inferred=inferred,
        defaults=case.defaults,
        notes=[*notes, *filter(None, [diagnosis.caveat])],
    )


def check(
    op: str | Callable[..., Any],
    inputs: Any,
    outputs: Any,
    *,
    rule: str = "opsbook",
    plan: Plan | None = None,
    chip: str | None = None,
    cores: int | None = None,
    **attributes: Any,
) -> Report:
    """Judge a device's ``outputs``, and look for the cause of any mismatch. A report that fails is false.

    ``op`` is an operator's name, and ``attributes`` are its ``run``'s. ``inputs`` and ``outputs`` are lists of arrays
    or torch tensors, in the operator's order; a lone one needs no list. An output may be typed or raw bits, FP4
    packed or not, and MX scales ``[rows, blocks]``. The golden is ``run``'s result, or for CompareV2
    ``reference``'s. Any NaN matches any NaN. A zero of the other sign is counted, and passes.

    ``op`` may instead be a NumPy function, the reference of your own operator. It gets the inputs as arrays, and
    ``attributes`` as keywords. The gate is then its result, rounded to the output's dtype, to the bit. A ufunc
    runs in bounded memory; any other function is called once, on the whole inputs.

    ``rule`` is the verdict that ``passed`` follows: ``opsbook``, ``upstream``, ``double_thousandth``,
    ``mere_mare`` or ``mixed_tolerance``. One that has no verdict on these outputs is ``Rejected``. The diagnosis
    is always of the mismatches at the gate.

    Mismatches are located in ``plan``, from ``solve`` or ``Plan.of``. Without one, an operator's own plan for
    ``chip`` and ``cores`` is used.
    """
    inputs, outputs = (
        list(side) if isinstance(side, list | tuple) or not hasattr(side, "dtype") else [side]
        for side in (inputs, outputs)
    )
    outputs = list(map(as_array, outputs))
    stated = {name: value for name, value in (attributes | {"chip": chip}).items() if value is not None}
    if not callable(op):
        case = case_of(find_operator(op), inputs, [output.dtype.name for output in outputs], stated, cores, plan)
        return judge(case, outputs, rule, silently)
    if chip is not None or cores is not None:
        raise ValueError("for a function of your own, give chip and cores to Plan.of, and pass that as plan")
    call = FunctionCall(op, inputs, outputs, attributes)
    if plan is not None:
        _require_plan(plan, call, None)
    return judge(Case(call.name, call, own_judging(op), plan, call.inferred), outputs, rule, silently)


def assert_matches(op: str | Callable[..., Any], inputs: Any, outputs: Any, **options: Any) -> None:
    """``check``, for a test: a failure raises an ``AssertionError`` that holds the whole report."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = check(op, inputs, outputs, **options)
    if not report.passed:
        raise AssertionError(str(report))
