"""A what-if panel's answers. `widgets` and `forms` give a panel its two faces."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..hardware.plan import Plan
from ..ops.declaration import Interface
from ..ops.params import Param, arguments
from ..search.curves import Curve, tile_curve
from ..search.rows import Search
from ..search.several_chips import on_chips
from ..text.display import Blocks, Line
from ..text.errors import NotModelled, describe

_PROGRESS_SECONDS = 0.3
_FEW_CONTROLS = 9


class Answer(NamedTuple):
    result: str  # HTML
    ok: bool = True
    done: float | None = None  # of a search that goes on, the fraction
    curve: Curve | None = None

    @property
    def html(self) -> str:
        return (self.curve.html if self.curve else "") + self.result


def answers(panel: Interface, texts: Mapping[str, str]) -> Iterator[Answer]:
    """The result for what was typed or, in its place, what is wrong with it. A search also answers as it goes."""
    try:
        call = arguments(panel.params, texts)
        result = panel.present(panel.function(**call) if panel.kinds.get("chip") == "list" else on_chips(panel, call))
        shown = time.monotonic()
        for done in result.steps() if isinstance(result, Search) else ():
            if time.monotonic() > shown + _PROGRESS_SECONDS:
                yield Answer(result._repr_html_(), done=done)
                shown = time.monotonic()
        yield Answer(result._repr_html_(), curve=tile_curve(panel, call, result) if isinstance(result, Plan) else None)
    except (ValueError, NotModelled) as error:
        label = "Not modelled" if isinstance(error, NotModelled) else "Refused"
        yield Answer(Blocks(Line(describe(error), label, "error"))._repr_html_(), False)


def answer(panel: Interface, texts: Mapping[str, str]) -> Answer:
    *_, last = answers(panel, texts)
    return last


def laid_out(panel: Interface, values: Mapping[str, str]) -> tuple[list[Param], list[Param]]:
    """The controls that most readers change, and those that fold away."""

    def first(param: Param) -> bool:
        usual = param.required or param.name in ("revision", "chip", "tile", *panel.main)
        return usual or values[param.name] != param.example or (not panel.main and len(panel.params) <= _FEW_CONTROLS)

    return [param for param in panel.params if first(param)], [param for param in panel.params if not first(param)]
