import pytest
from support import errors, pick, rows

from opsbook import Rejected
from opsbook.ops import mx_quant

TILINGS = rows("mx_quant/tiling.jsonl")
ARGUMENTS = ("shape", "dtype", "dst", "axis", "block_size", "scale_alg", "round_mode", "ub_size", "cores", "revision")


def solved(row, **changes):
    return mx_quant.solve(**pick(row, *ARGUMENTS, "dst_type_max", "max_low_bound") | changes)


@pytest.mark.parametrize("row", TILINGS)
def test_tiling_vectors(row):
    if row["expect"] == "rejected":
        with pytest.raises(Rejected):
            solved(row)
        return
    plan = solved(row)
    assert list(plan.fields.items()) == list(row["expect"].items())
    assert (plan.test_string, plan.template) == (row["test_string"], row["template"])
    if row["revision"] == "after":
        assert solved(row, revision="latest").fields == plan.fields


def test_the_vectors_hold_the_sixteen_strings_of_pull_request_6938():
    assert sum(row.get("tag") == "pull_request_6938" and "test_string" in row for row in TILINGS) == 16


@pytest.mark.parametrize(
    ("dtype", "dst", "used"),
    [
        ("bfloat16", "float4_e2m1", [253696, 251648, 251712]),
        ("float16", "float8_e5m2", [253440, 250496, 250560]),
        ("float32", "float4_e1m2", [253408, 251264, 251392]),
        ("float32", "float8_e4m3fn", [251904, 251200, 251200]),
    ],
)
def test_bytes_used_by_revision(dtype, dst, used):
    plans = [mx_quant.solve((64, 64), dtype, dst, revision=name) for name in ("before", "after", "latest")]
    assert [plan.ub_used for plan in plans] == used
    assert plans[-1].revision == "queue_fix"


SCALE_QUEUE = [("buffer_overrun", "mxScaleQueue_", 32)]


@pytest.mark.parametrize(
    ("shape", "dst", "attributes"),
    [
        ((4096, 3584), "float8_e4m3fn", {"scale_alg": 1}),
        ((38976, 64), "float8_e5m2", {"scale_alg": 1}),
        ((47168, 64), "float4_e2m1", {"scale_alg": 2, "dst_type_max": 8}),
    ],
)
def test_the_fix_opened_an_overrun(shape, dst, attributes):
    found = [
        errors(mx_quant.solve(shape, "bf16", dst, revision=name, **attributes))
        for name in ("before", "after", "latest")
    ]
    assert found == [[], SCALE_QUEUE, []]
    assert mx_quant.solve(shape, "bf16", dst, revision="after").ok  # algorithm 0 masks its stores


def test_the_overrun_that_the_fix_closed():
    def plan(rows, revision="before"):
        return mx_quant.solve((rows, 64), "float32", "float4_e2m1", scale_alg=2, dst_type_max=8, revision=revision)

    assert [(buffer, excess) for _, buffer, excess in errors(plan(26688))] == [
        ("mxScaleQueue_", 32),
        ("maxExpBuffer_", 160),
        ("recipScaleBuffer_", 64),
    ]
    assert all(found.kind != "ub_overflow" for found in plan(26688).findings)
    assert "832 blocks" in plan(26688).notes[0]
    assert plan(26624).ok
    assert plan(26688, "after").ok


def patched(**patch):
    return mx_quant.solve((16777216, 64), "bfloat16", "float8_e4m3fn", scale_alg=1, revision="after", **patch)


@pytest.mark.parametrize(
    ("patch", "found"),
    [
        ({"reserve": 1024}, SCALE_QUEUE),
        ({"reserve": 4096}, SCALE_QUEUE),
        ({"reserve": 0}, []),
        ({"reserve": 8192}, []),
        ({"max_blocks": 1216}, []),
        ({"max_blocks": 1280}, [("ub_overflow", None, 1280 * 202 - 253952)]),
        ({"buffer_sizes": {"mxScaleQueue_": 1280}}, []),
        (
            {"buffer_sizes": "mxScaleQueue_ = 1280, recipScaleBuffer_=2528"},
            [("buffer_overrun", "recipScaleBuffer_", 32)],
        ),
        ({"reserve": 253952}, [("ub_overflow", None, None)]),
    ],
)
def test_trying_another_patch(patch, found):
    assert errors(patched(**patch)) == found


def test_the_generic_host_cuts_finer_for_32_tasks_on_64_cores_but_not_for_33():
    """The UB holds 164 blocks of 128, which is 41 rows. Half of that is 82 blocks, and in whole rows 80."""
    plans = [mx_quant.solve((41 * tasks, 512), "bf16", "e4m3", block_size=128) for tasks in (32, 33)]
    assert [plan.fields["ubFactor"] for plan in plans] == [80, 164]


@pytest.mark.parametrize(
    ("columns", "expected"), [(128, {"ubDim": 0, "usedCoreNum": 1}), (129, {"ubDim": 2, "usedCoreNum": 2})]
)
def test_the_generic_host_cuts_a_lone_task_finer_only_past_128_columns(columns, expected):
    plan = mx_quant.solve((256, columns), "bf16", "e4m3", axis=0, block_size=256, tile=200)
    assert pick(plan.fields, *expected) == expected


@pytest.mark.parametrize(
    ("shape", "dtype", "key"),
    [
        ((320, 32), "fp16", 4099),
        ((321, 32), "fp16", 4098),
        ((320, 33), "fp16", 4098),
        ((320, 64), "bf16", 4099),
        ((320, 65), "bf16", 4098),
    ],
)
def test_the_limits_of_the_narrow_kernel(shape, dtype, key):
    assert mx_quant.solve(shape, dtype, "e4m3", axis=0, block_size=352).fields["tilingKey"] == key


@pytest.mark.parametrize(("target", "low", "high"), [(6, 0xC1, 0xC00001), (7, 0xE1, 0xE00001), (8, 0, 0)])
def test_the_generic_string_packs_both_thresholds_into_one_word(target, low, high):
    plan = mx_quant.solve((3, 2), "bf16", "e2m1", axis=0, scale_alg=2, dst_type_max=target)
    assert (plan.fields["subNumForScale"], plan.fields["subNumForFP16Scale"]) == (low, high)
    assert plan.test_string.split()[21] == str(low + 2**32 * high)


@pytest.mark.parametrize(("shape", "units"), [((48, 512), 1), ((49, 512), 2), ((48, 513), 2)])
def test_slices_are_halved_while_there_are_at_most_48_for_64_cores(shape, units):
    assert mx_quant.solve(shape, "bf16", "e4m3").fields["colNormalBlockNum"] == units


def test_no_more_cores_go_across_than_a_row_has_slices():
    """A row has three slices. Two cores down and four across would cost 3, and the splits that are left cost 4."""
    fields = mx_quant.solve((6, 1280), "bf16", "e4m3", cores=8).fields
    assert (fields["rowNormalBlockNum"], fields["colNormalBlockNum"]) == (2, 4)


@pytest.mark.parametrize(
    ("dtype", "target", "axis", "noted"),
    [("fp32", 6, 0, True), ("bf16", 6, 0, False), ("fp32", 8, 0, False), ("fp32", 6, 1, False)],
)
def test_only_the_kernel_that_can_lose_a_nan_says_so(dtype, target, axis, noted):
    plan = mx_quant.solve((64, 64), dtype, "e2m1", axis=axis, scale_alg=2, dst_type_max=target)
    assert ("can lose a NaN" in " ".join(plan.notes)) == ("rounded_maximum" in plan.edges) == noted


def test_idle_cores_are_noted():
    (note,) = mx_quant.solve((65, 256), "bf16", "e2m1").findings
    assert (note.kind, note.severity) == ("idle_cores", "note")
    assert "31 of 64" in note.message
    assert "1.97 times" in note.message  # 2 rows against 65 / 64
    assert not mx_quant.solve((4096, 3584), "bf16", "e2m1").findings


def test_the_queues_are_touched_in_whole_steps():
    found = [("buffer_overrun", "inQueue_", 256), ("buffer_overrun", "outQueue_", 128)]
    assert errors(patched(max_blocks=1212)) == found


def test_values_that_slip_through_upstreams_checks_are_flagged():
    for slip in ({"dst_type_max": float("nan")}, {"max_low_bound": float("inf")}):
        assert mx_quant.solve((64, 64), "bf16", "e2m1", **slip).findings[0].kind == "suspected_defect"
    with pytest.raises(Rejected, match="only on the 950"):
        mx_quant.solve((64, 64), "bf16", "e2m1", chip="910B")


def test_an_axis_is_a_whole_number_and_is_kept_as_counted_from_the_end():
    assert mx_quant.solve((64, 64, 64), "bf16", "e4m3", axis=1).arguments["axis"] == -2
    with pytest.raises(Rejected, match="axis must be a whole number"):
        mx_quant.solve((64, 64), "bf16", "e4m3", axis=1.0)
