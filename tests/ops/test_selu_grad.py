import numpy as np
import pytest
from support import assert_same_bits, errors, pick, rows, stored, tolerate_upstream

from opsbook import NotModelled, Rejected, UpstreamWarning
from opsbook.ops import selu_grad

CASES = rows("selu_grad/numerics.jsonl")
REVISIONS = ("before", "after")


@pytest.mark.parametrize("row", rows("selu_grad/tiling.jsonl"))
def test_tiling_vectors(row):
    arguments = pick(row, "shape", "dtype", "outputs_shape", "outputs_dtype", "y_shape", "revision", "ub_size", "cores")
    if row["expect"] != "rejected":
        assert list(selu_grad.solve(**arguments).fields.items()) == list(row["expect"].items())
        return
    with pytest.raises(Rejected):
        selu_grad.solve(**arguments)
    inferred = outcome(
        selu_grad.infer_shape, row["shape"], row.get("outputs_shape", row["shape"]), revision=row["revision"]
    )
    assert (inferred is None) == (row["rejected_by"] == "infershape")


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except Rejected:
        return None


def operands(row):
    return [stored("selu_grad", row[key], row["dtype"]) for key in ("gradients", "outputs", "y")]


@pytest.mark.parametrize("row", CASES, ids=lambda row: row["name"])
def test_numerics_vectors(row):
    g, o, y = operands(row)
    assert_same_bits(selu_grad.run(g, o, revision=row["revision"]), y)


@pytest.mark.parametrize(("dtype", "rounding"), [("int8", np.rint), ("uint8", np.rint), ("int32", np.trunc)])
def test_integers_are_the_peers_floats_and_a_saturating_cast(dtype, rounding):
    (row,) = [row for row in CASES if row["name"].startswith(f"{dtype}_values") and row["revision"] == "after"]
    g, o, y = (array.astype(np.float64).clip(np.iinfo(dtype).min, np.iinfo(dtype).max) for array in operands(row))
    assert_same_bits(selu_grad.run(g.astype(dtype), o.astype(dtype)), rounding(y).astype(dtype))


@tolerate_upstream
@pytest.mark.parametrize(
    ("dtype", "g", "o", "before", "after"),
    [
        ("int32", 10, 1, 11, 10),
        ("int32", -10, 1, -11, -10),
        ("int32", 10, 0, 18, 10),
        ("int32", 1, -1, 1, 0),
        ("int32", 5001, 1, 5252, 5254),
        ("int32", 100000, 1, 65504, 105070),
        ("int32", 1000, -1000, -65504, -998241),
        ("int32", 2**31 - 1, 1, 65504, 2**31 - 1),
        ("int8", 10, 1, 11, 11),
        ("int8", 49, 1, 51, 52),
        ("int8", 127, 1, 127, 127),
        ("int8", 100, -128, -128, -128),
        ("uint8", 100, 0, 176, 105),
        ("uint8", 250, 1, 255, 255),
    ],
)
def test_integers_worked_by_hand(dtype, g, o, before, after):
    results = [
        selu_grad.run(np.array(g, dtype), np.array(o, dtype), revision=name, saturate=True) for name in REVISIONS
    ]
    assert results == [before, after]


def test_the_float16_overflow_setting():
    with pytest.warns(UpstreamWarning, match="65504"):
        assert selu_grad.run(np.int32([100000]), np.int32([1]), revision="before") == 2**31 - 1
    g, o = np.float16([65504, np.nan]), np.float16([1, 1])
    assert_same_bits(selu_grad.run(g, o), np.float16([np.inf, np.nan]))
    assert_same_bits(selu_grad.run(g, o, saturate=True), np.float16([65504, 0]))


def test_the_branch_at_zero_and_nan():
    g, o = np.ones(3, np.float32), np.float32([0.0, -0.0, np.nan])
    scale, scale_alpha = 0x3F867D5F, 0x3FE10966
    assert selu_grad.run(g, o, revision="before").view("u4").tolist() == [scale_alpha, scale_alpha, scale]
    assert selu_grad.run(g, o).view("u4").tolist() == [scale] * 3
    np.testing.assert_allclose(selu_grad.reference([2, 2, 2], [0, -1, 5]), [2.10140197, 1.51619868, 2.10140197])


def test_only_the_old_kernel_broadcasts():
    g, o = np.float32([[1], [2]]), np.float32([1, -1, 3])
    np.testing.assert_allclose(selu_grad.run(g, o, revision="before"), selu_grad.reference(g, o), rtol=2e-7)
    with pytest.raises(Rejected, match="same shape"):
        selu_grad.run(g, o)
    with pytest.raises(NotModelled):
        selu_grad.run(g, g, chip="910B")


@pytest.mark.parametrize(
    ("g", "o", "y", "options", "before", "after"),
    [
        pytest.param([2, 3, 4], [2, 3, 4], [2, 3, 4], {}, True, True, id="SameShapeSucceeds"),
        pytest.param([0, 3, 4], [0, 3, 4], [0, 3, 4], {}, True, True, id="SameEmptyShapeSucceeds"),
        pytest.param([2, 3, 4], [1, 3, 1], [2, 3, 4], {}, True, False, id="BroadcastableShapeFails"),
        pytest.param([0, 3, 4], [1, 3, 1], [0, 3, 4], {}, True, False, id="EmptyBroadcastableShapeFails"),
        pytest.param([2, 3, 4], [2, 3, 4], [2, 3, 5], {}, True, False, id="OutputShapeMismatchFails"),
        pytest.param([16], [16], [16], {}, True, True, id="AcceptsMatchingSupportedDtypes"),
        pytest.param([16], [16], [16], {"outputs_dtype": "float16"}, False, False, id="RejectsMismatchedDtypes"),
    ],
)
def test_pull_request_8771_tiling(g, o, y, options, before, after):
    options = options | {"outputs_shape": o, "y_shape": y, "ub_size": 196608, "cores": 48}
    assert [bool(outcome(selu_grad.solve, g, "float32", revision=name, **options)) for name in REVISIONS] == [
        before,
        after,
    ]


@pytest.mark.parametrize(
    ("g", "o", "before", "after"),
    [
        pytest.param([2, 3, 4], [2, 3, 4], (2, 3, 4), (2, 3, 4), id="SameShapeSucceeds"),
        pytest.param([2, 3, 4], [1, 3, 1], (2, 3, 4), None, id="BroadcastableShapeFails"),
        pytest.param([-1, 3, 4], [2, 3, 4], None, (-1, 3, 4), id="CompatibleDynamicDimensionSucceeds"),
        pytest.param([-1, 3, 4], [2, 5, 4], None, None, id="DynamicDimensionDoesNotHideKnownMismatch"),
        pytest.param([-2], [1] * 9, None, None, id="UnknownGradientsRankDoesNotBypassOutputsRankLimit"),
        ([2, 3, 4], [-1, 3, 4], None, (2, 3, 4)),
        ([-1], [1], (-1,), (-1,)),
        ([-2], [3, 4], None, (-2,)),
        ([3, 4], [-2], None, (3, 4)),
        ([-2], [3, 1], (3, -2), (-2,)),
        ([], [3, 4], (3, 4), None),
        ([], [1] * 9, (1,) * 9, None),
    ],
)
def test_pull_request_8771_shape_inference(g, o, before, after):
    assert [outcome(selu_grad.infer_shape, g, o, revision=name) for name in REVISIONS] == [before, after]


@pytest.mark.parametrize("revision", REVISIONS)
def test_pull_request_8771_api_refuses_a_broadcast(revision):
    with pytest.raises(Rejected) as refusal:
        selu_grad.solve((2, 16, 32, 16), "float32", outputs_shape=(1, 16, 1, 16), revision=revision, aclnn=True)
    assert refusal.value.status == "ACLNN_ERR_PARAM_INVALID"


def test_the_api_refuses_uint8_and_flattens_high_ranks():
    with pytest.raises(Rejected, match="not uint8"):
        selu_grad.solve([4], "uint8", aclnn=True)
    assert selu_grad.solve([2] * 9, "int8", aclnn=True).fields["totalElements"] == 512


@pytest.mark.parametrize(
    ("dtype", "before", "after"),
    [
        ("float32", 204928, 204928),
        ("float16", 216960, 88320),
        ("bfloat16", 216960, 88320),
        ("int32", 234592, 201184),
        ("int8", 218176, 106048),
        ("uint8", 219456, 100224),
    ],
)
def test_bytes_used(dtype, before, after):
    assert [selu_grad.solve([2**24], dtype, revision=name).ub_used for name in REVISIONS] == [before, after]


def test_faults_of_the_old_tiling():
    def before(shape, **options):
        return selu_grad.solve(shape, "float32", revision="before", **options)

    assert errors(before([65536, 8192], outputs_shape=[8192])) == [("field_overflow", None, None)]
    assert before([65535, 8192], outputs_shape=[8192]).ok
    assert errors(before([], outputs_shape=[1] * 9)) == [("field_overflow", None, None)]
    assert before([2, 3, 4], y_shape=[2, 3, 5]).findings[0].kind == "suspected_defect"


@pytest.mark.parametrize(
    ("exact", "rounded"), [((1949, 1), (1951, 1)), ((-2048, -1), (-2049, -1)), ((1, -2048), (0, -2049))]
)
def test_the_old_int32_route_warns_once_a_value_passes_2048(exact, rounded):
    # 1,949 * 1.0507 is 2,047.8, and 1,951 * 1.0507 is 2,049.9.
    selu_grad.run(np.int32(exact[:1]), np.int32(exact[1:]), revision="before")  # a warning would be an error here
    with pytest.warns(UpstreamWarning, match="through float16"):
        selu_grad.run(np.int32(rounded[:1]), np.int32(rounded[1:]), revision="before")
