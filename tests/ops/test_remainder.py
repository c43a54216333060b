import itertools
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


def test_the_layout_is_labelled_inferred():
    plan = remainder.solve([2**24], "float16", ub_size=262144)
    assert plan.ub_used == 10 * 6528 * 4
    assert "inferred" in str(plan)
    with pytest.raises(NotModelled):
        remainder.solve([4], "float16", chip="910B")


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


@tolerate_upstream
def test_what_counts_as_a_scalar():
    tensor = np.int32([16777217])
    assert_same_bits(remainder.run(tensor, 2.0), np.float64([1]))
    assert_same_bits(remainder.run(tensor, np.float32(2)), np.float32([0]))
    assert_same_bits(remainder.run(tensor, np.int64(2)), np.int32([1]))
    assert_same_bits(remainder.run(tensor, np.array(2, np.int64)), np.int64([1]))
    assert_same_bits(remainder.run(np.array(-1, np.int32), 5), np.array(4, np.int32))
    for operands in ((1, 2), (tensor, 2**63)):
        with pytest.raises(Rejected):
            remainder.run(*operands)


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
