"""The one place where a piece of an output is read, its golden is computed, and the two are compared."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..hardware.plan import Plan
from ..numerics.casts import as_float64
from ..numerics.differences import Differences, Tolerance, differing, is_wide_float, rounding_noise, takes_tolerance
from ..numerics.formats import Array, bits
from ..numerics.pieces import Index, in_parallel, reported
from ..ops.call import Call, Output, take
from ..ops.checking import Expected, Judging
from ..text.display import Progress
from .location import positions


def codes_of(values: Array) -> Array:
    """Flat bit patterns. Of a complex128, which no integer holds, only the real part's."""
    return bits(values.real.ravel() if values.itemsize > 8 else values.ravel())


@dataclass(frozen=True)
class Part:
    """One output's share of a piece. Its arrays are flat, and its masks have one entry for each element."""

    number: int  # of the output
    output: Output
    index: Index  # into this output
    actual: Array  # bit patterns
    expected: Array
    differences: Differences  # where the device's answer is known
    unknown: Mapping[str, Array]  # where it is not, by the reason
    wrong: Array  # fails the gate
    tolerance: Tolerance | None

    def positions(self, at: Any) -> Any:
        return positions(self.index, self.output.shape, at)

    def values(self, codes: Array) -> Array:
        return as_float64(codes.view(self.output.storage), self.output.dtype)

    @cached_property
    def flat(self) -> Array:
        return self.positions(np.arange(self.actual.size))

    @cached_property
    def near(self) -> Array:
        """Where the error is in the last bits."""
        return self.differences.spread(self.differences.near)

    @cached_property
    def noise(self) -> Array:
        """Where a float's error is as small as a rounding error."""
        return self.differences.spread(self.differences.noise)

    @cached_property
    def room(self) -> Tolerance:
        """How far from ours a right value may be, when it is looked for in another place or at another scale."""
        if not is_wide_float(self.output.dtype):
            return Tolerance()
        noise = rounding_noise(self.expected.view(self.output.storage), self.output.dtype)
        return noise.widened(self.tolerance or noise)


@dataclass(frozen=True)
class Comparison:
    """A device's outputs against a call's golden or, with `settings`, against a variant's result."""

    call: Call
    judging: Judging
    outputs: Sequence[Array]
    plan: Plan | None
    tolerance: Tolerance | None
    progress: Progress
    settings: Mapping[str, Any] | None = None

    def indices(self, label: str, only: Iterable[Index] | None = None) -> Iterator[Index]:
        """Those of every piece, or `only` some, with progress shown under `label`."""
        indices = self.call.pieces() if only is None else iter(only)
        return reported(indices, self.call.outputs[0].shape, label, self.progress)

    def expected(self, operands: Sequence[Array]) -> Sequence[Expected]:
        if self.settings is None:
            return [Expected(values) for values in self.call.golden(*operands)]
        return self.judging.vary(self.call, *operands, **self.settings)

    def passes(self, label: str, only: Iterable[Index] | None = None) -> bool:
        """It stops at the first piece that fails."""
        with closing(in_parallel(lambda index: Piece(self, index).passes, self.indices(label, only))) as results:
            return all(results)


class Piece:
    """A box of the first output, with what belongs to it in the inputs and the other outputs."""

    def __init__(self, comparison: Comparison, index: Index) -> None:
        call, outputs, settings = comparison.call, comparison.outputs, comparison.settings
        self.index, self._comparison, self._places = index, comparison, call.writes(index)
        views = outputs if settings is None else comparison.judging.layout(call, outputs, settings)
        self.operands, self.actual = call.read(index), list(map(take, views, self._places))
        self._expected = comparison.expected(self.operands)
        self.golden = [one.value for one in self._expected]
        self.identical = not any(mask.any() for mask in map(differing, self.actual, self.golden))

    @property
    def passes(self) -> bool:
        return self.identical or not any(part.wrong.any() for part in self.parts())

    def parts(self) -> list[Part]:
        comparison, expected = self._comparison, self._expected
        if comparison.settings is None:
            expected = comparison.judging.slack(comparison.call, self.operands, self.golden)
        return [self._part(number, one) for number, one in enumerate(expected)]

    def _part(self, number: int, expected: Expected) -> Part:
        comparison, actual, output = self._comparison, self.actual[number], self._comparison.call.outputs[number]
        known, unknown = actual, {why: np.broadcast_to(mask, actual.shape) for why, mask in expected.unknown.items()}
        for mask in unknown.values():
            known = np.where(mask, expected.value, known)
        found = Differences(known, expected.value, output.dtype)
        tolerance = comparison.tolerance if takes_tolerance(output.dtype) else None
        wrong = found.spread(found.outside(tolerance or Tolerance()))
        # A reader's tolerance replaces the gate's bounds. A variant's bounds are part of what it is.
        if expected.low is not None and expected.high is not None and (tolerance is None or comparison.settings):
            at = np.flatnonzero(wrong)
            low, high = expected.low.take(at).astype(float), expected.high.take(at).astype(float)
            got = as_float64(actual.take(at), output.dtype)
            wrong[at] = ~(((low <= got) & (got <= high)) | ((low == -np.inf) & (high == np.inf)))
        codes = codes_of(actual), codes_of(expected.value)
        return Part(number, output, self._places[number], *codes, found, unknown, wrong, tolerance)
