"""Each finding both ways: just within a rule there is none, and just past it there is one. Figures are by hand."""

import inspect
import pickle

import pytest
from dry_kernels import faults, finding, negate

from opsbook import DryRun


def pad_in(**words):
    return lambda core, t: core.data_copy_pad(t.a, t.x, **{"block_len": 4} | words)


def pad_out(**words):
    return lambda core, t: core.data_copy_pad(t.y, t.a, **{"block_len": 4} | words)


def copy_in(**words):
    return lambda core, t: core.data_copy(t.a, t.x, **{"block_len": 1} | words)


def vector(**words):
    return lambda core, t: core.vector(t.a, t.b, **{"count": 8} | words)


@pytest.mark.parametrize(
    ("right", "wrong", "code", "name", "excess"),
    [
        (lambda c, t: c.write(t.y[63]), lambda c, t: c.write(t.y[64]), "gm_write_outside", "y", 4),
        (lambda c, t: c.write(t.y[1][-1]), lambda c, t: c.write(t.y[-1]), "gm_write_outside", "y", 4),
        (lambda c, t: c.read(t.x, 64), lambda c, t: c.read(t.x, 71), "gm_read_padding", "x", 28),
        (lambda c, t: c.read(t.x, 64), lambda c, t: c.read(t.x, 72), "gm_read_outside", "x", 32),
        (lambda c, t: c.read(t.x), lambda c, t: c.read(t.x[-1], 66), "gm_read_outside", "x", 4),
        (
            lambda c, t: c.data_copy(t.a, t.x[8], 63),
            lambda c, t: c.data_copy(t.a, t.x[8], 64),
            "gm_read_outside",
            "x",
            32,
        ),
        (pad_in(block_len=252, left=1), pad_in(block_len=252, left=1, right=1), "buffer_overrun", "a", 32),
        (pad_in(block_count=8), pad_in(block_count=9), "buffer_overrun", "a", 32),
        (vector(repeats=2, strides=[7, 0]), vector(repeats=2, strides=[8, 0]), "buffer_overrun", "a", 32),
        (lambda c, t: c.vector(t.a[8], count=1), lambda c, t: c.vector(t.a[4], count=1), "unaligned", "a", None),
        (lambda c, t: c.write(t.a[4]), lambda c, t: c.data_copy(t.a[4], t.b, 8), "unaligned", "a", None),
        (
            lambda c, t: c.vector(t.a.view("float16"), t.b, count=64),
            lambda c, t: c.vector(t.a.view("float16"), t.b, count=128),
            *("buffer_overrun", "b", 256),
        ),
        (
            lambda c, t: c.read(t.x.view("int4"), 512),
            lambda c, t: c.read(t.x.view("int4"), 513),
            "gm_read_padding",
            "x",
            1,
        ),
        (
            lambda c, t: c.init_buffer("c", 97_920, "int8", copies=2),
            lambda c, t: c.init_buffer("c", 97_921, "int8", copies=2),
            *("ub_overflow", None, 64),
        ),
        (
            lambda c, t: (c.reset(), c.init_buffer("c", 196_352, "int8")),
            lambda c, t: (c.reset(), c.init_buffer("c", 196_353, "int8")),
            *("ub_overflow", None, 32),
        ),
        (
            lambda c, t: (c.write(t.w, 8), c.read(t.w, 8)),
            lambda c, t: (c.read(t.w, 8), c.write(t.w, 8)),
            *("unsynced_read", "workspace", 32),
        ),
    ],
)
def test_bounds(launched, right, wrong, code, name, excess):
    assert faults(launched(right)) == set()
    plan = launched(wrong)
    assert faults(plan) == {(code, name)}
    assert finding(plan, code).excess == excess
    assert plan.ok == (code == "gm_read_padding")


@pytest.mark.parametrize(
    ("chip", "call", "parameter", "least", "most", "others"),
    [
        ("910B", copy_in, "block_count", 0, 4095, {}),
        ("910B", copy_in, "block_len", 0, 65_535, {}),
        ("310P", copy_in, "src_stride", 0, 65_535, {"block_count": 2}),
        ("950", copy_in, "dst_stride", 0, 65_535, {"block_count": 2}),
        ("910B", pad_in, "block_count", 0, 4095, {}),
        ("910B", pad_in, "left", 0, 8, {}),
        ("950", pad_in, "right", 0, 8, {}),
        ("910B", pad_in, "src_stride", 0, 2**32 - 1, {"block_count": 2}),
        ("910B", pad_in, "dst_stride", 0, 2**32 - 1, {"block_count": 2}),
        ("950", pad_in, "src_stride", -4, 2**40 - 1, {"block_count": 2}),
        ("950", pad_in, "dst_stride", 0, 65_535, {"block_count": 2}),
        ("950", pad_out, "src_stride", 0, 65_535, {"block_count": 2}),
        ("950", pad_out, "dst_stride", 0, 2**40 - 1, {"block_count": 2}),
        ("910B", vector, "repeats", 0, 255, {}),
        ("910B", vector, "count", 0, 64, {"repeats": 2}),
    ],
)
def test_the_range_of_a_parameter(launched, chip, call, parameter, least, most, others):
    for value in (least - 1, least, most, most + 1):
        codes = {code for code, _ in faults(launched(call(**{parameter: value}, **others), chip=chip))}
        assert ("bad_parameter" in codes) == (not least <= value <= most), value


@pytest.mark.parametrize(
    ("body", "chip", "bad"),
    [
        (pad_in(), "310P", True),
        (pad_in(block_len=6), "910B", True),
        (pad_in(block_len=2**21 - 4), "910B", False),
        (pad_in(block_len=2**21), "910B", True),
        (copy_in(src_stride=-1), "910B", False),  # one piece has no gap
        (vector(repeats=2, strides=(255, 0)), "910B", False),
        (vector(repeats=2, strides=(0, 256)), "910B", True),
        (vector(count=65), "910B", False),
        (vector(count=65, strides=(8, 8)), "910B", True),  # with strides it is a mask, even for one repeat
        (vector(count=-1), "910B", True),
        (lambda c, t: c.data_copy(t.a, t.x, -8), "910B", True),
        (lambda c, t: c.read(t.x, -1), "910B", True),
        (lambda c, t: c.init_buffer("c", -32, "int8"), "910B", True),
        (lambda c, t: c.init_buffer("c", 32, "int8", copies=62), "910B", False),
        (lambda c, t: c.init_buffer("c", 32, "int8", copies=63), "910B", True),
    ],
)
def test_other_bad_parameters(launched, body, chip, bad):
    assert ("bad_parameter" in {code for code, _ in faults(launched(body, chip=chip))}) == bad


def test_an_empty_instruction_is_a_warning_on_the_950_alone(launched):
    for empty in (vector(count=0), vector(repeats=0)):
        assert faults(launched(empty)) == set()
        assert finding(launched(empty, chip="950"), "zero_count").severity == "warning"
    assert faults(launched(lambda c, t: c.data_copy_pad(t.a[1], t.x[999], block_len=0), chip="950")) == set()


@pytest.mark.parametrize(
    "empty",
    [
        lambda c, t: c.vector(t.a[99], count=0),
        lambda c, t: c.vector(t.a[99], count=8, repeats=0),
        lambda c, t: c.write(t.y[99], 0),
    ],
)
def test_a_call_of_no_elements_touches_nothing_wherever_it_points(launched, empty):
    assert faults(launched(empty)) == set()


def test_half_a_byte_takes_a_whole_one():
    run = DryRun()
    x = run.input("x", [63], "int4")

    def kernel(core):
        core.data_copy_pad(core.init_buffer("a", 32, "int4"), x, block_len=32, right=1)

    plan = run.launch(kernel, 1)
    assert (faults(plan), finding(plan, "buffer_overrun").excess) == ({("buffer_overrun", "a")}, 32)


def test_a_cast_counts_its_lanes_by_the_wider_type():
    run = DryRun()
    run.input("x", [1], "int8")

    def kernel(core):
        narrow, wide = core.init_buffer("narrow", 384, "float16"), core.init_buffer("wide", 768, "int32")
        core.vector(wide, narrow, count=64, repeats=3)

    plan = run.launch(kernel, 1)
    assert (faults(plan), [buffer.touched for buffer in plan.buffers]) == (set(), [384, 768])


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_casts_wrap_as_in_cpp(bits):
    run = DryRun()
    run.input("x", [1], "int8")
    unsigned, signed, half = getattr(run, f"uint{bits}"), getattr(run, f"int{bits}"), 2 ** (bits - 1)
    assert [unsigned(0), unsigned(2 * half - 1), signed(-half), signed(half - 1)] == [0, 2 * half - 1, -half, half - 1]
    assert run.launch(lambda core: None, 1).ok
    assert [unsigned(-1, "a"), unsigned(2 * half + 3, "b"), signed(half, "c")] == [2 * half - 1, 3, -half]
    line = inspect.currentframe().f_lineno + 1
    assert signed(-half - 1) == half - 1
    codes = [code for code, _ in faults(run.launch(lambda core: None, 1))]
    assert sorted(codes) == ["a_wraps", "b_wraps", "c_wraps", f"line_{line}_wraps"]


def test_a_run_goes_on_and_shows_what_a_wrap_leads_to(launched):
    def body(core, t):
        core.write(t.y.view("int8")[t.run.int8(128 * core.index, "offset")], 128)

    plan = launched(body, blocks=2, whole=False)
    assert faults(plan) == {("offset_wraps", None), ("gm_write_outside", "y"), ("unwritten", "y")}
    assert "on core 1, offset reaches 128, which int8 cannot hold: it wraps to -128" in str(plan)


def test_two_writers(launched):
    def write(core, t, atomic=False):
        core.data_copy(t.y, t.a, 8, atomic=atomic)

    def in_turn(core, t):
        for turn in range(2):
            if turn == core.index:
                write(core, t)
            core.sync_all()

    assert finding(launched(write, blocks=2), "two_writers").excess == 32
    assert faults(launched(in_turn, blocks=2)) == set()
    assert faults(launched(lambda c, t: c.data_copy(t.w, t.a, 8, atomic=True), blocks=3)) == set()
    assert faults(launched(lambda c, t: c.data_copy(t.w, t.a, 8, atomic=c.index > 0), blocks=3)) == {
        ("two_writers", "workspace")
    }


def test_workspace_needs_a_sync_between_one_cores_write_and_anothers_read(launched):
    def reduce(sync):
        def body(core, t):
            core.write(t.w[core.index])
            if sync:
                core.sync_all()
            core.read(t.w, core.count)

        return launched(body, blocks=4)

    assert faults(reduce(True)) == set()
    assert "read on core 1 reads bytes 0 to 3 (element 0) of workspace. Core 0 writes there" in str(reduce(False))


def test_sync_hangs(launched):
    assert faults(launched(lambda c, t: c.sync_all(), blocks=48)) == set()
    assert faults(launched(lambda c, t: None, blocks=49)) == set()
    too_many = launched(lambda c, t: c.sync_all(), blocks=49)
    assert "49 blocks are launched on 48 cores" in finding(too_many, "sync_hangs").message
    assert (
        "core 3 only 0" in finding(launched(lambda c, t: c.index == 3 or c.sync_all(), blocks=5), "sync_hangs").message
    )


def test_a_finding_says_where_and_what_and_is_the_worst_of_its_kind(launched):
    line = inspect.currentframe().f_lineno + 3

    def body(core, t):
        core.data_copy_pad(t.a[8 * (1, 3, 2)[core.index]], t.x, block_len=256)

    found = finding(launched(body, blocks=3), "buffer_overrun")
    assert found.message == (
        f"test_findings.py, line {line}: data_copy_pad on core 1 writes bytes 96 to 351 (elements 24 to 87) of a, "
        "which has 256 bytes. That is 96 past its end, and lands in b."
    )


@pytest.mark.parametrize(
    ("element", "ub_size", "place"),
    [(-1, 544, "in a"), (64, 544, "in UB that no buffer owns"), (64, 512, "outside the UB")],
)
def test_where_an_overrun_lands(launched, element, ub_size, place):
    plan = launched(lambda core, t: core.read(t.b[element]), ub_size=ub_size)
    assert finding(plan, "buffer_overrun").message.endswith(f"and lands {place}.")


def test_of_equal_faults_the_first_is_shown(launched):
    assert "on core 0 reads" in finding(launched(lambda c, t: c.read(t.b[64]), blocks=2), "buffer_overrun").message


def test_a_hole_names_the_write_beside_it(launched):
    plan = launched(lambda core, t: core.data_copy(t.y[32 * core.index], t.a, 31), blocks=2, whole=False)
    message = finding(plan, "unwritten").message
    assert "no core writes bytes 96 to 127 (elements 24 to 31) of y." in message
    assert "data_copy on core 0, which ends just before them" in message
    assert "64 of its 256 bytes" in message


def test_a_hole_at_the_start_names_the_copy_after_it(launched):
    def body(core, t):
        core.write(t.y[32], 32)
        core.data_copy(t.y[8], t.a, block_count=2, block_len=1, dst_stride=1)

    message = finding(launched(body, whole=False), "unwritten").message
    assert "bytes 0 to 31" in message and "data_copy on core 0, which starts just after them" in message


def test_a_race_names_the_write_that_reaches_the_shared_bytes(launched):
    def body(core, t):
        if core.index == 0:
            core.data_copy(t.w, t.a, block_count=2, block_len=1, dst_stride=1)  # on both sides of them
            core.data_copy_pad(t.w[8], t.a, block_len=32)
        else:
            core.write(t.w[8], 8)

    assert ": data_copy_pad on core 0 writes bytes 32 to 63" in finding(launched(body, blocks=2), "two_writers").message


@pytest.mark.parametrize(
    "body", [lambda c, t: c.read(t.w), lambda c, t: c.index or (c.read(t.w), c.write(t.w))], ids=["reads", "too late"]
)
def test_an_unsynced_read_blames_no_core_that_is_not_another_writer(launched, body):
    assert "Nothing has been written there" in finding(launched(body, blocks=2), "unsynced_read").message


def test_a_read_that_is_an_error_gets_no_note_as_well(launched):
    plan = launched(lambda core, t: core.read(t.w) if core.index else core.write(t.w), blocks=2)
    assert (faults(plan), plan.notes) == ({("unsynced_read", "workspace")}, ())


def test_a_write_that_misses_the_output_is_no_tile(launched):
    assert launched(lambda core, t: (core.write(t.y[-1]), core.write(t.y[64]))).load.tiles == 1


def test_a_dry_run_keeps_the_fields_that_it_is_given():
    run = DryRun()
    run.input("x", [1], "int8")
    assert run.launch(lambda core: None, 1, fields={"tileNum": 3}).fields == {"tileNum": 3}


def test_an_ignored_finding_stays_as_a_note(launched):
    def body(core, t):
        core.read(t.x, t.run.uint8(256 + 80, "count"))

    plan = launched(body, ignore=["gm_read_outside", "count_wraps"])
    assert plan.ok
    assert finding(plan, "gm_read_outside").severity == finding(plan, "count_wraps").severity == "note"
    assert "This error is ignored" in str(plan)
    assert faults(launched(body, ignore="count_wraps")) == {("gm_read_outside", "x")}
    for unknown in ("gm_read", "cuont_wraps", 3):
        with pytest.raises(ValueError, match="no finding has that code"):
            launched(body, ignore=[unknown])


def test_a_cast_that_this_call_does_not_reach_may_be_ignored():
    run = DryRun()
    run.input("x", [1], "int8")
    assert run.launch(lambda core: core.index and run.uint8(256, "rare"), 1, ignore=["rare_wraps"]).ok
    # An unnamed cast cannot be sought in the source, so any line's code is taken.
    assert run.launch(lambda core: core.index and run.uint8(256), 1, ignore=["line_7_wraps"]).ok


def test_the_plan_of_a_right_kernel():
    plan = negate(48 * 5000 - 7)  # 5,000 elements a core, in tiles of 4,096 and 904
    assert (plan.ok, plan.findings, plan.view, plan.cores_used, plan.ub_used) == (True, (), (239_993,), 48, 65_536)
    assert plan.load == pytest.approx((96, 5000, 239_993 / 240_000, 8 * 239_993))
    assert [(tile.core, tile.index) for tile in plan.tiles()][-1] == (47, (slice(239_096, 239_993),))
    assert [buffer.touched for buffer in negate(480).buffers] == [64, 64]
    assert pickle.loads(pickle.dumps(plan)) == plan


def test_a_core_that_writes_nothing_is_idle(launched):
    plan = launched(lambda core, t: None, blocks=48)
    assert finding(plan, "idle_cores").message.startswith("47 of 48 cores stay idle")


def test_more_blocks_than_cores_never_balance_above_one(launched):
    plan = launched(lambda core, t: core.write(t.y[core.index]), blocks=64, whole=False)
    assert (plan.load.busiest, plan.load.balance) == (2, 64 / 96)


def test_with_no_output_the_first_input_is_the_view():
    run = DryRun()
    x = run.input("x", [4, 16], "float32")
    plan = run.launch(lambda core: core.write(x[16 * core.index], 16), 2)
    assert (plan.ok, plan.view, [tile.index[0] for tile in plan.tiles()]) == (True, (4, 16), [slice(0, 1), slice(1, 2)])


def test_the_buffers_shown_are_the_worst_cores_and_the_later_phases(launched):
    def body(core, t):
        core.read(core.init_buffer("c", 64 if core.index == 1 else 128, "int8"), 96)
        core.reset()
        core.read(core.init_buffer("later", 32, "int8"), 8 + core.index)

    plan = launched(body, blocks=3)
    assert (plan.buffers[-1].size, plan.buffers[-1].overrun) == (64, 32)
    assert [(buffer.name, buffer.touched) for buffer in plan.second_phase] == [("later", 10)]


def test_the_drawing_hides_no_fault_and_keeps_names_as_text():
    def drawn(second_start):
        run = DryRun()
        y = run.output("<y>", [2 * 10**9], "int8")

        def kernel(core):
            core.init_buffer("<b>&", 32, "int8")
            core.write(y[second_start], 2 * 10**9 - second_start) if core.index else core.write(y, 10**9)

        return run.launch(kernel, 2)._repr_html_()

    for shift, hole, race in ((0, False, False), (1, True, False), (-1, False, True)):
        html = drawn(10**9 + shift)
        assert ("<title>written by no core" in html, "<title>written by two cores" in html) == (hole, race)
        assert "<y>" not in html and "<b>&" not in html and len(html) < 20_000
        assert html.index("<title>core 1") < html.index("Unified Buffer")


@pytest.mark.parametrize("waits", [True, False])
def test_a_missing_sync_after_the_workspace_was_cleared_gets_a_note(waits):
    run = DryRun()
    run.input("x", [8], "float32")
    sums = run.workspace(64, "float32")

    def kernel(core):
        core.write(sums[8 * core.index], 8)  # clears it
        core.sync_all()
        core.write(sums[8 * core.index], 8)  # its partial sum
        if waits:
            core.sync_all()
        core.read(sums, 16)

    plan = run.launch(kernel, 2)
    assert faults(plan) == set()
    if waits:
        assert not plan.notes
    else:
        (note,) = plan.notes
        assert "core 1 reads bytes 0 to 31" in note and "core 0" in note and "no sync_all between" in note
