"""Try an operator's variants, singly and in pairs, for ones that reproduce an output."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from ..numerics.formats import Array
from ..numerics.pieces import Index, extent_of, in_parallel, pieces
from ..numerics.progress import Progress, reported
from ..ops.call import Call
from ..ops.judging import Judging
from ..ops.variant import Variant
from .gate import difference, read_outputs
from .report import Cause

_SCREENING_ELEMENTS = 2**14


def _forms(call: Call, variants: Sequence[Variant]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each way to combine the variants: its settings, and what it does in words."""
    for changes in itertools.product(*(variant.changes(call) for variant in variants)):
        settings = {name: value for change in changes for name, value in change.settings.items()}
        if len(settings) == sum(len(change.settings) for change in changes):  # else they set the same thing
            sentences = (
                f"{variant.message[:-1]} ({change.detail})." if change.detail else variant.message
                for variant, change in zip(variants, changes, strict=True)
            )
            yield settings, " ".join(sentences)


def diagnose(call: Call, judging: Judging, outputs: Sequence[Array], failing: Index, progress: Progress) -> list[Cause]:
    """Single variants that reproduce every element or, if there are none, pairs. `failing` holds a mismatch."""

    def reproduces(settings: Mapping[str, Any], indices: Iterable[Index]) -> bool:
        views = judging.layout(call, outputs, settings)

        def passes(index: Index) -> bool:
            expected = judging.vary(call, *call.read(index), **settings)
            triples = zip(read_outputs(call, views, index), expected, call.outputs, strict=True)
            return not any(difference(got, wanted, output.dtype).fails.any() for got, wanted, output in triples)

        with closing(in_parallel(passes, indices, batch=1)) as results:
            return all(results)

    def cause(group: Sequence[Variant]) -> Cause | None:
        name, origin = "+".join(variant.name for variant in group), tuple(part.start for part in failing)
        for settings, message in _forms(call, group):
            # Most candidates fall on the piece that is known to be wrong.
            sample = pieces(extent_of(failing), call.granules, size=_SCREENING_ELEMENTS, origin=origin)
            whole = reported(call.pieces(), call.outputs[0].shape, f"Trying {name}", progress)
            if reproduces(settings, sample) and reproduces(settings, whole):
                return Cause(name, message)
        return None

    for size in (1, 2):
        groups = (
            sorted(group, key=lambda v: v.name) for group in itertools.combinations(judging.variants.values(), size)
        )
        if causes := list(filter(None, map(cause, groups))):
            return causes
    return []
