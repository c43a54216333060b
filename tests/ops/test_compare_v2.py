import itertools
import operator
import warnings

import numpy as np
import pytest
from support import errors, pick, rows, tolerate_upstream

from opsbook import NotModelled, Rejected, UpstreamWarning
from opsbook.ops import compare_v2

CASES = rows("compare_v2/numerics.jsonl")


def parsed(values, dtype):
    return np.array(
        [float(value) if isinstance(value, str) else value for value in np.ravel(np.array(values, object))], dtype
    )


@pytest.mark.parametrize("row", CASES)
def test_vectors(row):
    a, b = parsed(row["a"], row["dtype"]).reshape(row["shape"]), parsed(row["b"], row["dtype"])
    scalar = b.size != a.size
    b = b[0] if scalar else b.reshape(a.shape)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = compare_v2.run(a, b, row["mode"])
    assert (result.dtype, result.ravel().tolist()) == (np.uint8, row["expect"])
    assert [(item.category, str(item.message)[:2]) for item in caught] == [(UpstreamWarning, row.get("defect"))] * (
        "defect" in row
    )
    assert compare_v2.reference(a, b, row["mode"]).ravel().tolist() == row.get("exact", row["expect"])
    assert not defects(a.shape, row["dtype"], row["mode"], scalar=scalar)


def test_upstreams_five_modes_by_twelve_sizes_are_among_the_vectors():
    cases = {(row["mode"], row["shape"][1]) for row in CASES if row["tag"] == "upstream_test"}
    assert cases == set(
        itertools.product(("GT", "NE", "LE", "GE", "LT"), (8, 64, 7, 9, 63, 65, 56, 72, 55, 57, 71, 73))
    )


@tolerate_upstream
@pytest.mark.parametrize(("mode", "nudge"), [("GT", 0), ("LT", 0), ("GE", 1), ("LE", -1)])
def test_int32_is_wrong_exactly_where_the_difference_does_not_fit(mode, nudge):
    a, b = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 200_000))
    wrong = compare_v2.run(a.astype("i4"), b.astype("i4"), mode) != getattr(operator, mode.lower())(a, b)
    difference = a - b + nudge
    np.testing.assert_array_equal(wrong, (difference < -(2**31)) | (difference >= 2**31))


def defects(*arguments, **options):
    found = [item for item in compare_v2.solve(*arguments, **options).findings if item.kind == "suspected_defect"]
    assert all(item.severity == "warning" and "inferred" in item.message for item in found)
    return [item.code for item in found]


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "options", "labels", "clean_shape"),
    [
        ((2, 128), "float16", "GT", {}, ["L1"], (2, 127)),
        ((2, 65), "float32", "NE", {}, ["L2"], (2, 64)),
        ((2, 129), "float16", "NE", {}, ["L2"], (2, 128)),
        ((1, 9), "float32", "NE", {"scalar": True}, ["L3"], (1, 8)),
        ((1, 129), "float32", "GT", {"scalar": True}, ["L4"], (1, 128)),
        ((1, 257), "float16", "NE", {}, ["L4"], (1, 256)),
        ((1, 128), "int32", "GT", {"scalar": True}, ["L5"], (1, 127)),
        ((256, 128), "int32", "GT", {"scalar": True}, ["L5"], (257, 128)),  # the last group has one row
        ((1, 64), "int64", "EQ", {}, ["L6"], (1, 63)),
        ((2, 1), "int64", "GT", {}, ["L7"], (2, 13)),
        ((2, 17), "int64", "GE", {}, ["L7", "L8"], (2, 16)),
        ((2, 31), "int64", "GE", {}, ["L7", "L8"], (1, 31)),
        ((2, 32), "int64", "GE", {"stride": 40}, ["L7"], (1, 32)),
        ((1, 129), "int32", "GT", {"scalar": True}, ["L5"], (1, 127)),
        ((1, 1021), "int64", "GT", {}, ["L9"], (1, 1020)),
        ((2, 14), "int64", "GT", {"stride": 32}, ["L11"], (1, 14)),
        ((2, 8), "float32", "GT", {"scalar": True, "stride": 2048}, ["L10"], (1, 8)),
    ],
)
def test_suspected_defects(shape, dtype, mode, options, labels, clean_shape):
    assert defects(shape, dtype, mode, **options) == labels
    assert defects(clean_shape, dtype, mode, **options) == []


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "written", "allocated"),
    [
        ((64, 8), "float32", "GT", 8704, 8192),
        ((33, 8), "int32", "NE", 8224, 8192),
        ((1, 2049), "int32", "GT", 8196, 8192),
        ((128, 8), "int64", "EQ", 65568, 65312),
    ],
)
def test_the_temp_is_written_past_its_request(shape, dtype, mode, written, allocated):
    assert errors(compare_v2.solve(shape, dtype, mode)) == [("buffer_overrun", "tmp_buf", written - allocated)]
    assert compare_v2.solve(shape, dtype, mode, tmp_size=written).ok


def test_warnings_and_the_temps_reach_on_every_measured_shape():
    measured = rows("compare_v2/shape_faults.jsonl.gz")
    assert len(measured) == 2937
    for row in measured:
        plan = compare_v2.solve(**pick(row, "shape", "dtype", "mode", "scalar", "stride"))
        warned = any(found.severity == "warning" for found in plan.findings)
        assert (warned, plan.buffers[-1].touched) == (row["wrong"], row["temp_reach"]), row


@pytest.mark.parametrize(("stride", "found"), [(2048, ["L5"]), (2112, []), (2120, ["L5"]), (4160, [])])
def test_l5_hides_where_the_stride_wraps_to_one_repeat(stride, found):
    assert defects((1, 128), "int32", "GT", scalar=True, stride=stride) == found


@pytest.mark.parametrize(("repeats", "found"), [(255, []), (256, ["L5"])])
def test_l5_shows_again_where_the_count_of_repeats_wraps_too(repeats, found):
    assert defects((1, 64 * repeats), "int32", "GT", scalar=True, stride=8 * (2048 + 8)) == found


@pytest.mark.parametrize(
    ("dtype", "mode", "labels"),
    [
        ("int64", "LE", ["V2"]),
        ("int64", "GE", []),
        ("float16", "LE", []),
        ("int32", "LE", ["V1"]),
        ("int32", "NE", []),
    ],
)
def test_a_plan_notes_the_defect_that_values_can_meet(dtype, mode, labels):
    assert [note[:2] for note in compare_v2.solve((1, 8), dtype, mode).notes[:-1]] == labels


def test_every_row_starts_on_a_block():
    sizes = {buffer.name: buffer.size for buffer in compare_v2.solve((3, 33), "float32", "GT").buffers}
    assert sizes == {"src0": 3 * 160, "src1": 3 * 160, "dst": 3 * 64, "tmp_buf": 288 * 33}


def test_l11_can_write_past_the_temp():
    # The third row of scratch is clamped 2 * 512 * 8 bytes in, and is 14 * 8 long.
    assert errors(compare_v2.solve((3, 14), "int64", "GT", stride=512)) == [("buffer_overrun", "tmp_buf", 112)]


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "options", "edges"),
    [
        ((1, 73), "int32", "GT", {}, "subtract medium ragged_row"),
        ((1, 8), "int32", "EQ", {"stride": 16}, "native short ragged_row"),
        ((256, 128), "float32", "GT", {}, "native medium long several_rows row_groups large_temp"),
        ((1, 256), "float16", "NE", {"scalar": True}, "nan_repair long broadcast capped_temp"),
        ((2, 32), "int64", "EQ", {"stride": 1024}, "word_difference short several_rows padded_rows row_at_a_time"),
        ((7, 32), "int64", "GE", {}, "vote medium several_rows large_temp"),
        ((1, 128), "uint8", "NE", {"chip": "950"}, "register widened"),
        ((2, 65), "uint64", "LT", {"chip": "950"}, "register_pair several_rows several_steps ragged_row"),
    ],
)
def test_edges(shape, dtype, mode, options, edges):
    plan = compare_v2.solve(shape, dtype, mode, **options)
    assert plan.edges == set(edges.split())
    assert plan._conditions().keys() == compare_v2.EDGES.keys()


@pytest.mark.parametrize(
    ("edge", "without", "reaching"),
    [
        ("large_temp", (1, 2048), (1, 2049)),
        ("row_at_a_time", (1, 2040), (1, 2041)),
        ("row_groups", (255, 8), (256, 8)),
    ],
)
def test_where_an_edge_begins(edge, without, reaching):
    plans = [compare_v2.solve(shape, "int32", "GT") for shape in (without, reaching)]
    assert [edge in plan.edges for plan in plans] == [False, True]


def test_a_tile_that_overruns_its_temp_is_offered_a_smaller_one_though_a_larger_fits():
    # 60 rows write 480 + 30 * 256 of the 8,192 bytes. From 483 rows on, the request covers a group of 255.
    assert compare_v2.solve((484, 2), "float32", "GT", stride=32).ok
    note = compare_v2.solve((454, 2), "float32", "GT", stride=32).notes[-1]
    assert "short of this one, is 60 rows" in note


def test_the_largest_tile_in_a_small_temp():
    # On the long path each row adds 256 bytes to 256 + 9 * 128, so 3,000 bytes (3,008) hold six.
    assert "is 6 rows" in compare_v2.solve((8, 300), "int64", "EQ", tmp_size=3000).notes[-1]


def test_a_tile_too_large_for_the_ub():
    # A row costs 2 * 1024 + 256 bytes, and 256 of temp: 73 rows fit in 188160 bytes.
    plan = compare_v2.solve((74, 256), "int32", "GT")
    assert errors(plan) == [("ub_overflow", None, 74 * 2560 - 188160)]
    assert "73 rows" in plan.notes[-1]
    for ub_size, most in ((73 * 2560, 73), (73 * 2560 - 1, 72)):
        assert f"is {most} rows" in compare_v2.solve((74, 256), "int32", "GT", ub_size=ub_size).notes[-1]


@pytest.mark.parametrize("columns", [8, 130, 2049])
@pytest.mark.parametrize(("dtype", "mode"), [("float32", "GT"), ("int32", "NE"), ("int32", "LT"), ("int64", "EQ")])
@pytest.mark.slow
def test_the_largest_tile_against_trying_every_one(dtype, mode, columns):
    plans = [compare_v2.solve((rows, columns), dtype, mode) for rows in range(1, 188160 // (8 * columns + 32) + 2)]
    fitting = [rows for rows, plan in enumerate(plans, 1) if plan.ok]
    heights = {*range(1, len(plans), 37), *(rows + more for rows in fitting[-2:] for more in (0, 1)), len(plans)}
    for height in heights:
        plan = plans[height - 1]
        best = max((other for other in fitting if plan.ok or other < height), default=0)
        assert (f" is {best:,} row" if best else "Not even") in plan.notes[-1]


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "split"),
    [
        ((1, 63), "int32", "GT", ("short", 0, 63, 8, 1, 1)),
        ((1, 73), "int32", "GT", ("medium", 1, 9, 2, 2, 1)),
        ((3, 300), "int32", "GT", ("long", 4, 44, 6, 3, 1)),
        ((2, 96), "int64", "EQ", ("long", 3, 0, 0, 2, 1)),
        ((2, 97), "int64", "EQ", ("long", 3, 1, 1, 4, 1)),  # the tail takes a second pass in each row
        ((3, 130), "float32", "NE", ("medium", 2, 2, 1, 9, 1)),  # the repair goes row by row
        ((600, 32), "int64", "EQ", ("short", 1, 0, 0, 1, 3)),
        ((1, 100), "int64", "GE", ("medium", 3, 4, 1, 4, 1)),
        ((3, 2048), "float32", "LT", ("long", 32, 0, 0, 1, 3)),
    ],
)
def test_the_split(shape, dtype, mode, split):
    fields = compare_v2.solve(shape, dtype, mode).fields
    assert tuple(fields[name] for name in ("path", "repeats", "tail", "tail_blocks", "passes", "row_groups")) == split


@pytest.mark.parametrize(
    ("a", "b", "mode"),
    [
        (np.int64([1]), np.int64([1]), "LT"),
        (np.int16([1]), np.int16([1]), "EQ"),
        (np.int32([1]), np.float32([1]), "EQ"),
        (np.int32([1, 2]), np.int32([1]), "EQ"),
        (np.int32([1]), 2.5, "EQ"),
        (np.int32([1]), 2**31, "EQ"),
        (1, np.int32([1]), "EQ"),
        (np.int32([1]), 1, "GTE"),
    ],
)
def test_contract(a, b, mode):
    with pytest.raises(Rejected):
        compare_v2.run(a, b, mode)


def test_python_scalars_and_chips():
    assert compare_v2.run(np.float16([0.1, 0.2]), 0.1, "EQ").tolist() == [1, 0]
    with pytest.raises(NotModelled):
        compare_v2.solve((2, 8), "int32", "EQ", chip="310P")


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "requested"),
    [
        ((3, 8), "float32", "GT", 288 * 8),
        ((200, 1), "float16", "NE", 3200 + 128 * 200),
        ((3, 8), "int32", "NE", 288 * 8),
        ((3, 8), "int32", "LT", 3 * 256),
        ((3, 8), "int64", "EQ", 3 * 512 + 256),
        ((128, 8), "int64", "EQ", 65312),
        ((100, 33), "int64", "GT", 40 * 100 * 64),  # the only request that is not capped
    ],
)
def test_the_generators_request_for_temp(shape, dtype, mode, requested):
    assert compare_v2.solve(shape, dtype, mode).fields["temp_requested"] == requested
