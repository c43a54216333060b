"""Whether displaced values are another tile's, in the same place within it."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..hardware.schedules import Schedule
from ..numerics.formats import Array

TileName = tuple[int, int]  # core, and tile within it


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
