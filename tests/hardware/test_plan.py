"""A plan as data, and the plan of a reader's own kernel."""

import dataclasses
import pickle

import numpy as np
import pytest

import opsbook
from opsbook import Buffer, Finding, NotModelled, Plan, Rejected
from opsbook.ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

FAILING = {"shape": (4096, 3584), "dtype": "bf16", "dst": "e4m3", "scale_alg": 1, "revision": "after"}
X = [Buffer("x", 64)]


def test_arguments_keep_the_revision_the_chip_and_the_patch():
    plan = mx_quant.solve(**FAILING, chip="Ascend950PR_9579", buffer_sizes="maxExpBuffer_=64", reserve=1024)
    again = mx_quant.solve(**plan.arguments)
    assert (again, again.ok, again.cores, again.revision) == (plan, False, 56, "after")
    title = str(plan).splitlines()[0]
    assert "patched with reserve 1024 and buffer_sizes maxExpBuffer_=64" in title
    assert "patched" not in str(mx_quant.solve(**FAILING))


def test_a_commit_names_a_revision():
    for commit, name in (("438f7e30b", "before"), ("7703A84", "after"), ("e5c3fa932" + "0" * 31, "queue_fix")):
        assert mx_quant.solve(**FAILING | {"revision": commit}).revision == name
    assert selu_grad.solve([8], "int8", revision="e5c3fa932").revision == "before"
    assert remainder.promote("scalar_tensor", "int64", "int8", "int32", revision="c41933244") == "int8"
    for unknown in ("c41933244", "438f7e", "438f7e30c"):
        with pytest.raises(Rejected, match="revision must be one of"):
            mx_quant.solve(**FAILING | {"revision": unknown})


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (swiglu_quant.solve((49, 64), "half"), (48, 64, 49 / 96, 49 * (128 + 32 + 4))),
        (mx_quant.solve((65, 96), "bf16", "e2m1"), (33, 192, 65 / 128, 65 * (192 + 48 + 4))),
        (selu_grad.solve([64], "float32"), (2, 32, 1 / 32, 3 * 256)),
        (remainder.solve([128], "int32", other_shape=[]), (1, 128, 1 / 64, 512 + 4 + 512)),
        (compare_v2.solve((2, 8), "int32", "GT"), (1, 16, 1, 64 + 64 + 16)),
        (Plan.of(X, view=(10, 10), tile=(4, 6), cores=4), (6, 40, 25 / 40, None)),
        (Plan.of(X, view=(0, 3), tile=(2, 3)), (0, 0, 1, None)),
        (Plan.of(X, view=(0, 3), tile=(0, 3)), (0, 0, 1, None)),
        # 65 blocks of one row take two rounds on 64 cores.
        (
            selu_grad.solve([65, 8192], "float32", outputs_shape=[8192], revision="before"),
            (65, 16384, 65 / 128, 131 * 32768),
        ),
    ],
    ids=repr,
)
def test_load(plan, expected):
    assert plan.load == pytest.approx(expected)


@pytest.mark.parametrize(("elements", "tile", "noted"), [(200, 101, True), (400, 201, False), (0, 1, False)])
def test_an_uneven_share_is_noted_from_a_hundredth_on(elements, tile, noted):
    plan = Plan.of(X, view=[elements], tile=[tile], cores=2)
    assert [found.kind for found in plan.findings] == ["idle_cores"] * noted


def test_codes():
    assert Finding("ub_overflow", "error", "words").code == "ub_overflow"
    assert swiglu_quant.solve((2**32 + 1, 2), "half").findings[0].code == "rows_wrap"
    assert [found.code for found in compare_v2.solve((2, 17), "int64", "GE").findings] == ["L7", "L8"]


def test_notes_wait_until_they_are_read(monkeypatch):
    monkeypatch.setattr("opsbook.ops.selu_grad.tiling.limit_note", lambda *arguments: pytest.fail("too soon"))
    assert selu_grad.solve([64], "float32").ok


def test_own_tiles_are_dealt_out_in_row_major_order():
    plan = Plan.of(X, view="5x3", tile=(2, 2), cores=4)
    starts = [(tile.core, *(part.start for part in tile.index)) for tile in plan.tiles()]
    assert starts == [(0, 0, 0), (0, 0, 2), (1, 2, 0), (1, 2, 2), (2, 4, 0), (2, 4, 2)]
    assert (plan.cores_used, plan.ok, plan.findings[0].kind) == (3, True, "idle_cores")


def test_own_findings():
    limits = {"offset": (2**32, "uint32_t"), "rows": (np.int64(65535), "uint16"), "step": (-(2**15) - 1, "int16")}
    buffers = [Buffer("x", 100_000, copies=2), Buffer("tmp", 32, touched=40)]
    plan = Plan.of(buffers, view=[4800], tile=[100], chip="910B", limits=limits, fields={"<n>": 3}, name="<add>")
    assert [(found.kind, found.code, found.excess) for found in plan.findings] == [
        ("ub_overflow", "ub_overflow", 200_032 - 196_352),
        ("buffer_overrun", "buffer_overrun", 8),
        ("field_overflow", "offset_wraps", None),
        ("field_overflow", "step_wraps", None),
    ]
    assert "wraps to 32,767" in str(plan)
    assert "<svg" in plan._repr_html_()
    assert "<n>" not in plan._repr_html_() and "<add>" not in plan._repr_html_()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"tile": (2,)}, "rank of view"),
        ({"tile": (0, 2)}, "must not be empty"),
        ({"tile": (2.5, 2)}, "whole number"),
        ({"buffers": []}, "at least one Buffer"),
        ({"buffers": [64]}, "at least one Buffer"),
        ({"buffers": [*X, 64]}, "at least one Buffer"),
        ({"limits": {"n": (5,)}}, "value, integer type"),
        ({"limits": {"n": 5}}, "value, integer type"),
        ({"limits": {"n": (5, "float32")}}, "value, integer type"),
    ],
)
def test_a_malformed_kernel_is_refused(wrong, message):
    with pytest.raises(ValueError, match=message):
        Plan.of(**{"buffers": X, "view": (4, 4), "tile": (2, 2)} | wrong)


def test_the_chip_look_up():
    found = opsbook.chip("Ascend910B3")
    assert (found.name, found.cores, found.ub_size, found.ub_usable) == ("910B", 40, 196352, 188160)
    with pytest.raises(NotModelled):
        opsbook.chip("310B")


def test_a_plan_refuses_assignment_and_keeps_its_fields_through_a_pickle():
    plan = Plan.of([Buffer("x", 64)], view=[8], tile=[4], fields={"n": 8})
    for name in ("cores", "fields"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(plan, name, 1)
    for copy in (pickle.loads(pickle.dumps(plan)), dataclasses.replace(plan)):
        assert (copy, copy.fields, copy.edges) == (plan, {"n": 8}, frozenset())
    assert plan != Plan.of([Buffer("x", 64)], view=[8], tile=[4], fields={"n": 9})
