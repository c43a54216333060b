"""A sweep's rows as a map and as tables. Where calls share a cell, or rows are left out, the worst is what shows."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from ..hardware.integers import ceil_div
from ..text.display import TONES, Block, Line, Table, counted, printable
from ..text.spelling import typed
from .rows import VERDICTS, Row, outcome_of

MAX_TABLE_ROWS = 24
_MAP_LINES, _MAP_COLUMNS, _TEXT_COLUMNS = 48, 128, 64
# A cell's character, its colour and its meaning, from the worst to the best.
_CLASSES = (
    ("X", TONES["error"], "fails"),
    ("?", TONES["warning"], "suspect"),
    ("~", "#CC79A7", "not modelled"),
    ("-", "#999999", "refused"),
    (".", "#D6ECF8", "fits, balance under 50%"),
    ("o", "#7FC2EA", "50% to 90%"),
    ("#", "#0072B2", "90% or more"),
)
Axis = tuple[str, int | None]  # a parameter, and a position if it is a tuple


def _class_of(row: Row) -> int:
    if row.verdict == "fits" and row.plan and (load := row.plan.load):
        return 4 + (load.balance >= 0.5) + (load.balance >= 0.9)
    return list(VERDICTS).index(row.verdict)


def _runs(lines: Iterable[list[Row]], alike: Callable[[Row], Hashable]) -> Iterator[list[Row]]:
    return (list(run) for line in lines for _, run in itertools.groupby(line, alike))


def _span(values: Sequence[Any]) -> str:
    """As the command line would take it."""
    if len(values) > 2 and all(type(value) is int for value in values):
        steps = {later - earlier for earlier, later in itertools.pairwise(values)}
        if len(steps) == 1 and (step := steps.pop()) > 0:
            return f"{values[0]}..{values[-1]}" + f":{step}" * (step > 1)
    return "/".join(map(typed, values if len(values) < 7 else [*values[:2], "...", values[-1]]))


def _in_groups(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    size = ceil_div(len(items), most)
    return [items[start : start + size] for start in range(0, len(items), size)]


@dataclass(frozen=True)
class _Map:
    labels: Sequence[str]
    cells: Sequence[Sequence[int]]
    axis: str
    columns: Sequence[Any]

    def _merged(self, width: int) -> Iterator[tuple[str, list[int]]]:
        for group in _in_groups(list(zip(self.labels, self.cells, strict=True)), _MAP_LINES):
            worst = [min(column) for column in zip(*(cells for _, cells in group), strict=True)]
            yield group[0][0] + " ..." * (len(group) > 1), [min(part) for part in _in_groups(worst, width)]

    def _caption(self, width: int) -> str:
        each = ceil_div(len(self.columns), width) * ceil_div(len(self.cells), _MAP_LINES)
        return f"Left to right, {self.axis} {_span(self.columns)}" + f"; a cell is the worst of {each:,} calls" * (
            each > 1
        )

    def _key(self) -> list[tuple[str, str, str]]:
        used = {cell for cells in self.cells for cell in cells}
        return [entry for number, entry in enumerate(_CLASSES) if number in used or (number > 3 and max(used) > 3)]

    def text(self) -> str:
        lines = list(self._merged(_TEXT_COLUMNS))
        width = max(len(label) for label, _ in lines)
        drawn = [f"{label:>{width}}  {''.join(_CLASSES[cell][0] for cell in cells)}" for label, cells in lines]
        key = "   ".join(f"{mark} {meaning}" for mark, _, meaning in self._key())
        return printable("\n".join([f"\n{self._caption(_TEXT_COLUMNS)}:", *drawn, key]))

    def html(self) -> str:
        lines, parts = list(self._merged(_MAP_COLUMNS)), []
        height = 22 if len(lines) <= 8 else 13
        for label, cells in lines:
            runs = [(cell, len(list(run))) for cell, run in itertools.groupby(cells)]
            bar = "".join(
                f'<i title="{_CLASSES[cell][2]}" style="flex:{count};background:{_CLASSES[cell][1]}"></i>'
                for cell, count in runs
            )
            parts.append(f'<span>{escape(label)}</span><span style="display:flex;min-height:{height}px">{bar}</span>')
        ticks = (self.columns[at] for at in dict.fromkeys((0, len(self.columns) // 2, len(self.columns) - 1)))
        ends = "".join(f"<span>{escape(typed(tick))}</span>" for tick in ticks)
        parts.append(f'<span></span><span style="display:flex;justify-content:space-between">{ends}</span>')
        key = " ".join(
            f'<span style="white-space:nowrap;margin-right:8px"><b style="color:{colour}">&#9632;</b> {meaning}</span>'
            for _, colour, meaning in self._key()
        )
        grid = "display:grid;grid-template-columns:fit-content(45%) 1fr;gap:1px 8px;font-size:11px;line-height:13px"
        return (
            f'<div style="margin:10px 0 3px">{escape(self._caption(_MAP_COLUMNS))}:</div>'
            f'<div role="img" aria-label="Map of verdicts" style="{grid}">{"".join(parts)}</div><div>{key}</div>'
        )


class Grid:
    """Rows in lines, along the axis that has the most values."""

    def __init__(self, rows: Sequence[Row], varied: Sequence[str], compared: Sequence[str]) -> None:
        self.rows, self.compared = rows, compared
        self.varied = [*compared, *(name for name in varied if name not in compared)]
        values: dict[Axis, dict[str, Any]] = {}
        for row in rows:
            for name in self.varied[len(compared) :]:
                value = row.arguments[name]
                for position, part in enumerate(value) if isinstance(value, tuple) else [(None, value)]:
                    values.setdefault((name, position), {})[typed(part)] = part
        self.along: Axis = max(values, key=lambda axis: len(values[axis]), default=("", None))
        self.columns = list(values.get(self.along, {}).values())

    def _at(self, row: Row) -> Any:
        value = row.arguments.get(self.along[0])
        return (
            value
            if self.along[1] is None or not isinstance(value, tuple)
            else value[self.along[1] :][:1] and value[self.along[1]]
        )

    def _cells(self, row: Row, names: Iterable[str], along: str) -> tuple[str, ...]:
        """A row's arguments, with `along` in the place of the long axis."""
        cells = []
        for name in names:
            value, long = row.arguments[name], name == self.along[0]
            if isinstance(value, tuple):
                parts = [along if long and at == self.along[1] else typed(part) for at, part in enumerate(value)]
                cells.append(f"[{', '.join(parts)}]")
            else:
                cells.append(along if long else getattr(value, "__name__", None) or typed(value))
        return tuple(cells)

    def _lines(self, rows: Iterable[Row], names: Sequence[str]) -> dict[tuple[str, ...], list[Row]]:
        lines: dict[tuple[str, ...], list[Row]] = {}
        for row in rows:
            lines.setdefault(self._cells(row, names, "*"), []).append(row)
        first = {key[: len(self.compared)]: at for at, key in reversed(list(enumerate(lines)))}
        return dict(sorted(lines.items(), key=lambda line: first[line[0][: len(self.compared)]]))

    def _named(self, run: Sequence[Row], names: Sequence[str]) -> tuple[str, ...]:
        return self._cells(run[0], names, _span([self._at(row) for row in run]))

    def _groups(self, name: str) -> list[list[Row]]:
        """The rows that differ in `name` alone."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            groups.setdefault(repr([row.arguments[at] for at in self.varied if at != name]), []).append(row)
        return list(groups.values())

    def differing(self, name: str) -> list[list[Row]]:
        return [rows for rows in self._groups(name) if len(set(map(outcome_of, rows))) > 1]

    def _differences(self, name: str) -> Iterator[Block]:
        groups, others = self._groups(name), [other for other in self.varied if other != name]
        sides = [typed(row.arguments[name]) for row in groups[0]]
        outcomes = {id(rows[0]): tuple(map(outcome_of, rows)) for rows in groups if len(rows) == len(sides)}
        same = [rows for rows in groups if len(set(outcomes.get(id(rows[0]), ()))) == 1]
        retiled = sum(len({str(row.plan and row.plan.fields) for row in rows}) > 1 for rows in same)
        text = f"the verdict differs at {len(outcomes) - len(same):,} of {counted(len(outcomes), 'point')}"
        text += f"; at {retiled:,} more, only the fields do" * (retiled > 0)
        yield Line(f"{text}.", " against ".join(sides), "warning" if len(same) < len(outcomes) else "note")
        lines = self._lines((rows[0] for rows in groups if id(rows[0]) in outcomes), others)
        runs = _runs(lines.values(), lambda row: outcomes[id(row)])
        table = [(*self._named(run, others), *said) for run in runs if len(set(said := outcomes[id(run[0])])) > 1]
        if table:
            yield Table([*others, *sides], table[:MAX_TABLE_ROWS])
        if len(table) > MAX_TABLE_ROWS:
            yield Line(f"{len(table) - MAX_TABLE_ROWS:,} more runs differ; --json has them all.")

    def _table(self, lines: Iterable[list[Row]]) -> Iterator[Block]:
        runs = list(_runs(lines, lambda row: (_class_of(row), outcome_of(row))))
        # One run of each outcome comes first, so that no kind of failure is among those left out.
        firsts = {id(run) for run in {outcome_of(run[0]): run for run in reversed(runs)}.values()}
        ranked = sorted(runs, key=lambda run: (id(run) not in firsts, _class_of(run[0])))
        kept, table = {id(run) for run in ranked[:MAX_TABLE_ROWS]}, []
        for run in (run for run in runs if id(run) in kept):
            loads = sorted(row.plan.load.balance for row in run if row.plan and row.plan.load)
            balance = " to ".join(dict.fromkeys(f"{value:.0%}" for value in loads[:1] + loads[-1:])) or None
            table.append((*self._named(run, self.varied), len(run), balance, outcome_of(run[0])))
        yield Table([*self.varied, "calls", "balance", "verdict"], table)
        if len(runs) > len(table):
            yield Line(f"The worst of {len(runs):,} runs; --csv and --json have every row.")

    def blocks(self) -> Iterator[Block]:
        lines = self._lines(self.rows, self.varied)
        if len(self.columns) > 4 and all([self._at(row) for row in line] == self.columns for line in lines.values()):
            name, position = self.along
            labels = [" ".join(cell for cell in key if cell != "*") for key in lines]
            cells = [[_class_of(row) for row in line] for line in lines.values()]
            yield _Map(labels, cells, name if position is None else f"{name}[{position}]", self.columns)
        for name in self.compared:
            yield from self._differences(name)
        yield from (
            self._table(lines.values())
            if not (self.compared and len(self.rows) > MAX_TABLE_ROWS and any(map(self.differing, self.compared)))
            else ()
        )
        # A refusal's message holds its own shape, so a few stand for the rest.
        reasons = list(dict.fromkeys((row.verdict, row.reason) for row in self.rows if row.reason))
        for verdict, reason in reasons[:3]:
            yield Line(reason, verdict.replace("_", " "), "note")
