"""A review as tables and a drawing. Its HTML is bounded in size, however long the list."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from ..hardware.integers import ceil_div
from ..ops import OPERATORS
from ..search.rows import in_words, tally
from ..text.display import PALETTE, TONES, Block, Line, Picture, Table, Tone, counted
from .case import ANOTHER_OPERATOR, NO_ERROR, Case
from .judging import CaseRow, Coverage, Verdicts

MAX_LISTED = 1000  # past this, a terminal lists only the cases that need attention
MAX_IN_HTML = 250
MAX_COLUMNS = 50
_MAX_NAME = 60  # characters
_MAX_OTHER_OPERATORS = 8
_OPEN_UP_TO = 12  # rows, past which a page folds the table of cases
_BAR = 10
_ROW_HEIGHT = 17
_AGREEMENT = {True: "yes", False: "NO", None: "unknown"}


@dataclass(frozen=True)
class _Faces:
    """Blocks that a terminal and a page lay out differently."""

    in_text: Sequence[Block] = ()
    in_html: Sequence[Block] = ()
    folded_under: str = ""

    def text(self) -> str:
        return "\n".join(f"\n{block.text()}\n" if isinstance(block, Table) else block.text() for block in self.in_text)

    def html(self) -> str:
        body = "".join(block.html() for block in self.in_html)
        return f"<details><summary>{escape(self.folded_under)}</summary>{body}</details>" if self.folded_under else body


def _tone(verdicts: Verdicts) -> Tone:
    if verdicts.any_fault:
        return "error"
    if not verdicts.rows or verdicts.warned or verdicts.counts["not_modelled"] or verdicts.counts["suspect"]:
        return "warning"
    return "good"


def summary(verdicts: Verdicts) -> Line:
    rows, sentences = verdicts.rows, []
    if rows:
        judged = len({id(row.case) for row in rows})
        as_calls = f", as {counted(len(rows), 'call')} on their chips" if len(rows) > judged else ""
        sentences.append(f"{counted(judged, 'case')} judged{as_calls}: {tally(verdicts.counts)}")
        if unplanned := sum(row.verdict == "fits" and row.plan is None for row in rows):
            sentences.append(f"Of those that fit, {unplanned:,} reach no tiling")
        sentences.append(counted(len(verdicts.disagreements), "disagreement"))
    else:
        sentences.append("No case was judged")
    if verdicts.errors:
        sentences.append(counted(len(verdicts.errors), "bad row"))
    if verdicts.warned:
        sentences.append(counted(len(verdicts.warned), "warning"))
    if verdicts.skipped:
        sentences.append(f"{len(verdicts.skipped):,} skipped")
    return Line(". ".join(sentences) + ".", "Review", _tone(verdicts))


def _case_table(rows: Sequence[CaseRow]) -> Table:
    headings = ["file", "row", "case", "operator", "chip", "verdict", "as expected", "template, or why not"]
    lines = []
    for row in rows:
        case, chip = row.case, row.arguments["chip"]
        verdict, agrees = in_words(row.verdict), _AGREEMENT[row.agrees]
        how = row.plan.template if row.plan else row.status or row.reason
        lines.append(
            [case.file, case.row or None, case.name[:_MAX_NAME], case.operator, chip[:20], verdict, agrees, how]
        )
    if len({row.case.file for row in rows}) > 1:
        return Table(headings, lines)
    return Table(headings[1:], [line[1:] for line in lines])


def _cases(rows: Sequence[CaseRow]) -> Block:
    too_many = Line(f"{len(rows):,} are too many to list. --json has them all, as does .rows.", "Calls")
    if len(rows) > MAX_LISTED:
        return too_many
    table = _case_table(rows)
    if len(rows) > MAX_IN_HTML:
        return _Faces([table], [too_many])
    return _Faces([table], [table], "What opsbook says of each case" if len(rows) > _OPEN_UP_TO else "")


def _where(case: Case) -> str:
    name = case.name[:_MAX_NAME]
    return f"{case.place}, {name}" if case.file else name


def _problems(verdicts: Verdicts) -> Iterator[Line]:
    for case in verdicts.errors:
        yield Line(f"{_where(case)}: {case.error}", "Bad row", "error")
    for row in verdicts.rows:
        where = f"{_where(row.case)}, on the {row.arguments['chip']}"
        if row.agrees is False:
            expects = "no error" if row.case.expects == NO_ERROR else row.case.expects
            found = f"is refused: {row.says}" if row.verdict == "refused" else "is accepted"
            yield Line(f"{where}: the list expects {expects}, but the call {found}.", "Disagrees", "error")
        if row.faults:
            yield Line(f"{where}: {row.says}", row.verdict.title(), "error" if row.verdict == "fails" else "warning")
    for case in verdicts.warned:
        yield Line(f"{_where(case)}: {case.warning}.", "Warning", "warning")


def _other_operators(skipped: Sequence[Case]) -> str:
    """Their names, so that a misspelt one of ours can be seen among them."""
    names = list(dict.fromkeys(case.api for case in skipped if case.skipped == ANOTHER_OPERATOR and case.api))
    if not names:
        return ""
    listed = ", ".join(name[:_MAX_NAME] for name in names[:_MAX_OTHER_OPERATORS])
    if len(names) > _MAX_OTHER_OPERATORS:
        listed += f" and {len(names) - _MAX_OTHER_OPERATORS:,} more"
    return f" Other operators: {listed}."


def _skipped(skipped: Sequence[Case]) -> list[Line]:
    if not skipped:
        return []
    reasons = Counter(case.skipped or "no call" for case in skipped)
    counts = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common(MAX_IN_HTML))
    return [Line(f"{counts}.{_other_operators(skipped)}", "Skipped", "note")]


def _edge_name(top: int, right: int, edge: str, why: str, missed: bool) -> str:
    weight = ' font-weight="bold"' if missed else ""
    return (
        f'<text x="{right}" y="{top + 12}" text-anchor="end"{weight}>{escape(edge)}<title>{escape(why)}</title></text>'
    )


def _edge_marks(top: int, marked: Sequence[int], columns: int) -> str:
    box = f'y="{top + 1}" height="{_ROW_HEIGHT - 3}"'
    if not marked:
        return (
            f'<rect width="100%" {box} fill="{TONES["error"]}" opacity=".18"/><text x="6" y="{top + 12}">missed</text>'
        )
    marks = [f'<rect x="{at / columns:.2%}" width="{0.9 / columns:.2%}" {box} fill="{PALETTE[0]}"/>' for at in marked]
    return f'<rect width="100%" {box} fill="#888" opacity=".18"/>' + "".join(marks)


def _matrix(coverage: Coverage) -> Picture:
    """An edge to a line and a call to a column. In a long list, a column is marked if any of its calls is."""
    rows, reasons = coverage.rows, OPERATORS[coverage.operator].edges
    per_column = ceil_div(len(rows), MAX_COLUMNS) or 1
    columns = ceil_div(len(rows), per_column)
    column_of = {id(row): at // per_column for at, row in enumerate(rows)}
    margin = 7 * max(map(len, coverage.reached)) + 12
    names, marks = "", ""
    for number, (edge, found) in enumerate(coverage.reached.items()):
        top = number * _ROW_HEIGHT
        names += _edge_name(top, margin - 8, edge, reasons[edge], missed=not found)
        marks += _edge_marks(top, sorted({column_of[id(row)] for row in found}), columns)
    calls = "a call" if per_column == 1 else f"{per_column:,} calls"
    caption = f"Each column is {calls}, in the list's order:" if rows else ""
    missed = ", ".join(coverage.missed) or "none"
    height = len(coverage.reached) * _ROW_HEIGHT
    common = f'height="{height}" font-size="12" fill="currentColor"'
    return Picture(
        f'<div style="margin:6px 0 3px">{escape(caption)}</div>'
        f'<div role="img" aria-label="The calls that reach each edge. Missed: {escape(missed)}" style="display:flex">'
        f'<svg {common} style="flex:none;width:{margin}px;height:{height}px">{names}</svg>'
        f'<svg {common} style="flex:1;min-width:0;height:{height}px">{marks}</svg></div>'
    )


def _edge_tables(coverage: Coverage, plans: int) -> Block:
    in_text, in_html = [], []
    for edge, found in coverage.reached.items():
        why = OPERATORS[coverage.operator].edges[edge]
        in_html.append((edge, len(found), why))
        if found:
            in_text.append((edge, len(found), "#" * ceil_div(_BAR * len(found), plans), ""))
        else:
            in_text.append((edge, 0, "MISSED", why))
    return _Faces(
        [Table(("edge", "calls", "share", "why it matters, if it is missed"), in_text)],
        [Table(("edge", "calls", "why it matters"), in_html)],
        "The edges as a table, with why each matters",
    )


def _coverage(coverage: Coverage) -> Iterator[Block]:
    edges, missed = len(coverage.reached), len(coverage.missed)
    plans = sum(row.plan is not None for row in coverage.rows)
    revision = f" in revision {coverage.revision}" if coverage.revision else ""
    body = f"{edges - missed} of {edges} edges reached{revision}, by {counted(plans, 'plan')}."
    title = Line(body, OPERATORS[coverage.operator].title, "warning" if missed else "good")
    yield _Faces([Line(""), title], [title])
    if edges:
        yield _matrix(coverage)
        yield _edge_tables(coverage, plans)
    if coverage.rows:
        for sentence in coverage.blind_spots.values():
            yield Line(sentence, "Data", "warning")


def blocks(verdicts: Verdicts, coverages: Sequence[Coverage]) -> Iterator[Block]:
    """A terminal shows the end of what is printed, and a page its start, so that is where the verdict goes."""
    verdict, skipped, problems = summary(verdicts), _skipped(verdicts.skipped), list(_problems(verdicts))
    first_problems = problems[:MAX_IN_HTML]
    if len(problems) > MAX_IN_HTML:
        first_problems.append(Line(f"And {len(problems) - MAX_IN_HTML:,} more."))
    yield _Faces(in_html=[verdict, *skipped, *first_problems])
    if verdicts.rows:
        yield _cases(verdicts.rows)
    for coverage in coverages:
        yield from _coverage(coverage)
    yield _Faces(in_text=[Line(""), *problems, *skipped, verdict])
