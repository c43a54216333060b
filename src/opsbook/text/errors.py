"""The ways in which a call can go wrong."""

import linecache
import os
import re
from traceback import walk_tb
from typing import NamedTuple


class Rejected(ValueError):
    """Upstream would refuse this call, or a plan does not match its tensors.

    The message names the rule and the offending value. ``status`` is upstream's name for the error where it
    is known, and otherwise None.
    """

    def __init__(self, message: str, status: str | None = None) -> None:
        super().__init__(message)
        self.status = status


class Malformed(Rejected):
    """A reader's description of a kernel makes no sense. It is no refusal, so it ends a search."""


class ImpossibleSize(Malformed):
    """A reader's host worked out a size that cannot be, such as a tile of 0. A search reports that as a bug."""


class NotModelled(NotImplementedError):
    """opsbook does not know how this behaves, though upstream does not refuse it."""


class OutsideTheModel(NotModelled, Rejected):
    """A call that upstream's host does not refuse, and that is past what our model or a patch of ours covers.

    A search counts it as not modelled. It is a `Rejected` too, since released programs catch it as one.
    """


class UpstreamWarning(UserWarning):
    """``run`` met input on which upstream's answer is a known defect, or is unknown on the device."""


def quoted(value: object, limit: int = 60) -> str:
    """A user's value for a message: escaped, and cut short."""
    text = repr(value)
    return text if len(text) <= limit else text[:limit] + "..."


def describe(error: BaseException) -> str:
    """An error as one message, with upstream's status if it has one."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    status = getattr(error, "status", None)
    return f"{error} ({status})" if status else str(error)


class SourceLine(NamedTuple):
    """A line of a reader's own code."""

    path: str
    number: int

    @property
    def file(self) -> str:
        """The file's name. A notebook's cell and a panel's box have none."""
        unnamed = self.path.startswith("<") or re.search(r"ipykernel_\d+", self.path)
        return "" if unnamed else os.path.basename(self.path)

    @property
    def code(self) -> str:
        return linecache.getline(self.path, self.number).strip()

    def __str__(self) -> str:
        return f"{self.file}, line {self.number}" if self.file else f"line {self.number}"


def describe_crash(error: BaseException, filename: str) -> str:
    """An error in a reader's own code, with its last line in the file `filename`."""
    message = describe(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {describe(error)}"
    lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    if not lines or f"line {lines[-1]}:" in message:
        return message
    return f"line {lines[-1]}: {message}"
