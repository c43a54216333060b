"""Judge a device's output in one pass over it, then look for the cause of any mismatch."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..hardware.chips import MAX_CORES
from ..hardware.plan import Plan
from ..numerics.arrays import as_array
from ..numerics.casts import as_float64
from ..numerics.formats import Array
from ..numerics.measures import distance
from ..numerics.pieces import Index, in_parallel
from ..numerics.progress import Progress, reported, silently
from ..numerics.standards import STANDARDS, Tally, tally
from ..ops import find_operator
from ..ops.call import Call
from ..ops.declaration import Operator
from ..text.errors import NotModelled, Rejected
from ..text.spelling import parse_int
from .diagnosis import diagnose
from .gate import conform, difference, differing, read_outputs
from .location import Locator, coordinates
from .report import Mismatch, Report

WORST_SHOWN = 5


class _Found(NamedTuple):
    """What one piece of one output has to report."""

    output: int
    failing: Array  # flat positions
    worst: list[tuple[float, tuple[int, ...], float]]  # error, coordinates, expected value
    zero_signs: int
    errors: Tally


def _value(element: Any, dtype: str = "") -> float:
    """A Python number. `dtype` decodes an element that is held as a code."""
    element = np.asarray(element)
    return int(element) if element.dtype.kind in "biu" and "float" not in dtype else float(as_float64(element, dtype))


def _largest(errors: Array) -> Array:
    """Positions of the few largest, the earliest of equals first."""
    least = np.sort(errors)[-WORST_SHOWN:].min(initial=np.inf)
    return np.concatenate([np.flatnonzero(errors > least), np.flatnonzero(errors == least)])[:WORST_SHOWN]


class _Trial:
    """One output against one call."""

    def __init__(self, operator: Operator, call: Call, outputs: Sequence[Array]) -> None:
        self.judging, self.call, self.outputs = operator.judging, call, outputs

    def examine(self, index: Index) -> tuple[Index, list[_Found], bool, str | None]:
        """Also whether upstream's rule passes the piece, and any concern about the input."""
        call = self.call
        operands, actual = call.read(index), read_outputs(call, self.outputs, index)
        golden = call.golden(*operands)
        concern = call.concern(operands, golden)
        if not any(differing(got, wanted).any() for got, wanted in zip(actual, golden, strict=True)):
            return index, [], True, concern
        found = []
        for number, expected in enumerate(self.judging.slack(call, operands, golden)):
            dtype = call.outputs[number].dtype
            at, got, wanted, fails = difference(actual[number], expected, dtype)
            failing, error = at[fails], distance(got[fails], wanted[fails])
            top = _largest(error)
            places = coordinates(call.writes(index)[number], failing[top])
            worst = [
                (
                    float(error[i]),
                    tuple(int(axis[k]) for axis in places),
                    _value(expected.value.flat[failing[i]], dtype),
                )
                for k, i in enumerate(top)
            ]
            zero_signs = int(np.count_nonzero((got == 0) & (wanted == 0)))
            found.append(_Found(number, failing, worst, zero_signs, tally(got, wanted, dtype)))
        upstream = not self.judging.upstream or self.judging.upstream.accepts(actual, golden)
        return index, found, upstream, concern

    def mismatch(self, number: int, at: tuple[int, ...], expected: float) -> Mismatch:
        output = self.call.outputs[number]
        with np.errstate(all="ignore"):
            inputs = {name: _value(value) for name, value in self.call.inputs_at(number, at).items()}
            return Mismatch(output.name, at, _value(self.outputs[number][at], output.dtype), expected, inputs)


def _standards(call: Call, tallies: Sequence[Tally]) -> Iterator[tuple[str, bool | None, str]]:
    """Each standard's verdict over the outputs that it covers, and which those are."""
    said = {
        output: errors.verdicts(output.dtype, math.prod(output.shape))
        for output, errors in zip(call.outputs, tallies, strict=True)
    }
    for standard, rule in STANDARDS.items():
        verdicts = [verdict[standard] for verdict in said.values() if verdict[standard] is not None]
        left_out = " or ".join(output.dtype for output, verdict in said.items() if verdict[standard] is None)
        yield standard, all(verdicts) if verdicts else None, rule + (left_out and f"; no rule for {left_out}")


def _plan(operator: Operator, call: Call, cores: int | None) -> Plan | None:
    try:
        return operator.function(**call.arguments, cores=cores)
    except (NotModelled, Rejected):  # such as float64 Remainder, which has no tiling
        return None


def _plan_notes(plan: Plan | None) -> list[str]:
    """Faults of the plan that might account for a mismatch. If it overflows, the tensor was not run as one."""
    if plan is None or any(finding.kind == "ub_overflow" for finding in plan.findings):
        return []
    return [f"The plan has a {item.kind}. {item.message}" for item in plan.findings if item.severity != "note"]


def judge(operator: Operator, call: Call, arrays: Sequence[Any], cores: int | None, progress: Progress) -> Report:
    outputs = [
        conform(array, output, number > 0)
        for number, (array, output) in enumerate(zip(arrays, call.outputs, strict=True))
    ]
    plan = _plan(operator, call, None if cores is None else parse_int("cores", cores, 1, MAX_CORES))
    trial, locator = _Trial(operator, call, outputs), Locator(call, plan)
    wrong, tallies = [0] * len(outputs), [Tally()] * len(outputs)
    worst: list[list[tuple[float, tuple[int, ...], float]]] = [[] for _ in outputs]
    upstream, zero_signs, first_failing, concerns = True, 0, None, {}

    indices = reported(call.pieces(), call.outputs[0].shape, "Checking", progress)
    for index, found, accepted, concern in in_parallel(trial.examine, indices):
        upstream &= accepted
        concerns[concern] = True
        for number, failing, its_worst, its_zero_signs, errors in found:
            zero_signs += its_zero_signs
            tallies[number] += errors
            if failing.size:
                first_failing = index if first_failing is None else first_failing
                wrong[number] += failing.size
                worst[number] = sorted(worst[number] + its_worst, key=lambda entry: -entry[0])[:WORST_SHOWN]
                locator.add(number, call.writes(index)[number], failing)

    rule, standards = trial.judging.upstream, list(_standards(call, tallies))
    failed = first_failing is not None
    causes = [] if first_failing is None else diagnose(call, trial.judging, outputs, first_failing, progress)
    return Report(
        operator=operator.name,
        counts={
            output.name: (count, math.prod(output.shape)) for output, count in zip(call.outputs, wrong, strict=True)
        },
        explanations=causes,
        verdicts={"opsbook": not failed, "upstream": upstream if rule else None}
        | {name: said for name, said, _ in standards},
        rules={
            "gate": trial.judging.gate,
            "opsbook": "the gate, below",
            "upstream": rule.words if rule else "no rule is known",
        }
        | {name: text for name, _, text in standards},
        worst=[
            trial.mismatch(number, at, expected) for number, entries in enumerate(worst) for _, at, expected in entries
        ],
        location=list(locator.sentences()) if failed else [],
        zero_signs=zero_signs,
        notes=[*filter(None, concerns), *(_plan_notes(plan) if failed and not causes else [])],
    )


def check(
    op: str,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    *,
    chip: str | None = None,
    cores: int | None = None,
    **attributes: Any,
) -> Report:
    """Judge a device's ``outputs`` for the operator named ``op``, and look for the cause of any mismatch.

    ``inputs`` and ``outputs`` are arrays in the operator's order, and ``attributes`` are its ``run``'s.
    ``chip`` is the operator's default unless given; with ``cores``, it fixes the plan in which mismatches are
    located. MX outputs may be typed arrays or uint8 codes, and FP4 packed or not.

    The golden is ``run``'s result, or for CompareV2 ``reference``'s. Any NaN matches any NaN. A zero of the
    other sign is counted, and passes.
    """
    operator = find_operator(op)
    inputs, outputs = ([side] if hasattr(side, "dtype") else list(side) for side in (inputs, outputs))
    outputs = list(map(as_array, outputs))
    operator.require_count("outputs", outputs)
    inferred = operator.judging.infer([output.dtype.name for output in outputs])
    stated = {name: value for name, value in (attributes | {"chip": chip}).items() if value is not None}
    call = operator.prepare(inputs, {**inferred, **stated})
    return judge(operator, call, outputs, cores, silently)
