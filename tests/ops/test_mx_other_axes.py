"""The arithmetic of the templates other than the tail axis's, and how `check` judges it."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BF16, VECTORS, every_value, pick, rows, tolerate_upstream

from opsbook import Rejected, UpstreamWarning, check
from opsbook.ops import mx_quant
from opsbook.ops.mx_quant.tools.checking import JUDGING

ARRAYS = np.load(VECTORS / "mx_quant" / "numerics_other_axes.npz")
ATTRIBUTES = ("dst", "axis", "block_size", "scale_alg", "round_mode", "dst_type_max", "max_low_bound")
FIXED_TARGET = {"dst": "float4_e2m1", "scale_alg": 2}


def same(actual, expected):
    return all(np.array_equal(a, b) for a, b in zip(actual, expected, strict=True))


@tolerate_upstream
@pytest.mark.parametrize("row", rows("mx_quant/numerics_other_axes.jsonl"), ids=lambda row: row["id"])
def test_vectors(row):
    x, attributes = ARRAYS[row["x"]].view(row["dtype"]), pick(row, *ATTRIBUTES)
    expected, call = (ARRAYS[row["y"]], ARRAYS[row["scale"]]), JUDGING.prepare(x, **attributes)
    plan = mx_quant.solve(x.shape, x.dtype, **attributes)
    assert call.template == plan.template == row["template"]
    values = mx_quant.dequantize(*expected, **pick(row, "dst", "axis", "block_size"))
    # Only for float16 is it unknown what stands beside a NaN scale.
    known = ~np.isnan(values) | (row["dtype"] != "float16")
    with np.errstate(all="ignore"):
        results = [mx_quant.run(x, **attributes), mx_quant.run(x, **attributes, plan=plan), call.fast(x)]
    for y, scale in results:
        assert same((y[known], scale), (expected[0][known], expected[1]))
    assert check("mx_quant", [x], expected, **attributes).passed


def column(shape, dtype, first, others=(1, -3)):
    x = np.zeros(shape, dtype)
    x[1 : 1 + len(others), 0] = others
    (x.view(f"u{x.itemsize}") if isinstance(first, int) else x)[0, 0] = first
    return x


def both_ways(x, **attributes):
    """The first block's scale code and first elements: along axis 0, and transposed onto the tail axis."""
    y, scale = mx_quant.run(x, axis=0, **attributes)
    tail_y, tail_scale = mx_quant.run(np.ascontiguousarray(x.T), **attributes)
    return [scale.flat[0], *y[:3, 0]], [tail_scale.flat[0], *tail_y[0, :3]]


@pytest.mark.parametrize(
    ("x", "here", "tail"),
    [
        (column((32, 2), "f4", 6.02), [128, 5, 1, 11], [127, 7, 2, 13]),
        (column((32, 2), "f4", 0x40C08000), [127, 7, 2, 13], [127, 7, 2, 13]),  # a tie, which rounds down to 6
        (column((32, 2), "f4", 0x7F7F8000), [255, 0, 0, 0], [253, 6, 0, 8]),
        (column((32, 2), "f4", 0x7FC00000), [255, 0, 0, 0], [255, 0, 0, 0]),
        (column((32, 2), "f4", 0x7FFF7FFF), [255, 0, 0, 8], [255, 0, 0, 0]),
        (column((4, 2), "f2", 6.00390625), [128, 5, 1, 11], [127, 7, 2, 13]),
        (column((4, 66), BF16, 0x0150, ()), [0, 0, 0, 0], [1, 5, 0, 0]),
        (column((4, 128), BF16, 0x0150, ()), [1, 5, 0, 0], [1, 5, 0, 0]),
        (column((32, 2), BF16, 0x7FC1), [255, 0, 0, 8], [255, 0, 0, 0]),
        (column((4, 66), BF16, 0x7FC1), [255, 0, 0, 0], [255, 0, 0, 0]),
    ],
)
def test_where_the_templates_differ(x, here, tail):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert both_ways(x, **FIXED_TARGET) == (here, tail)


@pytest.mark.parametrize("shape", [(32, 2), (64, 1024)])
@pytest.mark.parametrize("nan", [0x7FFFFFFF, 0x7FFF8000, 0xFFFFFFFF])
def test_a_nan_is_lost_with_a_warning(shape, nan):
    x = column(shape, "f4", nan)
    x[5, 0] = np.nan  # the larger payload decides
    with pytest.warns(UpstreamWarning, match="NaN is lost") as caught:
        assert both_ways(x, **FIXED_TARGET) == ([0, 0, 0, 8], [255, 0, 0, 0])
        outputs = mx_quant.run(x, axis=0, **FIXED_TARGET, plan=mx_quant.solve(shape, "fp32", axis=0, **FIXED_TARGET))
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert "NaN is lost" in str(check("mx_quant", [x], outputs, axis=0, **FIXED_TARGET))
    for safe in ({"scale_alg": 0}, {"dst_type_max": 8}):
        assert mx_quant.run(x, axis=0, **FIXED_TARGET | safe)[1].flat[0] == 255


def test_the_bound_lifted_zero_blocks_until_it_was_mended():
    call, x = {"dst": "e4m3", "scale_alg": 1, "max_low_bound": 1, "axis": 0}, np.zeros((32, 2), BF16)
    found = [mx_quant.run(x, **call, revision=name)[1][0, 0].tolist() for name in ("before", "after", "latest")]
    assert found == [[119, 0], [119, 0], [0, 0]]
    assert not mx_quant.run(x[:31], **call, revision="after")[1].any()  # generic


def test_a_correct_output_passes_and_a_transposed_ones_scales_are_named():
    x = np.full((64, 256), 3.0137, np.float32)
    outputs = mx_quant.run(x, axis=0, **FIXED_TARGET)
    assert (outputs[1] == 127).all() and check("mx_quant", [x], outputs, axis=0, **FIXED_TARGET).passed
    y, scale = mx_quant.run(x.T, **FIXED_TARGET)
    report = check("mx_quant", [x], [y.T, scale.swapaxes(0, 1)], axis=0, **FIXED_TARGET)
    assert "tail_axis_scales" in [cause.name for cause in report.explanations]


def test_only_the_elements_beside_a_nan_scale_go_unjudged():
    x = column((64, 64), "f2", np.nan)
    for axis, row, passes in ((0, 31, True), (0, 32, False), (1, 0, False)):
        y, scale = mx_quant.run(x, axis=axis, **FIXED_TARGET)
        y[row, 0] = 3
        assert check("mx_quant", [x], [y, scale], axis=axis, **FIXED_TARGET).passed == passes
    y, scale = mx_quant.run(x, axis=0, **FIXED_TARGET)
    scale.flat[0] = 0
    assert not check("mx_quant", [x], [y, scale], axis=0, **FIXED_TARGET).passed


@pytest.mark.parametrize("dtype", [np.float16, BF16])
@pytest.mark.parametrize("inner", [2, 64, 128, 256])
@pytest.mark.parametrize("target", [6, 7])
def test_fast_path_over_every_16_bit_maximum(dtype, inner, target):
    values = every_value(dtype).reshape(-1, 1, inner)
    for x in (np.hstack([values, values[::-1]]), np.hstack([values, np.zeros_like(values)])):
        call = JUDGING.prepare(x, axis=1, dst_type_max=target, **FIXED_TARGET)
        with np.errstate(all="ignore"):
            assert same(call.fast(x), call.kernel(x))


def test_a_piece_keeps_the_whole_calls_template():
    x = np.full((4, 2**17 + 66), 6.00390625, np.float16)  # its last piece alone would be generic
    assert (mx_quant.run(x, axis=0, **FIXED_TARGET)[1][..., 0] == 127).all()
    assert (mx_quant.run(x[:, :66], axis=0, **FIXED_TARGET)[1][..., 0] == 128).all()


@given(
    shape=st.tuples(st.integers(1, 5), st.integers(1, 300), st.sampled_from([1, 3]), st.sampled_from([2, 34, 130])),
    axis=st.sampled_from([1, 1, 0, 3]),
    block_size=st.sampled_from([32, 64, 512]),
    tile=st.sampled_from([None, 70, 200]),
    cores=st.sampled_from([1, 3, 64]),
    order=st.sampled_from("CF"),
)
def test_running_any_templates_plan(shape, axis, block_size, tile, cores, order):
    x = np.random.default_rng(0).lognormal(0, 3, shape).astype(BF16, order=order)
    call = {"dst": "e2m1", "axis": axis, "block_size": block_size}
    plan = mx_quant.solve(shape, BF16, **call, tile=tile, cores=cores)
    if plan.load and plan.load.tiles < 300:
        assert same(mx_quant.run(x, **call, plan=plan), mx_quant.run(x, **call))


def test_running_a_split_and_refusing_another_calls_plan():
    x = np.random.default_rng(0).standard_normal((33, 5120)).astype(BF16)
    plan = mx_quant.solve(x.shape, BF16, "e4m3", split=(3, 20), tile=16)
    assert same(mx_quant.run(x, "e4m3", plan=plan), mx_quant.run(x, "e4m3"))
    with pytest.raises(Rejected, match="this plan is for axis"):
        mx_quant.run(x, "e4m3", plan=mx_quant.solve(x.shape, BF16, "e4m3", axis=0))


@pytest.mark.parametrize(
    ("shape", "call"), [((90, 100, 16), {}), ((3, 300, 300), {}), ((90, 100, 6), {"block_size": 64})]
)
def test_a_mismatch_is_placed_on_its_core(shape, call):
    x, call = np.random.default_rng(0).standard_normal(shape).astype(BF16), {"dst": "e4m3", "axis": 1, **call}
    plan = mx_quant.solve(shape, BF16, **call)
    box, (y, scale) = list(plan.tiles())[7], mx_quant.run(x, **call)
    y[box.index] ^= 0x55
    outer, row, inner = (part.start for part in box.index)
    block = row // call.get("block_size", 32)
    scale[outer, block // 2, inner, block % 2] += 9
    assert f"core {box.core} of {plan.cores_used}" in check("mx_quant", [x], [y, scale], **call).location[0]
