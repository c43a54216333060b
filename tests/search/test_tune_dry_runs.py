"""A dry run can cost a second a call, so tune and the tile curve count its steps."""

import re

import pytest

from opsbook import DryRun, search
from opsbook.ops.own_functions import own_function
from opsbook.search.costs import copy_size
from opsbook.search.curves import tile_curve
from opsbook.search.tile_scans import GLANCE_STEPS

UB_SIZE = 160_000  # four copies of 10,000 float32


@pytest.fixture
def spent():
    return []


@pytest.fixture
def copy(spent):
    def copy(n: int, tile: int = 1000, steps: int = 200_000):
        run = DryRun("910B", ub_size=UB_SIZE, cores=4, steps=steps)
        x, y = run.input("x", [n], "float32"), run.output("y", [n], "float32")
        share = n // 4

        def kernel(core):
            queue = core.init_buffer("queue", 4 * tile, "float32", copies=4)
            for at in core.range(0, share, tile):
                length = 4 * min(tile, share - at)
                core.data_copy_pad(queue, x[core.index * share + at], block_len=length)
                core.data_copy_pad(y[core.index * share + at], queue, block_len=length)

        plan = run.launch(kernel, 4)
        spent.append(plan.steps)
        return plan

    return copy


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr("opsbook.search.tuner.MAX_STEPS", 20_000)
    monkeypatch.setattr("opsbook.search.tile_survey._MOST_STEPS", 10_000)


def test_tune_finds_the_best_tile_in_few_steps(copy, spent):
    result = search.tune(copy, n=4 * 9000 * 5)
    assert "tile 9000 is the best" in repr(result)  # the least that needs only five turns
    assert sum(spent) < 25_000
    assert "stopped at its limit" in repr(result) and "Not tried: most tiles" in str(result)


def test_tune_passes_over_tiles_that_are_partly_checked(copy):
    result = search.tune(copy, n=4 * 10**6, steps=900)  # only tiles near 10,000 can be followed whole
    assert result.upstream.load is None and result.best.load.tiles == 400
    assert "Not checked whole" in str(result)


def test_partly_checked_plans_are_not_said_to_fit_or_to_fail(copy):
    result = search.tune(copy, n=4 * 10**9)
    assert result.best is None and "is known to fit" in repr(result)


def test_given_tiles_are_bounded_too(copy, spent):
    result = search.tune(copy, n=4 * 10**5, tile=range(1000, 10_001))
    assert result.best.load.tiles == 40 and sum(spent) < 25_000
    assert "of the tiles that were given" in str(result)


@pytest.mark.parametrize("n", [4 * 10**4, 4 * 10**6, 4 * 10**9])
def test_the_curve_reaches_the_end_of_the_ub_and_names_no_limit_that_it_did_not_walk_to(copy, spent, n):
    plan = copy(n)
    spent.clear()
    curve = tile_curve(own_function(copy), {"n": n}, plan)
    words = re.sub("<[^>]+>", " ", curve.html)
    assert curve.slider.value == 1000 and 10_000 < curve.slider.top < 13_000
    assert "The limit was not found" in words and "UB used: 16,000 of" in words
    assert sum(spent) < 10_000 + 30 * GLANCE_STEPS  # once the steps are spent, each sample still gets a glance


def test_the_steps_of_a_run_that_crashes_are_counted(copy, spent):
    def checked_afterwards(tile: int = 1000):
        assert copy(4 * 10**5, tile).load.tiles == 0

    result = search.tune(checked_afterwards, tile=range(1000, 1500))
    assert sum(spent) < 25_000 and "stopped at its limit" in repr(result)


def test_a_copy_of_four_bit_elements_takes_half_a_byte_for_each():
    run = DryRun()
    y = run.output("y", [64], "float4_e2m1")
    plan = run.launch(lambda core: core.write(y, 64), 1)
    assert copy_size(plan) == {"unit": "bytes", "size": 32, "contiguous": 32}
