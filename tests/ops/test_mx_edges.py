"""The edges can all be reached, and whatever reaches them shows the three overruns."""

import random
from collections import defaultdict
from contextlib import suppress

import pytest

from opsbook import Rejected
from opsbook.ops import mx_quant

FREE_TARGET = {"dst": "e2m1", "scale_alg": 2, "dst_type_max": 8}
RULES = [FREE_TARGET, {"dst": "e5m2", "scale_alg": 1, "max_low_bound": 1}, {"dst": "e2m1", "scale_alg": 2}]
OVERRUNS = {"last_store_32bit_fp4": "before", "last_store_16bit_fp8": "after", "last_store_16bit_fp4": "after"}


@pytest.fixture(scope="module")
def reaching():
    """The plans of seeded random calls, of a billion elements at most, by the edges that they reach."""
    rng, found = random.Random(0), defaultdict(list)
    for _ in range(6000):
        shape = [int(2 ** rng.uniform(0, 20)), 2 * int(2 ** rng.uniform(0, 9))]
        layout = rng.choice([{}, {}, {}, {"axis": 0}, {"axis": 0, "block_size": 512}, {"block_size": 64}])
        if rng.random() < 0.1:
            shape.reverse()
        elif layout and rng.random() < 0.5:
            shape, layout = [shape[0] // 100 + 1, 100, shape[1]], layout | {"axis": 1}
        rule = rng.choice([*RULES, {"dst": "e1m2", "round_mode": "floor"}])
        with suppress(Rejected):
            plan = mx_quant.solve(shape, rng.choice(["bf16", "fp16", "fp32"]), **rule, **layout)
            for edge in plan.edges:
                found[edge].append(plan)
    return found


def test_every_edge_is_reached(reaching):
    assert reaching.keys() == mx_quant.EDGES.keys() == mx_quant.OPERATOR.edges.keys()


@pytest.mark.parametrize(("edge", "revision"), OVERRUNS.items())
def test_any_case_that_reaches_the_edge_shows_the_overrun(reaching, edge, revision):
    assert len(reaching[edge]) >= 3
    for plan in reaching[edge]:
        assert plan.ok
        assert not mx_quant.solve(**plan.arguments | {"revision": revision}).ok


@pytest.mark.parametrize(
    ("edge", "shape", "call"),
    [
        ("last_store_32bit_fp4", (64 * 416 + 1, 32), {"dtype": "fp32", **FREE_TARGET}),
        ("last_store_16bit_fp8", (64 * 608 + 1, 1), {"dtype": "bf16", "dst": "e4m3", "scale_alg": 1}),
        ("last_store_16bit_fp4", (64 * 736 + 1, 2), {"dtype": "fp16", **FREE_TARGET}),
    ],
)
def test_the_edge_begins_where_the_overrun_does(edge, shape, call):
    for rows, reached in ((shape[0] - 1, False), (shape[0], True)):
        assert (edge in mx_quant.solve((rows, shape[1]), **call).edges) == reached
        assert mx_quant.solve((rows, shape[1]), **call, revision=OVERRUNS[edge]).ok != reached


@pytest.mark.parametrize(
    ("shape", "call", "edges"),
    [
        ((64, 64), {}, "tail_axis"),
        ((65, 33), {}, "tail_axis ragged_tile ragged_row idle_cores"),
        ((64 * 1240, 64), {}, "tail_axis several_tiles full_tile"),
        ((1, 2**22), {}, "tail_axis several_tiles cores_across long_row"),
        ((128, 32, 2), {"axis": 1}, "optimized_small odd_blocks straddling_tile"),
        ((2 * 256, 128 * 64), {"axis": 0}, "optimized_large several_tiles full_tile"),
        ((1, 1), {"axis": 0}, "generic generic_narrow ragged_row odd_blocks idle_cores"),
        # The UB holds 21 blocks, and columns are cut in pairs: 20 are a full tile.
        ((960 * 64, 40), {"axis": 0, "block_size": 960}, "generic generic_column_cut several_tiles full_tile"),
    ],
)
def test_the_edges_of_a_call(shape, call, edges):
    assert mx_quant.solve(shape, "bf16", "e4m3", **call).edges == set(edges.split())


@pytest.mark.parametrize(
    ("edge", "call", "just_enough"),
    [
        # The budget is 1,240 blocks, and a tile of 1,232 would leave a whole step of them unused.
        ("full_tile", {"shape": (64 * 616, 64)}, {"shape": (64 * 617, 64)}),
        # The generic budget is 164 blocks, and a row is one of them.
        ("full_tile", {"shape": (163, 128), "block_size": 128, "cores": 1}, {"shape": (164, 128)}),
        ("low_bound", {"shape": (64, 64), "scale_alg": 1}, {"max_low_bound": 0.5}),
        # In both calls a tile is three of the 134 pairs of blocks.
        ("straddling_tile", {"shape": (1, 64 * 134, 16), "axis": 1}, {"shape": (2, 64 * 67, 16)}),
        ("straddling_tile", {"shape": (2, 64 * 66, 16), "axis": 1}, {"shape": (2, 64 * 65, 16)}),
    ],
)
def test_where_an_edge_begins(edge, call, just_enough):
    plans = [mx_quant.solve(**arguments, dtype="bf16", dst="e4m3") for arguments in (call, call | just_enough)]
    assert [edge in plan.edges for plan in plans] == [False, True]


def test_one_core_with_a_long_row_reaches_that_edge():
    # The first core has two units of 256 columns, and the second only one, which a tile holds.
    assert "long_row" in mx_quant.solve((1, 768), "bf16", "e4m3", split=(1, 2), tile=8).edges


@pytest.mark.parametrize("patch", ["tile", "max_blocks"])
@pytest.mark.parametrize(("rows", "reached"), [(32, False), (33, True)])
def test_a_patched_budget_has_a_last_store_of_its_own(patch, rows, reached):
    """Of 72 blocks, the last store takes those past 64."""
    plan = mx_quant.solve((rows, 64), "bf16", "e4m3", scale_alg=1, cores=1, **{patch: 72})
    assert ("last_store_16bit_fp8" in plan.edges) == reached
