"""Search for small cases that reach the edges which a list misses."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from ..hardware.chips import FAMILIES
from ..hardware.dtypes import item_size
from ..ops import OPERATORS, find_operator
from ..ops.params import arguments
from ..search.rows import Row, attempt, words_of
from ..search.shrinking import Smallest
from ..text.display import Block, Line, Progress, Table
from ..text.errors import NotModelled
from .case import Case, listing_of
from .chip_names import asked_chips
from .judging import CaseRow, Coverage, default_chip
from .reviewing import Review, reviewed
from .writing import unused_name

MAX_TENSOR_BYTES = 2**30
_LEAST_ELEMENTS = 64  # with fewer, the values that a test draws would show little
_CALLS, _CORNER_CALLS = 20_000, 3_000


def _chips(operator: str, chip: str | None) -> list[str]:
    """Those asked for, or else one for each architecture on which the operator has plans, its default first."""
    declared = OPERATORS[operator]
    usual = arguments(declared.params, declared.examples)
    if asked := asked_chips(chip):
        for label in asked:
            row = attempt(declared.function, usual | {"chip": label})
            if row.plan is None:
                raise ValueError(row.reason) if row.verdict == "refused" else NotModelled(row.reason)
        return asked
    by_arch: dict[str, str] = {}
    for family in (default_chip(operator), *FAMILIES):
        if attempt(declared.function, usual | {"chip": family}).plan is not None:
            by_arch.setdefault(FAMILIES[family].arch, family)
    return list(by_arch.values())


def _edges(row: Row) -> frozenset[str]:
    return row.plan.edges if row.plan else frozenset()


def _is_tiny(row: Row) -> bool:
    return row.plan is not None and 0 < math.prod(row.plan.view) < _LEAST_ELEMENTS


class _EdgeSearch:
    """Looks for a small call that reaches each missed edge of one operator, on one chip."""

    def __init__(self, coverage: Coverage, chip: str) -> None:
        self.operator, self.chip, self._missed = coverage.operator, chip, coverage.missed
        self._listing = listing_of(self.operator)
        self._setting = {"chip": chip}
        if coverage.revision and "revision" in OPERATORS[self.operator].examples:
            self._setting["revision"] = coverage.revision
        self._best: dict[Hashable, Row] = {}  # by edge
        self._tiny: dict[Hashable, Row] = {}  # by edge; used only where nothing larger reaches it

    def _bytes(self, row: Row) -> int:
        """Of the call's largest tensor."""
        entry = self._listing.entry(row.arguments)
        tensors = (*entry.inputs, *self._listing.outputs(entry))
        return max(math.prod(tensor.shape or ()) * item_size(tensor.dtype) for tensor in tensors)

    def _missed_edges(self, row: Row) -> list[str]:
        return sorted(_edges(row).intersection(self._missed))

    def _wanted_edges(self, row: Row) -> list[str]:
        """A tiny call has none, so that the search does not shrink to it."""
        return [] if _is_tiny(row) else self._missed_edges(row)

    def steps(self) -> Iterator[float]:
        """One search of all that a hunt tries, then a short one of each corner that the operator names."""
        searches = [({}, _CALLS), *((corner, _CORNER_CALLS) for corner in self._listing.corners)]
        done, total = 0, sum(calls for _, calls in searches)
        for corner, calls in searches:
            search = Smallest(OPERATORS[self.operator], self._wanted_edges, {**corner, **self._setting}, calls=calls)
            for tried in search.tries():
                if _is_tiny(tried.row):
                    self._tiny.update(dict.fromkeys(self._missed_edges(tried.row), tried.row))
                yield (done + search.done * calls) / total
            done += calls
            for edge, example in search.examples.items():
                to_beat = self._bytes(self._best[edge]) if edge in self._best else MAX_TENSOR_BYTES
                if self._bytes(example.row) < to_beat:
                    self._best[edge] = example.row

    def _fewest(self) -> list[Row]:
        """The calls found, smallest first, without those whose missed edges the others reach too."""
        distinct = {id(row): row for row in (self._tiny | self._best).values()}
        largest_first = sorted(distinct.values(), key=self._bytes, reverse=True)
        kept = largest_first
        for row in largest_first:
            others = [other for other in kept if other is not row]
            reached_by_others = {edge for other in others for edge in _edges(other)}
            if reached_by_others.issuperset(self._missed_edges(row)):
                kept = others
        return kept[::-1]

    def found(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """For each new case, the edge of its own that the fewest of them reach, and its arguments."""
        rows = self._fewest()
        reached_by = {edge: sum(edge in _edges(row) for row in rows) for edge in self._missed}
        for row in rows:
            rarest = min((edge for edge in self._missed if edge in _edges(row)), key=reached_by.__getitem__)
            entry = self._listing.entry(row.arguments)
            yield rarest, self._listing.arguments(entry._replace(outputs=self._listing.outputs(entry)))


class Filling:
    """New cases for all that a review misses. Each architecture has its own kernel, and so gets its own cases."""

    def __init__(self, review: Review, taken: Collection[str], chip: str | None, revision: str | None) -> None:
        """`taken` are the names that the list has already. `chip` and `revision` are the review's."""
        self._review, self._taken, self._chip, self._revision = review, set(taken), chip, revision
        self._chips = {operator: _chips(operator, chip) for operator in review.missed}
        self.cases: list[Case] = []

    def steps(self) -> Iterator[float]:
        """Does the searches, and gives the fraction that is done now and then."""
        lacking = [coverage for coverage in self._review._coverages if coverage.missed]
        searches = [_EdgeSearch(coverage, chip) for coverage in lacking for chip in self._chips[coverage.operator]]
        for number, search in enumerate(searches):
            for fraction in search.steps():
                yield (number + fraction) / len(searches)
            suffix = f"_{search.chip}" if len(self._chips[search.operator]) > 1 else ""
            for edge, call in search.found():
                name = unused_name(f"{search.operator}_{edge}{suffix}", self._taken)
                self._taken.add(name)
                self.cases.append(Case(name, search.operator, call, chips=(search.chip,)))

    def run(self, progress: Progress | None) -> list[Case]:
        for fraction in self.steps():
            if progress:
                progress(f"Filling {', '.join(self._chips)}", fraction)
        return self.cases

    def outcome(self) -> tuple[list[CaseRow], dict[str, list[str]]]:
        """The new cases as they are judged and, by operator, the edges that are still missed."""
        added = reviewed(self.cases, self._chip, self._revision, None, list(self._chips))
        left = {}
        for operator, missed in self._review.missed.items():
            left[operator] = [edge for edge in missed if edge in added.missed[operator]]
        return added.rows, left

    def blocks(self) -> Iterator[Block]:
        rows, left = self.outcome()
        if rows:
            yield Table(("new case", "verdict", "call"), [(row.case.name, row.verdict, _in_words(row)) for row in rows])
        for operator, edges in left.items():
            for edge in edges:
                yield Line(f"{edge}. {OPERATORS[operator].edges[edge]}", "Still missed")
        if any(left.values()):
            yield Line("The search found no tensor under 1 GiB that reaches those, which is no proof.")


def _in_words(row: CaseRow) -> str:
    """The call, less what goes without saying."""
    call = row.plan.arguments if row.plan else row.arguments
    said = OPERATORS[str(row.case.operator)].texts(call).keys() - {"revision"}
    return words_of({name: value for name, value in call.items() if name in said})


def fill(
    op: str,
    cases: Iterable[Case] = (),
    *,
    chip: str | None = None,
    revision: str | None = None,
    progress: Progress | None = None,
) -> list[Case]:
    """New cases that reach the edges of ``op`` which ``cases`` miss.

    They come from a seeded search, which takes some seconds: on ``chip``, or else on each chip that ``op`` has
    plans for. No tensor of theirs takes 1 GiB, and none is refused. An edge that the search did not reach stays
    in the ``missed`` of a review of both lists. ``revision`` and ``progress`` are as for ``review``.
    """
    operator, cases = find_operator(op).name, list(cases)
    own = [case for case in cases if case.operator == operator]
    review = reviewed(own, chip, revision, progress, [operator])
    return Filling(review, {case.name for case in cases}, chip, revision).run(progress)
