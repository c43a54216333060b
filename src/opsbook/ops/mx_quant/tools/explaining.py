"""Say which call gives a tiling that was read from text, or what changed between two."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ....hardware.dtypes import is_float4
from ....hardware.pictures import Fields, field_text
from ....text.display import Block, Line, Shown, Table, Verbatim
from ...declaration import Interface
from ..contract import DTYPES
from ..fields import MEANINGS
from ..tiling import solve
from .recomputing import REVISION_NAMES, USUAL, Nearest, readings
from .tiling_text import read_fields, split_failure


def _summary(choices: list[dict[str, str]]) -> str:
    """Such as "16-bit input, FP4, before the fix". Inputs and revisions that allow the same formats share a phrase."""
    formats_allowed: dict[tuple[str, str], list[str]] = {}
    for choice in choices:
        formats_allowed.setdefault((choice["dtype"], choice["revision"]), []).append(choice["dst"])
    sharing: dict[str, list[tuple[str, str]]] = {}
    for dtype_and_revision, formats in formats_allowed.items():
        sharing.setdefault(_formats_in_words(formats), []).append(dtype_and_revision)

    phrases = []
    for words, pairs in sharing.items():
        dtypes = tuple(dict.fromkeys(dtype for dtype, _ in pairs))
        revisions = {revision for _, revision in pairs}
        when = REVISION_NAMES[revisions.pop()] if len(revisions) == 1 else "any revision"
        phrases.append(f"{_dtypes_in_words(dtypes)} input, {words}, {when}")
    return "; or ".join(phrases)


def _formats_in_words(formats: list[str]) -> str:
    widths = {"FP4" if is_float4(dst) else "FP8" for dst in formats}
    if len(widths) > 1:
        return "any format"
    (width,) = widths
    return f"{width} ({formats[0]})" if len(formats) == 1 else width


def _dtypes_in_words(dtypes: tuple[str, ...]) -> str:
    if dtypes == DTYPES:
        return "any"
    return "16-bit" if dtypes == ("float16", "bfloat16") else " or ".join(dtypes)


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    """A decoded tiling.

    Attributes:
        template: ``tail_axis``, ``optimized`` or ``generic``.
        fields: The fields that the text shows, by name.
        matches: Each ``dtype``, ``dst`` and ``revision`` that gives exactly those fields.
        differences: If none does, the nearest call's differing fields, as ``(shown, recomputed)``.
        summary: The same in a sentence.
    """

    template: str
    fields: dict[str, Any]
    matches: list[dict[str, str]]
    differences: dict[str, tuple[Any, Any]]
    summary: str
    command: str = ""

    def _blocks(self) -> Iterable[Block]:
        yield Line(self.summary, f"DynamicMxQuant, {self.template}", "good" if self.matches else "warning")
        if self.differences:
            rows = ((name, *map(field_text, values)) for name, values in self.differences.items())
            yield Table(("field", "given", "recomputed"), rows)
        if self.command:
            yield Verbatim(self.command, "One such call" if self.matches else "The nearest call")
        yield Fields(self.fields, MEANINGS)

    def __repr__(self) -> str:
        return f"<Explanation: {self.summary}>"


def _blame(found: list[Nearest]) -> str:
    """Why no call gives a tiling, with the likeliest field first."""
    nearest = f"shape {list(found[0].call['shape'])} with {_summary(found[0].choices)}"
    if len(found[0].differences) > 1:
        return f"No call gives these numbers. Nearest: {nearest}. It differs in {', '.join(found[0].differences)}."
    claims = []
    for reading in found:
        for name, (shown, ours) in reading.differences.items():
            claims.append(f"{name} is {field_text(shown)} where the other fields suit {field_text(ours)}")
    others = "".join(f" Or else {claim}." for claim in claims[1:])
    return f"No call gives these numbers: {claims[0]}. Nearest: {nearest}.{others}"


def _explain_one(text: str) -> Explanation:
    struct, fields = read_fields(text)
    try:
        found = readings(struct, fields)
    except KeyError as missing:
        summary = f"The text lacks {missing.args[0]}, so it does not determine the call, and is not recomputed."
        return Explanation(struct, fields, [], {}, summary)
    if not found:
        summary = "No legal call has this shape and these attributes, and takes this template."
        return Explanation(struct, fields, [], {}, summary)
    call, choices, differences = found[0]
    if differences:
        summary = _blame(found)
    else:
        summary = f"Shape {list(call['shape'])} gives these numbers with {_summary(choices)}."
        if struct == "tail_axis":
            budget = fields.get("maxUbBlockNum", "which is missing")
            summary += f" The field that tells the revisions apart is maxUbBlockNum, {budget}."
    # The command leaves out the cores and the UB's size where they are the chip's own.
    unusual = {name: value for name, value in call.items() if name not in USUAL or value != USUAL[name]}
    command = Interface("mx_quant", solve).command(solve(**unusual, **choices[0]).arguments)
    return Explanation(struct, fields, [] if differences else choices, differences, summary, command)


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """What changed from one tiling to another.

    Attributes:
        first: The first tiling's ``Explanation``.
        second: The second's.
        labels: What a gtest failure calls each.
    """

    first: Explanation
    second: Explanation
    labels: tuple[str, str] = ("", "")

    @property
    def changed(self) -> dict[str, tuple[Any, Any]]:
        """The fields that both show and that differ, as ``(first, second)``."""
        old, new = self.first.fields, self.second.fields
        # A test string truncates its floats, and a log does not show every field.
        comparable = [name for name in old if name in new and type(old[name]) is type(new[name])]
        return {name: (old[name], new[name]) for name in comparable if str(old[name]) != str(new[name])}

    @property
    def summary(self) -> str:
        """The same in a sentence."""
        changes = [f"{name} from {field_text(old)} to {field_text(new)}" for name, (old, new) in self.changed.items()]
        if self.first.template != self.second.template:
            changes.insert(0, f"the template from {self.first.template} to {self.second.template}")
        if not changes:
            return "No field that both texts show has changed."
        if len(changes) > 3:
            changes = [*changes[:3], f"and {len(changes) - 3} more"]
        return f"Changed: {', '.join(changes)}."

    def _blocks(self) -> Iterable[Block]:
        yield Line(self.summary)
        for place, label, side in zip(("First", "Second"), self.labels, (self.first, self.second), strict=True):
            title = f"{place}, {label} ({side.template})" if label else f"{place} ({side.template})"
            yield Line(side.summary, title, "good" if side.matches else "warning")
        if self.changed:
            rows = ((name, *map(field_text, values), MEANINGS[name]) for name, values in self.changed.items())
            yield Table(("changed field", "first", "second", "meaning"), rows)

    def __repr__(self) -> str:
        return f"<Comparison: {self.summary}>"


def explain(text: str) -> Explanation | Comparison:
    """Decode a tiling string from one of upstream's unit tests, or a tiling log line.

    Where the text determines the shape, the tiling is recomputed for every dtype, format and revision.
    Only the tail-axis struct holds the UB's size; for the others it is taken to be the 950's.
    A whole gtest failure, with its two strings, gives a ``Comparison`` of them.
    """
    return explain_or_compare(text)


def explain_or_compare(text: str, second_text: str | None = None) -> Explanation | Comparison:
    sides = split_failure(text)
    if second_text is not None:
        sides += split_failure(second_text)
    if len(sides) > 2:
        raise ValueError(f"that is {len(sides)} tilings, and only two can be compared: give one gtest failure alone")
    if len(sides) == 1:
        return _explain_one(sides[0].text)
    first, second = sides
    return Comparison(_explain_one(first.text), _explain_one(second.text), (first.label, second.label))
