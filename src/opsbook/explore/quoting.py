"""Put the package's own source, a table or the sample of activations on a page."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ..numerics.samples import activations as activations
from ..text.display import Table


@dataclass(frozen=True, repr=False)
class Listing:
    path: str
    code: str

    def _repr_markdown_(self) -> str:
        return f"```python\n# {self.path}\n{self.code}```"

    def __str__(self) -> str:
        return self.code

    def __repr__(self) -> str:
        return f"<source from {self.path}>"


def source(module: str, *names: str) -> Listing:
    """The source of functions in one of an operator's files, such as ``source("selu_grad.kernel", "branches")``.

    The files and their functions are for reading. They are not public, and may change.
    """
    try:
        found = import_module(f"opsbook.ops.{module}")
        parts = [getattr(found, name) for name in names] if names else [found]
    except (ImportError, AttributeError) as error:
        raise ValueError(f"there is no such source: {error}") from None
    code = "\n".join(inspect.getsource(part) for part in parts)
    return Listing(f"opsbook/ops/{module.replace('.', '/')}.py", code)


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """Rows under headings, as HTML in a notebook and as text in a terminal. Floats show 7 digits."""
    return Table(headings, rows)
