"""The right values in the wrong place: all at one distance, or rows at another pitch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from ..hardware.dtypes import DTYPES
from ..hardware.integers import ceil_div, round_up
from ..hardware.schedules import ravel, unravel
from ..numerics.coincidence import SHORTEST_RUN, changes
from ..numerics.differences import is_wide_float
from ..numerics.formats import FORMATS, Array
from ..numerics.pieces import Index, extent_of
from ..text.display import counted
from .comparing import Comparison, Part, codes_of
from .location import positions, sources
from .patterns import Pattern, lag_of, region_of

_PIECES_KEPT = 24
_HITS_TRIED = 3  # of one search in one piece, in each direction
_WIDEST_ROW = 2**18  # whose pitch is looked for


class Goldens:
    """The expected bit patterns anywhere in the outputs. Pieces are numbered in row-major order."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self._call, self._shape = comparison, comparison.call, comparison.call.outputs[0].shape
        self._step = extent_of(next(self._call.pieces()))
        self._grid = tuple(map(ceil_div, self._shape, self._step))
        self.piece_count = math.prod(self._grid)
        self.of_piece = lru_cache(_PIECES_KEPT)(self._compute)

    def _compute(self, piece: int) -> list[Array]:
        return [codes_of(one.value) for one in self.comparison.expected(self._call.read(self.index_of(piece)))]

    def index_of(self, piece: int) -> Index:
        corner = zip(unravel(piece, self._grid), self._step, self._shape, strict=True)
        return tuple(slice(at * step, min((at + 1) * step, size)) for at, step, size in corner)

    def piece_of(self, output: int, flat: Any) -> Any:
        corner = [at // step for at, step in zip(sources(self._call, output, flat), self._step, strict=True)]
        return ravel(corner, self._grid) + 0 * flat

    def at(self, part: Part, flat: Array) -> Array:
        """At any flat positions of the output that `part` is of."""
        gathered, pieces = np.empty(flat.size, part.actual.dtype), self.piece_of(part.number, flat)
        for piece in np.unique(pieces[changes(pieces, 1)]).tolist():
            inside, index = pieces == piece, self._call.writes(self.index_of(piece))[part.number]
            local = [at - cut.start for at, cut in zip(unravel(flat[inside], part.output.shape), index, strict=True)]
            gathered[inside] = self.of_piece(piece)[part.number][ravel(local, extent_of(index))]
        return gathered


def _region(part: Part, left: Array, predicted: Array, tries: int, edge: int | None) -> Array:
    """A kernel that puts its values in the wrong place may round them otherwise too."""
    region = region_of(part, left, predicted, edge, tries=tries)
    if is_wide_float(part.output.dtype) and (left & ~region & ~part.noise).any():
        return region | region_of(part, left, predicted, edge, tries=tries, roughly=True)
    return region


@dataclass(frozen=True)
class Move(Pattern):
    """The expected values, `distance` bytes further on. What leaves one end of the output enters at the other."""

    symptom = "shifted"
    distance: int  # an FP4 code counts as a byte
    goldens: Goldens = field(compare=False)

    def sources(self, part: Part, flat: Array) -> Array:
        return (flat - self.distance // part.actual.itemsize) % math.prod(part.output.shape)

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        predicted = self.goldens.at(part, self.sources(part, part.flat))
        if odd_bits := 8 * (self.distance % predicted.itemsize):
            before = self.goldens.at(part, self.sources(part, part.flat - 1))
            predicted = (predicted << odd_bits) | (before >> (8 * predicted.itemsize - odd_bits))
        return _region(part, left, predicted, math.prod(part.output.shape), edge)

    def words(self, part: Part) -> str:
        elements = abs(self.distance) / part.actual.itemsize
        size = elements * DTYPES[part.output.dtype].bits / 8
        words = counted(int(size), "byte") if size.is_integer() else f"{size:,} bytes"
        if elements.is_integer():
            words += f" ({counted(int(elements), 'element')})"
        return f"are the right values, {words} too {'late' if self.distance > 0 else 'early'}"


@dataclass(frozen=True)
class Needle:
    """A stretch of wrong values, to be looked for among the right ones."""

    start: int  # in the part
    codes: bytes
    dropped: int  # low bits of each value, which rounding may have changed


def needles(part: Part, left: Array) -> Iterator[Needle]:
    """A few stretches, mostly wrong and long enough to be unique."""
    dtype = part.output.dtype
    repeats = 1 - np.count_nonzero(changes(part.expected, 1)) / part.expected.size
    entropy = min(max(-math.log2(repeats + 2.0**-10), 0.25), DTYPES[dtype].bits * 0.75)
    length = max(4, math.ceil((math.log2(math.prod(part.output.shape)) + 8) / entropy))
    total = np.cumsum(np.append(False, left & ~part.noise & changes(part.actual, lag_of(part))), dtype=np.int32)
    wrong = total[length:] - total[:-length]
    if wrong.max(initial=0) < SHORTEST_RUN:
        return
    starts = np.flatnonzero(wrong >= max(SHORTEST_RUN, 0.8 * wrong.max()))
    for start in dict.fromkeys(int(starts[starts.size * eighths // 8]) for eighths in (4, 1, 7)):
        for dropped in (0, max(5, FORMATS[dtype].mantissa_bits - 6)) if is_wide_float(dtype) else (0,):
            yield Needle(start, (part.actual[start : start + length] >> dropped).tobytes(), dropped)


def _hits(haystack: bytes, needle: bytes, pivot: int, forwards: bool) -> Iterator[int]:
    while True:
        hit = haystack.find(needle, pivot) if forwards else haystack.rfind(needle, 0, pivot + len(needle) - 1)
        if hit < 0:
            return
        yield hit
        pivot = hit + 1 if forwards else hit


def moves(goldens: Goldens, part: Part, sought: list[Needle], piece: int) -> list[Move]:
    """The displacements that would have brought any of the needles from one piece, the shortest first."""
    codes, width, shape = goldens.of_piece(piece)[part.number], part.actual.itemsize, part.output.shape
    haystacks = {dropped: (codes >> dropped).tobytes() for dropped in {needle.dropped for needle in sought}}
    index, distances = goldens.comparison.call.writes(goldens.index_of(piece))[part.number], set()
    for needle in sought:
        flat = part.positions(needle.start)
        pivot = codes.nbytes if positions(index, shape, 0) < flat else 0  # the end that is nearer to the needle
        pivot = width * needle.start if index == part.index else pivot
        for forwards in (False, True):
            for hit in islice(_hits(haystacks[needle.dropped], needle.codes, pivot, forwards), _HITS_TRIED):
                distances.add((flat - positions(index, shape, hit // width)) * width - hit % width)
    return [Move(distance, goldens) for distance in sorted(distances - {0}, key=lambda one: (abs(one), -one))]


@dataclass(frozen=True)
class Pitch(Pattern):
    """Right rows of `width` elements that were written, or else read, `pitch` apart from the row `origin` on."""

    symptom = "row_pitch"
    width: int
    pitch: int
    written: bool
    origin: int
    by_tile: bool  # the count starts again at each right row, as it does at the first row of each tile
    goldens: Goldens = field(compare=False)

    def _origins(self, part: Part) -> Array:
        rows = part.flat // self.width
        if not self.by_tile:
            return np.full_like(rows, self.origin)
        is_wrong = np.isin(rows, rows[part.wrong & ~part.noise], kind="table")
        return np.maximum.accumulate(np.where(is_wrong, self.origin, rows))

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        size, starts = math.prod(part.output.shape), np.minimum(self._origins(part) * self.width, part.flat)
        row, column = np.divmod(part.flat - starts, self.pitch if self.written else self.width)
        source = starts + row * (self.width if self.written else self.pitch) + column
        # The padding between rows, and what lies past the end, may hold anything.
        free = (column >= self.width) | (source >= size)
        predicted = np.where(free, part.actual, self.goldens.at(part, np.where(free, part.flat, source)))
        region = _region(part, left & ~free, predicted, 1, edge)
        # One row out of place is a shift. A pitch shows in the next row too, if this piece has one.
        beyond = np.count_nonzero(region & left & ~free & (row >= min(2, row.max())))
        enough = min(self.width, 3 if is_wide_float(part.output.dtype) else 8)
        return region if edge is not None or beyond >= enough else np.zeros_like(region)

    def words(self, part: Part) -> str:
        how = f"the rows are right, but {'written' if self.written else 'read'} {self.pitch:,} elements apart"
        words = f"are out of place: {how} and not {self.width:,}"
        row, pitch = (count * DTYPES[part.output.dtype].bits for count in (self.width, self.pitch))
        unit = next((unit for unit in (32, 64, 128, 256, 512) if round_up(row, 8 * unit) == pitch), None)
        return f"{words}. That is the row rounded up to {unit} bytes" if unit else words

    def after(self, part: Part) -> "Pitch":
        return replace(self, origin=int(self._origins(part)[-1]))


def _fitting_pitches(part: Part, dense: Array, spread: Array, width: int) -> list[int]:
    """The pitches at which `spread` holds the first rows of `dense` for longest, and for two rows if there are two."""
    pitches = np.delete(np.arange(spread.size), [0, width])
    rows, columns = dense.size // width, min(width, 32)
    for row, column in islice(np.ndindex(rows, columns), columns, columns + 96):
        at = row * pitches + column
        fits = (at < spread.size) & part.room.allows(spread.take(at, mode="clip"), dense[row * width + column])
        if not (kept := pitches[fits | (column >= pitches)]).size:  # a row that is too close loses its end
            if row * columns + column <= min(2 * columns, rows * columns - 1):
                return []
            break
        pitches = kept
    return sorted(pitches.tolist(), key=lambda pitch: abs(pitch - width))[:2]


def pitches(goldens: Goldens, part: Part, left: Array) -> Iterator[Pitch]:
    """A row is any run of last axes, or one element. The first row of a tile is in place, whatever the pitch."""
    shape, size = part.output.shape, math.prod(part.output.shape)
    first = part.positions(int(np.argmax(left & ~part.noise)))
    for width in dict.fromkeys(math.prod(shape[axis:]) for axis in (*range(len(shape) - 1, 0, -1), len(shape))):
        for origin in dict.fromkeys((max(first // width - 1, 0), first // width)):
            flat = np.arange(origin * width, min(origin * width + max(8 * min(width, _WIDEST_ROW), 2**13), size))
            if width > _WIDEST_ROW or flat.size < min(3 * width, size) or flat.size < 2 * width:
                continue
            wanted = part.values(goldens.at(part, flat))
            got = part.values(codes_of(goldens.comparison.outputs[part.number][unravel(flat, shape)]))
            for written, dense, spread in ((True, wanted, got), (False, got, wanted)):
                for pitch in _fitting_pitches(part, dense, spread, width):
                    yield from (Pitch(width, pitch, written, origin, by_tile, goldens) for by_tile in (False, True))
