"""Rows under a header, as a spreadsheet may have saved them, and how a CSV text gives them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from ..text.errors import quoted
from .case import operators_by_api

MAX_BYTES = 256 * 2**20
MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_TELLING_COLUMNS = {"opname", "apiname", "opparam", "testcasename"}
NO_HEADER = (
    f"none of its first {MAX_TITLE_LINES} lines is a header: a TTK list has the column op_name or api_name, "
    "an ATB list has OpName, and an ATK list is a JSON array"
)


class Line(NamedTuple):
    number: int
    cells: Sequence[str]
    fault: str = ""


class Record(NamedTuple):
    """A row under a header. Its cells are stripped."""

    row: int
    line: int
    cells: dict[str, str]  # by `key_of` their columns
    length: int  # how many cells it has, empty ones included
    header_length: int
    fault: str

    def get(self, column: str) -> str:
        return self.cells.get(key_of(column), "")


@lru_cache(256)
def key_of(column: str) -> str:
    return re.sub(r"[\s_\ufeff]", "", column).lower()


def _has_literal(cells: Sequence[str]) -> bool:
    """Every case has a shape or a parameter in brackets, and no column's name begins with one."""
    return any(cell.lstrip().startswith(("(", "[", "{")) for cell in cells)


def is_header(cells: Sequence[str]) -> bool:
    keys = {key_of(cell) for cell in cells} - {""}
    return len(keys) > 1 and bool(keys & _TELLING_COLUMNS)


def _is_our_case(cells: Sequence[str]) -> bool:
    return _has_literal(cells) and any(cell.strip() in operators_by_api() for cell in cells)


def _swallowed_case(cells: Sequence[str]) -> str:
    """Two stray quotes make one cell of all that lies between them. This is the line of a case so taken, if any."""
    for cell in cells:
        for text in cell.split("\n")[1:]:
            if _is_our_case(re.split(f"[{_DELIMITERS}]", text)):
                return text
    return ""


def _find_header(lines: Iterator[Line]) -> Line:
    stray = None
    for line in islice(lines, MAX_TITLE_LINES):
        if _is_our_case(line.cells):
            stray = stray or line
        elif is_header(line.cells):
            if stray:  # as after sorting a sheet with its header
                raise ValueError(f"line {stray.number} is a case, but the header is below it, on line {line.number}")
            return line
    raise ValueError(NO_HEADER)


class Sheet:
    """Iterating gives its records, once."""

    def __init__(self, lines: Iterator[Line], length: int, *, ragged: bool = True) -> None:
        """`ragged` is whether the number of cells in a line means anything. In a workbook it does not."""
        self._lines, self.length, self._ragged = lines, length, ragged
        header = _find_header(lines).cells
        self._header_length = len(header)
        self._keys = [key_of(cell) for cell in header]
        while not self._keys[-1]:
            self._keys.pop()

    def has(self, column: str) -> bool:
        return key_of(column) in self._keys

    def require(self, kind: str, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        if missing := [column for column in needed if not self.has(column)]:
            raise ValueError(f"the header of this {kind} list lacks {', '.join(missing)}")
        if twice := [column for column in (*needed, *optional) if self._keys.count(key_of(column)) > 1]:
            raise ValueError(f"the header has the column {twice[0]} twice: keep one")

    def _repeats_header(self, line: Line) -> bool:
        """Lists that were joined into one file each bring their header."""
        if _has_literal(line.cells) or not is_header(line.cells):
            return False
        if [key_of(cell) for cell in line.cells[: len(self._keys)]] != self._keys:
            raise ValueError(f"line {line.number} is a second header, with other columns: put each list in a file")
        return True

    def _record(self, row: int, line: Line, cells: list[str]) -> Record:
        fault = line.fault
        if not fault and (extra := [cell for cell in cells[len(self._keys) :] if cell]):
            fault = f"it has more cells than the header, from {quoted(extra[0])} on: quote a cell that has commas"
        if not fault and (taken := _swallowed_case(line.cells)):
            fault = f'a stray quote (") has taken another row into one of its cells: {quoted(taken)}'
        length = len(cells) if self._ragged else self._header_length
        return Record(row, line.number, dict(zip(self._keys, cells, strict=False)), length, self._header_length, fault)

    def __iter__(self) -> Iterator[Record]:
        row = 0
        for line in self._lines:
            cells = [cell.strip() for cell in line.cells]
            is_empty = not line.fault and not any(cells)
            is_blank_line = is_empty and len(cells) <= 1  # which, unlike a row of commas, takes no row number
            if is_blank_line or self._repeats_header(line):
                continue
            row += 1
            if not is_empty:
                yield self._record(row, line, cells)


def _reader(lines: Any, delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _cells_of(line: str, delimiter: str) -> tuple[list[str], bool]:
    """The cells of one line, and whether it ends inside quotes."""
    reader = _reader([line[: csv.field_size_limit()], ""], delimiter)
    cells = next(reader)
    return cells, reader.line_num > 1


def _csv_lines(lines: list[str], delimiter: str) -> Iterator[Line]:
    """A quote that is never closed spoils its own line, and not the lines that it would swallow."""
    at = 0
    # A quote that opens before this line is known not to close well. Looking again would take quadratic time.
    hopeless_before = 0
    while at < len(lines):
        cells, is_open = _cells_of(lines[at], delimiter)
        fault, taken = "", 1
        if len(lines[at]) > csv.field_size_limit():
            fault = "a cell is too long"
        elif is_open:
            fault = 'a quote (") is never closed'
            if at >= hopeless_before:
                reader = _reader(map(lines.__getitem__, range(at, len(lines))), delimiter, strict=True)
                try:
                    cells, fault, taken = next(reader), "", reader.line_num
                except csv.Error:
                    hopeless_before = at + reader.line_num - 1
        yield Line(at + 1, cells, fault)
        at += taken


def csv_sheet(text: str) -> Sheet:
    """The separator is the one that makes a header of some line."""
    lines = io.StringIO(text.replace("\0", "\ufffd"), newline="").readlines()  # Python 3.10's csv refuses a NUL
    for line in lines[:MAX_TITLE_LINES]:
        for delimiter in _DELIMITERS:
            cells, _ = _cells_of(line, delimiter)
            if is_header(cells):
                return Sheet(_csv_lines(lines, delimiter), len(lines))
    raise ValueError(NO_HEADER)
