import itertools
import re
from contextlib import suppress

import pytest

from opsbook import Buffer, Plan, Rejected, explore, search
from opsbook.ops import OPERATORS, mx_quant
from opsbook.search.costs import copy_size, theoretical_time

MX = {"shape": (33, 5120), "dtype": "bfloat16", "dst": "float8_e4m3fn"}


def cost(plan):
    return plan.load.busiest, plan.load.tiles


def test_a_better_split_and_its_price():
    result = search.tune("mx_quant", **MX)
    assert (result.upstream, cost(result.upstream)) == (mx_quant.solve(**MX), (5120, 17 * 2))
    assert (result.best.arguments["split"], cost(result.best)) == ((3, 20), (2816, 60))
    assert copy_size(result.best) == {"unit": "bytes", "size": 11 * 512, "contiguous": 512}
    assert copy_size(result.upstream) == {"unit": "bytes", "size": 2 * 5120, "contiguous": 5120}
    assert theoretical_time(result.best) == pytest.approx(33 * (5120 * 3 + 160) / 1.6e6)
    assert "faster" not in str(result)


@pytest.mark.parametrize(
    ("op", "call", "tiles"),
    [
        ("swiglu_quant", {"shape": (4096, 1024), "dtype": "half"}, range(1, 100)),
        ("selu_grad", {"shape": (2**22,), "dtype": "half"}, range(32, 40_000, 32)),
        ("remainder", {"shape": (300, 1000), "dtype": "half"}, range(128, 9000, 128)),
    ],
)
def test_no_tile_beats_the_best(op, call, tiles):
    best, tried = search.tune(op, **call).best, []
    for tile in tiles:
        with suppress(Rejected):
            tried.append(OPERATORS[op].function(**call, tile=tile))
    assert best.ok
    assert cost(best) <= min(cost(plan) for plan in tried if plan.ok)


def test_the_best_fits_where_upstreams_does_not():
    result = search.tune("mx_quant", **MX | {"shape": (4096, 3584)}, scale_alg=1, revision="after")
    assert (result.upstream.ok, result.best.ok) == (False, True)


def add(n, tile=1024):
    if tile % 8:
        raise Rejected("the tile must be whole blocks")
    return Plan.of([Buffer("x", 4 * tile, copies=4), Buffer("z", 4 * tile, copies=2)], view=[n], tile=[tile])


def test_a_readers_function():
    result = search.tune(add, n=64 * 30_000)
    assert (cost(result.upstream), cost(result.best)) == ((30 * 1024, 1875), (30_000, 192))
    assert search.tune(add, n=64 * 30_000, tile=[2000, 4000]).best.arguments["tile"] == (2000,)


def test_a_tile_of_two_dimensions():
    def transpose(tile=(8, 8)):
        return Plan.of([Buffer("x", 32 * tile[0] * tile[1])], view=(50, 30), tile=tile, cores=4, ub_size=4096)

    plans = [transpose(tile) for tile in itertools.product(range(1, 51), range(1, 31))]
    assert cost(search.tune(transpose).best) == min(cost(plan) for plan in plans if plan.ok)


def test_nothing_to_tune_and_nothing_that_fits():
    result = search.tune("compare_v2", shape=(2, 128), dtype="half", mode="GT")
    assert result.best == result.upstream
    assert search.tune(lambda tile=1: Plan.of([Buffer("x", 2**20)], view=[9], tile=[tile])).best is None
    with pytest.raises(ValueError, match="use sweep"):
        search.tune("selu_grad", shape=(range(1, 9),), dtype="half")


def test_the_tile_plot_marks_the_limit_and_names_its_buffer():
    widget = explore.panel(add, n=10**6)
    words = re.sub("<[^>]+>", " ", widget.curve.value)
    assert "default 1,024" in words
    assert f"The limit is {253952 // 24 // 8 * 8:,}, where the UB is full. The most goes to x: 67%" in words
    widget.slider.value = 10_584
    assert widget.controls["tile"].value == "10584"
    assert "64 more than the UB" in widget.result.value


@pytest.mark.parametrize("name", [name for name, operator in OPERATORS.items() if "tile" in operator.examples])
def test_each_tiling_panels_slider_starts_at_upstreams_tile(name):
    widget, operator = explore.panel(name, shape="4096,3072"), OPERATORS[name]
    host = operator.function(
        **{one.name: one.example for one in operator.params if one.required} | {"shape": "4096,3072"}
    )
    assert (widget.slider.value, widget.controls["tile"].value) == (host.knob.value, "")
    assert f"upstream {host.knob.value:,}" in widget.curve.value
    widget.slider.value = widget.slider.max
    assert "Fails" in widget.result.value


def test_only_half_a_row_of_swiglus_input_is_contiguous():
    plan = search.tune("swiglu_quant", shape=(330, 5120), dtype="bfloat16").upstream
    assert copy_size(plan) == {"unit": "bytes", "size": 3 * 2560 * 2, "contiguous": 2560 * 2}


@pytest.mark.parametrize("view", [(33, 100), (1000, 3000), (4096, 4096)])
def test_a_tile_that_must_be_aligned_on_both_axes(view):
    def cube(tile=(16, 16)):
        if tile[0] % 16 or tile[1] % 16:
            raise Rejected("a tile is whole fractals")
        return Plan.of([Buffer("x", 8 * tile[0] * tile[1])], view=view, tile=tile, cores=3)

    sizes = itertools.product(range(16, view[0] + 16, 16), range(16, view[1] + 16, 16))
    plans = [cube(tile) for tile in sizes if 8 * tile[0] * tile[1] <= 253952]
    assert cost(search.tune(cube).best) == min(map(cost, plans))


def test_a_tile_that_is_one_of_a_few():
    def few(tile=256):
        if tile not in (256, 4096):
            raise Rejected("the kernel is built for two tiles")
        return Plan.of([Buffer("x", tile)], view=[4096], tile=[tile], cores=1)

    assert search.tune(few).best.arguments["tile"] == (4096,)


def test_knobs_with_no_default():
    for function in (lambda n, tile: add(n, tile), lambda **call: add(**call)):
        assert cost(search.tune(function, n=64 * 96, tile=range(1, 200)).best) == (96, 64)


def test_a_readers_split_need_not_be_a_pair():
    def halves(tile=1000, split=1):
        return Plan.of([Buffer("x", 4 * tile)], view=[1200], tile=[tile], cores=split + 1)

    assert cost(search.tune(halves).best) == (600, 2)
    assert cost(search.tune(halves, split=[1, 2, 3]).best) == (300, 4)


def test_values_that_are_all_refused_do_not_crown_the_hosts_plan():
    with pytest.raises(ValueError, match="every split that was given is refused"):
        search.tune("mx_quant", **MX, split=(3, [20, 4], 16))


def queues(n, tile):
    return Plan.of([Buffer(name, 4 * tile, copies=2) for name in "xyz"], view=[n], tile=[tile])


@pytest.mark.parametrize(
    "in_effect",
    [lambda tile: max(tile, 2048), lambda tile: -(-tile // 3125) * 3125, lambda tile: max(1, tile - 20_000)],
)
def test_a_plateau_does_not_end_the_search(in_effect):
    result = search.tune(lambda tile=1024: queues(10**7, in_effect(tile)))
    assert result.best.arguments["tile"] == (6250,)  # 25 tiles on each of 64 cores
    assert "Not tried: larger tiles" in str(result)


def test_tiles_that_fit_again_past_the_end_of_the_ub(monkeypatch):
    monkeypatch.setattr("opsbook.search.tuner.MAX_CALLS", 2000)
    result = search.tune(lambda tile=64: queues(64 * 9000, 9000 if tile >= 500 else 1000 * tile))
    assert cost(result.best) == (9000, 64)


def test_a_search_that_stops_says_so(monkeypatch):
    monkeypatch.setattr("opsbook.search.tuner.MAX_CALLS", 300)
    result = search.tune(lambda tile=1024: queues(10**7, tile))
    assert (result.calls, result.best.arguments["tile"]) == (300, (6250,))  # the likely tiles came first
    assert "stopped at its limit" in repr(result)
    assert re.fullmatch(r"most tiles outside 10,\d+ to 10,5\d\d", result._json()["not_tried"][0])
    assert result._summary().tone != "good"


def test_nothing_is_left_out_where_the_host_cuts_the_tile():
    assert search.tune("swiglu_quant", shape=(128, 4096), dtype="half")._json()["not_tried"] == []


def test_a_split_that_is_not_varied_is_named():
    assert "other values of split" in str(search.tune(lambda tile=8, split=1: queues(64, tile)))


def test_a_tile_that_cannot_be_is_skipped():
    result = search.tune(lambda tile=64: queues(6400, tile - 10))
    assert (result.best.arguments["tile"], result._json()["crashes"]) == ((100,), [])


def divides(tile=64):
    return queues(6400, tile + 0 // (tile // 8))


@pytest.mark.parametrize("hosts", [64, 4])
def test_a_crash_is_shown_with_its_line(hosts):
    result = search.tune(divides, tile=hosts)
    assert (result.best.arguments["tile"], result.upstream is None) == ((100,), hosts == 4)
    (crash,) = result._json()["crashes"]
    assert crash["finding"]["code"] == "division_by_zero"
    for shown in (str(result), result._repr_html_()):
        assert f"line {divides.__code__.co_firstlineno + 1}" in shown
    assert result._summary().tone == "error"


def test_plans_that_are_not_checked_are_never_the_best():
    call = {"shape": (2048, 16), "dtype": "bf16", "dst": "e4m3", "axis": 0, "block_size": 64}
    result = search.tune("mx_quant", **call, tile=[4, 8])
    assert result.best == result.upstream
    assert "Not checked whole: 2 plans" in str(result) and result._summary().tone != "good"


def test_the_panel_names_its_call_shows_a_given_tile_and_links_to_the_best():
    markup = explore.panel("tune", op="selu_grad", flags="--shape 4096,4096 --tile 30000").result.value
    words = " ".join(re.sub("<[^>]+>", " ", markup).split())
    assert re.search(r"The call: shape \[4096, 4096\], dtype \w+, tile 30000", words)
    assert "as given verdict fits fails: ub_overflow" in words and "as you gave it cannot be used" in words
    assert "selu_grad.html?shape=4096,4096" in markup
    assert "split=3,20" in search.tune("mx_quant", **MX)._repr_html_()


def test_a_small_call_is_warned_of_the_launch():
    assert "20 microseconds" in str(search.tune("mx_quant", **MX))
    assert "20 microseconds" not in str(search.tune("selu_grad", shape=(4096, 4096), dtype="half"))
