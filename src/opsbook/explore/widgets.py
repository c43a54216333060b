"""A panel's face in JupyterLab: ipywidgets."""

import os
from collections.abc import Mapping
from typing import Any

import ipywidgets

from ..hardware.spelling import parse_choice
from ..ops.registry import Param
from . import numeric, planning
from .forms import form, options_of
from .panels import STATIC_SITE, Panel

PANELS = planning.PANELS | numeric.PANELS


def _control(param: Param, value: str, as_you_type: bool) -> Any:
    look: dict[str, Any] = {"description": param.name, "tooltip": param.help, "style": {"description_width": "105px"}}
    look["layout"] = {"width": "265px"}
    if param.choices and param.kind != "open":
        return ipywidgets.Dropdown(options=options_of(param, value), value=value, **look)
    look |= {"value": value, "placeholder": param.help, "continuous_update": as_you_type and param.kind != "code"}
    if param.kind in ("long", "code"):
        return ipywidgets.Textarea(**look | {"layout": {"width": "98%"}, "rows": value.count("\n") + 2})
    return ipywidgets.Combobox(options=param.choices, **look) if param.choices else ipywidgets.Text(**look)


class PanelWidget(ipywidgets.VBox):  # type: ignore[misc]
    def __init__(self, declared: Panel, values: Mapping[str, str]) -> None:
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
        self.result.value = self._declared.answer(self._values()).html

    def __repr__(self) -> str:
        return f"<What if: {self._declared.title}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        # nbval would compare the form, and so its figures would have to be committed.
        return bundle | {"text/html": form(self._declared, self._values())} if os.environ.get(STATIC_SITE) else bundle


def panel(name: str, **start: Any) -> PanelWidget:
    """A what-if widget. Keyword arguments are its controls' first values.

    ``name`` is an operator's for its tiling, and with ``_error`` after it for its error plot. The others are
    ``promote``, ``infer_shape``, ``explain``, ``budget``, ``cast`` and ``first_look``.
    """
    declared = PANELS[parse_choice("the panel", name, PANELS)]
    if unknown := start.keys() - declared.examples:
        raise ValueError(f"the panel {name} has no control {min(unknown)!r}; it has {', '.join(declared.examples)}")
    return PanelWidget(declared, declared.examples | {key: str(value) for key, value in start.items()})
