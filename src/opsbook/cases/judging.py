"""One case, on each chip that it names: what opsbook says, and whether the list expects that."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from ..hardware.chips import FAMILIES, parse_chip
from ..ops import OPERATORS
from ..ops.case_lists import NoTiling
from ..search.rows import Row, verdict_of
from ..text.errors import NotModelled, Rejected, quoted
from .case import ANY_ERROR, NO_ERROR, Case, entry_of, listings

# ATB's lists have one name for both.
_ALSO_COVERS = {("atb", "910B"): "910_93"}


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
        if self.verdict == "refused":
            return expects != NO_ERROR and (expects in (ANY_ERROR, self.status) or self.status is None)
        return None if self.verdict == "not_modelled" and self.plan is None else expects == NO_ERROR

    @property
    def says(self) -> str:
        if self.plan is None:
            return f"{self.reason} ({self.status})" if self.status else self.reason
        return " ".join(finding.message for finding in self.faults) or self.plan.template


@cache
def default_chip(operator: str) -> str:
    return OPERATORS[operator].examples["chip"]


def _family(label: str) -> str:
    try:
        return parse_chip(label).name
    except ValueError:
        return label


def chips_of(case: Case, asked: Sequence[str]) -> list[str]:
    """Those that the case runs on; if any are asked for, then of those."""
    excluded = set(map(_family, case.not_chips))
    if asked:
        named = set(map(_family, case.chips))
        named |= {_ALSO_COVERS.get((case.format, family), family) for family in named}
        return [chip for chip in asked if _family(chip) in (named or {_family(chip)}) - excluded]
    if case.chips:
        return [label for label in dict.fromkeys(case.chips) if _family(label) not in excluded]
    default = default_chip(str(case.operator))
    return [family for family in (default, *FAMILIES) if family not in excluded][:1]


def rows_of(case: Case, chips: Sequence[str] = (), revision: str | None = None) -> Iterator[CaseRow]:
    entry = entry_of(case)
    for label in chips_of(case, chips):
        call = {**(case.arguments or {}), "chip": label} | ({"revision": revision} if revision else {})
        try:
            if label not in FAMILIES:
                _require_known(label)
            plan = listings()[str(case.operator)].judge(entry, call)
        except Rejected as error:
            yield CaseRow(call, "refused", None, str(error), case, error.status)
        except NotModelled as error:
            yield CaseRow(call, "fits" if isinstance(error, NoTiling) else "not_modelled", None, str(error), case)
        else:
            yield CaseRow(call, verdict_of(plan), plan, "", case)


def _require_known(label: str) -> None:
    try:
        parse_chip(label)
    except ValueError:
        raise NotModelled(f"opsbook knows no chip {quoted(label)}") from None


def row_json(row: CaseRow) -> dict[str, Any]:
    case, plan, operator = row.case, row.plan, str(row.case.operator)
    outputs = listings()[operator].outputs(entry_of(case)) if plan else ()
    return {
        **{name: getattr(case, name) for name in ("file", "row", "name", "operator", "expects")},
        "chip": row.arguments["chip"],
        **{name: getattr(row, name) for name in ("arguments", "verdict", "reason", "status", "agrees")},
        "template": plan and plan.template,
        "edges": sorted(plan.edges) if plan else [],
        "findings": [asdict(finding) for finding in row.faults],
        **{f"{name}_shape": output.shape for name, output in zip(OPERATORS[operator].outputs, outputs, strict=False)},
        "test_string": plan and plan.test_string,
    }
