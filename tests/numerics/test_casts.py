import ml_dtypes
import numpy as np
import pytest
from support import BF16, assert_same_bits, every_value

from opsbook import Rejected
from opsbook.numerics import FORMATS, cast, decode, ulp_error
from opsbook.numerics.standards import tally

PEERS = {
    "float16": np.float16,
    "bfloat16": BF16,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "float4_e2m1": ml_dtypes.float4_e2m1fn,
}
MODES = ("rint", "floor", "ceil", "round", "trunc")


def ladder(name):
    """Every finite non-negative value, from the format's definition."""
    form = FORMATS[name]
    steps = 2**form.mantissa_bits
    values = [k / steps * 2.0**form.emin for k in range(steps)]
    values += [(1 + k / steps) * 2.0**e for e in range(form.emin, form.emax + 1) for k in range(steps)]
    return np.array([value for value in values if value <= form.largest])


@pytest.mark.parametrize("name", PEERS)
def test_every_code_against_ml_dtypes(name):
    peer = np.dtype(PEERS[name])
    codes = np.arange(2 ** ml_dtypes.finfo(peer).bits).astype(f"u{peer.itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(peer).astype(np.float64)
    np.testing.assert_array_equal(np.unique(np.abs(values[np.isfinite(values)])), ladder(name))
    assert_same_bits(decode(codes, name), values)
    for mode in (*MODES, "odd"):
        assert_same_bits(cast(values, name, round_mode=mode), codes.view(peer))


@pytest.mark.parametrize("name", PEERS)
def test_rounding_to_nearest_against_ml_dtypes(name):
    with np.errstate(all="ignore"):
        values = np.concatenate([every_value(dtype).astype(np.float32) for dtype in (np.float16, BF16)])
        values = values[~np.isnan(values)]
        assert_same_bits(cast(values.astype(np.float64), name), values.astype(PEERS[name]))


@pytest.mark.parametrize("name", [*PEERS, "float4_e1m2"])
def test_every_gap_in_every_mode(name):
    values = ladder(name)
    low, high = values[:-1], values[1:]
    even, odd = (np.where(np.arange(low.size) % 2 == parity, low, high) for parity in (0, 1))
    for share, nearest, away in ((0.25, low, low), (0.5, even, high), (0.75, high, high)):
        x = low + share * (high - low)
        wanted = {"rint": nearest, "round": away, "trunc": low, "odd": odd, "floor": low, "ceil": high}
        for mode, result in wanted.items():
            np.testing.assert_array_equal(decode(cast(x, name, round_mode=mode), name), result)
            mirrored = {"floor": high, "ceil": low}.get(mode, result)
            assert_same_bits(decode(cast(-x, name, round_mode=mode), name), -mirrored)


def test_the_formats_that_are_only_decoded_or_written_by_hand():
    assert decode(np.arange(16), "float4_e1m2").tolist() == [sign * k / 4 for sign in (1, -1) for k in range(8)]
    np.testing.assert_array_equal(decode(np.arange(256), "e8m0"), [*(2.0**e for e in range(-127, 128)), np.nan])


@pytest.mark.parametrize(
    ("value", "dtype", "results"),
    [
        (np.float32(0.5 + 2**-12), "float16", [0.5, 0.5, 0.5 + 2**-11, 0.5 + 2**-11, 0.5]),
        (np.float32(0.5 + 2**-9 + 2**-11), "bfloat16", [0.5 + 2**-8, 0.5, 0.5 + 2**-8, 0.5 + 2**-8, 0.5]),
        (np.float32(0.5), "float32", [0, 0, 1, 1, 0]),
        (np.float32(2**22 + 0.5), "int32", [2**22, 2**22, 2**22 + 1, 2**22 + 1, 2**22]),
        (np.float32(2**22 + 0.5), "int16", [32767] * 5),
        (np.float16(-1.5), "int32", [-2, -2, -1, -2, -1]),
        (np.float16(127.5), "int8", [127] * 5),
        (np.float16(1.75), "uint8", [2, 1, 2, 2, 1]),
        (BF16(2.5), "float4_e2m1", [2, 2, 3, 3, 2]),
        (np.int16(4098), "float16", [4096, 4096, 4100, 4100, 4096]),
        (np.int32(2**25 + 3), "float32", [2**25 + 4, 2**25, 2**25 + 4, 2**25 + 4, 2**25]),
        (np.int64(2**60 + 2**36 + 1), "float32", [2**60 + 2**37, 2**60, 2**60 + 2**37, 2**60 + 2**37, 2**60]),
    ],
)
def test_worked_examples(value, dtype, results):
    assert [float(cast(value, dtype, round_mode=mode)) for mode in MODES] == results


@pytest.mark.parametrize(
    ("dtype", "saturating", "plain"),
    [
        ("uint8", [255, 255, 0, 0], [1, 255, 0, 0]),
        ("int8", [127, 127, -128, 0], [1, 127, -128, 0]),
        ("float16", [65504, 65504, -65504, 0], [np.inf, np.inf, -np.inf, np.nan]),
        ("float8_e5m2", [57344, 57344, -57344, 0], [np.inf, np.inf, -np.inf, np.nan]),
        ("float8_e4m3fn", [448, 448, -448, 0], [np.nan] * 4),
        ("float4_e2m1", [6, 6, -6, 0], [6, 6, -6, 0]),
    ],
)
def test_out_of_range(dtype, saturating, plain):
    values = np.float32([2**17 + 1, np.inf, -np.inf, np.nan])
    for saturate, wanted in ((True, saturating), (False, plain)):
        np.testing.assert_array_equal(cast(values, dtype, saturate=saturate).astype(np.float64), wanted)


def test_the_ends_of_int64():
    assert cast([1e30, -1e30], "int64").tolist() == [2**63 - 1, -(2**63)]
    assert cast(np.int64([2**40 + 5, -(2**40)]), "int32").tolist() == [2**31 - 1, -(2**31)]
    assert cast(np.int64([2**40 + 5]), "int32", saturate=False).tolist() == [5]


def test_refusals():
    for call in (
        lambda: cast(1.0, "float32", saturate=True),
        lambda: cast(1.0, "e8m0"),
        lambda: cast(1.0, "half", round_mode="up"),
        lambda: decode(16, "e2m1"),
        lambda: decode(np.float32(1), "half"),
    ):
        with pytest.raises(Rejected):
            call()


def test_ulp_error():
    actual, truth = [1 + 2**-10, 0, np.nan, np.inf, np.nan], [1, 2**-23, np.nan, np.inf, 1]
    assert ulp_error(actual, truth, "float16").tolist() == [1, 2, 0, 0, np.inf]
    # Below 1 the spacing is half as large. It is the truth's that counts.
    assert ulp_error([1 - 2**-11, 1], [1, 1 - 2**-11], "float16").tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("count", "actual", "verdicts"),
    [
        (1, 1.005, [True, True, True]),
        (2, 1.005, [False, True, True]),  # 0.2% of the elements
        (1, 1.01, [True, False, True]),  # past 10 * 2^-10
        (1000, 1.00098, [True, False, True]),  # a mean past 2^-10
        (11, 1.005, [False, True, False]),  # over 1% are past 2^-8
        (1, 1.2, [True, False, False]),  # past the hard limit
    ],
)
def test_the_standards_on_a_thousand_float16_ones(count, actual, verdicts):
    errors = tally(np.full(count, float(actual)), np.ones(count), "float16")
    assert list(errors.verdicts("float16", 1000).values()) == verdicts


@pytest.mark.parametrize(
    ("standard", "dtype", "count", "golden", "limit"),
    [
        ("double_thousandth", "int32", 1000, 1000, 1),
        ("mixed_tolerance", "float16", 1000, 1, 2**-9 + 2**-9),  # atol and rtol
        ("mixed_tolerance", "bfloat16", 1, 1, 1),  # the hard limit, where 32 ULP are 0.25
        ("mixed_tolerance", "float16", 1, 20, 32 * 2**-6),  # 32 ULP, where the hard limit is 0.1
        ("ttk", "float8_e4m3fn", 1, 256, 32 * 2**-3),  # 32 ULP at 1
    ],
)
def test_an_error_of_exactly_a_standards_limit_passes(standard, dtype, count, golden, limit):
    for error, passes in ((limit, True), (1.001 * limit, False)):
        errors = tally(np.full(count, float(golden + error)), np.full(count, float(golden)), dtype)
        verdicts = errors.verdicts(dtype, 1000) | {"ttk": errors.ttk_verdict(dtype, 1000)}
        assert verdicts[standard] == passes


@pytest.mark.parametrize(("count", "limit"), [(1000, 2**-13), (1, 10 * 2**-13)], ids=["mean", "largest"])
def test_a_relative_error_of_exactly_its_limit_fails_mere_mare(count, limit):
    golden = np.full(count, 2.0**40)  # so large that the 1e-7 in the divisor is lost
    for error, passes in ((0.999 * limit, True), (limit, False)):
        assert tally(golden * (1 + error), golden, "float32").verdicts("float32", 1000)["mere_mare"] == passes
