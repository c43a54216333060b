"""How to see one call again: on the command line, and in the book."""

import inspect
import os
import sys
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from urllib.parse import urlencode

from ..ops.declaration import Interface, Operator
from .rows import Row

# The book's build sets this, and its kernels inherit it.
STATIC_SITE = "OPSBOOK_STATIC_SITE"
_SERVED_AT = "http://127.0.0.1:8000"


def command_for(op: Interface, row: Row) -> str:
    if isinstance(op, Operator):  # the plan has a patch that was a function as a number
        return op.command(row.plan.arguments if row.plan else row.arguments)
    if ".py:" in op.name:
        return op.command(row.arguments)
    function = inspect.unwrap(op.function)  # a partial stays one, and so has no command
    if inspect.isfunction(function) and function.__qualname__ == op.name and op.name.isidentifier():
        path = Path(function.__code__.co_filename).absolute()
        if path.suffix == ".py" and path.is_file() and Path.cwd() in path.parents:
            return replace(op, name=f"{path.relative_to(Path.cwd())}:{op.name}").command(row.arguments)
    return f"{op.name}({', '.join(f'{name}={value!r}' for name, value in row.arguments.items())})"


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
