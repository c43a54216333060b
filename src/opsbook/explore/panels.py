"""A what-if panel's answer. `widgets` and `forms` give a panel its two faces."""

from collections.abc import Mapping
from typing import NamedTuple

from ..ops.declaration import Interface
from ..ops.params import arguments
from ..text.display import Blocks, Line
from ..text.errors import NotModelled, describe

# The book's build sets this, and its kernels inherit it.
STATIC_SITE = "OPSBOOK_STATIC_SITE"


class Answer(NamedTuple):
    html: str
    ok: bool


def answer(panel: Interface, texts: Mapping[str, str]) -> Answer:
    """The result for what was typed or, in its place, what is wrong with it."""
    try:
        return Answer(panel.present(panel.function(**arguments(panel.params, texts)))._repr_html_(), True)
    except (ValueError, NotModelled) as error:
        label = "Not modelled" if isinstance(error, NotModelled) else "Refused"
        return Answer(Blocks(Line(describe(error), label, "error"))._repr_html_(), False)
