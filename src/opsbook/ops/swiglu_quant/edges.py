"""The conditions that a test list for SwigluQuant should reach."""

import math

from ...hardware.chips import REGBASE, parse_chip
from ...hardware.integers import MAX_REPEATS, round_up
from ...hardware.plan import Plan
from ...hardware.schedules import GridSchedule
from .rows import ELEMENTS_PER_BLOCK, UINT32, rows_per_tile

EDGES = {
    "atb_kernel": "ATB's own tiling and kernel run. Only on the 910B and the 910_93.",
    "ops_nn_kernel": "ops-nn's tiling and kernel run, and a second launch inverts the scale. Only on the 950.",
    "float16": "The kernel for float16 runs: tiling key 106.",
    "bfloat16": "The kernel for bfloat16 runs: tiling key 206. Only its input can overflow float32.",
    "several_tiles": "A core has more than one tile, so its offsets advance and its buffers are used again.",
    "full_tile": "A tile has as many rows as the host allows, so the buffers are at their largest.",
    "ragged_tile": "A core's last tile has fewer rows than its others, and the buffers still hold the earlier ones.",
    "ragged_row": "Half a row is not whole 32-byte blocks, so copies are padded, which the maximum must skip.",
    "padded_y_rows": "A tile has several rows, and y's are padded to more elements than x's: the two strides differ.",
    "full_tile_ragged_row": "A full tile of padded rows: a buffer that is sized without the padding is too small.",
    "most_rows": f"A tile has {MAX_REPEATS} rows, the host's cap, which only narrow rows reach.",
    "one_row_fits": "The budget allows a single row, so the buffers that hold one row weigh most.",
    "uneven_cores": "Head cores take one row more than tail cores, whose offsets follow another formula.",
    "idle_cores": "There are fewer rows than cores, so fewer cores are launched.",
    "past_32_bits": "y has 2^32 elements or more, which a 32-bit count or offset cannot hold. x then takes 16 GiB.",
}


def conditions(plan: Plan) -> dict[str, bool]:
    assert isinstance(plan.schedule, GridSchedule)
    width, on_950 = plan.view[1], parse_chip(plan.arguments["chip"]).arch == REGBASE
    # For the head cores and for the tail cores: the rows of a core, and of its tile.
    cores = [(share.extent[0], share.tile[0]) for share in plan.schedule.shares]
    rows = max((tile for _, tile in cores), default=0)
    allowed = max(1, rows_per_tile(width, plan.ub_size))
    full = rows >= allowed
    ragged = width % ELEMENTS_PER_BLOCK > 0
    return {
        "atb_kernel": not on_950,
        "ops_nn_kernel": on_950,
        "float16": plan.arguments["dtype"] == "float16",
        "bfloat16": plan.arguments["dtype"] == "bfloat16",
        "several_tiles": any(share > tile for share, tile in cores),
        "full_tile": full,
        "ragged_tile": any(share % tile for share, tile in cores),
        "ragged_row": ragged,
        "padded_y_rows": rows > 1 and round_up(width, 32) > round_up(width, ELEMENTS_PER_BLOCK),
        "full_tile_ragged_row": full and ragged,
        "most_rows": rows >= MAX_REPEATS,
        "one_row_fits": allowed == 1,
        "uneven_cores": plan.fields["headCoreNum"] > 0,
        "idle_cores": plan.cores_used < plan.cores,
        "past_32_bits": math.prod(plan.view) >= UINT32,
    }
