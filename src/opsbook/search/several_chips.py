"""One call on several chips, side by side."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ..hardware.chips import parse_chips
from ..hardware.pictures import field_text, ub_picture
from ..ops.declaration import Interface
from ..text.display import Block, Line, Picture, Shown
from .costs import measures, side_by_side
from .rows import VERDICTS, Row, attempt, words_of


@dataclass(frozen=True)
class Sides(Shown):
    name: str
    rows: Mapping[str, Row]  # by chip

    def _blocks(self) -> Iterable[Block]:
        call = next(iter(self.rows.values())).arguments
        yield Line(words_of({name: value for name, value in call.items() if name != "chip"}), self.name)
        plans = {chip: row.plan for chip, row in self.rows.items() if row.plan}
        yield side_by_side("", {chip: measures(row) for chip, row in self.rows.items()})
        for chip, row in self.rows.items():
            if row.plan is None:
                yield Line(row.reason, f"{chip}, {row.verdict.replace('_', ' ')}", VERDICTS[row.verdict])
            for found in row.plan.findings if row.plan else ():
                yield Line(found.message, f"{chip}, {found.severity} ({found.kind})", found.severity)
        for chip, plan in plans.items():
            if plan.buffers:
                bar = ub_picture(plan.buffers, plan.ub_size)
                yield Picture(Line(plan.template, f"UB of the {chip}").html() + bar.html())
        sizes = {chip: {one.name: one.copies * one.allocated for one in plan.buffers} for chip, plan in plans.items()}
        yield side_by_side("bytes of buffer", sizes)
        yield side_by_side(
            "field", {at: {name: field_text(v) for name, v in plan.fields.items()} for at, plan in plans.items()}
        )


def on_chips(op: Interface, call: dict[str, Any]) -> Any:
    """The function's own result, unless `call` names several chips."""
    chips = []
    with suppress(ValueError):  # the function will say so, unless it has names of its own
        chips = list(dict.fromkeys(parse_chips(str(call.get("chip", "")))))
    if len(chips) < 2:
        return op.function(**call | ({"chip": chips[0]} if chips else {}))
    rows = {chip: attempt(op.function, call | {"chip": chip}) for chip in chips}
    if not any(row.plan for row in rows.values()):
        op.function(**call | {"chip": chips[0]})  # raises its refusal
    return Sides(op.name, rows)
