import numpy as np
import pytest
from support import BF16, assert_same_bits, errors, every_value, pick, rows, stored

from opsbook import Rejected, UpstreamWarning
from opsbook.ops import swiglu_quant
from opsbook.ops.swiglu_quant import fast, kernel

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
def test_fast_path_over_every_16_bit_input(dtype, width):
    values = every_value(dtype).reshape(-1, width)
    strangers = np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape)
    for halves in ((values, strangers), (values, np.ones_like(values)), (np.ones_like(values), values)):
        x = np.hstack(halves)
        with np.errstate(all="ignore"):
            for ours, plain in zip(fast.quantize(x), kernel.quantize(x), strict=True):
                assert_same_bits(ours, plain)
