"""What an output is held against, the kernel's result or a variant's, computed wherever it is asked for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..hardware.dtypes import DTYPES
from ..hardware.integers import ceil_div
from ..hardware.schedules import ravel, unravel
from ..numerics.formats import Array, bits
from ..numerics.pieces import Index, extent_of
from ..ops.call import Output
from ..ops.checking import Expected
from .gate import Difference, differences, read_outputs
from .location import positions, sources
from .trial import Trial

FEW_ULPS = 8  # for a float of 16 bits or more. Any other type may be one step off.
_PIECES_KEPT = 24


def _patterns(values: Array) -> Array:
    """Flat bit patterns. Of a complex128, which no integer holds, only the real part's."""
    return bits(values.real.ravel() if values.itemsize > 8 else values.ravel())


@dataclass
class Part:
    """One output's share of a piece. Its arrays are flat, and values are bit patterns."""

    number: int
    output: Output
    index: Index  # into this output
    actual: Array
    expected: Array
    ulps: Array
    left: Array  # the wrong elements that no symptom has claimed
    fitted: Array  # the elements that are right for other scales, and those scales

    @classmethod
    def of(cls, number: int, output: Output, index: Index, actual: Array, expected: Array, found: Difference) -> "Part":
        ulps, left = np.zeros(actual.size), np.zeros(actual.size, bool)
        ulps[found.at], left[found.at] = found.ulps(output.dtype), found.fails
        return cls(number, output, index, _patterns(actual), _patterns(expected), ulps, left, np.zeros_like(left))

    def positions(self, at: Any) -> Any:
        return positions(self.index, self.output.shape, at)

    @cached_property
    def flat(self) -> Array:
        return self.positions(np.arange(self.actual.size))

    @cached_property
    def near(self) -> Array:
        """Where the error is in the last bits. A truth value and a power-of-two scale have none."""
        dtype = self.output.dtype
        if dtype.startswith(("float8_e8m0", "complex")) or ("float" not in dtype and self.expected.max(initial=0) <= 1):
            return np.zeros_like(self.left)
        return self.ulps <= (FEW_ULPS if "float" in dtype and DTYPES[dtype].bits >= 16 else 1)


class Baseline:
    def __init__(self, trial: Trial, settings: Mapping[str, Any] | None = None) -> None:
        self.call, self.judging, self.plan, self.settings = trial.call, trial.judging, trial.plan, settings
        self.outputs = trial.outputs if settings is None else trial.judging.layout(self.call, trial.outputs, settings)
        self._step = extent_of(next(self.call.pieces()))
        self._grid = tuple(map(ceil_div, self.call.outputs[0].shape, self._step))
        self.piece_count = math.prod(self._grid)
        self.values = lru_cache(_PIECES_KEPT)(self._values)

    def expected(self, index: Index) -> Sequence[Expected]:
        operands = self.call.read(index)
        if self.settings is None:
            return self.judging.slack(self.call, operands, self.call.golden(*operands))
        return self.judging.vary(self.call, *operands, **self.settings)

    def matches(self, index: Index) -> bool:
        found = differences(self.call, read_outputs(self.call, self.outputs, index), self.expected(index))
        return not any(one.fails.any() for one in found)

    def parts(self, index: Index) -> list[Part]:
        call, expected = self.call, self.expected(index)
        actual = read_outputs(call, self.outputs, index)
        return [
            Part.of(
                number, call.outputs[number], call.writes(index)[number], actual[number], expected[number].value, one
            )
            for number, one in enumerate(differences(call, actual, expected))
        ]

    def index_of(self, piece: int) -> Index:
        corner = zip(unravel(piece, self._grid), self._step, self.call.outputs[0].shape, strict=True)
        return tuple(slice(at * step, min((at + 1) * step, size)) for at, step, size in corner)

    def piece_of(self, output: int, flat: Any) -> Any:
        corner = [at // step for at, step in zip(sources(self.call, output, flat), self._step, strict=True)]
        return ravel(corner, self._grid) + 0 * flat

    def around(self, piece: int) -> Iterator[int]:
        """Every piece, the nearest first."""
        for gap in range(self.piece_count):
            yield from (other for other in sorted({piece - gap, piece + gap}) if 0 <= other < self.piece_count)

    def _values(self, piece: int) -> list[Array]:
        index = self.index_of(piece)
        if self.settings is None:
            return list(map(_patterns, self.call.golden(*self.call.read(index))))
        return [_patterns(expected.value) for expected in self.expected(index)]

    def gather(self, part: Part, flat: Array) -> Array:
        """The expected bit patterns at any flat positions of the output that `part` is of."""
        shape, gathered = part.output.shape, np.empty(flat.size, part.actual.dtype)
        pieces = self.piece_of(part.number, flat)
        for piece in np.unique(pieces[np.diff(pieces, prepend=-1) != 0]).tolist():
            inside, index = pieces == piece, self.call.writes(self.index_of(piece))[part.number]
            local = [at - cut.start for at, cut in zip(unravel(flat[inside], shape), index, strict=True)]
            gathered[inside] = self.values(piece)[part.number][ravel(local, extent_of(index))]
        return gathered
