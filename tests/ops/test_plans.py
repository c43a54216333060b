"""What holds for every operator's plans."""

import itertools
import math
import pickle
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BF16, ROOT, as_tuple, assert_same_bits, tolerate_upstream

from opsbook import Buffer, Plan, Rejected
from opsbook.hardware.integers import round_up
from opsbook.ops import OPERATORS, compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

CORES = st.sampled_from([1, 2, 7, 48, 64])
UB_SIZES = st.sampled_from([40960, 65536, 196608, 253952])
REVISIONS = st.sampled_from(["before", "after"])


@st.composite
def broadcasting(draw):
    out = [*draw(st.lists(st.integers(1, 7), max_size=3)), draw(st.sampled_from([1, 5, 33, 700, 9001]))]
    out = out if math.prod(out) < 40000 else out[-2:]
    return [[size if draw(st.booleans()) else 1 for size in out][draw(st.integers(0, 1)) :] for _ in range(2)]


@st.composite
def mx_plans(draw):
    shape = draw(
        st.sampled_from(
            [
                (draw(st.integers(1, 3000)), 2 * draw(st.integers(16, 150))),
                (draw(st.integers(1, 9)), 2 * draw(st.integers(16, 30000))),
            ]
        )
    )
    dtype, dst = draw(st.sampled_from(["bf16", "float32"])), draw(st.sampled_from(["e2m1", "e5m2"]))
    plan = mx_quant.solve(shape, dtype, dst, scale_alg=int(dst == "e5m2"), cores=draw(CORES), ub_size=draw(UB_SIZES))
    return plan, lambda rows, columns: rows * round_up(columns, 64) * (2 if dtype == "bf16" else 4), plan.buffers[0]


@st.composite
def swiglu_plans(draw):
    shape = (draw(st.integers(1, 700)), 2 * draw(st.integers(1, 1600)))
    plan = swiglu_quant.solve(shape, "float16", cores=draw(CORES), ub_size=draw(UB_SIZES))
    return plan, lambda rows, columns: 2 * rows * round_up(columns, 16), plan.buffers[2]


@st.composite
def selu_plans(draw):
    (shape, other), revision = draw(broadcasting()), draw(REVISIONS)
    other = other if revision == "before" else shape
    plan = selu_grad.solve(
        shape, "int32", outputs_shape=other, revision=revision, cores=draw(CORES), ub_size=draw(UB_SIZES)
    )
    return plan, lambda *extent: 4 * math.prod(extent), plan.buffers[0]


@st.composite
def remainder_plans(draw):
    (shape, other), dtype = draw(broadcasting()), draw(st.sampled_from(["float16", "float32", "int64"]))
    plan = remainder.solve(
        shape, dtype, other_shape=other, cores=draw(CORES), ub_size=draw(st.sampled_from([131072, 253952]))
    )
    return plan, lambda *extent: (8 if dtype == "int64" else 4) * math.prod(extent), plan.buffers[0]


@st.composite
def compare_plans(draw):
    plan = compare_v2.solve((draw(st.integers(1, 30)), draw(st.integers(1, 300))), "int32", "GE")
    return plan, lambda rows, columns: 4 * rows * round_up(columns, 8), plan.buffers[0]


@st.composite
def own_plans(draw):
    view = draw(st.lists(st.integers(1, 12), min_size=1, max_size=4))
    tile = [draw(st.integers(1, size + 1)) for size in view]
    plan = Plan.of([Buffer("x", math.prod(tile))], view=view, tile=tile, cores=draw(CORES))
    return plan, lambda *extent: math.prod(extent), plan.buffers[0]


@pytest.mark.parametrize("plans", [mx_plans, swiglu_plans, selu_plans, remainder_plans, compare_plans, own_plans])
@given(data=st.data())
@pytest.mark.slow
def test_tiles_cover_each_element_once_and_fit(plans, data):
    plan, bytes_of, buffer = data.draw(plans())
    covered, loads, tiles = np.zeros(plan.view, np.uint8), Counter(), list(plan.tiles())
    for tile in tiles:
        covered[tile.index] += 1
        loads[tile.core] += covered[tile.index].size
        assert all(part.stop <= size for part, size in zip(tile.index, plan.view, strict=True))
        assert 0 < bytes_of(*covered[tile.index].shape) <= buffer.size
    assert (covered == 1).all()
    assert plan.ok
    assert [core for core, _ in itertools.groupby(tile.core for tile in tiles)] == list(range(plan.cores_used))
    # The closed forms agree with the walk.
    assert (plan.schedule.busiest, plan.load.tiles) == (max(loads.values()), len(tiles))
    if plan.cores_used <= plan.cores:  # test_coverage.py has the blocks that wait for a core
        assert plan.load.balance == pytest.approx(covered.size / plan.cores / max(loads.values()))
    again = (OPERATORS[plan.operator].function if plan.operator in OPERATORS else Plan.of)(**plan.arguments)
    assert again == plan == pickle.loads(pickle.dumps(plan))
    assert str(again) == str(plan)
    if plan.operator == "mx_quant":
        fullest = max(bytes_of(*covered[tile.index].shape) for tile in tiles)
        assert buffer.touched == round_up(fullest, bytes_of(1, 256))  # whole steps of 8 blocks
    for tile in (tiles[0], tiles[len(tiles) // 2], tiles[-1]):
        own = [other for other in tiles if other.core == tile.core]
        assert plan.schedule.locate([part.stop - 1 for part in tile.index]) == (tile.core, own.index(tile), len(own))


def normal(shape, dtype, seed=0):
    return (np.random.default_rng(seed).standard_normal(shape) * 50).astype(dtype)


CALLS = {
    "mx": (mx_quant, [normal((3, 50, 1000), BF16), "e2m1"], {"dst": "e2m1", "ub_size": 16384, "cores": 6}, {}),
    "mx_wide": (
        mx_quant,
        [normal((2, 30001), "f4").copy("F"), "e5m2"],
        {"dst": "e5m2", "ub_size": 16384, "cores": 8},
        {},
    ),
    "swiglu": (swiglu_quant, [normal((200, 518), "f2")], {"cores": 3}, {}),
    "selu": (selu_grad, [normal((7, 5001), "f2"), normal((7, 5001), "f2", 1)], {"cores": 2}, {}),
    "selu_broadcast": (
        selu_grad,
        [normal((3, 1, 9000), "f4"), normal((4, 9000), "f4", 1)],
        {"outputs_shape": (4, 9000), "revision": "before"},
        {"revision": "before"},
    ),
    "remainder": (remainder, [normal((50000,), "f4"), 7.0], {"other_shape": ()}, {}),
    "remainder_broadcast": (
        remainder,
        [normal((5, 6, 1, 700), BF16), normal((9, 1), BF16, 1)],
        {"other_shape": (9, 1)},
        {},
    ),
    "compare": (compare_v2, [normal((2, 3, 70), "i8"), 3, "GE"], {"mode": "GE", "scalar": True}, {}),
}


@tolerate_upstream
@pytest.mark.parametrize(("operator", "operands", "planning", "running"), CALLS.values(), ids=CALLS)
def test_running_a_plan(operator, operands, planning, running, monkeypatch):
    x = operands[0]
    plan, whole = operator.solve(x.shape, x.dtype, **planning), as_tuple(operator.run(*operands, **running))
    for tiled, expected in zip(as_tuple(operator.run(*operands, plan=plan, **running)), whole, strict=True):
        assert_same_bits(tiled, expected)

    other_dtype = {"float16": "bfloat16", "int64": "int32"}.get(x.dtype.name, "float16")
    for wrong in (
        operator.solve((x.shape[0] + 1, *x.shape[1:]), x.dtype, **planning),
        operator.solve(x.shape, other_dtype, **planning),
    ):
        with pytest.raises(Rejected, match="this plan is for"):
            operator.run(*operands, plan=wrong, **running)

    all_but_one = list(plan.tiles())[:-1]
    monkeypatch.setattr(Plan, "tiles", lambda plan: iter(all_but_one))
    assert as_tuple(operator.run(*operands, plan=plan, **running))[0].tobytes() != whole[0].tobytes()


def test_another_operators_plan_is_refused():
    with pytest.raises(Rejected, match="for remainder, not for selu_grad"):
        selu_grad.run(np.ones(4, "f4"), np.ones(4, "f4"), plan=remainder.solve([4], "float32"))


@pytest.mark.parametrize(
    "plan",
    [
        mx_quant.solve((2**30, 2**30), "bf16", "e2m1", cores=65535),
        mx_quant.solve((40, 2**40), "bf16", "e2m1", cores=4000),
        swiglu_quant.solve((2**31 - 1, 4), "bf16"),
        selu_grad.solve((2**40, 2**20), "int8", outputs_shape=(2**40, 1), revision="before"),
        remainder.solve((2**20, 1, 2**20), "int64", other_shape=(2**20, 1)),
        compare_v2.solve((2**30, 2**30), "int32", "GT"),
    ],
    ids=repr,
)
def test_a_huge_plan_is_lazy_and_its_drawing_small(plan):
    assert next(plan.tiles()).core == 0
    markup = plan._repr_html_()
    assert len(markup) < 40_000
    drawn = "".join(ElementTree.fromstring(markup.replace("<br>", "<br/>")).itertext())
    assert all(
        name in drawn and name in str(plan) for name in [*plan.fields, *(buffer.name for buffer in plan.buffers)]
    )


def test_planning_needs_only_the_standard_library():
    script = """
from opsbook import Buffer, budget
from opsbook.explore.planning import PANELS
from opsbook.explore.panels import answer
from opsbook.cli import main
from opsbook.ops import mx_quant, remainder, selu_grad
plan = mx_quant.solve((64, 64), "bf16", "e2m1")
assert "<svg" in plan._repr_html_() and mx_quant.explain(plan.test_string).matches
assert remainder.promote("tensor_tensor", "int8", "int32", "int32", chip="950") == "int32"
assert selu_grad.infer_shape([-1], [2]) == (-1,)
assert budget.largest_tile(lambda n: [Buffer("x", n)], 64) == 64
assert all(answer(panel, panel.examples).ok for panel in PANELS.values())
assert main(["tile", "selu_grad", "--shape", "8", "--dtype", "int8"]) == 0
try:
    import numpy
except ImportError:
    print("no numpy")
"""
    # -S leaves site-packages off the path.
    result = subprocess.run([sys.executable, "-S", "-c", script], cwd=ROOT / "src", capture_output=True, text=True)
    assert result.stdout.endswith("no numpy\n"), result.stderr
