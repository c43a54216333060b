"""The conditions that a list of CompareV2 tests should reach. A call is one tile on one core."""

from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, MAX_REPEATS
from ...hardware.plan import Plan
from .split import MAX_STRIDE_BLOCKS
from .temp import LEAST_BUDGET, REQUEST_CAP

EDGES = {
    "several_rows": "One row never uses a stride, and most addressing faults need a second.",
    "padded_rows": "Several rows lie further apart than they must, so code that assumes packed rows reads the gaps.",
    "ragged_row": "A row ends inside a 256-byte repeat, or a step on the 950, so its last instruction is masked.",
    "broadcast": "b is a scalar, which every path reads in a way of its own.",
    "native": "910B only: the Compare instruction itself, for floats but NE, and for int32 EQ.",
    "nan_repair": "910B only: float NE, which mends the instruction's answer for a NaN, row by row.",
    "subtract": "910B only: int32 but EQ, by a subtraction that can wrap.",
    "word_difference": "910B only: int64 EQ and NE, by subtracting 32-bit words.",
    "vote": "910B only: int64 GT, GE and LE, by a weighted vote that needs the largest temp.",
    "short": "910B only: rows within one repeat, all done in one pass.",
    "medium": "910B only: the tile is walked in columns of one repeat, with the rows as repeats.",
    "long": "910B only: a row has more repeats than its group has rows, so each row is walked by itself.",
    "row_groups": "910B only: more than 255 rows go in groups, and the last may take another path.",
    "row_at_a_time": "910B only: a stride of over 255 blocks does not fit an instruction, and a fallback runs.",
    "large_temp": "910B only: the routine writes more than tiling's least temp, so the request itself must be right.",
    "capped_temp": "910B only: the request for temp is cut to 65,312 bytes, whatever the routine writes.",
    "register": "950 only: elements of up to 32 bits, compared one register at a time.",
    "register_pair": "950 only: 64-bit elements, compared by their high and low words in two registers.",
    "widened": "950 only: uint8 NE, whose operands are first cast to int16 and take twice the room.",
    "several_steps": "950 only: a row is longer than one step, so the loop before the tail runs.",
}


def _on_the_950(plan: Plan) -> dict[str, bool]:
    fields = plan.fields
    paired = item_size(fields["compared_as"]) == 8
    return {
        "ragged_row": fields["tail"] < fields["step"],
        "register": not paired,
        "register_pair": paired,
        "widened": fields["compared_as"] != plan.arguments["dtype"],
        "several_steps": fields["full_steps"] > 0,
    }


def _on_the_910b(plan: Plan) -> dict[str, bool]:
    fields = plan.fields
    stride_blocks = fields["stride"] * item_size(plan.arguments["dtype"]) // BLOCK_BYTES
    return {
        fields["method"]: True,
        fields["path"]: True,
        fields["last_path"]: True,
        "ragged_row": fields["tail"] > 0,
        "row_groups": fields["rows"] > MAX_REPEATS,
        "row_at_a_time": stride_blocks > MAX_STRIDE_BLOCKS,
        "large_temp": fields["temp_written"] > LEAST_BUDGET,
        "capped_temp": fields["temp_requested"] == REQUEST_CAP,
    }


def conditions(plan: Plan) -> dict[str, bool]:
    several = plan.fields["rows"] > 1
    shared = {
        "several_rows": several,
        "padded_rows": several and plan.arguments["stride"] is not None,
        "broadcast": plan.arguments["scalar"],
    }
    own = _on_the_950 if plan.fields["method"] == "register" else _on_the_910b
    return dict.fromkeys(EDGES, False) | shared | own(plan)
