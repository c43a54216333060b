"""A review as tables and a drawing. Its HTML is bounded in size, however long the list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from ..hardware.integers import ceil_div
from ..ops import OPERATORS
from ..search.rows import tally
from ..text.display import PALETTE, TONES, Block, Line, Picture, Table, Tone, counted
from .case import NO_ERROR
from .judging import CaseRow

if TYPE_CHECKING:
    from .reviewing import Review

MAX_LISTED = 1000  # past this, a terminal lists only the cases that need attention
MAX_IN_HTML = 250
MAX_COLUMNS = 50
_OPEN_UP_TO = 12
_BAR = 10
_ROW_HEIGHT = 17


@dataclass(frozen=True)
class _Faces:
    """Blocks that a terminal and a page lay out differently."""

    in_text: Sequence[Block]
    in_html: Sequence[Block]
    folded_under: str = ""

    def text(self) -> str:
        return "\n".join(f"\n{block.text()}\n" if isinstance(block, Table) else block.text() for block in self.in_text)

    def html(self) -> str:
        body = "".join(block.html() for block in self.in_html)
        return f"<details><summary>{escape(self.folded_under)}</summary>{body}</details>" if self.folded_under else body


def summary(review: "Review") -> Line:
    judged = len({id(row.case) for row in review.rows})
    calls = f", as {counted(len(review.rows), 'call')} on their chips" * (len(review.rows) > judged)
    unplanned = sum(row.verdict == "fits" and row.plan is None for row in review.rows)
    parts = [
        f"{counted(judged, 'case')} judged{calls}: {tally(review.counts)}" if judged else "No case was judged",
        f"Of those that fit, {unplanned:,} reach no tiling" * bool(unplanned),
        counted(len(review.disagreements), "disagreement") * bool(judged),
        counted(len(review.errors), "bad row") * bool(review.errors),
        f"{len(review.skipped):,} skipped" * bool(review.skipped),
    ]
    doubtful = not judged or review.counts["not_modelled"] or review.counts["suspect"]
    tone: Tone = "error" if review._faulty else "warning" if doubtful else "good"
    return Line(". ".join(filter(None, parts)) + ".", "Review", tone)


def _needs_attention(row: CaseRow) -> bool:
    return row.agrees is False or row.verdict in ("fails", "suspect")


def case_table(rows: Sequence[CaseRow]) -> Table:
    files = len({row.case.file for row in rows}) > 1
    headings = ("file", "row", "case", "operator", "chip", "verdict", "as expected", "template, or why not")
    agreement = {True: "yes", False: "NO", None: "unknown"}
    lines = (
        (
            *(row.case.file, row.case.row or None, row.case.name[:60], row.case.operator, row.arguments["chip"][:20]),
            *(row.verdict.replace("_", " "), agreement[row.agrees]),
            row.plan.template if row.plan else row.status or row.reason,
        )
        for row in rows
    )
    return Table(headings[not files :], (line[not files :] for line in lines))


def _cases(review: "Review") -> Iterator[Block]:
    def listed(limit: int) -> list[Block]:
        if len(review.rows) <= limit:
            return [case_table(review.rows)]
        return [Line(f"{len(review.rows):,} are too many to list. --json has them all, as does .rows.", "Calls")]

    if review.rows:
        folded = "What opsbook says of each case" * (_OPEN_UP_TO < len(review.rows) <= MAX_IN_HTML)
        yield _Faces(listed(MAX_LISTED), listed(MAX_IN_HTML), folded)


def _problems(review: "Review") -> Iterator[Line]:
    for case in review.errors:
        yield Line(f"{case.place}, {case.name[:60]}: {case.error}", "Bad row", "error")
    for row in filter(_needs_attention, review.rows):
        case = row.case
        where = f"{f'{case.place}, ' * bool(case.file)}{case.name[:60]}, on the {row.arguments['chip']}"
        if row.agrees is False:
            expects = "no error" if case.expects == NO_ERROR else case.expects
            found = f"is refused: {row.says}" if row.verdict == "refused" else "is accepted"
            yield Line(f"{where}: the list expects {expects}, but the call {found}.", "Disagrees", "error")
        if row.faults:
            yield Line(f"{where}: {row.says}", row.verdict.title(), "error" if row.verdict == "fails" else "warning")


def _skipped(review: "Review") -> Iterator[Line]:
    if review.skipped:
        reasons = Counter(case.skipped or "no call" for case in review.skipped)
        yield Line("; ".join(f"{reason} ({count:,})" for reason, count in reasons.items()) + ".", "Skipped", "note")


def _matrix(operator: str, rows: Sequence[CaseRow], reached: Mapping[str, Sequence[CaseRow]]) -> Picture:
    """An edge to a line and a call to a column. In a long list, a column is marked if any of its calls is."""
    group = ceil_div(len(rows), MAX_COLUMNS) or 1
    columns, column_of = ceil_div(len(rows), group), {id(row): at // group for at, row in enumerate(rows)}
    margin = 7 * max(map(len, reached)) + 12
    names, marks = [], []
    for number, (edge, found) in enumerate(reached.items()):
        top, tip = number * _ROW_HEIGHT, f"<title>{escape(OPERATORS[operator].edges[edge])}</title>"
        weight = ' font-weight="bold"' * (not found)
        names.append(f'<text x="{margin - 8}" y="{top + 12}" text-anchor="end"{weight}>{escape(edge)}{tip}</text>')
        box = f'y="{top + 1}" height="{_ROW_HEIGHT - 3}"'
        marks.append(f'<rect width="100%" {box} fill="{"#888" if found else TONES["error"]}" opacity=".18"/>')
        for column in sorted({column_of[id(row)] for row in found}):
            marks.append(f'<rect x="{column / columns:.2%}" width="{0.9 / columns:.2%}" {box} fill="{PALETTE[0]}"/>')
        if not found:
            marks.append(f'<text x="6" y="{top + 12}">missed</text>')
    missed = ", ".join(edge for edge, found in reached.items() if not found) or "none"
    height = len(reached) * _ROW_HEIGHT
    common = f'height="{height}" font-size="12" fill="currentColor"'
    caption = f"Each column is {'a call' if group == 1 else f'{group:,} calls'}, in the list's order:" * bool(rows)
    return Picture(
        f'<div style="margin:6px 0 3px">{escape(caption)}</div>'
        f'<div role="img" aria-label="The calls that reach each edge. Missed: {escape(missed)}" style="display:flex">'
        f'<svg {common} style="flex:none;width:{margin}px;height:{height}px">{"".join(names)}</svg>'
        f'<svg {common} style="flex:1;min-width:0;height:{height}px">{"".join(marks)}</svg></div>'
    )


def _edges(review: "Review", operator: str) -> Iterator[Block]:
    reached, declared = review.reached[operator], OPERATORS[operator]
    rows, missed = [row for row in review.rows if row.case.operator == operator], review.missed[operator]
    plans = sum(row.plan is not None for row in rows)
    revision = f" in revision {name}" if (name := review._revisions.get(operator)) else ""
    body = f"{len(reached) - len(missed)} of {len(reached)} edges reached{revision}, by {counted(plans, 'plan')}."
    title = Line(body, declared.title, "warning" if missed else "good")
    yield _Faces([Line(""), title], [title])
    if reached:
        bars = {edge: "#" * ceil_div(_BAR * len(found), plans or 1) or "MISSED" for edge, found in reached.items()}
        lines = [(at, len(found), bars[at], "" if found else declared.edges[at]) for at, found in reached.items()]
        in_text = Table(("edge", "calls", "share", "why it matters, if it is missed"), lines)
        in_html = Table(("edge", "calls", "why it matters"), ((at, n, declared.edges[at]) for at, n, _, _ in lines))
        yield _matrix(operator, rows, reached)
        yield _Faces([in_text], [in_html], "The edges as a table, with why each matters")
    for sentence in review.blind_spots[operator].values() if rows else ():
        yield Line(sentence, "Data", "warning")


def blocks(review: "Review") -> Iterator[Block]:
    """A terminal shows the end of what is printed, and a page its start, so that is where the verdict goes."""
    problems, ending = list(_problems(review)), [*_skipped(review), summary(review)]
    more = [Line(f"And {len(problems) - MAX_IN_HTML:,} more.")] * (len(problems) > MAX_IN_HTML)
    yield _Faces([], [*reversed(ending), *problems[:MAX_IN_HTML], *more])
    yield from _cases(review)
    for operator in review.reached:
        yield from _edges(review, operator)
    yield _Faces([Line(""), *problems, *ending], [])
