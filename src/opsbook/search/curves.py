"""UB used and the number of tiles against the tile, as an occupancy calculator plots them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple

from ..hardware.buffers import Finding
from ..hardware.integers import largest, round_up
from ..hardware.plan import Plan
from ..ops.declaration import Interface
from ..text.display import PALETTE, TONES, Line, counted
from .rows import attempt

_SAMPLES = 24
_MAX_TILE = 2**26
_TOP, _HEIGHT = 30, 84  # of a plot's area, in pixels


class Slider(NamedTuple):
    value: int
    step: int
    top: int


class Curve(NamedTuple):
    html: str
    slider: Slider


def _memory_error(plan: Plan) -> Finding | None:
    errors = (found for found in plan.findings if found.severity == "error") if not plan.ok else ()
    return next((found for found in errors if found.kind in ("ub_overflow", "buffer_overrun")), None)


def _limit(at: Callable[[int], Plan | None], start: int, step: int) -> tuple[int | None, str]:
    """The largest tile that fits, if there is an end, and what stops the next."""

    def within_ub(tile: int) -> bool:
        return (plan := at(tile)) is not None and (plan.ub_used or 0) <= plan.ub_size

    top = start
    while within_ub(top):
        if (top := 4 * top) > _MAX_TILE:
            return None, "No tile outgrows the UB in this call."
    end = largest(within_ub, top, step)
    below = (
        tile for tile in range(end, max(0, end - 64 * step), -step) if (plan := at(tile)) and not _memory_error(plan)
    )
    if not (limit := next(below, 0)):
        return end or None, "No tile near the end of the UB fits."
    if (beyond := at(limit + step)) is None or (error := _memory_error(beyond)) is None:
        return limit, f"The limit is {limit:,}: a larger tile is refused."
    if error.buffer:
        return limit, f"The limit is {limit:,}: past it, the kernel overruns {error.buffer}."
    sizes = {str(buffer.name): buffer.copies * buffer.allocated for buffer in beyond.buffers}
    names = [name for name, size in sizes.items() if size == max(sizes.values())]
    share = f"{max(sizes.values()) / sum(sizes.values()):.0%}{' each' * (len(names) > 1)}"
    return limit, f"The limit is {limit:,}, where the UB is full. The most goes to {', '.join(names)}: {share}."


def _plot(
    title: str,
    heights: Mapping[int, float],
    failing: Sequence[int],
    slider: Slider,
    marks: Mapping[str, int],
    rule: float = 0,
) -> str:
    """`heights` and `rule` are fractions of the plot's height."""

    def x(tile: int) -> str:
        return f"{0.02 + 0.96 * tile / slider.top:.2%}"

    def y(height: float) -> str:
        return f"{_TOP + _HEIGHT * (1 - height):.1f}"

    def line(x1: str, y1: str, x2: str, y2: str, paint: str) -> str:
        return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" {paint}/>'

    def text(at: str, baseline: int, words: str, anchor: str = "start") -> str:
        return f'<text x="{at}" y="{baseline}" text-anchor="{anchor}" fill="currentColor">{escape(words)}</text>'

    points, dashed = sorted(heights.items()), 'stroke="currentColor" stroke-dasharray="3 3" opacity=".6"'
    parts = [text("0", 11, title), line("0", y(0), "100%", y(0), 'stroke="currentColor"')]
    parts += [line("0", y(rule), "100%", y(rule), f'stroke="{TONES["error"]}"')] if rule else []
    for (left, low), (right, high) in pairwise(points):
        parts.append(line(x(left), y(low), x(right), y(high), f'stroke="{PALETTE[0]}" stroke-width="2"'))
    parts += [f'<circle cx="{x(tile)}" cy="{y(heights[tile])}" r="2.5" fill="{TONES["error"]}"/>' for tile in failing]
    for baseline, (name, tile) in zip((_TOP + _HEIGHT + 13, _TOP - 4), marks.items(), strict=False):
        anchor = "start" if tile < 0.2 * slider.top else "end" if tile > 0.85 * slider.top else "middle"
        parts += [line(x(tile), y(0), x(tile), y(1), dashed), text(x(tile), baseline, f"{name} {tile:,}", anchor)]
    if slider.value in heights:
        ring = 'r="5" fill="none" stroke="currentColor" stroke-width="2"'
        parts.append(f'<circle cx="{x(slider.value)}" cy="{y(heights[slider.value])}" {ring}/>')
    size = f'font-size="11" style="flex:1 1 240px;min-width:0;height:{_TOP + _HEIGHT + 18}px"'
    return f'<svg role="img" aria-label="{escape(title)}" {size}>{"".join(parts)}</svg>'


def tile_curve(op: Interface, call: Mapping[str, Any], plan: Plan) -> Curve | None:
    """None for a function that has no number `tile`."""
    param = next((param for param in op.params if param.name == "tile"), None)
    if param is None or plan.load is None or not plan.load.tiles:
        return None

    @cache
    def at(tile: int | None) -> Plan | None:
        rest = {name: value for name, value in call.items() if name != "tile"}
        try:
            found = attempt(op.function, rest if tile is None else rest | {"tile": tile}).plan
        except ValueError:  # a reader's function need not survive a tile that they did not ask for
            return None
        return found if found and found.load else None

    host = None if param.required else at(None)
    usual = host.knob.value if host and host.knob else int(param.example) if param.example.isdecimal() else 0
    value = call.get("tile") or (plan.knob.value if plan.knob else usual)
    if type(value) is not int or not 0 < value <= _MAX_TILE or at(value) is None:
        return None
    step = plan.knob.step if plan.knob else next((2**k for k in range(12) if at(value + 2**k)), value)
    limit, sentence = _limit(at, round_up(usual or value, step), step)
    slider = Slider(value, step, round_up(max(value, usual, (limit or 2 * (usual or value)) * 5 // 4 + step), step))
    tiles = {round_up(slider.top * k // _SAMPLES, step) for k in range(_SAMPLES + 1)} | {step, value, usual, limit or 0}
    plans = {tile: found for tile in sorted(tiles - {0}) if (found := at(tile))}
    used = {tile: found.ub_used or 0 for tile, found in plans.items()}
    counts = {tile: found.load.tiles for tile, found in plans.items() if found.load}
    most, failing = max(*used.values(), plan.ub_size), [tile for tile, found in plans.items() if _memory_error(found)]
    marks = {name: tile for name, tile in (("upstream" if plan.knob else "default", usual), ("limit", limit)) if tile}
    fewest, span = min(counts.values()), math.log(max(counts.values()) / min(counts.values())) or 1
    plots = _plot(
        f"UB used: {used[value]:,} of {plan.ub_size:,} bytes (red line)",
        {tile: size / most for tile, size in used.items()},
        *(failing, slider, marks, plan.ub_size / most),
    ) + _plot(
        f"Tiles: {counts[value]:,} (log scale, {fewest:,} to {max(counts.values()):,})",
        {tile: 0.08 + 0.9 * math.log(count / fewest) / span for tile, count in counts.items()},
        *(failing, slider, marks),
    )
    size = counted(value, plan.knob.unit) if plan.knob else f"{value:,}"
    key = f"{size} (the ring), of 0 to {slider.top:,} left to right. {sentence} Red dots are sampled tiles that fail."
    return Curve(
        f'<div class="opsbook" style="font-size:13px;max-width:860px" data-slider="{",".join(map(str, slider))}">'
        f'<div style="display:flex;flex-wrap:wrap;gap:4px 20px">{plots}</div>{Line(key, "Tile").html()}</div>',
        slider,
    )
