"""From cases to a file that upstream's own reader takes."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..files.atomic import replacing
from ..ops.case_lists import Entry
from ..text.display import printable
from ..text.errors import Rejected, quoted
from ..text.spelling import parse_choice
from . import atb, ttk
from .case import ANY_ERROR, NO_ERROR, Case, entry_of, listing_of
from .judging import rows_of
from .workbooks import write_workbook


def format_for(operators: Iterable[str | None], format: str | None = None) -> str:
    """The one format that can hold them all."""
    formats = {listing_of(operator).format: operator for operator in set(operators)}
    if len(formats) > 1:
        raise ValueError(f"{formats['atb']} is tested in ATB's format and {formats['ttk']} in TTK's: write two files")
    chosen = parse_choice("format", format or next(iter(formats), "ttk"), ("ttk", "atb"))
    if formats and chosen not in formats:
        raise ValueError(f"{chosen.upper()} does not run {formats.popitem()[1]}")
    return chosen


def require_writable(path: Path, format: str, force: bool) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}")
    if os.path.lexists(path) and not force:
        raise FileExistsError(f"{path} exists: to replace it, give --force (force=True in Python)")
    if path.suffix.lower() == ".json" or (path.suffix.lower() == ".xlsx" and format != "ttk"):
        raise ValueError(f"{path} would hold {format.upper()}'s CSV: end its name with .csv")


def _as_written(case: Case, format: str) -> tuple[Case, Entry]:
    """With every output, and with the error that opsbook expects if the case was not read with one."""
    entry, listing = entry_of(case), listing_of(case.operator)
    kept = {*listing.arguments(entry), "chip", "revision"}  # a list runs on whatever revision is built
    if lost := [name for name, value in (case.arguments or {}).items() if name not in kept and value is not None]:
        raise ValueError(f"a list has no column for {lost[0]}, which the case {quoted(case.name)} sets")
    if case.expects in (NO_ERROR, ANY_ERROR) and case.format != "atb":
        refusals = [row for row in rows_of(case) if row.verdict == "refused"]
        if refusals:
            case = replace(case, expects=refusals[0].status or refusals[0].reason)
    if entry.outputs is None:
        try:
            entry = entry._replace(outputs=listing.outputs(entry))
        except Rejected as error:
            raise ValueError(f"{case.place} has no outputs to write: {error}") from None
    name = printable(" ".join(case.name.split())) or "case"
    return replace(case, name=atb.plain_name(name) if format == "atb" else name), entry


def unused_name(name: str, taken: Collection[str], first_number: int = 2) -> str:
    if name not in taken:
        return name
    return next(f"{name}_{number}" for number in count(first_number) if f"{name}_{number}" not in taken)


def _table(cases: Sequence[Case], format: str) -> list[list[str]]:
    """The header, then a row for each case. Of cases that share a name, all but the first are numbered."""
    written = [_as_written(case, format) for case in cases]
    taken, times_seen = {case.name for case, _ in written}, Counter[str]()
    for at, (case, entry) in enumerate(written):
        times_seen[case.name] += 1
        if times_seen[case.name] > 1:
            name = unused_name(case.name, taken, first_number=times_seen[case.name])
            taken.add(name)
            written[at] = replace(case, name=name), entry
    return atb.table(written) if format == "atb" else ttk.table(written)


def csv_text(cases: Sequence[Case], format: str) -> str:
    rows = _table(cases, format)
    return atb.text(rows) if format == "atb" else ttk.text(rows)


def write(
    path: str | os.PathLike[str], cases: Iterable[Case], *, format: str | None = None, force: bool = False
) -> None:
    """Write cases as a ``ttk`` or an ``atb`` list; by default, the one that their operator is tested in.

    A file that exists is replaced only with ``force``. A path that ends in ``.xlsx`` gets a workbook. A case with
    no call is left out, and a repeated name is numbered. TTK cannot expect a failure, so a call that is refused
    is written disabled.
    """
    path, calls = Path(path), [case for case in cases if case.has_call]
    format = format_for((case.operator for case in calls), format)
    require_writable(path, format, force)
    with replacing(path) as partial:
        if path.suffix.lower() == ".xlsx":
            write_workbook(partial, _table(calls, format))
        else:
            partial.write_bytes(csv_text(calls, format).encode())
