"""What one operator's cases reach: which edges of its tiling, and which kinds of data."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..ops import OPERATORS
from .case import entry_of, listings
from .judging import CaseRow


@dataclass(frozen=True)
class Coverage:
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
    unseen = dict(listings()[operator].blind_spots)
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
