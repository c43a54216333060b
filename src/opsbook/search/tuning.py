"""Search a tiling's knobs for the best plan that fits."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from ..hardware.plan import Plan, plan_json
from ..ops.declaration import Interface, Operator
from ..text.display import Block, Line, Verbatim, counted
from ..text.spelling import typed
from .links import command_for
from .prices import copy_size, measures, side_by_side, time_floor
from .rows import Op, Row, Search, completed, label_of
from .space import Space

MAX_CALLS = 100_000
_PATIENCE = 1024
_KNOBS = ("tile", "split")


def _cost(row: Row) -> tuple[float, ...]:
    return (row.plan.load.busiest, row.plan.load.tiles) if row.plan and row.plan.load else (math.inf,)


def _far_too_large(row: Row) -> bool:
    """Fit is not monotonic in the tile, so a scan goes a little past the end of the UB."""
    return row.plan is not None and (row.plan.ub_used or 0) > 1.125 * row.plan.ub_size


class Tuning(Search):
    """What ``tune`` returns. It prints the two plans side by side, with what the better one costs.

    Attributes:
        best: The plan that fits with the least ``load.busiest``, and then the fewest tiles. None if none fits.
        upstream: The host's own plan. It is also ``best`` unless another beats it.
    """

    def __init__(self, op: Op | Interface, call: Mapping[str, Any]) -> None:
        super().__init__(op, call)
        self._knobs = [param.name for param in self.op.params if param.name in _KNOBS]
        nodes = Space(self.op.params, call).nodes
        # A number holds an operator's knob. For a function of the reader's, it is the choice to beat.
        own = not isinstance(self.op, Operator)
        self._given = {at: nodes[at] for at in self._knobs if at in nodes and (nodes[at].count > 1 or not own)}
        if varied := [name for name, node in nodes.items() if node.count > 1 and name not in self._knobs]:
            raise ValueError(f"tune takes one call, but {varied[0]} has several values; use sweep for that")
        if math.prod(node.count for node in self._given.values()) > MAX_CALLS:
            raise ValueError(f"tune tries at most {MAX_CALLS:,} values of the knobs")
        required = [param.name for param in self.op.params if param.required]
        self._call = {at: next(node.points()) for at, node in nodes.items() if at not in self._given or at in required}
        self.upstream: Plan = self.op.function(**self._call)
        self._start = self._attempt(self._call)
        self._best = self._start if self._acceptable(self._start) else None

    @property
    def best(self) -> Plan | None:
        return self._best.plan if self._best else None

    def _acceptable(self, row: Row) -> bool:
        """A warning that the host's own plan has too is not the tile's doing."""
        known = {label_of(finding) for finding in self._start.faults if finding.severity == "warning"}
        return _cost(row)[0] < math.inf and known >= set(map(label_of, row.faults))

    def _try(self, **knobs: Any) -> Row:
        row = self._attempt(self._call | {name: value for name, value in knobs.items() if value is not None})
        if (self._best is None or _cost(row) < _cost(self._best)) and self._acceptable(row):
            self._best = row
        return row

    def _splits(self) -> Iterable[Any]:
        if "split" in self._given or "split" not in self._knobs:
            return self._given["split"].points() if "split" in self._given else [None]
        cores = self.upstream.cores
        pairs = ((down, across) for down in range(1, cores + 1) for across in range(1, cores // down + 1))
        return itertools.islice(itertools.chain([None], pairs), MAX_CALLS // 4)

    def _scan(self, split: Any, head: tuple[int, ...], rank: int | None) -> Generator[float, None, bool]:
        """Every tile that starts with `head`, from the least. Returns whether even the first was far too large."""
        knob, view = self.upstream.knob, self.upstream.view
        step, top = (knob.step, max(knob.value, math.prod(view) + knob.step)) if knob else (1, 2 * math.prod(view))
        last, changed_at = None, 0
        for size in range(step, (view[len(head)] if rank == len(view) else top) + 1, step):
            if rank and len(head) + 1 < rank:
                too_large = yield from self._scan(split, (*head, size), rank)
            else:
                row = self._try(split=split, tile=(*head, size) if rank else size)
                too_large = _far_too_large(row)
                if row.plan and (now := (_cost(row), row.plan.ub_used)) != last:
                    last, changed_at = now, size
                yield self.calls / MAX_CALLS
            # A tiling may clamp the tile, and then a larger one changes nothing.
            if too_large or self.calls >= MAX_CALLS or (last and size > 2 * changed_at + _PATIENCE * step):
                return size == step
        return False

    def _work(self) -> Iterator[float]:
        by_load: dict[float, list[Any]] = {}
        held = next(self._given["tile"].points()) if "tile" in self._given else None
        for split in self._splits() if self._knobs else ():
            if (busiest := _cost(self._try(split=split, tile=held))[0]) < math.inf or split is None:
                by_load.setdefault(busiest, []).append(split)
            yield 0
        usual = next(
            (param.parse(param.example) for param in self.op.params if param.name == "tile" and param.example), 0
        )
        usual = self._call.get("tile", usual)
        # The split sets the busiest core's load, so tiles are tried only for the best splits that can be made to fit.
        for busiest in sorted(by_load) if "tile" in self._knobs else ():
            if len(by_load) > 1 and self._best and _cost(self._best)[0] < busiest:
                break
            for split in by_load[busiest]:
                if "tile" not in self._given:
                    yield from self._scan(split, (), len(usual) if isinstance(usual, tuple) else None)
                    continue
                for tile in self._given["tile"].points():
                    self._try(split=split, tile=tile)
                    yield self.calls / MAX_CALLS

    def _changes(self) -> str:
        arguments = self._best.arguments if self._best else {}
        changed = [name for name in self._knobs if arguments.get(name) != self._call.get(name)]
        return " and ".join(f"{name} {typed(arguments[name])}" for name in changed)

    def _summary(self) -> Line:
        tried = f"{counted(self.calls, 'plan')} tried"
        tried += " so far" if not self.finished else ", which is the limit" * (self.calls >= MAX_CALLS)
        if not self._knobs:
            return Line("it has no tile or split to choose, so the host's plan is the only one.", self.op.name, "note")
        if self._best is None:
            return Line(f"none of the {tried} fits.", self.op.name, "error")
        if self._best is self._start:
            return Line(f"the host's own plan is the best of the {tried}.", self.op.name, "good")
        return Line(f"{self._changes()} is the best of the {tried}.", self.op.name, "good")

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        rows = {"the host's": self._start} | ({"best": self._best} if self._best and self._changes() else {})
        yield side_by_side("", {name: measures(row) for name, row in rows.items()})
        if self._best and self._changes():
            yield Verbatim(command_for(self.op, self._best), "To see it")
        yield Line(
            "These are counts and a documented bound, not timings. Copies of under about 16 KiB miss peak bandwidth."
        )

    def _json(self) -> dict[str, Any]:
        def described(row: Row | None) -> dict[str, Any] | None:
            if row is None or row.plan is None:
                return None
            call = {} if isinstance(self.op, Operator) else {"arguments": row.arguments}
            return plan_json(row.plan) | call | {"copy": copy_size(row.plan), "time_floor_us": time_floor(row.plan)}

        return {
            "calls": self.calls,
            "finished": self.finished,
            "upstream": described(self._start),
            "best": described(self._best),
        }

    def __repr__(self) -> str:
        return f"<Tuning {self._summary().text()}>"


def tune(op: Op, **call: Any) -> Tuning:
    """Search ``tile``, and ``split`` where there is one, for the best plan of one call that fits.

    It tries each split of the cores and then, for the best of them, each tile from the least until the UB is well
    overfull: 100,000 plans at most. A list or a range for a knob names the values to try. A function of your own should
    have a parameter ``tile``, a number or a tuple, and raise ``Rejected`` for a value that its kernel cannot take.
    """
    return completed(Tuning(op, call))
