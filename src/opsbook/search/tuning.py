"""Search a tiling's knobs for the best plan that fits, and show it beside the host's own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from ..hardware.plan import Plan, plan_json
from ..ops.declaration import Interface
from ..text.display import Block, Line, Table, Tone, Verbatim, counted
from ..text.spelling import typed
from .costs import caveats, copy_size, measures, side_by_side, theoretical_time
from .links import Link, command_for, query_for
from .rows import Op, Row, Search, completed
from .tuner import Knobs, Tuner


def _described(row: Row | None) -> dict[str, Any] | None:
    if row is None or row.plan is None:
        return None
    call = {"arguments": row.arguments} if row.plan.own else {}
    # The time is no floor, but that is its released key.
    return plan_json(row.plan) | call | {"copy": copy_size(row.plan), "time_floor_us": theoretical_time(row.plan)}


class Tuning(Search):
    """What ``tune`` returns. It prints the two plans side by side, with what the better one costs.

    Attributes:
        best: The plan that fits with the least ``load.busiest``, and then the fewest tiles. None if none fits.
        upstream: The host's own plan. It is also ``best`` unless another beats it. None if your function crashed on it.
    """

    def __init__(self, op: Op | Interface, call: Mapping[str, Any]) -> None:
        super().__init__(op, call)
        self._knobs = Knobs(self.op, call)
        self._tuner = Tuner(self._knobs, self._attempt)
        self.upstream: Plan | None = self._tuner.host.plan
        if self.upstream is None and not self._tuner.crashes:
            self.op.function(**self._knobs.call)  # raises its refusal

    @property
    def best(self) -> Plan | None:
        return self._tuner.best.plan if self._tuner.best else None

    @property
    def _failed(self) -> bool:
        return self.best is None or bool(self._tuner.crashes)

    def _work(self) -> Iterator[float]:
        return self._tuner.search()

    def _winner(self) -> str:
        tuner = self._tuner
        tried = f"{counted(self.calls, 'plan')} tried"
        if not self.finished:
            tried += " so far"
        if not self._knobs.names:
            return "it has no tile or split to choose, so the host's plan is the only one."
        if tuner.best is None:
            return f"none of the {tried} is known to fit." if tuner.unchecked else f"none of the {tried} fits."
        if tuner.best is tuner.host:
            return f"the host's own plan is the best of the {tried}."
        changes = []
        for name in self._knobs.names:
            if tuner.best.arguments.get(name) != tuner.host.arguments.get(name):
                changes.append(f"{name} {typed(tuner.best.arguments[name])}")
        return f"{' and '.join(changes)} is the best of the {tried}."

    def _summary(self) -> Line:
        tuner = self._tuner
        sentences = [self._winner()]
        tone: Tone = "good" if self.finished and not tuner.stopped and not tuner.unchecked else "note"
        if tuner.stopped:
            sentences.append("The search stopped at its limit, so there may be a better one.")
        if tuner.as_given and not tuner.is_usable(tuner.as_given):
            sentences.append("The plan as you gave it cannot be used.")
            tone = "warning"
        if tuner.best and tuner.best.verdict == "suspect":
            sentences.append("The best plan has a warning, as the host's own has.")
            tone = "warning"
        if tuner.crashes:
            sentences.append("Your function crashed, as shown below.")
        return Line(" ".join(sentences), self.op.name, "error" if self._failed else tone)

    def _column(self, row: Row) -> dict[str, Any]:
        """A reader's plan does not know its own knobs, so they come from the call."""
        knobs = {}
        if self.upstream is None or self.upstream.own:
            for name in self._knobs.names:
                value = row.arguments.get(name, self._knobs.host_value(name))
                knobs[name] = value if value is None or type(value) is int else typed(value)
        return knobs | measures(row)

    def _table(self) -> Table:
        tuner = self._tuner
        rows = {"the host's": tuner.host}
        if tuner.as_given and tuner.as_given is not tuner.best:
            rows["as given"] = tuner.as_given
        if tuner.best and tuner.best is not tuner.host:
            rows["best"] = tuner.best
        return side_by_side("", {heading: self._column(row) for heading, row in rows.items()})

    def _blocks(self) -> Iterable[Block]:
        tuner = self._tuner
        yield self._summary()
        if call := str(self._knobs):
            yield Line(f"{call}.", "The call")
        for row in tuner.crashes.values():
            yield from row.faults[0]._blocks(row.faults[0].code)
            yield Verbatim(command_for(self.op, row), "To see the crash")
        yield self._table()
        if tuner.best:
            yield Verbatim(command_for(self.op, tuner.best), "To see it")
            if query := query_for(self.op, tuner.best):
                yield Link(query)
        if tuner.not_tried:
            yield Line(f"{'; '.join(dict.fromkeys(tuner.not_tried))}.", "Not tried")
        if tuner.unchecked:
            yield Line(
                f"{counted(tuner.unchecked, 'plan')}. Such a plan is never taken for the best.", "Not checked whole"
            )
        yield from caveats(self.best or self.upstream)

    def _json(self) -> dict[str, Any]:
        tuner = self._tuner
        crashes = [{"arguments": row.arguments, "finding": asdict(row.faults[0])} for row in tuner.crashes.values()]
        return {
            "calls": self.calls,
            "finished": self.finished,
            "upstream": _described(tuner.host),
            "best": _described(tuner.best),
            "not_tried": list(dict.fromkeys(tuner.not_tried)),
            "not_checked": tuner.unchecked,
            "crashes": crashes,
        }

    def __repr__(self) -> str:
        return f"<Tuning {self._summary().text()}>"


def tune(op: Op, **call: Any) -> Tuning:
    """Search ``tile``, and ``split`` where there is one, for the best plan of one call that fits.

    It tries each split of the cores and then, for the best of them, each tile until the UB is well overfull, the
    likely tiles first. It stops after 100,000 plans, or a million steps of dry runs, and the result says what it did
    not try. A list or a range for a knob names the values to try.

    A function of your own should have a parameter ``tile``, a number or a tuple as its default shows, and raise
    ``Rejected`` for a value that its kernel cannot take. A value that leads to an empty tile or a negative size is
    skipped too; a division by zero or a failed ``assert`` is reported with its line. On a large tensor, of the tuples
    that cut it into as many pieces, only the least is tried.
    """
    return completed(Tuning(op, call))
