"""A list in an .xlsx workbook."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ..text.errors import quoted
from .sheets import MAX_BYTES, MAX_TITLE_LINES, Line, Sheet, is_header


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


def _texts(cells: Iterable[Any]) -> list[str]:
    return ["" if cell.value is None else str(cell.value) for cell in cells]


class Workbook:
    def __init__(self, data: bytes) -> None:
        self._data, self._load = data, _openpyxl().load_workbook
        with _unpacking():
            size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if size > MAX_BYTES:
            raise ValueError(f"a workbook may unpack to at most {MAX_BYTES // 2**20} MiB, not {size:,} bytes")
        with _unpacking():
            self._sheets = {sheet.title: sheet for sheet in self._load(io.BytesIO(data), read_only=True).worksheets}
            self._first = next(iter(self._sheets))

    def _results(self, name: str) -> Iterator[tuple[int, Any]]:
        """The rows again, with what the spreadsheet last computed in place of each formula."""
        sheet = self._load(io.BytesIO(self._data), read_only=True, data_only=True)[name]
        sheet.reset_dimensions()
        yield from enumerate(sheet.iter_rows(), 1)

    def _lines(self, name: str) -> Iterator[Line]:
        sheet, results = self._sheets[name], self._results(name)
        sheet.reset_dimensions()  # some writers get them wrong, and rows would be lost
        with _unpacking():
            for number, cells in enumerate(sheet.iter_rows(), 1):
                formulas = [column for column, cell in enumerate(cells) if cell.data_type == "f"]
                if not formulas:
                    yield Line(number, _texts(cells))
                    continue
                computed = next(row for at, row in results if at == number)
                # A formula whose result is an empty text has no value either, but it has the type of a text.
                missing = any(computed[at].value is None and computed[at].data_type == "n" for at in formulas)
                fault = "a formula has no stored result: open the workbook in a spreadsheet, and save it"
                yield Line(number, _texts(computed), fault if missing else "")

    def sheet(self, name: str | None) -> Sheet:
        name, names = name or self._first, ", ".join(self._sheets)
        if name not in self._sheets:
            raise ValueError(f"it has no sheet {quoted(name)}; it has {names}")
        try:
            return Sheet(self._lines(name), self._sheets[name].max_row or 0, ragged=False)
        except ValueError as error:
            if len(self._sheets) == 1:
                raise
            raise ValueError(f"{error}. That is the sheet {name}; --sheet picks one of {names}") from None

    def later_lists(self) -> list[str]:
        """The names of the sheets after the first that hold a list too."""
        return [
            name
            for name in list(self._sheets)[1:]
            if any(is_header(line.cells) for line in islice(self._lines(name), MAX_TITLE_LINES))
        ]


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    book = _openpyxl().Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
