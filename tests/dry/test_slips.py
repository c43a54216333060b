"""A slip in the reader's Python is an error with their line. It is never a finding, and never passes."""

import numpy as np
import pytest
from dry_kernels import faults

from opsbook import DryRun, Rejected, search

OTHER = DryRun().input("other", [8], "int8")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda c, t: t.x[8 / 2], "an offset must be an integer, not 4.0.*//"),
        (lambda c, t: t.x[0:8], "one offset"),
        (lambda c, t: t.x[0, 8], "one offset"),
        (lambda c, t: t.x.__setitem__(0, 1), "has no data"),
        (lambda c, t: list(t.x), "has no data"),
        (lambda c, t: 1 if t.x[0] else 0, "has no data"),
        (lambda c, t: t.x[0] == 0, "has no data"),
        (lambda c, t: t.a[0] != 1.5, "has no data"),
        (lambda c, t: t.a[0] > 0, "has no data"),
        (lambda c, t: t.x.view("float17"), "unknown dtype"),
        (lambda c, t: c.init_buffer("c", 32, "flaot"), "unknown dtype"),
        (lambda c, t: c.init_buffer(32, "c", "int8"), "name must be text"),
        (lambda c, t: c.init_buffer("c", 32.0, "int8"), "size must be an integer"),
        (lambda c, t: c.data_copy_pad(t.a, t.b, block_len=32), "from the UB to the UB"),
        (lambda c, t: c.data_copy(t.y, t.x, 8), "both in global memory"),
        (lambda c, t: c.data_copy(t.a, t.x), "either a count"),
        (lambda c, t: c.data_copy(t.a, t.x, 8, block_count=2), "either a count"),
        (lambda c, t: c.data_copy(t.a, t.x, 8, block_len=1), "either a count"),
        (lambda c, t: c.data_copy(t.a.view("int8"), t.x, 8), "elements of one size"),
        (lambda c, t: c.data_copy(t.a, t.x, 8, atomic=True), "can be atomic"),
        (lambda c, t: c.data_copy_pad(t.y, t.a, block_len=4, left=1), "out of it"),
        (lambda c, t: c.data_copy_pad(t.y, t.a, block_len=4, right=1), "out of it"),
        (lambda c, t: c.vector(t.a, t.x, count=8), "x is in global memory"),
        (lambda c, t: c.vector(t.a, t.b, 2.0, count=8), "must be a tensor or a buffer, not 2.0"),
        (lambda c, t: c.vector(t.a, t.b, count=8, repeats=2, strides=[8]), "each of the 2 operands"),
        (lambda c, t: c.vector(t.a, count=8, repeats=2, strides=8), "one number for each"),
        (lambda c, t: c.read(OTHER), "another DryRun"),
        (lambda c, t: (c.reset(), c.read(t.a)), "released by reset"),
        (lambda c, t: c.range(0, 8, 0.5), "step must be an integer"),
        (lambda c, t: t.run.uint32(0.5), "must be an integer"),
        (lambda c, t: t.run.input("z", [8], "int8"), "not in the kernel"),
        (lambda c, t: t.run.launch(print, 1), "cannot launch another"),
    ],
)
def test_a_slip_in_the_kernel(launched, body, message):
    with pytest.raises(ValueError, match=f"^test_slips.py, line {body.__code__.co_firstlineno}: .*{message}") as caught:
        launched(body)
    assert not isinstance(caught.value, Rejected)


def never_runs(core):
    yield


@pytest.mark.parametrize(
    ("host", "message"),
    [
        (lambda run: run.output("x", [8], "int8"), "already a tensor called 'x'"),
        (lambda run: (run.workspace(8, "int8"), run.workspace(8, "int8")), "Declare it once"),
        (lambda run: run.output("y", [2.5], "int8"), "whole number"),
        (lambda run: run.output("y", "8,,q", "int8"), "shape"),
        (lambda run: run.output("y", [-8], "int8"), "at least 0"),
        (lambda run: run.output("y", [8], "real"), "unknown dtype"),
        (lambda run: run.launch(print, 0), "at least 1 block"),
        (lambda run: run.launch(print, 8 / 4), "blocks must be an integer"),
        (lambda run: run.launch(None, 1), "must be a function"),
        (lambda run: run.launch(never_runs, 1), "never ran"),
        (lambda run: DryRun().launch(print, 1), "at least one input or output"),
        (lambda run: DryRun(steps=0), "at least 1"),
    ],
)
def test_a_slip_in_the_host(host, message):
    run = DryRun()
    run.input("x", [8], "int8")
    with pytest.raises(ValueError, match=f"^test_slips.py, line {host.__code__.co_firstlineno}: .*{message}"):
        host(run)


def test_a_slip_ends_a_hunt_with_its_line_said_once(launched):
    def halves(n):
        return launched(lambda core, t: core.read(t.x[n / 2]))

    with pytest.raises(ValueError, match="an offset must be an integer") as caught:
        search.hunt(halves, n=range(1, 9))
    assert str(caught.value).count("line") == 1


def test_numpy_integers_and_dtypes_are_taken():
    run = DryRun()
    y = run.output("y", np.zeros((2, 8)).shape, np.float16)
    assert run.launch(lambda core: core.write(y[np.int64(8) * core.index], np.int32(8)), np.int8(2)).ok


def test_a_kernel_that_remembers_its_last_call_is_a_slip():
    run, start = DryRun(), 0
    y = run.output("y", [40], "int8")

    def kernel(core):
        nonlocal start
        core.write(y[start], 10)
        start += 10

    with pytest.raises(ValueError, match="called again for the same core"):
        run.launch(kernel, 4)


def carries_over(n):
    run = DryRun()
    y = run.output("y", [n], "int8")

    def kernel(core):
        left = n
        for at in core.range(0, n, 64):
            core.write(y[at], min(64, left))
            left -= 64

    return run.launch(kernel, 1)


def test_a_loop_that_carries_a_value_over_is_not_blamed_on_the_kernel():
    plan = carries_over(1000)
    assert faults(plan) == set()
    assert "carry a value over" in plan.notes[0]
    with pytest.raises(ValueError, match="only when turns are skipped"):
        search.hunt(carries_over, n=range(1, 2**30), calls=300)


def test_an_assert_on_a_running_total_is_not_blamed_on_the_kernel():
    def totals(n):
        run = DryRun()
        y = run.output("y", [n], "int8")

        def kernel(core):
            done = 0
            for at in core.range(n):
                core.write(y[at])
                done += 1
            assert done == n

        return run.launch(kernel, 1)

    assert totals(100).ok and "carry a value over" in totals(100).notes[0]
    with pytest.raises(ValueError, match="only when turns are skipped"):
        search.hunt(totals, n=range(1, 2**30), calls=300)


def test_a_second_launch_says_that_the_first_is_no_part_of_it():
    run = DryRun()
    x = run.input("x", [8], "int8")
    assert not run.launch(lambda core: core.write(x, 9), 1).ok
    assert "launched before" in run.launch(lambda core: core.write(x, 8), 1).notes[0]


def test_tensors_can_still_be_told_apart_and_be_keys():
    run = DryRun()
    x, y = run.input("x", [8], "int8"), run.output("y", [8], "int8")
    assert [None, x, y].index(y) == 2
    assert {x: "in", y: "out"}[y] == "out"


def test_a_fault_is_not_lost_because_the_first_pass_used_up_an_iterator():
    run = DryRun()
    x, offsets = run.input("x", [40], "int8"), iter(range(41))

    def kernel(core):
        for at in offsets:
            core.write(x[at])

    with pytest.raises(ValueError, match="called again for the same core"):
        run.launch(kernel, 4)


def test_a_long_run_says_that_its_findings_may_come_from_a_value_that_is_carried_over():
    plan = carries_over(2**30 + 1)
    assert faults(plan) == {("gm_write_outside", "y")}
    assert "only if no core.range carries a value over" in plan.notes[0]
    assert not carries_over(2**30).notes


def test_only_the_notes_that_can_explain_a_finding_are_given():
    def notes(turns, offset, wraps):
        run = DryRun()
        x = run.input("x", [8], "int8")
        run.uint8(256 if wraps else 0)
        return " ".join(run.launch(lambda core: [core.write(x[offset]) for _ in core.range(turns)], 1).notes)

    assert "mend that first" in notes(100, offset=8, wraps=True)
    assert notes(100, offset=8, wraps=False) == ""  # every turn was followed
    assert notes(2**30, offset=0, wraps=True) == ""  # the wrap is the only finding


def test_two_findings_are_not_put_down_to_a_wrap_that_there_is_not(launched):
    plan = launched(lambda core, t: core.data_copy(t.a, t.x, 128))
    assert (len(faults(plan)), plan.notes) == (2, ())


@pytest.mark.parametrize("use", ["step", "divisor", "blocks"])
def test_a_run_that_ends_on_a_zero_names_the_wrap_that_made_it(use):
    def narrow(n):
        run = DryRun()
        run.input("x", [n], "int8")
        tile = run.uint8(n, "tile")

        def kernel(core):
            return n // tile if use == "divisor" else core.range(0, n, tile)

        return run.launch(kernel, tile if use == "blocks" else 1)

    with pytest.raises((Rejected, ZeroDivisionError), match=r"Before that, at line \d+ in the host, tile reaches 256"):
        narrow(256)
    assert str(search.hunt(narrow, n=[255, 256])).count("tile reaches 256") == 1


def test_a_wrap_in_the_kernel_is_named_too(launched):
    with pytest.raises(ZeroDivisionError, match="on core 0, the value reaches 256"):
        launched(lambda core, t: 1 // t.run.uint8(256))


def test_a_long_run_says_that_its_findings_may_come_from_a_break_in_a_skipped_turn():
    run = DryRun()
    y = run.output("y", [64], "float32")

    def kernel(core):
        for turn in core.range(10**6):
            if turn == 8:
                break
            core.write(y[8 * turn], 8)

    plan = run.launch(kernel, 1)
    assert faults(plan) == {("gm_write_outside", "y")}
    assert "break" in plan.notes[0]
