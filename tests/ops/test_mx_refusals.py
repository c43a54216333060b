"""A call is refused only if upstream's host refuses it. What opsbook cannot answer is not modelled."""

import numpy as np
import pytest

from opsbook import NotModelled, Rejected, search
from opsbook.ops import mx_quant
from opsbook.ops.mx_quant.patch import BUFFER_NAMES

CALL = {"shape": (33, 5120), "dtype": "bf16", "dst": "e2m1"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"axis": 0, "reserve": 0}, "reserve patches the tail_axis template; optimized_large"),
        ({"axis": 0, "split": (1, 1)}, "split patches the tail_axis template"),
        ({"block_size": 64, "max_blocks": 8}, "max_blocks patches the tail_axis template; generic"),
        ({"split": (4, 20)}, "needs 80 cores"),
        ({"split": (34, 1)}, "finer than the tensor"),
        ({"split": (1, 21)}, "finer than the tensor"),
        ({"tile": 1}, "make it even"),
        ({"axis": 0, "buffer_sizes": "mxScaleQueue_=1280"}, "no buffer 'mxScaleQueue_'; it has inQueue,"),
        ({"block_size": 1024, "ub_size": 8192}, "holds no block"),
        ({"shape": (4, 0, 8), "axis": 1}, "empty"),
        ({"shape": (0, 128), "block_size": 64}, "empty"),
        ({"scale_alg": 3, "block_size": 16}, "NVFP4"),
        ({"scale_alg": "3", "block_size": "16", "max_low_bound": 6}, "NVFP4"),
    ],
)
def test_what_the_host_would_take_is_not_modelled(change, cause):
    with pytest.raises(NotModelled, match=cause):
        mx_quant.solve(**CALL | change)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scale_alg": 3}, "scale_alg must be 0 or 2"),
        ({"block_size": 16}, "multiple of 32"),
        ({"shape": (0, 128)}, "must not be empty"),
        ({"shape": (0, 32), "block_size": 64}, "must not be empty"),
        ({"shape": (0, 7), "axis": 0}, "even last dimension"),
        ({"shape": (33, 7), "axis": 0, "reserve": 0}, "even last dimension"),
    ],
)
def test_their_neighbours_are_still_refused(change, cause):
    with pytest.raises(Rejected, match=cause):
        mx_quant.solve(**CALL | change)


@pytest.mark.parametrize(
    ("name", "last_taken", "first_refused"),
    [
        ("dst_type_max", 12, 12.000001),
        ("dst_type_max", 6, 5.9999995),
        ("dst_type_max", 0, 1e-30),
        ("dst_type_max", 0, -1e-30),
        ("max_low_bound", 2**-23, 2**-23 + 2**-46),
        ("max_low_bound", 0, -1e-30),
        ("block_size", 1024, 1056),
        ("axis", 1, 2),
        ("axis", -2, -3),
        ("shape", (2,) * 7, (2,) * 8),
    ],
)
def test_where_each_range_ends(name, last_taken, first_refused):
    assert mx_quant.solve(**CALL | {name: last_taken}).ok
    with pytest.raises(Rejected, match="rank" if name == "shape" else name):
        mx_quant.solve(**CALL | {name: first_refused})


def test_float32_needs_a_whole_block():
    assert mx_quant.solve((2, 32), "fp32", "e4m3").ok
    with pytest.raises(Rejected, match="at least 32, not 31"):
        mx_quant.solve((2, 31), "fp32", "e4m3")


def test_no_templates_buffer_is_taken_for_a_misspelling():
    layouts = [{}, {"axis": 0}, {"axis": 0, "block_size": 64}, {"block_size": 64}]
    plans = [mx_quant.solve(shape, "bf16", "e2m1", **layout) for shape in ((64, 2), (64, 1088)) for layout in layouts]
    names = set()
    for plan in plans:
        first = {buffer.name for buffer in plan.buffers}
        names |= first
        names |= {f"second.{one.name}" if one.name in first else one.name for one in plan.second_phase}
    assert names == set(BUFFER_NAMES.split())


def test_nvfp4_is_not_run():
    with pytest.raises(NotModelled, match="NVFP4"):
        mx_quant.run(np.ones((2, 32), np.float16), "e2m1", scale_alg=3, block_size=16)


def test_a_hunt_does_not_count_an_unpatched_call_as_refused():
    fixed = {"block_size": 32, "round_mode": "rint", "scale_alg": 0, "dst_type_max": 0}
    hunt = search.hunt("mx_quant", **CALL, **fixed, reserve=4096, axis=[0, -1])
    assert (hunt.counts["fits"], hunt.counts["not_modelled"], hunt.counts["refused"]) == (1, 1, 0)
    assert "every point was tried" not in str(hunt)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"reserve": -1}, "reserve must be at least 0"),
        ({"split": (1, 2, 3)}, "split must be two counts"),
        ({"tile": 640, "max_blocks": 648}, "give one"),
        ({"buffer_sizes": {"scale": 32}}, "no buffer 'scale'"),
        ({"buffer_sizes": {"inQueue_": lambda fields: fields["rows"]}}, "field 'rows', which no template has"),
    ],
)
def test_a_malformed_patch_ends_a_hunt_with_its_cause(patch, cause):
    with pytest.raises(Rejected, match=cause):
        mx_quant.solve(**CALL, **patch)
    with pytest.raises(ValueError, match=cause):
        search.hunt("mx_quant", calls=300, **patch)
