import itertools
import math
import random
import warnings

import numpy as np
import pytest
from support import assert_same_bits, pick, rows, stored, tolerate_upstream

from opsbook import NotModelled, Rejected, UpstreamWarning
from opsbook.ops import remainder
from opsbook.ops.remainder.dtype_rules import DTYPES

CASES = rows("remainder/numerics.jsonl")
PROMOTIONS = rows("remainder/promotion.jsonl.gz")


def traced(row):
    arguments = (row[key] for key in ("form", "self", "other", "out"))
    return remainder.trace(*arguments, chip=row["arch"], revision=row["revision"], shapes=row.get("shapes"))


def agrees(row):
    result = traced(row)
    return (result.status, result.compute, result.no_kernel) == (row["status"], row["compute"], "no_kernel" in row)


def test_promotion_vectors():
    assert len(PROMOTIONS) == 41486
    assert [row for row in PROMOTIONS if not agrees(row)][:5] == []


@pytest.mark.parametrize(
    "row", [row for row in PROMOTIONS if "upstream_test" in row], ids=lambda row: row["upstream_test"]
)
def test_pull_request_5519(row):
    assert agrees(row)
    if "shapes" not in row:
        arguments = [row[key] for key in ("form", "self", "other", "out")]
        if row["compute"]:
            assert remainder.promote(*arguments, chip=row["arch"], revision=row["revision"]) == row["compute"]
        else:
            with pytest.raises(Rejected) as refusal:
                remainder.promote(*arguments, chip=row["arch"], revision=row["revision"])
            assert refusal.value.status == row["status"]


def test_the_fix_closes_132_combinations():
    def accepted(revision):
        calls = itertools.product(DTYPES, repeat=3)
        return {call for call in calls if remainder.trace("scalar_tensor", *call, revision=revision).code == 0}

    before, after = accepted("before"), accepted("after")
    assert (len(before), len(after), len(before - after)) == (472, 340, 132)


def test_a_trace_shows_each_check_and_the_unit():
    result = remainder.trace("scalar_tensor", "int64", "int8", "int32")
    assert [check.passed for check in result.checks] == [True] * 5 + [False]
    assert (result.code, result.unit) == (161002, None)
    assert remainder.trace("tensor_scalar", "int32", "double", "float").unit == "AI CPU"
    assert remainder.trace("inplace_tensor_tensor", "int8", "int32").unit == "AI Core"
    assert remainder.trace("inplace_tensor_tensor", "int32", "int32", "int64").code == 161002


def test_in_place_out_has_the_shape_of_self():
    """The operands do broadcast to that `out`, so no other check refuses the call."""
    shapes = [[1], [4], [4]]
    assert remainder.trace("tensor_tensor", "int32", "int32", shapes=shapes).code == 0
    refused = remainder.trace("inplace_tensor_tensor", "int32", "int32", shapes=shapes)
    assert (refused.code, refused.checks[-1].rule) == (161002, "in place, out is self")


def test_null_arguments_and_other_dtypes():
    assert remainder.trace("tensor_tensor", None, "int32", "int32").code == 161001
    assert remainder.trace("scalar_tensor", "int32", "int32", "null").code == 561103
    assert remainder.trace("tensor_tensor", "uint16", "float32", "float32").code == 161002
    with pytest.raises(NotModelled):
        remainder.trace("tensor_tensor", "float8_e4m3fn", "float64")
    with pytest.raises(ValueError, match="unknown dtype") as malformed:
        remainder.trace("tensor_tensor", "float17", "float64")
    assert not isinstance(malformed.value, Rejected)


@pytest.mark.parametrize("row", rows("remainder/tiling.jsonl"))
def test_tiling_vectors(row):
    arguments, expected = pick(row, "shape", "dtype", "other_shape", "ub_size", "cores"), dict(row["expect"])
    status = expected.pop("status")
    if status == "GRAPH_SUCCESS":
        plan = remainder.solve(**arguments)
        assert list(plan.fields.items()) == list(expected.items())
        assert plan.ok
    else:
        with pytest.raises(Rejected) as refusal:
            remainder.solve(**arguments)
        assert refusal.value.status == status


@pytest.mark.parametrize(
    ("dtype", "temporaries", "used"),
    [
        ("float16", 3, 225792),
        ("bfloat16", 3, 225792),
        ("float32", 1, 222208),
        ("int32", 0, 187392),
        ("int64", 0, 187392),
    ],
)
def test_the_pool_has_no_buffer_for_fmod(dtype, temporaries, used):
    plan = remainder.solve([2**24], dtype)
    slots = [buffer.name for buffer in plan.buffers for _ in range(buffer.copies)]
    assert slots == ["x", "y", "out", *["temporaries"] * temporaries, "x_pong", "y_pong", "out_pong"]
    assert plan.ub_used == used
    assert any("localMemorySize" in note for note in plan.notes) == ("float" in dtype)
    with pytest.raises(NotModelled):
        remainder.solve([4], dtype, chip="910B")


def test_the_hosts_own_tile_changes_nothing():
    for row in rows("remainder/tiling.jsonl"):
        if row["expect"]["status"] == "GRAPH_SUCCESS":
            plan = remainder.solve(**pick(row, "shape", "dtype", "other_shape", "ub_size", "cores"))
            again = remainder.solve(**{**plan.arguments, "tile": plan.knob.value})
            assert (again.fields, again.buffers, again.schedule) == (plan.fields, plan.buffers, plan.schedule)
            assert plan.knob.value % plan.knob.step == 0


@pytest.mark.parametrize(
    ("other_shape", "fields", "tiles"),
    [
        ((30, 700), {"tileNum": 2000, "blockNum": 6}, 11),
        ((30, 1), {"elemNum": 2000, "ubFormer": 2, "ubOuter": 15, "blockNum": 15}, 15),
    ],
)
def test_another_tile(other_shape, fields, tiles):
    plan = remainder.solve((30, 700), "float16", other_shape=other_shape, tile=2000)
    assert (pick(plan.fields, *fields), plan.load.tiles, plan.ub_used) == (fields, tiles, 9 * 2000 * 4)
    assert "patched with tile 2000" in str(plan)
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-99, 99, (30, 700)).astype("f2"), rng.uniform(1, 9, other_shape).astype("f2")
    assert_same_bits(remainder.run(x, y, plan=plan), remainder.run(x, y))


@pytest.mark.parametrize("other_shape", [None, (2**12, 1)])
@pytest.mark.parametrize(
    ("dtype", "largest", "code", "excess"),
    [("float32", 253952 // 7 // 32 * 8, "ub_overflow", 64), ("int64", (253952 - 32768) // 48, "cache_overflow", 192)],
)
def test_a_tile_too_large_fails(other_shape, dtype, largest, code, excess):
    fits, fails = (remainder.solve((2**12, 2**12), dtype, other_shape=other_shape, tile=largest + n) for n in (0, 1))
    assert fits.ok
    assert f"is {largest:,} elements" in fails.notes[-1]
    assert [(found.code, found.excess) for found in fails.findings if found.severity == "error"] == [(code, excess)]


@pytest.mark.parametrize(("ub_size", "code"), [(6 * 32768, "cache_overflow"), (6 * 32768 - 1, "ub_overflow")])
def test_a_pool_that_just_fills_the_ub_runs_into_the_cache(ub_size, code):
    plan = remainder.solve([2**20], "int32", tile=8192, ub_size=ub_size)
    assert [found.code for found in plan.findings if found.severity == "error"] == [code]


@pytest.mark.parametrize(
    ("dtype", "spare", "noted"),
    [
        ("float32", 32768, False),
        ("float32", 32767, True),
        ("float32", 0, True),
        ("float32", -1, False),
        ("int32", 0, False),
    ],
)
def test_only_a_float_pool_that_fits_the_ub_is_noted_past_local_memory(dtype, spare, noted):
    used = {"float32": 7, "int32": 6}[dtype] * 4 * 4096
    plan = remainder.solve([2**20], dtype, tile=4096, ub_size=used + spare)
    assert ("localMemorySize" in " ".join(plan.notes)) == noted


@pytest.mark.parametrize(("length", "tile", "full"), [(6272, 6272, True), (6271, 6272, False), (6272, 6271, False)])
def test_a_full_tile_needs_the_buffer_and_the_elements(length, tile, full):
    assert ("full_tile" in remainder.solve([length], "float16", tile=tile).edges) == full


@pytest.mark.parametrize(("length", "several"), [(128, False), (129, True)])
def test_a_short_last_tile_counts_as_a_second(length, several):
    assert ("several_tiles" in remainder.solve([length], "float32", tile=128).edges) == several


def test_a_tile_that_cannot_be():
    for tile in (0, -8, 2.5, "many"):
        with pytest.raises(Rejected, match="tile must be"):
            remainder.solve([4], "int32", tile=tile)
    assert not remainder.solve([4], "int32", tile=8, ub_size=1024).ok


@pytest.mark.parametrize(
    ("shape", "other_shape", "dtype", "edges"),
    [
        ([5], [], "float32", "one_axis scalar_y ragged_tile ragged_row idle_cores"),
        ([1], [2**13], "int32", "one_axis scalar_x several_tiles idle_cores"),
        ([64 * 2 * 6272], None, "float16", "one_axis several_tiles full_tile full_16_bit_tile"),
        ([2, 1, 2, 1, 2, 1], [2, 1, 2, 1, 16], "bfloat16", "broadcast many_axes idle_cores"),
        (
            [64, 2 * 3936],
            [64, 1],
            "int64",
            "broadcast inner_split several_tiles full_tile full_integer_tile full_broadcast_tile",
        ),
    ],
)
def test_edges(shape, other_shape, dtype, edges):
    plan = remainder.solve(shape, dtype, other_shape=other_shape)
    assert plan.edges == {dtype, *edges.split()}
    assert plan._conditions().keys() == remainder.EDGES.keys()


@pytest.mark.parametrize("row", [row for row in CASES if row["kind"] == "kernel"], ids=lambda row: row["name"])
def test_kernel_vectors(row):
    x, y = (stored("remainder", row[key], row["dtype"]) for key in "xy")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = remainder.run(x, y)
    unknown = row["dtype"] == "float64" or bool({"int_zero_divisor", "device_unknown"} & set(row["flags"]))
    assert [warning.category for warning in caught] == [UpstreamWarning] * (unknown and result.size > 0)
    if row["expected"] is None:
        np.testing.assert_array_equal(result, np.where(y == 0, x, stored("remainder", row["numpy"])))
    else:
        assert_same_bits(result, stored("remainder", row["expected"], row["dtype"]))


@tolerate_upstream
@pytest.mark.parametrize("row", [row for row in CASES if row["kind"] == "call"], ids=lambda row: row["name"])
def test_call_vectors(row):
    x, y = stored("remainder", row["x"], row["self"]), stored("remainder", row["y"], row["other"])
    x, y = (x[()] if row["form"] == "scalar_tensor" else x), (y[()] if row["form"] == "tensor_scalar" else y)
    assert_same_bits(
        remainder.run(x, y, row["out"], chip=row["arch"]), stored("remainder", row["expected"], row["out"])
    )


def test_a_large_quotient():
    assert remainder.run(np.float32([1e9]), np.float32([np.pi]))[0] == pytest.approx(1.024195, abs=5e-7)
    assert remainder.reference(np.int64([2**62 + 1, -7]), 3).tolist() == [(2**62 + 1) % 3, 2]


def test_the_definition_keeps_the_fraction_of_either_operand():
    assert remainder.reference(np.int32([7]), np.float32([2.5])).tolist() == [2]
    assert remainder.reference(np.float32([7.5]), np.int32([2])).tolist() == [1.5]


@tolerate_upstream
def test_what_counts_as_a_scalar():
    tensor = np.int32([16777217])
    assert_same_bits(remainder.run(tensor, 2.0), np.float64([1]))
    assert_same_bits(remainder.run(tensor, np.float32(2)), np.float32([0]))
    assert_same_bits(remainder.run(tensor, np.int64(2)), np.int32([1]))
    assert_same_bits(remainder.run(tensor, np.array(2, np.int64)), np.int64([1]))
    assert_same_bits(remainder.run(np.array(-1, np.int32), 5), np.array(4, np.int32))
    with pytest.raises(Rejected, match="two scalars"):
        remainder.run(1, 2)
    with pytest.raises(NotModelled, match="int64 scalar"):
        remainder.run(tensor, 2**63)


def test_what_is_unknown_warns():
    with pytest.warns(UpstreamWarning, match="range check"):
        assert remainder.run(np.int32([10]), 2**32 + 3) == 1
    with pytest.warns(UpstreamWarning, match="does not fit int8"):
        remainder.run(np.int32([300]), np.int32([1000]), "int8")
    with pytest.warns(UpstreamWarning, match="910B"):
        remainder.run(np.float32([1]), 2.0, chip="910B")


def test_the_gap_before_the_fix_and_empty_tensors():
    with pytest.raises(Rejected) as refusal:
        remainder.run(7, np.int8([2]), "int32", revision="before")
    assert refusal.value.status == "ACLNN_ERR_INNER_NULLPTR"
    assert_same_bits(remainder.run(7, np.int8([]), "int32", revision="before"), np.int32([]))
    with pytest.raises(Rejected):
        remainder.run(7, np.int8([]), "int32")
    assert remainder.run(np.zeros((0, 3), "f4"), np.ones((1, 3), "f4")).shape == (0, 3)


def test_the_shrunken_tile_is_where_a_loop_of_128_element_steps_stops():
    def tiles(shape, elements):
        rows, columns = shape[-2:]
        if columns > elements:
            return math.prod(shape[:-1]) * math.ceil(columns / elements)
        if rows * columns > elements:
            return shape[0] * math.ceil(rows / (elements // columns))
        return math.ceil(shape[0] / (elements // (rows * columns)))

    rng, shrunk = random.Random(0), 0
    full = remainder.solve((64, 2**20), "float32", other_shape=(64, 1)).fields["elemNum"]
    for _ in range(500):
        shape = tuple(1 + int(top ** rng.random()) for top in (200, 200, 20000))
        per_core, elements = math.ceil(tiles(shape, full) / 64), full
        if math.ceil(tiles(shape, full) / per_core) < 64:
            while elements - 128 > 512 and tiles(shape, elements - 128) < 64 * per_core:
                elements -= 128
            elements += -elements % 128
        shrunk += elements < full
        assert remainder.solve(shape, "float32", other_shape=(shape[1], 1)).fields["elemNum"] == elements
    assert shrunk > 200
