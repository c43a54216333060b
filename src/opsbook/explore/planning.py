"""The panels that need only the standard library, and so also run in a reader's browser."""

import json
from collections.abc import Iterator
from dataclasses import replace

from ..cases.panel import PANEL as CASES_PANEL
from ..ops import OPERATORS
from ..ops.declaration import Interface
from . import searching
from .own_code import BUDGET_PANEL, DRY_RUN_PANEL
from .panels import answers


def _panels() -> Iterator[Interface]:
    yield from (BUDGET_PANEL, DRY_RUN_PANEL, CASES_PANEL, *searching.PANELS)
    for operator in OPERATORS.values():
        yield replace(operator, title=f"{operator.title} tiling")
        for panel in operator.panels:
            yield operator.describing(panel)


PANELS = {panel.name: panel for panel in _panels()}


def answer_page(name: str, texts: str, hunting: bool = False) -> Iterator[str]:
    """What the page's worker calls. The texts and each answer are JSON."""
    for answer in answers(PANELS[name], json.loads(texts), hunting=hunting):
        yield json.dumps({"html": answer.html, "done": answer.done})
