"""UB used and the number of tiles against the tile, as an occupancy calculator plots them, and a slider's range."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..hardware.integers import round_up
from ..hardware.plan import Plan
from ..hardware.tile_limit import MOST_TILES, Limit, tile_errors, tile_fits, walk_to_limit
from ..ops.declaration import Interface
from ..text.display import Line, counted
from .curve_plots import TileAxis
from .effort import Effort
from .rows import Row, attempt, row_of
from .tile_scans import NumberScan, trial_of

_SAMPLES = 24
_MAX_TILE = 2**26
_MOST_OWN_TILES = 16_384  # a reader's tile moves in steps of 1, so its limit is a longer walk away
_MOST_STEPS = 120_000  # of dry runs


class Slider(NamedTuple):
    value: int
    step: int
    top: int


class Curve(NamedTuple):
    html: str
    slider: Slider


class _OutOfSteps(Exception):
    pass


class _Tiles:
    """One call, with one tile after another. The tile None is the host's own."""

    def __init__(self, op: Interface, call: Mapping[str, Any]) -> None:
        self._op = op
        self._call = {name: value for name, value in call.items() if name != "tile"}
        self.effort = Effort(most_calls=2 * _MOST_OWN_TILES, most_steps=_MOST_STEPS)
        self.rows: dict[int | None, Row] = {}

    def row(self, tile: int | None) -> Row:
        if tile not in self.rows:
            if self.effort.spent:
                raise _OutOfSteps
            arguments = self._call if tile is None else self._call | {"tile": tile}
            try:
                self.rows[tile] = attempt(self._op.function, arguments)
            except ValueError as error:  # a reader's function need not survive a tile that they did not ask for
                self.rows[tile] = Row(arguments, "refused", None, str(error))
            self.effort.charge(self.rows[tile])
        return self.rows[tile]

    def plan(self, tile: int | None) -> Plan | None:
        return self.row(tile).plan


def _step_taken(tiles: _Tiles, start: int) -> int:
    """The least power of two that a reader's function lets its tile grow by."""
    with suppress(_OutOfSteps):
        for power in range(12):
            if tiles.plan(start + 2**power):
                return 2**power
        return start
    return 1


def _large_fitting_tile(tiles: _Tiles, host: Plan | None, start: int, plan: Plan) -> int:
    """Where the slider should end, when the walk to the limit does not show that. 0 if no tile is seen to fit."""
    scan = NumberScan(start, plan)
    with suppress(_OutOfSteps):
        for tile in scan.large_usable_tile():
            found = tiles.plan(tile)
            scan.seen[tile] = trial_of(tile, found, tile_fits(found, host))
    return max((tile for tile, trial in scan.seen.items() if trial.usable and tile <= _MAX_TILE), default=0)


def _what_stops(row: Row, host: Plan | None) -> str:
    """The end of a sentence on the limit. `row` is of the next tile."""
    if row.plan is None:
        return f": the next tile crashes. {row.crash.message}" if row.crash else ": the next tile is refused."
    errors = tile_errors(row.plan, host)
    if not errors:
        return ": the next tile is not checked."
    if errors[0].kind == "buffer_overrun":
        return f": past it, the kernel overruns {errors[0].buffer}."
    if errors[0].kind != "ub_overflow":
        return f": the next tile fails. {errors[0].message}"
    sizes = {str(buffer.name): buffer.copies * buffer.allocated for buffer in row.plan.buffers}
    most = max(sizes.values())
    names = [name for name, size in sizes.items() if size == most]
    each = " each" if len(names) > 1 else ""
    return f", where the UB is full. The most goes to {', '.join(names)}: {most / sum(sizes.values()):.0%}{each}."


def _size(tile: int, plan: Plan) -> str:
    return counted(tile, plan.knob.unit) if plan.knob else f"{tile:,}"


def _limit_sentence(tiles: _Tiles, host: Plan | None, plan: Plan, limit: Limit, step: int, fitting: int) -> str:
    """It says what the plan's own note does. `fitting` is the largest tile that was seen to fit."""
    reached = _size(limit.tile, plan)
    if limit.end == "none":
        return f"Any larger tile fits: in this call, a tile is cut to {reached} at most."
    if limit.end == "found" and limit.tile:
        return f"The limit is {reached}{_what_stops(tiles.row(limit.tile + step), host)}"
    if limit.end == "found":
        return "Neither the host's tile nor any smaller one is known to fit."
    sentence = "The limit was not found, as there are too many tiles to try."
    if limit.tile:
        sentence += f" Every tile from the host's up to {reached} fits."
    if fitting > limit.tile:
        sentence += f" A tile of {_size(fitting, plan)} fits, but not every smaller one was tried."
    return sentence


def _plots(plans: Mapping[int, Plan], axis: TileAxis) -> str:
    """Only tiles that are checked are drawn."""
    used = {tile: plan.ub_used or 0 for tile, plan in plans.items() if plan.load and plan.load.tiles}
    counts = {tile: plan.load.tiles for tile, plan in plans.items() if plan.load and plan.load.tiles}
    if not counts:
        return ""
    ub_size = next(iter(plans.values())).ub_size
    highest = max(*used.values(), ub_size)
    now = f"{used[axis.current]:,}" if axis.current in used else "an unknown part"
    memory = axis.plot(
        f"UB used: {now} of {ub_size:,} bytes (red line)",
        {tile: size / highest for tile, size in used.items()},
        red_line=ub_size / highest,
    )
    fewest, most = min(counts.values()), max(counts.values())
    span = math.log(most / fewest) or 1
    now = f"{counts[axis.current]:,}" if axis.current in counts else "unknown"
    number = axis.plot(
        f"Tiles: {now} (log scale, {fewest:,} to {most:,})",
        {tile: 0.08 + 0.9 * math.log(count / fewest) / span for tile, count in counts.items()},
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:4px 20px">{memory}{number}</div>'


def _sampled(tiles: _Tiles, slider: Slider, landmarks: list[int]) -> dict[int, Plan]:
    """Evenly spaced tiles, as many as there are steps for. Large ones come first: they cost a dry run the least."""
    spaced = [round_up(slider.top * part // _SAMPLES, slider.step) for part in range(_SAMPLES, 0, -1)]
    plans = {}
    for tile in [*landmarks, *spaced, slider.step]:
        with suppress(_OutOfSteps):
            if 0 < tile <= slider.top and (plan := tiles.plan(tile)):
                plans[tile] = plan
    return plans


def tile_curve(op: Interface, call: Mapping[str, Any], plan: Plan) -> Curve | None:
    """The curve beside `plan`, which is the plan of `call`. None for a function that has no number `tile`."""
    param = next((param for param in op.params if param.name == "tile"), None)
    if param is None or 0 in plan.view:
        return None
    tiles = _Tiles(op, call)
    tiles.rows[call.get("tile") if type(call.get("tile")) is int else None] = row_of(plan, dict(call))
    host = None if param.required else tiles.plan(None)
    default = int(param.example) if param.example.isdecimal() else 0
    usual = host.knob.value if host and host.knob else default
    value = call.get("tile") or (plan.knob.value if plan.knob else usual)
    if type(value) is not int or not 0 < value <= _MAX_TILE:
        return None
    if plan.knob and tiles.plan(value) is None:  # another argument sets the tile
        return None
    tiles.rows.setdefault(value, row_of(plan, dict(call)))
    start = usual or value
    step = plan.knob.step if plan.knob else _step_taken(tiles, start)

    def sample_up_to(reach: int, landmarks: list[int]) -> tuple[Slider, dict[int, Plan]]:
        top = round_up(max(value, usual, (reach or 2 * start) * 5 // 4 + step), step)
        slider = Slider(value, step, top)
        return slider, _sampled(tiles, slider, [value, usual, *landmarks])

    # A dry run may have no steps for the whole walk, so the picture is drawn first.
    fitting = _large_fitting_tile(tiles, host, start, plan) if plan.own else 0
    if plan.steps:
        sample_up_to(fitting, [])
    try:
        limit = walk_to_limit(tiles.plan, host, start, step, _MOST_OWN_TILES if plan.own else MOST_TILES)
    except _OutOfSteps:
        limit = Limit(0, "unknown")
    slider, plans = sample_up_to(max(limit.tile, fitting), [limit.tile, limit.tile + step, fitting])

    marks = {}
    if usual:
        marks["default" if plan.own else "upstream"] = usual
    if limit.end == "found" and limit.tile:
        marks["limit"] = limit.tile
    failing = {tile for tile, found in plans.items() if tile_errors(found, host)}
    plots = _plots(plans, TileAxis(slider.top, value, failing, marks))
    sentence = _limit_sentence(tiles, host, plan, limit, step, fitting)
    key = f"{_size(value, plan)}, of 0 to {slider.top:,} from left to right. {sentence}"
    if plots:
        key += " The plots show a sample of the tiles: a ring for this one, and a red dot for each that fails."
    numbers = ",".join(map(str, slider))
    style = "font-size:13px;max-width:860px"
    html = f'<div class="opsbook" style="{style}" data-slider="{numbers}">{plots}{Line(key, "Tile").html()}</div>'
    return Curve(html, slider)
