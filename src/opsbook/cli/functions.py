"""A reader's own function, named on the command line as FILE.py:FUNCTION."""

import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

from ..ops.declaration import Interface
from ..ops.own_functions import own_function
from ..ops.params import as_lists, list_names
from ..text.errors import describe_crash


def load_function(word: str) -> Interface:
    """One that returns a plan."""
    interface = own_function(_find(word), word)
    return replace(interface, function=_given_lists(interface.function))


def load_reference(word: str) -> Interface:
    """One that returns arrays."""
    return Interface(word, _find(word), word)


def _find(word: str) -> Callable[..., Any]:
    """Runs the file as an import would: the reader has named it as code."""
    filename, colon, name = word.rpartition(":")
    if not colon or not name.isidentifier():
        raise ValueError(f"write a function as FILE.py:FUNCTION, not {word}")
    filename = filename.removesuffix(":")  # pytest's spelling has two colons
    if not Path(filename).is_file():
        raise ValueError(f"{filename}: no such file")
    sys.path.insert(0, str(Path(filename).absolute().parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(filename, run_name=f"opsbook_{Path(filename).stem}")
    except (Exception, SystemExit) as error:
        raise ValueError(f"{filename}: {describe_crash(error, filename)}") from None
    if not callable(names.get(name)):
        own = [key for key, value in names.items() if getattr(value, "__module__", None) == names["__name__"]]
        raise ValueError(f"{filename} has no function {name}; it has {', '.join(own) or 'none'}")
    return names[name]


def _given_lists(function: Callable[..., Any]) -> Callable[..., Any]:
    names = list_names(function)

    @wraps(function)
    def call(**arguments: Any) -> Any:
        return function(**as_lists(names, arguments))

    return call if names else function
