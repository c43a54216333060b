"""Where mismatches lie in a plan."""

import math
from collections.abc import Iterator

import numpy as np

from ..hardware.plan import Plan
from ..hardware.schedules import ravel, unravel
from ..numerics.formats import Array
from ..numerics.pieces import Index, extent_of
from ..ops.call import Call
from ..text.display import counted

FEW_CORES = 4


def coordinates(index: Index, flat: Array) -> list[Array]:
    """Coordinates in the whole output, from flat positions in its piece `index`."""
    return [part.start + at for part, at in zip(index, unravel(flat, extent_of(index)), strict=True)]


class Locator:
    """Takes mismatches a piece at a time, and keeps only what they all have in common."""

    def __init__(self, call: Call, plan: Plan | None) -> None:
        self._call, self._plan, self._shape = call, plan, call.outputs[0].shape
        self._cores: set[int] = set()
        self._tiles: set[tuple[int, int, int]] = (
            set()
        )  # core, tile and the core's tile count; enough to tell one from several
        self._in_last_tiles, self._cores_have_several_tiles = True, False
        self._leftmost = math.prod(self._shape[-1:])
        self._rows: set[int] = set()  # up to two

    def add(self, output: int, index: Index, flat: Array) -> None:
        if output == 0 and len(index) > 1:
            self._leftmost = min(self._leftmost, index[-1].start + int((flat % extent_of(index)[-1]).min()))
            if len(self._rows) < 2:
                self._rows.update(ravel(coordinates(index, flat[[0, -1]])[:-1], self._shape[:-1]).tolist())
        plan = self._plan
        if plan is None or plan.schedule is None or (len(self._cores) > FEW_CORES and not self._in_last_tiles):
            return
        position = ravel(self._call.source_of(output, coordinates(index, flat)), self._shape) + 0 * flat
        core, tile, core_tiles = np.broadcast_arrays(*plan.schedule.locate(unravel(position, plan.view)))
        self._cores.update(np.unique(core).tolist())
        self._in_last_tiles &= bool((tile == core_tiles - 1).all())
        self._cores_have_several_tiles |= bool((core_tiles > 1).any())
        if len(self._tiles) < 2:
            self._tiles.update(
                (int(core[at]), int(tile[at]), int(core_tiles[at])) for at in (tile.argmin(), tile.argmax())
            )

    def _in_the_plan(self, plan: Plan) -> str:
        cores = sorted(self._cores)
        if len(cores) == 1:
            core, tile, core_tiles = min(self._tiles)
            which = f"one core, core {core} of {plan.cores_used:,}"
            if len(self._tiles) > 1:
                return f"All are on {which}, in several of its {core_tiles:,} tiles."
            if tile < core_tiles - 1:
                return f"All are on {which}, in tile {tile} of its {core_tiles:,}."
            last = "the last tile of the plan" if core == plan.cores_used - 1 else "its last tile"
            return f"All are on {which}, in {last}."
        if self._in_last_tiles and self._cores_have_several_tiles:
            return f"All are in the last tile of their core, on {counted(len(cores), 'core')}."
        if len(cores) <= FEW_CORES:
            return f"They are on cores {', '.join(map(str, cores))}, of {plan.cores_used:,}."
        return f"They are spread over more than {FEW_CORES} of the {plan.cores_used:,} cores."

    def sentences(self) -> Iterator[str]:
        if self._plan is None or not self._cores:
            yield "The tiles of this call are not modelled."
        elif self._plan.passes is None:  # a plan of one tile says nothing
            yield self._in_the_plan(self._plan)
        if len(self._rows) > 1:
            width = self._shape[-1]
            tail = width - self._leftmost
            if tail <= max(width // 4, min(width // 2, 128)):
                yield f"All are in the tail of each row: the last {tail:,} of {width:,} columns."
