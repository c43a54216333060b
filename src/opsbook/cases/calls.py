"""What the readers of all three formats do alike: find a row's operator, and give its case the call."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from ..ops.case_lists import Entry, Listing
from ..text.display import counted
from ..text.errors import quoted
from ..text.tidying import tidy
from .case import ANOTHER_OPERATOR, NO_ERROR, Case, listings, operators_by_api
from .chip_names import ListedChips


class Call(NamedTuple):
    """What a reader finds in a row of one of our operators."""

    entry: Entry
    chips: ListedChips = ListedChips()
    expects: str = NO_ERROR
    warning: str = ""


class Skip(Exception):
    """A reader's reason not to judge a row."""


def is_api_name(text: str) -> bool:
    """Of any operator. A framework's list has names such as torch.abs."""
    return text.isascii() and text.replace(".", "_").isidentifier()


def _letters(api: str) -> str:
    return re.sub(r"[^a-z0-9]", "", tidy(api).lower())


@lru_cache(4096)
def _api_meant_by(text: str) -> str | None:
    """The name of ours that `text` is, but for case and punctuation."""
    letters = _letters(text)
    return next((api for api in operators_by_api() if _letters(api) == letters), None)


def with_call(case: Case, column: str, read_call: Callable[[Listing], Call]) -> Case:
    """`case` has only its name, its place, and its `api` from `column`. Another operator's row is read no further."""
    if not case.api:
        return replace(case, error=f"{column} is empty")
    if not is_api_name(case.api):
        return replace(case, error=f"{column} is {quoted(case.api)}, which is no name")
    operator = operators_by_api().get(case.api)
    if operator is None:
        if meant := _api_meant_by(case.api):
            return replace(case, error=f"names are matched exactly, and {quoted(case.api)} is not {meant}")
        return replace(case, skipped=ANOTHER_OPERATOR)
    listing = listings()[operator]
    if (listing.format == "atb") != (case.format == "atb"):
        return replace(case, error=f"{case.format.upper()} does not run {case.api}")
    try:
        call = read_call(listing)
        arguments = listing.arguments(call.entry)
    except Skip as reason:
        return replace(case, operator=operator, skipped=str(reason))
    except ValueError as error:
        return replace(case, operator=operator, error=str(error))
    return replace(
        case,
        operator=operator,
        arguments=arguments,
        chips=call.chips.named,
        not_chips=call.chips.ruled_out,
        expects=call.expects,
        warning=call.warning,
        listed=call.entry,
        listed_as=dict(arguments),
    )


def require_count(what: str, found: Sequence[Any], names: Sequence[str]) -> None:
    if len(found) != len(names):
        raise ValueError(f"{what} has {counted(len(found), 'item')}, but needs {len(names)}: {', '.join(names)}")
