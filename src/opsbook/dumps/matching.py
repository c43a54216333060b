"""Go through the pieces that are wrong, and find the patterns that account for their elements."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..hardware.schedules import ravel
from ..numerics.coincidence import SHORTEST_RUN
from ..numerics.formats import Array
from ..numerics.pieces import Index, extent_of, in_parallel
from .comparing import Comparison, Part, Piece
from .displaced import Goldens, Move, moves, needles, pitches
from .location import sources
from .patterns import Fill, Pattern, copies, fills
from .scaled import Scale, scales

_PATTERNS_KEPT = 4  # to try first on the next piece
_NEIGHBOURS = 3  # a piece and the two beside it
# Searches for displaced values are the costly step, and garbage defeats every one of them.
_FAILED_SEARCHES, _FAILED_WIDE_SEARCHES, _MOVES, _PITCH_SEARCHES = 64, 2, 256, 32


class Match(NamedTuple):
    pattern: Pattern
    region: Array  # where it holds
    claimed: Array  # the wrong elements there that no earlier match has


@dataclass(frozen=True)
class Explained:
    """A part, as far as it has been explained. Each step gives a new one."""

    part: Part
    left: Array  # the wrong elements that are neither matched nor fitted
    fitted: Array  # the elements that are right for other scales, and those scales
    matches: tuple[Match, ...] = ()

    def worth_a_search(self) -> bool:
        """On a smooth input, a neighbour's value is a last bit away too."""
        return bool(np.count_nonzero(self.left) >= SHORTEST_RUN and (self.left & ~self.part.near).any())

    def with_match(self, pattern: Pattern, region: Array) -> "Explained":
        if not (claimed := region & self.left).any():
            return self
        return replace(self, left=self.left & ~region, matches=(*self.matches, Match(pattern, region, claimed)))

    def with_each(self, patterns: Iterable[Pattern], edge: int | None = None) -> "Explained":
        for pattern in patterns:
            if self.left.any():
                self = self.with_match(pattern, pattern.region(self.part, self.left, edge))
        return self

    def with_best(self, patterns: Iterable[Pattern]) -> "Explained":
        """With the one that accounts for most, the earliest of equals. This same object, if none holds."""
        tried = (self.with_each([pattern]) for pattern in patterns)
        return min(tried, key=lambda one: int(np.count_nonzero(one.left)), default=self)


def _unexplained(comparison: Comparison, index: Index) -> list[Explained]:
    piece, rescaled = Piece(comparison, index), comparison.judging.rescaled
    parts = piece.parts()
    fitted = [np.zeros_like(part.wrong) for part in parts]
    if rescaled and comparison.settings is None and parts[1].wrong.any():
        masks = zip(rescaled(comparison.call, piece.operands, piece.actual), piece.actual, strict=True)
        found: list[Array] = [np.broadcast_to(mask, actual.shape).ravel() for mask, actual in masks]
        # Zeros are right for almost any scale, and far more often they were never written.
        if parts[0].actual[found[0]].any():
            fitted = found
    return [Explained(part, part.wrong & ~mask, mask) for part, mask in zip(parts, fitted, strict=True)]


class Matcher:
    """`reach` is how many pieces it may read in search of displaced values. With 0, it does not search."""

    def __init__(self, comparison: Comparison, reach: int | None = None) -> None:
        self._comparison, self._goldens = comparison, Goldens(comparison)
        self._reads = 3 * self._goldens.piece_count + 512 if reach is None else reach
        self._failures = _FAILED_SEARCHES if reach == 0 else 0
        self._moves = self._pitch_searches = 0

    def explain(self, indices: Iterable[Index]) -> Generator[list[Explained], None, None]:
        """The parts of each piece. One piece is held back, as a pattern in the next may have begun in it."""
        earlier: list[Explained] = []
        with closing(in_parallel(partial(_unexplained, self._comparison), indices, batch=1)) as pieces:
            for parts in pieces:
                for number, part in enumerate(parts):
                    recent = _recent(earlier[number]) if earlier else []
                    parts[number] = self._matched(self._beside(parts[0], part), recent)
                    if earlier:
                        fresh = [pattern for pattern in _recent(parts[number]) if pattern not in recent]
                        earlier[number] = self._beside(earlier[0], earlier[number]).with_each(fresh, edge=-1)
                if earlier:
                    yield earlier
                earlier = parts
        yield earlier

    def _matched(self, found: Explained, recent: Sequence[Pattern]) -> Explained:
        part = found.part
        if part.output.storage.itemsize > 8 or not (found := found.with_each(recent, edge=0)).left.any():
            return found
        # Where a norm's input is already normal, a row is both a copy and scaled. The wider pattern goes first.
        inputs = list(copies(self._comparison.call, part)) if found.worth_a_search() else []
        rivals: list[Pattern] = [*inputs, *scales(part, found.left)]
        if (best := found.with_best(rivals)) is not found:
            found = best.with_each(rivals)
        while found.worth_a_search() and (further := self._displaced(found)) is not found:
            found = further
        if np.count_nonzero(found.left) >= SHORTEST_RUN:
            for fill in fills(part, found.left):
                if found.worth_a_search() or fill.is_blank(part):
                    found = found.with_each([fill])
        if found.matches and found.left.any():  # without a long unwritten tail, the rest of a row may show its factor
            found = found.with_each(scales(part, found.left))
        return found

    def _displaced(self, found: Explained) -> Explained:
        """With a pitch, or else the nearest place from which some of the wrong values could have come."""
        part, goldens = found.part, self._goldens
        if self._failures >= _FAILED_SEARCHES or self._moves >= _MOVES:
            return found
        if self._pitch_searches < _PITCH_SEARCHES:
            self._pitch_searches += 1
            if (best := found.with_best(pitches(goldens, part, found.left))) is not found:
                return best
        if not (sought := list(needles(part, found.left))):
            return found
        here, tried = goldens.piece_of(part.number, part.positions(0)), set[Move]()
        for count, piece in enumerate(sorted(range(goldens.piece_count), key=lambda other: abs(other - here))):
            if count >= _NEIGHBOURS and (self._reads <= 0 or self._failures >= _FAILED_WIDE_SEARCHES):
                break
            fresh = [move for move in moves(goldens, part, sought, piece) if move not in tried]
            tried.update(fresh)
            self._reads -= 1 + 4 * len(fresh)
            if (best := found.with_best(fresh)) is not found:
                self._moves += 1
                return best
        self._failures += 1
        return found

    def _beside(self, first: Explained, other: Explained) -> Explained:
        """A row's one scale is no run, but it shares the fate of its elements in the first output."""
        part = other.part
        for pattern, region, _ in first.matches if part.number else ():
            beside = other.left & under(self._comparison, first.part, region, part)
            if isinstance(pattern, Scale) or not beside.any():
                continue
            code = int(part.actual[beside.argmax()])
            if not isinstance(pattern, Move) and Fill(code, code).is_blank(part):
                other = other.with_match(Fill(code, code), beside & (part.actual == code))
            if not isinstance(pattern, Fill):  # the scales of elements that are themselves out of place
                other = replace(other, left=other.left & ~beside)
        return other


def under(comparison: Comparison, first: Part, region: Array, other: Part) -> Array:
    """The elements of another output that belong to a region of the first."""
    source = sources(comparison.call, other.number, other.flat)
    local = [at - cut.start for at, cut in zip(source, first.index, strict=False)]
    return region[ravel(local, extent_of(first.index))]


def _recent(found: Explained) -> list[Pattern]:
    following = (match.pattern.after(found.part) for match in found.matches)
    return list(dict.fromkeys(filter(None, following)))[-_PATTERNS_KEPT:]
