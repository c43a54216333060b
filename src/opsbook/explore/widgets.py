"""A panel's face in JupyterLab: ipywidgets."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets

from ..ops.declaration import Interface, own_function
from ..ops.params import Param
from ..text.spelling import parse_choice, typed
from . import numeric, planning
from .forms import form, options_of
from .panels import STATIC_SITE, answer

PANELS = planning.PANELS | numeric.PANELS
_IN_LAB = "<p><i>In JupyterLab, this has a control for each parameter of the function.</i></p>"


def _control(param: Param, value: str, as_you_type: bool) -> Any:
    look: dict[str, Any] = {"description": param.name, "tooltip": param.help, "style": {"description_width": "105px"}}
    look["layout"] = {"width": "265px"}
    if param.choices and param.name != "chip":
        return ipywidgets.Dropdown(options=options_of(param, value), value=value, **look)
    look |= {"value": value, "placeholder": param.help, "continuous_update": as_you_type and param.kind != "code"}
    if param.kind in ("long", "code"):
        return ipywidgets.Textarea(**look | {"layout": {"width": "98%"}, "rows": value.count("\n") + 2})
    return ipywidgets.Combobox(options=param.choices, **look) if param.choices else ipywidgets.Text(**look)


class PanelWidget(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self, declared: Interface, values: Mapping[str, str]) -> None:
        self._declared = declared
        self.controls = {
            param.name: _control(param, values[param.name], not declared.prerendered) for param in declared.params
        }
        # An Output widget's content would reach nbval as cell output.
        self.result = ipywidgets.HTML()
        super().__init__([ipywidgets.Box(list(self.controls.values()), layout={"flex_flow": "row wrap"}), self.result])
        for control in self.controls.values():
            control.observe(self._redraw, "value")
        self._redraw()

    def _values(self) -> dict[str, str]:
        return {name: control.value for name, control in self.controls.items()}

    def _redraw(self, change: object = None) -> None:
        self.result.value = answer(self._declared, self._values()).html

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
    ``promote``, ``infer_shape``, ``explain``, ``budget``, ``cast`` and ``first_look``. Or give any function that
    returns a ``Plan``: its signature makes the controls, as it makes the flags of ``opsbook tile FILE.py:FUNCTION``.
    """
    declared = own_function(name) if callable(name) else PANELS[parse_choice("the panel", name, PANELS)]
    if unknown := start.keys() - declared.examples:
        controls = ", ".join(declared.examples)
        raise ValueError(f"the panel {declared.name} has no control {min(unknown)!r}; it has {controls}")
    return PanelWidget(declared, declared.examples | {key: typed(value) for key, value in start.items()})
