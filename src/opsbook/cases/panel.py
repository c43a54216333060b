"""The panel that takes a pasted list, and offers the cases that it lacks as a file."""

from collections.abc import Iterator
from html import escape
from urllib.parse import quote

from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..ops.params import arguments
from ..text.display import Block, Line, Picture, Shown, counted
from ..text.errors import NotModelled
from .case import Case, listings
from .filling import Filling
from .reading import read_text
from .reviewing import review
from .writing import csv_text, format_for

# A panel should answer at once.
MAX_CHARACTERS = 2_000_000
_FILE_NAME = "new_cases.csv"


def _example() -> str:
    """A list of one case: the first kernel's that TTK tests, with the call that its own panel starts with."""
    name = next(name for name, listing in listings().items() if listing.format == "ttk")
    operator = OPERATORS[name]
    return csv_text([Case("usual", name, arguments(operator.params, operator.example))], "ttk")


def _download(cases: list[Case]) -> Picture:
    """The link holds the file itself, so it works alike in a static page and in JupyterLab."""
    format = format_for(case.operator for case in cases)
    address = "data:text/csv;charset=utf-8," + quote(csv_text(cases, format))
    link = f'<a download="{_FILE_NAME}" href="{address}" style="text-decoration:underline">Download {_FILE_NAME}</a>'
    about = f"{counted(len(cases), 'new case')}, in {format.upper()}'s format. Your own cases are not in it."
    return Picture(f'<div style="margin:5px 0"><b>{link}</b>: {escape(about)}</div>')


class _Answer(Shown):
    """A review, under what there is to say of filling it. A panel calls `steps`, and shows it as it goes."""

    def __init__(self, cases: list[Case], chip: str | None, revision: str | None, fill: bool) -> None:
        self._cases, self._chip, self._revision, self._fill = cases, chip, revision, fill
        self._review = review(cases, chip=chip, revision=revision)
        self._lacks_cases = any(self._review.missed.values())
        self._of_filling: list[Block] = []
        if self._lacks_cases and not fill:
            self._of_filling = [Line("To get a file of cases that reach the missed edges, set fill to true.")]
        elif fill and not self._lacks_cases:
            self._of_filling = [Line("there is no missed edge to write a case for.", "Nothing to fill", "note")]

    def steps(self) -> Iterator[float]:
        if not (self._fill and self._lacks_cases):
            return
        try:
            filling = Filling(self._review, {case.name for case in self._cases}, self._chip, self._revision)
        except (ValueError, NotModelled) as error:  # the review stands all the same
            self._of_filling = [Line(str(error), "Cannot fill", "error")]
            return
        for done in filling.steps():
            self._of_filling = [Line(f"{done:.0%} done.", "Searching for new cases", "note")]
            yield done
        link = [_download(filling.cases)] if filling.cases else []
        self._of_filling = [*link, *filling.blocks()]

    def _blocks(self) -> Iterator[Block]:
        yield from self._of_filling
        yield from self._review._blocks()


def review_pasted(text: str, chip: str | None = None, revision: str | None = None, fill: bool = False) -> Shown:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a pasted list may have {MAX_CHARACTERS:,} characters: give a longer one to opsbook cases")
    try:
        cases = read_text(text, "the list")
    except ValueError as error:
        raise ValueError(f"the list: {error}") from None
    return _Answer(cases, chip, revision, fill)


PANEL = Interface(
    "cases",
    review_pasted,
    "Case list review",
    example={"text": _example()},
    kinds={"text": "code", "chip": "list"},  # as code, it stays out of the page's address, which a server sees
    choices={"revision": ("before", "after", "latest")},
    help={
        "text": "a TTK or ATB list with its header, or an ATK list",
        "chip": "judge on these chips only, instead of on those that each case names",
        "revision": "for each operator that has revisions",
        "fill": "search for cases that reach the missed edges, and offer them as a file; it takes some seconds",
    },
)
