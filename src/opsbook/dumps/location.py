"""Where mismatches lie in a tensor, and in a plan."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..hardware.plan import Plan
from ..hardware.schedules import Schedule, ravel, unravel
from ..numerics.formats import Array
from ..numerics.pieces import Index, extent_of
from ..ops.call import Call
from ..text.display import counted, numbered
from ..text.spelling import Shape

FEW_CORES = 4
TileName = tuple[int, int]  # core, and tile within it


def positions(index: Index, shape: Shape, at: Any) -> Any:
    """Flat positions in a whole array, from those in its piece `index`."""
    extent, first = extent_of(index), ravel([part.start for part in index], shape)
    if ravel([part.stop - 1 for part in index], shape) - first + 1 == math.prod(extent):
        return first + at
    return first + ravel(unravel(at, extent), shape)


def sources(call: Call, output: int, flat: Any) -> Sequence[Any]:
    """Coordinates in the first output, for flat positions in any."""
    return call.source_of(output, unravel(flat, call.outputs[output].shape))


def in_view(call: Call, plan: Plan, output: int, flat: Any) -> Sequence[Any]:
    first = ravel(sources(call, output, flat), call.outputs[0].shape) + 0 * flat if output else flat
    return unravel(first, plan.view)


class Locator:
    """Takes elements a piece at a time, and keeps only their count and what their places have in common."""

    def __init__(self, call: Call, plan: Plan | None) -> None:
        self.counts: Counter[int] = Counter()  # by output
        self._call, self._plan = call, plan
        self._bounds: dict[int, list[tuple[int, int]]] = {}  # by output, on each axis of `_seen_as`
        self._cores: set[int] = set()
        # Core, tile and the core's tile count; enough of them to tell one from several.
        self._tiles: set[tuple[int, int, int]] = set()
        self._in_last_tiles, self._cores_have_several_tiles = True, False
        self._unowned = 0  # elements that no core wrote, as a dry run can show

    @property
    def count(self) -> int:
        return self.counts.total()

    def _seen_as(self, output: int) -> Shape:
        shape = self._call.outputs[output].shape
        return (math.prod(shape[:-1]), shape[-1]) if len(shape) > 2 and not output else shape

    def add(self, output: int, index: Index, mask: Array) -> None:
        """The elements of the piece `index` of an output, by a flat mask."""
        if not (count := int(np.count_nonzero(mask))):
            return
        self.counts[output] += count
        shape, plan = self._seen_as(output), self._plan
        bounds = self._bounds.setdefault(output, [(size, -1) for size in shape])
        growing = [axis for axis, (low, high) in enumerate(bounds) if high - low + 1 < shape[axis]]
        if plan is not None and len(self._cores) > FEW_CORES and not self._in_last_tiles and not plan.own:
            plan = None  # it has no more to tell
        if plan is None and growing in ([], [0]):  # then only the first and the last element matter
            at = np.array([mask.argmax(), mask.tobytes().rindex(1)])
        else:
            at = np.flatnonzero(mask)
        flat = positions(index, self._call.outputs[output].shape, at)
        for axis in growing:
            along = flat // math.prod(shape[axis + 1 :]) % shape[axis]
            bounds[axis] = min(bounds[axis][0], int(along.min())), max(bounds[axis][1], int(along.max()))
        if plan is None or plan.schedule is None:
            return
        place = plan.schedule.locate(in_view(self._call, plan, output, flat))
        core, tile, core_tiles, _ = np.broadcast_arrays(*place, flat)
        if not (owned := core >= 0).all():
            self._unowned += int(np.count_nonzero(~owned))
            core, tile, core_tiles = core[owned], tile[owned], core_tiles[owned]
        self._cores.update(np.flatnonzero(np.bincount(core)).tolist())
        self._in_last_tiles &= bool((tile == core_tiles - 1).all())
        self._cores_have_several_tiles |= bool((core_tiles > 1).any())
        if len(self._tiles) < 2 and core.size:
            self._tiles.update(
                (int(core[at]), int(tile[at]), int(core_tiles[at])) for at in (tile.argmin(), tile.argmax())
            )

    def _on_one_core(self, plan: Plan) -> str:
        core, tile, core_tiles = min(self._tiles)
        if len(self._tiles) > 1:
            return f"several of its {core_tiles:,} tiles"
        if tile < core_tiles - 1:
            return f"tile {tile} of its {core_tiles:,}"
        ends_the_plan = core == plan.cores_used - 1 and plan.load and plan.load.tiles > plan.cores_used
        if core_tiles == 1:
            return "its only tile, the last tile of the plan" if ends_the_plan else "its only tile"
        return f"tile {tile}, {'the last tile of the plan' if ends_the_plan else 'its last tile'}"

    def _in_the_plan(self, plan: Plan) -> str:
        cores = sorted(self._cores)
        every, they = ("The others", "The others") if self._unowned else ("All", "They")
        if len(cores) == 1:
            return f"{every} are on one core, core {cores[0]} of {plan.cores_used:,}, in {self._on_one_core(plan)}."
        if self._in_last_tiles and self._cores_have_several_tiles:
            return f"{every} are in the last tile of their core, on {counted(len(cores), 'core')}."
        if len(cores) <= FEW_CORES:
            return f"{they} are on cores {', '.join(map(str, cores))}, of {plan.cores_used:,}."
        return f"{they} are spread over more than {FEW_CORES} of the {plan.cores_used:,} cores."

    def _range(self, output: int) -> str:
        (name, shape, _), bounds = self._call.outputs[output], self._bounds[output]
        if len(bounds) == 1:
            return f"{numbered('element', *bounds[0])} of {name}"
        if len(bounds) == 2:
            seen = f" (seen as {list(self._seen_as(output))})" if len(shape) > 2 else ""
            return f"{numbered('row', *bounds[0])}, {numbered('column', *bounds[1])} of {name}{seen}"
        return f"{name}[{', '.join(f'{low}:{high + 1}' for low, high in bounds)}]" if bounds else name

    def sentences(self, *, brief: bool = False) -> Iterator[str]:
        """With `brief`, it does not say that they are on many cores."""
        spread = len(self._cores) > FEW_CORES and not (self._in_last_tiles and self._cores_have_several_tiles)
        if self._unowned:
            which = "it" if self.count == 1 else "them" if self._unowned == self.count else f"{self._unowned:,} of them"
            yield f"In the plan, no core wrote {which}."
        # A plan of one tile says nothing.
        if self._plan is not None and self._cores and self._plan.passes is None and not (brief and spread):
            yield self._in_the_plan(self._plan)
        if len(self._bounds.get(0, ())) == 2:
            (top, bottom), (left, _) = self._bounds[0]
            width = self._call.outputs[0].shape[-1]
            if top < bottom and width - left <= max(width // 4, min(width // 2, 128)):
                yield f"All are in the tail of each row: the last {width - left:,} of {width:,} columns."
        ranges = ", and ".join(map(self._range, sorted(self._bounds)))
        yield f"{'It lies at' if self.count == 1 else 'They lie within'} {ranges}."


def _tile_at(schedule: Schedule, at: Sequence[int]) -> TileName:
    core, tile, _ = schedule.locate(at)
    return int(core), int(tile)


def _offsets(schedule: Schedule, at: Sequence[int]) -> list[int]:
    """How far an element is from the start of its tile, along the last two axes.

    A tile that straddles an earlier axis is several boxes, and each can be stale by itself.
    """
    own = _tile_at(schedule, at)

    def start(axis: int) -> int:
        return bisect_left(
            range(at[axis]), True, key=lambda i: _tile_at(schedule, [*at[:axis], i, *at[axis + 1 :]]) == own
        )

    return [at[axis] - start(axis) for axis in range(len(at))[-2:]]


def copied_tiles(schedule: Schedule, targets: Sequence[Array], origins: Sequence[Array]) -> dict[TileName, TileName]:
    """Each tile that holds `targets`, and the one other tile whose result they are. Empty if it is not like that."""
    size = targets[0].size
    for sample in {0, size // 2, size - 1}:
        target, origin = ([int(axis[sample]) for axis in place] for place in (targets, origins))
        if _tile_at(schedule, target) == _tile_at(schedule, origin):
            return {}
        if _offsets(schedule, target) != _offsets(schedule, origin):
            return {}
    names: Any = np.stack(np.broadcast_arrays(*schedule.locate(targets)[:2], *schedule.locate(origins)[:2]))
    if names.min() < 0:  # no core wrote it
        return {}
    rows = names[:, np.diff(names, prepend=-1).any(axis=0)].T.tolist()
    pairs = {((core, tile), (other_core, other_tile)) for core, tile, other_core, other_tile in rows}
    return dict(sorted(pairs)) if len(dict(pairs)) == len(pairs) else {}
