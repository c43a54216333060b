"""Which core wrote which part of a tensor. It is a dry run's schedule, and each write is a tile."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..hardware.integers import ceil_div
from ..hardware.schedules import Place, Tile, ravel
from ..text.spelling import Shape
from .overlay import Overlay
from .sharing import Tag
from .tensors import Pieces

Box = tuple[slice, ...]
_UNWRITTEN = Place(core=-1, tile=0, core_tiles=0)


def _boxes(shape: Shape, start: int, stop: int) -> Iterator[Box]:
    """A run of elements in row-major order, as a few boxes."""
    if not shape:
        yield ()
        return
    inner = math.prod(shape[1:])
    while start < stop:
        row, within = divmod(start, inner)
        rows = 0 if within else (stop - start) // inner
        if rows:
            yield (slice(row, row + rows), *(slice(0, size) for size in shape[1:]))
            start += rows * inner
        else:
            end = min(stop - row * inner, inner)
            yield from ((slice(row, row + 1), *rest) for rest in _boxes(shape[1:], within, end))
            start = row * inner + end


class _Index(NamedTuple):
    """For finding the patch of a byte. The tensor is seen as rows of `pitch` bytes."""

    pitch: int
    tops: list[int]  # the rows at which patches start
    starts: list[int]  # the first byte of each patch
    places: list[Place]  # of each patch: its last tile, on the last core that wrote it


@dataclass(frozen=True)
class Written:
    view: Shape
    bits: int  # of an element
    size: int  # in bytes
    writes: Sequence[tuple[int, Pieces]]  # each with its core, in the order of the cores
    overlay: Overlay[Tag] = field(compare=False)

    @property
    def tile_count(self) -> int:
        return len(self.writes)

    @cached_property
    def elements_by_core(self) -> dict[int, int]:
        """An element that a core writes twice counts once."""
        written: Counter[int] = Counter()
        for patch in self.overlay.patches:
            for core in {tag.access.core for tag in patch.tags}:
                written[core] += patch.size
        return {core: min(ceil_div(size * 8, self.bits), math.prod(self.view)) for core, size in written.items()}

    @property
    def busiest(self) -> int:
        return max(self.elements_by_core.values(), default=0)

    def tiles(self) -> Iterator[Tile]:
        for core, pieces in self.writes:
            yield from (Tile(core, box) for box in self._boxes_of(pieces))

    def _elements(self, start: int, length: int) -> tuple[int, int]:
        return start * 8 // self.bits, ceil_div((start + length) * 8, self.bits)

    def _boxes_of(self, pieces: Pieces) -> Iterator[Box]:
        start, stop = self._elements(pieces.start, pieces.length)
        for axis in range(1, len(self.view)):  # pieces that lie under each other in the view make one box
            row_length = math.prod(self.view[axis:])
            row, left = divmod(start, row_length)
            is_column = pieces.pitch * 8 == row_length * self.bits and left + stop - start <= row_length
            if is_column and start >= 0 and pieces.stop <= self.size:
                for rows in _boxes(self.view[:axis], row, row + pieces.count):
                    yield from (rows + columns for columns in _boxes(self.view[axis:], left, left + stop - start))
                return
        for number in range(pieces.count):
            start, stop = self._elements(pieces.start + number * pieces.pitch, pieces.length)
            start, stop = max(start, 0), min(stop, math.prod(self.view))
            if start < stop:
                yield from _boxes(self.view, start, stop)

    @cached_property
    def _index(self) -> _Index:
        tiles_of_core, tiles_so_far = Counter(core for core, _ in self.writes), Counter[int]()
        tagged = []
        for core, pieces in self.writes:
            tagged.append((pieces, Place(core, tiles_so_far[core], tiles_of_core[core])))
            tiles_so_far[core] += 1
        overlay = Overlay(self.size, tagged)
        return _Index(
            pitch=overlay.pitch,
            tops=sorted({patch.top for patch in overlay.patches}),
            starts=[overlay.first_bytes(patch)[0] for patch in overlay.patches],
            places=[max(patch.tags, default=_UNWRITTEN) for patch in overlay.patches],
        )

    def locate(self, coordinates: Sequence[Any]) -> Place:
        """It goes up from the element to the top row of its patch, and then left to the patch's first byte."""
        pitch, tops, starts, places = self._index
        row, column = divmod(ravel(coordinates, self.view) * self.bits // 8, pitch)
        if isinstance(row, int):
            top = tops[bisect_right(tops, row) - 1]
            return places[bisect_right(starts, top * pitch + column) - 1]
        numpy = row.__array_namespace__()  # the caller's, since this folder imports none
        top = numpy.asarray(tops)[numpy.searchsorted(tops, row, "right") - 1]
        return Place(*numpy.asarray(places).T[:, numpy.searchsorted(starts, top * pitch + column, "right") - 1])
