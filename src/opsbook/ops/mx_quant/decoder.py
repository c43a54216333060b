"""Work out which call gives a tiling that was read from text."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import FAMILIES
from ...hardware.drawing import Fields, field_text
from ...hardware.dtypes import is_float4
from ...hardware.integers import round_up
from ...hardware.plan import Plan
from ...text.display import Block, Line, Shown, Table, Verbatim
from ...text.errors import Rejected
from ..declaration import Interface
from .contract import DTYPES, FORMATS, ROUND_MODES
from .fields import FLOATS, MEANINGS, truncated
from .texts import read_fields
from .tiling import solve

_ROUND_MODE_NAMES = {code: name for name, code in ROUND_MODES.items()}
# The queue fix changed no field, so a text cannot tell it from "after".
_REVISION_NAMES = {"before": "before the fix", "after": "after the fix"}


def _call_shown(struct: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments of `solve` that the fields determine. KeyError if they do not determine the shape."""
    call = {"cores": fields["totalCoreNum"], "ub_size": fields.get("ubSize")}
    call["block_size"] = round_up(fields["blockSize"], 32)
    call["round_mode"] = _ROUND_MODE_NAMES.get(fields.get("roundMode", 4), "rint")
    if struct == "tail_axis":
        rule = (fields["tilingKey"] - 33) // 32
        call["shape"] = (fields["rowNum"], fields["colNum"])
    elif struct == "optimized":
        rule = fields["tilingKey"] // 32 % 8 - 1
        call["round_mode"] = list(ROUND_MODES)[(fields["tilingKey"] // 256 - 1) % 3]
        large = fields["tilingKey"] % 32 == 5
        total, each = ("totalTaskNum", "blockCountPerBatch") if large else ("totalGroupNum", "mAlignGroupCount")
        outer = fields[total] // max(1, fields[each])
        call |= {"shape": (outer, fields["quantAxisSize"], fields["postAxisSize"]), "axis": 1}
    else:
        rule = fields["calcMode"]
        length = (fields["blockSizeNumInAxis"] - 1) * fields["blockSize"] + fields["tailBlockSize"]
        inner = () if fields["isTailAxis"] else (fields["postAxisSize"],)
        call |= {"shape": (fields["preAxisSize"], length, *inner), "axis": 1}
        if not inner and call["block_size"] == 32:
            call["block_size"] = 64  # 32 would have taken the tail-axis template
    inverse = fields.get("invDstTypeMax")
    unshown = 8 if rule == 3 else 7 if fields.get("subNumForScale") == 0xE1 else 0
    call["dst_type_max"] = fields.get("dstTypeMax", min(12, max(6, round(1 / inverse, 4))) if inverse else unshown)
    return call | {"scale_alg": min(rule, 2), "max_low_bound": fields.get("maxLowBound", 0)}


def _differences(shown: Mapping[str, Any], plan: Plan) -> dict[str, tuple[Any, Any]]:
    def agree(name: str, shown: Any) -> bool:
        if isinstance(shown, float):  # a log prints six decimals
            return f"{shown:f}" == f"{plan.fields[name]:f}" or abs(shown - plan.fields[name]) < 3e-6
        return shown == (truncated(plan.fields[name]) if name in FLOATS else plan.fields[name])

    return {
        name: (value, plan.fields.get(name))
        for name, value in shown.items()
        if name not in plan.fields or not agree(name, value)
    }


def _summary(calls: list[dict[str, str]]) -> str:
    """Such as "16-bit input, FP4, before the fix"."""
    groups: dict[tuple[str, str], list[str]] = {}
    for call in calls:
        groups.setdefault((call["dtype"], call["revision"]), []).append(call["dst"])
    by_formats: dict[str, list[tuple[str, str]]] = {}
    for key, formats in groups.items():
        widths = {"FP4" if is_float4(dst) else "FP8" for dst in formats}
        name = "any format" if len(widths) > 1 else widths.pop() + (f" ({formats[0]})" * (len(formats) == 1))
        by_formats.setdefault(name, []).append(key)
    phrases = []
    for formats_name, keys in by_formats.items():
        dtypes, revisions = (list(dict.fromkeys(column)) for column in zip(*keys, strict=True))
        inputs = {DTYPES: "any", DTYPES[:2]: "16-bit"}.get(tuple(dtypes), " or ".join(dtypes))
        revision = _REVISION_NAMES[revisions[0]] if len(revisions) == 1 else "any revision"
        phrases.append(f"{inputs} input, {formats_name}, {revision}")
    return "; or ".join(phrases)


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


def _candidates(call: Mapping[str, Any]) -> Iterator[tuple[dict[str, str], Plan]]:
    for dtype, dst, revision in itertools.product(DTYPES, FORMATS, _REVISION_NAMES):
        with suppress(Rejected):
            yield (
                {"dtype": dtype, "dst": dst, "revision": revision},
                solve(dtype=dtype, dst=dst, revision=revision, **call),
            )


def explain(text: str) -> Explanation:
    """Decode a tiling string from one of upstream's unit tests, or a tiling log line.

    Where the text determines the shape, the tiling is recomputed for every dtype, format and revision.
    Only the tail-axis struct holds the UB's size; for the others it is taken to be the 950's.
    """
    struct, fields = read_fields(text)
    try:
        call = _call_shown(struct, fields)
    except KeyError as missing:
        summary = f"The text lacks {missing.args[0]}, so it does not determine the call, and is not recomputed."
        return Explanation(struct, fields, [], {}, summary)
    tried = [(names, _differences(fields, plan)) for names, plan in _candidates(call)]
    if not tried:
        return Explanation(struct, fields, [], {}, "No legal call has this shape and these attributes.")

    def remoteness(differences: Mapping[str, tuple[Any, Any]]) -> tuple[int, float]:
        return len(differences), sum(abs(shown - (ours or 0)) for shown, ours in differences.values())

    names, differences = min(tried, key=lambda entry: remoteness(entry[1]))
    nearest = [other for other, theirs in tried if theirs == differences]
    if differences:
        summary = f"No call gives these numbers. Nearest: {_summary(nearest)}. It differs in {', '.join(differences)}."
    else:
        summary = f"Shape {list(call['shape'])} gives these numbers with {_summary(nearest)}."
        if struct == "tail_axis":
            summary += f" The field that tells is maxUbBlockNum, {fields.get('maxUbBlockNum', 'which is missing')}."
    usual = {name: None for name in ("cores", "ub_size") if call[name] == getattr(FAMILIES["950"], name)}
    arguments = solve(**names, **call | usual).arguments  # type: ignore[arg-type]
    command = Interface("mx_quant", solve).command(arguments)
    return Explanation(struct, fields, [] if differences else nearest, differences, summary, command)


@dataclass(frozen=True)
class Comparison(Shown):
    """What changed from one tiling to another."""

    first: Explanation
    second: Explanation

    @property
    def changed(self) -> dict[str, tuple[Any, Any]]:
        old, new = self.first.fields, self.second.fields
        # A test string truncates its floats, and a log does not show every field.
        comparable = [name for name in old if name in new and type(old[name]) is type(new[name])]
        return {name: (old[name], new[name]) for name in comparable if str(old[name]) != str(new[name])}

    def _blocks(self) -> Iterable[Block]:
        for label, side in (("First", self.first), ("Second", self.second)):
            yield Line(side.summary, f"{label} ({side.template})", "good" if side.matches else "warning")
        if self.changed:
            rows = ((name, *map(field_text, values), MEANINGS[name]) for name, values in self.changed.items())
            yield Table(("changed field", "first", "second", "meaning"), rows)
        else:
            yield Line("No field that both texts show has changed.")


def explain_or_compare(text: str, second_text: str | None = None) -> Explanation | Comparison:
    return explain(text) if second_text is None else Comparison(explain(text), explain(second_text))
