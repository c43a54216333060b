"""The buffers and tiles of every template, and the patches that change them."""

import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import errors, pick, rows

from opsbook import NotModelled, Rejected
from opsbook.hardware.integers import round_up
from opsbook.hardware.plan import plan_json
from opsbook.ops import mx_quant

PLANS = rows("mx_quant/kernel_plans.jsonl")
CALL = ("shape", "dtype", "dst", "axis", "block_size", "scale_alg", "round_mode", "dst_type_max", "max_low_bound")
E4M3 = {"dtype": "bf16", "dst": "e4m3"}
TEMPLATES = {
    "tail_axis": {"shape": (4096, 3584), **E4M3},
    "optimized_small": {"shape": (700, 100, 16), "axis": 1, **E4M3},
    "optimized_large": {"shape": (4096, 4096), "axis": 0, "scale_alg": 1, **E4M3},
    "generic": {"shape": (3000, 192), "block_size": 64, **E4M3},
}
every_template = pytest.mark.parametrize("call", TEMPLATES.values(), ids=TEMPLATES)


def listed(buffers):
    return [pick(buffer, "name", "copies", "size") for buffer in buffers], {b["name"]: b["touched"] for b in buffers}


@pytest.mark.parametrize("row", PLANS)
def test_kernel_vectors(row):
    plan = mx_quant.solve(**pick(row, *CALL, "ub_size", "cores"), revision=row["revision"])
    data, schedule = plan_json(plan), plan.schedule
    assert (plan.template, plan.fields["tilingKey"]) == (row["template"], row["tiling_key"])
    assert (list(plan.view), plan.cores_used, plan.ub_used) == (row["view"], row["cores_used"], row["ub_used"])
    assert listed(data["buffers"]) == (row["buffers"], row["touched"])
    if "post_buffers" in row:
        assert listed(data["second_phase"]["buffers"]) == (row["post_buffers"], row["post_touched"])
        assert data["second_phase"]["ub_used"] == row["post_ub_used"]
    else:
        assert data["second_phase"] is None
    codes = {"read": "discarded_read", "write": "unowned_write"}
    assert [(found.buffer, found.code, found.excess, found.severity) for found in plan.findings if found.buffer] == [
        (spill["buffer"], codes[spill["access"]], spill["excess"], "note") for spill in row["overruns"]
    ]
    assert plan.ok and not errors(plan)

    assert (plan.load.tiles, plan.load.busiest) == (row["tile_count"], row["busiest"])
    counts = [schedule.first_tile(core + 1) - schedule.first_tile(core) for core in range(plan.cores_used)]
    assert [[tiles, len(list(run))] for tiles, run in itertools.groupby(counts)] == row["tiles_per_core"]
    first = [(tile["core"], box) for tile in row["first_tiles"] for box in tile["boxes"]]
    assert [(tile.core, spans(tile.index)) for tile in itertools.islice(plan.tiles(), len(first))] == first
    assert [spans(box) for box in schedule.boxes_of(plan.load.tiles - 1)] == row["last_tile"]["boxes"]
    assert schedule.locate([size - 1 for size in plan.view]) == (row["last_tile"]["core"], counts[-1] - 1, counts[-1])
    for revision in ("before", "latest"):
        other = mx_quant.solve(**pick(row, *CALL, "ub_size", "cores"), revision=revision)
        assert (other.buffers, other.schedule) == (plan.buffers, schedule)


def spans(index):
    return [[part.start, part.stop] for part in index]


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 400), st.sampled_from([1, 2, 33, 70, 130, 300])),
    block_size=st.sampled_from([32, 64, 160, 512]),
    tile=st.sampled_from([None, None, 2, 3, 70, 200]),
    cores=st.sampled_from([1, 3, 7, 64]),
)
def test_the_closed_forms_agree_with_a_walk(shape, block_size, tile, cores):
    plan = mx_quant.solve(shape, **E4M3, axis=1, block_size=block_size, tile=tile, cores=cores)
    if plan.schedule is None:
        return
    core, number, core_tiles = plan.schedule.locate(np.indices(shape))
    covered, loads, boxes = np.zeros(shape, int), Counter(), []
    for box in plan.tiles():
        covered[box.index] += 1
        loads[box.core] += covered[box.index].size
        assert box.index[1].start % block_size == 0
        assert (core[box.index] == box.core).all()
        boxes.append((box.core, *np.unique(number[box.index]), *np.unique(core_tiles[box.index])))
    tiles = Counter(boxes)
    assert (covered == 1).all() and max(tiles.values()) <= 3
    per_core = Counter(box[0] for box in tiles)
    assert list(tiles) == [(at, n, per_core[at]) for at in range(plan.cores_used) for n in range(per_core[at])]
    assert (plan.load.tiles, plan.load.busiest) == (len(tiles), max(loads.values()))


@every_template
def test_a_plan_shows_itself_and_pickles(call):
    plan = mx_quant.solve(**call)
    again = pickle.loads(pickle.dumps(plan))
    assert again == plan == mx_quant.solve(**plan.arguments)
    assert (again.edges, str(again)) == (plan.edges, str(plan))
    assert "Fits" in str(plan) and "The first core" in plan._repr_html_()
    assert all(buffer.name in str(plan) for buffer in plan.buffers + plan.second_phase)


@pytest.mark.parametrize("shape", [(2**20, 2**20, 2**20), (2**50, 100, 3), (3, 2**55, 1)])
@pytest.mark.parametrize("block_size", [32, 1024])
def test_a_huge_plan_takes_no_time(shape, block_size):
    plan = mx_quant.solve(shape, **E4M3, axis=1, block_size=block_size, cores=65535)
    assert next(plan.tiles()).core == 0
    assert len(plan._repr_html_()) < 40_000


def test_a_spill_is_harmless_only_while_the_layout_makes_it_so():
    large = TEMPLATES["optimized_large"]
    plan = mx_quant.solve(**large)
    assert plan.ok and "nothing owns" in plan.findings[0].message
    room = plan.ub_size - plan.ub_used
    for spare, found in ((128, []), (96, [("buffer_overrun", "tmpScaleBuf", 128)])):
        pushed = mx_quant.solve(**large, buffer_sizes={"tmpBuf": plan.buffers[3].size + room - spare})
        assert (errors(pushed), pushed.ok) == (found, not found)

    tiny = {"shape": (1, 1), "axis": 0, **E4M3}
    assert [found.code for found in mx_quant.solve(**tiny).findings[:2]] == ["discarded_read"] * 2
    at_the_end = mx_quant.solve(**tiny, buffer_sizes={"outQueue_": (253952 - 4 * 32 - 256) // 2})
    assert [buffer for _, buffer, _ in errors(at_the_end)] == ["maxExpBuf_"]


@every_template
def test_a_buffer_too_small_for_its_data_is_an_error(call):
    for buffer in mx_quant.solve(**call).buffers:
        plan = mx_quant.solve(**call, buffer_sizes={buffer.name: 32})
        assert (plan.ok, errors(plan)) == (False, [("buffer_overrun", buffer.name, buffer.touched - 32)])


def test_the_second_phase_is_checked():
    plan = mx_quant.solve(**TEMPLATES["generic"], ub_size=131072)
    assert plan.ub_used < 131072 and not plan.ok
    assert [(found.code, found.excess) for found in plan.findings[:1]] == [("second_phase_ub_overflow", 65536)]
    plan = mx_quant.solve(**TEMPLATES["generic"], buffer_sizes="second.outQueue_=1024, offsetBuf_=6144")
    assert errors(plan) == [("buffer_overrun", "outQueue_", 512 * 4 - 1024)]
    assert plan.buffers == mx_quant.solve(**TEMPLATES["generic"]).buffers


@pytest.mark.parametrize(
    ("rows", "blocks", "touched", "used"),
    [
        (100, 15, {"inQueue1_": 1504, "outQueue_": 1600, "offsetBuf_": 6000, "offsetTmpBuf_": 6000}, 196608),
        (100, 17, {"inQueue_": 100 * 32}, 32768),
        (1000, 65, {"inQueue_": 170 * 96}, 32768),
        (1, 16385, {"inQueue_": 16384}, 32768),
    ],
)
def test_rows_of_fewer_than_16_scales_are_padded_in_other_buffers(rows, blocks, touched, used):
    """The threshold is OPT_MAX_COL in upstream's dynamic_mx_quant_post.h. Only an odd count is padded."""
    later = plan_json(mx_quant.solve((rows, 64 * blocks), **E4M3, block_size=64))["second_phase"]
    assert ({buffer["name"]: buffer["touched"] for buffer in later["buffers"]}, later["ub_used"]) == (touched, used)


@pytest.mark.parametrize(("blocks", "pairs"), [(5, 126), (6, 128), (301, 128)])
def test_a_pass_over_an_odd_count_of_blocks_takes_whole_outer_indices_if_it_can(blocks, pairs):
    """A pass has room for 128 pairs of rows, and five blocks are three pairs."""
    plan = mx_quant.solve((100, 64 * blocks, 128), **E4M3, axis=1, block_size=64)
    assert [buffer.touched for buffer in plan.second_phase] == [128 * pairs, 128 * pairs, 256 * pairs]


@pytest.mark.parametrize(("columns", "scale_alg", "extra"), [(64, 1, 64), (64, 0, 0), (65, 1, 0)])
def test_algorithm_1_stores_one_step_more_on_rows_of_exactly_one_step(columns, scale_alg, extra):
    plan = mx_quant.solve((64, columns), "fp16", "e4m3", axis=0, block_size=64, scale_alg=scale_alg)
    assert plan.buffers[2].touched == 64 * columns + extra


def test_a_short_last_block_counts_when_a_tile_is_cut():
    # 65 columns are three blocks, padded to four, so a budget of eight holds two of the three rows.
    plan = mx_quant.solve((3, 65), **E4M3, tile=8, cores=1)
    assert [spans(tile.index) for tile in plan.tiles()] == [[[0, 2], [0, 65]], [[2, 3], [0, 65]]]


def test_a_long_row_is_cut_evenly_into_pieces_that_are_rounded_up():
    # Nine blocks take two tiles of a budget of eight: five each, which are padded to six.
    plan = mx_quant.solve((1, 9 * 32), **E4M3, tile=8, cores=1)
    assert [spans(tile.index)[1] for tile in plan.tiles()] == [[0, 192], [192, 288]]


@pytest.mark.parametrize(("dtype", "block_size", "first"), [("bf16", 32, 2**31 + 1), ("fp32", 32, 2**30 + 1)])
def test_a_row_gap_of_4_gib_wraps(dtype, block_size, first):
    def codes(columns):
        plan = mx_quant.solve((64, columns), dtype, "e4m3", axis=0, block_size=block_size)
        return [(found.kind, found.code) for found in plan.findings if found.severity == "error"]

    assert (codes(first - 1), codes(first)) == ([], [("field_overflow", "row_gap_wraps")])


def test_the_generic_row_gap_wraps_too_but_a_single_row_has_none():
    plan = mx_quant.solve((1024, 2**31 + 128), **E4M3, axis=0, block_size=1024)
    assert (plan.template, plan.findings[0].code) == ("generic", "row_gap_wraps")
    assert mx_quant.solve((1, 2**32), **E4M3, axis=0).ok


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ({"shape": (255, 64), "dtype": "bf16", "block_size": 256, "ub_size": 196608}, "narrow_column_cut"),
        ({"shape": (64, 256), "dtype": "fp32", "ub_size": 49152}, "generic_float32"),
    ],
)
def test_what_a_small_ub_breaks_never_fits(call, code):
    plan = mx_quant.solve(**call, dst="e4m3", axis=0)
    assert (plan.ub_used, plan.load, plan.findings[0].kind, plan.findings[0].code) == (None, None, "not_modelled", code)
    assert "not checked" in str(plan) and "Fits" not in plan._repr_html_()
    with pytest.raises(NotModelled):
        plan.tiles()


@pytest.mark.parametrize(("dst", "last_row_bytes"), [("e4m3", 10), ("e2m1", 5)])
def test_a_padded_pitch_overruns_a_thin_tile(dst, last_row_bytes):
    """The tile is 10 columns wide. In either format, an output row is padded to 32 bytes."""
    plan = mx_quant.solve((1024, 100), "bf16", dst, axis=0, block_size=1024, ub_size=131072)
    assert errors(plan) == [("buffer_overrun", "outQueue_", 1023 * 32 + last_row_bytes - 2 * 1024 * 10)]


def test_bytes_moved_count_the_spare_scale():
    assert mx_quant.solve((4, 96), "bf16", "e2m1").load.bytes_moved == 4 * (192 + 48 + 4)


@every_template
def test_the_knob(call):
    plan = mx_quant.solve(**call)
    same = mx_quant.solve(**call, tile=plan.knob.value)
    assert (same.fields, same.buffers, same.schedule) == (plan.fields, plan.buffers, plan.schedule)
    assert f"{plan.knob.value:,}" in plan.notes[0] and plan.knob.unit in plan.notes[0]
    smaller = mx_quant.solve(**call, tile=plan.knob.step)
    assert (smaller.template, smaller.knob.value) == (plan.template, plan.knob.step)
    assert smaller.ub_used < plan.ub_used and smaller.load.tiles > plan.load.tiles
    assert "patched with tile" in str(smaller)
    huge = mx_quant.solve(**call | {"shape": (2**20, *call["shape"][1:])}, tile=8 * plan.knob.value)
    assert (huge.template, huge.findings[0].kind) == (plan.template, "ub_overflow")
    for wrong in (0, -8, 2.5, "many"):
        with pytest.raises(Rejected, match="tile must be"):
            mx_quant.solve(**call, tile=wrong)


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        # A row has 112 blocks. From 11 rows on, the scales reach 1,280 bytes, into a queue of `tile` bytes.
        (TEMPLATES["tail_axis"] | {"scale_alg": 1, "revision": "after"}, "1,224 blocks; this plan's is 1,240"),
        # A pair costs 2 * (16384 + 8192 + 256) bytes, and 2 * (16384 + 256 + 8192) + 512 + 256 in the large one.
        (TEMPLATES["optimized_small"], "5 block pairs; this plan's is 5"),
        (TEMPLATES["optimized_large"], "5 block pairs; this plan's is 4"),
        # Six copies of 256 bytes for each block, in rows of 4 blocks: 164 fit, and 168 do not.
        ({"shape": (2048, 512), "block_size": 128, **E4M3}, "167 blocks; this plan's is 164"),
    ],
)
def test_the_largest_tile_is_a_value_of_tile(call, limit):
    plan = mx_quant.solve(**call)
    caveat = "" if plan.ok else " Tiles larger than the host's were not searched, and some of them may fit."
    assert plan.notes[-1] == f"The largest tile that would have fitted is {limit}.{caveat}"
    tile = int(limit.split()[0].replace(",", ""))
    assert mx_quant.solve(**call, tile=tile).ok
    assert not mx_quant.solve(**call, tile=tile + plan.knob.step).ok


def test_a_tile_that_is_cut_to_a_cores_work_has_no_limit():
    plan = mx_quant.solve((128, 64, 16), **E4M3, axis=1)  # two pairs of blocks for each core
    assert plan.notes[-1].startswith("Any larger tile would have fitted") and "2 block pairs" in plan.notes[-1]
    assert "full_tile" not in plan.edges


def test_tile_is_max_blocks_on_the_tail_axis():
    call = TEMPLATES["tail_axis"]
    assert mx_quant.solve(**call, tile=640).fields == mx_quant.solve(**call, max_blocks=640).fields
    assert mx_quant.solve(**call, tile=640).notes == mx_quant.solve(**call, max_blocks=640).notes
    for name in ("tile", "max_blocks"):
        assert "reserve 0 is ignored" in mx_quant.solve(**call, reserve=0, **{name: 640}).notes[-1]
    assert "ignored" not in str(mx_quant.solve(**call, reserve=0))


def test_another_split():
    call = {"shape": (33, 5120), **E4M3}
    plan = mx_quant.solve(**call, split="3,20")
    assert (mx_quant.solve(**call).load.busiest, plan.load.busiest) == (5120, 2816)
    assert (plan.cores_used, plan.arguments["split"], plan.fields["colNormalBlockNum"]) == (60, (3, 20), 1)
    assert sum(math.prod(part.stop - part.start for part in tile.index) for tile in plan.tiles()) == 33 * 5120
    assert mx_quant.solve(**call, split=(32, 1)).cores_used == 17  # two rows each
    assert mx_quant.solve(**call, split=(1, 3)).fields["colNormalBlockNum"] == 7  # of 20 units
    for wrong in ((0, 2), (-1, 2), (3,), (1, 2, 3), "a,b"):
        with pytest.raises(Rejected, match="split"):
            mx_quant.solve(**call, split=wrong)


def test_the_finest_split_takes_every_core_every_row_and_a_short_last_unit():
    assert mx_quant.solve((8, 7 * 256 + 1), **E4M3, split=(8, 8)).cores_used == 64
    for split, reason in (((5, 13), "needs 65 cores"), ((9, 1), "finer"), ((1, 9), "finer")):
        with pytest.raises(NotModelled, match=reason):
            mx_quant.solve((8, 7 * 256 + 1), **E4M3, split=split)


def test_a_size_may_be_a_function_of_the_fields():
    cure = {"mxScaleQueue_": lambda fields: round_up(fields["maxUbBlockNum"], 128)}
    call = TEMPLATES["tail_axis"] | {"scale_alg": 1}
    plan = mx_quant.solve(**call, revision="after", buffer_sizes=cure)
    assert (plan.ok, plan.arguments["buffer_sizes"]) == (True, {"mxScaleQueue_": 1280})
    assert pickle.loads(pickle.dumps(plan)).buffers == mx_quant.solve(**call).buffers
    with pytest.raises(NotModelled, match=r"maxUbBlockNum.*generic"):
        mx_quant.solve(**TEMPLATES["generic"], buffer_sizes=cure)
    with pytest.raises(Rejected, match="whole number"):
        mx_quant.solve(**call, buffer_sizes={"mxScaleQueue_": lambda fields: None})
