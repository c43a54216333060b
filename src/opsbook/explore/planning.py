"""The panels that need only the standard library, and so also run in a reader's browser."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .. import budget
from ..cases.panel import PANEL as CASES_PANEL
from ..hardware.buffers import Buffer
from ..hardware.integers import ceil_div, round_down, round_up
from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..text.display import Blocks, Line, Shown
from ..text.errors import Rejected, describe_crash
from . import searching
from .panels import answers

# A panel should answer at once. Larger searches belong in a test.
PANEL_POINT_LIMIT = 200_000
_SNIPPET = "<your code>"
_EXAMPLE_SNIPPET = """\
def buffers(channels):
    # The host's formula: one 256-byte vector for each channel
    tile = min(channels, (ub_size // 2 - 16 * 64) // 512)
    # The kernel's InitBuffer calls
    data = [Buffer(name, 256 * tile, copies=2) for name in ("x", "y")]
    small = ("gamma", "beta", "mean", "variance")
    return data + [Buffer(name, 4 * tile, copies=2) for name in small]

ranges = {"channels": range(1, 1025)}
"""


def _searched(code: str, ub_size: str) -> Shown:
    """Runs what the reader typed into the panel, on their own machine. It never comes from a link or a file."""
    room = budget.ub_bytes(ub_size)
    names: dict[str, Any] = {"Buffer": Buffer, "ub_size": room}
    names |= {"ceil_div": ceil_div, "round_up": round_up, "round_down": round_down}
    try:
        exec(compile(code, _SNIPPET, "exec"), names)
        if not callable(names.get("buffers")) or not isinstance(names.get("ranges"), dict):
            raise Rejected("define a function `buffers` and a dict `ranges`")
        found = budget.first_overflow(names["buffers"], room, names["ranges"], limit=PANEL_POINT_LIMIT)
    except (Exception, SystemExit) as error:
        raise Rejected(describe_crash(error, _SNIPPET)) from None
    return found or Blocks(Line(f"every point of the ranges stays within {room:,} bytes.", "No overflow", "good"))


_BUDGET = Interface(
    "budget",
    _searched,
    "Budget checker",
    example={"code": _EXAMPLE_SNIPPET, "ub_size": "253952"},
    kinds={"code": "code"},
    help={"code": "Python that defines buffers and ranges", "ub_size": "bytes of UB, or a chip such as Ascend950"},
)
PANELS: dict[str, Interface] = {panel.name: panel for panel in (_BUDGET, CASES_PANEL, *searching.PANELS)}
for _operator in OPERATORS.values():
    PANELS[_operator.name] = replace(_operator, title=f"{_operator.title} tiling")
    PANELS |= {panel.name: _operator.describing(panel) for panel in _operator.panels}


def answer_page(name: str, texts: str) -> Iterator[str]:
    """What the page's worker calls. Both ways, it is JSON."""
    for answer in answers(PANELS[name], json.loads(texts)):
        yield json.dumps({"html": answer.html, "done": answer.done})
