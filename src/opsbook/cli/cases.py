"""opsbook cases, and opsbook plugin"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..cases import Case, read, write
from ..cases.case import ANOTHER_OPERATOR, listing_of, listings
from ..cases.filling import Filling
from ..cases.judging import row_json
from ..cases.reviewing import reviewed
from ..cases.showing import MAX_LISTED
from ..cases.writing import format_for, require_writable
from ..ops import find_operator
from ..text.display import Blocks, Line, Progress, counted, printable
from .flags import add_json
from .output import progress_bar, show


def cases_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="a TTK list (CSV or .xlsx), an ATK list or an ATB list"
    )
    parser.add_argument("--op", help=f"only this operator, even if no case names it: {', '.join(listings())}")
    parser.add_argument("--chip", help="judge only on this chip, or these, and skip the cases that name others")
    parser.add_argument("--revision", help="for each operator that has one of this name (default latest)")
    parser.add_argument("--encoding", help="of a text that is not UTF-8, such as gb18030")
    parser.add_argument("--sheet", help="a workbook's sheet, if it is not the first")
    parser.add_argument("--fill", metavar="OUT", help="write cases that reach the missed edges to this file")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    add_json(parser)


def _cases_of(options: Namespace, operator: str | None, progress: Progress) -> list[Case]:
    found = []
    for file in options.files:
        found += read(file, encoding=options.encoding, sheet=options.sheet, progress=progress)
    for at, case in enumerate(found):
        if operator is not None and case.operator not in (operator, None):
            found[at] = Case(case.name, skipped=ANOTHER_OPERATOR, file=case.file, row=case.row, api=case.api)
    return found


def _format_to_fill(options: Namespace, operators: set[str]) -> str:
    """Everything that can be said against OUT, before any search."""
    out = Path(options.fill)
    if not operators:
        raise ValueError("no case names an operator that opsbook knows, so say which to fill with --op")
    try:
        format = format_for(operators)
    except ValueError as error:
        raise ValueError(f"{error}, choosing with --op") from None
    if out.exists() and any(out.samefile(file) for file in options.files):
        raise ValueError(f"{out} is a list under review, and would lose its cases: OUT gets only the new ones")
    require_writable(out, format, options.force)
    return format


def _fill(filling: Filling, options: Namespace, format: str, progress: Progress) -> tuple[Blocks, dict[str, Any]]:
    """Writes the new cases, and says so both as text and as JSON."""
    new = filling.run(progress)
    write(options.fill, new, format=format, force=options.force)
    rows, still_missed = filling.outcome()
    wrote = Line(f"{counted(len(new), 'case')} to {options.fill}, in {format.upper()}'s format.", "Wrote")
    data = {"file": options.fill, "format": format, "cases": list(map(row_json, rows)), "missed": still_missed}
    return Blocks(*filling.blocks(), wrote), data


def _print_json(data: dict[str, Any]) -> None:
    if len(data["rows"]) > MAX_LISTED:  # indenting takes ten times as long, for no one to read
        with suppress(ValueError):  # a NaN, which `show` knows how to write
            print(json.dumps(data, allow_nan=False))
            return
    show("", data, True)


def cases(options: Namespace) -> int:
    operator = find_operator(options.op).name if options.op else None
    if operator:
        listing_of(operator)  # refuses one that has no lists
    elif not options.files:
        raise ValueError("give a case list or, to start from none, an operator with --op (see opsbook cases --help)")
    asked, fills = [operator] if operator else [], options.fill is not None
    shown: list[object] = []
    with progress_bar() as progress:
        listed = _cases_of(options, operator, progress)
        if fills:
            format = _format_to_fill(options, {case.operator for case in listed if case.operator}.union(asked))
        review = reviewed(listed, options.chip, options.revision, progress, asked)
        if options.files or not fills:
            shown.append(review)
        if fills:
            filling = Filling(review, {case.name for case in listed}, options.chip, options.revision)
            blocks, fill_json = _fill(filling, options, format, progress)
            shown.append(blocks)
        progress("Writing the report", 1)
        text = "" if options.json else "\n\n".join(map(str, shown))
    faulty = review._verdicts.any_fault
    # Filling, or listing an operator's edges, needs no case to check.
    unchecked = bool(options.files) and not fills and not review._verdicts.any_checked
    if options.json:
        data = review._json() | {"ok": not (faulty or unchecked)}
        _print_json(data | {"fill": fill_json} if fills else data)
    else:
        print(text)
    if unchecked and not faulty:
        raise ValueError("nothing was checked: the list has no case but those that are skipped or not modelled")
    return int(faulty)


def plugin_flags(parser: ArgumentParser) -> None:
    pass


def plugin(options: Namespace) -> int:
    print(printable(str(Path(__file__).resolve().parent.parent / "cases" / "ttk_plugin.py")))
    return 0
