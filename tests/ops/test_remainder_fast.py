import numpy as np
import pytest
from support import BF16, assert_same_bits, every_value, tolerate_upstream

from opsbook.ops import remainder
from opsbook.ops.remainder import kernel
from opsbook.ops.remainder.tools import fast

FLOATS = (np.float16, BF16, np.float32, np.float64)
INTEGERS = (np.int32, np.int64)


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def agree(x, y):
    x, y = (np.array(values) for values in np.broadcast_arrays(x, y))
    before = x.tobytes(), y.tobytes()
    assert_same_bits(fast.floor_mod(x, y), kernel.floor_mod(x, y))
    assert (x.tobytes(), y.tobytes()) == before


def any_bits(rng, dtype, count=2**16):
    return np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)


def corners(dtype):
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 7, limits.max - 1, limits.max], dtype)
    sizes = [0, 2.0**-149, 2.0**-133, 2.0**-126, 2.0**-24, 2.0**-14, 1e-3, 1, 3, 65504, 2.0**28, 3e38, np.inf, np.nan]
    return np.array([*sizes, *(-size for size in sizes)]).astype(dtype)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_corners_together_and_alone(dtype):
    # Alone too, since the fast path looks at a whole piece to decide what needs mending.
    values = corners(dtype)
    agree(values[:, None], values)
    for x in values:
        for y in values:
            agree([x], [y])
    agree(values[:0], values[:0])


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_any_bits(dtype):
    rng = np.random.default_rng(0)
    agree(any_bits(rng, dtype), any_bits(rng, dtype))
    agree(any_bits(rng, dtype), rng.integers(-9, 10, 2**16).astype(dtype))


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_every_16_bit_value_on_each_side(dtype):
    for other in np.array([2.0**-24, -5e-5, 0.1, -3, 1025, 65504]).astype(dtype):
        agree(every_value(dtype), other)
        agree(other, every_value(dtype))


@pytest.mark.parametrize("power", [0, 1, 12, 23, 24, 27, 28, 29, 30, 31, 40])
@pytest.mark.parametrize("scale", [2.0**-140, 1.0, 2.0**80])
def test_float32_next_to_a_multiple(power, scale):
    rng = np.random.default_rng(power)
    y = (rng.uniform(-2, 2, 4096) * scale).astype(np.float32)
    x = (np.round(rng.uniform(-1, 1, 4096) * 2.0**power) * y).astype(np.float32)
    for nudged in (x, np.nextafter(x, np.float32(np.inf)), np.nextafter(x, np.float32(-np.inf))):
        agree(nudged, y)


def test_float32_quotients_as_near_an_integer_as_can_be():
    # x = m 2^shift, with m chosen so that x is 1 more or less than a multiple of y.
    rng = np.random.default_rng(0)
    divisors = (2 * rng.integers(2**22, 2**23, 500) + 1).tolist()
    for shift in range(22, 34):
        for sign in (1, -1):
            x = np.float32([sign * pow(2, -shift, y) % y << shift for y in divisors])
            agree(np.stack([x, -x]), np.float32(divisors))


def test_a_tiny_dividend_rounds_as_the_kernels_sum_does():
    rng = np.random.default_rng(0)
    y = rng.uniform(1, 2, 2**14).astype(np.float32)
    halves = np.float32(2.0**-24) * rng.integers(1, 5, y.size).astype(np.float32)
    for x in (halves, np.nextafter(halves, np.float32(0)), np.nextafter(halves, np.float32(1)), halves * 2.0**-30):
        agree(-x, y)


@tolerate_upstream
@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_a_large_call_gives_the_kernels_bits(dtype):
    rng = np.random.default_rng(1)
    x, y = any_bits(rng, dtype, 2**17).reshape(2, -1), rng.integers(-9, 10, 2**16).astype(dtype)
    assert_same_bits(remainder.run(x, y), kernel.floor_mod(*np.broadcast_arrays(x, y)))


@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_16_bit_quotients_around_the_limit_of_float32(dtype):
    rng = np.random.default_rng(2)
    y = rng.uniform(-0.125, 0.125, 2**16).astype(dtype)
    agree((rng.uniform(-1, 1, y.size) * 2.0 ** rng.integers(8, 16, y.size)).astype(dtype), y)


def test_int32_without_its_least_value():
    # That value sends its whole piece down another path.
    values = corners(np.int32)
    agree(values[1:, None], values)
