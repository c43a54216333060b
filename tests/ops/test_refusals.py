"""A call is refused only where upstream refuses it. What upstream lets through unchecked is not modelled."""

import pytest

from opsbook import search

GT = {"dtype": "int32", "mode": "GT"}
BEFORE = {"dtype": "float32", "revision": "before"}

CALLS = [
    # The routine checks no stride and no length. Its graph operators take no int64 LT.
    ("compare_v2", GT | {"shape": (2, 8), "stride": 9}, "not_modelled", "a multiple of 8"),
    ("compare_v2", GT | {"shape": (2, 16), "stride": 8}, "not_modelled", "at least a row's 16"),
    ("compare_v2", GT | {"shape": (0, 8)}, "refused", "must not be empty"),
    ("compare_v2", {"shape": (2, 8), "dtype": "int64", "mode": "LT", "stride": 9}, "refused", "no mode LT"),
    # Before the fix, the tiling never checks y's shape. It does fail on a UB with no room for an element.
    ("selu_grad", BEFORE | {"shape": (2, 3), "outputs_shape": (3,), "y_shape": (2, 4)}, "not_modelled", "to y"),
    ("selu_grad", BEFORE | {"shape": (2**40, 1), "outputs_shape": (2**40,)}, "not_modelled", "2^63"),
    ("selu_grad", BEFORE | {"shape": (2, 3), "outputs_shape": (3,), "ub_size": 8192 + 28}, "refused", "no element"),
    ("selu_grad", {"shape": (2, 3), "dtype": "float32", "y_shape": (2, 4)}, "refused", "y must have"),
    ("remainder", {"shape": (2**40, 1), "other_shape": (2**40,), "dtype": "int32"}, "not_modelled", "2^63"),
    ("remainder", {"shape": (4,), "dtype": "float32", "ub_size": 8 * 512 - 1}, "refused", "holds no tile"),
    ("remainder", {"shape": (2,) * 9, "dtype": "float32"}, "refused", "at most 8"),
    ("swiglu_quant", {"shape": (2, 8), "dtype": "float16", "chip": "310P"}, "refused", "needs a 910B"),
]


@pytest.mark.parametrize(("operator", "call", "verdict", "reason"), CALLS)
def test_a_search_counts_the_call_rightly(operator, call, verdict, reason):
    (row,) = search.sweep(operator, **call).rows
    assert row.verdict == verdict
    assert reason in row.reason
