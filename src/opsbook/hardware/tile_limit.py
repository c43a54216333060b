"""How far a call's tile can grow. A plan's note and the panels' slider both take it from here.

A larger tile can fit where a smaller one does not, so no tile may be skipped. The limit is the end of a run of tiles
that fit: the run that holds the host's own tile or, if that tile does not fit, the nearest run below it.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..text.display import counted
from ..text.errors import NotModelled, Rejected
from .buffers import Finding
from .integers import round_down
from .plan import Plan, largest_tile_note

MOST_TILES = 4096  # that one walk tries, so that a plan shows itself at once
NOT_ABOVE_HOSTS = "Tiles larger than the host's were not searched, and some of them may fit."
_MEMORY_KINDS = ("ub_overflow", "buffer_overrun")


class Limit(NamedTuple):
    tile: int  # the last tile that was seen to fit, or 0 if none was
    # "found": the next tile does not fit. "none": larger tiles are cut to this one. "unknown": the walk was too long.
    end: str
    walked_down: bool = False  # the host's tile does not fit, so no tile above it was tried


def tile_errors(plan: Plan, host: Plan | None) -> list[Finding]:
    """The errors that count against a tile: all in the UB, and any other that the host's own plan does not have."""
    if plan.ok:
        return []
    excused = {found.code for found in host.findings if found.kind not in _MEMORY_KINDS} if host else set()
    return [found for found in plan.findings if found.severity == "error" and found.code not in excused]


def tile_fits(plan: Plan | None, host: Plan | None) -> bool:
    """A tile that is refused, or that is not checked, does not fit."""
    return plan is not None and not plan._unchecked and not tile_errors(plan, host)


def walk_to_limit(plan_at: Callable[[int], Plan | None], host: Plan | None, start: int, step: int, most: int) -> Limit:
    """Tries the multiples of `step` one by one from `start`, `most` of them at most."""
    start = max(step, round_down(start, step))
    if not tile_fits(plan_at(start), host):
        smaller = range(start - step, 0, -step)
        for tile in smaller[:most]:
            if tile_fits(plan_at(tile), host):
                return Limit(tile, "found", walked_down=True)
        return Limit(0, "unknown" if smaller[most:] else "found")

    last = start + most * step
    for tile in range(start + step, last + 1, step):
        plan = plan_at(tile)
        if plan is None or not tile_fits(plan, host):
            return Limit(tile - step, "found")
        if plan.knob and plan.knob.value < tile:
            return Limit(plan.knob.value, "none")
    return Limit(last, "unknown")


def limit_note(solve: Callable[..., Plan], arguments: Mapping[str, Any]) -> list[str]:
    """The note of the plan `solve(**arguments)` on its largest tile. A plan with no tile to choose has none."""

    def plan_at(tile: int | None) -> Plan | None:
        try:
            return solve(**{**arguments, "tile": tile})
        except (Rejected, NotModelled):
            return None

    knob, host = solve(**arguments).knob, plan_at(None)
    if knob is None:
        return []
    start = host.knob.value if host and host.knob else knob.value
    limit = walk_to_limit(plan_at, host, start, knob.step, MOST_TILES)
    reached = counted(limit.tile, knob.unit)
    if limit.end == "none":
        return [f"Any larger tile would have fitted: in this call, a tile is cut to {reached} at most."]
    if limit.end == "unknown" and limit.tile:
        return [f"Every tile from the host's up to {reached} would have fitted. Larger ones were not tried."]
    if limit.end == "unknown":
        return [f"None of the {MOST_TILES:,} tiles below the host's would have fitted. Smaller ones were not tried."]
    if not limit.tile:
        return ["Neither the host's tile nor any smaller one would have fitted."]
    note = largest_tile_note(limit.tile, knob.value, knob.unit)
    if knob.value >= limit.tile + knob.step and tile_fits(solve(**arguments), host):
        note += f" That fits too, but it lies past a gap: {limit.tile + knob.step:,} does not fit."
    elif limit.walked_down:
        note += f" {NOT_ABOVE_HOSTS}"
    return [note]
