"""One row of a case list, and the operators that lists know."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .. import ops
from ..hardware.chips import parse_chip, parse_chips
from ..ops.case_lists import Entry, Listing, Signature
from ..text.display import counted
from ..text.errors import quoted
from ..text.spelling import parse_shape, tidy
from .sheets import Record

NO_ERROR = "NO_ERROR"
ANY_ERROR = "an error"
Progress = Callable[[str, float], None]  # what is being done, and the fraction of it that is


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
    listed: Entry | None = field(default=None, repr=False)
    listed_as: dict[str, Any] | None = field(default=None, repr=False)  # to tell whether `arguments` has changed

    def __post_init__(self) -> None:
        if self.arguments and self.arguments.get("chip") and not self.chips:  # as a plan's arguments have it
            object.__setattr__(self, "chips", (chip_label(self.arguments["chip"]),))

    @property
    def place(self) -> str:
        line = f" (line {self.line})" if self.line else ""
        return f"{self.file}, row {self.row}{line}" if self.file else quoted(self.name)

    @property
    def has_call(self) -> bool:
        return self.arguments is not None and not (self.skipped or self.error)


@contextmanager
def piling_up() -> Iterator[None]:
    """For making many objects that all stay. The collector would walk them again and again, to free none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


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
def _operators_by_api() -> dict[str, str]:
    return {api: name for name, listing in listings().items() for api in listing.signatures}


@lru_cache(256)
def _letters(api: str) -> str:
    return re.sub(r"[^a-z0-9]", "", tidy(api).lower())


@cache
def _apis_by_letters() -> dict[str, str]:
    return {_letters(api): api for api in _operators_by_api()}


@lru_cache(256)
def format_named(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9_]+", name := tidy(text).lower()):
        raise ValueError(f"{quoted(text)} is not the name of a format, such as ND")
    return name


def is_displaced(api: str, record: Record) -> bool:
    """Whether a row of ours only looks like another operator's, because its cells have moved."""
    ours = _operators_by_api()
    return bool(record.fault) and api not in ours and any(cell in ours for cell in record.cells.values())


def require_count(what: str, found: Sequence[Any], names: Sequence[str]) -> None:
    if len(found) != len(names):
        raise ValueError(f"{what} has {counted(len(found), 'item')}, but needs {len(names)}: {', '.join(names)}")


def chip_label(name: str) -> str:
    """opsbook's name for a chip, or the list's own for one that it does not know."""
    try:
        found = parse_chip(name)
    except ValueError:
        return name
    return found.part or found.name


def chips_in(text: str | None) -> list[str]:
    """Those that a user asks for."""
    return [] if text is None else list(dict.fromkeys(map(chip_label, parse_chips(str(text)))))


def soc_name(label: str) -> str:
    """The short SoC name, which is all that upstream's tools compare."""
    try:
        return f"Ascend{parse_chip(label).name}"
    except ValueError:
        return label


def case_of(name: str, api: str, details: Callable[[Listing, Signature], dict[str, Any]], **place: Any) -> Case:
    """A row as a case. Only a row of ours is read further: `details` gives its `listed` entry, or why it is skipped."""
    operator = _operators_by_api().get(api)
    if operator is None and (meant := _apis_by_letters().get(_letters(api))):
        return Case(name, error=f"names are matched exactly, and {quoted(api)} is not {meant}", **place)
    if operator is None or (listings()[operator].format == "atb") != (place["format"] == "atb"):
        return Case(name, skipped="another operator", **place)
    listing = listings()[operator]
    try:
        found = details(listing, listing.signatures[api])
        arguments = listing.arguments(found["listed"]) if "listed" in found else None
    except ValueError as error:
        return Case(name, operator, error=str(error), **place)
    return Case(name, operator, arguments, listed_as=arguments and dict(arguments), **found, **place)


def entry_of(case: Case) -> Entry:
    """The call as its list had it or, for a case that was made or changed since, as a list would have it."""
    if case.listed is not None and case.listed_as == case.arguments:
        return case.listed
    listing, arguments = listing_of(case.operator), case.arguments or {}
    shapes = {name: parse_shape(at) for name, at in arguments.items() if name.endswith("shape") and at is not None}
    try:
        return listing.entry(arguments | shapes)
    except KeyError as missing:
        raise ValueError(f"the arguments of the case {quoted(case.name)} lack {missing}") from None
