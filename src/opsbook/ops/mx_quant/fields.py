"""The three tiling structs as they are shown: what each field means, and upstream's test string."""

import math
from collections.abc import Mapping
from typing import Any, get_args

from .generic import GenericFields
from .optimized import OptimizedFields
from .tail_axis import TailFields

Fields = TailFields | OptimizedFields | GenericFields
STRUCTS: dict[str, type[Fields]] = {"tail_axis": TailFields, "optimized": OptimizedFields, "generic": GenericFields}

# Upstream's tests print a struct as 64-bit words and then as its last three floats, of which the third is
# padding. So these leading fields appear, then (generic only) two 32-bit fields in one word, then SHOWN_FLOATS.
LEADING_WORDS = {TailFields: 15, OptimizedFields: 27, GenericFields: 21}
SHOWN_FLOATS = ("invDstTypeMax", "maxLowBound")


def meanings_of(struct: type[Fields]) -> dict[str, str]:
    """A struct's fields in order, each with the words that it is annotated with."""
    return {name: get_args(annotation)[1] for name, annotation in struct.__annotations__.items()}


MEANINGS = meanings_of(TailFields) | meanings_of(OptimizedFields) | meanings_of(GenericFields)


def string_of(struct: type[Fields], fields: Mapping[str, Any]) -> str:
    words = list(fields.values())[: LEADING_WORDS[struct]]
    if struct is GenericFields:
        words.append(fields["subNumForScale"] + 2**32 * fields["subNumForFP16Scale"])
    words += [truncated(fields[name]) for name in SHOWN_FLOATS]
    words.append(0)  # the padding
    return " ".join(map(str, words))


def truncated(value: float) -> int:
    # x86 gives the least int64 for a float that does not fit one.
    return int(value) if math.isfinite(value) and abs(value) < 2**63 else -(2**63)
