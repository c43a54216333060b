"""The conditions that a test list for SeluGrad should reach."""

import math

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES
from ...hardware.plan import Plan
from ...hardware.schedules import DealtSchedule, GridSchedule
from .buffers import capacity_of, flat_tile, row_piece
from .contract import DTYPES

# Dtypes that have the same scratch buffers after the fix.
_FULL_TILES = {
    "full_tile_float32": ("float32",),
    "full_tile_16_bit": ("float16", "bfloat16"),
    "full_tile_int32": ("int32",),
    "full_tile_8_bit": ("int8", "uint8"),
}

EDGES = {
    "flat": "The inputs have one shape, and are cut as one long row.",
    "broadcast": "The shapes differ, so a second tiling and kernel follow strides. Only in revision before.",
    "empty": "There is no element: every field is 0, and one block is launched to do nothing.",
    "float32": "The arithmetic is in float32, with no cast.",
    "float16": "Each step rounds to float16 after the fix, and can overflow. Before it, only the result does.",
    "bfloat16": "Each step rounds to bfloat16 after the fix, the constants too. Before it, only the result does.",
    "int32": "Integers pass through float32 and are truncated after the fix. Before it, float16 loses their low bits.",
    "int8": "Integers pass through float16, round to nearest even, and saturate at both ends.",
    "uint8": "As int8, with other casts and another budget. aclnnSeluBackward refuses it: only a kernel test can.",
    "several_tiles": "A core has more than one tile, so its offsets advance and its buffers are used again.",
    "full_tile": "A tile is as long as the host allows, so the kernel reaches the end of every buffer.",
    "full_tile_float32": "A full tile of float32, which has a budget and scratch buffers of its own.",
    "full_tile_16_bit": "A full tile of float16 or bfloat16, whose scratch buffers the fix changed.",
    "full_tile_int32": "A full tile of int32, whose buffers came nearest to filling the UB before the fix.",
    "full_tile_8_bit": "A full tile of int8 or uint8, whose scratch buffers are wider than its queues.",
    "ragged_tile": "A core's last tile, or a row's, is shorter than the others, whose values the buffers still hold.",
    "ragged_row": "A tile is not whole 32-byte blocks, so its copies are padded and must not write past y.",
    "idle_cores": "Fewer blocks are launched than there are cores.",
    "extra_blocks": "More blocks are launched than there are cores. Only when broadcasting, in revision before.",
}


def _stretches(plan: Plan) -> list[tuple[int, int]]:
    """Each length that is cut into tiles, with its tile: a core's share, or a row when broadcasting."""
    if isinstance(plan.schedule, DealtSchedule):
        return [(plan.view[1], plan.schedule.tile[1])]
    assert isinstance(plan.schedule, GridSchedule)
    return [(share.extent[0], share.tile[0]) for share in plan.schedule.shares]


def conditions(plan: Plan) -> dict[str, bool]:
    dtype = plan.arguments["dtype"]
    broadcast, empty = plan.template == "broadcast", not math.prod(plan.view)
    stretches, capacity = _stretches(plan), capacity_of(plan.ub_size, dtype)
    if broadcast:
        allowed, several = row_piece(capacity), plan.fields["blockFormer"] > 1
    else:
        allowed, several = flat_tile(capacity), any(length > tile for length, tile in stretches)
    full = any(tile >= allowed for _, tile in stretches)
    per_block = BLOCK_BYTES // item_size(dtype)
    return {
        "flat": not broadcast and not empty,
        "broadcast": broadcast,
        "empty": empty,
        **{name: name == dtype and not empty for name in DTYPES},
        "several_tiles": several,
        "full_tile": full,
        **{name: full and dtype in dtypes for name, dtypes in _FULL_TILES.items()},
        "ragged_tile": any(length % tile for length, tile in stretches),
        "ragged_row": any(length % per_block or tile % per_block for length, tile in stretches),
        "idle_cores": plan.cores_used < plan.cores and not empty,
        "extra_blocks": plan.cores_used > plan.cores,
    }
