"""A tensor, coloured by the core that wrote it. However small a fault is, it takes a whole cell of the picture."""

from itertools import groupby
from typing import NamedTuple

from ..hardware.integers import ceil_div
from ..hardware.pictures import CORE_COLOURS, MAP_HEIGHT, caption, label, rect, svg
from ..text.display import PALETTE, TONES, Picture
from .overlay import Patch
from .sharing import racing_writes
from .written import Written

_ACROSS, _DOWN = 192, 8  # cells


class _Paint(NamedTuple):
    rank: int  # where two meet in a cell, the higher shows
    colour: str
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
    return _Paint(0, CORE_COLOURS[core % 2], f"core {core}", core)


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


def written_map(written: Written, title: str) -> Picture:
    if not written.size:
        return Picture(caption("The tensor is empty."))
    rows = ceil_div(written.size, written.overlay.pitch)
    grid = _grid(written, rows)
    shapes, height, free = [], MAP_HEIGHT / len(grid), 0.0
    for y, line in enumerate(grid):
        left = 0.0
        for paint, run in groupby(line):
            width = len(list(run)) / _ACROSS
            if paint:
                fill = f'fill="{paint.colour}" shape-rendering="crispEdges"'
                shapes.append(rect(left, width, y * height, height, fill, paint.meaning))
            if paint and paint.core is not None and y == len(grid) - 1 and free <= left < 0.93:
                shapes.append(label(left, MAP_HEIGHT + 13, f"↑{paint.core}"))
                free = left + 0.124
            left += width
    order = "left to right"
    if rows > 1:
        order = f"rows of {written.overlay.pitch:,} bytes run left to right, columns downward"
    words = f"{title} ({order}). The two blues are even and odd cores."
    key = [
        f'<span style="margin-right:12px"><b style="color:{paint.colour}">&#9632;</b> {paint.meaning}</span>'
        for paint in (_HOLE, _RACE, _SHARED)
        if any(paint in line for line in grid)
    ]
    return Picture(f"{caption(words)}{svg(words, MAP_HEIGHT + 16, shapes)}<div>{''.join(key)}</div>")
