"""Search a tiling's knobs for the best plan that fits."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from ..hardware.plan import Plan, plan_json
from ..ops.declaration import Interface
from ..text.display import Block, Line, Tone, Verbatim, counted
from ..text.spelling import typed
from .costs import caveats, copy_size, measures, side_by_side, theoretical_time
from .effort import Effort
from .knobs import Knobs
from .links import Link, command_for, query_for
from .rows import Op, Row, Search, completed, label_of, words_of
from .tile_scans import NumberScan, TupleScan, cost_of, trial_of

MAX_CALLS = 100_000
MAX_STEPS = 1_500_000  # of dry runs, which follow about 100,000 a second
_MAX_SPLITS = MAX_CALLS // 4
_FIRST_TILE = 1024  # where a scan starts if the function's default is no number


class Tuning(Search):
    """What ``tune`` returns. It prints the two plans side by side, with what the better one costs.

    Attributes:
        best: The plan that fits with the least ``load.busiest``, and then the fewest tiles. None if none fits.
        upstream: The host's own plan. It is also ``best`` unless another beats it. None if your function crashed on it.
    """

    def __init__(self, op: Op | Interface, call: Mapping[str, Any]) -> None:
        super().__init__(op, call)
        self._knobs = Knobs(self.op, call, MAX_CALLS)
        self._effort = Effort(MAX_CALLS, MAX_STEPS)
        self._host = self._attempt(self._knobs.call)
        self._effort.charge(self._host)
        if self._host.plan is None and self._host.crash is None:
            self.op.function(**self._knobs.call)  # raises its refusal
        self.upstream: Plan | None = self._host.plan
        self._best = self._host if self._is_usable(self._host) else None
        self._given: Row | None = None  # the plan of a tile or a split that was given as one value
        self._crashes = {label_of(self._host.crash): self._host} if self._host.crash else {}  # the first of each
        self._first_refusal = ""
        self._planned = 0  # calls that gave a plan, besides the host's
        self._unchecked = int(self._host.verdict == "not_modelled")
        self._not_tried: list[str] = []
        self._stopped = False  # by the limit on its effort

    @property
    def best(self) -> Plan | None:
        return self._best.plan if self._best else None

    def _is_usable(self, row: Row) -> bool:
        """A warning that the host's own plan has too is not the tile's doing."""
        if row.verdict not in ("fits", "suspect") or row.plan is None or row.plan._unchecked:
            return False
        excused = {label_of(fault) for fault in self._host.faults if fault.severity == "warning"}
        return all(label_of(fault) in excused for fault in row.faults)

    def _try(self, split: Any, tile: Any) -> Row:
        """None leaves a knob to the host."""
        chosen = {name: value for name, value in (("split", split), ("tile", tile)) if value is not None}
        row = self._attempt(self._knobs.call | chosen)
        self._effort.charge(row)
        if row.plan:
            self._planned += 1
            self._unchecked += row.verdict == "not_modelled"
        elif row.crash and row.crash.code != "impossible_size":  # a tile that cannot be is only skipped
            self._crashes.setdefault(label_of(row.crash), row)
        elif not self._first_refusal:
            self._first_refusal = row.crash.message if row.crash else row.reason
        if self._is_usable(row) and (self._best is None or cost_of(row.plan) < cost_of(self._best.plan)):
            self._best = row
        return row

    def _must_stop(self) -> bool:
        """Ask only when there is another call to make."""
        self._stopped = self._effort.spent
        return self._stopped

    def _progress(self) -> float:
        return min(1, max(self._effort.calls / MAX_CALLS, self._effort.steps / MAX_STEPS))

    def _splits(self) -> list[Any]:
        if "split" in self._knobs.given:
            return list(self._knobs.values("split"))
        if "split" not in self._knobs.names:
            return [None]
        # A reader's `split` may be a count, a name or a flag, and then only its listed values make sense.
        usual = self._knobs.hosts("split")
        is_pair = isinstance(usual, tuple) and len(usual) == 2
        if self.upstream is None or (self.upstream.own and not is_pair):
            self._not_tried.append("other values of split, which you can list")
            return [None]
        cores = self.upstream.cores
        pairs = ((down, across) for down in range(1, cores + 1) for across in range(1, cores // down + 1))
        splits = [None, *itertools.islice(pairs, _MAX_SPLITS)]
        if next(pairs, None):
            self._not_tried.append(f"splits after the first {_MAX_SPLITS:,}")
        return splits

    def _any_plan(self, split: Any) -> Plan | None:
        """A scan needs a plan for the tensor's size. If the host's own tile crashes, another may not."""
        if self.upstream:
            return self.upstream
        usual = self._knobs.hosts("tile")
        for power in range(17):
            tile = (2**power,) * len(usual) if isinstance(usual, tuple) else 2**power
            if plan := self._try(split, tile).plan:
                return plan
        return None

    def _scan_from(self, plan: Plan) -> NumberScan | TupleScan:
        if plan.knob:
            return NumberScan(plan.knob.value, plan)
        usual = self._knobs.hosts("tile")
        takes_shape = any(param.name == "tile" and param.kind == "shape" for param in self.op.params)
        if usual is None and takes_shape:
            usual = plan.arguments.get("tile", (1,) * len(plan.view))
        if isinstance(usual, tuple) and usual:
            return TupleScan(usual, plan)
        return NumberScan(usual if type(usual) is int and usual > 0 else _FIRST_TILE, plan)

    def _scan_tiles(self, split: Any) -> Iterator[float]:
        plan = self._any_plan(split)
        if plan is None:
            self._not_tried.append("tiles other than powers of two, none of which gave a plan")
            return
        scan = self._scan_from(plan)
        leader = None  # the best row, if this scan found it
        for tile in scan.tiles():
            if tile in scan.seen:
                continue
            if self._must_stop():
                break
            row = self._try(split, tile)
            trial = scan.seen[tile] = trial_of(tile, row.plan, self._is_usable(row))
            # Of tiles that are as good, the least leaves the most of the UB free.
            ties = leader is not None and trial.usable and trial.cost == cost_of(leader.plan)
            if row is self._best or (leader and ties and tile < leader.arguments["tile"]):
                self._best = leader = row
            yield self._progress()
        self._not_tried += scan.not_tried(stopped=self._stopped)

    def _given_tiles(self, split: Any) -> Iterator[float]:
        tiles = list(self._knobs.values("tile"))
        if self._effort.steps:  # a range ends with its largest tiles, which a dry run follows the soonest
            tiles.reverse()
        for position, tile in enumerate(tiles):
            if self._must_stop():
                self._not_tried.append(f"{len(tiles) - position:,} of the {len(tiles):,} tiles that were given")
                return
            self._try(split, tile)
            yield self._progress()

    def _work(self) -> Iterator[float]:
        names, given = self._knobs.names, self._knobs.given
        if not names:
            return
        # First each split with one tile. In an operator's tiling, the split alone sets the busiest core's load.
        split_decides = self.upstream is not None and self.upstream.knob is not None
        held = next(self._knobs.values("tile")) if "tile" in given else None
        loads = []
        for split in self._splits():
            if self._must_stop():
                self._not_tried.append("some of the splits")
                break
            row = self._host if split is None and held is None else self._try(split, held)
            if self._given is None and given and all(node.count == 1 for node in given.values()):
                self._given = row
            busiest = cost_of(row.plan)[0]
            if busiest < math.inf or split is None or not split_decides:
                loads.append((busiest, split))
            yield self._progress()

        # Then the tiles, for the most even splits first.
        loads.sort(key=lambda load: load[0])
        has_other_tiles = given["tile"].count > 1 if "tile" in given else "tile" in names
        for busiest, split in loads if has_other_tiles else ():
            if split_decides and len(loads) > 1 and cost_of(self.best)[0] < busiest:
                self._not_tried.append("other tiles with the splits that are less even")
                break
            if self._stopped:
                self._not_tried.append("other tiles with the remaining splits")
                break
            yield from self._given_tiles(split) if "tile" in given else self._scan_tiles(split)

        if given and not (self._planned or self._crashes or self._stopped):
            raise ValueError(
                f"every {' and '.join(given)} that was given is refused or not modelled. "
                f"The first: {self._first_refusal}"
            )

    def _changes(self) -> str:
        """The best plan's knobs, where they are not the host's."""
        arguments = self._best.arguments if self._best else {}
        changed = [name for name in self._knobs.names if arguments.get(name) != self._knobs.call.get(name)]
        return " and ".join(f"{name} {typed(arguments[name])}" for name in changed if name in arguments)

    def _tone(self) -> Tone:
        if self._crashes or self._best is None:
            return "error"
        if self._best.verdict == "suspect":
            return "warning"
        return "good" if self.finished and not self._stopped and not self._unchecked else "note"

    def _summary(self) -> Line:
        tried = f"{counted(self.calls, 'plan')} tried"
        if not self.finished:
            tried += " so far"
        if not self._knobs.names:
            text = "it has no tile or split to choose, so the host's plan is the only one."
        elif self._best is None:
            text = f"none of the {tried} {'is known to fit' if self._unchecked else 'fits'}."
        elif self._best is self._host:
            text = f"the host's own plan is the best of the {tried}."
        else:
            text = f"{self._changes()} is the best of the {tried}."
        if self._stopped:
            text += " The search stopped at its limit, so there may be a better one."
        if self._crashes:
            text += f" Your function crashed in {counted(len(self._crashes), 'way')}."
        return Line(text, self.op.name, self._tone())

    def _column(self, row: Row) -> dict[str, Any]:
        """A reader's plan does not know its own knobs, so they come from the call."""
        knobs = {}
        if row.plan is None or row.plan.knob is None:
            for name in self._knobs.names:
                value = row.arguments.get(name, self._knobs.hosts(name))
                if value is not None:
                    knobs[name] = value if type(value) is int else typed(value)
        return knobs | measures(row)

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        call = {name: value for name, value in self._knobs.call.items() if name not in self._knobs.given}
        if words := ", ".join(filter(None, [words_of(call), *(f"{n} {v}" for n, v in self._knobs.given.items())])):
            yield Line(f"{words}.", "The call")
        for row in self._crashes.values():
            for fault in row.faults:
                yield from fault._blocks(fault.code)
            yield Verbatim(command_for(self.op, row), "To see the crash")

        columns = {"the host's": self._host}
        if self._given and self._given is not self._best:
            columns["as given"] = self._given
        if self._best and self._best is not self._host:
            columns["best"] = self._best
        yield side_by_side("", {heading: self._column(row) for heading, row in columns.items()})

        if self._best:
            yield Verbatim(command_for(self.op, self._best), "To see it")
            if query := query_for(self.op, self._best):
                yield Link(query)
        if self._not_tried:
            yield Line(f"{'; '.join(dict.fromkeys(self._not_tried))}.", "Not tried")
        if self._unchecked:
            yield Line(f"{counted(self._unchecked, 'plan')}, of which none can be the best.", "Not checked whole")
        yield from caveats(self.best or self.upstream)

    def _json(self) -> dict[str, Any]:
        def described(row: Row | None) -> dict[str, Any] | None:
            if row is None or row.plan is None:
                return None
            call = {"arguments": row.arguments} if row.plan.own else {}
            costs = {"copy": copy_size(row.plan), "time_floor_us": theoretical_time(row.plan)}
            return plan_json(row.plan) | call | costs

        return {
            "calls": self.calls,
            "finished": self.finished,
            "upstream": described(self._host),
            "best": described(self._best),
            "not_tried": list(dict.fromkeys(self._not_tried)),
            "not_checked": self._unchecked,
            "crashes": [
                {"arguments": row.arguments, "finding": asdict(row.faults[0])} for row in self._crashes.values()
            ],
        }

    def __repr__(self) -> str:
        return f"<Tuning {self._summary().text()}>"


def tune(op: Op, **call: Any) -> Tuning:
    """Search ``tile``, and ``split`` where there is one, for the best plan of one call that fits.

    It tries each split of the cores and then, for the best of them, each tile until the UB is well overfull, the
    likely tiles first. It stops after 100,000 plans, or 1.5 million steps of dry runs, and the result says what it did
    not try. A list or a range for a knob names the values to try.

    A function of your own should have a parameter ``tile``, a number or a tuple as its default shows, and raise
    ``Rejected`` for a value that its kernel cannot take. A value that leads to an empty tile or a negative size is
    skipped too; a division by zero or a failed ``assert`` is reported with its line. On a large tensor, of the tuples
    that cut it into as many pieces, only the least is tried.
    """
    return completed(Tuning(op, call))
