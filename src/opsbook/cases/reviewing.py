"""A whole list: each case's verdict, then the edges and the values that no case reaches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..ops import OPERATORS
from ..text.display import Block, Progress, Shown
from ..text.errors import Rejected, quoted
from ..text.spelling import parse_revision
from . import showing
from .case import Case, listing_of, listings
from .chip_names import asked_chips
from .judging import Coverage, Verdicts, coverage_of, row_json

_CASES_BETWEEN_REPORTS = 500


class Review(Shown):
    """What ``review`` returns. It draws itself in a notebook, and prints as tables.

    Attributes:
        rows: A ``CaseRow`` for each case that has a call, on each of its chips.
        counts: The rows, by verdict.
        disagreements: The rows whose verdict is not what the list expects.
        reached: By operator and edge, the rows that reach it.
        missed: By operator, the names of the edges that no row reaches.
        blind_spots: By operator, a sentence by name for each thing that the data ranges cannot show.
        skipped: The cases that were not judged, each with its reason in ``skipped``.
        errors: The cases that could not be read.
    """

    def __init__(self, verdicts: Verdicts, coverages: Sequence[Coverage]) -> None:
        self._verdicts, self._coverages = verdicts, coverages
        self.rows, self.counts, self.disagreements = verdicts.rows, verdicts.counts, verdicts.disagreements
        self.skipped, self.errors = verdicts.skipped, verdicts.errors
        self.reached = {one.operator: one.reached for one in coverages}
        self.missed = {one.operator: one.missed for one in coverages}
        self.blind_spots = {one.operator: one.blind_spots for one in coverages}

    @property
    def ok(self) -> bool:
        """Whether some case was checked, with no failing plan, disagreement or bad row. Missed edges do not count."""
        return self._verdicts.any_checked and not self._verdicts.any_fault

    def _blocks(self) -> Iterator[Block]:
        return showing.blocks(self._verdicts, self._coverages)

    def _json(self) -> dict[str, Any]:
        reached = {name: {edge: len(rows) for edge, rows in edges.items()} for name, edges in self.reached.items()}
        return {
            "ok": self.ok,
            "counts": self.counts | {"skipped": len(self.skipped), "errors": len(self.errors)},
            "rows": [row_json(row) for row in self.rows],
            "disagreements": [row_json(row) for row in self.disagreements],
            "errors": [_case_json(case, "line", "error") for case in self.errors],
            "warnings": [_case_json(case, "line", "warning") for case in self._verdicts.warned],
            "skipped": [_case_json(case, "skipped") for case in self.skipped],
            "reached": reached,
            "missed": self.missed,
            "blind_spots": self.blind_spots,
        }

    def __repr__(self) -> str:
        return f"<Review {showing.summary(self._verdicts).text()}>"


def _case_json(case: Case, *more: str) -> dict[str, Any]:
    return {name: getattr(case, name) for name in ("file", "row", "name", "operator", *more)}


def _revisions_by_operator(revision: str | None, operators: Sequence[str]) -> dict[str, str]:
    """A revision is for the operators that have one of that name."""
    if revision is None:
        return {}
    found: dict[str, str] = {}
    known: list[str] = []
    for operator in operators:
        names = [name for name in OPERATORS[operator].choices.get("revision", ()) if name != "latest"]
        known += [name for name in names if name not in known]
        if names:
            with suppress(Rejected):
                found[operator] = parse_revision(str(revision), dict.fromkeys(names, ""))
    if known and not found:
        raise ValueError(f"revision must be one of {', '.join(known)}, latest, not {quoted(revision)}")
    return found


def reviewed(
    cases: Sequence[Case], chip: str | None, revision: str | None, progress: Progress | None, also: Sequence[str] = ()
) -> Review:
    """`also` are operators whose edges are listed even if no case names them."""
    named = {case.operator for case in cases if case.operator or case.has_call} | set(also)
    for operator in named:
        listing_of(operator)  # refuses one that has no lists
    chips = asked_chips(chip)
    operators = [name for name in listings() if name in named]
    revisions = _revisions_by_operator(revision, operators)
    verdicts = Verdicts()
    for number, case in enumerate(cases):
        if progress and number % _CASES_BETWEEN_REPORTS == 0:
            progress("Reviewing", number / len(cases))
        verdicts.add(case, chips, revisions.get(str(case.operator)))
    return Review(verdicts, [coverage_of(name, revisions.get(name), verdicts.rows) for name in operators])


def review(
    cases: Iterable[Case], *, chip: str | None = None, revision: str | None = None, progress: Progress | None = None
) -> Review:
    """Judge each case on the chips that it names, and find what the list as a whole misses.

    With ``chip``, which may name several, every case that may run on it is judged on it, and the others are
    skipped. ``revision`` is for each operator that has one of that name. ``progress`` is as for ``read``.
    """
    return reviewed(list(cases), chip, revision, progress)
