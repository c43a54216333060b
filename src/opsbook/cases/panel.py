"""The panel that takes a pasted list."""

from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..ops.params import arguments
from .case import Case, listings
from .reading import read_text
from .reviewing import Review, review
from .writing import csv_text

# A panel should answer at once.
MAX_CHARACTERS = 2_000_000


def _example() -> str:
    """A list of one case: the first kernel's that TTK tests, with the call that its own panel starts with."""
    name = next(name for name, listing in listings().items() if listing.format == "ttk")
    operator = OPERATORS[name]
    case = Case("usual", name, arguments(operator.params, operator.example))
    return csv_text([case], "ttk")


def review_pasted(text: str, chip: str | None = None, revision: str | None = None) -> Review:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a pasted list may have {MAX_CHARACTERS:,} characters: give a longer one to opsbook cases")
    try:
        cases = read_text(text, "the list")
    except ValueError as error:
        raise ValueError(f"the list: {error}") from None
    return review(cases, chip=chip, revision=revision)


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
    },
)
