"""The ways in which a call can go wrong."""

from traceback import walk_tb


class Rejected(ValueError):
    """Upstream would refuse this call, or a plan does not match its tensors.

    The message names the rule and the offending value. ``status`` is upstream's name for the error where it
    is known, and otherwise None.
    """

    def __init__(self, message: str, status: str | None = None) -> None:
        super().__init__(message)
        self.status = status


class NotModelled(NotImplementedError):
    """Upstream supports this, but opsbook does not know how it behaves."""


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


def describe_crash(error: BaseException, filename: str) -> str:
    """An error in a reader's own code, with its last line in the file `filename`."""
    lines = [line for frame, line in walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
    return f"{f'line {lines[-1]}: ' if lines else ''}{kind}{describe(error)}"
