"""What opsbook says of each case on each of its chips, whether the list expects that, and what the cases reach."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

from ..hardware.chips import FAMILIES
from ..ops import OPERATORS
from ..ops.case_lists import NoTiling
from ..search.rows import VERDICTS, Row, verdict_of, verdict_without_a_plan
from ..text.errors import NotModelled, Rejected, quoted
from .case import ANY_ERROR, NO_ERROR, Case, entry_of, listing_of
from .chip_names import atb_family_of, family_of, known_chip


@dataclass
class CaseRow(Row):
    """A row of a sweep, for one case on one chip, with:

    Attributes:
        case: The case.
        reason: Why there is no plan. A call that needs no tiling, such as one for the AI CPU, fits without a plan.
        status: Upstream's name for a refusal, where it is known.
        agrees: Whether the verdict is what the list expects. None if the call is not modelled.
    """

    case: Case
    status: str | None = None

    @property
    def agrees(self) -> bool | None:
        expects = self.case.expects
        if self.verdict == "not_modelled" and self.plan is None:
            return None
        if self.verdict != "refused":
            return expects == NO_ERROR
        if expects == NO_ERROR:
            return False
        return expects == ANY_ERROR or self.status is None or self.status == expects

    @property
    def says(self) -> str:
        if self.plan is None:
            return f"{self.reason} ({self.status})" if self.status else self.reason
        return " ".join(finding.message for finding in self.faults) or self.plan.template


@cache
def default_chip(operator: str) -> str:
    return OPERATORS[operator].examples["chip"]


def _chips_of(case: Case, asked: Sequence[str]) -> list[str]:
    """Those that the case runs on; if any are asked for, then of those."""
    ruled_out = {family_of(label) for label in case.not_chips}

    def allowed(labels: Sequence[str]) -> list[str]:
        return [label for label in dict.fromkeys(labels) if family_of(label) not in ruled_out]

    if not case.chips:
        return allowed(asked) if asked else allowed([default_chip(str(case.operator)), *FAMILIES])[:1]
    if not asked:
        return allowed(case.chips)
    named = {family_of(label) for label in case.chips}
    if case.format == "atb":
        return [label for label in allowed(asked) if family_of(label) in named or atb_family_of(label) in named]
    return [label for label in allowed(asked) if family_of(label) in named]


def _judged(case: Case, chip: str, revision: str | None) -> CaseRow:
    call = {**(case.arguments or {}), "chip": chip}
    if revision:
        call["revision"] = revision
    entry = entry_of(case)
    if known_chip(chip) is None:
        return CaseRow(call, "not_modelled", None, f"opsbook knows no chip {quoted(chip)}", case=case)
    try:
        plan = listing_of(case.operator).judge(entry, call)
    except NoTiling as reason:
        return CaseRow(call, "fits", None, str(reason), case=case)
    except (NotModelled, Rejected) as error:
        verdict = verdict_without_a_plan(error)
        status = error.status if isinstance(error, Rejected) and verdict == "refused" else None
        return CaseRow(call, verdict, None, str(error), case=case, status=status)
    return CaseRow(call, verdict_of(plan), plan, "", case=case)


def rows_of(case: Case, chips: Sequence[str] = (), revision: str | None = None) -> list[CaseRow]:
    return [_judged(case, chip, revision) for chip in _chips_of(case, chips)]


class Verdicts:
    """What became of each case of a list."""

    def __init__(self) -> None:
        self.rows: list[CaseRow] = []
        self.counts = dict.fromkeys(VERDICTS, 0)
        self.disagreements: list[CaseRow] = []
        self.skipped: list[Case] = []
        self.errors: list[Case] = []
        self.warned: list[Case] = []  # those with a `warning`, whether they were judged or skipped

    def add(self, case: Case, chips: Sequence[str], revision: str | None) -> None:
        rows = rows_of(case, chips, revision) if case.has_call else []
        if case.has_call and not rows:
            case = _for_no_chip(case, chips)
        if case.warning:
            self.warned.append(case)
        if case.error:
            self.errors.append(case)
        elif not rows:
            self.skipped.append(case)
        for row in rows:
            self.rows.append(row)
            self.counts[row.verdict] += 1
            if row.agrees is False:
                self.disagreements.append(row)

    @property
    def any_checked(self) -> bool:
        return len(self.rows) > self.counts["not_modelled"]

    @property
    def any_fault(self) -> bool:
        return bool(self.counts["fails"] or self.disagreements or self.errors)


def _for_no_chip(case: Case, asked: Sequence[str]) -> Case:
    if not asked:
        return replace(case, skipped="every chip is ruled out")
    case = replace(case, skipped=f"not for the {' or the '.join(asked)}")
    if unknown := [label for label in case.chips if known_chip(label) is None]:  # it may be a misspelling
        return replace(case, warning=f"it is skipped, and opsbook knows no chip {quoted(unknown[0])}")
    return case


@dataclass(frozen=True)
class Coverage:
    """What one operator's cases reach: which edges of its tiling, and which kinds of data."""

    operator: str
    revision: str | None
    rows: list[CaseRow]
    reached: dict[str, list[CaseRow]]  # by edge, in the order that the operator declares them
    blind_spots: dict[str, str]  # a sentence by name

    @property
    def missed(self) -> list[str]:
        return [edge for edge, rows in self.reached.items() if not rows]


def _blind_spots(operator: str, rows: Sequence[CaseRow]) -> dict[str, str]:
    """Data shows something only in a call that is accepted, and whose inputs are not empty."""
    unseen = dict(listing_of(operator).blind_spots)
    for row in rows:
        if row.verdict in ("refused", "not_modelled"):
            continue
        inputs = entry_of(row.case).inputs
        if not any(0 in (tensor.shape or ()) for tensor in inputs):
            unseen = {name: spot for name, spot in unseen.items() if not spot.seen(*inputs)}
    return {name: spot.sentence for name, spot in unseen.items()}


def coverage_of(operator: str, revision: str | None, all_rows: Sequence[CaseRow]) -> Coverage:
    rows = [row for row in all_rows if row.case.operator == operator]
    reached: dict[str, list[CaseRow]] = {edge: [] for edge in OPERATORS[operator].edges}
    for row in rows:
        if row.plan is not None:
            for edge in row.plan.edges:
                reached[edge].append(row)
    return Coverage(operator, revision, rows, reached, _blind_spots(operator, rows))


def row_json(row: CaseRow) -> dict[str, Any]:
    case, plan = row.case, row.plan
    output_shapes = {}
    if plan is not None:
        outputs = listing_of(case.operator).outputs(entry_of(case))
        for name, output in zip(OPERATORS[str(case.operator)].outputs, outputs, strict=False):
            output_shapes[f"{name}_shape"] = output.shape
    return {
        "file": case.file,
        "row": case.row,
        "name": case.name,
        "operator": case.operator,
        "expects": case.expects,
        "chip": row.arguments["chip"],
        "arguments": row.arguments,
        "verdict": row.verdict,
        "reason": row.reason,
        "status": row.status,
        "agrees": row.agrees,
        "template": plan.template if plan else None,
        "edges": sorted(plan.edges) if plan else [],
        "findings": [asdict(finding) for finding in row.faults],
        **output_shapes,
        "test_string": plan.test_string if plan else None,
    }
