"""One pass over a comparison, which adds up its errors and gives every rule's verdict."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import is_float4
from ..hardware.schedules import unravel
from ..numerics.casts import as_float64
from ..numerics.differences import Differences
from ..numerics.formats import Array
from ..numerics.pieces import Index, in_parallel
from ..numerics.standards import STANDARDS, Tally, tally
from .comparing import Comparison, Part, Piece
from .location import Locator
from .report import Largest, Mismatch

RULES = ("opsbook", "upstream", *STANDARDS)
WORST_SHOWN = 5


class _Ranked(NamedTuple):
    score: float
    flat: int
    expected: float


class _Errors(NamedTuple):
    """What is kept of a part whose bits are not all the expected ones."""

    number: int
    place: Index
    wrong: Array
    worst: list[_Ranked]
    largest: Largest
    tally: Tally
    zero_signs: int
    no_codes: int
    unknown: dict[str, int]


def _value(element: Any, dtype: str = "") -> float:
    """A Python number. `dtype` decodes an element that is held as a code."""
    element = np.asarray(element)
    return int(element) if element.dtype.kind in "biu" and "float" not in dtype else float(as_float64(element, dtype))


class Totals:
    """Each list has one entry for each output."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._call = comparison, comparison.call
        count = len(comparison.outputs)
        self.failing: list[Index] = []  # the pieces that hold a mismatch
        self.wrong = Locator(comparison.call, comparison.plan)
        self.largest, self._tallies = [Largest(0.0, 0.0)] * count, [Tally()] * count
        self.ranked: list[list[_Ranked]] = [[] for _ in range(count)]
        self.zero_signs, self._no_codes, self._upstream_accepts = 0, [0] * count, True
        self.unknown: Counter[str] = Counter()
        self._concerns: dict[str | None, None] = {}

    def summary(self, index: Index) -> tuple[Index, str | None, bool, list[_Errors]]:
        """The arguments of `add` for one piece. This half may run on any thread."""
        piece, rule = Piece(self._comparison, index), self._comparison.judging.upstream
        concern = self._call.concern(piece.operands, piece.golden)
        parts = [] if piece.identical and not concern else piece.parts()
        errors = [self._errors(piece, part) for part in parts if part.differences.error.size or part.unknown]
        return index, concern, rule is None or rule.accepts(piece.actual, piece.golden), errors

    def _errors(self, piece: Piece, part: Part) -> _Errors:
        found, dtype, number = part.differences, part.output.dtype, part.number
        # The standards make no exception for an answer that is unknown.
        every = Differences(piece.actual[number], piece.golden[number], dtype) if part.unknown else found
        return _Errors(
            number,
            part.index,
            part.wrong,
            self._worst_of(part, piece.golden[number]),
            Largest(float(found.error.max(initial=0)), float(found.ulps.max(initial=0))),
            tally(every.actual, every.expected, dtype, every.counts),
            int(found.counts[(found.error == 0) & (found.expected == 0)].sum()),
            int(np.count_nonzero(part.actual > 15)) if is_float4(dtype) else 0,
            {why: int(np.count_nonzero(mask)) for why, mask in part.unknown.items()},
        )

    def _worst_of(self, part: Part, golden: Array) -> list[_Ranked]:
        """The largest errors, the earliest of equals first. Noise scores below zero, so a gross fault leads."""
        found, so_far = part.differences, self.ranked[part.number]
        scores = np.where(found.noise, -1 / found.error, found.error)
        if not part.wrong.any() or (len(so_far) == WORST_SHOWN and scores.max() <= so_far[-1].score):
            return []
        at = np.flatnonzero(part.wrong)
        scores = found.spread(scores)[at]
        least = np.sort(scores)[-WORST_SHOWN:][0]
        chosen = np.concatenate([np.flatnonzero(scores > least), np.flatnonzero(scores == least)])[:WORST_SHOWN]
        return [
            _Ranked(float(scores[i]), int(part.positions(at[i])), _value(golden.flat[at[i]], part.output.dtype))
            for i in chosen
        ]

    def add(self, index: Index, concern: str | None, accepted: bool, errors: list[_Errors]) -> None:
        self._concerns[concern] = None
        self._upstream_accepts &= accepted
        if any(one.wrong.any() for one in errors):
            self.failing.append(index)
        for one in errors:
            number = one.number
            self.wrong.add(number, one.place, one.wrong)
            self.ranked[number] = sorted(self.ranked[number] + one.worst, key=lambda r: -r.score)[:WORST_SHOWN]
            self.largest[number] = Largest(*map(max, self.largest[number], one.largest))
            self._tallies[number] += one.tally
            self._no_codes[number] += one.no_codes
            self.zero_signs += one.zero_signs
            self.unknown += Counter(one.unknown)

    def notes(self) -> Iterator[str]:
        yield from filter(None, self._concerns)
        for (name, _, dtype), count in zip(self._call.outputs, self._no_codes, strict=True):
            if count:
                yield f"Bytes of {name} above 15, which are no {dtype} code and are shown as nan: {count:,}."

    def worst(self) -> Iterator[Mismatch]:
        for number, (name, shape, dtype) in enumerate(self._call.outputs):
            for _, flat, expected in self.ranked[number]:
                at = unravel(flat, shape)
                inputs = {label: _value(value) for label, value in self._call.inputs_at(number, at).items()}
                yield Mismatch(name, at, _value(self._comparison.outputs[number][at], dtype), expected, inputs)

    def verdict_on(self, number: int, rule: str) -> bool | None:
        """None where the rule does not judge this output."""
        _, shape, dtype = self._call.outputs[number]
        errors, upstream = self._tallies[number], self._comparison.judging.upstream
        if rule == "opsbook":
            return not self.wrong.counts[number]
        if rule in STANDARDS:
            return errors.verdicts(dtype, math.prod(shape))[rule]
        if upstream is None:
            return None
        return self._upstream_accepts and upstream.overall(errors, dtype, math.prod(shape))


def totals_of(comparison: Comparison) -> Totals:
    totals = Totals(comparison)
    for summary in in_parallel(totals.summary, comparison.indices("Checking")):
        totals.add(*summary)
    return totals


class Verdict(NamedTuple):
    said: bool | None
    words: str


def verdict(comparison: Comparison, totals: Totals, rule: str, chosen: bool) -> Verdict:
    """Over all the outputs. The chosen rule hands those that it does not judge to the gate."""
    outputs, upstream = comparison.call.outputs, comparison.judging.upstream
    if rule == "upstream" and upstream is None:
        return Verdict(None, "no rule is known")
    words = upstream.words if upstream and rule == "upstream" else STANDARDS.get(rule, "the gate, below")
    said = [totals.verdict_on(number, rule) for number in range(len(outputs))]
    if left_out := [number for number, one in enumerate(said) if one is None]:
        words += f"; no rule for {' or '.join(outputs[number].dtype for number in left_out)}"
    if len(left_out) == len(outputs):
        return Verdict(None, words)
    if chosen and left_out:
        said += [totals.verdict_on(number, "opsbook") for number in left_out]
        words += ", which is held to the gate"
    return Verdict(all(one is None or one for one in said), words)


def zeros_would_pass(comparison: Comparison, number: int, rule: str) -> bool:
    """Whether a rule would pass this output if it were all zeros, although the right values are not."""
    outputs = list(comparison.outputs)
    outputs[number] = np.broadcast_to(np.zeros((), outputs[number].dtype), outputs[number].shape)
    zeros = replace(comparison, outputs=outputs)
    totals = Totals(zeros)
    for index in zeros.indices("Trying zeros"):
        totals.add(*totals.summary(index))
        if not totals.verdict_on(number, rule):  # no later piece can mend that
            return False
    return totals.largest[number].absolute > 0
