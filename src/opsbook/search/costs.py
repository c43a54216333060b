"""What a tiling costs besides its load: the size of its copies, and the documented floor on its time."""

import math
from collections.abc import Mapping
from typing import Any

from ..hardware.chips import REGBASE, parse_chip
from ..hardware.dtypes import item_size
from ..hardware.integers import REPEAT_BYTES
from ..hardware.plan import Plan
from ..text.display import Table
from .rows import Row, outcome_of

# Bytes a second, and the fastest part's clock. The 950's bandwidth is the 950PR's; the 310P's is unknown.
_PEAKS = {"950": (1.6e12, 1.8e9), "910B": (1.8e12, 1.85e9), "910_93": (1.8e12, 1.85e9)}


def copy_size(plan: Plan) -> dict[str, Any]:
    """One operand's part of the first tile, and its longest stretch that is contiguous in global memory."""
    tile = next(plan.tiles(), None) if plan.schedule else None
    dtype = plan.arguments.get("dtype")
    size = contiguous = 0 if tile is None else item_size(dtype) if dtype else 1
    # An input that is larger than the view has several operands side by side in each row, so its rows never join.
    rows_join, whole = math.prod(plan.arguments.get("shape", ())) <= math.prod(plan.view), True
    for part, length in zip(reversed(tile.index if tile else ()), reversed(plan.view), strict=False):
        size *= part.stop - part.start
        contiguous, whole = size if whole else contiguous, whole and rows_join and part.stop - part.start == length
    return {"unit": "bytes" if dtype else "elements", "size": size, "contiguous": contiguous}


def time_floor(plan: Plan) -> float | None:
    """Microseconds: the longer of moving the bytes at peak bandwidth, and of one instruction over the busiest core."""
    chip = parse_chip(plan.arguments["chip"])
    if plan.load is None or plan.load.bytes_moved is None or chip.name not in _PEAKS:
        return None
    bandwidth, clock = _PEAKS[chip.name]
    per_cycle = REPEAT_BYTES // item_size(plan.arguments["dtype"]) * (2 if chip.arch == REGBASE else 1)
    return 1e6 * max(plan.load.bytes_moved / bandwidth, plan.load.busiest / per_cycle / clock)


def measures(row: Row) -> dict[str, Any]:
    plan = row.plan
    said = {"verdict": outcome_of(row)}
    if plan is None or plan.load is None:
        return said
    if plan.passes:  # one tile that is already in the UB: it has no copies, and no other core
        return said | {"bytes of UB": plan.ub_used}
    copy, floor = copy_size(plan), time_floor(plan)
    return {
        **said,
        **({f"tile, in {plan.knob.unit}s": plan.knob.value} if plan.knob else {}),
        "cores used": plan.cores_used,
        "elements on the busiest core": plan.load.busiest,
        "balance": f"{plan.load.balance:.0%}",
        "tiles": plan.load.tiles,
        "bytes of UB": plan.ub_used,
        f"{copy['unit']} per copy": copy["size"],
        "of which contiguous": copy["contiguous"],
        **({} if floor is None else {"floor on time, microseconds": f"{floor:.3g}"}),
    }


def side_by_side(heading: str, columns: Mapping[str, Mapping[str, Any]]) -> Table:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    return Table([heading, *columns], ([name, *(column.get(name) for column in columns.values())] for name in names))
