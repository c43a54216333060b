"""An RMSNorm that opsbook has never heard of, against a float64 reference, with faults staged in plain NumPy."""

import re

import numpy as np
import pytest
from support import BF16

from opsbook import DryRun, Rejected, check
from opsbook.ops import mx_quant, selu_grad, swiglu_quant

RTOL = {np.float32: 1e-5, np.float16: 2e-3, BF16: 1e-2}
every_float = pytest.mark.parametrize("dtype", list(RTOL))
with_and_without = pytest.mark.parametrize("tolerant", [False, True])


def rms_norm(x, gamma, eps=1e-6):
    x = x.astype(np.float64)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps) * gamma.astype(np.float64)


def kernel(x, gamma, over=None, summed=None):
    """In float32, as a device would."""
    wide = x.astype(np.float32)
    mean = (wide * wide)[..., :summed].sum(axis=-1, keepdims=True) / np.float32(over or x.shape[-1])
    return (wide * (1 / np.sqrt(mean + np.float32(1e-6))) * gamma.astype(np.float32)).astype(x.dtype)


def drawn(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(shape).astype(dtype), rng.uniform(0.5, 1.5, shape[-1]).astype(dtype)


def checked(inputs, out, tolerant=False):
    step = {np.float16: 1e-7}.get(out.dtype.type, 0)  # between subnormals
    return check(rms_norm, inputs, out, **({"rtol": RTOL[out.dtype.type], "atol": step} if tolerant else {}))


def fault(report):
    """The one symptom besides last bits. It comes first, and little is left over."""
    (symptom,) = (symptom for symptom in report.symptoms if symptom.name != "last_bits")
    assert report.symptoms[0] is symptom
    assert "Not accounted for" not in str(report)
    return symptom.name, symptom.message


def names(report):
    return [symptom.name for symptom in report.symptoms]


def written_apart(right, pitch, padding=0, width=None):
    rows = right.reshape(-1, width or right.shape[-1])
    padded = np.full((len(rows), pitch), padding, right.dtype)
    padded[:, : rows.shape[1]] = rows
    return padded.ravel()[: right.size].reshape(right.shape)


def read_apart(right, pitch):
    rows, width = right.size // right.shape[-1], right.shape[-1]
    memory = np.zeros(rows * pitch, right.dtype)
    memory[: right.size] = right.ravel()
    return memory.reshape(rows, pitch)[:, :width].reshape(right.shape)


@every_float
@with_and_without
@pytest.mark.parametrize(
    ("shape", "pitch"), [((64, 126), 128), ((40, 9), 16), ((3, 7, 100), 256), ((200, 3), 8), ((2, 250), 256)]
)
def test_row_pitch(dtype, tolerant, shape, pitch):
    inputs = drawn(shape, dtype)
    right = kernel(*inputs)
    for how, out in (("written", written_apart(right, pitch, 7)), ("read", read_apart(right, pitch))):
        name, message = fault(checked(inputs, out, tolerant))
        assert name == "row_pitch"
        assert f"{how} {pitch} elements apart and not {shape[-1]}" in message
        assert ("rounded up to 32 bytes" in message) == (
            pitch * out.itemsize == -(-shape[-1] * out.itemsize // 32) * 32
        )


@pytest.mark.parametrize("shape", [(3000, 126), (5, 150_001)])
def test_a_pitch_is_followed_through_every_piece(shape):
    x = drawn(shape, np.float32)[0]
    for out in (written_apart(-x, shape[1] + 7), read_apart(-x, shape[1] + 900)):
        report = check(np.negative, x, out)
        assert [(symptom.name, symptom.count) for symptom in report.symptoms] == [("row_pitch", report.mismatches)]


@pytest.mark.parametrize("tiles", [range(0, 3000, 7), range(0, 3000, 1500), [1200]])
def test_a_pitch_that_starts_again_in_each_tile(tiles):
    inputs = drawn((3000, 100), np.float32)
    out, rows = kernel(*inputs), getattr(tiles, "step", 20)
    for start in tiles:
        out[start : start + rows] = written_apart(out[start : start + rows], 104)
    name, message = fault(checked(inputs, out))
    assert (name, "104 elements apart and not 100" in message) == ("row_pitch", True)


def test_other_kinds_of_row():
    x = drawn((6, 16, 7, 7), np.float16)[0]
    assert "56 elements apart and not 49" in fault(check(np.negative, x, written_apart(-x, 56, width=49)))[1]
    x = drawn((500,), np.float32)[0]
    assert "8 elements apart and not 1." in fault(check(np.negative, x, written_apart(-x, 8, width=1)))[1]
    x = drawn((64, 128), np.float32)[0]
    crowded = np.append(-x[:, :120], np.zeros(64 * 8, np.float32))
    assert "written 120 elements apart and not 128" in fault(check(np.negative, x, crowded))[1]
    x = drawn((50, 200), np.float16)[0]
    y, scale = swiglu_quant.run(x)
    assert "128 elements apart and not 100" in fault(check("swiglu_quant", x, [written_apart(y, 128), scale]))[1]
    y, scale = mx_quant.run(x, "e2m1")
    assert "rounded up to 32 bytes" in fault(check("mx_quant", x, [written_apart(y, 256), scale], dst="e2m1"))[1]


def test_a_row_or_a_tile_that_is_merely_shifted_has_no_pitch():
    x = drawn((64, 126), np.float32)[0]
    for rows in (np.s_[5:6], np.s_[1:2], np.s_[8:16], np.s_[63:]):
        out = -x
        out[rows] = np.roll(out, 2)[rows]
        assert names(check(np.negative, x, out)) == ["shifted"]


@every_float
@with_and_without
@pytest.mark.parametrize("plain_gamma", [False, True])
def test_a_mean_over_the_padded_row(dtype, tolerant, plain_gamma):
    x, gamma = drawn((256, 500), dtype)
    gamma = np.ones_like(gamma) if plain_gamma else gamma  # then some rows equal the input
    report = checked([x, gamma], kernel(x, gamma, over=512), tolerant)
    name, message = fault(report)
    assert name == "scaled"
    assert float(re.search(r"right values times ([\d.]+)\. ", message)[1]) == pytest.approx(
        (512 / 500) ** 0.5, abs=1e-4
    )
    assert "all of out" in message
    assert "would pass" not in str(report)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("factor", [2, -1, 0.25, 1.003, 1 / 127, 300])
@pytest.mark.parametrize("shape", [(5000,), (400, 1), (4, 5, 33), (600, 512)])
def test_any_factor_of_the_whole(dtype, factor, shape):
    if factor == 1.003 and dtype == np.float16 and shape[1:] in ((), (1,)):
        factor = 1.006  # one row alone may owe three steps to its rounded sum
    x = drawn(shape, dtype)[0]
    name, message = fault(check(np.add, [x, x], (2 * factor * x.astype(np.float64)).astype(dtype)))
    assert name == "scaled"
    assert float(re.search(r"right values times ([-\d.]+)\. ", message)[1]) == pytest.approx(factor, rel=2e-4)


@every_float
@with_and_without
@pytest.mark.parametrize("width", [20, 500])
def test_a_row_whose_sum_overflowed(dtype, tolerant, width):
    inputs = drawn((64, width), dtype)
    out = kernel(*inputs)
    out[17] = out[17].astype(np.float32) * 0
    name, message = fault(checked(inputs, out, tolerant))
    assert (name, "right values times 0" in message, "row 17," in message) == ("scaled", True, True)
    out[17] = 0
    assert fault(checked(inputs, out, tolerant))[0] == "unwritten"


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_tail_left_out_of_the_sum_scales_each_row_by_its_own_factor(dtype):
    inputs = drawn((64, 500), dtype)
    name, message = fault(checked(inputs, kernel(*inputs, summed=480)))
    assert (name, "each row shares, from 1.0" in message) == ("scaled", True)


def test_a_row_that_rounds_to_its_input_is_no_copy_beside_another_fault():
    x = drawn((16, 500), np.float16)[0]
    ones = np.ones(500, np.float16)
    x[9] = rms_norm(x[9], ones) * 1.0007
    out = kernel(x, ones)
    out[9] = x[9]  # what a scale that was rounded to 1 gives
    out[3] *= 0
    assert names(checked([x, ones], out)) == ["scaled", "last_bits"]


def test_a_true_copy_is_no_scaling_and_two_faults_are_both_named():
    x, gamma = drawn((64, 500), np.float16)
    assert names(checked([3 * x, np.ones_like(gamma)], 3 * x)) == ["copied_input"]
    for tail in (4, 244):
        out = kernel(x, gamma, over=512)
        out[:, -tail:] = 0
        assert names(checked([x, gamma], out)) == ["unwritten", "scaled"]
    assert "times 2." in fault(check("selu_grad", [x, x], 2 * selu_grad.run(x, x)))[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@with_and_without
@pytest.mark.parametrize("tail", ["zeros", "input", "garbage", "row above"])
def test_a_bad_tail_leads_the_report(dtype, tolerant, tail):
    x, gamma = drawn((64, 500), dtype)
    out = kernel(x, gamma)
    held = {"zeros": 0 * abs(x), "input": x, "garbage": drawn(x.shape, dtype, 1)[0], "row above": np.roll(out, 1, 0)}
    out[:, -4:] = held[tail][:, -4:]
    report = checked([x, gamma], out, tolerant)
    expected = {"zeros": ["unwritten"], "input": ["copied_input"], "garbage": [], "row above": ["shifted"]}[tail]
    assert [name for name in names(report) if name != "last_bits"] == expected
    assert "the last 4 of 500 columns" in " ".join(report.location)
    assert "the last 4 of 500 columns" in " ".join(str(report).splitlines()[1:3])
    assert all(worst.index[1] >= 496 for worst in report.worst)
    assert report.mismatches <= 256 if tolerant else report.mismatches > 256
    assert "would pass" not in str(report)


def test_a_gross_error_in_a_small_value_outranks_noise_in_large_ones():
    x = np.float32(np.arange(1, 201) * np.where(np.arange(200) < 20, 1e9, 1))
    out = np.nextafter(-x, 0)
    out[150] += 1
    report = check(np.negative, x, out)
    assert (report.worst[0].index, "It lies at element 150" in str(report).splitlines()[1]) == ((150,), True)


@every_float
def test_a_shift_is_found_through_rounding_noise(dtype):
    inputs = drawn((64, 500), dtype)
    out = kernel(*inputs)
    out.view(f"u{out.itemsize}")[np.random.default_rng(1).random(out.shape) < 0.4] ^= 1
    assert "(16 elements) too late" in fault(checked(inputs, np.roll(out, 16)))[1]


def step_by_step(x, gamma):
    """Right, but with every step rounded to the input's dtype."""
    mean = (x * x).astype(np.float32).mean(axis=-1, keepdims=True).astype(x.dtype)
    return x * (np.ones_like(mean) / np.sqrt(mean)) * gamma


@every_float
@pytest.mark.parametrize("shape", [(1, 4096), (4, 64), (64, 9), (32, 500), (3, 5, 126)])
def test_rounding_is_only_ever_last_bits_and_the_advice_works(dtype, shape):
    for seed in range(12):
        inputs = drawn(shape, dtype, seed)
        for out in (kernel(*inputs), step_by_step(*inputs)):
            report = check(rms_norm, inputs, out, eps=0)
            assert set(names(report)) <= {"last_bits"}, seed
            if names(report):
                (advice,) = (note for note in report.notes if "would pass" in note)
                limits = {name: float(value) for name, value in re.findall(r"([ra]tol)=(\S+)", advice)}
                assert check(rms_norm, inputs, out, eps=0, **limits)
                assert not check(rms_norm, inputs, out, eps=0, **{name: limit / 2.1 for name, limit in limits.items()})


@every_float
@pytest.mark.parametrize("shape", [(2, 4), (300, 2), (100, 3), (64, 9), (16, 126)])
def test_noise_gets_no_name(dtype, shape):
    for seed in range(8):
        inputs, rng = drawn(shape, dtype, seed), np.random.default_rng([seed, 1])
        right, other = rms_norm(*inputs), rng.standard_normal(shape)
        one_row = np.arange(shape[0])[:, None] == 1
        for out in (other, right + 0.3 * other, right * (1 + 0.2 * other), np.where(one_row, other, right)):
            assert set(names(checked(inputs, out.astype(dtype)))) <= {"last_bits"}, seed


@pytest.mark.parametrize("shape", [(500, 3), (200, 4), (12, 20)])
def test_small_whole_numbers_are_no_multiples_of_each_other(shape):
    for seed in range(30):
        x, out = np.random.default_rng(seed).integers(-3, 4, (2, *shape)).astype(np.float32)
        assert names(check(np.positive, x, out)) == [], seed


@every_float
def test_a_smooth_input_makes_no_pattern_of_another_function(dtype):
    x = np.linspace(0.1, 3, 64 * 126).reshape(64, 126).astype(dtype)
    report = check(lambda x: np.exp(x.astype(np.float64)), x, (x.astype(np.float64) ** 2 + 30).astype(dtype))
    assert not {*names(report)} & {"shifted", "row_pitch", "scaled"}


def test_a_dry_run_names_the_core_or_says_that_none_wrote():
    run = DryRun("910B", cores=4)
    x, y = run.input("x", [40, 64], "float32"), run.output("y", [40, 64], "float32")

    def nine_rows_of_ten(core):
        row = core.init_buffer("row", 256, "float32")
        for at in range(core.index * 640, core.index * 640 + 9 * 64, 64):
            core.data_copy(row, x[at], 64)
            core.data_copy(y[at], row, 64)

    plan, values = run.launch(nine_rows_of_ten, 4), drawn((40, 64), np.float32)[0]
    out = values.copy()
    out[23, 5:9] = 99, 98, 97, 96
    assert "core 2 of 4, in tile 3 of its 9" in check(np.positive, values, out, plan=plan).location[0]
    out[9::10] = 0
    report = check(np.positive, values, out, plan=plan)
    assert "no core wrote them" in report.symptoms[0].message
    assert "no core wrote 256 of them. The others are on one core, core 2" in " ".join(report.location)
    out = values.copy()
    out[9, 0] = 99
    assert check(np.positive, values, out, plan=plan).location[0] == "In the plan, no core wrote it."
    out = values.copy()
    out[12] = out[10]
    assert "tile 2 of core 1 holds tile 0 of core 1" in check(np.positive, values, out, plan=plan).symptoms[0].message


def test_a_batch_of_no_rows_may_have_outputs_of_several_shapes():
    x = np.zeros((0, 8), np.float32)
    report = check(lambda x: (x, x.sum(axis=-1)), x, [x, np.zeros(0, np.float32)], rtol=1e-3)
    assert report.passed and report.counts == {"out0": (0, 0), "out1": (0, 0)}
    with pytest.raises(Rejected, match="out1 must have"):
        check(lambda x: (x, x.sum(axis=-1)), x, [x, np.zeros(3, np.float32)])
