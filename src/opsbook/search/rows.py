"""One call with its verdict, and what every search has in common."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..hardware.buffers import Finding, LocatedFinding
from ..hardware.plan import Plan
from ..ops import find_operator
from ..ops.declaration import Interface
from ..ops.own_functions import Crash, own_function
from ..text.display import Shown, Tone
from ..text.errors import NotModelled, Rejected, describe
from ..text.spelling import typed
from ..text.tidying import Unreadable

# From the worst to the best.
VERDICTS: dict[str, Tone] = {
    "fails": "error",
    "suspect": "warning",
    "not_modelled": "note",
    "refused": "note",
    "fits": "good",
}
Op = str | Callable[..., Plan]


@dataclass
class Row:
    """One call of a search.

    Attributes:
        arguments: What ``solve``, or your function, was called with.
        verdict: ``fits``, ``suspect`` (a warning), ``fails`` (an error), ``refused`` or ``not_modelled``.
        plan: Its plan. It is None if the call is refused or not modelled at all, or if your function crashed.
    """

    arguments: dict[str, Any]
    verdict: str
    plan: Plan | None
    reason: str  # why it is refused or not modelled
    crash: Finding | None = field(default=None, kw_only=True)

    @property
    def faults(self) -> list[Finding]:
        """Its errors and warnings."""
        if self.plan is None:
            return [self.crash] if self.crash else []
        if self.verdict not in ("fails", "suspect"):
            return []
        return [finding for finding in self.plan._faults_and_notes if finding.severity != "note"]


def verdict_of(plan: Plan) -> str:
    severities = [finding.severity for finding in plan._faults_and_notes]
    if "error" in severities:
        return "fails"
    if "warning" in severities:
        return "suspect"
    return "not_modelled" if plan._unchecked else "fits"


def row_of(plan: Plan, arguments: dict[str, Any]) -> Row:
    verdict = verdict_of(plan)
    return Row(arguments, verdict, plan, plan._unchecked if verdict == "not_modelled" else "")


def verdict_without_a_plan(error: NotModelled | Rejected) -> str:
    """Only a host refuses. A value that opsbook itself cannot read leaves the call unchecked."""
    return "not_modelled" if isinstance(error, NotModelled | Unreadable) else "refused"


def attempt(solve: Callable[..., Plan], arguments: dict[str, Any]) -> Row:
    try:
        return row_of(solve(**arguments), arguments)
    except (NotModelled, Rejected) as error:
        return Row(arguments, verdict_without_a_plan(error), None, describe(error))
    except Crash as error:
        return Row(arguments, "fails", None, "", crash=error.finding)


def is_partly_checked(row: Row) -> bool:
    """Whether it is a dry run that was too long to follow whole."""
    return bool(row.plan and row.plan.steps and row.plan._unchecked)


def in_words(verdict: str) -> str:
    return verdict.replace("_", " ")


def label_of(finding: Finding) -> str:
    """What tells one finding from another."""
    if finding.kind == "crash" and isinstance(finding, LocatedFinding):
        return f"{finding.code} at line {finding.line}"
    return f"{finding.code} {finding.buffer}" if finding.buffer else finding.code


def outcome_of(row: Row) -> str:
    """The verdict in words, with the faults that led to it."""
    faults = ", ".join(label_of(fault) for fault in row.faults)
    return f"{in_words(row.verdict)}: {faults}" if faults else in_words(row.verdict)


def words_of(arguments: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name} {list(value) if isinstance(value, tuple) else typed(value)}"
        for name, value in arguments.items()
        if value is not None
    )


def tally(counts: Mapping[str, int]) -> str:
    words = {"fits": "fit", "fails": "fail", "not_modelled": "not modelled"}
    return ", ".join(f"{counts[name]:,} {words.get(name, name)}" for name in reversed(VERDICTS) if counts[name])


def interface_of(op: Op | Interface) -> Interface:
    if isinstance(op, Interface):
        return op
    return own_function(op) if callable(op) else find_operator(op)


class Search(Shown):
    """It shows what it has found at any point, so that it can be stopped."""

    def __init__(self, op: Op | Interface, parameters: Mapping[str, Any], *, others: tuple[str, ...] = ()) -> None:
        """`others` are the parameters that the search supplies itself."""
        self.op = interface_of(op)
        self.counts, self.finished = dict.fromkeys(VERDICTS, 0), False
        self.unchecked = 0  # the calls that are not modelled, or were only partly checked, whatever their verdict
        self.op.require_names(parameters, others)

    def _attempt(self, arguments: dict[str, Any]) -> Row:
        return self._counted(attempt(self.op.function, arguments))

    def _counted(self, row: Row) -> Row:
        self.counts[row.verdict] += 1
        self.unchecked += row.verdict == "not_modelled" or bool(row.plan and row.plan._unchecked)
        return row

    @property
    def calls(self) -> int:
        return sum(self.counts.values())

    def _work(self) -> Iterator[float]:
        raise NotImplementedError

    def steps(self) -> Iterator[float]:
        """Does the search, and gives the fraction that is done after each call."""
        yield from self._work()
        self.finished = True


Kind = TypeVar("Kind", bound=Search)


def completed(search: Kind) -> Kind:
    try:
        for _ in search.steps():
            pass
    except KeyboardInterrupt:  # returning would let a test pass on half a search
        print(search, file=sys.stderr)
        raise
    return search
