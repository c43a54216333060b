"""Search a tiling's knobs for the best plan that fits."""

import itertools
import math
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from ..hardware.integers import ceil_div
from ..hardware.plan import Plan, plan_json
from ..ops.declaration import Interface, Operator
from ..text.display import Block, Line, Verbatim, counted
from ..text.spelling import Shape, typed
from .costs import copy_size, measures, side_by_side, time_floor
from .links import command_for
from .rows import Op, Row, Search, attempt, completed, label_of
from .space import Space, Tuple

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
        nodes = Space(self.op.params, call).nodes
        self._knobs = [name for name in _KNOBS if name in self.op.examples or name in nodes]
        # A number holds an operator's knob. For a function of the reader's, it is the choice to beat.
        own = not isinstance(self.op, Operator)
        self._given = {at: nodes[at] for at in self._knobs if at in nodes and (nodes[at].count > 1 or not own)}
        if varied := [name for name, node in nodes.items() if node.count > 1 and name not in self._knobs]:
            raise ValueError(f"tune takes one call, but {varied[0]} has several values; use sweep for that")
        if math.prod(node.count for node in self._given.values()) > MAX_CALLS:
            raise ValueError(f"tune tries at most {MAX_CALLS:,} values of the knobs")
        required = [param.name for param in self.op.params if param.required]
        self._call = {at: next(node.points()) for at, node in nodes.items() if at not in self._given}
        self._call |= self._first_taken([at for at in self._given if at in required or at not in self.op.examples])
        self.upstream: Plan = self.op.function(**self._call)
        self._start = self._attempt(self._call)
        self._best = self._start if self._acceptable(self._start) else None
        self._refusal = ""
        # A reader's `split` may be a count, a name or a flag, and then only its listed values make sense.
        is_pair = "split" in self.upstream.arguments or len(self._usual("split") or ()) == 2
        if "split" in self._knobs and not (is_pair or "split" in self._given):
            self._knobs.remove("split")

    def _first_taken(self, names: list[str]) -> dict[str, Any]:
        """For knobs with no default, the host's choice is the first of their values that is not refused."""
        choices = [dict(zip(names, at, strict=True)) for at in Tuple([self._given[at] for at in names]).points()]
        return next((one for one in choices if attempt(self.op.function, self._call | one).plan), choices[0])

    def _usual(self, knob: str) -> tuple[int, ...] | None:
        """The value that a knob starts from, if it is a tuple."""
        param = next((param for param in self.op.params if param.name == knob), None)
        if knob in self._call or param is None or param.kind != "shape":
            value = self._call.get(knob)
        else:
            value = param.parse(param.example) if param.example else self.upstream.arguments.get(knob)
        return value if isinstance(value, tuple) else None

    @property
    def best(self) -> Plan | None:
        return self._best.plan if self._best else None

    def _acceptable(self, row: Row) -> bool:
        """A warning that the host's own plan has too is not the tile's doing."""
        known = {label_of(finding) for finding in self._start.faults if finding.severity == "warning"}
        return (
            row.verdict in ("fits", "suspect") and _cost(row)[0] < math.inf and known >= set(map(label_of, row.faults))
        )

    def _try(self, **knobs: Any) -> Row:
        row = self._attempt(self._call | {name: value for name, value in knobs.items() if value is not None})
        self._refusal = self._refusal or row.reason
        if (self._best is None or _cost(row) < _cost(self._best)) and self._acceptable(row):
            self._best = row
        return row

    def _splits(self) -> Iterable[Any]:
        if "split" in self._given or "split" not in self._knobs:
            return self._given["split"].points() if "split" in self._given else [None]
        cores = self.upstream.cores
        pairs = ((down, across) for down in range(1, cores + 1) for across in range(1, cores // down + 1))
        return itertools.islice(itertools.chain([None], pairs), MAX_CALLS // 4)

    def _scan(self, split: Any) -> Iterator[float]:
        """Every tile that is one number, from the least."""
        knob, elements = self.upstream.knob, math.prod(self.upstream.view)
        step, top = (knob.step, max(knob.value, elements + knob.step)) if knob else (1, max(2 * elements, _PATIENCE))
        last, changed_at = None, 0
        for size in range(step, top + 1, step):
            row = self._try(split=split, tile=size)
            if row.plan and (now := (_cost(row), row.plan.ub_used)) != last:
                last, changed_at = now, size
            yield self.calls / MAX_CALLS
            # A tiling may clamp the tile, and then a larger one changes nothing.
            clamped = row.plan is not None and size > 2 * changed_at + _PATIENCE * step
            if _far_too_large(row) or clamped or self.calls >= MAX_CALLS:
                return

    def _scan_axes(self, split: Any, usual: Shape, head: Shape = ()) -> Generator[float, None, Row | None]:
        """The tiles that are tuples and start with `head`. Returns the least that has a plan."""
        view, axis = self.upstream.view, len(head)
        length = view[axis] if len(usual) == len(view) else math.prod(view)
        large = math.prod(view) > MAX_CALLS // 4
        least, size = None, 1
        # A size that must be aligned can exceed the tensor's.
        while size <= max(2 * length, usual[axis]) and self.calls < MAX_CALLS:
            tile, row = (*head, size), None
            if len(tile) == len(usual):
                row = self._try(split=split, tile=tile)
                yield self.calls / MAX_CALLS
            elif not large or self._is_taken(split, tile, usual, least.arguments["tile"] if least else usual):
                row = yield from self._scan_axes(split, usual, tile)
            if row is None or row.plan is None:
                size += 1
                continue
            least = least or row
            if size >= length or _far_too_large(row):
                break
            # Of the sizes that cut an axis into as many pieces, the least is the most even.
            thinned = large and len(usual) == len(view) and self._acceptable(row)
            size = ceil_div(length, ceil_div(length, size) - 1) if thinned else size + 1
        return least

    def _is_taken(self, split: Any, head: Shape, *others: Shape) -> bool:
        """Whether `head` has a plan with the rest of any of these tiles. It saves a scan of nothing but refusals."""
        return any(self._try(split=split, tile=(*head, *other[len(head) :])).plan for other in dict.fromkeys(others))

    def _tiles(self, split: Any) -> Iterator[float]:
        if "tile" in self._given:
            for tile in self._given["tile"].points():
                self._try(split=split, tile=tile)
                yield self.calls / MAX_CALLS
        else:
            yield from self._scan_axes(split, usual) if (usual := self._usual("tile")) else self._scan(split)

    def _work(self) -> Iterator[float]:
        by_load: dict[float, list[Any]] = {}
        held = next(self._given["tile"].points()) if "tile" in self._given else None
        # In a host's tiling the split sets the busiest core's load, so tiles are tried only for the best that can fit.
        split_decides = self.upstream.knob is not None
        for split in self._splits() if self._knobs else ():
            busiest = _cost(self._try(split=split, tile=held))[0]
            if busiest < math.inf or split is None or ("split" in self._given and not split_decides):
                by_load.setdefault(busiest, []).append(split)
            yield 0
        for busiest in sorted(by_load) if "tile" in self._knobs else ():
            if split_decides and len(by_load) > 1 and self._best and _cost(self._best)[0] < busiest:
                break
            for split in by_load[busiest]:
                yield from self._tiles(split)
        if self._given and self.counts["refused"] == self.calls - 1:
            raise ValueError(f"every {' and '.join(self._given)} that was given is refused. The first: {self._refusal}")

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
    have a parameter ``tile``, a number or a tuple as its default shows, and raise ``Rejected`` for a value that its
    kernel cannot take. On a large tensor, of the tuples that cut it into as many pieces, only the least is tried.
    """
    return completed(Tuning(op, call))
