import operator

import numpy as np
import pytest
from support import BF16, errors, rows

from opsbook import Rejected, check
from opsbook.ops import OPERATORS, compare_v2
from opsbook.ops.compare_v2.contract import DTYPES, MODES

pytestmark = pytest.mark.filterwarnings("error")


def solve(*arguments, **options):
    return compare_v2.solve(*arguments, **options, chip="950")


@pytest.mark.parametrize(
    ("shape", "dtype", "mode", "expected"),
    [
        ((1, 1), "int32", "GT", (64, 0, 1, 256, 1)),
        ((2, 65), "int64", "LE", (64, 1, 1, 1568, 161)),
        ((3, 128), "float16", "NE", (128, 0, 128, 768, 384)),
        ((1, 2), "float32", "GT", (64, 0, 2, 256, 2)),
        ((300, 257), "uint8", "EQ", (256, 1, 1, 299 * 288 + 512, 299 * 288 + 257)),
        ((2, 257), "uint8", "NE", (128, 2, 1, 2 * (272 + 384), 288 + 257)),
    ],
)
def test_steps_and_reach(shape, dtype, mode, expected):
    fields = solve(shape, dtype, mode).fields
    names = "step", "full_steps", "tail", "operand_loaded", "result_written"
    assert tuple(fields[name] for name in names) == expected


def test_none_of_the_910bs_shape_faults_is_left():
    for row in rows("compare_v2/shape_faults.jsonl.gz"):
        plan = solve(row["shape"], row["dtype"], row["mode"], scalar=row["scalar"], stride=row["stride"])
        assert {found.kind for found in plan.findings} <= {"ub_overflow"}


def test_the_buffers():
    def sizes(*arguments, **options):
        return {buffer.name: buffer.size for buffer in solve(*arguments, **options).buffers}

    assert sizes((2, 65), "int64", "LT") == {"src0": 1088, "src1": 1088, "dst": 192, "tmp_buf": 8192}
    assert sizes((2, 65), "int64", "LT", scalar=True)["src1"] == 32
    assert "src1" not in sizes((1, 65), "int64", "LT", scalar=True)
    assert solve((64, 8), "float32", "GT", tmp_size=0).ok
    # A row costs 2 * 1024 + 256 bytes, beside 8192 of temp: 106 rows fit in 253952.
    plan = solve((107, 256), "int32", "GT")
    assert errors(plan) == [("ub_overflow", None, 107 * 2304 + 8192 - 253952)]
    assert "is 106 rows" in plan.notes[-1]


@pytest.mark.parametrize(
    ("shape", "options", "codes"),
    [
        ((1, 65535), {}, []),
        ((1, 65536), {}, ["columns_wraps"]),
        ((1, 8), {"stride": 65536}, []),
        ((2, 8), {"stride": 65536, "scalar": True}, ["stride_wraps"]),
        ((2, 65505), {"ub_size": 2**20}, ["stride_wraps", "result_stride_wraps"]),
        ((65536, 1), {"ub_size": 2**23}, ["rows_wraps"]),
    ],
)
def test_counts_are_cut_to_16_bits(shape, options, codes):
    plan = solve(shape, "int8", "EQ", **options)
    assert [(found.kind, found.code) for found in plan.findings] == [("field_overflow", code) for code in codes]
    assert plan.ok == (not codes)


@pytest.mark.parametrize(
    ("shape", "options", "largest"),
    [
        ((2, 4), {}, "2,560 rows"),  # three blocks a row fill the 253,952 - 8,192 bytes exactly
        ((2, 4), {"ub_size": 2**23}, "65,535 rows"),
        ((1, 4), {"ub_size": 2**23, "stride": 65536}, "1 row;"),
        ((1, 65535), {}, "1 row;"),
    ],
)
def test_the_largest_tile_keeps_to_the_ub_and_to_16_bits(shape, options, largest):
    assert f"is {largest}" in solve(shape, "int8", "EQ", **options).notes[-1]


@pytest.mark.parametrize(("columns", "one_pass", "past"), [(5, (1, 5), 224), (64, (1, 64), 0), (73, (1, 64), 192)])
def test_a_pass_is_one_register_which_is_loaded_whole(columns, one_pass, past):
    plan = solve((3, columns), "float32", "GT")
    assert plan.passes == one_pass
    reaches = [note.split(" bytes")[0] for note in plan.notes[:-1]]
    assert reaches == ([f"The last load reaches {past}"] if past else [])


def test_the_910bs_vectors_get_their_true_answer():
    for row in rows("compare_v2/numerics.jsonl"):
        number = float if "float" in row["dtype"] else int
        a, b = (np.array([*map(number, np.ravel(np.array(row[key], object)))], row["dtype"]) for key in "ab")
        result = compare_v2.run(a, b if b.size == a.size else b[0], row["mode"], chip="950")
        assert (result.dtype, result.tolist()) == (np.uint8, row.get("exact", row["expect"]))


def hard_values(dtype):
    if "float" in dtype:
        values = [np.nan, -np.inf, -1, -0.0, 0, 1, 1.5, np.inf]
        return values, np.array(values, BF16 if dtype == "bfloat16" else dtype)
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    corners = [least, most, 0, most // 2, 2**31, 2**32, -(2**31), -(2**32)]
    values = [value + nudge for value in corners for nudge in (-1, 0, 1) if least <= value + nudge <= most]
    return values, np.array(values, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_mode_against_python(dtype):
    values, array = hard_values(dtype)
    a, b = np.meshgrid(array, array, indexing="ij")
    for mode in MODES:
        relation = getattr(operator, mode.lower())
        truth = np.uint8([[relation(first, second) for second in values] for first in values])
        plan = solve(a.shape, dtype, mode)
        assert np.array_equal(compare_v2.run(a, b, mode, chip="950", plan=plan), truth)
        assert np.array_equal(compare_v2.run(array, values[-1], mode, chip="950"), truth[:, -1])
        assert check("compare_v2", [a, b], [truth], mode=mode, chip="950").passed
        assert check("compare_v2", [a, b], [truth.astype(bool)], mode=mode, chip="950").passed
        truth[1, 2] ^= 1
        assert not check("compare_v2", [a, b], [truth], mode=mode, chip="950").passed


def test_drawn_uint64_keeps_its_neighbours_apart():
    blank, declared = np.zeros(64, np.uint64), OPERATORS["compare_v2"]
    call = declared.prepare([blank, blank], {"mode": "LT", "chip": "950"})
    a, b = declared.judging.draw(np.random.default_rng(0), call, [(64,)])
    assert (2**63 - 1, 2**63) in zip(a.tolist(), b.tolist(), strict=True)


def test_a_block_taken_for_a_scalar():
    a, b = np.float32([[1, 1]]), np.float32([[0, 2]])
    assert compare_v2.run(a, b, "GT", chip="950").tolist() == [[1, 0]]
    report = check("compare_v2", [a, b], [np.uint8([[1, 1]])], mode="GT", chip="950")
    assert not report.passed
    assert "block_as_scalar" in str(report)
    assert any("for a scalar" in note for note in solve((1, 2), "float32", "GT").notes)
    assert not any("for a scalar" in note for note in solve((1, 9), "float32", "GT").notes)


@pytest.mark.parametrize(("columns", "scalar", "noted"), [(2, False, True), (1, False, False), (2, True, False)])
def test_only_a_b_that_a_scalar_would_misread_gets_the_note_on_its_block(columns, scalar, noted):
    assert ("for a scalar" in solve((1, columns), "int32", "EQ", scalar=scalar).notes[-2]) == noted


def test_a_plan_runs_only_on_its_own_routine():
    a = np.int32([[2**30]])
    for planned, chip in (("950", "910B"), ("910B", "950")):
        with pytest.raises(Rejected, match=f"this plan is for chip {planned}"):
            compare_v2.run(a, a, "GT", chip=chip, plan=compare_v2.solve(a.shape, a.dtype, "GT", chip=planned))
    assert compare_v2.run(a, a, "GE", plan=compare_v2.solve(a.shape, a.dtype, "GE", chip="910_93")) == 1


def test_what_is_refused():
    for a, b, chip in [
        (np.uint8([1]), -1, "950"),
        (np.uint8([1]), 1.5, "950"),
        (np.int8([1]), 128, "950"),
        (np.float64([1]), 1, "950"),
        (np.array([1], BF16), 1, "910B"),
    ]:
        with pytest.raises(Rejected):
            compare_v2.run(a, b, "EQ", chip=chip)
