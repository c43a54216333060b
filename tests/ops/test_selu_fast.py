"""SeluGrad's fast path has the plain kernel's bits, a NaN's payload included."""

import numpy as np
import pytest
from support import BF16, every_value, tolerate_upstream

from opsbook.numerics.formats import bits
from opsbook.ops.selu_grad import kernel, run, solve
from opsbook.ops.selu_grad.tools import fast

SPECIAL = [0.0, -0.0, 1, -1, 0.5, -1.7578125, -1.7580993, 6e-8, -6e-8, 1e-40, -1e-40, 65504, -65504, 3e38, -3e38]
SPECIAL += [np.inf, -np.inf, np.nan]
every_setting = pytest.mark.parametrize(
    ("revision", "saturate"), [("before", False), ("before", True), ("after", False), ("after", True)]
)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def assert_as_the_kernel(g, o, revision, saturate):
    g, o = (np.ascontiguousarray(values) for values in np.broadcast_arrays(g, o))
    ours = fast.selu_grad(g, o, g.dtype.name, revision, saturate)
    plain = kernel.selu_grad(g, o, kernel.route_of(g.dtype.name, revision), saturate)
    assert ours.dtype == plain.dtype
    np.testing.assert_array_equal(bits(ours), bits(plain), strict=True)


@every_setting
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_every_16_bit_value(dtype, revision, saturate):
    values, special = every_value(dtype), np.array(SPECIAL).astype(dtype)[:, None]
    for g, o in ((values, np.random.default_rng(0).permutation(values)), (values, special), (special, values)):
        assert_as_the_kernel(g, o, revision, saturate)


@every_setting
def test_float32(revision, saturate):
    rng, special = np.random.default_rng(0), np.float32(SPECIAL)
    for values in (rng.integers(0, 2**32, 9001, np.uint32).view(np.float32), rng.standard_normal(9001, np.float32)):
        for g, o in ((values, values[::-1]), (values, special[:, None]), (special[:, None], values)):
            assert_as_the_kernel(g, o, revision, saturate)
    assert_as_the_kernel(special[:, None], special, revision, saturate)


@every_setting
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_8_bit_pair(dtype, revision, saturate):
    values = np.arange(256).astype(dtype)
    assert_as_the_kernel(values, values[:, None], revision, saturate)


@every_setting
def test_int32(revision, saturate):
    rng, near = np.random.default_rng(0), np.arange(-66000, 66000, dtype=np.int32)
    wide = rng.integers(-(2**31), 2**31, near.size, np.int32) >> rng.integers(0, 32, near.size, np.int32)
    special = np.int32([0, 1, -1, -2, 2**31 - 1, -(2**31)])[:, None]
    saturating = np.arange(-3000, 3000, dtype=np.int32) + np.int32(2**31 / 1.0507009873554805)
    for g, o in ((near, special), (special, near), (wide, wide[::-1]), (saturating, special), (-saturating, special)):
        assert_as_the_kernel(g, o, revision, saturate)


def test_rounding_to_float16_at_every_tie_and_beside_it():
    values = every_value(np.float16)[:0x7C00].astype(np.float32)
    ties = (values + np.append(values[1:], np.float32(65536))) / 2
    y = np.concatenate([values, ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))])
    for signed in (y, -y):
        np.testing.assert_array_equal(bits(fast._to_float16(signed, False)), bits(signed.astype(np.float16)))


@tolerate_upstream
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int32", "int8", "uint8"])
def test_a_large_broadcast_run_is_the_planned_one(dtype):
    rng = np.random.default_rng(0)
    g, o = (rng.integers(-3, 100, shape).astype(dtype) for shape in ((9000, 3), (9000,)))
    plan = solve((3, 9000), dtype, outputs_shape=(9000,), revision="before")
    assert run(g.T, o, revision="before").tobytes() == run(g.T, o, revision="before", plan=plan).tobytes()
