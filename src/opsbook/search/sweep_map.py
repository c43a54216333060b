"""A sweep drawn as a map of verdicts. Where calls share a cell, the worst is what shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from ..hardware.integers import ceil_div
from ..text.display import TONES, printable
from ..text.spelling import typed
from .grids import Axis, Grid, span
from .rows import Row

_FEWEST_COLUMNS = 5
_MOST_LINES = 48
_MOST_HTML_COLUMNS = 128
_MOST_TEXT_COLUMNS = 64


class Grade(NamedTuple):
    """How a call fared. Grades sort from the worst to the best."""

    rank: int
    mark: str
    colour: str
    meaning: str


_BY_VERDICT = {
    "fails": Grade(0, "X", TONES["error"], "fails"),
    "suspect": Grade(1, "?", TONES["warning"], "suspect"),
    "not_modelled": Grade(2, "~", "#CC79A7", "not modelled"),
    "refused": Grade(3, "-", "#999999", "refused"),
}
_UNEVEN = Grade(4, ".", "#D6ECF8", "fits, balance under 50%")
_FAIRLY_EVEN = Grade(5, "o", "#7FC2EA", "50% to 90%")
_EVEN = Grade(6, "#", "#0072B2", "90% or more")
_FITTING = {_UNEVEN, _FAIRLY_EVEN, _EVEN}


def balance_of(row: Row) -> float | None:
    return row.plan.load.balance if row.plan and row.plan.load else None


def grade_of(row: Row) -> Grade:
    if row.verdict != "fits":
        return _BY_VERDICT[row.verdict]
    balance = balance_of(row) or 0
    if balance < 0.5:
        return _UNEVEN
    return _FAIRLY_EVEN if balance < 0.9 else _EVEN


class _Strip(NamedTuple):
    label: str
    grades: list[Grade]


def _in_groups(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    size = ceil_div(len(items), most)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _bar(grades: Sequence[Grade]) -> str:
    pieces = []
    for grade, run in groupby(grades):
        pieces.append(f'<i title="{grade.meaning}" style="flex:{len(list(run))};background:{grade.colour}"></i>')
    return "".join(pieces)


@dataclass(frozen=True)
class SweepMap:
    strips: Sequence[_Strip]
    axis: Axis
    columns: Sequence[Any]

    def _merged(self, width: int) -> list[_Strip]:
        """The strips, with neighbours merged until they fit the map."""
        merged = []
        for group in _in_groups(self.strips, _MOST_LINES):
            label = group[0].label if len(group) == 1 else f"{group[0].label} ..."
            worst_by_column = [min(column) for column in zip(*(strip.grades for strip in group), strict=True)]
            merged.append(_Strip(label, [min(neighbours) for neighbours in _in_groups(worst_by_column, width)]))
        return merged

    def _caption(self, width: int) -> str:
        caption = f"Left to right, {self.axis} {span(self.columns)}"
        calls_in_a_cell = ceil_div(len(self.columns), width) * ceil_div(len(self.strips), _MOST_LINES)
        if calls_in_a_cell > 1:
            caption += f"; a cell is the worst of {calls_in_a_cell:,} calls"
        return caption

    def _key(self) -> list[Grade]:
        used = {grade for strip in self.strips for grade in strip.grades}
        if used & _FITTING:  # their meanings read as one sentence
            used |= _FITTING
        return sorted(used)

    def text(self) -> str:
        strips = self._merged(_MOST_TEXT_COLUMNS)
        width = max(len(strip.label) for strip in strips)
        lines = ["", f"{self._caption(_MOST_TEXT_COLUMNS)}:"]
        for strip in strips:
            marks = "".join(grade.mark for grade in strip.grades)
            lines.append(f"{strip.label:>{width}}  {marks}")
        lines.append("   ".join(f"{grade.mark} {grade.meaning}" for grade in self._key()))
        return printable("\n".join(lines))

    def html(self) -> str:
        strips = self._merged(_MOST_HTML_COLUMNS)
        height = 22 if len(strips) <= 8 else 13
        cells = []  # of a grid with two columns: labels and bars
        for strip in strips:
            cells.append(f"<span>{escape(strip.label)}</span>")
            cells.append(f'<span style="display:flex;min-height:{height}px">{_bar(strip.grades)}</span>')
        ticks = (self.columns[0], self.columns[len(self.columns) // 2], self.columns[-1])
        scale = "".join(f"<span>{escape(typed(tick))}</span>" for tick in ticks)
        cells.append(f'<span></span><span style="display:flex;justify-content:space-between">{scale}</span>')
        key = " ".join(
            '<span style="white-space:nowrap;margin-right:8px">'
            f'<b style="color:{grade.colour}">&#9632;</b> {grade.meaning}</span>'
            for grade in self._key()
        )
        style = "display:grid;grid-template-columns:fit-content(45%) 1fr;gap:1px 8px;font-size:11px;line-height:13px"
        return (
            f'<div style="margin:10px 0 3px">{escape(self._caption(_MOST_HTML_COLUMNS))}:</div>'
            f'<div role="img" aria-label="Map of verdicts" style="{style}">{"".join(cells)}</div><div>{key}</div>'
        )


def map_of(grid: Grid) -> SweepMap | None:
    """None unless the lines are long enough to draw, and each has every value of the long axis."""
    if len(grid.columns) < _FEWEST_COLUMNS:
        return None
    strips = []
    for cells, line in grid.lines(grid.rows, grid.varied).items():
        if [grid.along.value_in(row) for row in line] != grid.columns:
            return None
        label = " ".join(cell for cell in cells if cell != "*")
        strips.append(_Strip(label, [grade_of(row) for row in line]))
    return SweepMap(strips, grid.along, grid.columns)
