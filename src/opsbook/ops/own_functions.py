"""A reader's own function, offered to the tools as an operator's `solve` is."""

import os
from collections.abc import Callable
from functools import wraps
from traceback import walk_tb
from typing import Any, Literal, get_args, get_origin

from ..hardware.buffers import LocatedFinding
from ..hardware.plan import Plan
from ..text.errors import ImpossibleSize, Malformed, NotModelled, Rejected, SourceLine, describe_crash, quoted
from ..text.spelling import typed
from .declaration import Interface
from .params import file_of, innermost, parameters_of

# What the C++ would do too, as opposed to a slip in the Python. The first that matches gives the finding's code.
_BUGS = {
    ImpossibleSize: "impossible_size",
    ZeroDivisionError: "division_by_zero",
    ArithmeticError: "arithmetic_error",
    AssertionError: "failed_assert",
}
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Crash(ValueError):
    """A reader's function met a bug in the host or the kernel that it describes. A search reports it, and goes on."""

    def __init__(self, message: str, finding: LocatedFinding) -> None:
        super().__init__(message)
        self.finding = finding


def _finding_of(error: BaseException, filename: str) -> LocatedFinding | None:
    """None for a slip in the reader's Python. `filename` is their function's file."""
    code = next((code for kind, code in _BUGS.items() if isinstance(error, kind)), None)
    if code is None:
        return None
    lines = [SourceLine(frame.f_code.co_filename, number) for frame, number in walk_tb(error.__traceback__)]
    in_their_file = [line for line in lines if line.path == filename]
    not_ours = [line for line in lines if not line.path.startswith(_PACKAGE)]
    where = (in_their_file or not_ours or lines)[-1]
    what = str(error).removeprefix(f"{where}: ").partition("\n")[0].rstrip(".")  # pytest adds lines to an assert's
    if not isinstance(error, ImpossibleSize):
        what = f"{type(error).__name__}: {what}" if what else type(error).__name__
    return LocatedFinding.at(where, "crash", "error", f"{what}.", code=code)


def own_function(function: Callable[..., Any], name: str = "") -> Interface:
    """A reader's function that returns a plan. Whatever goes wrong in it becomes one message."""
    name = name or getattr(innermost(function), "__name__", "kernel")
    filename = file_of(function)
    literals = {
        one.name: get_args(one.annotation) for one in parameters_of(function) if get_origin(one.annotation) is Literal
    }

    @wraps(function)
    def solve(**arguments: Any) -> Plan:
        for key, allowed in literals.items():  # the function trusts its annotation, and would misread any other value
            if key in arguments and arguments[key] not in allowed:
                raise Rejected(f"{key} must be one of {', '.join(map(typed, allowed))}, not {quoted(arguments[key])}")
        try:
            plan = function(**arguments)
        except (Exception, SystemExit) as error:
            if isinstance(error, Rejected | NotModelled) and not isinstance(error, Malformed):
                raise
            message = f"{name} failed on {quoted(arguments, 200)}: {describe_crash(error, filename)}"
            if finding := _finding_of(error, filename):
                raise Crash(message, finding) from error
            raise ValueError(message) from error
        if not isinstance(plan, Plan):
            raise ValueError(f"{name} must return a Plan, as DryRun.launch and Plan.of do, not {quoted(plan)}")
        return plan

    return Interface(name, solve, name)
