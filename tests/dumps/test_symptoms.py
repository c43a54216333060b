"""Faults staged with plain NumPy, and what `check` says of them."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from support import BF16, as_tuple, tolerate_upstream

from opsbook import Buffer, Plan, check, draw, explore, ops
from opsbook.ops import mx_quant, remainder, selu_grad, swiglu_quant

pytestmark = tolerate_upstream


def normal(shape, dtype, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def found(report):
    return [cause.name for cause in report.explanations], [symptom.name for symptom in report.symptoms]


def only(report, name):
    """The message of the one symptom, which must account for every mismatch."""
    assert found(report) == ([], [name]), report
    assert report.symptoms[0].count == report.mismatches
    assert f"Symptom {name}: {report.symptoms[0].message}" in str(report)
    assert "Cause unknown" not in str(report)
    return report.symptoms[0].message


# 600 rows on 6 cores, in tiles of 30, 30, 30 and 10. The pieces that `check` works in end at rows 256 and 512.
A, B = normal((2, 600, 512), np.float16)
GRID = Plan.of([Buffer("x", 64)], view=(600, 512), tile=(25, 512), cores=6)


def add(out, plan=GRID):
    return check(np.add, [A, B], [out], plan=plan)


@pytest.mark.parametrize(("fill", "words"), [(0, "zeros"), (0xCDCD, "byte 0xCD"), (0x7E00, "NaN"), (0x4700, "value 7")])
@pytest.mark.parametrize(
    ("region", "place"),
    [
        (np.s_[250:275], "core 2 of 6, in tile 2 of its 4"),
        (np.s_[100:200], "core 1 of 6, in several"),
        (np.s_[:, -8:], "the last 8 of 512 columns"),
        (np.s_[:, -1], "column 511"),
        (np.s_[-1, -3:], "row 599, columns 509 to 511"),
        (np.s_[30:50, 128:256], "rows 30 to 49, columns 128 to 255"),
        (np.s_[:], "all of out"),
    ],
)
def test_unwritten(region, place, fill, words):
    out = A + B
    out.view(np.uint16)[region] = fill
    message = only(add(out), "unwritten")
    assert message.startswith(f"{np.count_nonzero(out != A + B):,} wrong")
    assert words in message
    assert place in message


@pytest.mark.parametrize("span", [np.s_[2**17 - 1 : 2**17 + 99], np.s_[2**17 - 99 : 2**17 + 1]])
def test_a_region_is_followed_into_the_next_piece(span):
    out = A + B
    out.reshape(-1)[span] = 0
    assert only(add(out), "unwritten").startswith("100 wrong")


@pytest.mark.parametrize(
    ("target", "origin", "words"),
    [
        (np.s_[125:150], np.s_[100:125], "tile 1 of core 1 holds tile 0 of core 1"),
        (np.s_[0:25], np.s_[550:575], "tile 0 of core 0 holds tile 2 of core 5"),
        (np.s_[250:275], np.s_[200:225], "tile 2 of core 2 holds tile 0 of core 2"),
        (np.s_[145:150], np.s_[120:125], "tile 1 of core 1 holds tile 0 of core 1"),
    ],
)
def test_stale(target, origin, words):
    out = A + B
    out[target] = out[origin]
    assert words in only(add(out), "stale")
    only(add(out, None), "shifted")


@pytest.mark.parametrize(("shape", "block_size"), [((512, 512), 32), ((87, 131, 20), 32), ((3000, 70), 64)])
def test_stale_tiles_off_the_last_axis(shape, block_size):
    x, call = normal(shape, BF16), {"dst": "e4m3", "axis": -2, "block_size": block_size}
    plan = mx_quant.solve(shape, "bfloat16", **call, cores=3)
    y, scale = mx_quant.run(x, **call)
    view, (first, *others) = y.reshape(plan.view), plan.tiles()
    twin = next(tile for tile in others if tile.core and view[tile.index].shape == view[first.index].shape)
    view[twin.index] = view[first.index]
    message = only(check("mx_quant", x, [y, scale], **call, plan=plan), "stale")
    assert f"of core {twin.core} holds tile 0 of core 0" in message


def test_every_core_repeats_the_first_cores_work():
    out = np.tile((A + B)[:100], (6, 1))
    assert "17 more tiles" in only(add(out), "stale")


def test_a_short_stale_tile_takes_its_scales_along():
    x = normal((300, 1024), np.float16)
    y, scale = swiglu_quant.run(x)
    y[95:100], scale[95:100] = y[80:85], scale[80:85]
    report = check("swiglu_quant", [x], [y, scale], cores=6)
    assert found(report) == ([], ["stale"])
    assert "tile 3 of core 1 holds tile 2 of core 1" in report.symptoms[0].message
    assert "Not accounted for" not in str(report)


@pytest.mark.parametrize(
    ("shift", "words"),
    [
        (32, "32 bytes (16 elements) too late"),
        (-2, "2 bytes (1 element) too early"),
        (1, "1 byte too late"),
        (10240, "10,240 bytes"),
    ],
)
def test_shifted(shift, words):
    out = np.roll((A + B).view(np.uint8), shift).view(np.float16)
    assert words in only(add(out), "shifted")


def test_one_core_is_shifted():
    out = A + B
    out[100:200] = np.roll(out, 16)[100:200]
    assert "core 1 of 6" in only(add(out), "shifted")


def test_copied_input():
    out = A + B
    out[75:100] = B[75:100]
    assert "input 1, unchanged" in only(add(out), "copied_input")
    assert "gradient, unchanged" in only(check("selu_grad", [A, B], [A]), "copied_input")
    x = normal((8, 512), BF16)
    y, scale = swiglu_quant.run(x)
    aliased = x.view(np.int8).reshape(-1)[: y.size]
    assert "the bytes of" in only(check("swiglu_quant", [x], [aliased, scale]), "copied_input")


def test_last_bits():
    g, o = np.float32([[1.1, 1.2, 1.3] * 40, [1, 2, 3] * 40])
    y = selu_grad.run(g, o)
    y.view(np.int32)[7] += 1
    assert "1 ulp" in only(check("selu_grad", [g, o], [y]), "last_bits")
    y.view(np.int32)[::2] -= 3
    report = check("selu_grad", [g, o], [y])
    assert "3 ulp" in only(report, "last_bits")
    assert report.largest_errors["y"] == (3 * 2.0**-23, 3)
    y[1] = 9
    assert found(check("selu_grad", [g, o], [y])) == ([], [])
    x, y = np.arange(2**60, 2**60 + 99), np.full(99, 2**61)
    assert "1 step" in only(check("remainder", [x, y], [x + (x % 9 == 0)]), "last_bits")


def test_a_wrong_constant_is_not_taken_for_unwritten_memory():
    ones = np.ones((64, 64), np.float32)
    assert found(check(np.add, [ones, ones], [3 * ones])) == ([], [])
    only(check(np.add, [ones, ones], [0 * ones]), "unwritten")


def mx_by_hand(x, exponents):
    blocks = x.astype(np.float64).reshape(len(x), -1, 32)
    exponent = exponents(np.abs(blocks).max(axis=2, keepdims=True))
    y = (blocks / 2**exponent).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    return y.reshape(x.shape), (exponent[..., 0] + 127).astype(np.uint8)


def test_other_mx_scales():
    x = normal((128, 2048), BF16)
    y, scale = mx_by_hand(x, lambda maximum: np.floor(np.log2(maximum / 448)))
    down = np.count_nonzero(scale < mx_by_hand(x, lambda maximum: np.floor(np.log2(maximum)) - 8)[1])
    assert f"0 are one step up, {down:,} one step down and 0" in only(
        check("mx_quant", x, [y, scale], dst="e4m3"), "other_scales"
    )
    only(check("mx_quant", x, mx_by_hand(x, np.zeros_like), dst="e4m3"), "other_scales")
    y[8:16], scale[8:16] = 0, 0
    assert found(check("mx_quant", x, [y, scale], dst="e4m3")) == ([], ["unwritten", "other_scales"])
    y, scale = mx_quant.run(x, "e4m3")
    assert found(check("mx_quant", x, [y, scale + 1], dst="e4m3")) == ([], [])


def test_other_swiglu_scales():
    x = normal((64, 512), np.float16)
    a, b = np.hsplit(x.astype(np.float64), 2)
    v = a / (1 + np.exp(-a)) * b
    scale = np.abs(v).max(axis=1) / 128
    y = np.rint(v / scale[:, None]).clip(-128, 127).astype(np.int8)
    assert "0.99218" in only(check("swiglu_quant", x, [y, scale]), "other_scales")


@pytest.mark.parametrize("fill", [0, 0xCD])
@pytest.mark.parametrize(("dst", "other"), [("e4m3", {"scale_alg": 1}), ("e2m1", {"scale_alg": 2})])
def test_another_algorithm_and_eight_rows_unwritten(dst, other, fill):
    x = normal((96, 2048), BF16)
    y, scale = mx_quant.run(x, dst, **other)
    y = mx_quant.pack(y) if dst == "e2m1" else y
    y[:8], scale[:8] = fill, fill
    report = check("mx_quant", x, [y, scale], dst=dst)
    assert found(report) == (["other_scale_alg"], ["unwritten"])
    assert "rows 0 to 7" in report.symptoms[0].message
    y[50, 3] ^= 0x44
    assert not check("mx_quant", x, [y, scale], dst=dst).explanations


def test_other_variants_with_symptoms():
    x = normal((300, 1024), np.float16)
    y, scale = swiglu_quant.run(np.roll(x, 512, axis=1))
    y[15:30], scale[15:30] = y[:15], scale[:15]
    assert found(check("swiglu_quant", x, [y, scale], cores=6)) == (["halves_swapped"], ["stale"])
    y[-1], scale[-1] = 0, 0
    both = (["halves_swapped+reciprocal_scale"], ["unwritten", "stale"])
    assert found(check("swiglu_quant", x, [y, np.float32(scale > 0) / (scale + (scale == 0))], cores=6)) == both
    x, y = normal((2, 5000), np.float32)
    out = np.fmod(x, y)
    out.view(np.int32)[::9] += 1
    assert found(check("remainder", [x, y], out)) == (["dividend_sign"], ["last_bits"])


CALLS = [
    ("swiglu_quant", "float16", {}),
    ("mx_quant", "bfloat16", {"dst": "e2m1"}),
    ("mx_quant", "float16", {"dst": "e4m3", "axis": 0}),
    ("selu_grad", "bfloat16", {}),
    ("selu_grad", "int8", {}),
    ("remainder", "float32", {}),
    ("remainder", "int64", {}),
    ("compare_v2", "float16", {"mode": "GT"}),
]


def right(op, dtype, attributes, shape):
    inputs = draw(op, shape, dtype, **attributes)
    return inputs, as_tuple(getattr(ops, op).run(*inputs, **attributes))


@pytest.mark.parametrize(("op", "dtype", "attributes"), CALLS)
def test_regions_are_found_in_every_operator(op, dtype, attributes):
    inputs, (y, *scales) = right(op, dtype, attributes, (96, 512))
    for name, wrong in (("shifted", np.roll(y, 64)), ("unwritten", y * (np.arange(y.shape[1]) < y.shape[1] - 16))):
        wrong = np.where(wrong == 0, np.zeros_like(y), wrong) if name == "unwritten" else wrong
        only(check(op, inputs, [wrong.astype(y.dtype), *scales], **attributes), name)


def garbage(rng, like, op, attributes):
    top = 2 if op == "compare_v2" else 16 if attributes.get("dst") == "e2m1" else 256
    return rng.integers(0, top, like.nbytes, np.uint8).view(like.dtype).reshape(like.shape)


@pytest.mark.parametrize(("op", "dtype", "attributes"), CALLS)
@pytest.mark.parametrize("shape", [(2, 4), (4, 32), (40, 256)])
def test_random_corruption_gets_no_name(op, dtype, attributes, shape):
    rng = np.random.default_rng(0)
    inputs, (y, *scales) = right(op, dtype, attributes, shape)
    rows = np.arange(shape[0])[:, None]
    for mask in (rng.random(y.shape) < 0.05, rng.random(y.shape) < 0.5, rows == 1, rows >= 0):
        report = check(op, inputs, [np.where(mask, garbage(rng, y, op, attributes), y), *scales], **attributes)
        assert found(report) == ([], [])
        assert ("too small to tell" in str(report)) == (not report.passed and y.size <= 32)


@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9])
def test_scattered_zeros_are_no_region(share):
    out = np.where(np.random.default_rng(1).random(A.shape) < share, np.float16(0), A + B)
    assert found(add(out)) == ([], [])


@pytest.mark.parametrize("layer", [2, 11, 28])
def test_the_zeros_of_a_sparse_result_are_no_region(layer):
    """Real activations have outliers, beside which most of a row rounds to zero."""
    x = explore.activations(layer)
    y, scale = swiglu_quant.run(np.roll(x, 1536, axis=1))
    assert found(check("swiglu_quant", x, [y, scale])) == (["halves_swapped"], [])
    assert found(check("swiglu_quant", x, [-y, scale])) == ([], [])
    y[40:] = 0
    assert found(check("swiglu_quant", x, [y, scale])) == (["halves_swapped"], ["unwritten"])


def test_a_symptom_names_only_its_own_elements():
    out = A + B
    out[25:50] = 0
    count = np.count_nonzero(out != A + B)
    out[[3, 90, 400], [5, 6, 7]] = 0, 77, 99
    report = add(out)
    assert [(symptom.name, symptom.count) for symptom in report.symptoms] == [("unwritten", count)]
    assert "Not accounted for: 3 other" in str(report)


def test_places_without_tiles_and_on_a_core_with_one():
    x, y = normal((2, 4, 10, 64), np.float64)
    out = remainder.run(x, y)
    out[1, 2:5, 7:20] = 55
    assert "rows 12 to 14, columns 7 to 19" in " ".join(check("remainder", [x, y], out).location)
    out = A + B
    out[130, 3] = 99
    where = add(out, Plan.of([Buffer("x", 64)], view=(600, 512), tile=(100, 512))).location[0]
    assert where == "All are on one core, core 1 of 6, in its only tile."


@pytest.mark.slow
def test_memory_does_not_grow_with_the_dump():
    a = np.random.default_rng(0).random(2**24)
    out = np.roll(a + a, 8)
    tracemalloc.start()
    only(check(np.add, [a, a], out), "shifted")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes


def test_other_scales_beside_rows_whose_elements_alone_are_unwritten():
    x = normal((32, 1024), BF16)
    y, scale = mx_by_hand(x, lambda maximum: np.floor(np.log2(maximum)) - 6)
    y[:8] = 0
    report = check("mx_quant", x, [y, scale], dst="e4m3")
    assert found(report) == ([], ["unwritten", "other_scales"])
    assert f"beside {24 * 32} wrong scales" in report.symptoms[1].message
    assert f"Not accounted for: {8 * 32} other" in str(report)
