"""One call, with one tile after another: where its limit is, and a sample of the tiles around that."""

from collections.abc import Mapping
from typing import Any

from ..hardware.integers import round_up
from ..hardware.plan import Plan
from ..hardware.tile_limit import MOST_TILES, Limit, tile_errors, tile_fits, walk_to_limit
from ..ops.declaration import Interface
from .pacing import Effort
from .rows import Row, attempt, is_partly_checked, row_of
from .tile_scans import GLANCE_STEPS, glance

_SAMPLES = 24
_FEW_TILES = 256
_MAX_TILE = 2**26
_MOST_OWN_TILES = 16_384  # a reader's tile moves in steps of 1, so its limit is a longer walk away
_MOST_STEPS = 100_000  # of dry runs


class _TooDear(Exception):
    """A dry run's steps have run out."""


class _Calls:
    """The call with any tile. None leaves the tile to the host."""

    def __init__(self, op: Interface, call: Mapping[str, Any]) -> None:
        self._op = op
        self._call = {name: value for name, value in call.items() if name != "tile"}
        self.effort = Effort(most_calls=2 * _MOST_OWN_TILES, most_steps=_MOST_STEPS)
        self.kept: dict[int | None, Row] = {}

    def _attempt(self, tile: int | None, most_steps: int) -> Row:
        arguments = self._call if tile is None else self._call | {"tile": tile}
        with self.effort.one_call(most_steps):
            try:
                return attempt(self._op.function, arguments)
            except ValueError as error:  # a reader's function need not survive a tile that they did not ask for
                return Row(arguments, "refused", None, str(error))

    def glance(self, tile: int) -> Plan | None:
        return self._attempt(tile, GLANCE_STEPS).plan

    def row(self, tile: int | None) -> Row:
        """A dry run that would take more steps than are left is followed only at its ends."""
        if tile in self.kept:
            return self.kept[tile]
        return self._attempt(tile, max(GLANCE_STEPS, _MOST_STEPS - self.effort.steps))

    def plan(self, tile: int | None) -> Plan | None:
        """It is kept, for the next time."""
        self.kept[tile] = self.row(tile)
        return self.kept[tile].plan


class Survey:
    """`plan` is the call's own, `current` its tile, and `usual` the host's tile, or 0 if there is none."""

    def __init__(self, calls: _Calls, plan: Plan, host: Plan | None, current: int, usual: int) -> None:
        self._calls, self.plan, self.host, self.current, self.usual = calls, plan, host, current, usual
        self._start = usual or current
        self.step = plan.knob.step if plan.knob else self._step_taken()
        self.large_tile = 0  # one in which a quick search saw no error
        if plan.own:  # its limit may be too far to walk to, and the slider needs an end
            self.large_tile = min(glance(self._start, plan, calls.glance), _MAX_TILE)
        if plan.steps:  # the picture has the first claim on a dry run's steps
            self._sample(self._top_for(self.large_tile))
        self.past_limit: Row | None = None  # the tile that ends the run
        self.limit = self._walk()
        self.top = self._top_for(max(self.limit.tile, self.large_tile))
        self.plans = self._sample(self.top, self.limit.tile) | self._failing_below_limit()

    def _step_taken(self) -> int:
        """The least power of two that a reader's function lets its tile grow by."""
        for power in range(12):
            if self._calls.glance(self._start + 2**power):
                return 2**power
        return self._start

    def _top_for(self, reach: int) -> int:
        """The slider goes a quarter past `reach`."""
        past = (reach or 2 * self._start) * 5 // 4 + self.step
        return round_up(max(self.current, self.usual, past), self.step)

    def _walk(self) -> Limit:
        def plan_at(tile: int) -> Plan | None:
            row = self._calls.row(tile)
            undecided = is_partly_checked(row) and row.verdict != "fails"
            if undecided or self._calls.effort.spent:
                raise _TooDear
            if not tile_fits(row.plan, self.host):
                self.past_limit = row
            return row.plan

        most = _MOST_OWN_TILES if self.plan.own else MOST_TILES
        try:
            return walk_to_limit(plan_at, self.host, self._start, self.step, most)
        except _TooDear:
            return Limit(0, "unknown")

    def _failing_below_limit(self) -> dict[int, Plan]:
        """A sample would miss most of them, so where the tiles are few, each is tried."""
        tiles = range(self.step, self.limit.tile, self.step)
        if self.plan.steps or len(tiles) > _FEW_TILES:
            return {}
        plans = {tile: self._calls.plan(tile) for tile in tiles}
        return {tile: plan for tile, plan in plans.items() if plan and tile_errors(plan, self.host)}

    def _sample(self, top: int, limit: int = 0) -> dict[int, Plan]:
        """The tiles that the curve names, and evenly spaced ones. Large ones first: they cost a dry run the least."""
        tiles = [self.current, self.usual]
        for end in (limit, self.large_tile):
            if end:
                tiles += [end, end + self.step]
        tiles += [round_up(top * part // _SAMPLES, self.step) for part in range(_SAMPLES, 0, -1)]
        plans = {}
        for tile in [*tiles, self.step]:
            if 0 < tile <= top and (plan := self._calls.plan(tile)):
                plans[tile] = plan
        return plans


def survey_of(op: Interface, call: Mapping[str, Any], plan: Plan) -> Survey | None:
    """`plan` is the plan of `call`. None for a function that has no number `tile`, and for an empty tensor."""
    param = next((param for param in op.params if param.name == "tile"), None)
    given = call.get("tile")
    if param is None or 0 in plan.view or not (given is None or type(given) is int):
        return None
    default = int(param.example) if param.example.isdecimal() else None
    calls = _Calls(op, call)
    calls.kept[default if given is None else given] = row_of(plan, dict(call))
    host = None if param.required else calls.plan(default)
    usual = host.knob.value if host and host.knob else default or 0
    current = given or (plan.knob.value if plan.knob else usual)
    if not 0 < current <= _MAX_TILE:
        return None
    if plan.knob and calls.plan(current) is None:  # another argument sets the tile
        return None
    return Survey(calls, plan, host, current, usual)
