"""One pass over a device's output, which gives every verdict."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import is_float4
from ..hardware.plan import Plan
from ..hardware.schedules import unravel
from ..numerics.casts import as_float64
from ..numerics.formats import Array
from ..numerics.pieces import Index, in_parallel
from ..numerics.progress import Progress, reported
from ..numerics.standards import STANDARDS, Tally, tally
from ..ops.call import Call
from ..ops.checking import Expected, Judging
from .gate import difference, differing, read_outputs
from .location import Locator, positions
from .report import Largest, Mismatch

WORST_SHOWN = 5


class Verdict(NamedTuple):
    said: bool | None
    words: str
    left_out: Sequence[str] = ()  # the outputs for which the rule has no threshold


class _Found(NamedTuple):
    """What one piece of one output has to report."""

    failing: Array  # flat positions in the output
    worst: list[tuple[float, int, float]]  # error, position, expected value
    largest: Largest
    errors: Tally
    zero_signs: int
    remarks: Counter[str]  # elements, by what there is to say of them
    unknown: Counter[str]  # elements, by reason


def _value(element: Any, dtype: str = "") -> float:
    """A Python number. `dtype` decodes an element that is held as a code."""
    element = np.asarray(element)
    return int(element) if element.dtype.kind in "biu" and "float" not in dtype else float(as_float64(element, dtype))


def _largest(errors: Array) -> Array:
    """Positions of the few largest, the earliest of equals first."""
    least = np.sort(errors)[-WORST_SHOWN:].min(initial=np.inf)
    return np.concatenate([np.flatnonzero(errors > least), np.flatnonzero(errors == least)])[:WORST_SHOWN]


class Trial:
    """A device's outputs against one call."""

    def __init__(
        self, call: Call, judging: Judging, outputs: Sequence[Array], plan: Plan | None, progress: Progress
    ) -> None:
        self.call, self.judging, self.outputs, self.plan, self.progress = call, judging, outputs, plan, progress
        self.failing: list[Index] = []  # the pieces that hold a mismatch
        self.wrong = Locator(call, plan)
        self.largest = [Largest(0.0, 0.0)] * len(outputs)
        self.zero_signs = 0
        self.unknown: Counter[str] = Counter()
        self._remarks: Counter[str] = Counter()
        self._concerns: dict[str | None, None] = {}
        self._tallies, self._accepted = [Tally()] * len(outputs), True
        self._worst: list[list[tuple[float, int, float]]] = [[] for _ in outputs]
        indices = reported(call.pieces(), call.outputs[0].shape, "Checking", progress)
        for index, found, accepted, concern in in_parallel(self._examine, indices):
            self._accepted &= accepted
            self._concerns[concern] = None
            if any(one.failing.size for one in found):
                self.failing.append(index)
            for number, one in enumerate(found):
                self._add(number, one)

    def _examine(self, index: Index) -> tuple[Index, list[_Found], bool, str | None]:
        """Also whether upstream's rule passes the piece, and any concern about the input."""
        call, rule = self.call, self.judging.upstream
        operands, actual = call.read(index), read_outputs(call, self.outputs, index)
        golden = call.golden(*operands)
        concern = call.concern(operands, golden)
        accepted = not rule or rule.accepts(actual, golden)
        if not concern and not any(differing(got, wanted).any() for got, wanted in zip(actual, golden, strict=True)):
            return index, [], accepted, concern
        expected = self.judging.slack(call, operands, golden)
        found = [self._compare(number, index, actual[number], piece) for number, piece in enumerate(expected)]
        return index, found, accepted, concern

    def _compare(self, number: int, index: Index, actual: Array, expected: Expected) -> _Found:
        name, shape, dtype = self.call.outputs[number]
        found = difference(actual, expected, dtype)
        at, error = found.at[found.fails], found.error[found.fails]
        failing = positions(self.call.writes(index)[number], shape, at)
        worst = [(float(error[i]), int(failing[i]), _value(expected.value.flat[at[i]], dtype)) for i in _largest(error)]
        unknown = {why: np.count_nonzero(np.broadcast_to(mask, actual.shape)) for why, mask in expected.unknown.items()}
        no_codes = np.count_nonzero(actual > 15) if is_float4(dtype) else 0
        return _Found(
            failing,
            worst,
            Largest(float(found.error.max(initial=0)), float(found.ulps(dtype).max(initial=0))),
            tally(found.actual, found.expected, dtype),
            int(np.count_nonzero((found.actual == 0) & (found.expected == 0) & ~found.fails)),
            Counter({f"Bytes of {name} above 15, which are no {dtype} code and are shown as nan": int(no_codes)}),
            Counter({why: int(count) for why, count in unknown.items()}),
        )

    def _add(self, number: int, found: _Found) -> None:
        self.wrong.add(number, found.failing)
        self._worst[number] = sorted(self._worst[number] + found.worst, key=lambda entry: -entry[0])[:WORST_SHOWN]
        self.largest[number] = Largest(*map(max, self.largest[number], found.largest))
        self._tallies[number] += found.errors
        self.zero_signs += found.zero_signs
        self._remarks += found.remarks
        self.unknown += found.unknown

    def notes(self) -> Iterator[str]:
        yield from filter(None, self._concerns)
        yield from (f"{remark}: {count:,}." for remark, count in self._remarks.items())

    def worst(self) -> Iterator[Mismatch]:
        for number, (name, shape, dtype) in enumerate(self.call.outputs):
            for _, flat, expected in self._worst[number]:
                at = unravel(flat, shape)
                with np.errstate(all="ignore"):
                    inputs = {label: _value(value) for label, value in self.call.inputs_at(number, at).items()}
                    actual = _value(self.outputs[number][at], dtype)
                yield Mismatch(name, at, actual, expected, inputs)

    def worst_places(self) -> list[tuple[int, int]]:
        """For each output that is wrong, its number and the flat position of its worst element."""
        return [(number, entries[0][1]) for number, entries in enumerate(self._worst) if entries]

    def _over_outputs(self, words: str, verdicts: Sequence[bool | None]) -> Verdict:
        left_out = [output for output, said in zip(self.call.outputs, verdicts, strict=True) if said is None]
        if left_out:
            words += f"; no rule for {' or '.join(output.dtype for output in left_out)}"
        said = None if len(left_out) == len(verdicts) else all(one is None or one for one in verdicts)
        return Verdict(said, words, [output.name for output in left_out])

    def verdicts(self) -> dict[str, Verdict]:
        outputs = [
            (errors, output.dtype, math.prod(output.shape))
            for errors, output in zip(self._tallies, self.call.outputs, strict=True)
        ]
        verdicts = {
            "opsbook": Verdict(not self.failing, "the gate, below"),
            "upstream": Verdict(None, "no rule is known"),
        }
        if rule := self.judging.upstream:
            verdicts["upstream"] = self._over_outputs(
                rule.words, [self._accepted and rule.overall(*o) for o in outputs]
            )
        for name, words in STANDARDS.items():
            verdicts[name] = self._over_outputs(words, [Tally.verdicts(*output)[name] for output in outputs])
        return verdicts
