"""A numeric panel's picture, as SVG.

The site draws some 200 of these ahead. matplotlib, which draws the chapters' few figures, would take a tenth of a
second for each, and this takes a few milliseconds. The picture is narrow, so that its type stays legible on a phone.
"""

import base64
import math
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..numerics.formats import Array
from ..ops.error_panel import BLACK, Axis, CellKind, Graph, Map, Series
from .points import Points, power_label

# In the picture's own pixels.
_WIDTH, _LEFT, _RIGHT = 480, 84, 466
_TITLE, _UNDER_AXIS, _LEGEND_ROW = 36, 50, 24  # heights
_TALL, _SHORT = 240, 140  # the height of a graph's frame
_LANE = 24  # the height of a strip, above or below a graph, for the values that its axis cannot hold
_MAP_SIDE = 360
_LETTER = 7.5  # the width of one, on average
_SHOWN_WIDTH = 540  # on a screen that has the room
_FEW = 600  # points in a graph, which then get large dots
_GRID_COLOUR, _LANE_COLOUR = "#E3E3E3", "#F3F3F3"
_DASHED = 'stroke-dasharray="5 5"'
_CROSS = "m-4 -4l8 8m0 -8l-8 8"
_RING = "m-10 0a10 10 0 1 0 20 0a10 10 0 1 0 -20 0"
_LOG_BASES = {"log2": 2, "log10": 10}
_MARGIN = 0.05  # of the span, at each end


class Ruler:
    """An axis, laid between two pixels. It is made from all the values to be drawn, so it cannot clip one."""

    def __init__(self, axis: Axis, values: Sequence[Array], start: float, end: float) -> None:
        self.axis, self.start, self.end = axis, start, end
        self.base = _LOG_BASES.get(axis.scale)
        every = np.concatenate([axis.includes, *values])
        low, high = self._scaled(np.array([every.min(), every.max()])) if every.size else (0, 0)
        margin = _MARGIN * (high - low) if high > low else 1
        self.low, self.high = low - margin, high + margin
        if self.base and self.high - self.low < 2:  # reach two powers, so that there are two ticks
            self.low, self.high = math.floor(self.low), math.ceil(self.high)

    def _scaled(self, values: Any) -> Any:
        if self.base:
            return np.log(values) / math.log(self.base)
        if self.axis.scale == "squeezed":
            return np.arcsinh(2 * values)
        return values

    def pixels(self, values: Any) -> Any:
        share = (self._scaled(values) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """The pixel and the label of each."""
        values = list(self.axis.ticks)
        if not values:
            most = 7 if abs(self.end - self.start) > 200 else 5
            locator = MaxNLocator(most, steps=[1, 2, 4, 5, 10], integer=bool(self.base))
            steps = locator.tick_values(self.low, self.high)
            values = [float(self.base) ** step for step in steps] if self.base else list(steps)
        shown = [value for value in values if self.low <= self._scaled(value) <= self.high]
        return [(self.pixels(value), self._label(value)) for value in shown]

    def _label(self, value: float) -> str:
        if self.base:
            return power_label(value, self.base)
        if self.axis.scale == "squeezed" and value >= 10_000:
            return power_label(value, 10)
        return f"{value + 0:.5g}".replace("-", "−")  # adding 0 turns -0 into 0


class _Drawing(NamedTuple):
    svg: str
    bottom: float


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def _path(steps: str, colour: str, width: float = 1, more: str = "") -> str:
    return f'<path d="{steps}" stroke="{colour}" stroke-width="{width}" fill="none" {more}/>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def _titles(title: str, xlabel: str, ylabel: str, top: float, bottom: float) -> str:
    """The words around a frame that reaches from `top` to `bottom`."""
    return (
        _text(8, top - 14, title, "start", 'font-weight="bold"')
        + _text((_LEFT + _RIGHT) / 2, bottom + 40, xlabel)
        + _text(-(top + bottom) / 2, 18, ylabel, more='transform="rotate(-90)"')
    )


def _stamps(x: Array, y: Array, shape: str, apart: int) -> str:
    """`shape` once in each square of `apart` pixels that holds a point, so that no point is left uncovered."""
    columns, rows = np.rint(x / apart).astype(np.intp), np.rint(y / apart).astype(np.intp)
    filled = np.zeros((columns.max() + 1, rows.max() + 1), bool)
    filled[columns, rows] = True
    return "".join(f"M{column} {row}{shape}" for column, row in (np.argwhere(filled) * apart).tolist())


def _line(x: Array, y: Array) -> str:
    """The points joined up, less those in the middle of a level stretch."""
    needed = np.ones(x.size, bool)
    needed[1:-1] = (y[1:-1] != y[:-2]) | (y[1:-1] != y[2:])
    return "M" + "L".join(f"{across:.1f} {up:.1f}" for across, up in zip(x[needed], y[needed], strict=True))


def _marks(series: Series, x: Array, y: Array, crowded: bool = False) -> str:
    """A series' marks, at these pixels."""
    if series.mark == "line":
        return _path(_line(x, y), series.colour, 2)
    if series.mark == "dashes":
        return _path(_line(x, y), series.colour, 1.2, _DASHED)
    if series.mark == "cross":
        return _path(_stamps(x, y, _CROSS, 1), series.colour, 2.5)
    if series.mark == "ring":
        return _path(_stamps(x, y, _RING, 1), series.colour, 1.4)
    # A dot is a line of no length, with round ends.
    if crowded:
        return _path(_stamps(x, y, "h0", 2), series.colour, 3.5)
    return _path(_stamps(x, y, "h0", 1), series.colour, 6)


def _frame(across: Ruler, up: Ruler, top: float, bottom: float) -> str:
    parts = []
    for x, label in across.ticks():
        parts += [_path(f"M{x:.0f} {top}V{bottom}", _GRID_COLOUR), _text(x, bottom + 19, label)]
    for y, label in up.ticks():
        parts += [_path(f"M{_LEFT} {y:.0f}H{_RIGHT}", _GRID_COLOUR), _text(_LEFT - 7, y + 5, label, "end")]
    parts.append(_path(f"M{_LEFT} {top}V{bottom}H{_RIGHT}", BLACK))
    return "".join(parts)


def _lane(values: Array, top: float) -> str:
    """A grey strip, named for the values that it holds, if there are any."""
    if not values.size:
        return ""
    names = {"NaN": np.isnan(values), "Inf": values == np.inf, "−Inf": values == -np.inf, "exactly 0": values == 0}
    label = ", ".join(name for name, found in names.items() if found.any())
    return _box(_LEFT, top, _RIGHT - _LEFT, _LANE, _LANE_COLOUR) + _text(_LEFT - 7, top + 17, label, "end")


def _graph(graph: Graph, top: float) -> _Drawing:
    xlog, ylog = _LOG_BASES.get(graph.x.scale), _LOG_BASES.get(graph.y.scale)
    every = [Points.of(series.x, series.y, xlog, ylog) for series in graph.series]
    if not all(points.placed.all() for points in every):
        raise ValueError(f"a point of {graph.title!r} has no place along its x axis")
    above = np.concatenate([points.y[points.above] for points in every])
    below = np.concatenate([points.y[points.below] for points in every])
    inner_top = top + _LANE if above.size else top
    inner_bottom = inner_top + (_SHORT if graph.short else _TALL)
    bottom = inner_bottom + _LANE if below.size else inner_bottom

    heights = [points.y[points.inside] for points in every]
    if graph.limit:
        heights.append(np.array([graph.limit.height]))
    across = Ruler(graph.x, [points.x for points in every], _LEFT, _RIGHT)
    up = Ruler(graph.y, heights, inner_bottom, inner_top)
    parts = [_lane(above, top), _lane(below, inner_bottom), _frame(across, up, top, bottom)]
    parts.append(_titles(graph.title, graph.x.label, graph.y.label, top, bottom))

    crowded = sum(np.size(series.x) for series in graph.series if series.mark == "dot") > _FEW
    for number, (series, points) in enumerate(zip(graph.series, every, strict=True)):
        if not points.x.size:
            continue
        y = np.full(points.y.size, top + _LANE / 2)
        y[points.inside] = up.pixels(points.y[points.inside])
        y[points.below] = inner_bottom + (16 if number % 2 else 8)  # two rows, so that one's zeros hide no other's
        parts.append(_marks(series, across.pixels(points.x), y, crowded))
    if graph.limit:
        level = up.pixels(graph.limit.height)
        parts.append(_path(f"M{_LEFT} {level:.0f}H{_RIGHT}", BLACK, 1.2, _DASHED))
    return _Drawing("".join(parts), bottom + _UNDER_AXIS)


def _cell(kind: CellKind, x: float, y: float, side: float) -> str:
    square = _box(x, y, side - 1, side - 1, kind.colour)
    if not kind.crossed:
        return square
    return square + _path(f"M{x + (side - 1) / 2} {y + (side - 1) / 2}{_CROSS}", BLACK, 1.2)


def _map(picture: Map) -> _Drawing:
    side = _MAP_SIDE // len(picture.ticks)
    bottom = _TITLE + side * len(picture.ticks)
    parts = [_titles(picture.title, picture.xlabel, picture.ylabel, _TITLE, bottom)]
    for row, kinds in enumerate(picture.cells.tolist()):
        for column, kind in enumerate(kinds):
            parts.append(_cell(picture.kinds[kind], _LEFT + side * column, bottom - side * (row + 1), side))
    for number, label in enumerate(picture.ticks):
        if label:
            middle = side * (number + 0.5)
            parts.append(_text(_LEFT + middle, bottom + 18, label, more='font-size="13"'))
            parts.append(_text(_LEFT - 7, bottom - middle + 5, label, "end", 'font-size="13"'))
    return _Drawing("".join(parts), bottom + _UNDER_AXIS)


def _legend(entries: Sequence[Series | CellKind], top: float) -> _Drawing:
    """Each label once, after its mark, in as many rows as that takes."""
    parts = []
    x, y = 8.0, top + _LEGEND_ROW / 2
    for label, entry in {entry.label: entry for entry in entries}.items():
        width = 40 + _LETTER * len(label)
        if x + width > _WIDTH:
            x, y = 8, y + _LEGEND_ROW
        if isinstance(entry, CellKind):
            parts.append(_cell(entry, x + 2, y - 9, 19))
        else:
            along = np.array([x, x + 20] if entry.mark in ("line", "dashes") else [x + 10])
            parts.append(_marks(entry, along, np.full(along.size, y)))
        parts.append(_text(x + 26, y + 5, label, "start"))
        x += width
    return _Drawing("".join(parts), y + _LEGEND_ROW)


def _graphs(graphs: Sequence[Graph]) -> _Drawing:
    drawn = _Drawing("", 0)
    for graph in graphs:
        below = _graph(graph, drawn.bottom + _TITLE)
        drawn = _Drawing(drawn.svg + below.svg, below.bottom)
    return drawn


def image_tag(picture: Sequence[Graph] | Map) -> str:
    """An `img` that holds the picture. Its text is only the title, since a caption follows it."""
    entries: list[Series | CellKind]
    if isinstance(picture, Map):
        title, drawn = picture.title, _map(picture)
        entries = [picture.kinds[kind] for kind in np.unique(picture.cells)]
    else:
        title, drawn = ". ".join(graph.title for graph in picture), _graphs(picture)
        entries = [series for graph in picture for series in graph.series if np.size(series.x)]
        entries += [Series(graph.limit.label, [], [], BLACK, "dashes") for graph in picture if graph.limit]
    legend = _legend(entries, drawn.bottom)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {legend.bottom:.0f}" stroke-linecap="round" '
        f'font-family="Helvetica,Arial,sans-serif" font-size="15">'
        f"{_box(0, 0, _WIDTH, legend.bottom, '#fff')}{drawn.svg}{legend.svg}</svg>"
    )
    size = f'width="{_SHOWN_WIDTH}" height="{legend.bottom * _SHOWN_WIDTH / _WIDTH:.0f}"'
    data = base64.b64encode(svg.encode()).decode()
    return (
        f'<img alt="{escape(title)}" {size} style="max-width:100%;height:auto" src="data:image/svg+xml;base64,{data}">'
    )
