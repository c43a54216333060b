"""A what-if panel's answers. `widgets` and `forms` give a panel its two faces."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..hardware.plan import Plan
from ..ops.declaration import Interface
from ..ops.params import Param, arguments
from ..search.curves import Curve, tile_curve
from ..search.several_chips import on_chips
from ..text.display import Blocks, Line, Tone
from ..text.errors import NotModelled, Rejected, describe

_PROGRESS_SECONDS = 0.3
_FEW_CONTROLS = 9
_ALWAYS_IN_VIEW = ("revision", "chip", "tile")


@dataclass(frozen=True, kw_only=True)
class HuntingPanel(Interface):
    """A panel with a second button, Hunt."""

    hunt: Callable[..., Any]  # it takes the same arguments as `function`


class Answer(NamedTuple):
    result: str  # HTML
    ok: bool = True
    done: float | None = None  # of work that goes on, the fraction
    curve: Curve | None = None

    @property
    def html(self) -> str:
        return self.curve.html + self.result if self.curve else self.result


class Mistyped(ValueError):
    """What was typed into a panel cannot be read. No host has refused anything."""


@contextmanager
def reading_input() -> Iterator[None]:
    """The parsers raise `Rejected`, as a host does. Within this block, a `ValueError` is a mistake in the typing."""
    try:
        yield
    except ValueError as error:
        raise Mistyped(describe(error)) from error


def notice(label: str, sentence: str, tone: Tone) -> str:
    """The HTML that stands in for a result."""
    return Blocks(Line(sentence, label, tone))._repr_html_()


def _label_of(error: Exception) -> str:
    if isinstance(error, Mistyped):
        return "Check the input"
    if isinstance(error, NotModelled):
        return "Not modelled"
    if isinstance(error, Rejected):
        return "Refused"
    return "Error"


def _result_of(panel: Interface, call: dict[str, Any], hunting: bool) -> Any:
    if hunting and isinstance(panel, HuntingPanel):
        return panel.hunt(**call)
    takes_several_chips = panel.kinds.get("chip") == "list"
    return panel.present(panel.function(**call) if takes_several_chips else on_chips(panel, call))


def _progress(search: Any) -> Iterator[Answer]:
    """Does the search, and gives what it has found a few times a second."""
    last_shown = time.monotonic()
    for done in search.steps():
        if time.monotonic() > last_shown + _PROGRESS_SECONDS:
            yield Answer(search._repr_html_(), done=done)
            last_shown = time.monotonic()


def answers(panel: Interface, texts: Mapping[str, str], *, hunting: bool = False) -> Iterator[Answer]:
    """The result for what was typed or, in its place, what is wrong. One with `steps()` also answers as it goes."""
    try:
        with reading_input():
            call = arguments(panel.params, texts)
        result = _result_of(panel, call, hunting)
        if callable(getattr(result, "steps", None)):
            yield from _progress(result)
        curve = None
        if isinstance(result, Plan) and "tile" in panel.examples:
            if result.steps:  # the curve of a dry run takes seconds, and the plan need not wait for it
                yield Answer(result._repr_html_(), done=0)
            curve = tile_curve(panel, call, result)
        yield Answer(result._repr_html_(), curve=curve)
    except (ValueError, NotModelled) as error:
        yield Answer(notice(_label_of(error), describe(error), "error"), ok=False)


def answer(panel: Interface, texts: Mapping[str, str], *, hunting: bool = False) -> Answer:
    *_, last = answers(panel, texts, hunting=hunting)
    return last


def has_buttons(panel: Interface) -> bool:
    """Whether it has Run and Stop: a search can be long, and a reader's code can be endless."""
    return panel.slow or any(param.kind == "code" for param in panel.params)


def run_buttons(panel: Interface) -> dict[str, str]:
    """The label of each, by its action."""
    return {"run": "Run the call", "hunt": "Hunt"} if isinstance(panel, HuntingPanel) else {"run": "Run"}


def laid_out(panel: Interface, values: Mapping[str, str]) -> tuple[list[Param], list[Param]]:
    """The controls that most readers change, and those that fold away."""
    if not panel.main and len(panel.params) <= _FEW_CONTROLS:
        return list(panel.params), []
    in_view, folded = [], []
    for param in panel.params:
        often_changed = param.required or param.name in (*_ALWAYS_IN_VIEW, *panel.main)
        if often_changed or values[param.name] != param.example:
            in_view.append(param)
        else:
            folded.append(param)
    return in_view, folded
