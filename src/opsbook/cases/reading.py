"""From a file or a pasted text to cases. The content tells the format, and the name does not matter."""

import os
import re
from collections.abc import Iterable

from ..text.display import Progress
from ..text.errors import quoted
from . import atb, atk, ttk
from .case import Case
from .sheets import MAX_BYTES, Sheet, csv_sheet
from .workbooks import Workbook

MAX_CASES = 200_000
# An object; or an array that is empty, or starts with an object, an array or a string. A CSV's title may be "[draft]".
_STARTS_LIKE_JSON = re.compile(r'\s*(\{|\[\s*[\]{\["])')
_OTHER_ENCODING = "give its encoding with --encoding (encoding= in Python), such as gb18030 or utf-16"


def _collected(cases: Iterable[Case], length: int, progress: Progress | None) -> list[Case]:
    found: list[Case] = []
    for case in cases:
        if len(found) == MAX_CASES:
            raise ValueError(f"a list may have at most {MAX_CASES:,} cases: split it")
        if progress and len(found) % 1000 == 0:
            progress("Reading", min(1, len(found) / max(length, 1)))
        found.append(case)
    return found


def _from_sheet(sheet: Sheet, file: str, progress: Progress | None) -> list[Case]:
    reader = atb if any(map(sheet.has, ("OpParam", "CaseNum", "ExpectedError"))) else ttk
    return _collected(reader.read(sheet, file), sheet.length, progress)


def _from_workbook(book: Workbook, sheet: str | None, file: str, progress: Progress | None) -> list[Case]:
    """If no sheet was chosen, each later one that holds a list stands as one skipped case."""
    cases = _from_sheet(book.sheet(sheet), file, progress)
    if not sheet:
        warning = "this sheet holds a list too, and was not read: choose it with --sheet (sheet= in Python)"
        cases += [Case(name, skipped="another sheet", file=file, warning=warning) for name in book.later_lists()]
    return cases


def read_text(text: str, file: str, progress: Progress | None = None) -> list[Case]:
    text = text.lstrip("\ufeff")
    if fenced := re.fullmatch(r"\s*```\w*(.*)```", text.rstrip(), re.DOTALL):  # pasted from Markdown
        text = fenced[1]
    if not text or text.isspace():
        raise ValueError("it is empty")
    if _STARTS_LIKE_JSON.match(text):
        listed = atk.parse(text)
        return _collected(atk.read(listed, file), len(listed), progress)
    return _from_sheet(csv_sheet(text), file, progress)


def _decoded(data: bytes, encoding: str | None) -> str:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old .xls workbook, or a locked one: save it as .xlsx or as CSV")
    try:
        text = data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"unknown encoding {quoted(encoding)}: {_OTHER_ENCODING}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ValueError(f"line {line} is not {encoding or 'UTF-8'}: {_OTHER_ENCODING}") from None
    if "\0" in text:
        raise ValueError(f"it holds zero bytes, so it is not {encoding or 'UTF-8'} text: {_OTHER_ENCODING}")
    return text


def read(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    progress: Progress | None = None,
) -> list[Case]:
    """The cases of a TTK list (CSV or ``.xlsx``), an ATK list or an ATB list. No cell is evaluated.

    A row that cannot be read is a case with an ``error``; a file that cannot is a ``ValueError``. Text is UTF-8
    unless ``encoding`` says otherwise. ``sheet`` names a workbook's sheet, if it is not the first. ``progress``
    is called now and then with a label and the fraction that is done.
    """
    file = os.fspath(path)
    with open(file, "rb") as stream:
        too_large = os.fstat(stream.fileno()).st_size > MAX_BYTES
        data = b"" if too_large else stream.read(MAX_BYTES + 1)  # a pipe has no size
    try:
        if too_large or len(data) > MAX_BYTES:
            raise ValueError(f"a list may take at most {MAX_BYTES // 2**20} MiB: split it")
        if data.startswith(b"PK\x03\x04"):
            return _from_workbook(Workbook(data), sheet, file, progress)
        return read_text(_decoded(data, encoding), file, progress)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
