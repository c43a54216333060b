"""One call, with one tile after another: where its limit is, and a sample of the tiles around that."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..hardware.integers import round_up
from ..hardware.plan import Plan
from ..hardware.tile_limit import MOST_TILES, Limit, tile_fits, walk_to_limit
from ..ops.declaration import Interface
from .effort import Effort
from .rows import Row, attempt, row_of
from .tile_scans import NumberScan, trial_of

_SAMPLES = 24
_MAX_TILE = 2**26
_MOST_OWN_TILES = 16_384  # a reader's tile moves in steps of 1, so its limit is a longer walk away
_MOST_STEPS = 120_000  # of dry runs


class _OutOfSteps(Exception):
    pass


class _Calls:
    """The call with any tile, each made once, for as long as there are steps. The tile None is the host's own."""

    def __init__(self, op: Interface, call: Mapping[str, Any]) -> None:
        self._op = op
        self._call = {name: value for name, value in call.items() if name != "tile"}
        self._effort = Effort(most_calls=2 * _MOST_OWN_TILES, most_steps=_MOST_STEPS)
        self.rows: dict[int | None, Row] = {}

    def attempt(self, tile: int | None) -> Row:
        """Makes the call afresh, and does not keep it."""
        if self._effort.spent:
            raise _OutOfSteps
        arguments = self._call if tile is None else self._call | {"tile": tile}
        try:
            row = attempt(self._op.function, arguments)
        except ValueError as error:  # a reader's function need not survive a tile that they did not ask for
            row = Row(arguments, "refused", None, str(error))
        self._effort.charge(row)
        return row

    def plan(self, tile: int | None) -> Plan | None:
        if tile not in self.rows:
            self.rows[tile] = self.attempt(tile)
        return self.rows[tile].plan


class Survey:
    """`plan` is the call's own, `current` its tile, and `usual` the host's tile, or 0 if there is none."""

    def __init__(self, calls: _Calls, plan: Plan, host: Plan | None, current: int, usual: int) -> None:
        self._calls, self.plan, self.host, self.current, self.usual = calls, plan, host, current, usual
        self._start = usual or current
        self.step = plan.knob.step if plan.knob else self._step_taken()
        # A reader's function may be too slow to walk to its limit, so a quick search comes first, and its picture.
        self.large_tile = self._large_fitting_tile() if plan.own else 0
        self.top = self._top_for(self.large_tile)
        if plan.steps:
            self._sample([])
        self.past_limit: Row | None = None  # the tile that ends the run
        self.limit = self._walk()
        self.top = self._top_for(max(self.limit.tile, self.large_tile))
        self.plans = self._sample([self.limit.tile, self.limit.tile + self.step, self.large_tile])

    def _step_taken(self) -> int:
        """The least power of two that a reader's function lets its tile grow by."""
        try:
            return next((2**power for power in range(12) if self._calls.plan(self._start + 2**power)), self._start)
        except _OutOfSteps:
            return 1

    def _large_fitting_tile(self) -> int:
        """0 if no tile is seen to fit."""
        scan = NumberScan(self._start, self.plan)
        with suppress(_OutOfSteps):
            for tile in scan.near_the_largest():
                plan = self._calls.plan(tile)
                scan.seen[tile] = trial_of(tile, plan, tile_fits(plan, self.host))
        return min(scan.largest, _MAX_TILE)

    def _top_for(self, reach: int) -> int:
        """The slider goes a quarter past `reach`."""
        past = (reach or 2 * self._start) * 5 // 4 + self.step
        return round_up(max(self.current, self.usual, past), self.step)

    def _walk(self) -> Limit:
        def plan_at(tile: int) -> Plan | None:
            row = self._calls.rows.get(tile) or self._calls.attempt(tile)  # thousands of plans are too many to keep
            if not tile_fits(row.plan, self.host):
                self.past_limit = row
            return row.plan

        most = _MOST_OWN_TILES if self.plan.own else MOST_TILES
        try:
            return walk_to_limit(plan_at, self.host, self._start, self.step, most)
        except _OutOfSteps:
            return Limit(0, "unknown")

    def _sample(self, landmarks: list[int]) -> dict[int, Plan]:
        """Evenly spaced tiles, as many as there are steps for. Large ones come first: they cost a dry run the least."""
        spaced = [round_up(self.top * part // _SAMPLES, self.step) for part in range(_SAMPLES, 0, -1)]
        plans = {}
        for tile in [self.current, self.usual, *landmarks, *spaced, self.step]:
            with suppress(_OutOfSteps):
                if 0 < tile <= self.top and (plan := self._calls.plan(tile)):
                    plans[tile] = plan
        return plans


def survey_of(op: Interface, call: Mapping[str, Any], plan: Plan) -> Survey | None:
    """`plan` is the plan of `call`. None for a function that has no number `tile`, and for an empty tensor."""
    param = next((param for param in op.params if param.name == "tile"), None)
    given = call.get("tile")
    if param is None or 0 in plan.view or not (given is None or type(given) is int):
        return None
    calls = _Calls(op, call)
    calls.rows[given] = row_of(plan, dict(call))
    host = None if param.required else calls.plan(None)
    default = int(param.example) if param.example.isdecimal() else 0
    usual = host.knob.value if host and host.knob else default
    current = given or (plan.knob.value if plan.knob else usual)
    if not 0 < current <= _MAX_TILE:
        return None
    if plan.knob and calls.plan(current) is None:  # another argument sets the tile
        return None
    calls.rows.setdefault(current, calls.rows[given])
    if default and host:
        calls.rows.setdefault(default, calls.rows[None])
    return Survey(calls, plan, host, current, usual)
