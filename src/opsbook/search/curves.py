"""UB used and the number of tiles against the tile, as an occupancy calculator plots them, and a slider's range."""

import math
from collections.abc import Mapping
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple

from ..hardware.plan import Plan
from ..hardware.tile_limit import NOT_ABOVE_HOSTS, tile_errors, tile_fits
from ..ops.declaration import Interface
from ..text.display import PALETTE, TONES, Line, counted
from .rows import Row
from .tile_survey import Survey, survey_of

_TOP, _HEIGHT = 30, 84  # of the plot's area, in pixels
_BELOW, _ABOVE = _TOP + _HEIGHT + 13, _TOP - 4  # baselines for a mark's label
_DASHED = 'stroke="currentColor" stroke-dasharray="3 3" opacity=".6"'


class Slider(NamedTuple):
    value: int
    step: int
    top: int


class Curve(NamedTuple):
    html: str
    slider: Slider


def _size(tile: int, plan: Plan) -> str:
    return counted(tile, plan.knob.unit) if plan.knob else f"{tile:,}"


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
    sizes = {str(buffer.name): buffer._total for buffer in row.plan.buffers}
    most = max(sizes.values())
    names = [name for name, size in sizes.items() if size == most]
    each = " each" if len(names) > 1 else ""
    return f", where the UB is full. The most goes to {', '.join(names)}: {most / sum(sizes.values()):.0%}{each}."


def _limit_sentence(survey: Survey) -> str:
    """It says what the plan's own note does."""
    limit = survey.limit
    reached = _size(limit.tile, survey.plan)
    if limit.end == "none":
        return f"Any larger tile fits: in this call, a tile is cut to {reached} at most."
    if limit.end == "found" and limit.tile and survey.past_limit:
        sentence = f"The limit is {reached}{_what_stops(survey.past_limit, survey.host)}"
        return f"{sentence} {NOT_ABOVE_HOSTS}" if limit.walked_down else sentence
    if limit.end == "found":
        return "Neither the host's tile nor any smaller one is known to fit."
    sentence = "The limit was not found, as there are too many tiles to try."
    if limit.tile:
        sentence += f" Every tile from the host's up to {reached} fits."
    if survey.large_tile > limit.tile and tile_fits(survey.plans.get(survey.large_tile), survey.host):
        sentence += f" A tile of {_size(survey.large_tile, survey.plan)} fits, but not every smaller one was tried."
    return sentence


def _y(height: float) -> str:
    return f"{_TOP + _HEIGHT * (1 - height):.1f}"


def _line(x1: str, y1: str, x2: str, y2: str, paint: str) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" {paint}/>'


def _text(x: str, baseline: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{baseline}" text-anchor="{anchor}" fill="currentColor">{escape(words)}</text>'


def _x(tile: int, survey: Survey) -> str:
    return f"{0.02 + 0.96 * tile / survey.top:.2%}"


def _mark(name: str, tile: int, baseline: int, survey: Survey) -> str:
    """A dashed line, with a label that stays inside the plot."""
    anchor = "middle"
    if tile < 0.2 * survey.top:
        anchor = "start"
    elif tile > 0.85 * survey.top:
        anchor = "end"
    x = _x(tile, survey)
    return _line(x, _y(0), x, _y(1), _DASHED) + _text(x, baseline, f"{name} {tile:,}", anchor)


def _plot(survey: Survey, title: str, heights: Mapping[int, float], red_line: float | None = None) -> str:
    """SVG that stretches to its panel's width. `heights`, by tile, and `red_line` are fractions of its height."""
    parts = [_text("0", 11, title), _line("0", _y(0), "100%", _y(0), 'stroke="currentColor"')]
    if red_line is not None:
        parts.append(_line("0", _y(red_line), "100%", _y(red_line), f'stroke="{TONES["error"]}"'))

    points = {tile: (_x(tile, survey), _y(heights[tile])) for tile in sorted(heights)}
    for left, right in pairwise(points.values()):
        parts.append(_line(*left, *right, f'stroke="{PALETTE[0]}" stroke-width="2"'))
    for tile, (x, y) in points.items():
        if tile_errors(survey.plans[tile], survey.host):
            parts.append(f'<circle cx="{x}" cy="{y}" r="2.5" fill="{TONES["error"]}"/>')
        if tile == survey.current:
            parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="none" stroke="currentColor" stroke-width="2"/>')

    if survey.usual:
        parts.append(_mark("default" if survey.plan.own else "upstream", survey.usual, _BELOW, survey))
    if survey.limit.end == "found" and survey.limit.tile:
        parts.append(_mark("limit", survey.limit.tile, _ABOVE if survey.usual else _BELOW, survey))
    size = f'font-size="11" style="flex:1 1 240px;min-width:0;height:{_TOP + _HEIGHT + 18}px"'
    return f'<svg role="img" aria-label="{escape(title)}" {size}>{"".join(parts)}</svg>'


def _memory_plot(survey: Survey) -> str:
    used = {tile: plan.ub_used for tile, plan in survey.plans.items() if plan.ub_used is not None}
    if not used:
        return ""
    ub_size = survey.plan.ub_size
    highest = max(*used.values(), ub_size)
    now = f"{used[survey.current]:,}" if survey.current in used else "an unknown part"
    heights = {tile: size / highest for tile, size in used.items()}
    return _plot(survey, f"UB used: {now} of {ub_size:,} bytes (red line)", heights, red_line=ub_size / highest)


def _count_plot(survey: Survey) -> str:
    counts = {tile: plan.load.tiles for tile, plan in survey.plans.items() if plan.load and plan.load.tiles}
    if not counts:
        return ""
    fewest, most = min(counts.values()), max(counts.values())
    span = math.log(most / fewest) or 1
    now = f"{counts[survey.current]:,}" if survey.current in counts else "unknown"
    heights = {tile: 0.08 + 0.9 * math.log(count / fewest) / span for tile, count in counts.items()}
    return _plot(survey, f"Tiles: {now} (log scale, {fewest:,} to {most:,})", heights)


def tile_curve(op: Interface, call: Mapping[str, Any], plan: Plan) -> Curve | None:
    """The curve beside `plan`, which is the plan of `call`. None where there is no tile to slide."""
    survey = survey_of(op, call, plan)
    if survey is None:
        return None
    plots = _memory_plot(survey) + _count_plot(survey)
    key = f"{_size(survey.current, plan)}, on a scale from 0 to {survey.top:,}. {_limit_sentence(survey)}"
    if plots:
        key += " The plots show a sample of the tiles: a ring for this one, and a red dot for each that fails."
        plots = f'<div style="display:flex;flex-wrap:wrap;gap:4px 20px">{plots}</div>'
    if unchecked := sum(1 for sample in survey.plans.values() if sample._unchecked):
        key += f" Of the {len(survey.plans)} tiles in the sample, {unchecked} could not be checked whole."
    slider = Slider(survey.current, survey.step, survey.top)
    numbers = ",".join(map(str, slider))
    style = "font-size:13px;max-width:860px"
    html = f'<div class="opsbook" style="{style}" data-slider="{numbers}">{plots}{Line(key, "Tile").html()}</div>'
    return Curve(html, slider)
