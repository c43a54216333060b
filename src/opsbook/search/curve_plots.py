"""One plot of a quantity against the tile, as SVG that stretches to the width of its panel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from ..text.display import PALETTE, TONES

_TOP, _HEIGHT = 30, 84  # of the plot's area, in pixels
_BELOW, _ABOVE = _TOP + _HEIGHT + 13, _TOP - 4  # baselines for a mark's label
_DASHED = 'stroke="currentColor" stroke-dasharray="3 3" opacity=".6"'


def _y(height: float) -> str:
    return f"{_TOP + _HEIGHT * (1 - height):.1f}"


def _line(x1: str, y1: str, x2: str, y2: str, paint: str) -> str:
    return f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" {paint}/>'


def _text(x: str, baseline: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{baseline}" text-anchor="{anchor}" fill="currentColor">{escape(words)}</text>'


@dataclass(frozen=True)
class TileAxis:
    """What the plots of one curve share."""

    top: int  # the tile at the right edge
    current: int  # gets a ring
    failing: Collection[int]  # get red dots
    marks: Mapping[str, int]  # two at most, which get a dashed line and their name

    def _x(self, tile: int) -> str:
        return f"{0.02 + 0.96 * tile / self.top:.2%}"

    def _anchor(self, tile: int) -> str:
        """Keeps a label inside the plot."""
        if tile < 0.2 * self.top:
            return "start"
        return "end" if tile > 0.85 * self.top else "middle"

    def plot(self, title: str, heights: Mapping[int, float], red_line: float | None = None) -> str:
        """`heights`, by tile, and `red_line` are fractions of the plot's height."""
        parts = [_text("0", 11, title), _line("0", _y(0), "100%", _y(0), 'stroke="currentColor"')]
        if red_line is not None:
            parts.append(_line("0", _y(red_line), "100%", _y(red_line), f'stroke="{TONES["error"]}"'))

        points = {tile: (self._x(tile), _y(heights[tile])) for tile in sorted(heights)}
        for left, right in pairwise(points.values()):
            parts.append(_line(*left, *right, f'stroke="{PALETTE[0]}" stroke-width="2"'))
        for tile, (x, y) in points.items():
            if tile in self.failing:
                parts.append(f'<circle cx="{x}" cy="{y}" r="2.5" fill="{TONES["error"]}"/>')
            if tile == self.current:
                parts.append(f'<circle cx="{x}" cy="{y}" r="5" fill="none" stroke="currentColor" stroke-width="2"/>')

        for baseline, (name, tile) in zip((_BELOW, _ABOVE), self.marks.items(), strict=False):
            parts.append(_line(self._x(tile), _y(0), self._x(tile), _y(1), _DASHED))
            parts.append(_text(self._x(tile), baseline, f"{name} {tile:,}", self._anchor(tile)))
        size = f'font-size="11" style="flex:1 1 240px;min-width:0;height:{_TOP + _HEIGHT + 18}px"'
        return f'<svg role="img" aria-label="{escape(title)}" {size}>{"".join(parts)}</svg>'
