"""How to see one call again: on the command line, and in the book."""

import inspect
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ..ops.declaration import Interface, Operator
from ..ops.params import arguments, list_names, parameters_of
from ..text.errors import Rejected
from .rows import Row

# The book's build sets this, and its kernels inherit it.
STATIC_SITE = "OPSBOOK_STATIC_SITE"
_SERVED_AT = "http://127.0.0.1:8000"
_FLAGS_OF_TILE = {"help", "json", "strict"}


def command_for(op: Interface, row: Row) -> str:
    """The command that makes the row's call again or, where no command can, the Python call."""
    if isinstance(op, Operator):
        if row.plan:  # its arguments are plain, even a patch that was given as a function
            return op.command(row.plan.arguments)
        if _can_be_typed(op, row.arguments):
            return op.command(row.arguments)
        return _python_call(f"{op.name}.solve", (), row.arguments)
    name = op.name if ".py:" in op.name else _name_with_file(op)
    if name and _can_be_typed(op, row.arguments):
        return replace(op, name=name).command(row.arguments)
    function = inspect.unwrap(op.function)
    if isinstance(function, partial):
        return _python_call(op.name, function.args, function.keywords | row.arguments)
    return _python_call(op.name.rpartition(":")[2], (), row.arguments)


def _name_with_file(op: Interface) -> str | None:
    """FILE.py:FUNCTION, if that names this very function from the current folder."""
    function = inspect.unwrap(op.function)
    if not inspect.isfunction(function):
        return None
    # A file's function of that name may be another, or this one under a decorator that the search did not have.
    named = function.__globals__.get(op.name)
    if inspect.unwrap(op.function, stop=lambda layer: layer is named) is not named:
        return None
    path = Path(function.__code__.co_filename).absolute()
    if path.suffix != ".py" or not path.is_file() or Path.cwd() not in path.parents:
        return None
    return f"{path.relative_to(Path.cwd())}:{op.name}"


def _can_be_typed(op: Interface, call: Mapping[str, Any]) -> bool:
    """Whether `opsbook tile`, reading the command's texts, would pass the very same values."""
    parameters = {parameter.name: parameter for parameter in parameters_of(op.function)}
    if call.keys() - parameters or parameters.keys() & _FLAGS_OF_TILE:
        return False
    try:
        read_back = arguments(op.params, op.texts(call))
    except Rejected:
        return False
    for name, value in call.items():
        again = read_back.get(name, parameters[name].default)
        if isinstance(value, list) and name in list_names(op.function) and name in read_back:
            value = tuple(value)  # the command line makes it a list again
        # An operator takes 7 and 7.0 alike. A reader's function may not, and their spellings differ.
        same = again == value if isinstance(op, Operator) else _python(again) == _python(value)
        if not same:
            return False
    return True


def _python(value: Any) -> str:
    """A value as Python source. That is its repr, but for the common values whose repr cannot be pasted."""
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) is list:
        return f"[{', '.join(map(_python, value))}]"
    if type(value) is tuple:
        return f"({_python(value[0])},)" if len(value) == 1 else f"({', '.join(map(_python, value))})"
    if inspect.isclass(value) or inspect.isfunction(value):
        return f"np.{value.__name__}" if value.__module__ == "numpy" else value.__name__
    if type(value).__module__ == "numpy.dtypes":
        return f"np.{value!r}"
    return repr(value)


def _python_call(name: str, positional: tuple[Any, ...], keywords: Mapping[str, Any]) -> str:
    words = [_python(value) for value in positional]
    words += [f"{key}={_python(value)}" for key, value in keywords.items()]
    return f"{name}({', '.join(words)})"


def query_for(op: Interface, row: Row) -> str | None:
    if not isinstance(op, Operator) or row.plan is None:
        return None
    return f"{op.name}.html?{urlencode(op.texts(row.plan.arguments) | {'panel': op.name}, safe=',')}"


@dataclass(frozen=True)
class Link:
    """To a page of the book: beside this one on the site, and elsewhere where `make serve` or OPSBOOK_SITE has it."""

    page: str

    @property
    def address(self) -> str:
        return f"{os.environ.get('OPSBOOK_SITE', _SERVED_AT).rstrip('/')}/book/{self.page}"

    def text(self) -> str:
        return f"In the book: {self.address}"

    def html(self) -> str:
        on_site = sys.platform == "emscripten" or os.environ.get(STATIC_SITE)
        return f'<div><a href="{escape(self.page if on_site else self.address)}">Open it in its panel</a></div>'
