"""The least sizes here are worked from the kernels' formulas, and not taken from a search."""

import math
import shlex
from functools import partial
from urllib.parse import parse_qsl, urlsplit

import pytest

from opsbook import Buffer, NotModelled, Plan, Rejected, search
from opsbook.cli import main
from opsbook.explore.panels import answer
from opsbook.explore.planning import PANELS
from opsbook.ops import mx_quant

slow = pytest.mark.slow
UB_950, UB_910B = 253952, 196352
WIDE = range(1, 2**31)


def sizes(found):
    """The elements of each example, by buffer or else by code."""
    return {row.finding.buffer or row.finding.code: math.prod(row.plan.view) for row in found.failures}


def overruns(found):
    return {row.finding.buffer for row in found.failures if row.finding.kind == "buffer_overrun"}


@slow
def test_the_regression_after_the_fix():
    found = search.hunt("mx_quant", revision="after")
    assert 38_913 <= sizes(found)["mxScaleQueue_"] <= 45_000
    assert overruns(found) == {"mxScaleQueue_"}
    assert "float32" not in found.failures[0].settings["dtype"]
    assert (found.calls, found.exhaustive, bool(found)) == (40_000, False, False)


@slow
def test_the_float32_overruns_before_the_fix():
    found = sizes(search.hunt("mx_quant", revision="before"))
    assert max(found[name] for name in ("mxScaleQueue_", "maxExpBuffer_", "recipScaleBuffer_")) <= 1_000_000


@slow
@pytest.mark.parametrize(
    ("patch", "buffer"), [({"reserve": 4096}, "mxScaleQueue_"), ({"max_blocks": 1212}, "outQueue_")]
)
def test_a_patch_that_is_no_cure(patch, buffer):
    assert buffer in overruns(search.hunt("mx_quant", revision="after", calls=8000, **patch))


@slow
def test_the_real_cure():
    cure = {"mxScaleQueue_": lambda fields: -(-fields["maxUbBlockNum"] // 128) * 128}
    assert not search.hunt("mx_quant", revision="after", buffer_sizes=cure, axis=-1, block_size=32, calls=8000).failures
    assert not overruns(search.hunt("mx_quant", calls=15_000))


@slow
@pytest.mark.parametrize(
    ("op", "held", "expected"),
    [
        ("swiglu_quant", {}, {"rows_wrap", "head_rows_wrap", "offset_wraps"}),
        ("selu_grad", {"revision": "before"}, {"too_many_blocks", "rank_past_arrays"}),
        ("compare_v2", {}, {"tmp_buf", *(f"L{number}" for number in range(1, 12))}),
    ],
)
def test_the_other_operators(op, held, expected):
    found = search.hunt(op, **held)
    assert expected <= sizes(found).keys()
    severities = [row.finding.severity for row in found.failures]
    assert severities == sorted(severities)


def ceil(a, b):
    return -(-a // b)


def up(value, multiple):
    return ceil(value, multiple) * multiple


def batch_norm(fixed, n, c, s, e, w):
    lanes = 256 // e
    room = (UB_950 // 2 - (8 + 2 * w) * lanes) // 512
    per_plane = min(room, ceil(s, lanes))
    batch = min(n, room // per_plane)
    tile = min(c, room // (per_plane * batch))
    if fixed and not (tile := min(tile, UB_950 // 2 // (512 * batch * per_plane + 2 * w + 8))):
        raise Rejected("no channel fits")
    costs = {"x": 256 * batch * per_plane, "y": 256 * batch * per_plane, "gamma": w, "beta": w, "mean": 4, "var": 4}
    buffers = [Buffer(name, cost * tile, copies=2) for name, cost in costs.items()]
    return Plan.of(buffers, view=(n, c, s), tile=(batch, tile, per_plane * lanes))


def empty_rms_norm(fixed, m, k):
    budgeted, share = 8 * (k if fixed else 1), ceil(m, 64)
    tile = m if m <= 4096 else share if budgeted * share <= UB_950 else 2 ** ((UB_950 // budgeted).bit_length() - 1)
    return Plan.of([Buffer("scales", 4 * tile, copies=2 * k)], view=[m], tile=[tile])


def softmax_grad(fixed, shape, e):
    (rows, length), row = shape, up(shape[1] * e, 32)
    scratch = 0 if length <= 128 else 4 * up(2 ** ((ceil(length, 64) - 1).bit_length() - 1), 8)
    tile = min((UB_950 - 1024) // (6 * row + scratch) if fixed else (UB_950 - 1536) // (6 * row), ceil(rows, 64))
    if not tile:
        raise Rejected("another template takes it")
    queues = [Buffer(name, tile * row, copies=2) for name in ("y", "dy", "dx")]
    last = Buffer("scratch", tile * scratch if fixed else 512, touched=tile * scratch)
    return Plan.of([*queues, last], view=shape, tile=(tile, length))


def pad_grad(fixed, width, pad):
    """Tiling key 2101."""
    if pad >= width:
        raise Rejected("the output would be empty")
    tile = (UB_910B - 32768 - 544) // (6 if fixed else 2) // 256 * 256 // 2
    buffers = [
        Buffer("edges", 4 * up(pad + 1, 32), copies=2),
        Buffer("half", 2 * tile, copies=2),
        Buffer("work", 4 * tile),
    ]
    return Plan.of(buffers, view=[width], tile=[tile], chip="910B")


@slow
@pytest.mark.parametrize(
    ("kernel", "ranges", "before", "after"),
    [
        (batch_norm, {"n": WIDE, "c": WIDE, "s": WIDE[1:], "e": [2, 4], "w": 4}, 241 * 2, None),
        (empty_rms_norm, {"m": WIDE, "k": [1, 2]}, 1_015_809, None),
        (softmax_grad, {"shape": (WIDE, range(17, 16385)), "e": [2, 4]}, 1025 * 129, None),
        (pad_grad, {"width": WIDE, "pad": WIDE}, 2, 10_977),
    ],
)
def test_a_readers_kernels(kernel, ranges, before, after):
    for fixed, least in ((False, before), (True, after)):
        found = list(sizes(search.hunt(partial(kernel, fixed), calls=12_000, **ranges)).values())
        assert least <= min(found) <= 3 * least if least else not found


def test_batch_norms_fix_ignores_the_rounding():
    """With 4-byte data and 2-byte weights, 82 channels of 3 vectors take 4 * (62,976 + 192 + 352) bytes."""
    (failure,) = search.hunt(partial(batch_norm, True), n=WIDE, c=WIDE, s=WIDE[1:], e=4, w=2, calls=3000).failures
    assert (failure.plan.ub_used, failure.finding.excess) == (254_080, 128)


def toy(n, bad=-1):
    if n % 2:
        raise Rejected("n must be even")
    if n == 1000:
        raise NotModelled("that path is unknown")
    return Plan.of([Buffer("<x>", 64, touched=64 + (n == bad))], view=[n], tile=[8])


def test_a_small_space_is_tried_whole():
    clean = search.hunt(toy, n=range(1, 101))
    assert (clean.calls, clean.exhaustive, clean.failures, clean.counts["refused"], bool(clean)) == (
        100,
        True,
        [],
        50,
        True,
    )
    assert "every point" in str(clean) and "no proof" not in str(clean)
    assert "no proof" in str(search.hunt(toy, n=range(990, 1010)))
    found = search.hunt(toy, n=range(1, 101), bad=[-1, 78])
    assert [(row.arguments, row.verdict, row.settings) for row in found.failures] == [
        ({"n": 78, "bad": 78}, "fails", {"bad": ["78"]})
    ]
    assert "<x>" not in found._repr_html_()


def test_finding_nothing_is_no_proof():
    found = search.hunt(toy, n=range(2, 10**30), calls=300)
    assert (found.calls, found.exhaustive) == (300, False)
    assert "300 calls. This is no proof" in str(found)
    assert f"n 2..{10**30 - 1}" in str(found)


def test_a_seed_repeats():
    first, again, other = (str(search.hunt("compare_v2", seed=seed, calls=400)) for seed in (1, 1, 2))
    assert first == again != other.replace("seed 2", "seed 1")


@pytest.mark.parametrize(
    ("op", "parameters", "message"),
    [
        (toy, {"n": range(1, 10**6, 2), "calls": 50}, "all 50 calls were refused.*must be even"),
        ("mx_quant", {"dtype": "int8", "calls": 50}, "nothing was checked"),
        (toy, {}, "missing a required argument: 'n'"),
        (toy, {"n": 2, "m": 2}, "unexpected keyword argument 'm'"),
        (toy, {"n": []}, "no values"),
        (toy, {"n": 2, "calls": 0}, "at least 1"),
        (lambda n: [][n], {"n": 3}, "IndexError"),
        ("selu_grad", {"shape": [8, 16]}, "one shape or several"),
    ],
)
def test_what_cannot_be_searched(op, parameters, message):
    with pytest.raises(ValueError, match=message):
        search.hunt(op, **parameters)


def test_the_command_and_the_link_show_the_finding(capsys):
    patch = {"mxScaleQueue_": lambda fields: fields["maxUbBlockNum"] - 64}
    call = {"dtype": "bf16", "dst": "e4m3", "axis": -1, "block_size": 32, "scale_alg": 1}
    (failure,) = search.hunt("mx_quant", **call, buffer_sizes=patch, calls=300).failures
    assert failure.finding in mx_quant.solve(**failure.arguments).findings
    assert main(shlex.split(failure.command)[1:]) == 1
    assert failure.finding.message in capsys.readouterr().out
    address = urlsplit(failure.link)
    query = dict(parse_qsl(address.query))
    assert address.path == "/book/mx_quant.html"
    assert failure.finding.message in answer(PANELS[query.pop("panel")], query).html


def test_an_interrupt_reports_and_goes_on(capsys):
    def interrupted(n):
        if n == 80:
            raise KeyboardInterrupt
        return toy(n, bad=10)

    with pytest.raises(KeyboardInterrupt):
        search.hunt(interrupted, n=range(1, 101))
    assert "1 error, in 79 calls of 100, so far" in capsys.readouterr().err


def test_a_value_that_was_always_refused_is_named():
    found = search.hunt("mx_quant", shape=(8, 64), dtype=["bfloat16", "int8"], dst="e4m3", calls=200)
    assert "no call with dtype int8 gave a plan" in str(found)
