"""SeluGrad's plans with another tile, and its edges."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_bits, errors

from opsbook import Rejected
from opsbook.ops.selu_grad import EDGES, run, solve
from opsbook.ops.selu_grad.contract import DTYPES


def broadcasting(shape, other, dtype="float32", **options):
    return solve(shape, dtype, outputs_shape=other, revision="before", **options)


def test_another_flat_tile():
    # Six buffers of float32 and two masks: 24.25 bytes an element, and 64.
    fitting, too_large = (solve([2**20], "float32", tile=tile) for tile in (10240, 10496))
    assert (fitting.fields["ubFormer"], fitting.ub_used, fitting.ok) == (10240, 248384, True)
    assert (fitting.load.tiles, fitting.knob) == (128, (10240, "element", 32))
    assert errors(too_large) == [("ub_overflow", None, 254592 - 253952)]
    assert "patched with tile 10240" in str(fitting)


def test_another_tile_when_broadcasting():
    plan = broadcasting([65, 8192], [8192], tile=1000)
    expected = {"innerChunkSize": 1000, "numInnerChunks": 9, "ubFormer": 8, "blockFormer": 8, "blockDim": 74}
    assert {name: plan.fields[name] for name in expected} == expected
    assert plan.buffers[0].size == 4000
    assert broadcasting([65, 8192], [8192], tile=10**6).knob.value == 8192
    assert errors(broadcasting([2, 20000], [20000], tile=20000))[0][0] == "ub_overflow"


@pytest.mark.parametrize("other", [(5, 301), (301,)])
def test_run_follows_the_tile(other):
    rng = np.random.default_rng(0)
    g, o = rng.standard_normal((5, 301), np.float32), rng.standard_normal(other, np.float32)
    plan = broadcasting(g.shape, other, tile=7)
    assert max(tile.index[-1].stop - tile.index[-1].start for tile in plan.tiles()) == 7
    assert_same_bits(run(g, o, revision="before", plan=plan), run(g, o, revision="before"))


@pytest.mark.parametrize("tile", [0, -32, 1.5, 2**32])
def test_a_tile_that_cannot_be(tile):
    with pytest.raises(Rejected, match="tile must be"):
        solve([64], "float32", tile=tile)


@given(st.integers(1, 300), st.integers(1, 30000), st.sampled_from(DTYPES), st.integers(0, 2))
def test_the_knob_gives_the_plan_again(rows, columns, dtype, other):
    plan = broadcasting((rows, columns), [(rows, columns), (columns,), (rows, 1)][other], dtype)
    again = solve(**plan.arguments | {"tile": plan.knob.value})
    for name in ("fields", "buffers", "schedule", "edges", "knob"):
        assert getattr(again, name) == getattr(plan, name)
    assert plan._conditions().keys() == EDGES.keys()


EDGE_CASES = [
    (solve([0, 3], "float32"), "empty"),
    (solve([2048], "float32"), "flat float32"),
    (solve([2016], "float16"), "flat float16 idle_cores"),
    (solve([2040], "float32"), "flat float32"),
    (solve([2040], "uint8"), "flat uint8 ragged_row"),
    (solve([64 * 8416], "float32"), "flat float32"),
    (solve([64 * 8448], "float32"), "flat float32 full_tile full_tile_float32"),
    (solve([64 * 7232], "bfloat16"), "flat bfloat16 full_tile full_tile_16_bit several_tiles ragged_tile"),
    (solve([128 * 5568], "int32"), "flat int32 full_tile full_tile_int32 several_tiles"),
    (solve([64 * 7008], "int8"), "flat int8 full_tile full_tile_8_bit"),
    (broadcasting([64, 8], [8]), "broadcast float32"),
    (broadcasting([64, 8], [64, 1]), "broadcast float32 several_tiles ragged_row"),
    (broadcasting([65, 8192], [8192]), "broadcast float32 extra_blocks"),
    (broadcasting([2, 9000], [9000]), "broadcast float32 full_tile full_tile_float32 ragged_tile idle_cores"),
]


@pytest.mark.parametrize(("plan", "edges"), EDGE_CASES)
def test_edges(plan, edges):
    assert plan.edges == set(edges.split())


def test_every_edge_has_a_case():
    assert {edge for plan, _ in EDGE_CASES for edge in plan.edges} == EDGES.keys()


@pytest.mark.parametrize(("row", "item", "items"), [(8474, 8474, 1), (8475, 8448, 2)])
def test_a_row_is_cut_only_past_the_budget(row, item, items):
    # (253,952 - 8,192) // 29 is 8,474 elements, which is no multiple of 32.
    fields = broadcasting([2, row], [row]).fields
    assert (fields["innerChunkSize"], fields["numInnerChunks"]) == (item, items)


@pytest.mark.parametrize(("elements", "tile", "ragged"), [(32, 16, False), (32, 12, True), (28, 16, True)])
def test_a_copy_ends_inside_a_block_by_the_tile_or_by_what_is_left(elements, tile, ragged):
    assert ("ragged_row" in solve([elements], "float32", tile=tile).edges) == ragged


def test_broadcasting_has_room_for_eight_axes():
    assert broadcasting([2] * 8, []).ok
    assert [found.code for found in broadcasting([2] * 9, []).findings if found.severity == "error"] == [
        "rank_past_arrays"
    ]


def test_broadcasting_needs_a_budget_of_one_element():
    assert broadcasting([2, 3], [3], ub_size=8192 + 29).fields["innerChunkSize"] == 1
    with pytest.raises(Rejected, match="holds no element"):
        broadcasting([2, 3], [3], ub_size=8192 + 28)


@pytest.mark.parametrize("shapes", [([], [1]), ([1], [])])
def test_rank_0_beside_one_element_is_no_broadcast(shapes):
    assert broadcasting(*shapes).template == "flat"
