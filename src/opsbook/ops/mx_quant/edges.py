"""The conditions on which DynamicMxQuant's kernels branch, or its buffer sizes turn."""

import math

from ...hardware.dtypes import is_float4, item_size
from ...hardware.integers import ceil_div, round_down
from ...hardware.plan import Plan
from ...hardware.schedules import BandSchedule, GridSchedule
from .contract import Attributes
from .generic import CUT_COLUMNS, NARROW
from .tail_axis import (
    BLOCKS_PER_STEP,
    SCALES_PER_STORE,
    UNMASKED_RULES,
    fullest_tile,
    max_ub_blocks,
    padded_blocks,
    tile_extent,
)

_LAST_STORE = (
    "On the tail axis, {} input goes to {} under a rule that stores 64 scales at a time, in a tile so full that its "
    "last store passes the budget, in each revision whose budget is no multiple of 64. {}"
)
EDGES = {
    "tail_axis": "Blocks of 32 run along the last axis: the usual call for activations, with a kernel of its own.",
    "optimized_small": "Another axis, with rows that fit one register. Each row is padded to a whole one.",
    "optimized_large": "Another axis, with rows wider than a register, which are cut into strips.",
    "generic": "The template for all other calls, which packs its input and reads it unaligned.",
    "several_tiles": "A core has more than one tile, so both copies of each queue are used, and offsets advance.",
    "full_tile": "A tile is as large as the host's budget allows, so the buffers are used to their ends.",
    "ragged_tile": "Some tile is smaller than the others, which takes the kernel's tail lengths.",
    "ragged_row": "The quantised axis ends in a short block, which must count as padded with zeros.",
    "idle_cores": "Fewer cores are launched than the chip has, so the work is shared by another count.",
    "odd_blocks": "The axis has an odd number of blocks, so each last pair of scales has a spare slot to zero.",
    "cores_across": "On the tail axis, cores share a row, so each writes its scales with a gap.",
    "long_row": "On the tail axis, a core's part of a row is longer than a tile, and is cut into passes.",
    "straddling_tile": "A tile spans several outer indices, and must restart its blocks at each.",
    "generic_last_axis": "Blocks longer than 32 run along the last axis, one element to a step.",
    "generic_narrow": "The generic template's other kernel, which takes several rows to a step.",
    "generic_column_cut": "The generic template cuts the columns, and pads its output rows in the UB.",
    "last_store_16bit_fp4": _LAST_STORE.format("16-bit", "FP4", "Revision after overruns there."),
    "last_store_16bit_fp8": _LAST_STORE.format("16-bit", "FP8", "Revision after overruns there."),
    "last_store_32bit_fp4": _LAST_STORE.format("float32", "FP4", "Revision before overruns there."),
    "last_store_32bit_fp8": _LAST_STORE.format("float32", "FP8", "Only the allocator's rounding leaves room."),
    "low_bound": "Algorithm 1 with a max_low_bound, which upstream's golden script ignores.",
    "fixed_target": "Algorithm 2 with a target of 6 or 7, which each template works out on the bits in its own way.",
    "rounded_maximum": "That rule on float32 in an optimized template, which rounds the maximum and can lose a NaN.",
    "other_rounding": "FP4 elements are rounded by round or floor, and not to the nearest even.",
}


def conditions(plan: Plan) -> dict[str, bool]:
    """Whether the plan reaches each edge."""
    call, fields, schedule = plan.arguments, plan.fields, plan.schedule
    rule = Attributes(call["dst"], scale_alg=call["scale_alg"], dst_type_max=call["dst_type_max"]).scale_rule
    length, generic = plan.view[1], plan.template == "generic"
    found = dict.fromkeys(EDGES, False) | {
        plan.template: True,
        "ragged_row": length % call["block_size"] > 0,
        "idle_cores": plan.cores_used < plan.cores,
        "odd_blocks": ceil_div(length, call["block_size"]) % 2 == 1,
        "generic_last_axis": generic and fields["isTailAxis"] == 1,
        "generic_narrow": generic and fields["tilingKey"] == NARROW,
        "generic_column_cut": generic and fields["ubDim"] == CUT_COLUMNS,
        "low_bound": rule == 1 and call["max_low_bound"] > 0,
        "fixed_target": rule == 2,
        "rounded_maximum": rule == 2 and call["dtype"] == "float32" and plan.template.startswith("optimized"),
        "other_rounding": call["round_mode"] != "rint",
    }
    if isinstance(schedule, GridSchedule):
        found |= _tail_conditions(plan, schedule, rule)
    elif isinstance(schedule, BandSchedule):
        found |= _band_conditions(plan, schedule)
    return found


def _tail_conditions(plan: Plan, schedule: GridSchedule, scale_rule: int) -> dict[str, bool]:
    input_bits = 8 * item_size(plan.arguments["dtype"])
    output = "fp4" if is_float4(plan.arguments["dst"]) else "fp8"
    largest_tile = max(math.prod(share.tile) for share in schedule.shares)
    return {
        "several_tiles": schedule.tile_count > plan.cores_used,
        "full_tile": fullest_tile(schedule) > plan.fields["maxUbBlockNum"] - BLOCKS_PER_STEP,
        "ragged_tile": schedule.tile_count * largest_tile > math.prod(plan.view),
        "cores_across": plan.fields["colTileNum"] > 1,
        "long_row": any(share.passes[1] > 1 for share in schedule.shares),
        f"last_store_{input_bits}bit_{output}": scale_rule in UNMASKED_RULES and _reaches_last_store(plan, schedule),
    }


def _reaches_last_store(plan: Plan, schedule: GridSchedule) -> bool:
    """Judged under the budgets of all revisions, so that a case found for one also tests the others."""
    call = plan.arguments
    uneven_budgets = []
    if not (call["tile"] or call["max_blocks"]):
        for revision in ("before", "after"):
            budget = max_ub_blocks(plan.ub_size, item_size(call["dtype"]), call["dst"], revision, call["reserve"])
            if budget % SCALES_PER_STORE:
                uneven_budgets.append(budget)
    # Where no budget ends inside a store, the nearest thing is the last store that the plan's own allows.
    for budget in uneven_budgets or [plan.fields["maxUbBlockNum"]]:
        fullest = max(padded_blocks(tile_extent(budget, *share.extent)) for share in schedule.shares)
        if fullest <= round_down(budget - 1, SCALES_PER_STORE):
            return False
    return True


def _band_conditions(plan: Plan, schedule: BandSchedule) -> dict[str, bool]:
    outer, length, _ = plan.view
    rows, columns = schedule.tile
    bands_down = ceil_div(length, schedule.band)
    return {
        "several_tiles": schedule.per_core > 1,
        "full_tile": _fills_budget(plan, schedule),
        "ragged_tile": schedule.tile_count * rows * columns > math.prod(plan.view),
        "straddling_tile": outer > 1 and bands_down % schedule.bands > 0,
    }


def _fills_budget(plan: Plan, schedule: BandSchedule) -> bool:
    rows, columns = schedule.tile
    if plan.template == "optimized_small":
        return schedule.bands == plan.fields["groupPerUb"]
    if plan.template == "optimized_large":
        return rows == schedule.band
    # A generic tile grows by a pair of columns, or by a row of blocks. Its budget is in no field.
    growth = 2 if plan.fields["ubDim"] == CUT_COLUMNS else columns
    return plan.knob is not None and schedule.bands * columns + growth > plan.knob.value
