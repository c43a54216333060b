"""Tell a row whose cells have moved. A stray comma or quote can leave one that reads well, as another call."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from ..text.errors import quoted
from .case import Case, operators_by_api
from .sheets import Record

# The kinds of cell, by how they begin. The first that matches is a cell's kind.
_KINDS = {
    "anything": re.compile(r"None$|['\"]?ELEWISE|[\s()\[\],]*$"),
    "dict": re.compile(r"\{"),
    "names": re.compile(r"[\s(\[]*['\"]"),
    "numbers": re.compile(r"[(\[][\s(\[]*[-+.0-9]"),
    "number": re.compile(r"[-+.0-9][-+.0-9eE,; ]*$"),
    "chip": re.compile(r"(?i)-?ascend ?[0-9]\w*$"),
    "text": re.compile(r"[^(\[]*$"),
}

Columns = Mapping[str, Collection[str]]  # by column, the kinds of cell that it can hold


@lru_cache(4096)
def _kind_of(cell: str) -> str:
    if cell in operators_by_api():
        return "operator"
    return next((kind for kind, start in _KINDS.items() if start.match(cell)), "anything")


def _cell_out_of_place(record: Record, columns: Columns) -> str | None:
    for column, kinds in columns.items():
        cell = record.get(column)
        if cell and _kind_of(cell) != "anything" and _kind_of(cell) not in kinds:
            return f"{column} holds {quoted(cell)}, which does not belong in that column"
    return None


def _parted_chips(record: Record) -> str | None:
    """A comma between two chips, with no quotes around them, leaves the second in the next column."""
    for first, second in pairwise(record.cells.values()):
        if _kind_of(first) == _kind_of(second) == "chip":
            return f"{first} and {second} are in two columns"
    return None


def _why_misread(case: Case, record: Record, columns: Columns) -> str | None:
    ours = [cell for cell in record.cells.values() if cell in operators_by_api()]
    if record.length == record.header_length:
        # A spreadsheet evens out the rows, so one of ours may have moved all the same.
        return case.error or (_cell_out_of_place(record, columns) if ours else None)
    if ours and case.api not in ours:
        cause: str | None = f"{ours[0]} is not in the operator's column"
    else:
        cause = case.error or _cell_out_of_place(record, columns) or _parted_chips(record)
    if cause is None:
        return None
    lengths = f"it has {record.length} cells where the header has {record.header_length}"
    advice = "quote a cell that has commas" if record.length > record.header_length else "a cell may be missing"
    return f"{cause}; {lengths}: {advice}"


def unless_misread(case: Case, record: Record, columns: Columns) -> Case:
    """The case that was read from `record` or, if its cells are not where the header says, a bad row."""
    error = record.fault or _why_misread(case, record, columns)
    if error is None:
        return case
    return replace(case, error=error, arguments=None, skipped=None, warning="")
