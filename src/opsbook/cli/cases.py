"""opsbook cases, and opsbook plugin"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from ..cases import Case, read, write
from ..cases.case import Progress, listing_of, listings, piling_up
from ..cases.filling import filled
from ..cases.judging import CaseRow, row_json
from ..cases.reviewing import Review, reviewed
from ..cases.showing import MAX_LISTED
from ..cases.writing import format_for, require_writable
from ..ops import OPERATORS, find_operator
from ..search.rows import words_of
from ..text.display import Block, Blocks, Line, Table, counted, printable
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
    return [
        case
        if operator is None or case.operator in (operator, None)
        else Case(case.name, skipped="another operator", format=case.format, file=case.file, row=case.row)
        for case in found
    ]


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


def _fill(
    options: Namespace, format: str, review: Review, taken: set[str], progress: Progress
) -> tuple[list[Block], dict[str, Any]]:
    new = []
    for operator in review.missed:
        new += filled(operator, review, taken, options.chip, progress)
    write(options.fill, new, format=format, force=options.force)
    added = reviewed(new, options.chip, options.revision, None, list(review.missed))
    left = {name: [edge for edge in missed if edge in added.missed[name]] for name, missed in review.missed.items()}
    lines = [(row.case.name, row.verdict, _call_of(row)) for row in added.rows]
    blocks: list[Block] = [Table(("new case", "verdict", "call"), lines)] if new else []
    for operator, edges in left.items():
        blocks += [Line(f"{edge}. {OPERATORS[operator].edges[edge]}", "Still missed") for edge in edges]
    if any(left.values()):
        blocks.append(Line("The search found no tensor under 1 GiB that reaches those, which is no proof."))
    blocks.append(Line(f"{counted(len(new), 'case')} to {options.fill}, in {format.upper()}'s format.", "Wrote"))
    return blocks, {"file": options.fill, "format": format, "cases": list(map(row_json, added.rows)), "missed": left}


def _call_of(row: CaseRow) -> str:
    """Less what goes without saying."""
    call = row.plan.arguments if row.plan else row.arguments
    said = OPERATORS[str(row.case.operator)].texts(call).keys() - {"revision"}
    return words_of({name: value for name, value in call.items() if name in said})


def _print(text: str, data: dict[str, Any], as_json: bool) -> None:
    if as_json and len(data["rows"]) > MAX_LISTED:  # indenting takes ten times as long, for no one to read
        with suppress(ValueError):  # a NaN, which `show` knows how to write
            text, as_json = json.dumps(data, allow_nan=False), False
    show(text, data, as_json)


def cases(options: Namespace) -> int:
    operator = options.op and find_operator(options.op).name
    if operator:
        listing_of(operator)
    elif not options.files:
        raise ValueError("give a case list or, to start from none, an operator with --op (see opsbook cases --help)")
    with progress_bar() as progress, piling_up() if options.fill is None else nullcontext():
        listed, also = _cases_of(options, operator, progress), [operator] if operator else []
        operators = {case.operator for case in listed if case.operator}.union(also)
        format = "" if options.fill is None else _format_to_fill(options, operators)
        review = reviewed(listed, options.chip, options.revision, progress, also)
        shown: list[object] = [review] if options.files or not format else []
        data: dict[str, Any] = {}
        if format:
            blocks, data["fill"] = _fill(options, format, review, {case.name for case in listed}, progress)
            shown.append(Blocks(*blocks))
        progress("Writing the report", 1)
        text = "" if options.json else "\n\n".join(map(str, shown))
        ok = review.ok if options.files and not format else not review._faulty  # filling needs no case
        data = review._json() | {"ok": ok} | data if options.json else {}
    _print(text, data, options.json)
    if not ok and not review._faulty:
        raise ValueError("nothing was checked: the list has no case but those that are skipped or not modelled")
    return int(not ok)


def plugin_flags(parser: ArgumentParser) -> None:
    pass


def plugin(options: Namespace) -> int:
    print(printable(str(Path(__file__).resolve().parent.parent / "cases" / "ttk_plugin.py")))
    return 0
