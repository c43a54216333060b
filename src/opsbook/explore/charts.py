"""A numeric panel's figure, as SVG. The site has hundreds, and matplotlib takes a tenth of a second for each."""

import base64
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..numerics.formats import Array
from ..ops.error_panel import Chart
from .points import SERIES_COLOURS, Points, power_label

_WIDTH, _HEIGHT = 620, 396
_LEFT, _RIGHT, _GAP = 84, 604, 26
_EDGE = 16  # pixels at the top or the bottom, for the values that the axis cannot hold
_FEW = 400  # dots, which are then drawn large and hollow


@dataclass(frozen=True)
class _Scale:
    base: int | None
    squeezed: bool = False

    def __call__(self, values: Any) -> Any:
        return np.log(values) / math.log(self.base) if self.base else np.arcsinh(values) if self.squeezed else values


@dataclass(frozen=True)
class _Axis:
    """It is made from all the values, so that it cannot clip one."""

    scale: _Scale
    values: Array
    start: float  # in pixels
    end: float

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.scale(self.values.min()), self.scale(self.values.max())
        margin = 0.05 * (high - low) or (1 if self.scale.base else 0.05 * abs(high) or 1)
        low, high = low - margin, high + margin
        return (math.floor(low), math.ceil(high)) if self.scale.base and high - low < 2 else (low, high)

    def pixels(self, values: Any) -> Any:
        if not self.values.size:
            return values  # there are none
        low, high = self.span
        return self.start + (self.scale(values) - low) / (high - low) * (self.end - self.start)

    def ticks(self) -> Iterator[tuple[float, str]]:
        if not self.values.size:
            return
        base, (low, high) = self.scale.base, self.span
        locator = MaxNLocator(max(4, int(abs(self.end - self.start) / 75) + 2), steps=[1, 2, 5, 10], integer=bool(base))
        steps = locator.tick_values(low, high)
        values = (
            [-10, -1, 0, 1, 10, 100] if self.scale.squeezed else [float(base) ** k for k in steps] if base else steps
        )
        for value in values:
            if low <= self.scale(value) <= high:
                yield self.pixels(value), power_label(value, base) if base else f"{value + 0:.6g}".replace("-", "−")


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(words)}</text>'


def _path(steps: str, colour: str, width: float = 1, more: str = "") -> str:
    return f'<path d="{steps}" stroke="{colour}" stroke-width="{width}" fill="none" {more}/>'


def _marks(x: Array, y: Array, shape: str, apart: int) -> str:
    """One mark for each cell of `apart` pixels that holds a point: so no point is left uncovered."""
    columns, rows = (np.rint(at / apart).astype(np.intp) for at in (x, y))
    filled = np.zeros((_WIDTH // apart + 1, _HEIGHT // apart + 1), bool)
    filled[columns, rows] = True
    return "".join(f"M{column} {row}{shape}" for column, row in (np.argwhere(filled) * apart).tolist())


def _ring(radius: int) -> str:
    return f"m-{radius} 0a{radius} {radius} 0 1 0 {2 * radius} 0a{radius} {radius} 0 1 0 -{2 * radius} 0"


def _look(chart: Chart, number: int, x: Array, y: Array, many: bool) -> str:
    colour = SERIES_COLOURS[number % len(SERIES_COLOURS)]
    if not chart.dots:
        moves = np.where(np.isnan(np.append(np.nan, y[:-1])), "M", "L")
        steps = "".join(f"{move}{a:.1f} {b:.1f}h0" for move, a, b in zip(moves, x, y, strict=True) if not np.isnan(b))
        return _path(steps, colour, 2.5, 'stroke-dasharray="7 7"' * (number % 2))
    if many:
        return _path(_marks(x, y, "h0", 2), colour, 3.5)
    return _path(_marks(x, y, "m-3 -3h6v6h-6z" if number % 2 else _ring(5), 1), colour, 1.4)


def _series(
    chart: Chart, number: int, points: Points, across: _Axis, up: _Axis, edges: Sequence[float]
) -> Iterator[str]:
    inside, colour = points.inside, SERIES_COLOURS[number % len(SERIES_COLOURS)]
    x, y = np.full((2, inside.size), np.nan)
    x[inside], y[inside] = across.pixels(points.x[inside]), up.pixels(points.y[inside])
    drawn = inside if chart.dots else slice(None)
    yield _look(chart, number, x[drawn], y[drawn], inside.size > _FEW)
    for chosen, edge, sign in zip(
        (points.above, points.below), edges, ("m-3 -3l6 6m0 -6l-6 6", "m-3 -2h6l-3 5z"), strict=True
    ):
        if chosen.any():
            along = across.pixels(points.x[chosen])
            yield _path(_marks(along, np.full(along.size, edge + 4 * (number % 2)), sign, 2), colour, 1.4)
    if chart.errors and (at := points.worst()) is not None and points.y[at] and inside[at]:
        yield _path(f"M{x[at]:.1f} {y[at]:.1f}{_ring(9)}", "#000", 1.4)


def _frame(across: _Axis, up: _Axis, top: int, bottom: int, xlabel: str) -> Iterator[str]:
    for at, label in across.ticks():
        yield _path(f"M{at:.0f} {top}V{bottom}", "#E3E3E3") + _text(at, bottom + 20, label)
    for at, label in up.ticks():
        yield _path(f"M{across.start} {at:.0f}H{across.end}", "#E3E3E3")
        yield _text(_LEFT - 7, at + 5, label, "end") if across.start == _LEFT else ""
    yield _path(f"M{across.start} {top}V{bottom}H{across.end}", "#000")
    yield _text((across.start + across.end) / 2, bottom + 42, xlabel)


def _parts(chart: Chart, every: Mapping[str, Points]) -> Iterator[str]:
    keyed = len(every) > 1 and not chart.apart
    top, bottom = 58 if chart.apart else 38, _HEIGHT - (82 if keyed else 54)
    xs = np.concatenate([one.x[one.placed] for one in every.values()])
    ys = np.concatenate([chart.spanning, *(one.y[one.inside] for one in every.values())])
    xs, ys = (np.array([at.min(), at.max()]) if at.size else at for at in (xs, ys))
    above, below = (any(getattr(one, side).any() for one in every.values()) for side in ("above", "below"))
    up = _Axis(_Scale(chart.ylog), ys, bottom - _EDGE * below, top + _EDGE * above)
    yield _text(8, 21, chart.title, "start", 'font-weight="bold"')
    yield _text(-(top + bottom) / 2, 20, chart.ylabel, more='transform="rotate(-90)"')
    step = (_RIGHT - _LEFT + _GAP) // (len(every) if chart.apart else 1)
    for number, (label, points) in enumerate(every.items()):
        left = _LEFT + step * number * chart.apart
        across = _Axis(_Scale(chart.xlog, chart.squeezed), xs, left, left + step - _GAP)
        if chart.apart or not number:
            yield from _frame(across, up, top, bottom, chart.xlabel)
            yield _text(left, top - 9, label, "start") if chart.apart else ""
        yield from _series(chart, number, points, across, up, (top + 4, bottom - 12))
        if keyed:
            at = _LEFT + number * (_RIGHT - _LEFT) / len(every)
            key = np.array([at, at + 22] if not chart.dots else [at + 18])
            yield _look(chart, number, key, np.full(key.size, _HEIGHT - 17.0), False)
            yield _text(at + 30, _HEIGHT - 12, label, "start")
    if not xs.size:
        yield _text((_LEFT + _RIGHT) / 2, (top + bottom) / 2, "No point has a place on these axes")


def image_tag(chart: Chart, every: Mapping[str, Points], alt: str) -> str:
    size = f'width="{_WIDTH}" height="{_HEIGHT}"'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {_HEIGHT}" stroke-linecap="round" '
        f'font-family="DejaVu Sans,Verdana,sans-serif" font-size="16"><rect {size} fill="#fff"/>'
        f"{''.join(_parts(chart, every))}</svg>"
    )
    data = base64.b64encode(svg.encode()).decode()
    return f'<img alt="{escape(alt)}" {size} style="max-width:100%;height:auto" src="data:image/svg+xml;base64,{data}">'
