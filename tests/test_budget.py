"""The checker, on four bugs that upstream fixed. book/sources.md has their commits."""

from functools import partial

import numpy as np
import pytest

from opsbook import Buffer, Rejected, budget

UB_950, UB_910B = 253952, 196352


def ceil(a, b):
    return -(-a // b)


def up(value, multiple):
    return ceil(value, multiple) * multiple


def outcome(found):
    return found and (found.params, found.used, found.excess)


def batch_norm_buffers(tile, vectors=1, weight=4):
    sizes = {"x": 256 * vectors, "y": 256 * vectors, "gamma": weight, "beta": weight, "mean": 4, "variance": 4}
    return [Buffer(name, size * tile, copies=2) for name, size in sizes.items()]


def batch_norm(fixed, ub_size, channels, batch=1, plane=49, size=4):
    lanes = 256 // size
    room = (ub_size // 2 - (8 + 2 * size) * lanes) // 512
    per_plane = min(room, ceil(plane, lanes))
    vectors = per_plane * min(batch, room // per_plane)
    tile = min(channels, room // vectors)
    if fixed:
        tile = min(tile, ub_size // 2 // (512 * vectors + 2 * size + 8))
    return batch_norm_buffers(tile, vectors, size)


@pytest.mark.parametrize(("ub_size", "first", "used"), [(245760, 233, 246272), (UB_950, 241, 254720)])
def test_batch_norm_v3(ub_size, first, used):
    ranges = {"batch": range(1, 5), "plane": (49, 130), "channels": range(1, 2049)}
    found = budget.first_overflow(partial(batch_norm, False, ub_size), ub_size, ranges)
    assert outcome(found) == ({"batch": 1, "plane": 49, "channels": first}, used, used - ub_size)
    assert budget.first_overflow(partial(batch_norm, True, ub_size), ub_size, ranges) is None
    assert budget.largest_tile(batch_norm_buffers, ub_size, limit=2048) == first - 1


def test_batch_norm_v3s_fix_ignores_the_rounding():
    found = budget.first_overflow(partial(batch_norm, True, 221184, size=2), 221184, {"channels": range(1, 2049)})
    assert outcome(found) == ({"channels": 211}, 221312, 128)


def empty_rms_norm(fixed, rows, cores=64, outputs=2):
    budgeted, share = 8 * (outputs if fixed else 1), ceil(rows, cores)
    tile = (
        rows if rows <= 4096 else share if budgeted * share <= UB_950 else 2 ** ((UB_950 // budgeted).bit_length() - 1)
    )
    return [Buffer("scales", 4 * tile, copies=2 * outputs)]


@pytest.mark.slow
def test_add_rms_norm_dynamic_quant():
    found = budget.first_overflow(partial(empty_rms_norm, False), UB_950, {"rows": range(1, 2_100_000)})
    assert outcome(found) == ({"rows": 1_015_809}, 254080, 128)
    every_share = {"cores": (56, 64), "rows": range(1, 2_100_000, 56)}
    assert budget.first_overflow(partial(empty_rms_norm, False), UB_950, every_share).params["rows"] == 888_833
    assert budget.first_overflow(partial(empty_rms_norm, True), UB_950, every_share) is None
    assert budget.largest_tile(lambda tile: [Buffer("scales", 4 * tile, copies=4)], UB_950) == 15872


def softmax_grad(scratch, rows, length, size=2):
    row = up(length * size, 32)
    partials = 0 if length <= 128 else 4 * up(2 ** ((ceil(length, 64) - 1).bit_length() - 1), 8)
    fit = (UB_950 - 1024) // (6 * row + partials) if scratch == "fixed" else (UB_950 - 1536) // (6 * row)
    tile = min(fit, ceil(rows, 64))
    queues = [Buffer(name, tile * row, copies=2) for name in ("y", "dy", "dx")]
    return [*queues, Buffer("scratch", 512 if scratch == "old" else tile * partials, touched=tile * partials)]


def test_softmax_grad():
    ranges = {"length": (128, 129), "rows": range(1, 16385)}
    old, needed = (budget.first_overflow(partial(softmax_grad, name), UB_950, ranges) for name in ("old", "needed"))
    assert outcome(old) == ({"length": 129, "rows": 1025}, 29888, 32)
    assert outcome(needed) == ({"length": 129, "rows": 9217}, 255200, 1248)
    everywhere = {"size": (2, 4), "rows": (1025, 2**20), "length": range(17, 16385)}
    assert budget.first_overflow(partial(softmax_grad, "fixed"), UB_950, everywhere) is None


# By tiling key: rows that share the budget, the alignment, the divisors before and after, and bytes per element.
PAD_KEYS = {
    2110: (1, 256, (8, 12), [(7, 4)]),
    2101: (1, 256, (2, 6), [(2, 2), (1, 4)]),
    2000: (64, 256, (4, 8), [(2, 128), (2, 256)]),
    2100: (64, 32, (3, 6), [(2, 128), (2, 256)]),
    22222: (16, 256, (4, 8), [(4, 32), (3, 4)]),
    2111: (16, 256, (4, 8), [(4, 32), (2, 64)]),
}


def pad_grad(fixed, key, pad=1):
    rows, alignment, divisors, layout = PAD_KEYS[key]
    tile = (UB_910B - 32768 - 544) // (rows * divisors[fixed]) // alignment * alignment // 2
    edges = [Buffer("edges", 4 * up(pad + 1, 32), copies=2)] if key == 2101 else []
    return edges + [Buffer("work", size * tile, copies=copies) for copies, size in layout]


def test_pad_v3_grad_replicate():
    found = {key: budget.first_overflow(partial(pad_grad, False), UB_910B, {"key": [key]}) for key in PAD_KEYS}
    assert [item and item.used for item in found.values()] == [283136, 325888, 196608, 319488, None, 294912]
    assert budget.first_overflow(partial(pad_grad, True), UB_910B, {"key": PAD_KEYS}) is None
    left = budget.first_overflow(partial(pad_grad, True, 2101), UB_910B, {"pad": range(20000)})
    assert outcome(left) == ({"pad": 10976}, 196608, 256)
    assert [budget.largest_tile(lambda t: [Buffer("w", 768 * t)], UB_910B, step=step) for step in (1, 16)] == [255, 240]


def test_largest_tile_does_not_assume_that_fit_is_monotonic():
    assert budget.largest_tile(lambda n: [Buffer("x", 32 if n in (3, 900) else 2048)], 1024) == 900
    assert budget.largest_tile(lambda n: [Buffer("x", 2048)], 1024) == 0
    assert budget.largest_tile(lambda n: [Buffer("mask", ceil(n, 8))], 1024) == 8192
    assert budget.largest_tile(lambda n: [Buffer("x", 64, touched=n)], 1024) == 64


def test_a_search_refuses_past_its_limit():
    def untouched(**params):
        raise AssertionError("the search began")

    for ranges, limit in (({"a": range(10**30)}, 10), ({"a": range(4), "b": iter(int, 1)}, 10)):
        with pytest.raises(ValueError, match="past the limit of 10"):
            budget.first_overflow(untouched, 1024, ranges, limit=limit)
    assert budget.first_overflow(lambda n: [Buffer("x", n)], 1024, {"n": range(10)}, limit=10) is None
    with pytest.raises(ValueError, match="check nothing"):
        budget.first_overflow(untouched, 1024, {"a": []})
    with pytest.raises(ValueError, match="past the limit of 100"):
        budget.largest_tile(lambda n: [Buffer("x", n)], 1024, limit=100)


def test_buffers_are_checked():
    assert Buffer("x", np.int64(33)).allocated == 64
    assert Buffer("x", np.int64(0), copies=np.int64(1)) == Buffer("x", 0)
    for wrong in ({"size": -1}, {"size": 1.5}, {"copies": 0}, {"copies": 1.5}, {"touched": -1}, {"touched": 1.5}):
        with pytest.raises(Rejected, match="buffer 'x'"):
            Buffer("x", **{"size": 1} | wrong)
    for buffers in (lambda n: [n], lambda n: None):
        with pytest.raises(TypeError, match="list of Buffer"):
            budget.first_overflow(buffers, 1024, {"n": [1]})


@pytest.mark.parametrize("values", ["64", 64])
def test_a_parameters_values_are_no_text_and_no_bare_number(values):
    with pytest.raises(ValueError, match="must be a list or a range"):
        budget.first_overflow(lambda n: [Buffer("x", n)], 32, {"n": values})


def test_an_overflow_draws_itself_and_escapes_names():
    found = budget.first_overflow(lambda n: [Buffer("<b>x", n)], 64, {"n": range(100)})
    assert "32 too many" in found._repr_html_()
    assert "<b>x" not in found._repr_html_()
    assert "n=65" in str(found)


def test_a_chips_name_gives_the_ub_and_a_number_stays_bytes():
    def buffers(n):
        return [Buffer("x", 32 * n)]

    sizes = {"Ascend950": UB_950, "Ascend910B3": UB_910B, "910_93": UB_910B, "950": 950, 950: 950, "2,048": 2048}
    sizes |= {"910B": UB_910B, "Ascend910_9362": UB_910B, "910_9362": UB_910B, "昇腾950": UB_950, "2KB": 2048}
    for ub_size, expected in sizes.items():
        assert budget.largest_tile(buffers, ub_size, limit=10_000) == expected // 32
        assert budget.first_overflow(buffers, ub_size, {"n": [10_000]}).excess == 320_000 - expected
    for ub_size, message in (("Ascend951", "unknown chip"), ("0", "at least 1"), ("1.5", "whole number")):
        with pytest.raises(ValueError, match=message):
            budget.largest_tile(buffers, ub_size)


def test_a_search_that_met_no_buffer_has_not_passed():
    with pytest.raises(ValueError, match="none of the 9 points gave any buffer"):
        budget.first_overflow(lambda n: [], 1024, {"n": range(9)})
    assert budget.first_overflow(lambda n: [Buffer("x", 32)] * (n == 4), 1024, {"n": range(9)}) is None
