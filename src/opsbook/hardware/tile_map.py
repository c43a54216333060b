"""A tensor coloured by core, and one core's part ruled into tiles. The first axis runs from left to right."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..text.display import Picture, counted
from ..text.spelling import Shape
from .integers import ceil_div
from .pictures import caption, label, rect, svg
from .schedules import BandSchedule, DealtSchedule, GridSchedule, RegularSchedule, Share

CORE_COLOURS = ("#56B4E9", "#A6D6F2")
MAP_HEIGHT = 44  # pixels
# So that the markup is bounded in size, neighbouring cores are drawn as one stripe where there are more than these.
_MOST_STRIPES = 80
_MOST_STRIPES_EACH_WAY = 8  # in a large grid
_MOST_RULES_DOWN = 10


class CoreLabels:
    """The numbers of cores, under a map. Given from left to right, those that would collide are left out."""

    def __init__(self) -> None:
        self._free_from = 0.0

    def at(self, left: float, core: int) -> str:
        if not self._free_from <= left < 0.93:
            return ""
        self._free_from = left + 0.124  # the width of a label on a phone
        return label(left, MAP_HEIGHT + 13, f"↑{core}")


class _Box(NamedTuple):
    """One core, or several neighbours. Its sides are fractions of the map's."""

    first_core: int
    shade: int  # neighbours differ by 1
    left: float
    top: float
    width: float
    height: float


class _Stripe(NamedTuple):
    """The same, along one axis of a grid."""

    first_core: int
    shade: int
    start: float
    size: float


def _boxes_in_turn(schedule: DealtSchedule | BandSchedule, view: Shape) -> Iterator[_Box]:
    """The tiles are laid end to end."""
    total, together = math.prod(view), ceil_div(schedule.cores, _MOST_STRIPES)
    for shade, first in enumerate(range(0, schedule.cores, together)):
        start = schedule.elements_before(schedule.first_tile(first))
        stop = schedule.elements_before(schedule.first_tile(min(first + together, schedule.cores)))
        yield _Box(first, shade, left=start / total, top=0, width=(stop - start) / total, height=1)


def _stripes(schedule: GridSchedule, share: Share, view: Shape, axis: int) -> Iterator[_Stripe]:
    if axis == len(view):  # a view of rank 1 fills the map's height
        yield _Stripe(first_core=0, shade=0, start=0, size=1)
        return
    is_large_grid = len(view) > 1 and min(schedule.grid) > 1 and math.prod(schedule.grid) > 2 * _MOST_STRIPES
    together = ceil_div(schedule.grid[axis], _MOST_STRIPES_EACH_WAY if is_large_grid else _MOST_STRIPES)
    cores, extent, first_core = share.grid[axis], share.extent[axis], share.first_core[axis]
    for number, first in enumerate(range(0, cores, together)):
        start, size = share.origin[axis] + first * extent, min(together, cores - first) * extent
        yield _Stripe(first_core + first, first_core + number, start / view[axis], size / view[axis])


def _boxes_in_a_grid(schedule: GridSchedule, view: Shape) -> Iterator[_Box]:
    cores_down = math.prod(schedule.grid[1:])
    for share in schedule.shares:
        for x in _stripes(schedule, share, view, axis=0):
            for y in _stripes(schedule, share, view, axis=1):
                first_core = x.first_core * cores_down + y.first_core
                yield _Box(first_core, x.shade + y.shade, left=x.start, top=y.start, width=x.size, height=y.size)


def _cores_picture(schedule: RegularSchedule, view: Shape, title: str) -> str:
    boxes = _boxes_in_a_grid(schedule, view) if isinstance(schedule, GridSchedule) else _boxes_in_turn(schedule, view)
    shapes, labels = [], CoreLabels()
    for box in sorted(boxes):
        paint = f'fill="{CORE_COLOURS[box.shade % 2]}"'
        shapes.append(rect(box.left, box.width, box.top * MAP_HEIGHT, box.height * MAP_HEIGHT, paint))
        if box.top == 0:
            shapes.append(labels.at(box.left, box.first_core))
    return caption(title) + svg(title, MAP_HEIGHT + 16, shapes)


def _rules(length: int, step: int, most: int, hatching: int) -> list[float]:
    """Where the lines go along one axis, as fractions. More than `most` would merge, so `hatching` stand for them."""
    if length > most * step:
        return [line / hatching for line in range(hatching)]
    return [at / length for at in range(step, length, step)]


def _ruled_picture(extent: Shape, step: Shape, title: str) -> str:
    """A box with a line at every `step`."""
    path = "".join(f"M{at:.4g} 0V1" for at in _rules(extent[0], step[0], _MOST_STRIPES, hatching=100))
    if len(extent) > 1:
        path += "".join(f"M0 {at:.4g}H1" for at in _rules(extent[1], step[1], _MOST_RULES_DOWN, hatching=10))
    lines = (
        f'<svg viewBox="0 0 1 1" preserveAspectRatio="none"><path d="{path}" stroke="#123" '
        'vector-effect="non-scaling-stroke"/></svg>'
    )
    return caption(title) + svg(title, 30, [rect(0, 1, 0, 30, f'fill="{CORE_COLOURS[0]}"'), lines])


def tile_map(schedule: RegularSchedule, view: Shape, launched: str, passes: Shape | None) -> Picture:
    """With `passes`, the plan is of one tile, and that is what is ruled."""
    if not schedule.tile_count:
        return Picture(caption("No tile is computed."))
    if isinstance(schedule, GridSchedule):
        first = schedule.shares[0]
        tile, tiles = first.tile, math.prod(first.passes)
        extent, step = first.extent, first.tile
        order = "drawn on its side: the first row is at the left" if len(view) > 1 else "left to right"
    else:
        tile, tiles = schedule.tile, min(schedule.per_core, schedule.tile_count)
        extent, step = (tiles,), (1,)
        order = "tile after tile"
    if passes:
        title = f"The tile {list(view)}, cut into passes of up to {list(passes)} ({order}):"
        return Picture(_ruled_picture(view, passes, title))
    size = list(tile) if len(tile) == len(view) else f"{counted(tile[0], 'row')} by {counted(tile[1], 'column')}"
    whole = _cores_picture(schedule, view, f"The tensor {list(view)} {launched} ({order}):")
    part = _ruled_picture(extent, step, f"The first core's part, in {counted(tiles, 'tile')} of up to {size}:")
    return Picture(whole + part)
