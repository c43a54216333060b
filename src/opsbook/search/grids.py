"""A sweep's rows, arranged in lines along its longest axis, and named as the command line would take them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..text.spelling import named, typed
from .rows import Row, outcome_of

_COMPARED = ("revision", "chip")
_MOST_LISTED = 6


class Axis(NamedTuple):
    """A parameter, or one dimension of a parameter that is a tuple."""

    name: str
    dimension: int | None = None

    def value_in(self, row: Row) -> Any:
        value = row.arguments.get(self.name)
        if self.dimension is None or not isinstance(value, tuple):
            return value
        return value[self.dimension] if self.dimension < len(value) else None

    def __str__(self) -> str:
        return self.name if self.dimension is None else f"{self.name}[{self.dimension}]"


def span(values: Sequence[Any], *, whole: bool = False) -> str:
    """Such as 1..256, 64..4096:64 or bf16/fp16. A long list loses its middle, unless it is wanted `whole`."""
    if len(values) > 2 and all(type(value) is int for value in values):
        step = values[1] - values[0]
        if step > 0 and all(later - earlier == step for earlier, later in pairwise(values)):
            ends = f"{values[0]}..{values[-1]}"
            return ends if step == 1 else f"{ends}:{step}"
    if len(values) > _MOST_LISTED and not whole:
        values = [*values[:2], "...", values[-1]]
    return "/".join(map(named, values))


def values_by_axis(rows: Iterable[Row], names: Sequence[str]) -> dict[Axis, list[Any]]:
    """The distinct values on each axis of these parameters, in the order in which they come."""
    by_text: dict[Axis, dict[str, Any]] = {}  # a value need not be hashable
    for row in rows:
        for name in names:
            value = row.arguments[name]
            parts: Iterable[tuple[int | None, Any]] = enumerate(value) if isinstance(value, tuple) else [(None, value)]
            for dimension, part in parts:
                by_text.setdefault(Axis(name, dimension), {})[typed(part)] = part
    return {axis: list(values.values()) for axis, values in by_text.items()}


def differ(rows: Iterable[Row]) -> bool:
    return len({outcome_of(row) for row in rows}) > 1


class Grid:
    """A line is the rows that differ only on the long axis, `along`, which is the one with the most values."""

    def __init__(self, rows: Sequence[Row], varied: Sequence[str]) -> None:
        self.rows = rows
        self.compared = [name for name in _COMPARED if name in varied]
        others = [name for name in varied if name not in _COMPARED]
        self.varied = self.compared + others
        values = values_by_axis(rows, others)
        self.along = max(values, key=lambda axis: len(values[axis]), default=Axis(""))
        self.columns = values.get(self.along, [])

    def _cells(self, row: Row, names: Iterable[str], stand_in: str) -> Iterator[str]:
        """A row's arguments as text, with `stand_in` in the place of its value on the long axis."""
        for name in names:
            value = row.arguments[name]
            if isinstance(value, tuple):
                parts = [stand_in if (name, at) == self.along else typed(part) for at, part in enumerate(value)]
                yield f"[{', '.join(parts)}]"
            elif name == self.along.name:
                yield stand_in
            else:
                yield named(value)

    def lines(self, rows: Iterable[Row], names: Sequence[str]) -> dict[tuple[str, ...], list[Row]]:
        """Each line by its cells, with * for the long axis. The lines of one revision or chip stay together."""
        sections: dict[tuple[str, ...], dict[tuple[str, ...], list[Row]]] = {}
        for row in rows:
            cells = tuple(self._cells(row, names, "*"))
            section = sections.setdefault(cells[: len(self.compared)], {})
            section.setdefault(cells, []).append(row)
        return {cells: line for section in sections.values() for cells, line in section.items()}

    def cells_of_run(self, run: Sequence[Row], names: Sequence[str]) -> list[str]:
        """The arguments of some neighbours on one line."""
        return list(self._cells(run[0], names, span([self.along.value_in(row) for row in run])))

    def groups(self, name: str) -> list[list[Row]]:
        """The rows that differ in the parameter `name` alone."""
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            rest = [row.arguments[other] for other in self.varied if other != name]
            groups.setdefault(repr(rest), []).append(row)
        return list(groups.values())
