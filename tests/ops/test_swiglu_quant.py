import numpy as np
import pytest
from support import BF16, assert_same_bits, errors, every_value, pick, rows, stored, tolerate_upstream

from opsbook import NotModelled, Rejected, UpstreamWarning
from opsbook.numerics.formats import bits
from opsbook.ops import swiglu_quant
from opsbook.ops.swiglu_quant import kernel
from opsbook.ops.swiglu_quant.tools import fast

float16_golden = swiglu_quant.VARIANTS["float16_golden"]


@pytest.mark.parametrize("row", rows("swiglu_quant/tiling.jsonl"))
def test_tiling_vectors(row):
    arguments = pick(row, "shape", "dtype", "ub_size", "cores")
    if row["expect"] == "rejected" or row.get("tag") == "tiling_only":
        with pytest.raises(Rejected):
            swiglu_quant.solve(**arguments)
    else:
        assert list(swiglu_quant.solve(**arguments).fields.items()) == list(row["expect"].items())


@pytest.mark.parametrize("row", rows("swiglu_quant/numerics.jsonl"), ids=lambda row: row["name"])
def test_numerics_vectors(row):
    x, rule = stored("swiglu_quant", row["x"], row["dtype"]), row["compare"]
    y, scale = (swiglu_quant.run if row["golden"] == "float32" else float16_golden)(x)
    assert (y.dtype, scale.dtype) == (np.int8, np.float32)
    difference = np.abs(y.astype(int) - stored("swiglu_quant", row["y"]))
    difference[rule.get("y_skip_rows", [])] = 0
    assert difference.max() <= rule["y_max_abs_diff"]
    assert np.count_nonzero(difference) <= rule["y_max_mismatches"]
    np.testing.assert_allclose(scale, stored("swiglu_quant", row["scale"]), rule["scale_rtol"], rule["scale_atol"])


def test_the_original_test_case():
    x = np.random.default_rng(0).random((128, 4096)).astype(np.float16)
    plan = swiglu_quant.solve(x.shape, x.dtype)
    y, scale = swiglu_quant.run(x, plan=plan)
    golden = float16_golden(x)
    assert swiglu_quant.upstream_accepts((y, scale), golden)
    assert 0.01 < np.mean(y != golden[0]) < 0.025
    assert not swiglu_quant.upstream_accepts(swiglu_quant.VARIANTS["halves_swapped"](x), golden)
    assert plan.ub_used == 88224
    assert np.abs(y * scale[:, None] - swiglu_quant.reference(x)).max() <= 0.5001 * scale.max()


@pytest.mark.parametrize(
    ("y", "golden", "accepted"), [(64, -64, True), (127, -128, True), (0, -128, True), (3, 1, False)]
)
def test_upstreams_rule_wraps(y, golden, accepted):
    assert swiglu_quant.upstream_accepts(([y], [1.0]), ([golden], [1.0])) is accepted


@pytest.mark.filterwarnings("error")
def test_an_all_zero_row():
    y, scale = swiglu_quant.run(np.zeros((1, 8), np.float16))
    assert (y.tolist(), scale.tolist()) == ([[0] * 4], [0.0])


@pytest.mark.parametrize(
    ("row", "y", "scale"),
    [
        ([20, 20, 20, 1e-38, -1e-38, 0], [127, -128, 0], 0),
        ([3e38, 1, 1, 3e38, 1, 1], [0, 0, 0], np.inf),
        ([np.nan, 1, 1, 1, 1, 1], [0, 0, 0], np.nan),
        ([-np.inf, 1, 1, 1, 1, 1], [0, 0, 0], np.nan),
    ],
)
def test_special_rows(row, y, scale):
    with pytest.warns(UpstreamWarning):
        result = swiglu_quant.run(np.array([row], BF16))
    assert result[0].tolist() == [y]
    np.testing.assert_equal(result[1][0], scale)


@tolerate_upstream
@pytest.mark.parametrize(
    ("row", "dtype", "on_910b", "on_950", "floored"),
    [
        ([1, -2, 3, 4], "float16", *[(127, -55, 0.017269101)] * 3),
        ([0, 0, 0, 0], "float16", (0, 0, 0), (0, 0, 0), (0, 0, 7.874015e-11)),
        ([2**-14, 2**-14, 2**-13, -(2**-14)], "float16", *[(127, -64, 2.933389e-11)] * 2, (47, -24, 7.874015e-11)),
        ([2**-126, 1, 2.0**127, 1], "bfloat16", (127, 93, 0.007874016), *[(0, 127, 0.005756367)] * 2),
        # By hand: silu(32) is 32, so the maximum is 2^-120, and 2^-120 / 127 is subnormal.
        ([32, 32, 2**-125, 0], "bfloat16", (127, 0, 2**-120 / 127), (127, 0, 0), (0, 0, 7.874015e-11)),
        ([32, 32, 2**-130, -(2**-130)], "bfloat16", *[(127, -128, 0)] * 2, (0, 0, 7.874015e-11)),
        ([np.nan, 1, 1, 1], "float16", *[(0, 0, np.nan)] * 3),
        ([np.inf, 1, 1, 1], "float16", *[(0, 0, np.inf)] * 3),
    ],
)
@pytest.mark.parametrize("copies", [1, 2**14], ids=["plain", "fast"])
def test_rows_on_both_chips(row, dtype, on_910b, on_950, floored, copies):
    x = np.array([row] * copies, dtype)
    for options, (*y, scale) in (({}, on_910b), ({"chip": "950"}, on_950), ({"chip": "950", "floor": True}, floored)):
        result = swiglu_quant.run(x, **options)
        assert result[0][-1].tolist() == y
        np.testing.assert_allclose(result[1][-1], scale, rtol=2e-7)


@pytest.mark.parametrize(("chip", "other"), [("910B", "950"), ("950", "910B")])
def test_a_plan_runs_only_on_its_own_chip(chip, other):
    x = np.random.default_rng(0).standard_normal((130, 518)).astype(BF16)
    plan = swiglu_quant.solve(x.shape, x.dtype, chip=chip, tile=2, cores=7)
    for tiled, whole in zip(swiglu_quant.run(x, chip=chip, plan=plan), swiglu_quant.run(x, chip=other), strict=True):
        assert_same_bits(tiled, whole)
    with pytest.raises(Rejected, match=f"this plan is for chip {chip}, but the call has {other}"):
        swiglu_quant.run(x, chip=other, plan=plan)


def test_a_plan_for_another_part_of_the_same_architecture_runs():
    x = np.ones((3, 4), np.float16)
    assert (swiglu_quant.run(x, plan=swiglu_quant.solve(x.shape, x.dtype, chip="910_9362"))[0] == 127).all()


def test_the_910b_has_no_floor():
    with pytest.raises(NotModelled, match="only the 950"):
        swiglu_quant.run(np.ones((1, 2), np.float16), floor=True)


def test_a_cut_row_is_quantised_alone_and_the_rest_unwritten():
    x = np.random.default_rng(0).standard_normal((70, 600)).astype(np.float16)
    plan = swiglu_quant.solve(x.shape, x.dtype, chip="950", ub_size=6000)
    with pytest.warns(UpstreamWarning, match="240 columns"):
        y, scale = swiglu_quant.run(x, chip="950", plan=plan)
    narrow = swiglu_quant.run(np.hstack([x[:, :240], x[:, 300:540]]))
    assert_same_bits(y[:, :240], narrow[0])
    assert_same_bits(scale, narrow[1])
    assert (y[:, 240:].view(np.uint8) == 0xCD).all()


@tolerate_upstream
@pytest.mark.parametrize("chip", ["910B", "950"])
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_a_nan_scale_has_the_same_bits_with_a_plan(chip, dtype):
    x = np.ones((300, 256), dtype)
    x[0, 0], x[1, 200] = -np.inf, np.nan
    bits(x)[2:4, 5], bits(x)[3, 130] = 0xFFFF, 0x7FC1
    for plan in (None, swiglu_quant.solve(x.shape, x.dtype, chip=chip)):
        assert bits(swiglu_quant.run(x, chip=chip, plan=plan)[1])[:4].tolist() == [0x7FC00000] * 4


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "status"),
    [
        ((4, 8), "float16", {"quant_type": 1}, "ERROR_INVALID_PARAM"),
        ((4, 8), "float16", {"chip": "310P"}, "ERROR_INVALID_PARAM"),
        ((4, 8), "float32", {}, "ERROR_INVALID_TENSOR_INI_MATCH"),
        ((2, 4, 8), "float16", {}, "ERROR_INVALID_TENSOR_DIM_NUM"),
        ((4, 7), "float16", {}, "ERROR_INVALID_TENSOR_DIM"),
        ((0, 8), "float16", {}, "ERROR_INVALID_TENSOR_DIM"),
        ((4, 15714), "float16", {}, "ERROR_INVALID_TENSOR_DIM"),
        ((4, 10146), "float16", {"chip": "950"}, "ERROR_INVALID_TENSOR_DIM"),
        ((2**36 + 1, 2), "float16", {}, "ERROR_INVALID_TENSOR_SIZE"),
    ],
)
def test_contract(shape, dtype, options, status):
    x = np.broadcast_to(np.zeros((), dtype), shape)
    for call in (lambda: swiglu_quant.solve(shape, dtype, **options), lambda: swiglu_quant.run(x, **options)):
        with pytest.raises(Rejected) as refusal:
            call()
        assert refusal.value.status == status


def test_the_widest_rows():
    assert swiglu_quant.solve((1, 15712), "float16").ub_used == 133728
    assert swiglu_quant.solve((1, 22016), "float16", ub_size=300000).ok
    assert swiglu_quant.solve((1, 10144), "float16", chip="950").ub_used == 106624


def test_the_parameter_struct():
    assert bytes(swiglu_quant.Param()) == bytes(12)
    for reserved in (bytes(7), b"\1" + bytes(7)):
        with pytest.raises(Rejected, match="8 zero bytes"):
            swiglu_quant.Param(reserved=reserved)


@pytest.mark.parametrize(
    ("shape", "wraps"),
    [((2**32, 2), 1), ((2**32 - 1, 2), 1), ((1048577, 8192), 1), ((1048576, 8192), 0), ((2**31 - 1, 4), 0)],
)
def test_32_bit_wraps(shape, wraps):
    assert errors(swiglu_quant.solve(shape, "float16")) == [("field_overflow", None, None)] * wraps


def test_only_a_toy_ub_overflows():
    assert errors(swiglu_quant.solve((1, 32), "float16", ub_size=400)) == [("ub_overflow", None, 48)]
    assert swiglu_quant.solve((1, 32), "float16", ub_size=448).ok


@pytest.mark.parametrize("dtype", [np.float16, BF16])
@pytest.mark.parametrize("width", [1, 2, 64])
@pytest.mark.parametrize("settings", [(), (kernel.divide_on_950,), (kernel.divide_on_950, kernel.FLOOR)])
def test_fast_path_over_every_16_bit_input(dtype, width, settings):
    values = every_value(dtype).reshape(-1, width)
    strangers = np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape)
    for halves in ((values, strangers), (values, np.ones_like(values)), (np.ones_like(values), values)):
        x = np.hstack(halves)
        with np.errstate(all="ignore"):
            for ours, plain in zip(fast.quantize(x, *settings), kernel.quantize(x, *settings), strict=True):
                np.testing.assert_array_equal(bits(ours), bits(plain), strict=True)


def test_the_950_keeps_the_least_normal_number_when_it_divides():
    dividends, divisors = np.float32([2.0**-126, 2.0**-125, 2.0**-126, 2.0**-127]), np.float32([1, 2, 2, 0.5])
    assert kernel.divide_on_950(dividends, divisors).tolist() == [2.0**-126, 2.0**-126, 0, 0]


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_the_definition_needs_two_halves(shape):
    with pytest.raises(Rejected, match="must be even"):
        swiglu_quant.reference(np.ones(shape, np.float16))
