"""Each wrong output here is made by plain NumPy, and not by the variant that should name it."""

import ml_dtypes
import numpy as np
import pytest
from support import BF16, as_tuple, rows, stored, tolerate_upstream

from opsbook import Rejected, check, draw
from opsbook.ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

pytestmark = tolerate_upstream
S, SA = np.float32(1.0507009873554805), np.float32(1.7580993408473768)


def normal(shape, dtype, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def named(*arguments, **attributes):
    report = check(*arguments, **attributes)
    assert not report.passed
    return [cause.name for cause in report.explanations]


def swiglu(x, dtype=np.float32, swap=False, invert=False, rounding=np.rint):
    a, b = np.hsplit(x.astype(dtype), 2)[:: -1 if swap else 1]
    v = 1 / (1 + np.exp(-a)) * a * b
    multiplier = 127 / np.abs(v).max(axis=1)
    return rounding(v * multiplier[:, None]).astype(np.int8), multiplier if invert else 1 / multiplier


X = normal((300, 1024), np.float16)


def test_another_exp_and_division_pass():
    for dtype in (np.float32, np.float64):
        report = check("swiglu_quant", [X], swiglu(X, dtype))
        assert (report.passed, report.mismatches, report.explanations) == (True, 0, [])
        assert all(report.verdicts.values())


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"swap": True}, "halves_swapped"),
        ({"invert": True}, "reciprocal_scale"),
        ({"rounding": np.trunc}, "truncated"),
        ({"swap": True, "invert": True}, "halves_swapped+reciprocal_scale"),
        ({"swap": True, "rounding": np.trunc}, "halves_swapped+truncated"),
        ({"swap": True, "invert": True, "rounding": np.trunc}, None),
        ({"rounding": np.floor}, None),
    ],
)
def test_swiglu_quant(options, name):
    assert named("swiglu_quant", [X], swiglu(X, **options)) == ([name] if name else [])


def test_upstreams_float16_golden_is_named():
    row = next(row for row in rows("swiglu_quant/numerics.jsonl") if row["golden"] == "float16")
    x, y, scale = (stored("swiglu_quant", row[key], "float16") for key in ("x", "y", "scale"))
    assert named("swiglu_quant", [x], [y, scale.astype(np.float64)]) == ["float16_golden"]


def test_truncating_changes_half_and_passes_upstreams_rule():
    report = check("swiglu_quant", [X], swiglu(X, rounding=np.trunc))
    assert 0.4 < report.mismatches / (X.size / 2) < 0.55
    assert (report.verdicts["upstream"], report.verdicts["double_thousandth"]) == (True, False)


def test_a_variant_must_reproduce_every_element():
    y, scale = swiglu(X, invert=True)
    y[-1, -1] += 3
    assert named("swiglu_quant", [X], [y, scale]) == []
    assert "no known variant" in str(check("swiglu_quant", [X], [y, scale]))


def test_mx_quant():
    x = normal((128, 2200), BF16)

    def names(outputs, dst="e2m1", **attributes):
        return named("mx_quant", [x], outputs, dst=dst, **attributes)

    y, scale = mx_quant.run(x, "e2m1")
    for form in (y, y.view(ml_dtypes.float4_e2m1fn), mx_quant.pack(y), mx_quant.pack(y).ravel()):
        assert check("mx_quant", [x], [form, scale.view(ml_dtypes.float8_e8m0fnu)], dst="e2m1").passed
    assert names([y[:, 1::2] | y[:, 0::2] << 4, scale]) == ["nibbles_swapped"]
    assert names(mx_quant.run(x, "e2m1", round_mode="floor")) == ["other_round_mode"]
    assert names(mx_quant.run(x, "e2m1", scale_alg=2, dst_type_max=7)) == ["other_scale_alg"]
    assert names(mx_quant.run(x, "e2m1", scale_alg=2, round_mode="round")) == ["other_round_mode+other_scale_alg"]
    assert names([y, scale], scale_alg=2) == ["other_scale_alg", "golden_script"]

    _, scale = mx_quant.run(x, "e4m3")
    scales = np.exp2(scale.reshape(128, -1).repeat(32, axis=1)[:, :2200] - 127.0)
    assert names([(x / scales).astype(ml_dtypes.float8_e4m3fn), scale], "e4m3") == ["unsaturated"]

    y, scale = mx_quant.run(x, "e5m2", axis=0)
    assert names([y, scale.swapaxes(1, 2).ravel()], "e5m2", axis=0) == ["scales_not_interleaved"]


@pytest.mark.parametrize(
    "row", [row for row in rows("mx_quant/numerics.jsonl") if row["kernel_differs"]], ids=lambda row: row["id"]
)
def test_upstreams_mx_scripts_are_named(row):
    x, y, scale = (
        stored("mx_quant", row["x"], row["dtype"]),
        stored("mx_quant", row["y"]),
        stored("mx_quant", row["scale"]),
    )
    attributes = {key: row[key] for key in ("dst", "round_mode", "scale_alg", "dst_type_max", "block_size")}
    assert "golden_script" in named("mx_quant", [x], [y, scale], **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16])
def test_selu_grad(dtype):
    g, o = normal((2, 5000), dtype)
    o[::50] = 0
    s, sa, wide_g, wide_o = dtype(S), dtype(SA), g.astype("f4"), o.astype("f4")
    assert check("selu_grad", [g, o], [np.where(o < 0, g * (o + sa), g * s)]).passed
    assert named("selu_grad", [g, o], [np.where(o <= 0, g * (o + sa), g * s)])[0] == "zero_takes_exp_branch"
    before = np.where(o <= 0, wide_g * (wide_o + SA), wide_g * S).astype(dtype)
    assert "revision_before" in named("selu_grad", [g, o], [before])
    assert check("selu_grad", [g, o], [before], revision="before").passed
    assert named("selu_grad", [g, o], [np.where(o < 0, g * sa * np.exp(o), g * s)]) == ["outputs_taken_as_input"]


def test_remainder():
    x, y = normal((2, 3000), np.float32) * np.float32([[1000], [1]])
    assert named("remainder", [x, y], [np.fmod(x, y)]) == ["dividend_sign"]
    assert named("remainder", [x, y], [x - y * np.floor(x / y)]) == ["floor_formula"]
    divisors = np.int32([2, 3, 5])
    on_910b = [np.float16(2048) % divisors.astype("f2")]
    assert named("remainder", [2049.0, divisors], on_910b) == ["other_chip"]
    assert check("remainder", [2049.0, divisors], on_910b, chip="910B").passed


def test_nans_zeros_and_unknowns():
    x, y = np.float32([3, -3, np.inf]), np.float32([-3, 3, 1])
    report = check("remainder", [x, y], [np.float32([-0.0, 0.0, -np.nan])])
    assert (report.passed, report.zero_signs) == (True, 2)
    assert "other sign" in str(report)
    assert check("remainder", [x, y], [np.float32([0, 0, 0])]).mismatches == 1
    x, y = np.int64([5, 2**60 + 1]), np.int64([0, 2**61])
    report = check("remainder", [x, y], [np.int64([-1, 2**60 + 1])])
    assert report.passed
    assert "unknown on the device" in report.notes[0]
    assert check("remainder", [x, y], [np.int64([-1, 2**60])]).worst[0].expected == 2**60 + 1


def test_compare_v2():
    a, b = np.int32([2**31 - 1, 2**24 + 1, 3, 0]), np.int32([-2, 2**24, 4, 0])
    assert check("compare_v2", [a, b], [a > b], mode="GT").passed
    assert named("compare_v2", [a, b], [a - b > 0], mode="GT") == ["int32_wrap"]
    assert named("compare_v2", [a, b], [a.astype("f4") > b.astype("f4")], mode="GT") == ["through_float32"]
    assert named("compare_v2", [a.astype("i8"), b.astype("i8")], [a >= b], mode="LE") == ["le_as_ge"]
    assert named("compare_v2", [np.float16([np.nan, 1]), 2.0], [np.uint8([0, 1])], mode="NE") == ["nan_ne_false"]
    twos = check("compare_v2", [a, b], [2 * (a > b).astype("u1")], mode="GT")
    assert (twos.passed, twos.verdicts["upstream"], twos.explanations) == (False, True, [])


@pytest.mark.parametrize(
    ("spoiled", "where"),
    [
        (np.s_[150:170, ::7], "one core, core 3 of 6, in several of its 4 tiles"),
        (np.s_[0, 5], "one core, core 0 of 6, in tile 0 of its 4"),
        (np.s_[-2:], "the last tile of the plan"),
        (np.s_[49::50], "the last tile of their core, on 6 cores"),
        (np.s_[:, -12:], "the tail of each row: the last 12 of 512 columns"),
        (np.s_[::7], "more than 4 of the 6 cores"),
    ],
)
def test_where_the_mismatches_lie(spoiled, where):
    """On 6 cores, each has 50 rows, in tiles of 15."""
    y, scale = swiglu_quant.run(X)
    y[spoiled] ^= 0x40
    report = check("swiglu_quant", [X], [y, scale], cores=6)
    assert where in " ".join(report.location)
    assert report.mismatches == y[spoiled].size
    worst = report.worst[0]
    assert (worst.actual, worst.inputs["a"]) == (y[worst.index], X[worst.index])


def test_a_wrong_scale_is_located_and_the_plans_overrun_is_mentioned():
    x = np.broadcast_to(normal(64, BF16), (38976, 64))
    y, scale = mx_quant.run(x, "e4m3", scale_alg=1)
    scale[609:625] = 0
    report = check("mx_quant", [x], [y, scale], dst="e4m3", scale_alg=1, revision="after")
    assert "core 1 of 64" in report.location[0]
    assert "mxScaleQueue_" in report.notes[0]


def test_bad_calls():
    y, scale = swiglu_quant.run(X)
    for outputs, message in (([y.T, scale], "must have shape"), ([y.astype("i2"), scale], "must be int8")):
        with pytest.raises(Rejected, match=message):
            check("swiglu_quant", [X], outputs)
    for arguments, attributes, message in (
        (("swiglu_quant", [X], [y]), {}, "2 outputs"),
        (("swiglu_quant", [X], [y, scale]), {"axis": 0}, "no attribute 'axis'"),
        (("mx_quant", [X], [y, scale]), {}, "needs the attribute dst"),
        (("gelu", [X], [y]), {}, "one of swiglu_quant"),
    ):
        with pytest.raises(ValueError, match=message):
            check(*arguments, **attributes)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_tensors(shape):
    one = np.ones(shape, np.float32)
    assert check("selu_grad", [one, one], [selu_grad.run(one, one)]).passed
    assert check("selu_grad", [one, one], [one]).mismatches == one.size


DRAWN = [
    (swiglu_quant, ["float16"], {}, list(swiglu_quant.VARIANTS)),
    (
        mx_quant,
        ["bfloat16"],
        {"dst": "e4m3", "axis": 0},
        set(mx_quant.VARIANTS) - {"other_round_mode", "nibbles_swapped", "tail_axis_scales"},
    ),
    (
        mx_quant,
        ["float32"],
        {"dst": "e2m1"},
        ["other_scale_alg", "other_round_mode", "nibbles_swapped", "golden_script"],
    ),
    *((selu_grad, [dtype] * 2, {}, list(selu_grad.VARIANTS)) for dtype in ("float32", "bfloat16", "int32", "int8")),
    *((remainder, [dtype] * 2, {}, ["dividend_sign", "floor_formula"]) for dtype in ("float32", "float16")),
    (remainder, [2049.0, "int32"], {"out_dtype": "float16"}, ["other_chip"]),
    (compare_v2, ["int32"] * 2, {"mode": "LE"}, ["int32_wrap", "le_as_ge", "through_float32"]),
    (compare_v2, ["int64", 2**40], {"mode": "EQ"}, ["through_float32"]),
    (compare_v2, ["float16"] * 2, {"mode": "NE"}, ["nan_ne_false"]),
]


@pytest.mark.parametrize(("operator", "dtypes", "attributes", "variants"), DRAWN)
def test_drawn_inputs_tell_the_variants_apart(operator, dtypes, attributes, variants):
    name = operator.__name__.rpartition(".")[2]
    scalar = next((value for value in dtypes if not isinstance(value, str)), None)
    dtype = next(value for value in dtypes if isinstance(value, str))
    inputs = draw(name, (64, 64), dtype, scalar=scalar, scalar_first=dtypes[0] is scalar, **attributes)
    for variant in variants:
        found = named(name, inputs, as_tuple(operator.VARIANTS[variant](*inputs, **attributes)), **attributes)
        # In float32, the old revision differs only at zero.
        twins = dtypes[0] == "float32" and variant in ("zero_takes_exp_branch", "revision_before")
        assert found == (["zero_takes_exp_branch", "revision_before"] if twins else [variant])


def test_the_report_shows_the_inputs_behind_an_element():
    g, o = np.float32([[2, 3]]), np.float32([[5, 7]])
    assert check("selu_grad", [g, o], [g * S + np.float32([0, 1])]).worst[0].inputs == {"gradient": 3, "output": 7}
    assert check("remainder", [o, g], [np.float32([[1, 2]])]).worst[0].inputs == {"x": 7, "y": 3}
    assert check("compare_v2", [g, o], [np.uint8([[0, 1]])], mode="GT").worst[0].inputs == {"a": 3, "b": 7}
    x = np.float16([[1, -8, 2, 3] * 8])
    y, scale = mx_quant.run(x, "e4m3")
    y[0, 2] = 0
    assert check("mx_quant", [x], [y, scale], dst="e4m3").worst[0].inputs == {"x": 2, "block maximum": 8}
    y, scale = swiglu_quant.run(x[:, :4])
    y[0, 1] ^= 0x40
    assert check("swiglu_quant", [x[:, :4]], [y, scale]).worst[0].inputs == {"a": -8, "b": 3}


def test_gate_and_up_in_alternate_columns():
    assert named("swiglu_quant", [X], swiglu(np.hstack([X[:, ::2], X[:, 1::2]]))) == ["interleaved"]
    assert named("swiglu_quant", [X], swiglu(np.hstack([X[:, 1::2], X[:, ::2]]))) == ["halves_swapped+interleaved"]
