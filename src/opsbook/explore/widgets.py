"""A panel's face in JupyterLab: ipywidgets."""

import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from typing import Any

import ipywidgets

from ..ops.declaration import Interface
from ..ops.own_functions import own_function
from ..ops.params import Param
from ..search.links import STATIC_SITE
from ..text.display import PALETTE
from ..text.spelling import parse_choice, typed
from . import numeric, planning
from .forms import form, options_of
from .panels import answers, laid_out

PANELS = planning.PANELS | numeric.PANELS
_IN_LAB = "<p><i>In JupyterLab, this has a control for each parameter of the function.</i></p>"


def _control(param: Param, value: str, as_you_type: bool) -> Any:
    look: dict[str, Any] = {"description": param.name, "tooltip": param.help, "style": {"description_width": "105px"}}
    look["layout"] = {"width": "265px"}
    if param.choices and param.name != "chip" and param.kind != "shape":
        return ipywidgets.Dropdown(options=options_of(param, value), value=value, **look)
    look |= {"value": value, "placeholder": param.help, "continuous_update": as_you_type and param.kind != "code"}
    if param.kind in ("long", "code"):
        return ipywidgets.Textarea(**look | {"layout": {"width": "98%"}, "rows": value.count("\n") + 2})
    return ipywidgets.Combobox(options=param.choices, **look) if param.choices else ipywidgets.Text(**look)


class PanelWidget(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self, declared: Interface, values: Mapping[str, str]) -> None:
        self._declared, self._start, self._sliding = declared, values, False
        as_you_type = not (declared.prerendered or declared.slow)
        self.controls = {param.name: _control(param, values[param.name], as_you_type) for param in declared.params}
        # An Output widget's content would reach nbval as cell output.
        self.result, self.curve = ipywidgets.HTML(), ipywidgets.HTML()
        self.slider = ipywidgets.IntSlider(readout=False, layout={"width": "98%", "display": "none"})
        self.progress = ipywidgets.FloatProgress(max=1, layout={"width": "98%", "display": "none"})
        first, folded = (
            ipywidgets.Box([self.controls[param.name] for param in params], layout={"flex_flow": "row wrap"})
            for params in laid_out(declared, values)
        )
        title = f"More: {', '.join(control.description for control in folded.children)}"
        more = [ipywidgets.Accordion([folded], titles=[title])] if folded.children else []
        super().__init__([first, *more, self.slider, self.curve, self.progress, self.result])
        for control in self.controls.values():
            control.observe(self._redraw, "value")
        self.slider.observe(self._slide, "value")
        self._redraw()

    def _values(self) -> dict[str, str]:
        return {name: control.value for name, control in self.controls.items()}

    def _slide(self, change: Mapping[str, int]) -> None:
        if not self._sliding:
            self.controls["tile"].value = str(change["new"])

    def _redraw(self, change: object = None) -> None:
        for name, control in self.controls.items():
            changed = control.value != self._start[name]
            control.layout.border_left = f"4px solid {PALETTE[1] if changed else 'transparent'}"
            if isinstance(control, ipywidgets.Text):  # wide enough for what it holds
                control.layout.width, control.layout.max_width = f"{max(265, 140 + 8 * len(control.value))}px", "98%"
        # The kernel's stop button ends a search, and its last answer stays.
        with suppress(KeyboardInterrupt) if change else nullcontext():
            for answer in answers(self._declared, self._values()):
                self.result.value, self.curve.value = answer.result, answer.curve.html if answer.curve else ""
                self.progress.value, self.progress.layout.display = answer.done or 0, None if answer.done else "none"
                self.slider.layout.display = None if answer.curve else "none"
                if answer.curve:
                    self._sliding, (value, step, top) = True, answer.curve.slider
                    with self.slider.hold_trait_notifications():
                        self.slider.min, self.slider.max, self.slider.step, self.slider.value = step, top, step, value
                    self._sliding = False

    def __repr__(self) -> str:
        return f"<What if: {self._declared.title}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        if not os.environ.get(STATIC_SITE):
            return bundle
        known = PANELS.get(self._declared.name) is self._declared
        return bundle | {"text/html": form(self._declared, self._values()) if known else _IN_LAB + self.result.value}


def panel(name: str | Callable[..., Any], **start: Any) -> PanelWidget:
    """A what-if widget. Keyword arguments are its controls' first values.

    ``name`` is an operator's for its tiling, and with ``_error`` after it for its error plot. The others are
    ``sweep``, ``hunt``, ``tune``, ``cases``, ``promote``,
    ``infer_shape``, ``explain``, ``budget``, ``cast`` and ``first_look``. Or give any
    function that returns a ``Plan``: its signature makes the controls.
    """
    declared = own_function(name) if callable(name) else PANELS[parse_choice("the panel", name, PANELS)]
    if unknown := start.keys() - declared.examples:
        controls = ", ".join(declared.examples)
        raise ValueError(f"the panel {declared.name} has no control {min(unknown)!r}; it has {controls}")
    return PanelWidget(declared, declared.examples | {key: typed(value) for key, value in start.items()})
