"""Runs at model size and past it, and the tools on them. Effort is counted in steps, never timed."""

import json
import subprocess
import sys

import dry_kernels
import pytest
from dry_kernels import faults, finding, negate

from opsbook import DryRun, NotModelled, search
from opsbook.cli import main

NEGATE = f"{dry_kernels.__file__}:negate"
WIDE = range(1, 2**40)


def test_a_call_at_model_size_is_followed_whole():
    run = DryRun()
    y = run.output("y", [8192, 4096], "float16")

    def kernel(core):
        row = core.init_buffer("row", 8192, "float16")
        for at in core.range(128 * core.index, 128 * core.index + 128):
            for _ in range(9):
                core.vector(row, row, count=4096)
            if at != 5000:
                core.data_copy(y[4096 * at], row, 4096)

    plan = run.launch(kernel, 64)
    assert (finding(plan, "unwritten").excess, plan.load.tiles, plan.notes) == (8192, 8191, ())


@pytest.mark.parametrize(
    ("width", "expected"), [(32, set()), (31, {"unwritten"}), (33, {"two_writers", "gm_write_outside"})]
)
def test_a_copy_of_many_pieces_costs_as_one(width, expected):
    run = DryRun()
    y = run.output("y", [4095 * 20, 32 * 64], "int8")

    def kernel(core):
        tile = core.init_buffer("tile", 4095 * 32, "int8")
        for top in core.range(0, 4095 * 20, 4095):
            gap, overlap = 2048 - width, -1 if width > 32 else 0
            words = {"block_count": 4095, "block_len": width, "dst_stride": gap, "src_stride": overlap}
            core.data_copy_pad(y[2048 * top + 32 * core.index], tile, **words)

    plan = run.launch(kernel, 64)
    assert {code for code, _ in faults(plan)} - {"bad_parameter", "buffer_overrun"} == expected
    assert plan.steps < 3 * 64 * 20
    if not expected:
        assert next(plan.tiles()).index == (slice(0, 4095), slice(0, 32))


def test_writes_that_overlap_without_end_stay_linear():
    run = DryRun()
    y = run.output("y", [5000], "int8")
    plan = run.launch(lambda core: [core.write(y, count + 1) for count in core.range(5000)], 1)
    assert (faults(plan), plan.load.busiest) == (set(), 5000)
    assert plan.steps < 2 * 5000


def test_accesses_too_many_to_compare_are_partly_checked():
    run = DryRun(steps=100)
    y = run.output("y", [10**6], "int8")

    def kernel(core):
        tile = core.init_buffer("tile", 4095 * 32, "int8")
        for gap in (1, 2):
            core.data_copy_pad(y, tile, block_count=4095, block_len=1, dst_stride=gap)

    assert "too many to compare" in finding(run.launch(kernel, 1), "partly_checked").message


def test_past_the_limit_only_the_ends_are_followed():
    run, seen = DryRun(), []
    x = run.input("x", [1], "int8")

    def kernel(core):
        columns = core.range(2**40, 0, -7)
        for row in reversed(core.range(3)):
            for column in columns:
                core.read(x)
                seen.append((core.index, row, column))

    plan = run.launch(kernel, 2**35)
    assert seen == [(core, row, column) for core in (0, 2**35 - 1) for row in (2, 0) for column in (2**40, 2)]
    assert (finding(plan, "partly_checked").severity, plan.load) == ("note", None)
    assert "Not followed: all that lies between" in finding(plan, "partly_checked").message
    assert "Fits" not in str(plan) + plan._repr_html_() and "partly checked" in repr(plan)
    with pytest.raises(NotModelled, match="first and last cores"):
        plan.tiles()


def test_the_ends_show_a_wrap_and_a_bad_last_tile_and_claim_no_hole():
    assert faults(negate(2**34 + 1)) == set()
    assert faults(negate(2**34 + 1, mistake="wrap")) >= {("start_wraps", None)}
    plan = negate(2**34 + 1, mistake="whole tile")
    assert faults(plan) == {("gm_read_outside", "x")}
    assert plan.steps < 100


@pytest.mark.parametrize(
    ("n", "mistake", "verdict"),
    [(1000, "", "Fits"), (2**34 + 1, "", "Partly checked"), (2**34 + 1, "whole tile", "Fails")],
)
def test_the_verdict_says_partly_checked_only_of_a_long_run_with_no_error(n, mistake, verdict):
    assert str(negate(n, mistake=mistake)).splitlines()[1].startswith(verdict)


@pytest.mark.parametrize(("steps", "whole"), [(101, True), (100, False)])
def test_a_run_of_exactly_the_limit_is_followed_whole(steps, whole):
    """The start of the core is one step, and each turn another."""
    run = DryRun(steps=steps)
    y = run.output("y", [100], "int8")
    plan = run.launch(lambda core: [core.write(y[at]) for at in core.range(100)], 1)
    assert (plan.load is not None) == whole


def test_a_plain_range_is_cut_short_and_the_last_core_is_still_followed():
    assert negate(10**6, mistake="plain range").load.tiles == 288
    plan = negate(2**40, mistake="plain range", steps=1000)
    assert plan.steps <= 1502
    assert "plain range is cut short" in finding(plan, "partly_checked").message


def test_an_endless_loop_ends_even_if_it_catches_exceptions():
    run = DryRun(steps=50)
    x = run.input("x", [1], "int8")

    def kernel(core):
        while True:
            try:  # noqa: SIM105
                core.read(x[core.index])
            except Exception:
                pass

    plan = run.launch(kernel, 2)
    assert [found.code for found in plan.findings][:2] == ["gm_read_padding", "partly_checked"]


def test_a_run_that_is_longer_than_its_ends_suggest_stops_at_the_limit():
    run = DryRun(steps=500)
    y = run.output("y", [8], "int8")

    def kernel(core):
        for _ in core.range(2**30 if core.index == 1 else 0):
            core.write(y, 9)

    plan = run.launch(kernel, 3)
    assert (faults(plan), plan.load) == ({("gm_write_outside", "y")}, None)
    assert "Not followed: some of what lies between" in finding(plan, "partly_checked").message


def test_a_last_core_that_runs_away_does_not_hide_the_others():
    run = DryRun()
    y = run.output("y", [100], "int8")

    def kernel(core):
        count = run.uint64(100 - 7 * 16, "tail") if core.index == 7 else 16
        for at in core.range(0, count, 16):
            core.read(y, 1) if core.index == 7 else core.write(y[16 * core.index + at], 16)

    plan = run.launch(kernel, 8)
    assert "on core 6" in finding(plan, "gm_write_outside").message
    assert "mend that first" in plan.notes[0]
    assert plan.steps < 100


def test_a_hunt_with_only_warnings_is_still_no_proof():
    def reads_one_more(n):
        run = DryRun()
        x = run.input("x", [n], "int8")
        return run.launch(lambda core: core.read(x, n + 1), 1)

    assert "1 warning, in 50 calls. Finding no error is no proof" in str(search.hunt(reads_one_more, n=WIDE, calls=50))


def test_a_search_counts_a_partly_checked_call_as_not_modelled():
    swept = search.sweep(negate, n=[1000, 2**34])
    assert [row.verdict for row in swept.rows] == ["fits", "not_modelled"]
    assert "Not looked for: unwritten" in str(swept)
    hunted = search.hunt(negate, n=[1000, 2**34])
    assert (hunted.exhaustive, hunted.counts["not_modelled"]) == (True, 1)
    assert "no proof: some were only partly checked" in str(hunted) and "every core: unwritten" in str(hunted)
    assert "every point was tried" in str(search.hunt(negate, n=range(1, 100)))
    assert not search.hunt(negate, n=[2**34])


def test_the_command_line(capsys):
    assert main(["tile", NEGATE, "--n", "100000", "--strict"]) == 0
    assert main(["tile", NEGATE, "--n", str(2**34), "--strict"]) == 1
    assert "Not looked for: unwritten" in capsys.readouterr().out
    assert main(["tile", NEGATE, "--n", "1000", "--mistake", "whole tile", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)["findings"][0]
    assert (found["code"], found["file"], found["excess"]) == ("gm_read_outside", "dry_kernels.py", 4 * (4096 - 13))
    assert main(["hunt", NEGATE, "--n", "2^34..2^35", "--calls", "20"]) == 2  # none was checked whole
    assert main(["hunt", NEGATE, "--n", "1..2^35", "--calls", "200", "--mistake", "wrap"]) == 1


def test_a_hunt_gives_the_smallest_call_and_the_worst_excess():
    def reads_double(n):
        run = DryRun()
        x, total = run.input("x", [n], "int8"), run.output("total", [1], "float32")
        return run.launch(lambda core: (core.read(x, 2 * n), core.write(total)), 1)

    found = search.hunt(reads_double, n=range(1, 32_769), calls=1500)
    outside = found.failures[0]
    assert (outside.arguments, outside.finding.excess, outside.worst_excess) == ({"n": 32}, 32, 32_768)
    assert "32 elements: reads_double(n=32)" in str(found)
    assert "The worst seen, 32,768 bytes: reads_double(n=32768)" in str(found)


def test_a_hunts_example_is_what_a_direct_call_gives():
    (failure,) = search.hunt(negate, n=range(10**7, 10**8), mistake="whole tile", calls=3).failures
    assert failure.plan.load and failure.finding in negate(**failure.arguments).findings


@pytest.mark.slow
def test_a_default_hunt_ends_by_its_steps_and_shrinks_what_needs_a_whole_run():
    found = search.hunt(negate, n=WIDE, mistake="16 tiles")
    least = 48 * 16 * 4096 + 1
    assert 1000 <= found.calls < 40_000
    assert least <= found.failures[0].arguments["n"] <= 2 * least


@pytest.mark.slow
def test_a_range_too_costly_to_try_whole_is_sampled():
    found = search.hunt(negate, n=range(1, 30_000))
    assert (found.exhaustive, found.failures) == (False, [])
    assert 1000 <= found.calls < 29_999 and "no proof" in str(found)


def test_a_hunt_of_dry_runs_repeats():
    first, again = (str(search.hunt(negate, n=WIDE, mistake="wrap", calls=150)) for _ in range(2))
    assert first == again


def test_dry_runs_need_no_numpy():
    code = "import sys, dry_kernels; dry_kernels.negate(999)._repr_html_(); assert 'numpy' not in sys.modules"
    folder = dry_kernels.__file__.removesuffix("dry_kernels.py")
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)
