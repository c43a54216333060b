"""Which errors count as being in the last bits, and which of those as rounding noise."""

import numpy as np
import pytest

from opsbook.numerics.differences import Differences


@pytest.mark.parametrize(
    ("dtype", "storage", "expected", "steps", "near", "noise"),
    [
        ("float16", np.uint16, 0x3C00, 8, True, True),
        ("float16", np.uint16, 0x3C00, 9, False, False),
        ("float16", np.uint16, 0, 1, True, True),  # a float of all zeros is no truth value
        ("float8_e4m3fn", np.uint8, 0x38, 1, True, True),
        ("float8_e4m3fn", np.uint8, 0x38, 2, False, False),
        ("float4_e2m1", np.uint8, 2, 1, True, False),
        ("uint8", np.uint8, 2, 1, True, False),
        ("uint8", np.uint8, 1, 1, False, False),  # which may be a truth value
    ],
)
def test_how_many_steps_are_the_last_bits(dtype, storage, expected, steps, near, noise):
    actual, golden = (np.array([code], storage) for code in (expected + steps, expected))
    if dtype == "float16":
        actual, golden = actual.view(np.float16), golden.view(np.float16)
    found = Differences(actual, golden, dtype)
    assert (found.near.tolist(), found.noise.tolist()) == ([near], [noise])


@pytest.mark.parametrize(("cancelled", "noise"), [(2, True), (3, False)])
def test_a_cancelled_sum_is_noise_only_where_over_a_quarter_of_the_errors_are_plain_rounding(cancelled, noise):
    """One value is a step off. The others should be 0, and are off by a step of the typical value, 1."""
    expected = np.float16([0] * cancelled + [1] * 10)
    actual = expected.copy()
    actual[: cancelled + 1] += np.float16(2**-10)
    assert Differences(actual, expected, "float16").noise.tolist() == [noise] * cancelled + [True]
