"""The rows of a CSV text or a workbook, as a spreadsheet may have saved them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..text.errors import quoted

MAX_BYTES = 256 * 2**20
MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_TELLING_COLUMNS = {"opname", "apiname", "opparam", "testcasename"}
_TELLING_CELLS = {"op_name", "api_name", "opname", "op name", "api name"}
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
    fault: str

    def get(self, column: str) -> str:
        return self.cells.get(key_of(column), "")


@lru_cache(256)
def key_of(column: str) -> str:
    return re.sub(r"[\s_\ufeff]", "", column).lower()


def _is_header(cells: Sequence[str]) -> bool:
    keys = {key_of(cell) for cell in cells} - {""}
    return len(keys) > 1 and bool(keys & _TELLING_COLUMNS)


class Sheet:
    """Iterating gives its records, once."""

    def __init__(self, lines: Iterator[Line], length: int) -> None:
        self._lines, self.length = lines, length
        header = next((line for line in islice(lines, MAX_TITLE_LINES) if _is_header(line.cells)), None)
        if header is None:
            raise ValueError(NO_HEADER)
        self._keys = [key_of(cell) for cell in header.cells]
        while not self._keys[-1]:
            self._keys.pop()

    def has(self, column: str) -> bool:
        return key_of(column) in self._keys

    def require(self, kind: str, needed: Sequence[str], optional: Sequence[str] = ()) -> None:
        if missing := [column for column in needed if not self.has(column)]:
            raise ValueError(f"the header of this {kind} list lacks {', '.join(missing)}")
        if twice := [column for column in (*needed, *optional) if self._keys.count(key_of(column)) > 1]:
            raise ValueError(f"the header has the column {twice[0]} twice: keep one")

    def __iter__(self) -> Iterator[Record]:
        row = 0
        for number, raw, fault in self._lines:
            cells = list(map(str.strip, raw))
            if not fault and len(cells) <= 1 and not any(cells):
                continue
            if not _TELLING_CELLS.isdisjoint(map(str.lower, cells)) and _is_header(cells):  # lists that were joined
                if [key_of(cell) for cell in cells[: len(self._keys)]] != self._keys:
                    raise ValueError(f"line {number} is a second header, with other columns: put each list in a file")
                continue
            row += 1
            if not fault and (extra := [cell for cell in cells[len(self._keys) :] if cell]):
                fault = f"it has more cells than the header, from {quoted(extra[0])} on: quote a cell that has commas"
            if fault or any(cells):
                yield Record(row, number, dict(zip(self._keys, cells, strict=False)), fault)


def _cells(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _csv_lines(lines: list[str], delimiter: str, start: int) -> Iterator[Line]:
    """A quote that is never closed spoils its own line, and not the lines that it would swallow."""
    while start < len(lines):
        base = start
        reader = _cells((lines[at] for at in range(base, len(lines))), delimiter)
        try:
            for cells in reader:
                if base + reader.line_num > start + 1:
                    next(_cells(lines[start : base + reader.line_num], delimiter, strict=True))
                yield Line(start + 1, cells)
                start = base + reader.line_num
        except csv.Error:
            cells = next(_cells([lines[start][: csv.field_size_limit()]], delimiter))
            too_long = len(lines[start]) > csv.field_size_limit()
            yield Line(start + 1, cells, "a cell is too long" if too_long else 'a quote (") is never closed')
            start += 1


def csv_sheet(text: str) -> Sheet:
    """The separator is the one that makes a header of some line."""
    lines = io.StringIO(text.replace("\0", "\ufffd"), newline="").readlines()  # Python 3.10's csv refuses a NUL
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            if _is_header(next(_cells([line[: csv.field_size_limit()]], delimiter))):
                return Sheet(_csv_lines(lines, delimiter, start), len(lines))
    raise ValueError(NO_HEADER)


def _openpyxl() -> Any:
    try:
        import openpyxl
    except ImportError:
        raise ValueError("an .xlsx file needs openpyxl: install opsbook[cases]") from None
    return openpyxl


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets whatever its parsers raise through
        raise ValueError(f"it is not an .xlsx workbook, or is damaged: {error}") from None


def _workbook_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some writers get them wrong, and rows would be lost
    with _unpacking():
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            yield Line(number, ["" if value is None else str(value) for value in values])


def workbook_sheet(data: bytes, name: str | None) -> Sheet:
    load = _openpyxl().load_workbook
    with _unpacking():
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    if size > MAX_BYTES:
        raise ValueError(f"a workbook may unpack to at most {MAX_BYTES // 2**20} MiB, not {size:,} bytes")
    with _unpacking():
        sheets = {sheet.title: sheet for sheet in load(io.BytesIO(data), read_only=True, data_only=True).worksheets}
        name = name or next(iter(sheets))
    if name not in sheets:
        raise ValueError(f"it has no sheet {quoted(name)}; it has {', '.join(sheets)}")
    try:
        return Sheet(_workbook_lines(sheets[name]), sheets[name].max_row or 0)
    except ValueError as error:
        hint = f". That is the sheet {name}; --sheet picks one of {', '.join(sheets)}" * (len(sheets) > 1)
        raise ValueError(f"{error}{hint}") from None


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    book = _openpyxl().Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def as_text(name: str) -> str:
    """A name that a spreadsheet will not take for a formula."""
    return f"'{name}" if name.lstrip("'").startswith(tuple("=+-@")) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell
