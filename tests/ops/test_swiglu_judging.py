"""SwigluQuant's gate, upstream's rule and the variants, against code that shares nothing with them."""

import numpy as np
import pytest
from support import BF16, tolerate_upstream

from opsbook import check
from opsbook.ops import swiglu_quant

pytestmark = tolerate_upstream
UNFUSED = [("silu_rounded", True, False), ("product_rounded", False, True), ("unfused", True, True)]


def drawn(shape, dtype):
    judging = swiglu_quant.OPERATOR.judging
    return judging.draw(np.random.default_rng(1), judging.prepare(np.zeros(shape, dtype)), [shape])[0]


def named(x, outputs, **attributes):
    report = check("swiglu_quant", [x], outputs, **attributes)
    assert not report.passed
    return [cause.name for cause in report.explanations]


def by_numpy(x, silu=False, product=False, floor=0.0):
    """With a sigmoid, NumPy's own float32 exp, and a division by the scale."""
    a, b = np.hsplit(x.astype(np.float32), 2)
    s = a * (1 / (1 + np.exp(-a)))
    v = (s.astype(x.dtype).astype(np.float32) if silu else s) * b
    v = v.astype(x.dtype).astype(np.float32) if product else v
    scale = np.maximum(np.abs(v).max(axis=1), floor) / 127
    return np.rint(v / np.where(scale > 0, scale, 1)[:, None]).astype(np.int8), scale


@pytest.mark.parametrize("dtype", [np.float16, BF16])
@pytest.mark.parametrize("shape", [(16, 64), (20000, 16), (100, 4096)])
@pytest.mark.parametrize(("name", "silu", "product"), UNFUSED)
def test_unfused_numpy_is_named(dtype, shape, name, silu, product):
    x = drawn(shape, dtype)
    assert named(x, by_numpy(x, silu, product)) == [name]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("name", "silu", "product"), UNFUSED)
def test_unfused_pytorch_is_named(dtype, name, silu, product):
    torch = pytest.importorskip("torch")
    x = (2 * torch.randn(512, 1024, generator=torch.Generator().manual_seed(0))).to(getattr(torch, dtype))
    a, b = x.chunk(2, dim=1)
    v = torch.nn.functional.silu(a if silu else a.float()).float() * b.float()
    v = v.to(x.dtype).float() if product else v
    scale = v.abs().amax(dim=1) / 127
    assert named(x, [(v / scale[:, None]).round().to(torch.int8), scale], chip="950") == [name]


def test_an_unfused_variant_does_not_excuse_a_wrong_element():
    x = drawn((64, 256), BF16)
    y, scale = by_numpy(x, True, True)
    y[5, np.argmin(np.abs(y[5]))] += 1
    assert "unfused" not in named(x, [y, scale])


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_the_floored_kernel_is_named_and_can_be_accepted(dtype):
    x = drawn((16, 64), dtype)
    x[0] = 2.0**-14
    plain, floored = by_numpy(x), by_numpy(x, floor=1e-8)
    assert check("swiglu_quant", [x], plain, chip="950").passed
    assert named(x, floored, chip="950") == ["floored"]
    assert check("swiglu_quant", [x], floored, chip="950", floor=True).passed
    assert not check("swiglu_quant", [x], plain, chip="950", floor=True).passed


@pytest.mark.parametrize(("chip", "offered"), [("950", True), ("910B", False)])
def test_floor_is_offered_only_where_it_is_accepted(chip, offered):
    x = drawn((16, 64), np.float16)
    x[0] = 2.0**-14
    (cause,) = check("swiglu_quant", [x], by_numpy(x, floor=1e-8), chip=chip).explanations
    assert (cause.name, "set floor" in cause.message) == ("floored", offered)


def test_each_chip_is_judged_by_its_own_division():
    x = np.array([[2.0**-126, 1, 2.0**127, 1]], BF16)
    on_950 = np.int8([[0, 127]]), np.float32([0.005756367])
    assert [check("swiglu_quant", [x], on_950, chip=chip).passed for chip in ("910B", "950")] == [False, True]


@pytest.mark.parametrize("chip", ["910B", "950"])
def test_a_nan_row_must_be_zeros(chip):
    x, scale = np.float16([[np.nan, 1, 1, 1], [1, -2, 3, 4]]), np.float32([np.nan, 0.017269101])
    assert check("swiglu_quant", [x], [np.int8([[0, 0], [127, -55]]), scale], chip=chip).passed
    assert named(x, [np.int8([[0, 1], [127, -55]]), scale], chip=chip) == []


@pytest.mark.parametrize(("scale", "golden", "accepted"), [(np.nan, np.nan, False), (np.inf, np.inf, True)])
def test_upstreams_rule_fails_a_nan_scale(scale, golden, accepted):
    assert swiglu_quant.upstream_accepts(([0], [scale]), ([0], [golden])) is accepted


@pytest.mark.parametrize("chip", ["910B", "950"])
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_drawn_inputs_tell_every_variant_apart(chip, dtype):
    x = drawn((64, 64), dtype)
    for name, variant in swiglu_quant.VARIANTS.items():
        assert named(x, variant(x, chip=chip), chip=chip) == [name]
