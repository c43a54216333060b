"""One row of a case list, and the operators that lists know."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .. import ops
from ..ops.case_lists import Entry, Listing
from ..text.errors import quoted
from ..text.spelling import parse_shape
from .chip_names import chip_label

NO_ERROR = "NO_ERROR"
ANY_ERROR = "an error"
ANOTHER_OPERATOR = "another operator"


@dataclass(frozen=True)
class Case:
    """A row of a case list.

    Attributes:
        name: Its name in the list; in an ATK list, its ``id``.
        operator: opsbook's name for its operator, or None for another operator.
        arguments: For ``solve``, less the chip; for an aclnn row of Remainder, for ``trace``. None with no call.
        skipped: Why it is not judged, such as that it is disabled. Otherwise None.
        error: Why it cannot be read. Otherwise None.
        chips: The chips that it names. With none, it is judged on the operator's default.
        not_chips: The chips that it rules out.
        expects: ``NO_ERROR``, an error such as ``I:ERROR_INVALID_TENSOR_DIM``, or just ``an error``.
        format: ``ttk``, ``atk`` or ``atb``; empty for a case that was not read.
        file: Where it was read.
        row: Its place there, from 1, without the header and blank lines.
    """

    name: str
    operator: str | None = None
    arguments: dict[str, Any] | None = None
    _: KW_ONLY
    skipped: str | None = None
    error: str | None = None
    chips: tuple[str, ...] = ()
    not_chips: tuple[str, ...] = ()
    expects: str = NO_ERROR
    format: str = ""
    file: str = ""
    row: int = 0
    line: int = field(default=0, repr=False)  # as an editor or a spreadsheet numbers it
    api: str = field(default="", repr=False)  # the list's name for its operator
    warning: str = field(default="", repr=False)  # what its author should know of how it was read
    listed: Entry | None = field(default=None, repr=False)
    listed_as: dict[str, Any] | None = field(default=None, repr=False)  # to tell whether `arguments` has changed

    def __post_init__(self) -> None:
        if self.arguments and self.arguments.get("chip") and not self.chips:  # as a plan's arguments have it
            object.__setattr__(self, "chips", (chip_label(self.arguments["chip"]),))

    @property
    def place(self) -> str:
        if not self.file:
            return quoted(self.name)
        if not self.row:
            return self.file
        line = f" (line {self.line})" if self.line else ""
        return f"{self.file}, row {self.row}{line}"

    @property
    def has_call(self) -> bool:
        return self.arguments is not None and not (self.skipped or self.error)


@cache
def listings() -> dict[str, Listing]:
    """By operator, for those that have lists."""
    modules = {name: f"{ops.__name__}.{name}.tools.case_lists" for name in ops.OPERATORS}
    return {name: import_module(module).LISTING for name, module in modules.items() if find_spec(module)}


def listing_of(operator: str | None) -> Listing:
    if operator not in listings():
        raise ValueError(f"there are case lists for {', '.join(listings())}, and not for {quoted(operator)}")
    return listings()[operator]


@cache
def operators_by_api() -> dict[str, str]:
    """opsbook's name for an operator, by each name that lists give it."""
    return {api: name for name, listing in listings().items() for api in listing.signatures}


def entry_of(case: Case) -> Entry:
    """The call as its list had it or, for a case that was made or changed since, as a list would have it."""
    if case.listed is not None and case.listed_as == case.arguments:
        return case.listed
    listing, arguments = listing_of(case.operator), dict(case.arguments or {})
    for name, value in arguments.items():
        if name.endswith("shape") and value is not None:
            arguments[name] = parse_shape(value)
    try:
        return listing.entry(arguments)
    except KeyError as missing:
        raise ValueError(f"the arguments of the case {quoted(case.name)} lack {missing}") from None
