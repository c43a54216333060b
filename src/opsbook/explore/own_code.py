"""Python that a reader types into a panel. It runs on their own machine, and never comes from a link or a file."""

import linecache
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..hardware.buffers import Buffer
from ..hardware.integers import ceil_div, round_down, round_up
from ..text.errors import describe_crash

FILE_NAME = "<your code>"
_HELPERS = {"Buffer": Buffer, "ceil_div": ceil_div, "round_up": round_up, "round_down": round_down}


@contextmanager
def naming_the_line() -> Iterator[None]:
    """Whatever goes wrong within this block becomes one message, with its line in the reader's code."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(describe_crash(error, FILE_NAME)) from None


def names_defined_by(code: str, **given: Any) -> dict[str, Any]:
    """Runs the code, which may use the `given` names and a few helpers without importing them."""
    linecache.cache[FILE_NAME] = (len(code), None, code.splitlines(keepends=True), FILE_NAME)  # for quoting a line
    names: dict[str, Any] = _HELPERS | given
    with naming_the_line():
        exec(compile(code, FILE_NAME, "exec"), names)
    return names
