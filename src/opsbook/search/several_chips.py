"""One call on several chips, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..hardware.chips import parse_chips
from ..hardware.pictures import field_text, folded_if_long, ub_picture
from ..ops.declaration import Interface
from ..text.display import Block, Line, Picture, Shown
from ..text.errors import NotModelled, Rejected
from .costs import measures, side_by_side
from .rows import VERDICTS, Row, attempt, in_words, words_of


def _findings(chip: str, row: Row) -> Iterator[Line]:
    findings = row.plan.findings if row.plan else row.faults
    for found in findings:
        yield Line(found.message, f"{chip}, {found.severity} ({found.kind})", found.severity)
    if row.plan is None and not findings:
        yield Line(row.reason, f"{chip}, {in_words(row.verdict)}", VERDICTS[row.verdict])


@dataclass(frozen=True)
class ChipComparison(Shown):
    name: str
    rows: Mapping[str, Row]  # by chip

    def _blocks(self) -> Iterable[Block]:
        call = next(iter(self.rows.values())).arguments
        yield Line(words_of({name: value for name, value in call.items() if name != "chip"}), self.name)
        yield side_by_side("", {chip: measures(row) for chip, row in self.rows.items()})
        for chip, row in self.rows.items():
            yield from _findings(chip, row)

        sizes, fields = {}, {}
        for chip, row in self.rows.items():
            plan = row.plan
            if plan is None:
                continue
            sizes[chip] = {buffer.name: buffer._total for buffer in plan.buffers}
            fields[chip] = {name: field_text(value) for name, value in plan.fields.items()}
            if plan.buffers:
                bar = ub_picture(plan.buffers, plan.ub_size)
                yield Picture(Line(plan.template, f"UB of the {chip}").html() + bar.html())
        if any(sizes.values()):
            yield side_by_side("bytes of buffer", sizes)
        if any(fields.values()):
            yield folded_if_long(side_by_side("field", fields), len(set().union(*fields.values())))


def _every_reason(rows: Mapping[str, Row]) -> Exception:
    """The error for a call that has a plan on none of the chips."""
    chips_by_reason: dict[tuple[str, str], list[str]] = {}
    for chip, row in rows.items():
        chips_by_reason.setdefault((row.verdict, row.reason), []).append(chip)
    sentences = []
    for (verdict, reason), chips in chips_by_reason.items():
        sentences.append(f"{in_words(verdict)} on the {' and the '.join(chips)}: {reason}")
    all_refuse = all(row.verdict == "refused" for row in rows.values())
    message = "; ".join(sentences)
    return Rejected(message) if all_refuse else NotModelled(message)


def on_chips(op: Interface, call: dict[str, Any]) -> Any:
    """The function's own result, unless `call` names several chips."""
    try:
        chips = parse_chips(str(call.get("chip", "")))
    except ValueError:  # the function will say so, unless it has names of its own
        chips = []
    if not chips:
        return op.function(**call)
    if len(chips) == 1:
        return op.function(**call | {"chip": chips[0]})
    rows = {chip: attempt(op.function, call | {"chip": chip}) for chip in chips}
    if not any(row.plan or row.faults for row in rows.values()):
        raise _every_reason(rows)
    return ChipComparison(op.name, rows)
