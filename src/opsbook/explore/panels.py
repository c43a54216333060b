"""A what-if panel, declared once. `widgets` and `forms` give it its two faces."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..hardware.display import Line, to_html
from ..hardware.errors import NotModelled, describe
from ..ops.registry import Param, arguments

# The book's build sets this, and its kernels inherit it.
STATIC_SITE = "OPSBOOK_STATIC_SITE"


class Answer(NamedTuple):
    html: str
    ok: bool


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    params: tuple[Param, ...]
    render: Callable[..., str]  # keyword arguments to HTML
    # A panel that needs NumPy cannot run in the page. It is rendered ahead for these parameters' choices.
    prerendered: tuple[str, ...] = ()

    @property
    def examples(self) -> dict[str, str]:
        return {param.name: param.example for param in self.params}

    def answer(self, texts: Mapping[str, str]) -> Answer:
        """The result for what was typed or, in its place, what is wrong with it."""
        try:
            return Answer(self.render(**arguments(self.params, texts)), True)
        except (ValueError, NotModelled) as error:
            label = "Not modelled" if isinstance(error, NotModelled) else "Refused"
            return Answer(to_html([Line(describe(error), label, "error")]), False)
