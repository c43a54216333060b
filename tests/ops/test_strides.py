"""`run` gives the same bits however its inputs lie in memory, with a plan or without."""

import math

import numpy as np
import pytest
from support import as_tuple, tolerate_upstream

from opsbook.ops import OPERATORS, compare_v2

pytestmark = tolerate_upstream


def scattered(rng, values):
    """The same values, in memory with the axes in any order, with gaps, and some backwards."""
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 2, -1, -3], values.ndim)
    room = np.zeros([values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], values.dtype)
    view = room[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = values
    return view


def with_nans(rng, shape, dtype):
    """NaNs of either sign and of many payloads, and infinities that make more."""
    values = rng.standard_normal(shape).astype(dtype)
    codes = values.reshape(-1).view(f"u{values.itemsize}")
    infinity = np.array(np.inf, dtype).view(codes.dtype)
    sign = 1 << (8 * values.itemsize - 1)
    for at in (rng.choice(codes.size, codes.size // 4), slice(-3, None)):
        size = codes[at].size
        codes[at] = infinity + rng.integers(0, 4, size) * 37 + rng.integers(0, 2, size) * sign
    return values


def test_a_long_column_of_a_transposed_array():
    a = np.random.default_rng(0).standard_normal((100, 90), np.float32).T[..., None]
    plan = compare_v2.solve(a.shape, a.dtype, "GE", scalar=True)
    np.testing.assert_array_equal(compare_v2.run(a, 0.0, "GE", plan=plan), a >= 0)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("name", "dtypes", "attributes"),
    [
        ("compare_v2", ["float16", "float32"], {"mode": "GE"}),
        ("selu_grad", ["float16", "bfloat16", "float32"], {}),
        ("remainder", ["float16", "bfloat16", "float32"], {}),
        ("mx_quant", ["float16", "bfloat16"], {"dst": "e4m3"}),
        ("swiglu_quant", ["float16", "bfloat16"], {}),
    ],
)
def test_random_strides(name, dtypes, attributes, seed):
    operator, rng = OPERATORS[name], np.random.default_rng(seed)
    shape = (int(rng.integers(1, 200)), 2 * int(rng.integers(1, 90)))
    if len(operator.inputs) == 2 or name == "mx_quant":
        shape = [shape, (*shape, 1), (math.prod(shape) // 2, 1, 2)][seed // 3 % 3]
    make = with_nans if name != "swiglu_quant" else lambda rng, shape, dtype: rng.standard_normal(shape).astype(dtype)
    inputs = [make(rng, shape, dtypes[seed % len(dtypes)]) for _ in operator.inputs]
    plan = operator.function(**operator.prepare(inputs, attributes).arguments)
    expected = as_tuple(operator.judging.run(*inputs, **attributes))
    for given in (None, plan):
        strided = [scattered(rng, values) for values in inputs]
        for got, wanted in zip(
            as_tuple(operator.judging.run(*strided, **attributes, plan=given)), expected, strict=True
        ):
            np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), wanted.view(f"u{got.itemsize}"))
