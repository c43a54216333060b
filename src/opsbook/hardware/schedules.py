"""Which core computes which tile. Everything but `tiles` takes constant time in the tensor's size.

`locate` uses integer operators alone, so it takes plain integers or NumPy arrays of coordinates.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ..text.spelling import Shape
from .integers import ceil_div, last_piece


@dataclass(frozen=True, slots=True)
class Tile:
    """What a core holds in its UB at one time: ``index`` is a tuple of slices into the plan's ``view``.

    A tile that is no box of the view comes as several of these, one after another.
    """

    core: int
    index: tuple[slice, ...]


class Place(NamedTuple):
    core: Any
    tile: Any  # counted within the core
    core_tiles: Any


class Schedule(Protocol):
    @property
    def tile_count(self) -> int: ...

    @property
    def busiest(self) -> int:
        """The elements of the core that has the most."""

    def tiles(self) -> Iterator[Tile]: ...

    def locate(self, coordinates: Sequence[Any]) -> Place: ...


def boxes(origin: Shape, extent: Shape, step: Shape) -> Iterator[tuple[slice, ...]]:
    """Cut a box into pieces of `step`, the last axis fastest, without listing any axis first."""
    if not extent:
        yield ()
    elif 0 not in extent:
        stop = origin[0] + extent[0]
        for start in range(origin[0], stop, step[0]):
            for rest in boxes(origin[1:], extent[1:], step[1:]):
                yield (slice(start, min(start + step[0], stop)), *rest)


def unravel(flat: Any, shape: Sequence[int]) -> tuple[Any, ...]:
    return tuple(flat // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))


def ravel(coordinates: Sequence[Any], shape: Sequence[int]) -> Any:
    return sum(at * math.prod(shape[axis + 1 :]) for axis, at in enumerate(coordinates))


class Share(NamedTuple):
    """A rectangle of the tensor that is cut among `grid` cores, each with an `extent` in tiles of `tile`."""

    origin: Shape
    grid: Shape
    extent: Shape
    tile: Shape
    first_core: Shape  # its position in the whole grid of cores

    @property
    def passes(self) -> Shape:
        return tuple(map(ceil_div, self.extent, self.tile))


class GridSchedule(NamedTuple):
    """Each core owns one box of the tensor, and cuts it into tiles."""

    grid: Shape
    shares: tuple[Share, ...]

    @property
    def tile_count(self) -> int:
        return sum([math.prod(share.grid) * math.prod(share.passes) for share in self.shares])

    @property
    def elements(self) -> int:
        """Those that the tiles cover: fewer than the view has, if a host loses some."""
        return sum(math.prod(share.grid) * math.prod(share.extent) for share in self.shares)

    @property
    def busiest(self) -> int:
        return max((math.prod(share.extent) for share in self.shares), default=0)

    def tiles(self) -> Iterator[Tile]:
        for core in range(math.prod(self.grid)):
            for share in self.shares:
                within = [at - first for at, first in zip(unravel(core, self.grid), share.first_core, strict=True)]
                if all(0 <= at < count for at, count in zip(within, share.grid, strict=True)):
                    origin = tuple(
                        start + at * size for start, at, size in zip(share.origin, within, share.extent, strict=True)
                    )
                    yield from (Tile(core, index) for index in boxes(origin, share.extent, share.tile))

    def locate(self, coordinates: Sequence[Any]) -> Place:
        core = tile = core_tiles = 0
        for share in self.shares:
            inside: Any = True
            cores, tiles = [], []
            for axis, at in enumerate(coordinates):
                owner, offset = divmod(at - share.origin[axis], share.extent[axis])
                inside = inside & (owner >= 0) & (owner < share.grid[axis])
                cores.append(share.first_core[axis] + owner)
                tiles.append(offset // share.tile[axis])
            core = core + inside * ravel(cores, self.grid)
            tile = tile + inside * ravel(tiles, share.passes)
            core_tiles = core_tiles + inside * math.prod(share.passes)
        return Place(core, tile, core_tiles)


Run = tuple[int, int]  # along one axis: so many neighbouring cores, each with so many positions


def runs(total: int, per_core: int) -> tuple[Run, Run]:
    """The usual split of an axis: `per_core` each, and the rest to one more core."""
    whole, rest = divmod(total, per_core)
    return (whole, per_core), (1 if rest else 0, rest)


def grid_schedule(axes: Sequence[Sequence[Run]], tile_for: Callable[..., Shape]) -> GridSchedule:
    """Cross the runs of every axis. `tile_for(*extent)` is the tile of a core with that extent."""
    grid, placed = [], []
    for axis in axes:
        start, first_core, working = 0, 0, []
        for cores, length in axis:
            if cores and length:
                working.append((start, cores, length, first_core))
            start, first_core = start + cores * length, first_core + cores
        grid.append(first_core)
        placed.append(working)
    shares = []
    for chosen in itertools.product(*placed):
        origin, counts, extent, first = zip(*chosen)  # noqa: B905 (a keyword would double its cost)
        shares.append(Share(origin, counts, extent, tuple(map(min, tile_for(*extent), extent)), first))
    return GridSchedule(tuple(grid), tuple(shares))


class DealtSchedule(NamedTuple):
    """The tensor is cut first, into tiles. In row-major order, each core then takes `per_core` of them."""

    view: Shape
    tile: Shape
    per_core: int

    @property
    def passes(self) -> Shape:
        return tuple(map(ceil_div, self.view, self.tile))

    @property
    def tile_count(self) -> int:
        return math.prod(map(ceil_div, self.view, self.tile))

    @property
    def busiest(self) -> int:
        # The first core starts on a full tile, so no core has fewer short ones.
        return self.elements_before(self.per_core)

    @property
    def cores(self) -> int:
        return ceil_div(self.tile_count, self.per_core)

    def first_tile(self, core: int) -> int:
        return min(core * self.per_core, self.tile_count)

    def elements_before(self, tile: int) -> int:
        if tile >= self.tile_count:
            return math.prod(self.view)
        elements, cross_section = 0, 1
        for axis, at in enumerate(unravel(tile, self.passes)):
            start = at * self.tile[axis]
            elements += cross_section * start * math.prod(self.view[axis + 1 :])
            cross_section *= min(self.tile[axis], self.view[axis] - start)
        return elements

    def tiles(self) -> Iterator[Tile]:
        for number, index in enumerate(boxes((0,) * len(self.view), self.view, self.tile)):
            yield Tile(number // self.per_core, index)

    def locate(self, coordinates: Sequence[Any]) -> Place:
        number = ravel([at // size for at, size in zip(coordinates, self.tile, strict=True)], self.passes)
        core, tile = divmod(number, self.per_core)
        full_cores, rest = divmod(self.tile_count, self.per_core)
        return Place(core, tile, self.per_core - (core == full_cores) * (self.per_core - rest))


def dealt(view: Shape, tile: Shape, cores: int) -> DealtSchedule:
    """As few tiles to a core as `cores` allow."""
    tile = tuple([size or 1 for size in map(min, tile, view)])
    return DealtSchedule(view, tile, ceil_div(math.prod(map(ceil_div, view, tile)), cores) or 1)


class BandSchedule(NamedTuple):
    """Tiles of a view [outer, length, inner], seen as outer * length rows.

    The rows of each outer index are cut into bands of `band`. A tile is `bands` consecutive bands by `width`
    columns, so it can begin under one outer index and end under another. Each core takes a run of tiles: if
    `even`, the runs differ by one at most; otherwise the last core alone is short.
    """

    view: Shape
    band: int
    bands: int
    width: int
    cores: int
    even: bool

    @property
    def _down(self) -> int:
        return ceil_div(self.view[1], self.band)

    @property
    def _across(self) -> int:
        return ceil_div(self.view[2], self.width)

    def row(self, band: int) -> int:
        """The first row of a band. Past the last band, the number of rows."""
        outers, length, _ = self.view
        outer, within = divmod(band, ceil_div(length, self.band))
        return outer * length + within * self.band if outer < outers else outers * length

    @property
    def tile(self) -> Shape:
        """Rows and columns of the first tile, which is a largest one."""
        return self.row(self.bands), min(self.width, self.view[2])

    @property
    def tile_count(self) -> int:
        return ceil_div(self.view[0] * self._down, self.bands) * self._across

    @property
    def per_core(self) -> int:
        return ceil_div(self.tile_count, self.cores)

    @property
    def _long_runs(self) -> int:
        return last_piece(self.tile_count, self.cores) if self.even else self.cores

    @property
    def busiest(self) -> int:
        # Short pieces come last on each axis, and the first core starts on none.
        return self.elements_before(self.per_core)

    def first_tile(self, core: int) -> int:
        return min(core * self.per_core - max(0, core - self._long_runs), self.tile_count)

    def _region(self, tile: int) -> tuple[int, int, int]:
        """A tile's first row, the row after its last, and its first column."""
        down, across = divmod(tile, self._across)
        return self.row(down * self.bands), self.row((down + 1) * self.bands), across * self.width

    def elements_before(self, tile: int) -> int:
        top, bottom, left = self._region(tile)
        return top * self.view[2] + (bottom - top) * left

    def boxes_of(self, tile: int) -> Iterator[tuple[slice, ...]]:
        """Up to three: the rest of a begun outer index, whole ones, and the start of another."""
        (top, bottom, left), (_, length, inner) = self._region(tile), self.view
        while top < bottom:
            outer, start = divmod(top, length)
            stop = min(length, start + bottom - top)
            count = (bottom - top) // length if stop - start == length else 1
            yield slice(outer, outer + count), slice(start, stop), slice(left, min(left + self.width, inner))
            top += count * (stop - start)

    def tiles(self) -> Iterator[Tile]:
        for core in range(self.cores):
            for tile in range(self.first_tile(core), self.first_tile(core + 1)):
                yield from (Tile(core, index) for index in self.boxes_of(tile))

    def locate(self, coordinates: Sequence[Any]) -> Place:
        outer, row, column = coordinates
        number = (outer * self._down + row // self.band) // self.bands * self._across + column // self.width
        in_short_run = number >= self._long_runs * self.per_core
        run = self.per_core - in_short_run
        core, tile = divmod(number - in_short_run * self._long_runs, run)
        last_run = self.tile_count - self.first_tile(self.cores - 1)
        return Place(core, tile, run - (core == self.cores - 1) * (run - last_run))


RegularSchedule = GridSchedule | DealtSchedule | BandSchedule  # those that a formula gives
