"""A reader's own function, offered to the tools as an operator's `solve` is."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, get_args, get_origin

from ..hardware.plan import Plan
from ..text.errors import NotModelled, Rejected, describe_crash, quoted
from ..text.spelling import typed
from .declaration import Interface
from .params import parameters_of


def own_function(function: Callable[..., Any], name: str = "") -> Interface:
    """A reader's function that returns a plan. Whatever goes wrong in it becomes one message."""
    source = inspect.unwrap(getattr(function, "func", function))
    name = name or getattr(source, "__name__", "kernel")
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
        except (Rejected, NotModelled):
            raise
        except (Exception, SystemExit) as error:
            filename = getattr(getattr(source, "__code__", None), "co_filename", "")
            raise ValueError(f"{name} failed on {quoted(arguments, 200)}: {describe_crash(error, filename)}") from error
        if not isinstance(plan, Plan):
            raise ValueError(f"{name} must return a Plan, as Plan.of does, not {quoted(plan)}")
        return plan

    return Interface(name, solve, name)
