import itertools
import re
from contextlib import suppress

import pytest

from opsbook import Buffer, Plan, Rejected, explore, search
from opsbook.ops import OPERATORS, mx_quant
from opsbook.search.prices import copy_size, time_floor

MX = {"shape": (33, 5120), "dtype": "bfloat16", "dst": "float8_e4m3fn"}


def cost(plan):
    return plan.load.busiest, plan.load.tiles


def test_a_better_split_and_its_price():
    result = search.tune("mx_quant", **MX)
    assert (result.upstream, cost(result.upstream)) == (mx_quant.solve(**MX), (5120, 17 * 2))
    assert (result.best.arguments["split"], cost(result.best)) == ((3, 20), (2816, 60))
    assert copy_size(result.best) == {"unit": "bytes", "size": 11 * 512, "contiguous": 512}
    assert copy_size(result.upstream) == {"unit": "bytes", "size": 2 * 5120, "contiguous": 5120}
    assert time_floor(result.best) == pytest.approx(33 * (5120 * 3 + 160) / 1.6e6)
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
