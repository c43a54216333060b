"""Name a mismatch: variants that reproduce it, symptoms that describe it, or both.

Every variant, and then every pair, is tried on a few small samples. Only those that do well get a whole pass.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

from ..hardware.dtypes import DTYPES
from ..numerics.differences import Tolerance
from ..numerics.pieces import Index, extent_of, pieces
from .comparing import Comparison, Part, Piece
from .displaced import Goldens
from .location import Locator, sources
from .matching import Matcher
from .report import Cause, Symptom
from .symptoms import Symptoms
from .verdicts import Totals

_SAMPLE_ELEMENTS = 2**12
_SAMPLES = 4
_PASSES = 3  # for the candidates that do best on the samples
_LARGE = 2**21  # elements, past which a variant that says it all is not worth a further pass for symptoms
FEW = 8


class Candidate(NamedTuple):
    cause: Cause
    comparison: Comparison


class Diagnosis(NamedTuple):
    gross: Locator  # the wrong elements, less any rounding noise that is told apart from them
    causes: Sequence[Cause] = ()
    symptoms: Sequence[Symptom] = ()
    unexplained: int = 0
    noise_tolerance: Tolerance | None = None  # the least that covers that noise
    partly: bool = False  # whether the causes leave some elements to the symptoms


def _candidates(plain: Comparison, size: int) -> Iterator[Candidate]:
    """Each way to combine so many variants."""
    for names in combinations(plain.judging.variants, size):
        variants = [plain.judging.variants[name] for name in sorted(names)]
        for changes in product(*(variant.changes(plain.call) for variant in variants)):
            settings = {name: value for change in changes for name, value in change.settings.items()}
            if len(settings) == sum(len(change.settings) for change in changes):  # else they set the same thing
                message = " ".join(variant.told(change) for variant, change in zip(variants, changes, strict=True))
                yield Candidate(Cause("+".join(sorted(names)), message), replace(plain, settings=settings))


def _plainest(plain: Comparison, causes: Iterable[Cause]) -> list[Cause]:
    """One cause of each name, and none for which a plainer one stands."""
    by_name: dict[str, Cause] = {}
    for cause in causes:
        by_name.setdefault(cause.name, cause)
    return [cause for name, cause in by_name.items() if plain.judging.plainer.get(name) not in by_name]


def _samples(plain: Comparison, places: Iterable[tuple[int, int]]) -> list[Index]:
    """A small piece around each place, which is an output and a flat position in it."""
    goldens, samples = Goldens(plain), []
    for output, flat in places:
        at, piece = sources(plain.call, output, flat), goldens.index_of(goldens.piece_of(output, flat))
        origin = tuple(cut.start for cut in piece)
        for index in pieces(extent_of(piece), plain.call.granules, size=_SAMPLE_ELEMENTS, origin=origin):
            if index not in samples and all(cut.start <= i < cut.stop for cut, i in zip(index, at, strict=False)):
                samples.append(index)
    return samples


def _whole_causes(plain: Comparison, totals: Totals) -> list[Cause]:
    """Single variants that reproduce every element or, if there are none, pairs."""
    samples = _samples(plain, [(number, worst[0].flat) for number, worst in enumerate(totals.ranked) if worst])
    for size in (1, 2):
        found: dict[str, Cause] = {}
        for cause, comparison in _candidates(plain, size):
            hopeful = cause.name not in found and all(Piece(comparison, index).passes for index in samples)
            if hopeful and comparison.passes(f"Trying {cause.name}"):
                found[cause.name] = cause
        if found:
            return _plainest(plain, found.values())
    return []


def _left_by(candidate: Candidate, samples: Sequence[Sequence[Part]]) -> float:
    """How many of the samples' elements a variant leaves wrong. Infinite unless the output sides with it."""
    left = gained = 0
    sides = False
    for sample in samples:
        for old, new in zip(sample, Piece(candidate.comparison, sample[0].index).parts(), strict=True):
            sides |= 4 * int((old.wrong & ~new.wrong).sum()) > int((old.expected != new.expected).sum())
            left += int(new.wrong.sum())
            gained += int(old.wrong.sum()) - int(new.wrong.sum())
    return left if sides and gained > 0 else math.inf


def _symptoms_beside(candidate: Candidate) -> Symptoms | None:
    """The symptoms of what a variant leaves wrong, if they account for all of it."""
    cause, comparison = candidate
    symptoms = Symptoms(comparison)
    with closing(Matcher(comparison, reach=64).explain(comparison.indices(f"Trying {cause.name}"))) as explained:
        for parts in explained:
            symptoms.add(parts)
            if not symptoms.rest_is_near:
                return None
    named, unexplained = symptoms.named()
    return symptoms if named and not unexplained else None


def _partial_causes(plain: Comparison, alone: Symptoms) -> tuple[list[Cause], Symptoms] | None:
    """Variants that reproduce every element but those that symptoms account for."""
    places = alone.samples[len(alone.samples) // 8 :: 1 + len(alone.samples) // _SAMPLES]
    samples = [Piece(plain, index).parts() for index in _samples(plain, places)]
    helpful: set[str] = set()
    for size in (1, 2):
        candidates = [one for one in _candidates(plain, size) if size == 1 or helpful & {*one.cause.name.split("+")}]
        scores = sorted((_left_by(candidate, samples), at) for at, candidate in enumerate(candidates))
        hopeful = [candidates[at] for left, at in scores if left < math.inf]
        helpful = {cause.name for cause, _ in hopeful}
        found = []
        for candidate in hopeful[:_PASSES]:
            symptoms = _symptoms_beside(candidate)
            # Last bits would excuse any variant that only rounds differently, or one stray element.
            if symptoms and (not symptoms.rest or (size == 1 and symptoms.rest >= FEW and not alone.rest_is_near)):
                found.append((candidate.cause, symptoms))
        if found:
            best = min((symptoms for _, symptoms in found), key=lambda symptoms: symptoms.rest)
            causes = [cause for cause, symptoms in found if symptoms.rest == best.rest]
            return _plainest(plain, causes), best
    return None


def _could_be_luck(plain: Comparison, totals: Totals) -> bool:
    """Whether there are under 2^8 ways in which so many elements could be wrong."""
    ways = 0.0
    for number, count in totals.wrong.counts.items():
        output = plain.call.outputs[number]
        ways += count * DTYPES[output.dtype].bits + math.log2(math.prod(output.shape) / count)
    return ways < 8


def diagnose(plain: Comparison, totals: Totals) -> Diagnosis:
    if not totals.failing:
        return Diagnosis(totals.wrong)
    causes = [] if _could_be_luck(plain, totals) else _whole_causes(plain, totals)
    if causes and math.prod(plain.call.outputs[0].shape) > _LARGE:
        return Diagnosis(totals.wrong, causes)
    found, matcher = Symptoms(plain), Matcher(plain, reach=0 if causes else None)
    for parts in matcher.explain(plain.indices("Looking for symptoms", totals.failing)):
        found.add(parts)
    if not causes and found.rest and (both := _partial_causes(plain, found)):
        return Diagnosis(totals.wrong, both[0], both[1].named()[0], partly=True)
    symptoms, unexplained = found.named()
    if causes and unexplained:  # the variant says it all, and part of its result only looks like a symptom
        return Diagnosis(totals.wrong, causes)
    # A few elements of any garbage land as close as noise does, but they lie where the garbage does.
    noisy = 10 * found.noise > found.rest or list(found.gross.sentences()) != list(totals.wrong.sentences())
    if found.gross.count and (causes or not noisy):
        return Diagnosis(totals.wrong, causes, symptoms, unexplained)
    return Diagnosis(found.gross, causes, symptoms, max(unexplained - found.noise, 0), found.noise_tolerance)
