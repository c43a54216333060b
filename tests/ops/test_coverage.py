"""For every operator, on seeded calls: the tiles cover the view once, or the plan says that they do not."""

import math
from collections import Counter
from contextlib import suppress
from random import Random

import numpy as np
import pytest

from opsbook import NotModelled, Rejected
from opsbook.ops import OPERATORS, selu_grad, swiglu_quant

MOST_ELEMENTS = 200_000
MOST_TILES = 1500
LOSSES = {"columns_cut", "rows_wrap", "head_rows_wrap"}  # the findings which say that some of the view is left out


def size(rng, top):
    return int(top ** rng.random())


def broadcast_pair(rng):
    out = [size(rng, 40) for _ in range(rng.randrange(3))] + [size(rng, 20000)]
    return [tuple(rng.choice([length, length, 1]) for length in out) for _ in range(2)]


def swiglu_call(rng):
    return {
        "shape": (size(rng, 3000), 2 * size(rng, 5000)),
        "chip": rng.choice(["910B", "950"]),
        "tile": rng.choice([None, size(rng, 300)]),
    }


def compare_call(rng):
    return {"shape": (size(rng, 600), size(rng, 3000)), "mode": "GT", "chip": rng.choice(["910B", "950"])}


def mx_call(rng):
    return {
        "shape": (size(rng, 20), size(rng, 600), 2 * size(rng, 600)),
        "dst": rng.choice(["e2m1", "e4m3fn"]),
        "axis": rng.choice([-1, -2, 0]),
        "block_size": rng.choice([32, 32, 64, 128]),
        "revision": rng.choice(["before", "after", "latest"]),
    }


def remainder_call(rng):
    shape, other = broadcast_pair(rng)
    return {"shape": shape, "other_shape": other, "tile": rng.choice([None, size(rng, 9000)])}


def selu_call(rng):
    shape, other = broadcast_pair(rng)
    return {"shape": shape, "outputs_shape": other, "revision": "before", "tile": rng.choice([None, size(rng, 9000)])}


CALLS = {
    "swiglu_quant": swiglu_call,
    "compare_v2": compare_call,
    "mx_quant": mx_call,
    "remainder": remainder_call,
    "selu_grad": selu_call,
}


def seeded_plans(operator, count):
    rng = Random(0)
    for _ in range(count):
        call = CALLS[operator.name](rng) | {
            "dtype": rng.choice(operator.choices["dtype"]),
            "cores": rng.choice([None, 1, 3, 8]),
            "ub_size": rng.choice([None, None, 16384, 65536]),
        }
        with suppress(Rejected, NotModelled):
            plan = operator.function(**call)
            if plan.load is not None:
                yield plan


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_tiles_cover_the_view_once_and_balance_is_at_most_one(operator):
    walked = 0
    for plan in seeded_plans(operator, 300):
        assert 0 < plan.load.balance <= 1, plan.arguments
        if math.prod(plan.view) > MOST_ELEMENTS or plan.load.tiles > MOST_TILES:
            continue
        walked += 1
        times, by_core = np.zeros(plan.view, np.uint8), Counter()
        for tile in plan.tiles():
            times[tile.index] += 1
            by_core[tile.core % plan.cores] += math.prod(part.stop - part.start for part in tile.index)
        says_so = any(found.code in LOSSES and found.severity == "error" for found in plan.findings)
        assert times.max() == 1, plan.arguments
        assert times.all() != says_so, plan.arguments
        assert sum(by_core.values()) == times.sum(), plan.arguments  # so no tile reaches past the view
        if plan.cores_used <= plan.cores:
            assert plan.load.busiest == max(by_core.values()), plan.arguments
        else:  # the blocks run in rounds, each of which counts as the largest block
            assert plan.load.busiest >= max(by_core.values()), plan.arguments
    assert walked >= 100


def test_blocks_beyond_the_cores_wait_their_turn():
    # A row is 14 work items of up to 7,200 elements, and each is a block: 1,792 blocks are 28 rounds on 64 cores.
    plan = selu_grad.solve((128, 100000), "float16", outputs_shape=(1, 100000), revision="before")
    assert (plan.cores_used, plan.load.busiest) == (1792, 28 * 7200)
    assert plan.load.balance == pytest.approx(200000 / 201600)
    # One block too many takes a second round.
    plan = selu_grad.solve((65, 8192), "float32", outputs_shape=(8192,), revision="before")
    assert (plan.load.busiest, plan.load.balance) == (2 * 8192, 65 / 128)


@pytest.mark.parametrize("chip", ["910B", "950"])
@pytest.mark.parametrize("rows", [2**32 - 1, 2**32, 2**32 + 1000])
def test_lost_rows_are_reported_and_do_not_count_towards_balance(rows, chip):
    plan = swiglu_quant.solve((rows, 2), "float16", chip=chip)
    assert LOSSES & {found.code for found in plan.findings}
    assert plan.load.balance <= 1
