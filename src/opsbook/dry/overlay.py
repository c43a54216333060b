"""Lay many accesses over a tensor, and cut it into patches in each of which every byte was touched alike.

A copy of many pieces is a rectangle, if the tensor is seen as rows of the copy's pitch. So it costs no more than a copy
of one. Only where a kernel uses several pitches on one tensor are the rarer ones taken piece by piece.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from .following import OutOfSteps
from .tensors import Pieces

Tag = TypeVar("Tag", bound=Hashable)
_INSIDE = object()  # the tag of the tensor's own bytes


class Patch(NamedTuple):
    """A rectangle of bytes. Its bottom row and its right column are the first that are not in it."""

    top: int
    bottom: int
    left: int
    right: int
    tags: Sequence[Any]  # of the accesses that cover it

    @property
    def size(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)


class Overlay(Generic[Tag]):
    """Its `patches` cover the tensor once, in the order of their first bytes."""

    def __init__(self, size: int, accesses: Sequence[tuple[Pieces, Tag]], most_work: float = float("inf")) -> None:
        """Raises OutOfSteps after `most_work` rectangles and tags have been handled."""
        self.work, self._most_work = 0, most_work
        pitches: Counter[int] = Counter()
        for pieces, _ in accesses:
            if pieces.count > 1:
                pitches[pieces.pitch] += pieces.count
        self.pitch = max(pitches, key=pitches.__getitem__, default=max(size, 1))

        rectangles = [
            (top, bottom, (left, right, tag))
            for pieces, tag in [(Pieces(0, size), _INSIDE), *accesses]
            for top, bottom, left, right in self._rectangles(pieces)
        ]
        self.patches: list[Patch] = []
        for top, bottom, in_these_rows in self._stretches(rectangles):
            for left, right, tags in self._stretches(in_these_rows):
                if _INSIDE in tags:
                    tags.remove(_INSIDE)
                    self.patches.append(Patch(top, bottom, left, right, tags))

    def first_bytes(self, patch: Patch) -> tuple[int, int]:
        """The start and the stop of a patch's first unbroken run of bytes."""
        last_row = patch.bottom - 1 if patch.right - patch.left == self.pitch else patch.top
        return patch.top * self.pitch + patch.left, last_row * self.pitch + patch.right

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > self._most_work:
            raise OutOfSteps

    def _rectangles(self, pieces: Pieces) -> Iterator[tuple[int, int, int, int]]:
        """Top, bottom, left and right."""
        width = self.pitch
        if pieces.count > 1 and pieces.pitch != width:
            self._spend(pieces.count)
            for start in range(pieces.start, pieces.stop, pieces.pitch):
                yield from self._rectangles(Pieces(start, pieces.length))
            return
        # A piece is the end of one row, some whole rows, and the start of another. The next lies one row lower.
        row, left = divmod(pieces.start, width)
        last_row, right = divmod(pieces.start + pieces.length, width)
        if row == last_row:
            yield row, row + pieces.count, left, right
            return
        yield row, row + pieces.count, left, width
        if row + 1 < last_row:
            yield row + 1, last_row, 0, width
        if right:
            yield last_row, last_row + pieces.count, 0, right

    def _stretches(self, spans: Iterable[tuple[int, int, Any]]) -> Iterator[tuple[int, int, list[Any]]]:
        """Cut a line wherever a span starts or stops, and give each stretch with the distinct items that cover it."""
        changes: dict[int, list[tuple[Any, int]]] = defaultdict(list)
        for start, stop, item in spans:
            changes[start].append((item, 1))
            changes[stop].append((item, -1))
        covering: dict[Any, int] = {}
        for start, stop in pairwise(sorted(changes)):
            for item, change in changes[start]:
                covering[item] = covering.get(item, 0) + change
                if not covering[item]:
                    del covering[item]
            self._spend(len(covering))
            yield start, stop, list(covering)
