"""The conditions that a list of Remainder tests should reach."""

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, ceil_div
from ...hardware.plan import Plan
from .buffers import POOLS, full_tile

EDGES = {
    "one_axis": "Equal shapes, or an operand of one element, merge into one axis, which has a template of its own.",
    "broadcast": "Several axes are left after merging, and the copy into UB repeats an operand.",
    "many_axes": "More than five axes lie within a tile, which takes another kernel: tilingKey 1.",
    "inner_split": "Tiles cut an inner axis, so the kernel works out each one's place on the outer axes.",
    "scalar_x": "The dividend is one element, which stands for a whole tile.",
    "scalar_y": "The divisor is one element, which stands for a whole tile.",
    "float16": "It is widened to float32 in three temporaries, and the result is rounded back.",
    "bfloat16": "It takes float16's route, but with casts of its own and the whole range of float32.",
    "float32": "The vector unit's Fmod works on it directly, with one temporary.",
    "int32": "Threads take a native remainder, beside a data cache that is cut from the UB.",
    "int64": "It takes int32's route, in the only slots of 8 bytes an element.",
    "several_tiles": "A core has more than one tile, so the second half of the pool is used.",
    "ragged_tile": "The last tile along the cut axis is short.",
    "ragged_row": "The innermost axis does not end on a 32-byte block.",
    "idle_cores": "Fewer cores are launched than the chip has.",
    "full_tile": "A tile is as large as the host allows. A small tensor's never is, and leaves most of the UB unused.",
    "full_16_bit_tile": "A full tile of float16 or bfloat16 has the most slots, and comes nearest the UB's end.",
    "full_integer_tile": "A full integer tile comes nearest the data cache.",
    "full_broadcast_tile": "The broadcast template rounds its full tile by a rule of its own.",
}


def conditions(plan: Plan) -> dict[str, bool]:
    fields, view, dtype = plan.fields, plan.view, plan.arguments["dtype"]
    one_axis = len(view) == 1
    # The axis that tiles cut, the elements that a buffer holds, and a tile's length on that axis.
    if one_axis:
        axis, elements, step = 0, fields["tileNum"], fields["tileNum"]
        several = ceil_div(view[0], step) > plan.cores_used
    else:
        axis, elements, step = fields["ubSplitAxis"], fields["elemNum"], fields["ubFormer"]
        several = fields["blockFormer"] > 1
    full = elements >= full_tile(dtype, plan.ub_size, len(view)) and step <= view[axis]
    scalars = fields.get("scalarFlag", 0)
    return {
        "one_axis": one_axis,
        "broadcast": not one_axis,
        "many_axes": fields["tilingKey"] == 1,
        "inner_split": axis > 0,
        "scalar_x": bool(scalars & 1),
        "scalar_y": bool(scalars & 2),
        **{name: name == dtype for name in POOLS},
        "several_tiles": several,
        "ragged_tile": view[axis] % step > 0,
        "ragged_row": view[-1] * item_size(dtype) % BLOCK_BYTES > 0,
        "idle_cores": plan.cores_used < plan.cores,
        "full_tile": full,
        "full_16_bit_tile": full and item_size(dtype) == 2,
        "full_integer_tile": full and POOLS[dtype].reserved > 0,
        "full_broadcast_tile": full and not one_axis,
    }
