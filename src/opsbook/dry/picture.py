"""A tensor, coloured by the core that wrote it. However small a fault is, it takes a whole cell of the picture."""

from itertools import groupby
from typing import NamedTuple

from ..hardware.integers import ceil_div
from ..hardware.pictures import caption, rect, svg
from ..hardware.tile_map import CORE_COLOURS, MAP_HEIGHT, CoreLabels
from ..text.display import PALETTE, TONES, Picture
from .overlay import Patch
from .sharing import racing_writes
from .written import Written

_ACROSS, _DOWN = 192, 8  # cells
_BLUES = (*CORE_COLOURS, "#2B8CC4")


class _Paint(NamedTuple):
    rank: int  # where two meet in a cell, the higher shows
    colour: str  # empty for a core, whose shade depends on its neighbours
    meaning: str
    core: int | None = None


_HOLE = _Paint(3, TONES["error"], "written by no core")
_RACE = _Paint(2, PALETTE[6], "written by two cores at once")
_SHARED = _Paint(1, PALETTE[2], "written by several cores, in turn or atomically")


def _paint_of(patch: Patch) -> _Paint:
    cores = {tag.access.core for tag in patch.tags}
    if not cores:
        return _HOLE
    if len(cores) > 1:
        return _RACE if racing_writes(patch.tags) else _SHARED
    core = cores.pop()
    return _Paint(0, "", f"core {core}", core)


def _cells(start: int, stop: int, length: int, cells: int) -> range:
    return range(start * cells // length, ceil_div(stop * cells, length))


def _grid(written: Written, rows: int) -> list[list[_Paint | None]]:
    pitch = written.overlay.pitch
    grid: list[list[_Paint | None]] = [[None] * _ACROSS for _ in range(_DOWN if rows > 1 else 1)]
    for patch in written.overlay.patches:
        paint = _paint_of(patch)
        if rows > 1:
            across, down = _cells(patch.top, patch.bottom, rows, _ACROSS), _cells(patch.left, patch.right, pitch, _DOWN)
        else:
            across, down = _cells(patch.left, patch.right, written.size, _ACROSS), range(1)
        for y in down:
            for x in across:
                old = grid[y][x]
                if old is None or paint.rank > old.rank:
                    grid[y][x] = paint
    return grid


def _blues(grid: list[list[_Paint | None]]) -> dict[int | None, str]:
    """A shade for each core, unlike those of the cores to its left and above it where it first shows."""
    shades: dict[int | None, str] = {}
    for y, line in enumerate(grid):
        for x, paint in enumerate(line):
            if paint and paint.core is not None and paint.core not in shades:
                left = next((one for one in reversed(line[:x]) if one and one.core is not None), None)
                neighbours = [left, grid[y - 1][x] if y else None]
                taken = [shades.get(one.core) for one in neighbours if one]
                shades[paint.core] = next(blue for blue in _BLUES if blue not in taken)
    return shades


def written_map(written: Written, title: str) -> Picture:
    if not written.size:
        return Picture(caption("The tensor is empty."))
    rows = ceil_div(written.size, written.overlay.pitch)
    grid = _grid(written, rows)
    blues = _blues(grid)
    shapes, height, labels = [], MAP_HEIGHT / len(grid), CoreLabels()
    for y, line in enumerate(grid):
        left = 0.0
        for paint, run in groupby(line):
            width = len(list(run)) / _ACROSS
            if paint:
                fill = f'fill="{paint.colour or blues[paint.core]}"'
                shapes.append(rect(left, width, y * height, height, fill, paint.meaning))
            if paint and paint.core is not None and y == 0:
                shapes.append(labels.at(left, paint.core))
            left += width
    order = "left to right"
    if rows > 1:
        order = f"in rows of {written.overlay.pitch:,} bytes, drawn on its side: the first row is at the left"
    words = f"{title} ({order}). The shade of blue changes with the core."
    key = [
        f'<span style="margin-right:12px"><b style="color:{paint.colour}">&#9632;</b> {paint.meaning}</span>'
        for paint in (_HOLE, _RACE, _SHARED)
        if any(paint in line for line in grid)
    ]
    if key:
        key.append("(drawn larger than it is, if it would be too small to see)")
    return Picture(f"{caption(words)}{svg(words, MAP_HEIGHT + 16, shapes)}<div>{''.join(key)}</div>")
