"""`check`: compare, locate, explain, report."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..files.outputs import conform, held_as
from ..hardware.plan import Plan
from ..numerics.arrays import as_array
from ..numerics.differences import Tolerance, parse_tolerance, takes_tolerance
from ..numerics.formats import Array
from ..numerics.pieces import silently
from ..ops import find_operator
from ..ops.inferred_call import Case, case_of, own_case
from ..ops.own_reference import FunctionCall, Held, takes
from ..text.display import Progress, counted
from ..text.errors import Rejected
from ..text.spelling import parse_choice
from .comparing import Comparison, Piece
from .diagnosis import FEW, Diagnosis, diagnose
from .location import Locator
from .report import WARNING, Report, unchecked
from .symptoms import TOO_SMALL
from .verdicts import RULES, Totals, totals_of, verdict, zeros_would_pass


def _gate(plain: Comparison) -> str:
    floats = [name for name, _, dtype in plain.call.outputs if takes_tolerance(dtype)]
    if plain.tolerance is None or not floats:
        return plain.judging.gate
    rtol, atol = plain.tolerance
    words = f"In {' and '.join(floats)}, |actual - expected| <= {atol:g} + {rtol:g} * |expected|, as you asked."
    return words if len(floats) == len(plain.outputs) else f"{words} The rest keep the usual gate: {plain.judging.gate}"


def _rule_notes(plain: Comparison, totals: Totals, rule: str, passed: bool) -> Iterator[str]:
    """What the chosen rule and the tolerance do not reach."""
    if plain.tolerance is not None and not any(takes_tolerance(dtype) for _, _, dtype in plain.call.outputs):
        yield "No output is a float, so rtol and atol change nothing."
    for number, (name, _, dtype) in enumerate(plain.call.outputs):
        decider = rule
        if totals.verdict_on(number, rule) is None:
            decider = "opsbook"
            yield f"{rule} does not judge {name}, so {name} is held to the gate."
        loose = decider != "opsbook" or (plain.tolerance is not None and takes_tolerance(dtype))
        if passed and loose and zeros_would_pass(plain, number, decider):
            limit = plain.tolerance if decider == "opsbook" else decider
            yield f"{WARNING}All zeros would pass too: {limit} cannot tell the right values of {name} from zeros."
        if passed and (wrong := totals.wrong.counts[number]):
            if totals.largest[number].absolute == math.inf:
                yield f"{WARNING}{name} has a NaN or an Inf on one side alone, which {rule} lets through."
            elif plain.tolerance is not None and takes_tolerance(dtype):
                failing = f"{counted(wrong, 'element')} of {name} would fail {plain.tolerance}"
                yield f"{WARNING}{failing}, but {rule} gives the verdict. To hold them to it, choose no rule."


def _failure_notes(case: Case, plain: Comparison, diagnosis: Diagnosis) -> Iterator[str]:
    other, plan = case.reversed_call, case.plan
    if other is not None and other.outputs == case.call.outputs:
        swapped = replace(plain, call=other)
        anything_passes = any(mask.all() for mask in Piece(swapped, next(other.pieces())).parts()[0].unknown.values())
        if not anything_passes and swapped.passes("Trying the other order"):
            yield f"{WARNING}The other order would pass: swap the scalar and the tensor. Inputs go in the order given."
    if diagnosis.noise_tolerance is not None:
        advice = diagnosis.noise_tolerance.rounded_up().widened(plain.tolerance or Tolerance())
        if diagnosis.gross.count:
            yield f"To leave the rounding noise out of this report, give {advice}."
        else:
            yield f"Every mismatch is as small as a rounding error: {advice} would pass."
    # Faults of the plan might account for a mismatch. If one of ours overflows, the tensor was not run as one.
    if plan is None or (diagnosis.causes and not diagnosis.partly):
        return
    if plan.own or all(found.kind != "ub_overflow" for found in plan.findings):
        faults = (found for found in plan.findings if found.severity != "note")
        yield from (f"The plan has a finding, {fault.kind}. {fault.message}" for fault in faults)


def _caveats(case: Case, totals: Totals, diagnosis: Diagnosis) -> Iterator[str]:
    if math.prod(case.call.outputs[0].shape) <= TOO_SMALL and (diagnosis.causes or not diagnosis.symptoms):
        yield "This tensor is too small to tell a cause from a coincidence. Try a larger one."
    elif totals.wrong.count < FEW and not (diagnosis.causes or diagnosis.symptoms):
        yield "Too few elements are wrong to tell what they have in common."


def _location(case: Case, wrong: Locator) -> Iterator[str]:
    yield from wrong.sentences()
    if case.plan is None and isinstance(case.call, FunctionCall):
        yield "With a plan, this would name the core and the tile."
    elif case.plan is None or case.plan.schedule is None:
        yield "The tiles of this call are not modelled."


@np.errstate(all="ignore")
def report_on(
    case: Case, arrays: Sequence[Array], rule: str, tolerance: Tolerance | None, progress: Progress
) -> Report:
    call, rule, inferred = case.call, parse_choice("rule", rule, RULES), dict(case.inferred)
    unpadded, outputs = case.judging.unpadded(call), []
    for number, (array, output) in enumerate(zip(arrays, call.outputs, strict=True)):
        outputs.append(conform(array, output, number > 0, unpadded.get(output.name)))
        if held_as(array) != output.dtype:
            inferred.setdefault(f"dtype of {output.name}", f"{output.dtype}, held as {held_as(array)}")
    plain = Comparison(call, case.judging, outputs, case.plan, tolerance, progress)
    totals = totals_of(plain)
    verdicts = {name: verdict(plain, totals, name, chosen=name == rule) for name in RULES}
    if verdicts[rule].said is None:
        others = ", ".join(name for name, one in verdicts.items() if one.said is not None)
        raise Rejected(f"the rule {rule} has no verdict on this output ({verdicts[rule].words}); these have: {others}")
    diagnosis = diagnose(plain, totals)
    notes = [*totals.notes(), *(WARNING + doubt for doubt in case.doubts), *case.notes]
    notes += _rule_notes(plain, totals, rule, bool(verdicts[rule].said))
    location = []
    if totals.failing:
        location = list(_location(case, diagnosis.gross if diagnosis.gross.count else totals.wrong))
        notes += [*_failure_notes(case, plain, diagnosis), *_caveats(case, totals, diagnosis)]
    return Report(
        operator=case.name,
        rule=rule,
        counts={name: (totals.wrong.counts[at], math.prod(shape)) for at, (name, shape, _) in enumerate(call.outputs)},
        explanations=list(diagnosis.causes),
        partly=diagnosis.partly,
        symptoms=list(diagnosis.symptoms),
        unexplained=diagnosis.unexplained,
        gross=diagnosis.gross.count,
        verdicts={name: one.said for name, one in verdicts.items()},
        rules={"gate": _gate(plain)} | {name: one.words for name, one in verdicts.items()},
        worst=list(totals.worst()),
        largest_errors={output.name: largest for output, largest in zip(call.outputs, totals.largest, strict=True)},
        location=location,
        zero_signs=totals.zero_signs,
        unknown=dict(totals.unknown),
        inferred=inferred,
        defaults=case.defaults,
        notes=notes,
    )


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if hasattr(tensors, "dtype") else list(tensors)


def check(
    op: str | Callable[..., Any],
    inputs: Any,
    outputs: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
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

    ``rtol`` and ``atol`` replace the gate of float outputs: an element passes if
    ``|actual - expected| <= atol + rtol * |expected|``, where ``expected`` is rounded to the output's dtype. One that
    is left out is 0. A NaN or an Inf on one side alone always fails. Integers and E8M0 scales keep their gate. If your
    function has a parameter of either name, or ``**kwargs`` without ``*args``, it gets the value, which is then no
    tolerance.

    ``rule`` is the verdict that ``passed`` follows: ``opsbook``, ``upstream``, ``double_thousandth``,
    ``mere_mare`` or ``mixed_tolerance``. One that has no verdict on these outputs is ``Rejected``, and an output
    that it does not judge is held to the gate. The diagnosis is always of the mismatches at the gate. If an output
    of all zeros would pass too, a note warns of it.

    Mismatches are located in ``plan``, from ``solve``, ``Plan.of`` or a dry run. Without one, an operator's own
    plan for ``chip`` and ``cores`` is used.
    """
    inputs, outputs = _listed(inputs), [as_array(output) for output in _listed(outputs)]
    limits = {name: value for name, value in (("rtol", rtol), ("atol", atol)) if value is not None}
    its_own = {name: limits.pop(name) for name in list(limits) if callable(op) and takes(op, name)}
    tolerance = parse_tolerance(**limits)
    if not callable(op):
        stated = {name: value for name, value in (attributes | {"chip": chip}).items() if value is not None}
        case = case_of(find_operator(op), inputs, [output.dtype.name for output in outputs], stated, cores, plan)
    elif chip is not None or cores is not None:
        raise ValueError("for a function of your own, give chip and cores to Plan.of, and pass that as plan")
    else:
        held = [Held(held_as(output), output.nbytes) for output in outputs]
        case = own_case(op, inputs, held, attributes | its_own, plan)
    return report_on(case, outputs, rule, tolerance, silently)


def assert_matches(op: str | Callable[..., Any], inputs: Any, outputs: Any, **options: Any) -> None:
    """``check``, for a test: a failure raises an ``AssertionError`` that holds the whole report.

    Whatever puts a pass in doubt is raised as a ``UserWarning``: that zeros would pass too, that the rule lets
    through a NaN or what fails your tolerance, that some elements were not checked, or that the verdict rests on an
    inferred dtype.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    report = check(op, inputs, outputs, **options)
    if not report.passed:
        raise AssertionError(str(report))
    doubts = [note.removeprefix(WARNING) for note in report.notes if note.startswith(WARNING)]
    for doubt in [*doubts, *(f"Not checked: {text}" for text in unchecked(report))]:
        warnings.warn(f"{report.operator} passed. {doubt}", stacklevel=2)
