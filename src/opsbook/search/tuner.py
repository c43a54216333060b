"""The search behind `tune`: first each split with one tile, and then the tiles for the most even splits."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ..hardware.integers import combinations
from ..hardware.plan import Plan
from ..ops.declaration import Interface, Operator
from .pacing import Effort
from .rows import Row, attempt, label_of, words_of
from .space import Node, Space
from .tile_scans import GLANCE_STEPS, NO_LOAD, Cost, NumberScan, TupleScan, cost_of, glance, trial_of

MAX_CALLS = 100_000
MAX_STEPS = 1_000_000  # of dry runs, which follow about 100,000 a second
_MAX_SPLITS = MAX_CALLS // 4
_FIRST_TILE = 1024  # where a scan starts if the function's default is no number


class Knobs:
    """What `tune` may change in a call, and what it must hold."""

    def __init__(self, op: Interface, parameters: Mapping[str, Any]) -> None:
        self._op = op
        nodes = Space(op.params, parameters).nodes
        self.names = [name for name in ("tile", "split") if name in op.examples or name in nodes]
        self.tile_is_shape = any(param.name == "tile" and param.kind == "shape" for param in op.params)
        self.given: dict[str, Node] = {}  # the values to try, for each knob that the user gave them for
        self.call: dict[str, Any] = {}  # the arguments of the host's own plan, which is the one to beat
        for name, node in nodes.items():
            # One value holds an operator's knob. For a function of the reader's, it is the choice to beat.
            if name in self.names and (node.count > 1 or isinstance(op, Operator)):
                self.given[name] = node
            elif node.count > 1:
                raise ValueError(f"tune takes one call, but {name} has several values; use sweep for that")
            else:
                self.call[name] = next(iter(node))
        if math.prod(node.count for node in self.given.values()) > MAX_CALLS:
            raise ValueError(f"tune tries at most {MAX_CALLS:,} values of the knobs")
        self.call |= self._stand_ins()

    def _stand_ins(self) -> dict[str, Any]:
        """For knobs with no default, the host's choice is the first of their values that has a plan."""
        optional = [param.name for param in self._op.params if not param.required]
        needed = [name for name in self.given if name not in optional]
        if not needed:
            return {}
        axes = [self.given[name] for name in needed]
        choices = [dict(zip(needed, values, strict=True)) for values in combinations(axes)]
        for choice in choices:
            if attempt(self._op.function, self.call | choice).plan:
                return choice
        return choices[0]

    def values(self, name: str) -> list[Any]:
        return list(self.given[name])

    def host_value(self, name: str) -> Any:
        """A knob's value in the host's own call: what was given, or else the function's default."""
        if name in self.call:
            return self.call[name]
        param = next((param for param in self._op.params if param.name == name), None)
        if param is None or not param.example:
            return None
        default = param.default.get(param.example)
        return tuple(default) if isinstance(default, list) else default

    def __str__(self) -> str:
        """The call as the user gave it."""
        held = words_of({name: value for name, value in self.call.items() if name not in self.given})
        given = [f"{name} {values}" for name, values in self.given.items()]
        return ", ".join([held, *given] if held else given)


class _TriedSplit(NamedTuple):
    split: Any
    cost: Cost  # with one tile


class Tuner:
    """Its attributes hold what it has found so far. A split or a tile of None leaves that knob to the host."""

    def __init__(self, knobs: Knobs, attempt_call: Callable[[dict[str, Any]], Row]) -> None:
        self._knobs, self._attempt = knobs, attempt_call
        self.effort = Effort(MAX_CALLS, MAX_STEPS)
        with self.effort.one_call(None):
            self.host = attempt_call(knobs.call)
        self.best = self.host if self.is_usable(self.host) else None
        self.as_given: Row | None = None  # the call of a tile or a split that was given as one value
        self.crashes = {label_of(self.host.crash): self.host} if self.host.crash else {}  # the first of each kind
        self.unchecked = 1 if self.host.plan and self.host.plan._unchecked else 0  # plans that were not checked whole
        self.not_tried: list[str] = []
        self.stopped = False  # by the limit on its effort
        self._tried_splits: list[_TriedSplit] = []
        self._has_another_plan = False  # than the host's
        self._first_refusal = ""

    def is_usable(self, row: Row) -> bool:
        """Whether it may be recommended: it was checked whole, and has no error, nor a warning that the host's lacks.

        This is stricter than a tile's limit, which only asks what the tile itself breaks.
        """
        if row.plan is None or not row.plan.ok or row.plan._unchecked:
            return False
        excused = {label_of(fault) for fault in self.host.faults if fault.severity == "warning"}
        return all(label_of(fault) in excused for fault in row.faults)

    def _best_cost(self) -> Cost:
        return cost_of(self.best.plan if self.best else None)

    def _call(self, split: Any, tile: Any, most_steps: int | None = None) -> Row:
        chosen = {name: value for name, value in (("split", split), ("tile", tile)) if value is not None}
        with self.effort.one_call(most_steps):
            row = self._attempt(self._knobs.call | chosen)
        if row.crash and row.crash.code != "impossible_size":  # a tile that cannot be is only skipped
            self.crashes.setdefault(label_of(row.crash), row)
        return row

    def _try(self, split: Any, tile: Any) -> Row:
        row = self._call(split, tile)
        if row.plan:
            self._has_another_plan = True
            if row.plan._unchecked:
                self.unchecked += 1
        elif not self._first_refusal:
            self._first_refusal = row.crash.message if row.crash else row.reason
        if self.is_usable(row) and (self.best is None or cost_of(row.plan) < self._best_cost()):
            self.best = row
        return row

    def _must_stop(self) -> bool:
        """Ask this only when there is another call to make."""
        self.stopped = self.effort.spent
        return self.stopped

    def _splits(self) -> list[Any]:
        if "split" in self._knobs.given:
            return self._knobs.values("split")
        if "split" not in self._knobs.names:
            return [None]
        # A reader's `split` may be a count, a name or a flag, and then only its listed values make sense.
        plan, usual = self.host.plan, self._knobs.host_value("split")
        is_pair = isinstance(usual, tuple) and len(usual) == 2
        if plan is None or (plan.own and not is_pair):
            self.not_tried.append("other values of split, which you can list")
            return [None]
        pairs = ((down, across) for down in range(1, plan.cores + 1) for across in range(1, plan.cores // down + 1))
        splits = [None, *itertools.islice(pairs, _MAX_SPLITS)]
        if next(pairs, None):
            self.not_tried.append(f"splits after the first {_MAX_SPLITS:,}")
        return splits

    def _try_splits(self) -> Iterator[float]:
        """Each with the host's tile, or with the first that was given."""
        given = self._knobs.given
        tile = self._knobs.values("tile")[0] if "tile" in given else None
        is_one_call = bool(given) and all(node.count == 1 for node in given.values())
        for split in self._splits():
            if self._must_stop():
                self.not_tried.append("some of the splits")
                return
            row = self.host if split is None and tile is None else self._try(split, tile)
            if is_one_call and self.as_given is None:
                self.as_given = row
            self._tried_splits.append(_TriedSplit(split, cost_of(row.plan)))
            yield self.effort.fraction

    def _any_plan(self, split: Any) -> Plan | None:
        """A scan needs a plan, for the tensor's size. If the host's own tile crashes, another may not."""
        if self.host.plan:
            return self.host.plan
        usual = self._knobs.host_value("tile")
        for power in range(17):
            tile = (2**power,) * len(usual) if isinstance(usual, tuple) else 2**power
            if plan := self._try(split, tile).plan:
                return plan
        return None

    def _scan_for(self, split: Any, plan: Plan) -> NumberScan | TupleScan:
        """It starts from the host's tile."""
        start = plan.knob.value if plan.knob else self._knobs.host_value("tile")
        if start is None and self._knobs.tile_is_shape:
            start = plan.arguments.get("tile", (1,) * len(plan.view))
        if isinstance(start, tuple) and start:
            return TupleScan(start, plan)
        if type(start) is not int or start < 1:
            start = _FIRST_TILE
        if not plan.steps:
            return NumberScan(start, plan)
        return NumberScan(start, plan, glance(start, plan, lambda tile: self._call(split, tile, GLANCE_STEPS).plan))

    def _scan_tiles(self, split: Any) -> Iterator[float]:
        plan = self._any_plan(split)
        if plan is None:
            self.not_tried.append("tiles other than powers of two, none of which gave a plan")
            return
        scan = self._scan_for(split, plan)
        best_tile: Any = None  # if this scan has found the best plan
        for tile in scan.tiles():
            if tile in scan.seen:
                continue
            if self._must_stop():
                break
            row = self._try(split, tile)
            trial = scan.seen[tile] = trial_of(tile, row.plan, self.is_usable(row))
            # Of tiles that are as good, the least leaves the most of the UB free.
            as_good = best_tile is not None and trial.usable and trial.cost == self._best_cost()
            if row is self.best or (as_good and tile < best_tile):
                self.best, best_tile = row, tile
            yield self.effort.fraction
        self.not_tried += scan.not_tried(stopped=self.stopped)

    def _try_given_tiles(self, split: Any) -> Iterator[float]:
        tiles = self._knobs.values("tile")[1:]  # the first has been tried with each split
        if self.effort.steps:  # a range ends with its largest tiles, which a dry run follows the soonest
            tiles.reverse()
        for position, tile in enumerate(tiles):
            if self._must_stop():
                self.not_tried.append(f"{len(tiles) - position:,} of the tiles that were given")
                return
            self._try(split, tile)
            yield self.effort.fraction

    def _try_tiles(self) -> Iterator[float]:
        given = self._knobs.given
        if "tile" not in self._knobs.names or ("tile" in given and given["tile"].count == 1):
            return
        # In an operator's tiling, the split alone sets the busiest core's load, and whether there is a plan.
        split_decides = self.host.plan is not None and self.host.plan.knob is not None
        evenest_first = sorted(self._tried_splits, key=lambda tried: tried.cost.busiest)
        if split_decides and "tile" not in given:
            evenest_first = [tried for tried in evenest_first if tried.cost != NO_LOAD or tried.split is None]
        for split, cost in evenest_first:
            is_beaten = cost != NO_LOAD and cost.busiest > self._best_cost().busiest
            if split_decides and len(evenest_first) > 1 and is_beaten:
                self.not_tried.append("other tiles with the splits that are less even")
                continue
            if self.stopped:
                self.not_tried.append("other tiles with the remaining splits")
                return
            if "tile" in given:
                yield from self._try_given_tiles(split)
            else:
                yield from self._scan_tiles(split)

    def search(self) -> Iterator[float]:
        """Gives the fraction of its effort that is spent, after each call."""
        self.not_tried += [f"any {name} that you did not give" for name in self._knobs.given]
        yield from self._try_splits()
        yield from self._try_tiles()
        given = " and ".join(self._knobs.given)
        if given and not (self._has_another_plan or self.crashes or self.stopped):
            raise ValueError(
                f"every {given} that was given is refused or not modelled. The first: {self._first_refusal}"
            )
