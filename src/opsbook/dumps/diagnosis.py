"""Name a mismatch: variants that reproduce it, symptoms that describe it, or both."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES
from ..numerics.pieces import Index, extent_of, in_parallel, pieces
from ..numerics.progress import reported
from .baseline import Baseline, Part
from .location import sources
from .report import Cause, Symptom
from .survey import Survey
from .symptoms import TOO_SMALL
from .trial import Trial

_SAMPLE_ELEMENTS = 2**12
_SAMPLES = 4
_SURVEYED = 3  # of the forms that do best on the samples
_FEW = 8


class Diagnosis(NamedTuple):
    causes: Sequence[Cause] = ()
    symptoms: Sequence[Symptom] = ()
    unexplained: int = 0
    partly: bool = False  # whether the causes leave some elements to the symptoms
    caveat: str = ""


def _forms(trial: Trial, names: Sequence[str]) -> Iterator[tuple[Cause, Baseline]]:
    """Each way to combine these variants."""
    variants = [trial.judging.variants[name] for name in sorted(names)]
    for changes in itertools.product(*(variant.changes(trial.call) for variant in variants)):
        settings = {name: value for change in changes for name, value in change.settings.items()}
        if len(settings) == sum(len(change.settings) for change in changes):  # else they set the same thing
            sentences = (
                f"{variant.message[:-1]} ({change.detail})." if change.detail else variant.message
                for variant, change in zip(variants, changes, strict=True)
            )
            yield Cause("+".join(sorted(names)), " ".join(sentences)), Baseline(trial, settings)


def _plainest(trial: Trial, causes: Sequence[Cause]) -> list[Cause]:
    """One cause of each name, and none for which a plainer one stands."""
    names = [cause.name for cause in causes]
    return [
        cause
        for at, cause in enumerate(causes)
        if names.index(cause.name) == at and trial.judging.plainer.get(cause.name) not in names
    ]


def _all_pieces(trial: Trial, label: str) -> Iterator[Index]:
    return reported(trial.call.pieces(), trial.call.outputs[0].shape, label, trial.progress)


def _samples(plain: Baseline, places: Iterable[tuple[int, int]]) -> list[Index]:
    """A small piece around each place, which is an output and a flat position in it."""
    samples = []
    for output, flat in places:
        at, piece = sources(plain.call, output, flat), plain.index_of(plain.piece_of(output, flat))
        origin = tuple(part.start for part in piece)
        for index in pieces(extent_of(piece), plain.call.granules, size=_SAMPLE_ELEMENTS, origin=origin):
            if all(part.start <= where < part.stop for part, where in zip(index, at, strict=True)):
                samples += [] if index in samples else [index]
    return samples


def _reproduces(baseline: Baseline, indices: Iterable[Index]) -> bool:
    with closing(in_parallel(baseline.matches, indices, batch=1)) as results:
        return all(results)


def _whole_causes(trial: Trial, samples: Sequence[Index]) -> list[Cause]:
    """Single variants that reproduce every element or, if there are none, pairs."""
    for size in (1, 2):
        causes = []
        for names in itertools.combinations(trial.judging.variants, size):
            for cause, baseline in _forms(trial, names):
                # Most candidates fall on the samples, which are known to be wrong.
                if all(map(baseline.matches, samples)) and _reproduces(
                    baseline, _all_pieces(trial, f"Trying {cause.name}")
                ):
                    causes.append(cause)
                    break
        if causes:
            return _plainest(trial, causes)
    return []


def _left_by(baseline: Baseline, samples: Sequence[Index], plain: Sequence[Sequence[Part]]) -> int | None:
    """How many of the samples' elements a variant leaves wrong. None unless the output sides with it."""
    left = mended = broken = 0
    sides = False
    for index, before in zip(samples, plain, strict=True):
        for old, new in zip(before, baseline.parts(index), strict=True):
            count = int(np.count_nonzero(old.left & ~new.left))
            sides |= 4 * count > int(np.count_nonzero(old.expected != new.expected))
            left, mended, broken = (
                left + int(new.left.sum()),
                mended + count,
                broken + int((new.left & ~old.left).sum()),
            )
    return left if sides and mended > broken else None


def _partial_causes(trial: Trial, plain: Survey) -> Diagnosis | None:
    """Variants that reproduce every element but those that symptoms account for."""
    samples = _samples(
        plain.baseline, plain.unclaimed[len(plain.unclaimed) // 8 :: 1 + len(plain.unclaimed) // _SAMPLES]
    )
    before = list(map(plain.baseline.parts, samples))
    helpful: set[str] = set()
    for size in (1, 2):
        groups = [
            names for names in itertools.combinations(trial.judging.variants, size) if size == 1 or helpful & {*names}
        ]
        forms = [form for names in groups for form in _forms(trial, names)]
        scored = [(_left_by(baseline, samples, before), at) for at, (_, baseline) in enumerate(forms)]
        hopeful = [forms[at] for _, at in sorted((left, at) for left, at in scored if left is not None)]
        helpful = {cause.name for cause, _ in hopeful}
        found = []
        for cause, baseline in hopeful[:_SURVEYED]:
            survey = Survey(baseline, _all_pieces(trial, f"Trying {cause.name}"), strict=True)
            (symptoms, unexplained), rest = survey.claims.symptoms(), survey.claims.rest
            # Last bits would excuse any variant that only rounds differently, or one stray element.
            excusable = not rest or (size == 1 and rest >= _FEW and not plain.claims.rest_is_near)
            if symptoms and excusable and not unexplained and not survey.gave_up:
                found.append((rest, cause, symptoms))
        if found:
            least, _, symptoms = min(found, key=lambda entry: entry[0])
            return Diagnosis(
                _plainest(trial, [cause for rest, cause, _ in found if rest == least]), symptoms, partly=True
            )
    return None


def _could_be_luck(trial: Trial) -> bool:
    """Whether there are under 2^8 ways in which so many elements could be wrong."""
    ways = 0.0
    for number, count in trial.wrong.counts.items():
        output = trial.call.outputs[number]
        ways += count * DTYPES[output.dtype].bits + math.log2(math.prod(output.shape) / count)
    return ways < 8


def diagnose(trial: Trial) -> Diagnosis:
    if not trial.failing:
        return Diagnosis()
    shape, plain = trial.call.outputs[0].shape, Baseline(trial)
    with np.errstate(all="ignore"):
        causes = [] if _could_be_luck(trial) else _whole_causes(trial, _samples(plain, trial.worst_places()))
        indices = reported(iter(trial.failing), shape, "Looking for symptoms", trial.progress)
        survey = Survey(plain, indices, search=not causes)
        if not causes and survey.claims.rest and (both := _partial_causes(trial, survey)):
            return both
    symptoms, unexplained = survey.claims.symptoms()
    if causes and unexplained:  # the variant says it all, and part of its result only looks like a symptom
        symptoms = []
    caveat = ""
    if math.prod(shape) <= TOO_SMALL and (causes or not symptoms):
        caveat = "This tensor is too small to tell a cause from a coincidence. Try a larger one."
    elif trial.wrong.count < _FEW and not (causes or symptoms):
        caveat = "Too few elements are wrong to tell what they have in common."
    return Diagnosis(causes, symptoms, 0 if causes else unexplained, caveat=caveat)
