"""SwigluQuant's plans on the 950, another tile, and its edges."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import pick, rows

from opsbook import Rejected
from opsbook.ops.swiglu_quant import EDGES, solve

CHIPS = ("910B", "950")
CODES = {
    "uint32_wrap": {"rows_wrap", "head_rows_wrap"},
    "x_offset_wrap": {"x_offset_wraps"},
    "columns_cut": {"columns_cut"},
}


def error_codes(plan):
    return {finding.code for finding in plan.findings if finding.severity == "error"}


@pytest.mark.parametrize("row", rows("swiglu_quant/tiling_950.jsonl"))
def test_950_vectors(row):
    arguments = pick(row, "shape", "dtype", "ub_size", "cores") | {"chip": "950"}
    if row["expect"] == "rejected":
        with pytest.raises(Rejected):
            solve(**arguments)
        return
    plan = solve(**arguments)
    assert list(plan.fields.items()) == list(row["expect"].items())
    assert [{"name": one.name, "copies": one.copies, "size": one.size} for one in plan.buffers] == row["buffers"]
    assert plan.ub_used == row["ub_used"]
    assert plan.ok == ("tag" not in row)
    assert error_codes(plan) <= CODES.get(row.get("tag"), set())
    assert "<svg" in plan._repr_html_()


def test_the_reach_on_the_950():
    plan = solve((192, 70), "float16", chip="950")  # 3 rows of 35 columns, padded to 48 and, for y, to 64
    assert [buffer.touched for buffer in plan.buffers] == [32, 288, 288, 2 * 64 + 35, 12, 0, 160, 576, 576, 192]


def test_the_buffers_on_the_910b():
    plan = solve((144, 70), "float16")  # 3 rows of 35 columns, padded to 48 and, for y, to 64
    assert [buffer.size for buffer in plan.buffers] == [96, 32, 288, 288, 3 * 64, 12, 576, 576, 192]


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("count", "code"), [(2**32 - 1, "head_rows_wrap"), (2**32, "rows_wrap")])
def test_which_count_of_rows_wraps(chip, count, code):
    assert error_codes(solve((count, 2), "float16", chip=chip)) == {code}


@pytest.mark.parametrize(("last_row", "wraps"), [(2**20 - 1, False), (2**20, True)])
def test_on_the_950_the_offset_into_y_wraps_after_twice_as_many_rows(last_row, wraps):
    found = solve((last_row + 1, 8192), "float16", chip="950", cores=1).findings[0]
    assert (found.code, "into y wraps too" in found.message) == ("x_offset_wraps", wraps)


def test_the_refusal_of_a_wide_row_names_the_widest():
    # 10,000 bytes at 25 an element are 400 columns of y.
    assert solve((1, 800), "float16", ub_size=10_000).ok
    with pytest.raises(Rejected, match="at most 800, not 802"):
        solve((1, 802), "float16", ub_size=10_000)


def test_the_peak_on_the_950():
    used = {width: solve((2**15, 2 * width), "float16", chip="950").ub_used for width in range(1, 5073)}
    assert [width for width in used if used[width] >= 172576] == list(range(5057, 5073))
    assert max(used.values()) == 172576


@pytest.mark.parametrize(
    ("shape", "options", "codes"),
    [
        ((1048577, 8192), {}, set()),  # the 910B's fault is gone
        ((4194304, 8192), {"cores": 8}, set()),
        ((4194305, 8192), {"cores": 8}, {"x_offset_wraps"}),  # only the one head core wraps
        ((4194305, 8192), {"cores": 8, "tile": 3}, set()),  # its last tile now starts two rows earlier
        ((2**24, 8192), {"cores": 32}, set()),
        ((1, 10144), {"ub_size": 126800}, set()),
        ((1, 10144), {"ub_size": 126799}, {"columns_cut"}),
        ((1, 64), {"ub_size": 399}, {"columns_cut"}),  # to no column at all
    ],
)
def test_where_the_950_goes_wrong(shape, options, codes):
    plan = solve(shape, "float16", chip="950", **options)
    assert error_codes(plan) == codes
    assert ("Fits" in str(plan)) == (not codes)


@pytest.mark.parametrize(("chip", "fixed", "most"), [("910B", 128 + 4 * 2048, 7), ("950", 64 + 8 * 2048, 8)])
def test_another_tile(chip, fixed, most):
    for tile in (1, most, most + 1):
        plan = solve((4096, 4096), "float16", chip=chip, tile=tile)
        assert plan.fields["basicRowLenHeadCore"] == plan.fields["basicRowLenTailCore"] == plan.knob.value == tile
        assert plan.ub_used == fixed + 13 * 2048 * tile + (32 if tile <= 8 else 64)
        assert error_codes(plan) == (set() if tile <= most else {"ub_overflow"})
        assert next(plan.tiles()).index[0] == slice(0, tile)
        assert f"patched with tile {tile}" in str(plan)


@pytest.mark.parametrize("chip", CHIPS)
def test_a_tile_passes_the_hosts_cap_but_not_a_cores_share(chip):
    assert solve((600, 32), "float16", chip=chip, cores=2).knob == (255, "row", 1)
    assert solve((600, 32), "float16", chip=chip, cores=2, tile=1000).knob.value == 300


@pytest.mark.parametrize("tile", [0, -1, 1.5, "many", 2**32])
def test_a_tile_that_cannot_be(tile):
    with pytest.raises(Rejected, match="tile must be"):
        solve((4, 8), "float16", tile=tile)


@given(st.integers(1, 2**20) | st.integers(1, 200), st.integers(1, 5072), st.sampled_from(CHIPS))
def test_the_knob_gives_the_plan_again(rows, width, chip):
    plan = solve((rows, 2 * width), "bfloat16", chip=chip)
    again = solve(**plan.arguments | {"tile": plan.knob.value})
    for name in ("fields", "buffers", "schedule", "edges", "knob"):
        assert getattr(again, name) == getattr(plan, name)
    assert pickle.loads(pickle.dumps(again)).edges == plan.edges
    assert plan._conditions().keys() == EDGES.keys()


EDGE_CASES = [
    ((48, 64), ""),
    ((47, 64), "idle_cores"),
    ((49, 64), "uneven_cores"),
    ((48, 62), "ragged_row"),
    ((48, 32), ""),
    ((96, 32), "padded_y_rows"),
    ((144, 4096), "full_tile"),  # the budget is 3 rows
    ((144, 4094), "full_tile ragged_row full_tile_ragged_row"),
    ((192, 4096), "full_tile several_tiles ragged_tile"),
    ((288, 4096), "full_tile several_tiles"),
    ((48 * 255, 32), "full_tile most_rows padded_y_rows"),
    ((48, 8192), "full_tile one_row_fits"),
    ((2**20, 8192), "full_tile one_row_fits several_tiles uneven_cores past_32_bits"),
]


@pytest.mark.parametrize(("shape", "edges"), EDGE_CASES)
def test_edges(shape, edges):
    assert solve(shape, "float16").edges == {"atb_kernel", "float16", *edges.split()}


def test_every_edge_has_a_case():
    on_the_950 = solve((64, 64), "bfloat16", chip="950").edges
    assert on_the_950 == {"ops_nn_kernel", "bfloat16"}
    assert on_the_950.union(*(solve(shape, "float16").edges for shape, _ in EDGE_CASES)) == EDGES.keys()
