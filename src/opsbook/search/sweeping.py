"""Try every point of a grid."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..ops.declaration import Interface
from ..text.display import Block, Line, counted
from ..text.spelling import typed
from .grids import Grid
from .rows import VERDICTS, Op, Row, Search, completed, label_of, tally
from .space import Space

POINT_LIMIT = 250_000
_COMPARED = ("revision", "chip")


def _measures(row: Row) -> dict[str, Any]:
    plan, load = row.plan, row.plan.load if row.plan else None
    return {
        "verdict": row.verdict,
        **{name: getattr(plan, name, None) for name in ("ub_used", "ub_size", "cores_used")},
        **{name: getattr(load, name, None) for name in ("tiles", "busiest", "balance")},
        "findings": [label_of(finding) for finding in row.faults],
        "message": row.reason or " ".join(finding.message for finding in row.faults),
    }


def _cell(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    # Brackets keep a spreadsheet from reading a shape as one number, and the quote from reading text as a formula.
    text = (
        str(list(value))
        if isinstance(value, tuple)
        else "; ".join(map(str, value))
        if isinstance(value, list)
        else typed(value)
    )
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


class Sweep(Search):
    """What ``sweep`` returns. It draws itself as a map, and as a table of the runs of calls that fare alike.

    Attributes:
        rows: A ``Row`` for each point, the last of the function's parameters varying fastest.
        counts: The calls, by verdict.
    """

    def __init__(self, op: Op | Interface, parameters: Mapping[str, Any], limit: int = POINT_LIMIT) -> None:
        super().__init__(op, parameters)
        self.space, self.rows = Space(self.op.params, parameters), list[Row]()
        if self.space.count > limit:
            raise ValueError(
                f"the grid has {self.space.count:,} points, past the limit of {limit:,}: narrow it, or use hunt"
            )

    def _work(self) -> Iterator[float]:
        for point in self.space.root.points():
            self.rows.append(self._attempt(self.space.arguments(point)))
            yield len(self.rows) / self.space.count

    def _grid(self) -> Grid:
        varied = [name for name, node in self.space.nodes.items() if node.count > 1]
        return Grid(self.rows, varied, [name for name in _COMPARED if name in varied])

    def _summary(self) -> Line:
        calls = counted(self.calls, "call") + ("" if self.finished else f" of {self.space.count:,}, so far")
        worst = next((name for name, count in self.counts.items() if count), "refused")
        return Line(f"{calls}: {tally(self.counts) or 'none'}.", self.op.name, VERDICTS[worst])

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        yield Line(f"{self.space}.", "Tried")
        yield from self._grid().blocks() if self.rows else ()

    def _json(self) -> dict[str, Any]:
        grid = self._grid()
        return {
            "operator": self.op.name,
            "finished": self.finished,
            "counts": self.counts,
            "rows": [{"arguments": row.arguments} | _measures(row) for row in self.rows],
            "differences": [
                {"between": name, "rows": [{"arguments": row.arguments, "verdict": row.verdict} for row in rows]}
                for name in grid.compared
                for rows in grid.differing(name)
            ],
        }

    def _csv(self) -> str:
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        for number, row in enumerate(self.rows):
            measures = _measures(row)
            if not number:  # ub_size and the like can be both an argument and a measure
                writer.writerow([*row.arguments, *(f"plan_{at}" if at in row.arguments else at for at in measures)])
            writer.writerow(map(_cell, [*row.arguments.values(), *measures.values()]))
        return out.getvalue()

    def __repr__(self) -> str:
        return f"<Sweep {self._summary().text()}>"


def sweep(op: Op, **parameters: Any) -> Sweep:
    """Try every point of a grid of up to 250,000.

    A list or a range is an axis of the grid. A shape is a tuple whose dimensions may be lists or ranges, or a list of
    such tuples: ``shape=(range(1, 257), [7168, 28672])``. With several values of ``revision`` or ``chip``, the result
    also shows where their verdicts differ.
    """
    return completed(Sweep(op, parameters))
