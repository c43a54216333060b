"""Which tiles to try, and for how long. The likely ones come first, since a search may be stopped at any point.

A scan's `tiles` names one tile at a time. Before it asks for the next, the caller records in `seen` how that one fared.
"""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

from ..hardware.buffers import bytes_used
from ..hardware.integers import ceil_div, round_down, round_up
from ..hardware.plan import Plan
from ..text.spelling import Shape

GLANCE_STEPS = 1000  # enough for the ends of a dry run, which show whether its buffers fit
_OVERFULL = 1.125  # of the UB. Fit is not monotonic in the tile, so a scan goes a little past the UB's end
_OVERFULL_WORDS = "larger tiles, once the buffers overfill the UB by an eighth"
_ALIGNMENTS = (1, 8, 32, 256)  # that a kernel may ask of its tile
_EVEN_TILES = 32
_WORTH_NAMING = 16  # tiles in a row
_LARGE_TENSOR = 25_000  # elements


class Cost(NamedTuple):
    """Less is better, and the first field counts first."""

    busiest: float  # elements on the busiest core
    tiles: float


NO_LOAD = Cost(math.inf, math.inf)  # of a call that has no plan, or whose tiles are not known


class Trial(NamedTuple):
    """The little that a scan needs to remember of a tile."""

    cost: Cost
    usable: bool
    hopeful: bool  # it is usable, or the part of it that was checked has no error
    has_plan: bool
    fill: float  # the buffers as a fraction of the UB
    cut: bool  # the host cut the tile short, as it would any larger one

    @property
    def overfull(self) -> bool:
        return self.fill > _OVERFULL


def cost_of(plan: Plan | None) -> Cost:
    return Cost(plan.load.busiest, plan.load.tiles) if plan and plan.load else NO_LOAD


def trial_of(tile: Any, plan: Plan | None, usable: bool) -> Trial:
    if plan is None:
        return Trial(NO_LOAD, usable=False, hopeful=False, has_plan=False, fill=0, cut=False)
    cut = plan.knob is not None and plan.knob.value < tile
    hopeful = usable or (plan.ok and bool(plan._unchecked))
    fill = bytes_used(plan.buffers) / plan.ub_size
    return Trial(cost_of(plan), usable, hopeful, has_plan=True, fill=fill, cut=cut)


class NumberScan:
    """For a tile that is one number. `start` is the host's tile, and `plan` is any plan of the call."""

    def __init__(self, start: int, plan: Plan, largest: int = 0) -> None:
        self.seen: dict[Any, Trial] = {}
        self.step = plan.knob.step if plan.knob else 1
        self.start = max(self.step, round_down(start, self.step))
        elements = math.prod(plan.view)
        # A tile that must be aligned can exceed the tensor, and a reader's may count something else than elements.
        self.top = max(start, elements + self.step if plan.knob else max(2 * elements, 1024))
        self._share = ceil_div(elements, plan.cores) if plan.knob is None else None
        self.largest = largest  # a guess at the largest tile that is usable, or 0 until there is one
        self._left: list[str] = []  # what was passed over, in words

    def _doublings(self, tile: int) -> Iterator[int]:
        while tile <= self.top:
            yield tile
            tile *= 2

    def _doubled(self) -> Iterator[int]:
        for tile in self._doublings(self.start):
            yield tile
            trial = self.seen[tile]
            if trial.hopeful and trial != self.seen.get(self.largest):  # a tile that changes nothing is no larger
                self.largest = tile
            if trial.overfull or trial.cut:
                return

    def _halved(self) -> Iterator[int]:
        tile = self.start
        while not self.largest and tile > self.step:
            tile = max(self.step, round_down(tile // 2, self.step))
            yield tile
            if self.seen[tile].hopeful:
                self.largest = tile

    def _bisected(self) -> Iterator[int]:
        too_large = 2 * self.largest
        if too_large in self.seen and self.seen[too_large].hopeful:
            return
        aligned = math.lcm(self.step, math.gcd(self.largest, 32))  # first keep the alignment that a kernel may need
        for grain in (aligned, self.step):
            while (middle := round_down((self.largest + too_large) // 2, grain)) > self.largest:
                yield middle
                if self.seen[middle].hopeful:
                    self.largest = middle
                else:
                    too_large = middle

    def near_the_largest(self) -> Iterator[int]:
        """A few tiles, which leave a guess in `largest`. It proves nothing."""
        yield from self._doubled()
        yield from self._halved()
        yield from self._bisected()

    def _even_tiles(self, largest: int) -> Iterator[int]:
        """Those that cut a core's even share of the elements into equal pieces."""
        if not self._share:
            return
        fewest = ceil_div(self._share, largest)
        for pieces in range(fewest, fewest + _EVEN_TILES):
            for alignment in _ALIGNMENTS:
                yield round_up(ceil_div(self._share, pieces), alignment)

    def _roomy_tile_past(self, overfull: int) -> Generator[int, None, int]:
        """A host may cut a tile finer when it is very large. Returns a larger tile that is not overfull, or 0."""
        for tile in self._doublings(2 * overfull):
            yield tile
            if self.seen[tile].has_plan and not self.seen[tile].overfull:
                return tile
        return 0

    def tiles(self) -> Iterator[int]:
        if not self.largest:
            yield from self.near_the_largest()
        middle = self.largest or self.start
        yield middle
        yield from (tile for tile in self._doublings(self.start) if tile < middle)
        yield from self._even_tiles(middle)
        yield from range(middle, 0, -self.step)  # small tiles are the least promising, and the dearest to follow
        roomy = 0
        for tile in range(middle, self.top + 1, self.step):
            yield tile
            if self.seen[tile].cut:
                return
            if self.seen[tile].overfull and tile > roomy:
                roomy = yield from self._roomy_tile_past(tile)
                if not roomy:
                    self._left.append(_OVERFULL_WORDS)
                    return
        self._left.append(f"tiles above {self.top:,}, which is more than the whole tensor")

    def not_tried(self, *, stopped: bool) -> list[str]:
        if not stopped:
            return self._left
        low, high = self._longest_run()
        if high - low < _WORTH_NAMING * self.step:
            return ["most tiles"]
        if low == self.step:
            return [f"most tiles above {high:,}"]
        return [f"most tiles outside {low:,} to {high:,}"]

    def _longest_run(self) -> tuple[int, int]:
        """The ends of the longest stretch in which every tile was tried."""
        runs = []
        for low in self.seen:
            if low - self.step not in self.seen:
                high = low
                while high + self.step in self.seen:
                    high += self.step
                runs.append((low, high))
        return max(runs, key=lambda run: run[1] - run[0], default=(self.start, self.start))


def glance(start: int, plan: Plan, plan_at: Callable[[int], Plan | None]) -> int:
    """A guess at the largest tile with no error, from plans that took at most `GLANCE_STEPS`."""
    scan = NumberScan(start, plan)
    for tile in scan.near_the_largest():
        tried = plan_at(tile)
        scan.seen[tile] = trial_of(tile, tried, usable=tried is not None and tried.ok)
    return scan.largest


class TupleScan:
    """For a tile with a size on each axis. `start` is the host's tile, and `plan` is any plan of the call.

    After a quick climb it counts through the tiles as nested loops would, one loop for each axis. A prefix is the sizes
    that the outer loops have chosen.
    """

    def __init__(self, start: Shape, plan: Plan) -> None:
        self.seen: dict[Any, Trial] = {}
        self.start, self._view = start, plan.view
        self._is_large = math.prod(plan.view) > _LARGE_TENSOR
        self._follows_view = len(start) == len(plan.view)
        self._left: list[str] = []  # what was passed over, in words

    def _length(self, axis: int) -> int:
        return self._view[axis] if self._follows_view else math.prod(self._view)

    def _neighbours(self, tile: Shape) -> Iterator[Shape]:
        """One size doubled, one halved, or both."""
        axes = [None, *range(len(tile))]
        for doubled in axes:
            for halved in axes:
                sizes = list(tile)
                if doubled is not None and sizes[doubled] < self._length(doubled):
                    sizes[doubled] *= 2
                if halved is not None:
                    sizes[halved] = max(1, sizes[halved] // 2)
                yield tuple(sizes)

    def _climb(self) -> Iterator[Shape]:
        """From the host's tile to its best neighbour, for as long as that is better."""
        here = self.start
        yield here
        while True:
            neighbours = list(self._neighbours(here))
            yield from neighbours
            usable = [tile for tile in [here, *neighbours] if self.seen[tile].usable]
            best = min(usable, key=lambda tile: self.seen[tile].cost, default=here)
            if best == here:
                return
            here = best

    def _is_worth_scanning(self, prefix: Shape, known_to_plan: Shape) -> Generator[Shape, None, bool]:
        """On a large tensor, a prefix must get a plan with the remaining sizes of the host's tile, or of that other."""
        if not self._is_large or len(prefix) == len(self.start):
            return True
        for other in (self.start, known_to_plan):
            tile = (*prefix, *other[len(prefix) :])
            yield tile
            if self.seen[tile].has_plan:
                return True
        self._left.append("tiles whose first sizes were refused with the other sizes that had a plan")
        return False

    def _next_size(self, size: int, length: int, trial: Trial) -> int:
        if not (self._is_large and self._follows_view and trial.usable):
            return size + 1
        # Of the sizes that cut an axis into as many pieces, the least is the most even.
        following = ceil_div(length, ceil_div(length, size) - 1)
        if following > size + 1:
            self._left.append("all but the least of the sizes that cut an axis into as many pieces")
        return following

    def _starting_with(self, prefix: Shape) -> Generator[Shape, None, Shape | None]:
        """Names the tiles that start with `prefix`, from the least. Returns the first of them that had a plan."""
        axis = len(prefix)
        if axis == len(self.start):  # it is a whole tile
            yield prefix
            return prefix if self.seen[prefix].has_plan else None
        length = self._length(axis)
        first_with_a_plan = None
        size = 1
        while size <= max(2 * length, self.start[axis]):  # a size that must be aligned can exceed the tensor's
            first_of_this_size = None
            if (yield from self._is_worth_scanning((*prefix, size), first_with_a_plan or self.start)):
                first_of_this_size = yield from self._starting_with((*prefix, size))
            if first_of_this_size is None:
                size += 1
                continue
            first_with_a_plan = first_with_a_plan or first_of_this_size
            if size >= length:
                break
            trial = self.seen[first_of_this_size]
            if trial.overfull:  # even the least tile of this size
                self._left.append(_OVERFULL_WORDS)
                break
            size = self._next_size(size, length, trial)
        return first_with_a_plan

    def tiles(self) -> Iterator[Shape]:
        yield from self._climb()
        yield from self._starting_with(())

    def not_tried(self, *, stopped: bool) -> list[str]:
        if stopped:
            return ["most tiles, apart from the smallest and some doublings and halvings of the host's"]
        return self._left
