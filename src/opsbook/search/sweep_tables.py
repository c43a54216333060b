"""A sweep as tables of runs. A run is the neighbouring calls on one line that fare alike.

A long table keeps its worst runs, and says which calls it leaves out.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ..hardware.buffers import Finding
from ..text.display import Block, Line, Table, counted
from ..text.spelling import typed
from .grids import Grid, differ, span, values_by_axis
from .rows import VERDICTS, Row, in_words, label_of, outcome_of
from .sweep_map import balance_of, grade_of

MAX_TABLE_ROWS = 24
_MOST_REASONS = 3

Run = list[Row]


def _balances(rows: Sequence[Row]) -> list[float]:
    return [balance for balance in map(balance_of, rows) if balance is not None]


def _balance_text(rows: Sequence[Row]) -> str | None:
    balances = _balances(rows)
    if not balances:
        return None
    least, most = f"{min(balances):.0%}", f"{max(balances):.0%}"
    return least if least == most else f"{least} to {most}"


def _worst_first(run: Run) -> tuple[float, ...]:
    """By verdict, then by the bytes that a fault goes too far, then by balance. Longer runs win a tie."""
    excess = max((fault.excess or 0 for row in run for fault in row.faults), default=0)
    return grade_of(run[0]).rank, -excess, min(_balances(run), default=1), -len(run)


def _worst_runs(runs: Sequence[Run]) -> set[int]:
    """The positions of the runs to show. Each outcome's worst comes first, so that no kind of failure is lost."""
    ranked = sorted(range(len(runs)), key=lambda position: _worst_first(runs[position]))
    worst_by_outcome: dict[str, int] = {}
    for position in ranked:
        worst_by_outcome.setdefault(outcome_of(runs[position][0]), position)
    in_order = list(dict.fromkeys([*worst_by_outcome.values(), *ranked]))
    return set(in_order[:MAX_TABLE_ROWS])


def _left_out(grid: Grid, rows: Sequence[Row]) -> Iterator[Block]:
    """For each verdict but "fits", the values that these rows have. Only the long axis is ever cut short."""
    for verdict, tone in VERDICTS.items():
        alike = [row for row in rows if row.verdict == verdict]
        if not alike or verdict == "fits":
            continue
        values = values_by_axis(alike, grid.varied)
        where = "; ".join(f"{axis} {span(values[axis], whole=axis != grid.along)}" for axis in values)
        yield Line(f"{counted(len(alike), 'call')}, among {where}.", f"Left out, {in_words(verdict)}", tone)


def _runs(grid: Grid, wanted: Callable[[Row], bool]) -> list[Run]:
    runs = []
    for line in grid.lines(grid.rows, grid.varied).values():
        for _, alike in groupby(line, lambda row: (wanted(row), grade_of(row), outcome_of(row))):
            runs.append(list(alike))
    return [run for run in runs if wanted(run[0])]


def _table_of_runs(grid: Grid, runs: Sequence[Run]) -> Iterator[Block]:
    shown = _worst_runs(runs)
    table, hidden = [], []
    for position, run in enumerate(runs):
        if position in shown:
            table.append([*grid.cells_of_run(run, grid.varied), len(run), _balance_text(run), outcome_of(run[0])])
        else:
            hidden += run
    yield Table([*grid.varied, "calls", "balance", "verdict"], table)
    if hidden:
        yield Line(f"These are the worst {len(table)} of {len(runs):,} runs; --csv and --json have every call.")
        yield from _left_out(grid, hidden)


def _comparison(sides: Sequence[str], points: Sequence[list[Row]]) -> Line:
    same = [rows for rows in points if not differ(rows)]
    text = f"the verdict differs at {len(points) - len(same):,} of {counted(len(points), 'point')}"
    retiled = sum(len({str(row.plan and row.plan.fields) for row in rows}) > 1 for rows in same)
    if retiled:
        text += f"; at {retiled:,} more, only the tiling's fields differ"
    return Line(f"{text}.", " against ".join(sides), "warning" if len(same) < len(points) else "note")


def _differences(grid: Grid, name: str) -> Iterator[Block]:
    """Where the verdict changes with the parameter `name`. A point is the rows that differ in that alone."""
    groups = grid.groups(name)
    sides = [typed(row.arguments[name]) for row in groups[0]]
    points = [rows for rows in groups if len(rows) == len(sides)]  # a sweep that was stopped lacks some sides
    yield _comparison(sides, points)

    # A point's first row stands for it on a line.
    others = [other for other in grid.varied if other != name]
    point_of = {id(rows[0]): rows for rows in points}
    runs: list[Run] = []
    for line in grid.lines([rows[0] for rows in points], others).values():
        for outcomes, run in groupby(line, lambda row: [outcome_of(side) for side in point_of[id(row)]]):
            if len(set(outcomes)) > 1:
                runs.append(list(run))
    table = []
    for shown in runs[:MAX_TABLE_ROWS]:
        table.append([*grid.cells_of_run(shown, others), *map(outcome_of, point_of[id(shown[0])])])
    if table:
        yield Table([*others, *sides], table)
    if later := runs[MAX_TABLE_ROWS:]:
        yield Line(f"These are the first {len(table)} of {len(runs):,} runs that differ; --json has them all.")
        yield from _left_out(grid, [side for run in later for row in run for side in point_of[id(row)]])


def _reasons(rows: Sequence[Row]) -> Iterator[Block]:
    """Why calls have no plan, or only part of one. Messages that differ only in their numbers count as one."""
    kinds: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row.reason:
            kinds.setdefault((row.verdict, re.sub(r"\d[\d,]*", "", row.reason)), row)
    for verdict, tone in VERDICTS.items():
        examples = [row for row in kinds.values() if row.verdict == verdict]
        label = in_words(verdict)
        for row in examples[:_MOST_REASONS]:
            yield Line(row.reason, label, tone)
        if more := len(examples[_MOST_REASONS:]):
            yield Line(f"{counted(more, 'more reason')}; --csv and --json have them all.", label, tone)


def _crashes(rows: Sequence[Row]) -> Iterator[Block]:
    """Each way in which a reader's function crashed, with its line. Such a call has no plan to open."""
    first_of_each: dict[str, Finding] = {}
    for row in rows:
        if row.crash:
            first_of_each.setdefault(label_of(row.crash), row.crash)
    for crash in first_of_each.values():
        yield from crash._blocks(crash.code)


def tables_of(grid: Grid) -> Iterator[Block]:
    differing: set[int] = set()  # the id of each row at a point whose sides differ
    for name in grid.compared:
        yield from _differences(grid, name)
        for rows in filter(differ, grid.groups(name)):
            differing.update(map(id, rows))
    if not differing or len(grid.rows) <= MAX_TABLE_ROWS:
        yield from _table_of_runs(grid, _runs(grid, lambda row: True))
    elif on_all_sides := _runs(grid, lambda row: row.verdict != "fits" and id(row) not in differing):
        yield Line("These calls have the same verdict on every side, and do not simply fit:")
        yield from _table_of_runs(grid, on_all_sides)
    yield from _crashes(grid.rows)
    yield from _reasons(grid.rows)
