"""Search for small cases that reach the edges which a list misses."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import count
from typing import Any

from ..hardware.chips import FAMILIES
from ..hardware.dtypes import item_size
from ..ops import OPERATORS, find_operator
from ..ops.params import arguments
from ..search.rows import Row, attempt
from ..search.shrinking import Smallest
from ..text.errors import NotModelled
from .case import Case, Progress, chips_in, listing_of
from .judging import default_chip
from .reviewing import Review, reviewed

MAX_TENSOR_BYTES = 2**30
_LEAST_ELEMENTS = 64  # with fewer, the values that a test draws would show little
_CALLS, _CORNER_CALLS = 20_000, 3_000


def _chips(operator: str, chip: str | None) -> list[str]:
    """Those asked for, or else one for each architecture on which the operator has plans, its default first."""
    declared = OPERATORS[operator]
    usual = arguments(declared.params, declared.examples)
    for label in (asked := chips_in(chip)):
        if (row := attempt(declared.function, usual | {"chip": label})).plan is None:
            raise (ValueError if row.verdict == "refused" else NotModelled)(row.reason)
    if asked:
        return asked
    by_arch: dict[str, str] = {}
    for family in (default_chip(operator), *FAMILIES):
        if attempt(declared.function, usual | {"chip": family}).plan is not None:
            by_arch.setdefault(FAMILIES[family].arch, family)
    return list(by_arch.values())


def _bytes(operator: str, row: Row) -> int:
    """Of the call's largest tensor."""
    listing = listing_of(operator)
    entry = listing.entry(row.arguments)
    return max(math.prod(one.shape or ()) * item_size(one.dtype) for one in (*entry.inputs, *listing.outputs(entry)))


def _edges(row: Row) -> frozenset[str]:
    return row.plan.edges if row.plan else frozenset()


def _found(operator: str, missed: Sequence[str], setting: dict[str, Any], progress: Progress | None) -> list[Row]:
    """A small call for each edge that the searches reach. They come largest first."""
    wanted, best, tiny = set(missed), dict[Hashable, Row](), dict[Hashable, Row]()

    def marks(row: Row) -> list[str]:
        edges = sorted(_edges(row) & wanted)
        if row.plan and 0 < math.prod(row.plan.view) < _LEAST_ELEMENTS:
            tiny.update(dict.fromkeys(edges, row))
            return []
        return edges

    for corner in ({}, *listing_of(operator).corners) if wanted else ():
        search = Smallest(operator, marks, {**corner, **setting}, calls=_CORNER_CALLS if corner else _CALLS)
        for fraction in search.steps():
            if progress:
                progress(f"Filling {operator}", fraction)
        for edge, row in search.found.items():
            if _bytes(operator, row) < (_bytes(operator, best[edge]) if edge in best else MAX_TENSOR_BYTES):
                best[edge] = row
    rows = {id(row): row for row in (tiny | best).values()}
    return sorted(rows.values(), key=lambda row: -_bytes(operator, row))


def _fewest(rows: Sequence[Row], missed: Collection[str]) -> list[Row]:
    """Without those whose missed edges the others reach too. The rows come largest first, and go in that order."""
    kept = list(rows)
    for row in rows:
        others = [other for other in kept if other is not row]
        if _edges(row).intersection(missed) <= frozenset().union(*map(_edges, others)):
            kept = others
    return kept


def _rarest_edge(row: Row, rows: Sequence[Row], missed: Sequence[str]) -> str:
    return min((edge for edge in missed if edge in _edges(row)), key=lambda at: sum(at in _edges(one) for one in rows))


def filled(
    operator: str, review: Review, taken: Collection[str], chip: str | None, progress: Progress | None
) -> list[Case]:
    """`taken` are the names that the list has already. Each architecture has its own kernel, and gets its own cases."""
    listing, missed, revision = listing_of(operator), review.missed[operator], review._revisions.get(operator)
    fixed = {"revision": revision} if revision and "revision" in OPERATORS[operator].examples else {}
    cases, chips = [], _chips(operator, chip)
    for label in chips:
        rows = _fewest(_found(operator, missed, {"chip": label, **fixed}, progress), missed)
        for row in reversed(rows):
            stem = f"{operator}_{_rarest_edge(row, rows, missed)}" + f"_{label}" * (len(chips) > 1)
            names = (stem + f"_{number}" * (number > 1) for number in count(1))
            name = next(name for name in names if name not in taken)
            entry = listing.entry(row.arguments)
            entry = entry._replace(outputs=listing.outputs(entry))
            cases.append(Case(name, operator, listing.arguments(entry), chips=(label,)))
    return cases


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
    return filled(operator, review, {case.name for case in cases}, chip, progress)
