"""What a dry run can find in a kernel, and how it tells the reader of a slip in their Python."""

import linecache
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from ..hardware.buffers import Finding, LocatedFinding, Severity
from ..text.errors import SourceLine, quoted

# Besides these, a cast called NAME has the error NAME_wraps.
SEVERITIES: dict[str, Severity] = {
    "gm_write_outside": "error",
    "gm_read_outside": "error",
    "gm_read_padding": "warning",
    "buffer_overrun": "error",
    "ub_overflow": "error",
    "unaligned": "error",
    "bad_parameter": "error",
    "zero_count": "warning",
    "unwritten": "error",
    "two_writers": "warning",
    "unsynced_read": "error",
    "sync_hangs": "error",
    "partly_checked": "note",
}


def readers_line() -> SourceLine:
    """The line that called into this folder."""
    frame = sys._getframe(1)
    while frame.f_globals.get("__package__") == __package__ and frame.f_back:
        frame = frame.f_back
    return SourceLine(frame.f_code.co_filename, frame.f_lineno)


def slip(message: str) -> ValueError:
    """An error for what no C++ kernel could say. It is the restatement that is wrong, so it is no finding."""
    return ValueError(f"{readers_line()}: {message}")


def whole(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        hint = ". Python's / gives a float; divide with //" if isinstance(value, float) else ""
        raise slip(f"{name} must be an integer, not {quoted(value)}{hint}") from None


class _Entry(NamedTuple):
    excess: int | None
    where: SourceLine
    describe: Callable[[], str]  # a kernel may repeat a fault at every step, and only one is ever put into words


class Log:
    """One finding for each code and each tensor or buffer: the first of those with the most bytes at fault."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, str | None], _Entry] = {}
        self.cast_codes: set[str] = set()  # of every cast that was made, whether it wrapped or not

    def add(
        self,
        code: str,
        subject: str | None,
        describe: Callable[[], str],
        *,
        excess: int | None = None,
        where: SourceLine | None = None,
    ) -> None:
        known = self.entries.get((code, subject))
        if known is None or (excess or 0) > (known.excess or 0):
            self.entries[code, subject] = _Entry(excess, where or readers_line(), describe)

    def merge(self, other: "Log") -> None:
        self.cast_codes |= other.cast_codes
        for (code, subject), entry in other.entries.items():
            self.add(code, subject, entry.describe, excess=entry.excess, where=entry.where)

    def earlier_wrap(self) -> str:
        """A sentence to add to the message of an error that ends the run. It is empty if no value has wrapped."""
        for (code, _), entry in self.entries.items():
            if code not in SEVERITIES:
                return f". Before that, at line {entry.where.number} {entry.describe().rstrip('.')}"
        return ""

    def findings(self, ignore: Collection[str]) -> list[Finding]:
        found: list[Finding] = []
        for (code, subject), entry in self.entries.items():
            kind = code if code in SEVERITIES else "field_overflow"
            severity, message = SEVERITIES.get(code, "error"), entry.describe()
            if code in ignore:
                severity, message = "note", f"{message} This {severity} is ignored, as launch was told."
            found.append(
                LocatedFinding.at(entry.where, kind, severity, message, buffer=subject, excess=entry.excess, code=code)
            )
        return found


def codes_to_ignore(ignore: str | Iterable[str], cast_codes: Collection[str], kernel: object) -> list[str]:
    codes = [ignore] if isinstance(ignore, str) else list(ignore)
    known = [*SEVERITIES, *sorted(cast_codes)]
    for code in codes:
        if code not in known and not _may_name_a_cast(str(code), kernel):
            raise slip(f"ignore names {quoted(code)}, and no finding has that code; the codes are {', '.join(known)}")
    return codes


def _may_name_a_cast(code: str, kernel: object) -> bool:
    """This call may not have reached the cast, so its name is sought in the reader's source, if that can be read."""
    name = code.removesuffix("_wraps")
    if name == code:
        return False
    paths = {readers_line().path, getattr(getattr(kernel, "__code__", None), "co_filename", "")}
    source = "".join(line for path in paths for line in linecache.getlines(path))
    return not source or bool(re.fullmatch(r"line_\d+", name) or re.search(f"[\"']{re.escape(name)}[\"']", source))
