"""A reader's rtol and atol, and the passes that must not be silent."""

import warnings

import numpy as np
import pytest
from support import BF16

from opsbook import Rejected, assert_matches, check
from opsbook.ops import mx_quant, selu_grad, swiglu_quant

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 96)).astype(np.float16)
pytestmark = pytest.mark.filterwarnings("error")


def same(x):
    return x


def softmax(x):
    e = np.exp(x.astype(np.float64))
    return e / e.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, BF16])
@pytest.mark.parametrize("limits", [{"rtol": 0.02}, {"atol": 0.02}, {"rtol": 0.01, "atol": 0.01}, {"rtol": 0}])
def test_the_mismatches_are_numpys(dtype, limits):
    x, noise = np.random.default_rng(1).standard_normal((2, 50, 70))
    x, out = x.astype(dtype), (x + 0.02 * noise).astype(dtype)
    close = np.isclose(out.astype("f8"), x.astype("f8"), **{"rtol": 0, "atol": 0} | limits)
    report = check(same, x, out, **limits)
    assert report.mismatches == np.count_nonzero(~close) > 0
    assert not any(close[worst.index] for worst in report.worst)


def test_the_bound_is_inclusive_and_relative_to_the_expected_value():
    x = np.float32([4, 100])
    assert check(same, x, np.float32([6, 100]), rtol=0.25, atol=1)
    assert not check(same, x, np.float32([6.001, 100]), rtol=0.25, atol=1)
    assert check(same, x, np.float32([2, 100]), rtol=0.5)
    assert not check(same, x, np.float32([8, 100]), rtol=0.5)


@pytest.mark.parametrize("limits", [{"rtol": 1e30}, {"atol": np.inf}, {"rtol": np.inf, "atol": np.inf}])
def test_a_nan_or_an_inf_on_one_side_alone_fails(limits):
    x = np.float32([np.nan, np.inf, -np.inf, 1, 1, np.inf, np.nan])
    assert check(same, x, x, **limits)
    assert check(same, x, np.float32([1, 1, np.inf, np.nan, np.inf, np.nan, np.inf]), **limits).mismatches == 7


@pytest.mark.parametrize("name", ["rtol", "atol"])
@pytest.mark.parametrize("value", [-1e-9, np.nan, "loose", [1, 2]])
def test_a_bad_tolerance_is_refused(name, value):
    with pytest.raises(Rejected, match=f"{name} must be"):
        check(same, X, X, **{name: value})


def test_it_replaces_the_gate_of_our_float_outputs_alone():
    y, scale = swiglu_quant.run(X)
    assert check("swiglu_quant", X, [y, scale * np.float32(1.001)], rtol=2e-3)
    assert check("swiglu_quant", X, [y, scale * np.float32(1 + 1e-6)])
    assert not check("swiglu_quant", X, [y, scale * np.float32(1 + 1e-6)], rtol=1e-7)
    assert check("swiglu_quant", X, [y ^ 2, scale], atol=5).mismatches == y.size
    y, scale = mx_quant.run(X, "e4m3")
    assert check("mx_quant", X, [y & 0xFE, scale], dst="e4m3", rtol=0.13, atol=0.002)
    assert not check("mx_quant", X, [y, scale + 1], dst="e4m3", atol=1)
    assert "change nothing" in check("compare_v2", [X, X], X == X, mode="EQ", rtol=1).notes[0]


def test_a_variant_is_named_through_noise_that_the_tolerance_covers():
    x, y = np.random.default_rng(2).standard_normal((2, 3000)).astype(np.float32)
    out = np.fmod(x, y) * (1 + 1e-5 * np.random.default_rng(3).standard_normal(3000)).astype(np.float32)
    assert not check("remainder", [x, y], out).explanations
    assert check("remainder", [x, y], out, rtol=1e-4).explanations[0].name == "dividend_sign"


def test_a_function_keeps_a_parameter_of_that_name():
    def shifted(x, atol=0):
        return x + np.float16(atol)

    assert check(shifted, X, X + 1, atol=1)
    report = check(shifted, X, X + np.float16(1.5), atol=1)
    assert (report.passed, "no tolerance" in report.notes[0]) == (False, True)
    assert check(shifted, X, np.nextafter(X + 8, 0), atol=8, rtol=1e-3)
    assert check(lambda x, **options: shifted(x, **options), X, X + 1, atol=1)
    assert check(lambda *x, **options: same(*x, **options), X, X + 1, atol=1.01)
    assert check(np.positive, X, X + 1, atol=1.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16])
@pytest.mark.parametrize(("ulps", "last_bits"), [(1, True), (8, True), (9, False), (16, False)])
def test_the_last_bits_end_at_eight_ulps(dtype, ulps, last_bits):
    x = (np.random.default_rng(4).uniform(1.2, 1.8, (10, 30)) * 2.0 ** (np.arange(30) % 5)).astype(dtype)
    for step in (1, 7):
        out = x.copy()
        out.view(f"u{x.itemsize}").reshape(-1)[::step] += ulps
        report = check(same, x, out)
        assert ("last_bits" in [symptom.name for symptom in report.symptoms]) == last_bits
        assert ("would pass" in str(report)) == last_bits


@pytest.mark.parametrize(("steps", "symptoms"), [(1, ["last_bits"]), (2, [])])
def test_the_last_bits_of_an_integer_are_one_step_and_no_rtol_covers_them(steps, symptoms):
    x = np.random.default_rng(5).integers(5, 999, 300, np.int32)
    report = check(same, x, x + np.int32(steps) * (np.arange(300) % 7 == 0))
    assert ([symptom.name for symptom in report.symptoms], report.notes) == (symptoms, [])


def test_a_sum_that_cancels_needs_an_atol():
    def centred(x):
        return x - x.mean(axis=1, keepdims=True, dtype=np.float64)

    x = X.astype(np.float32) / np.float32(3) + np.float32(0.5)
    report = check(centred, x, x - x.mean(axis=1, keepdims=True))
    assert report.largest_errors["out"].ulp > 100
    assert "with atol=" in report.notes[0]
    assert "Gross" not in str(report)


@pytest.mark.parametrize("rule", ["mixed_tolerance", "mere_mare"])
def test_an_output_that_the_rule_does_not_judge_is_held_to_the_gate(rule):
    y, scale = swiglu_quant.run(X)
    assert_matches("swiglu_quant", [X], [y, scale * np.float32(1.00002)], rule=rule)
    with pytest.raises(AssertionError, match="y is held to the gate"):
        assert_matches("swiglu_quant", [X], [0 * y, scale], rule=rule)
    assert check("swiglu_quant", [X], [0 * y, scale]).verdicts[rule]  # the standard's own word


def test_that_zeros_would_pass_is_a_warning():
    x = np.random.default_rng(6).random((200, 5000)).astype(np.float16)
    right = softmax(x).astype(np.float16)
    for options in ({"rule": "mixed_tolerance"}, {"atol": 1e-3}, {"rtol": 1}):
        for out in (right, 0 * right):
            with pytest.warns(UserWarning, match="zeros would pass too") as caught:
                assert_matches(softmax, x, out, **options)
            assert caught[0].filename == __file__
    assert check(softmax, x, right, rule="mixed_tolerance").notes[0].startswith("Warning: All zeros would pass too")
    for options in ({}, {"rule": "mere_mare"}, {"rtol": 1e-3, "atol": 1e-5}):
        assert_matches(softmax, x, right, **options)
    x[-1, -1] = 12  # one large value, in the last piece
    assert_matches(softmax, x, softmax(x).astype(np.float16), atol=1e-3)
    assert_matches(same, 0 * x, 0 * x, atol=1e-3)  # zeros are right


def test_every_other_doubt_is_a_warning_too():
    g = X / np.float16(1000)
    with pytest.warns(UserWarning, match="upstream cannot tell"):
        assert_matches("selu_grad", [g, X], selu_grad.run(g, X), rule="upstream")
    with pytest.warns(UserWarning, match="taken from the output"):
        assert_matches("remainder", [np.float32([100000.5]), np.float32([1e6])], np.float16([np.inf]))
    with pytest.warns(UserWarning, match="any value passes at 1 element"):
        assert_matches("remainder", [np.int32([5, 5]), np.int32([0, 3])], np.int32([9, 2]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_matches("remainder", [np.int32([5, 5]), 3], np.int32([2, 2]))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_rule_that_lets_a_nan_through_does_not_do_so_in_silence(value):
    actual = X.copy()
    actual[3, 5] = value  # one in 3,840, and the rule allows one in 1,000
    with pytest.warns(UserWarning, match="out has a NaN or an Inf on one side alone"):
        assert_matches(same, X, actual, rule="double_thousandth")
    assert_matches(same, actual, actual, rule="double_thousandth")


def test_a_tolerance_that_a_rule_overrides_is_not_dropped_in_silence():
    x = X.astype(np.float32)
    actual = x.copy()
    actual[3, 5] *= np.float32(1.0001)
    with pytest.warns(UserWarning, match="1 element of out would fail rtol=1e-06, but mixed_tolerance gives"):
        assert_matches(same, x, actual, rule="mixed_tolerance", rtol=1e-6)
    assert_matches(same, x, actual, rule="mixed_tolerance", rtol=1e-3)
    assert_matches(same, x, actual, rule="mixed_tolerance")


def test_a_complex_output_takes_a_tolerance_on_its_distance():
    inputs, out = [np.float32([30]), np.float32([20])], np.complex64([10 + (3 + 4j)])
    assert [check("remainder", inputs, out, atol=atol).passed for atol in (5, 4.9)] == [True, False]
