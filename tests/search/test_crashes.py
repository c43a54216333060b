"""A bug in a reader's host is a finding of every search. Only their own `Rejected` is a refusal."""

import json

import pytest

from opsbook import Buffer, DryRun, Plan, Rejected, search
from opsbook.cli import main


def host(n: int, bug: str):
    tile = 1000 // n  # 0 from 1,001 on
    assert bug != "assert" or tile, "no room for a row"
    if bug == "divide":
        tile = n // tile
    size = 1000 - n if bug == "negative" else 32
    limits = {"offset": (n, "uint64")}
    return Plan.of([Buffer("x", size)], view=[n], tile=[tile if bug == "tile" else 1], limits=limits)


FIRST = host.__code__.co_firstlineno


@pytest.mark.parametrize(
    ("bug", "code", "line", "words", "raised"),
    [
        ("assert", "failed_assert", 2, "AssertionError: no room for a row.", AssertionError),
        ("divide", "division_by_zero", 4, "ZeroDivisionError", ZeroDivisionError),
        ("negative", "impossible_size", 7, "the size of buffer 'x' must be at least 0, not -1.", Rejected),
        ("tile", "impossible_size", 7, "must not be empty", Rejected),
    ],
)
def test_a_crash_is_an_error_with_its_line_and_is_shrunk(bug, code, line, words, raised):
    with pytest.raises(raised):
        host(1001, bug)
    found = search.hunt(host, n=range(1, 2**40), bug=bug, calls=1500)
    (failure,) = found.failures
    assert (failure.arguments["n"], failure.plan, failure.verdict, found.counts["refused"]) == (1001, None, "fails", 0)
    assert (failure.finding.code, failure.finding.severity) == (code, "error")
    assert failure.finding.message.startswith(f"test_crashes.py, line {FIRST + line}: ")
    assert words in failure.finding.message
    assert f"line {FIRST + line}" in str(found) and f"line {FIRST + line}" in found._repr_html_()
    swept = search.sweep(host, n=range(995, 1005), bug=bug)
    assert swept.counts["fails"] == 4 and code in str(swept) and code in swept._repr_html_()


def test_the_command_line_exits_1_and_its_command_shows_the_crash(capsys):
    assert main(["hunt", f"{__file__}:host", "--n", "1..2000", "--bug", "tile", "--json"]) == 1
    (failure,) = json.loads(capsys.readouterr().out)["failures"]
    assert (failure["arguments"]["n"], failure["view"]) == (1001, None)
    assert main(["tile", f"{__file__}:host", "--n", "1001", "--bug", "tile"]) == 2
    assert f"line {FIRST + 7}" in capsys.readouterr().err


def test_crashes_on_two_lines_are_two_findings():
    def two(n):
        tile = 8 // (n - 3)
        return Plan.of([Buffer("x", 32)], view=[n], tile=[abs(tile // (n - 5)) + 1])

    assert [failure.arguments["n"] for failure in search.hunt(two, n=range(1, 9)).failures] == [3, 5]


def test_a_dry_run_of_no_blocks_or_of_a_loop_that_cannot_end_is_the_hosts_bug():
    def launch(blocks, step):
        run = DryRun()
        run.input("x", [8], "int8")
        return run.launch(lambda core: core.range(0, 8, step), blocks)

    rows = search.sweep(launch, blocks=[0, 1], step=[0, 1]).rows
    assert [[found.code for found in row.faults] for row in rows] == [["impossible_size"]] * 3 + [[]]
    assert rows[0].faults[0].message.count("line") == 1


@pytest.mark.parametrize(
    "slip",
    [
        lambda n: Plan.of([Buffer("x", n / 3)], view=[n], tile=[1]),
        lambda n: Plan.of([Buffer("x", 32)], view=[n], tile=[1, 1]),
        lambda n: Plan.of([Buffer("x", 32)], view=[n], tile=[1], limits={"n": (n, "unit32")}),
    ],
)
def test_a_slip_in_the_description_is_no_refusal(slip):
    with pytest.raises(ValueError, match=r"failed on \{'n': 1\}: line \d+"):
        search.sweep(slip, n=range(1, 9))


def rare(n, colour, wide):
    overrun = n % 97 == 5 and wide
    return Plan.of([Buffer("x", 32, touched=32 + overrun)], view=[n], tile=[1])


def test_seen_only_with_names_no_coincidence():
    ranges = {"n": range(1, 2**30), "colour": ["red", "green", "blue", "grey"], "wide": [False, True]}
    failures = [row for seed in range(30) for row in search.hunt(rare, **ranges, calls=150, seed=seed).failures]
    assert len(failures) > 10
    assert not any("colour" in failure.settings for failure in failures)
    assert search.hunt(rare, **ranges, calls=4000).failures[0].settings == {"wide": ["true"]}


def test_seen_only_with_lists_numbers_in_their_order():
    def some(n):
        return rare(5, "", n > 5)

    assert search.hunt(some, n=[100, 12, 8, 1]).failures[0].settings == {"n": ["8", "12", "100"]}
