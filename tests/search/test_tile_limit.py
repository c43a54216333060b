"""The slider and a plan's note name one limit, and trying every tile agrees with it."""

import re

import pytest

from opsbook import Buffer, NotModelled, Plan, Rejected
from opsbook.hardware.tile_limit import MOST_TILES, tile_fits
from opsbook.ops import OPERATORS
from opsbook.ops.own_functions import own_function
from opsbook.search.curves import tile_curve
from opsbook.search.tile_survey import survey_of

MX = {"dtype": "bfloat16", "dst": "float8_e4m3fn"}
CALLS = [
    ("mx_quant", MX | {"shape": (2048, 512), "block_size": 128}),
    ("mx_quant", MX | {"shape": (2048, 512), "block_size": 128, "tile": 300}),
    ("mx_quant", MX | {"shape": (256, 512), "block_size": 128}),
    ("mx_quant", MX | {"shape": (2048, 512), "axis": 0}),
    ("mx_quant", MX | {"shape": (2048, 16), "axis": 0}),
    ("mx_quant", MX | {"shape": (2**20, 16), "axis": 0}),
    ("mx_quant", MX | {"shape": (4096, 3584), "tile": 1256, "revision": "after", "scale_alg": 1}),
    ("mx_quant", MX | {"shape": (4096, 3584), "buffer_sizes": {"mxScaleQueue_": 512}}),
    *(
        ("mx_quant", MX | {"shape": shape, "revision": revision, "scale_alg": 1})
        for shape in ((4096, 3584), (33, 5120))
        for revision in ("before", "after", "queue_fix")
    ),
    *(
        ("swiglu_quant", {"shape": shape, "dtype": "float16", "chip": chip})
        for shape in ((128, 4096), (12800, 4096), (10**5, 64))
        for chip in ("910B", "950")
    ),
    ("remainder", {"shape": (4096, 4096), "dtype": "int32"}),
    ("remainder", {"shape": (300, 1000), "other_shape": (300, 1), "dtype": "float16"}),
    ("selu_grad", {"shape": (4096, 4096), "dtype": "float16"}),
    ("selu_grad", {"shape": (4096, 4096), "dtype": "float32", "ub_size": 65536, "tile": 20_000}),
    ("selu_grad", {"shape": (128, 100), "outputs_shape": (1, 100), "dtype": "float16", "revision": "before"}),
    ("selu_grad", {"shape": (128, 10**5), "outputs_shape": (1, 10**5), "dtype": "float16", "revision": "before"}),
]


def curve_words(op, call):
    return re.sub("<[^>]+>", " ", tile_curve(op, call, op.function(**call)).html).replace("&#x27;", "'")


def fits(solve, call, tile):
    try:
        plan = solve(**call | {"tile": tile})
    except (Rejected, NotModelled):
        return False
    return plan.ok and plan.load is not None


def test_every_operator_with_a_tile_is_here():
    assert {name for name, _ in CALLS} == {name for name, op in OPERATORS.items() if "tile" in op.examples}


@pytest.mark.parametrize(("name", "call"), CALLS)
def test_the_note_and_the_slider_against_every_tile(name, call):
    op = OPERATORS[name]
    knob = op.function(**call | {"tile": None}).knob
    start = knob.value // knob.step * knob.step
    above = range(start, start + (MOST_TILES + 1) * knob.step, knob.step)
    first_failure = next((tile for tile in above if not fits(op.function, call, tile)), None)
    note, slider = " ".join(op.function(**call).notes), curve_words(op, call)

    if first_failure is None:
        said = rf"(cut to|up to) [\d,]+ {knob.unit}"
        assert re.search(said, note)[0] == re.search(said, slider)[0]
        assert "largest tile" not in note and "The limit is" not in slider
        if "cut to" in note:
            assert fits(op.function, call, 2**26)
        return
    limit = next(tile for tile in range(first_failure, 0, -knob.step) if fits(op.function, call, tile))
    assert f"The largest tile that would have fitted is {limit:,} {knob.unit}" in note
    assert f"The limit is {limit:,} {knob.unit}" in slider


def test_limits_that_bisection_misses():
    op = OPERATORS["mx_quant"]
    assert "The limit is 167 blocks, where the UB is full" in curve_words(op, CALLS[0][1])
    assert "past a gap: 168 does not fit" in " ".join(op.function(**CALLS[1][1]).notes)
    after = MX | {"shape": (4096, 3584), "revision": "after", "scale_alg": 1}
    assert "The limit is 1,224 blocks: past it, the kernel overruns mxScaleQueue_" in curve_words(op, after)


def test_a_limit_below_the_hosts_tile_claims_nothing_of_larger_tiles():
    op, after = OPERATORS["mx_quant"], MX | {"shape": (4096, 3584), "revision": "after", "scale_alg": 1}
    caveat = "Tiles larger than the host's were not searched"
    assert fits(op.function, after, 1256)
    assert caveat in " ".join(op.function(**after).notes) and caveat in curve_words(op, after)
    fixed = after | {"revision": "queue_fix"}
    assert caveat not in " ".join(op.function(**fixed).notes) + curve_words(op, fixed)


def test_the_plot_shows_every_tile_below_the_limit_that_fails():
    op, call = OPERATORS["mx_quant"], MX | {"shape": (4096, 3584), "revision": "after", "scale_alg": 1}
    failing = {tile for tile in range(8, 1224, 8) if not fits(op.function, call, tile)}
    assert 1120 in failing and failing <= set(survey_of(op, call, op.function(**call)).plans)


def test_the_slider_stays_on_a_tile_that_is_not_checked():
    op, call = OPERATORS["mx_quant"], MX | {"shape": (2048, 16), "axis": 0, "block_size": 64, "tile": 8}
    plan = op.function(**call)
    assert plan.load is None
    assert tile_curve(op, call, plan).slider[:2] == (8, 1)


def test_a_tile_that_is_not_checked_does_not_fit():
    plan = OPERATORS["mx_quant"].function(**MX, shape=(2048, 16), axis=0, block_size=64, tile=8)
    assert plan.ok and not tile_fits(plan, None)


def test_an_error_that_the_hosts_own_tile_has_is_not_held_against_another():
    """The offset into y wraps, whatever the tile is. A row of the tile takes 13 * 2,048 bytes."""
    plan = OPERATORS["swiglu_quant"].function((2**22, 4096), "float16")
    assert not plan.ok
    assert "would have fitted is 7 rows" in plan.notes[-1]


@pytest.mark.parametrize(("ub_size", "words"), [(2**18, "Neither the host's tile nor"), (2**23, "None of the 4,096")])
def test_where_no_tile_fits_the_note_says_whether_all_were_tried(ub_size, words):
    """A step of the tile takes 8 * 202 bytes, so the larger UB has over 5,000 of them."""
    plan = OPERATORS["mx_quant"].function(**MX, shape=(64, 64), buffer_sizes={"inQueue_": 32}, ub_size=ub_size)
    assert words in " ".join(plan.notes)


def bad_at(gap, how):
    def kernel(tile: int = 100):
        if tile == gap and how == "refused":
            raise Rejected("not that one")
        assert tile != gap or how != "crashes"
        touched = 5000 if tile == gap and how == "overruns" else 0
        return Plan.of([Buffer("x", 32 * tile, touched=touched)], view=[10**6], tile=[tile], ub_size=32_000)

    return own_function(kernel)


@pytest.mark.parametrize("how", ["refused", "crashes", "overruns"])
def test_one_bad_tile_ends_a_readers_run(how):
    assert re.search(rf"The limit is 136: [^.]*{how}", curve_words(bad_at(137, how), {}))
    assert "The limit is 1,000, where the UB is full" in curve_words(bad_at(37, how), {})


def test_a_walk_that_is_too_long_names_no_limit():
    op = own_function(lambda tile=32: Plan.of([Buffer("x", tile)], view=[10**7], tile=[tile]))
    words = curve_words(op, {})
    assert "The limit was not found" in words and "A tile of 253,952 fits, but not every smaller one" in words
