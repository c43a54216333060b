"""A whole list: each case's verdict, then the edges and the values that no case reaches."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..ops import OPERATORS
from ..search.rows import VERDICTS
from ..text.display import Block, Shown
from ..text.errors import Rejected, quoted
from ..text.spelling import parse_revision
from . import showing
from .case import Case, Progress, chips_in, entry_of, listing_of, listings, piling_up
from .judging import CaseRow, row_json, rows_of


def revisions_by_operator(revision: str | None, operators: Sequence[str]) -> dict[str, str]:
    """A revision is for the operators that have one of that name."""
    found, known = dict[str, str](), dict[str, None]()
    for operator in operators if revision is not None else ():
        names = [name for name in OPERATORS[operator].choices.get("revision", ()) if name != "latest"]
        known |= dict.fromkeys(names)
        with suppress(Rejected):
            found |= {operator: parse_revision(str(revision), dict.fromkeys(names, ""))} if names else {}
    if known and not found:
        raise ValueError(f"revision must be one of {', '.join(known)}, latest, not {quoted(revision)}")
    return found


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

    def __init__(self, operators: Sequence[str], revisions: dict[str, str]) -> None:
        self.rows: list[CaseRow] = []
        self.skipped: list[Case] = []
        self.errors: list[Case] = []
        self.disagreements: list[CaseRow] = []
        self.counts = dict.fromkeys(VERDICTS, 0)
        self.reached = {name: {edge: list[CaseRow]() for edge in OPERATORS[name].edges} for name in operators}
        self.blind_spots = {
            name: {key: spot.sentence for key, spot in listings()[name].blind_spots.items()} for name in operators
        }
        self._revisions = revisions

    def _add(self, case: Case, chips: Sequence[str]) -> None:
        if not case.has_call:
            (self.errors if case.error else self.skipped).append(case)
            return
        operator = str(case.operator)
        rows = list(rows_of(case, chips, self._revisions.get(operator)))
        if not rows:
            reason = f"not for the {' or the '.join(chips)}" if chips else "every chip is ruled out"
            self.skipped.append(replace(case, skipped=reason))
        for row in rows:
            self.rows.append(row)
            self.counts[row.verdict] += 1
            if row.agrees is False:
                self.disagreements.append(row)
            for edge in row.plan.edges if row.plan else ():
                self.reached[operator][edge].append(row)
        unseen = self.blind_spots[operator]
        if unseen and any(row.verdict in ("fits", "suspect", "fails") for row in rows):
            inputs, spots = entry_of(case).inputs, listings()[operator].blind_spots
            if not any(0 in (tensor.shape or ()) for tensor in inputs):
                self.blind_spots[operator] = {key: text for key, text in unseen.items() if not spots[key].seen(*inputs)}

    @property
    def missed(self) -> dict[str, list[str]]:
        return {name: [edge for edge, rows in edges.items() if not rows] for name, edges in self.reached.items()}

    @property
    def _checked(self) -> bool:
        return len(self.rows) > self.counts["not_modelled"] or bool(self.disagreements)

    @property
    def _faulty(self) -> bool:
        return bool(self.counts["fails"] or self.disagreements or self.errors)

    @property
    def ok(self) -> bool:
        """Whether some case was checked, with no failing plan, disagreement or bad row. Missed edges do not count."""
        return self._checked and not self._faulty

    def _blocks(self) -> Iterator[Block]:
        return showing.blocks(self)

    @piling_up()
    def _json(self) -> dict[str, Any]:
        def listed(cases: Iterable[Case], *more: str) -> list[dict[str, Any]]:
            return [{at: getattr(case, at) for at in ("file", "row", "name", "operator", *more)} for case in cases]

        return {
            "ok": self.ok,
            "counts": self.counts | {"skipped": len(self.skipped), "errors": len(self.errors)},
            "rows": list(map(row_json, self.rows)),
            "disagreements": list(map(row_json, self.disagreements)),
            "errors": listed(self.errors, "line", "error"),
            "skipped": listed(self.skipped, "skipped"),
            "reached": {name: {at: len(rows) for at, rows in edges.items()} for name, edges in self.reached.items()},
            "missed": self.missed,
            "blind_spots": self.blind_spots,
        }

    def __repr__(self) -> str:
        return f"<Review {showing.summary(self).text()}>"


@piling_up()
def reviewed(
    cases: Sequence[Case], chip: str | None, revision: str | None, progress: Progress | None, also: Sequence[str] = ()
) -> Review:
    """`also` are operators whose edges are listed even if no case names them."""
    named = {case.operator for case in cases if case.operator or case.has_call} | set(also)
    for operator in named:
        listing_of(operator)
    chips = chips_in(chip)
    operators = [name for name in listings() if name in named]
    result = Review(operators, revisions_by_operator(revision, operators))
    for number, case in enumerate(cases):
        if progress and number % 500 == 0:
            progress("Reviewing", number / len(cases))
        result._add(case, chips)
    return result


def review(
    cases: Iterable[Case], *, chip: str | None = None, revision: str | None = None, progress: Progress | None = None
) -> Review:
    """Judge each case on the chips that it names, and find what the list as a whole misses.

    With ``chip``, which may name several, every case that may run on it is judged on it, and the others are
    skipped. ``revision`` is for each operator that has one of that name. ``progress`` is as for ``read``.
    """
    return reviewed(list(cases), chip, revision, progress)
