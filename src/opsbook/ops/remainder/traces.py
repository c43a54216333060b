"""The record of one call's way through Remainder's API, and how it is shown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from ...text.display import TONES, Block, Line, Shown, Table
from ...text.errors import Rejected

SUCCESS = "ACL_SUCCESS"
INVALID = "ACLNN_ERR_PARAM_INVALID"
INNER_NULL = "ACLNN_ERR_INNER_NULLPTR"
STATUS_CODES = {SUCCESS: 0, "ACLNN_ERR_PARAM_NULLPTR": 161001, INVALID: 161002, INNER_NULL: 561103}


class Check(NamedTuple):
    """One of the API's checks: the rule, whether the call ``passed`` it, and what was found."""

    rule: str
    passed: bool
    found: str


@dataclass(frozen=True, repr=False)
class Trace(Shown):
    """A call's way through the API.

    Attributes:
        checks: The checks in order, up to the first that failed. Each has ``rule``, ``passed`` and ``found``.
        compute: The dtype that reaches the kernel; None if the call is refused or its tensors are empty.
        unit: ``AI Core`` or ``AI CPU``; None where ``compute`` is.
        status: The checks' verdict, such as ``ACL_SUCCESS``. ``code`` is its number.
        no_kernel: Whether the checks passed a dtype that has no kernel. The call then fails later.
    """

    call: str
    chip: str
    checks: tuple[Check, ...]
    status: str
    compute: str | None = None
    no_kernel: bool = False

    @property
    def code(self) -> int:
        return STATUS_CODES[self.status]

    @property
    def unit(self) -> str | None:
        return self.compute and ("AI CPU" if self.compute == "float64" else "AI Core")

    def _outcome(self) -> Line:
        if self.status != SUCCESS:
            return Line(f"refused with {self.status} ({self.code}). {refusal(self)}.", self.chip, "error")
        if self.no_kernel:
            body = f"passes the checks, but {self.compute} has no kernel: expect {STATUS_CODES[INNER_NULL]} later."
            return Line(body, self.chip, "warning")
        work = f"computed in {self.compute} on {self.unit}" if self.compute else "empty, so no kernel runs"
        return Line(f"{SUCCESS}, {work}.", self.chip, "good")

    def _blocks(self) -> Iterable[Block]:
        return SideBySide([self])._blocks()

    def __repr__(self) -> str:
        return f"<Trace {self.call} on {self.chip}: {self.status}, compute {self.compute}>"


class _Checks(Table):
    def _marked(self, row: int, column: int, cell: str) -> str:
        if not cell.startswith(("FAIL", "ACLNN_ERR")):
            return escape(cell)
        error = TONES["error"]
        look = f"border-left:4px solid {error};background:{error}33;padding:0 4px;overflow-wrap:anywhere"
        return f'<div style="{look}"><b>✗ {escape(cell)}</b></div>'


@dataclass(frozen=True)
class SideBySide(Shown):
    """One call, traced on several chips."""

    traces: Sequence[Trace]

    def _blocks(self) -> Iterable[Block]:
        yield Line(self.traces[0].call, "Remainder")
        yield from (traced._outcome() for traced in self.traces)
        if len({(traced.status, traced.compute) for traced in self.traces}) > 1:
            yield Line("this call does not behave alike on these chips.", "Porting", "warning")
        rules: list[str] = []
        for traced in self.traces:
            at = 0
            for check in traced.checks:  # merge, keeping each chip's order
                if check.rule not in rules:
                    rules.insert(at, check.rule)
                at = rules.index(check.rule) + 1
        cells = [
            {
                check.rule: ("pass" if check.passed else "FAIL") + (check.found and f": {check.found}")
                for check in traced.checks
            }
            for traced in self.traces
        ]
        rows = [[rule, *(column.get(rule) for column in cells)] for rule in rules]
        rows += [[name, *(getattr(traced, name) for traced in self.traces)] for name in ("compute", "unit", "status")]
        yield _Checks(["check", *(traced.chip for traced in self.traces)], rows)


def refusal(traced: Trace) -> str:
    failed = traced.checks[-1]
    return f'The check "{failed.rule}" fails: {failed.found}'


def accepted(traced: Trace) -> Trace:
    if traced.status != SUCCESS:
        raise Rejected(f"Remainder refuses {traced.call} on {traced.chip}. {refusal(traced)}", traced.status)
    return traced


def trace_json(traced: Trace) -> dict[str, Any]:
    names = ("call", "chip", "status", "code", "compute", "unit", "no_kernel")
    return {name: getattr(traced, name) for name in names} | {"checks": [check._asdict() for check in traced.checks]}
