"""What a tiling costs besides its load: the size of its copies, and upstream's theoretical time."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..hardware.chips import REGBASE, parse_chip
from ..hardware.dtypes import DTYPES, item_size
from ..hardware.integers import REPEAT_BYTES, ceil_div
from ..hardware.plan import Plan
from ..text.display import Line, Table
from .rows import Row, outcome_of


class Peak(NamedTuple):
    bytes_a_second: float
    cycles_a_second: float  # of the family's fastest part


# The 950's bandwidth is the 950PR's. The 310P's is unknown.
_PEAKS = {"950": Peak(1.6e12, 1.8e9), "910B": Peak(1.8e12, 1.85e9), "910_93": Peak(1.8e12, 1.85e9)}
_LAUNCH_MICROSECONDS = 20  # documented for starting every core of an Atlas A2


def copy_size(plan: Plan) -> dict[str, Any]:
    """One operand's part of the first tile, and its longest stretch that is contiguous in global memory."""
    dtype = plan.arguments.get("dtype")  # a plan from `Plan.of` has none
    unit = "bytes" if dtype else "elements"
    tile = next(plan.tiles(), None) if plan.schedule else None
    if tile is None:
        return {"unit": unit, "size": 0, "contiguous": 0}
    extents = [part.stop - part.start for part in tile.index]

    # An input that is larger than the view has several operands side by side in each row, so its rows never join.
    rows_join = math.prod(plan.arguments.get("shape", ())) <= math.prod(plan.view)
    contiguous = 1
    for extent, length in zip(reversed(extents), reversed(plan.view), strict=True):
        contiguous *= extent
        if extent < length or not rows_join:
            break
    bits = DTYPES[dtype].bits if dtype else 8
    return {"unit": unit, "size": ceil_div(bits * math.prod(extents), 8), "contiguous": ceil_div(bits * contiguous, 8)}


def theoretical_time(plan: Plan) -> float | None:
    """Microseconds: the longer of moving the bytes at peak bandwidth, and of one instruction over the busiest core.

    A plan that has no dtype gets only the first. Neither is a floor: data that the L2 cache holds moves faster.
    """
    chip = parse_chip(plan.arguments["chip"])
    if plan.load is None or plan.load.bytes_moved is None or chip.name not in _PEAKS:
        return None
    peak = _PEAKS[chip.name]
    seconds = plan.load.bytes_moved / peak.bytes_a_second
    if dtype := plan.arguments.get("dtype"):
        instructions_a_cycle = 2 if chip.arch == REGBASE else 1
        elements_a_cycle = REPEAT_BYTES // item_size(dtype) * instructions_a_cycle
        seconds = max(seconds, plan.load.busiest / elements_a_cycle / peak.cycles_a_second)
    return 1e6 * seconds


def measures(row: Row) -> dict[str, Any]:
    """A call's column in a table, by the heading of each row."""
    plan = row.plan
    column: dict[str, Any] = {"verdict": outcome_of(row)}
    if plan and plan.knob:
        column[f"tile, in {plan.knob.unit}s"] = plan.knob.value
    if plan is None or plan.load is None:
        return column
    if plan.passes:  # one tile that is already in the UB: it has no copies, and no other core
        return column | {"bytes of UB": plan.ub_used}
    copy = copy_size(plan)
    column |= {
        "cores used": plan.cores_used,
        "elements on the busiest core": plan.load.busiest,
        "balance": f"{plan.load.balance:.0%}",
        "tiles": plan.load.tiles,
        "bytes of UB": plan.ub_used,
        f"{copy['unit']} per copy": copy["size"],
        "of which contiguous": copy["contiguous"],
    }
    if (time := theoretical_time(plan)) is not None:
        column["theoretical time, microseconds"] = f"{time:.3g}"
    return column


def caveats(plan: Plan | None) -> Iterator[Line]:
    """What a reader must know before they act on a plan's `measures`."""
    if plan is None or plan.load is None or plan.passes:
        return
    yield Line("Nothing here was timed. Copies of under about 16 KiB miss the peak bandwidth.")
    time = theoretical_time(plan)
    if time is None:
        return
    text = "The theoretical time is an estimate, which ignores the L2 cache and the launch."
    if time < _LAUNCH_MICROSECONDS:
        text += (
            f" Starting every core takes about {_LAUNCH_MICROSECONDS} microseconds on an Atlas A2,"
            " so a call this small may gain nothing from a better tiling, and may lose by using more cores."
        )
    yield Line(text)


def side_by_side(heading: str, columns: Mapping[str, Mapping[str, Any]]) -> Table:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[name, *(column.get(name) for column in columns.values())] for name in names]
    return Table([heading, *columns], rows)
