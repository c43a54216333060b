"""Try every point of a grid."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..ops.declaration import Interface
from ..text.display import Block, Line, as_text, counted
from ..text.spelling import typed
from .grids import Grid, differ
from .rows import VERDICTS, Op, Row, Search, completed, label_of, tally
from .space import Space
from .sweep_map import map_of
from .sweep_tables import tables_of

POINT_LIMIT = 250_000


def _measures(row: Row) -> dict[str, Any]:
    """What the JSON and the CSV say of a call, besides its arguments."""
    plan = row.plan
    load = plan.load if plan else None
    return {
        "verdict": row.verdict,
        "ub_used": plan.ub_used if plan else None,
        "ub_size": plan.ub_size if plan else None,
        "cores_used": plan.cores_used if plan else None,
        "tiles": load.tiles if load else None,
        "busiest": load.busiest if load else None,
        "balance": load.balance if load else None,
        "findings": [label_of(finding) for finding in row.faults],
        "message": row.reason or " ".join(finding.message for finding in row.faults),
    }


def _csv_cell(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, tuple):
        return str(list(value))  # the brackets keep a spreadsheet from reading a shape as one number
    if isinstance(value, list):
        return as_text("; ".join(map(str, value)))
    return as_text(typed(value))


class Sweep(Search):
    """What ``sweep`` returns. It draws itself as a map, and as a table of the runs of calls that fare alike.

    Attributes:
        rows: A ``Row`` for each point, the last of the function's parameters varying fastest.
        counts: The calls, by verdict.
    """

    def __init__(self, op: Op | Interface, parameters: Mapping[str, Any], limit: int = POINT_LIMIT) -> None:
        super().__init__(op, parameters)
        self.space = Space(self.op.params, parameters)
        self.rows: list[Row] = []
        if self.space.count > limit:
            raise ValueError(
                f"the grid has {self.space.count:,} points, past the limit of {limit:,}: narrow it, or use hunt"
            )

    def _work(self) -> Iterator[float]:
        for point in self.space.root:
            self.rows.append(self._attempt(self.space.arguments(point)))
            yield len(self.rows) / self.space.count

    def _grid(self) -> Grid:
        varied = [name for name, node in self.space.nodes.items() if node.count > 1]
        return Grid(self.rows, varied)

    def _summary(self) -> Line:
        calls = counted(self.calls, "call")
        if not self.finished:
            calls += f" of {self.space.count:,}, so far"
        worst = next((verdict for verdict in VERDICTS if self.counts[verdict]), "refused")
        tone = "note" if worst == "fits" and not self.finished else VERDICTS[worst]
        return Line(f"{calls}: {tally(self.counts) or 'none'}.", self.op.name, tone)

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        yield Line(f"{self.space}.", "Tried")
        if self.rows:
            grid = self._grid()
            if drawn := map_of(grid):
                yield drawn
            yield from tables_of(grid)

    def _json(self) -> dict[str, Any]:
        grid = self._grid()
        differences = []
        for name in grid.compared:
            for rows in filter(differ, grid.groups(name)):
                sides = [{"arguments": row.arguments, "verdict": row.verdict} for row in rows]
                differences.append({"between": name, "rows": sides})
        return {
            "operator": self.op.name,
            "finished": self.finished,
            "counts": self.counts,
            "rows": [{"arguments": row.arguments} | _measures(row) for row in self.rows],
            "differences": differences,
        }

    def _csv(self) -> str:
        if not self.rows:
            return ""
        first = self.rows[0]
        # ub_size and the like can be both an argument and a measure.
        measured = [f"plan_{name}" if name in first.arguments else name for name in _measures(first)]
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow([*first.arguments, *measured])
        for row in self.rows:
            writer.writerow([_csv_cell(value) for value in [*row.arguments.values(), *_measures(row).values()]])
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
