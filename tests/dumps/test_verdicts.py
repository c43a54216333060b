"""What passes, by which rule, and what the report owns up to."""

import json
import shlex

import ml_dtypes
import numpy as np
import pytest
from support import BF16, tolerate_upstream

from opsbook import Buffer, Plan, Rejected, assert_matches, check
from opsbook.cli import main
from opsbook.ops import mx_quant, remainder, selu_grad, swiglu_quant

pytestmark = tolerate_upstream
X = np.random.default_rng(0).standard_normal((40, 96)).astype(BF16)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, status):
        assert main(["check", *shlex.split(words), "--json"]) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else json.loads(captured.out)

    return run


def test_a_failed_report_is_false_and_assert_matches_holds_it():
    y, scale = swiglu_quant.run(X)
    assert check("swiglu_quant", X, [y, scale])
    assert_matches("swiglu_quant", X, [y, scale])
    y[3] = 0
    report = check("swiglu_quant", X, [y, scale])
    assert not report
    with pytest.raises(AssertionError) as raised:
        assert_matches("swiglu_quant", X, [y, scale])
    assert str(raised.value) == str(report)


def test_an_inferred_dtype_is_named_and_doubted(command):
    x, y, out = np.float32([100000.5]), np.float32([1e6]), np.float16([np.inf])
    report = check("remainder", [x, y], out)
    assert report.inferred["out_dtype"] == "float16, from the output"
    assert "warning: The result's dtype, float16" in str(report)
    assert "promoted dtype, float32" in report.notes[0]
    assert not check("remainder", [x, y], out, out_dtype="float16").notes
    assert not check("remainder", [x, y], x).notes
    assert check("remainder", [x, 1e6], x).inferred["dtype of y"].startswith("float64")
    np.savez("all.npz", x=x, y=y, out=out)
    result = command("remainder --input all.npz:x all.npz:y --output all.npz:out", 0)
    assert (result["inferred"], result["notes"]) == (report.inferred, report.notes)
    assert result["defaults"] == {"revision": "latest", "chip": "950"}
    x.tofile("out.bin")
    result = command("remainder --input all.npz:x all.npz:y --output out.bin", 0)
    assert result["inferred"]["dtype of out"] == "float32, from the operator"


@pytest.mark.parametrize(
    ("y", "count", "reason"),
    [
        (np.int32([0, 0, 1]), 2, "is divided by 0"),
        (2**32, 3, "not 0, but it does not fit int32 and wraps"),
        (np.int32([-1, 1, 1]), 1, "least int32 is divided by -1"),
        (2**32 - 1, 1, "once the scalar has wrapped"),
    ],
)
def test_unknown_answers_are_counted_with_their_reason(y, count, reason):
    report = check("remainder", [np.int32([-(2**31), 5, 6]), y], np.int32([77, 0, 0]))
    assert report.passed
    assert [(reason in why, elements) for why, elements in report.unknown.items()] == [(True, count)]
    assert f"and {count} not checked" in str(report)
    assert ("An integer by 0" in str(report)) == isinstance(y, np.ndarray)


def test_an_unknown_answer_is_not_checked_even_where_the_output_has_our_guess():
    inputs = [np.int32([5, 5]), np.int32([0, 3])]
    assert "and 1 not checked" in str(check("remainder", inputs, remainder.run(*inputs)))


def test_the_other_order_is_mentioned_only_if_it_passes(command):
    t = np.float32([2, 3, 9.5, -4])
    assert "other order would pass" in str(check("remainder", [7, t], t % 7))
    assert "other order would pass" in str(check("remainder", [t, 7], 7 % t))
    assert "other order" not in str(check("remainder", [7, t], t % 6))
    assert "other order" not in str(check("remainder", [0, np.int32([2, 3])], np.int32([5, 5])))
    np.savez("all.npz", t=t, out=t % 7)
    assert "other order" in command("remainder --scalar 7 --input all.npz:t --output all.npz:out", 1)["notes"][0]


def test_bfloat16_saved_as_int16(command):
    for name, module in (("remainder", remainder), ("selu_grad", selu_grad)):
        out = module.run(X, X[::-1]).view(np.int16)
        assert check(name, [X, X[::-1]], out).inferred["dtype of " + module.OPERATOR.outputs[0]].startswith("bfloat16")
        np.savez("all.npz", a=X.view("i2"), b=X[::-1].view("i2"), out=out)
        assert command(f"{name} --input all.npz:a all.npz:b --dtype bf16 --output all.npz:out", 0)["passed"]
    assert check("remainder", [np.int32([7]), 4], np.int16([3])).inferred["out_dtype"].startswith("int16")


def test_mx_scales_by_rows_and_blocks(command):
    x = X.reshape(4, 10, 96)
    y, scale = mx_quant.run(x, "e4m3")
    padded = scale.reshape(4, 10, 4)
    for form in (padded, padded.reshape(40, 4), padded[..., :3], padded[..., :3].reshape(40, 3)):
        assert check("mx_quant", x, [y, form], dst="e4m3").passed
    with pytest.raises(Rejected, match="must have shape"):
        check("mx_quant", x, [y, padded[..., :3].reshape(40, 3).T], dst="e4m3")
    padded[1, 2, 2] += 9
    np.savez("all.npz", x=x, y=y)
    padded[..., :3].tofile("scale.bin")
    result = command("mx_quant --input all.npz:x --dtype bf16 --dst e4m3 --output all.npz:y scale.bin", 1)
    assert [worst["index"] for worst in result["worst"]] == [[1, 2, 1, 0]]


@pytest.mark.parametrize("dst", ["float4_e2m1", "float4_e1m2"])
@pytest.mark.parametrize("packed", [False, True])
def test_unwritten_fp4_bytes_are_a_mismatch_with_a_place(dst, packed, command):
    y, scale = mx_quant.run(X, dst)
    y = mx_quant.pack(y) if packed else y
    y[8:16] = 0xCD
    (symptom,) = check("mx_quant", X, [y, scale], dst=dst).symptoms
    assert "0xCD" in symptom.message
    assert "rows 8 to 15" in symptom.message
    np.savez("all.npz", x=X, scale=scale, y=y, void=y.view(ml_dtypes.float4_e2m1fn))
    names = ["y.bin", f"golden_0_{dst}__shape_40x96.bin"]
    for name in names:
        y.tofile(name)
    for name in (*names, "all.npz:y", "all.npz:void"):
        result = command(f"mx_quant --input all.npz:x --dtype bf16 --dst {dst} --output {name} all.npz:scale", 1)
        assert result["symptoms"][0]["message"] == symptom.message


def test_the_rule_decides_and_the_diagnosis_stays(command):
    y, scale = swiglu_quant.VARIANTS["truncated"](X)
    report = check("swiglu_quant", X, [y, scale], rule="upstream")
    assert (bool(report), report.verdicts["opsbook"], report.explanations[0].name) == (True, False, "truncated")
    assert "Reproduced by truncated" in str(report)
    assert not check("swiglu_quant", X, [y, scale], rule="double_thousandth")
    assert "mere_mare does not judge y" in str(check("swiglu_quant", X, [y, scale], rule="mere_mare"))
    np.savez("all.npz", x=X, y=y, scale=scale)
    words = "swiglu_quant --input all.npz:x --dtype bf16 --output all.npz:y all.npz:scale"
    assert command(f"{words} --rule upstream", 0)["mismatches"] == command(words, 1)["mismatches"]
    assert "mixed_tolerance" in command(f"{words} --rule loose", 2)
    with pytest.raises(Rejected, match="no verdict"):
        check("remainder", [np.int32([5]), 3], np.int32([2]), rule="mere_mare")


@pytest.mark.parametrize(
    ("count", "error", "ttk", "standard"),
    [(10, 0.09, True, True), (11, 0.09, False, False), (1000, 0.03125, True, True), (1, 0.125, False, True)],
)
def test_ttks_rule_for_floats(count, error, ttk, standard):
    """At 20, float16's ULP is 2^-6 and atol + rtol * 20 is 0.043. The limit is 0.1, as 32 ULP at 1 is less."""
    x = np.full(1000, 20, np.float16)
    out = x + np.float16(error) * (np.arange(1000) < count)
    verdicts = check("remainder", [x, 100], out).verdicts
    assert (verdicts["upstream"], verdicts["mixed_tolerance"]) == (ttk, standard)


def test_ttks_rule_for_codes():
    def upstream(dst, output, at, code):
        x = np.float16([[256, 0, 16, 1] * 64])
        outputs = mx_quant.run(x, dst)
        outputs[output].flat[at] += code
        return check("mx_quant", x, outputs, dst=dst).verdicts["upstream"]

    # One E4M3 step is 2 at 16, within the limit of 4, and 32 at 256. A -0 for a +0 counts only in FP4.
    assert [upstream("e4m3", 0, 2, 1), upstream("e4m3", 0, 0, 1), upstream("e4m3", 0, 1, 128)] == [True, False, True]
    assert [upstream("e2m1", 0, 1, 0), upstream("e2m1", 0, 1, 8), upstream("e4m3", 1, 0, 1)] == [True, False, False]
    assert (
        check("remainder", [np.arange(999), 7], np.arange(999) % 7 + (np.arange(999) == 5)).verdicts["upstream"]
        is False
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float16, BF16])
def test_remainders_other_formulas(dtype):
    x, y = (np.random.default_rng(0).standard_normal((2, 3000)) * [[3000], [1]]).astype(dtype)
    with np.errstate(all="ignore"):
        wrong = {"nearest_quotient": x - y * np.rint(x / y), "reciprocal_formula": x - np.floor(x * (1 / y)) * y}
    for name, out in wrong.items():
        assert [cause.name for cause in check("remainder", [x, y], out).explanations] == [name]


def test_a_plan_locates_an_operators_mismatches():
    y, scale = swiglu_quant.run(X)
    y[25, 3] ^= 64
    plans = [swiglu_quant.solve(X.shape, X.dtype, cores=4), Plan.of([Buffer("y", 48)], view=1920, tile=480)]
    for plan in plans:
        assert "core 2 of 4" in check("swiglu_quant", X, [y, scale], plan=plan).location[0]
    for options, message in (
        ({"plan": swiglu_quant.solve((8, 96), X.dtype)}, "this plan is for shape"),
        ({"plan": Plan.of([Buffer("y", 48)], view=99, tile=9)}, "this plan is for a view"),
        ({"plan": Plan.of([Buffer("y", 48)], view=(48, 40), tile=(1, 40))}, "this plan is for a view"),
        ({"plan": plans[0], "cores": 4}, "not both"),
        ({"plan": "950"}, "must be a Plan"),
    ):
        with pytest.raises(ValueError, match=message):
            check("swiglu_quant", X, [y, scale], **options)


def test_a_function_of_ones_own():
    def scaled_sums(x, factor=1):
        return x * factor, x.astype(np.float64).sum(axis=1)

    a = X.astype(np.float32)
    sums = a.astype(np.float64).sum(axis=1).astype(np.float32)
    report = check(scaled_sums, a, [2 * a, sums], factor=2)
    assert (report.passed, report.verdicts["upstream"]) == (True, None)
    assert "function gives float64" in report.inferred["dtype of out1"]
    assert "The gate: Every element is your function's result" in str(report)
    sums[30] += 1
    report = check(scaled_sums, a, [a, sums], plan=Plan.of([Buffer("x", 64)], view=a.shape, tile=(10, 96)))
    assert (report.mismatches, "core 3 of 4" in report.location[0]) == (1, True)
    assert check(np.matmul, [a, a.T], a @ a.T)
    assert check(np.add, [a[:, :1], a[0]], a[:, :1] + a[0])
    assert check(np.multiply, [X, BF16(2)], (X + X).view(np.uint16))
    assert check(np.multiply, [a.astype(np.float16), 2], (a + a).astype(np.float16).view(np.uint16))
    assert check(np.greater, [a, 0], (a > 0).astype(np.uint8))
    assert check(np.sum, a, a.sum())
    assert not check(np.sum, a, a.sum() + 1)
    assert check(np.add, [a, a], np.nextafter(2 * a, 0), rule="mixed_tolerance")
    for arguments, message in (
        ((np.add, [a, a], a.T), "must have shape"),
        ((np.add, [a, a, a], a), "2 inputs"),
        ((np.add, [a, a], [a, a]), "1 outputs"),
        ((np.add, [a, a], a.astype(np.int32)), "does not hold"),
        ((lambda x: np.add(x, 1, out=x), a, a), "read-only"),
    ):
        with pytest.raises(ValueError, match=message):
            check(*arguments)


def test_a_verdict_remembers_every_piece():
    """Each of these is three pieces long."""
    g = np.ones((3, 2**17), np.float32)
    y = selu_grad.run(g, g)
    y[0, 5] += 1
    assert check("selu_grad", [g, g], y).verdicts["upstream"] is False
    x = g.astype(np.float16)
    for wrong_in_each_row, passes in ((1310, True), (1311, False)):  # 1% of a row is 1,310.72
        out = x.copy()
        out[:, :wrong_in_each_row] = 1.05
        assert check(np.positive, x, out).verdicts["mixed_tolerance"] is passes


@pytest.mark.parametrize(("wrong", "passes"), [(5000, True), (5001, False)])
def test_a_one_byte_error_counts_as_often_as_it_occurs(wrong, passes):
    """E4M3's mixed tolerance at 1 is 0.3125 and its hard limit 1, so 1.5 is wrong, and 1% may be."""
    x = np.ones(500_000, ml_dtypes.float8_e4m3fn)
    out = x.copy()
    out[:wrong] = 1.5
    report = check(lambda x: x, x, out)
    assert (report.mismatches, report.verdicts["mixed_tolerance"]) == (wrong, passes)
    assert report.verdicts["double_thousandth"] is False


def test_only_our_gate_excuses_an_unknown_answer():
    inputs = [np.int32([5, 5]), np.int32([0, 3])]
    verdicts = check("remainder", inputs, remainder.run(*inputs) + np.int32([9, 0])).verdicts
    assert (verdicts["opsbook"], verdicts["upstream"]) == (True, False)


def test_the_worst_elements_come_from_every_piece():
    x = np.ones((3, 2**17), np.float32)
    out = x.copy()
    out[:, 0] = 7, 5, 9
    assert [worst.actual for worst in check(np.positive, x, out).worst] == [9, 7, 5]
    out[0, :5] = 7  # so the list is full before the last piece comes
    assert [worst.actual for worst in check(np.positive, x, out).worst] == [9, 7, 7, 7, 7]


def test_a_wrong_fp4_code_is_shown_as_its_value():
    x = np.float16([[0.5] + [6] * 31])
    y, scale = mx_quant.run(x, "e2m1")
    y[0, 0] = 15
    report = check("mx_quant", x, [y, scale], dst="e2m1")
    assert (report.worst[0].actual, report.worst[0].expected) == (-6, 0.5)
    assert not any("above 15" in note for note in report.notes)


def test_each_rule_is_described_in_its_own_words():
    rules = check("swiglu_quant", X, swiglu_quant.run(X)).rules
    assert len(set(rules.values())) == len(rules)
    assert rules["mere_mare"] == "mean and max relative error; no rule for int8"
