"""What may lie where an output is wrong: one value, an input, or the right values from somewhere else."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ..hardware.dtypes import DTYPES, is_float4
from ..numerics.casts import as_float64
from ..numerics.formats import Array, bits
from ..numerics.pieces import extent_of
from ..ops.call import STALE_BYTE, take
from .baseline import Baseline, Part
from .location import positions
from .runs import SHORTEST_RUN, believed, changes

_HITS_TRIED = 3  # of one search in one piece, in each direction


@dataclass(frozen=True)
class Fill:
    """One bit pattern, or for FP4 one packed byte: a pair of codes."""

    even: int
    odd: int

    def predict(self, baseline: Baseline, part: Part) -> Array:
        pair = np.array([self.even, self.odd], part.actual.dtype)
        return pair[0] if self.even == self.odd else pair[part.flat & 1]

    def value(self, part: Part) -> Array:
        return np.array([self.even], part.actual.dtype).view(part.output.storage)

    def byte(self, part: Part) -> int | None:
        """The byte that it repeats, if it does."""
        if is_float4(part.output.dtype) and self.even < 16:
            return self.even | self.odd << 4
        each = set(self.value(part).tobytes())
        return each.pop() if len(each) == 1 else None

    def is_blank(self, part: Part) -> bool:
        """Whether it is what fresh or poisoned memory holds."""
        return self.byte(part) in (0, STALE_BYTE, 0xFF) or math.isnan(
            as_float64(self.value(part), part.output.dtype)[0]
        )


@dataclass(frozen=True)
class Copy:
    """An input's values in the output's dtype or, where the shapes or widths differ, its bytes."""

    label: str
    raw: bool
    values: Array = field(compare=False)

    def predict(self, baseline: Baseline, part: Part) -> Array:
        if self.raw:
            return self.values[part.flat]
        return bits(take(self.values, part.index).astype(part.output.storage).ravel())


@dataclass(frozen=True)
class Move:
    """The expected values, `distance` bytes further on. What leaves one end of the output enters at the other."""

    distance: int  # an FP4 code counts as a byte

    def sources(self, part: Part, flat: Array, back: int = 0) -> Array:
        return (flat - self.distance // part.actual.itemsize - back) % math.prod(part.output.shape)

    def predict(self, baseline: Baseline, part: Part) -> Array:
        values = baseline.gather(part, self.sources(part, part.flat))
        if odd_bits := 8 * (self.distance % values.itemsize):
            before = baseline.gather(part, self.sources(part, part.flat, 1))
            return (values << odd_bits) | (before >> (8 * values.itemsize - odd_bits))
        return values


Guess = Fill | Copy | Move


def _lag(part: Part) -> int:
    return 2 if is_float4(part.output.dtype) else 1


def region_of(guess: Guess, baseline: Baseline, part: Part, edge: int | None = None) -> Array:
    """The runs, along rows or down columns, over which `guess` holds beyond chance."""
    predicted = guess.predict(baseline, part)
    agrees = part.actual == predicted
    if not (agrees & part.left).any():
        return np.zeros_like(agrees)
    chance = min(0.5, np.count_nonzero(predicted == part.expected) / agrees.size)
    tries = math.prod(part.output.shape) if isinstance(guess, Move) else baseline.piece_count
    # A constant input gives a constant output, right or wrong. So only a change is telling, or else a blank.
    varied = part.expected if isinstance(guess, Fill) else part.actual
    blank = isinstance(guess, Fill) and guess.is_blank(part)

    def along(agrees: Array, left: Array, varied: Array, edge: int | None = None) -> Array:
        telling = left if blank else left & changes(varied, _lag(part))
        wrong = left if isinstance(guess, Fill) else None
        return believed(agrees, telling, chance=chance, tries=tries, edge=edge, wrong=wrong)

    region, width = along(agrees, part.left, varied, edge), extent_of(part.index)[-1]
    if 1 < width < agrees.size and (agrees & part.left & ~region).any():
        down = [values.reshape(-1, width).T.ravel() for values in (agrees, part.left & ~region, varied)]
        region |= along(down[0], down[1], down[2]).reshape(width, -1).T.ravel()
    return region


def fills(part: Part) -> Iterator[Fill]:
    """The commonest few wrong values, of those that a neighbour repeats."""
    actual, lag = part.actual, _lag(part)
    repeated = ~changes(actual, lag) | ~changes(actual, extent_of(part.index)[-1])
    at = np.flatnonzero(part.left & repeated)
    at = at[:: 1 + at.size // 2048]
    even, odd = actual[at], actual[at]
    if lag == 2 and extent_of(part.index)[-1] % 2 == 0:
        even, odd = actual[at & ~1], actual[at | 1]
    keys = even if lag == 1 else even | odd.astype(np.uint16) << 8
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    for common in first[np.argsort(-counts, kind="stable")[:3]]:
        if even[common] == odd[common] or max(even[common], odd[common]) < 16:
            yield Fill(int(even[common]), int(odd[common]))


def copies(baseline: Baseline, part: Part) -> Iterator[Copy]:
    call, output = baseline.call, part.output
    labels = getattr(call, "input_labels", ()) or ["the input"] * len(call.inputs)
    for label, values in zip(labels, call.inputs, strict=True):
        if values.shape == output.shape and DTYPES[output.dtype].bits >= 8 and "float8" not in output.dtype:
            yield Copy(label, False, values)
        size = math.prod(output.shape) * part.actual.itemsize
        alike = (values.shape, values.dtype) == (output.shape, output.storage)
        if values.flags.c_contiguous and values.nbytes >= size and not alike:
            yield Copy(label, True, values.reshape(-1).view(np.uint8)[:size].view(part.actual.dtype))


def needles(part: Part) -> list[tuple[int, bytes]]:
    """A few stretches, mostly wrong and long enough to be unique, with where they start in the part."""
    repeats = 1 - np.count_nonzero(changes(part.expected, 1)) / part.expected.size
    entropy = min(max(-math.log2(repeats + 2.0**-10), 0.25), DTYPES[part.output.dtype].bits * 0.75)
    length = max(4, math.ceil((math.log2(math.prod(part.output.shape)) + 8) / entropy))
    total = np.cumsum(np.append(False, part.left & changes(part.actual, _lag(part))), dtype=np.int32)
    wrong = total[length:] - total[:-length]
    if wrong.max(initial=0) < SHORTEST_RUN:
        return []
    starts = np.flatnonzero(wrong >= max(SHORTEST_RUN, 0.8 * wrong.max()))
    picked = dict.fromkeys(int(starts[starts.size * eighths // 8]) for eighths in (4, 1, 7))
    return [(start, part.actual[start : start + length].tobytes()) for start in picked]


def _hits(haystack: bytes, needle: bytes, pivot: int, forwards: bool) -> Iterator[int]:
    while (
        hit := haystack.find(needle, pivot) if forwards else haystack.rfind(needle, 0, pivot + len(needle) - 1)
    ) >= 0:
        yield hit
        pivot = hit + forwards


def moves(baseline: Baseline, part: Part, sought: list[tuple[int, bytes]], piece: int) -> list[Move]:
    """The displacements that would have brought any of the needles from one piece, the shortest first."""
    haystack, width = baseline.values(piece)[part.number].tobytes(), part.actual.itemsize
    index, shape = baseline.call.writes(baseline.index_of(piece))[part.number], part.output.shape
    distances, first = set(), positions(index, shape, 0)
    for start, needle in sought:
        flat = part.positions(start)
        pivot = width * start if index == part.index else len(haystack) * (first < flat)
        for forwards in (False, True):
            for hit in islice(_hits(haystack, needle, pivot, forwards), _HITS_TRIED):
                distances.add((flat - positions(index, shape, hit // width)) * width - hit % width)
    return [Move(distance) for distance in sorted(distances - {0}, key=lambda distance: (abs(distance), -distance))]
