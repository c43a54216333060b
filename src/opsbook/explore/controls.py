"""The ipywidgets control for each parameter of a panel."""

from typing import Any

import ipywidgets

from ..ops.params import Param
from ..text.display import PALETTE
from .forms import options_of

_WIDTH = 265  # pixels, as are the next two
_LABEL_WIDTH = 105
_LETTER_WIDTH = 8
# The box never wraps a line or scrolls down, so the numbers beside it stay level with their lines.
_CODE_STYLE = """<style>
.opsbook-code textarea, .opsbook-code pre { font: 13px/18px var(--jp-code-font-family, monospace) !important; }
.opsbook-code textarea { white-space: pre; padding: 4px 8px !important; resize: none; }
.opsbook-code pre { margin: 0; padding: 5px 0; text-align: right; opacity: 0.6; }
.opsbook-code .widget-textarea label { position: absolute; clip-path: inset(50%); }
</style>"""


def control_for(param: Param, value: str) -> Any:
    look = {
        "value": value,
        "description": param.name,
        "tooltip": param.help,
        "style": {"description_width": f"{_LABEL_WIDTH}px"},
    }
    if param.kind in ("long", "code"):
        return ipywidgets.Textarea(placeholder=param.help, rows=value.count("\n") + 2, layout={"width": "98%"}, **look)
    look["layout"] = {"width": f"{_WIDTH}px", "max_width": "98%"}
    if not param.choices:
        return ipywidgets.Text(placeholder=param.help, **look)
    if param.name == "chip" or param.kind == "shape":  # the choices are only suggestions
        return ipywidgets.Combobox(placeholder=param.help, options=param.choices, **look)
    return ipywidgets.Dropdown(options=options_of(param, value), **look)


def with_line_numbers(box: Any) -> Any:
    numbers = ipywidgets.HTML(layout={"flex": "none"})

    def renumber(change: object = None) -> None:
        count = box.value.count("\n") + 1
        listed = "\n".join(str(number) for number in range(1, count + 1))
        numbers.value = f'{_CODE_STYLE}<pre aria-hidden="true">{listed}</pre>'
        box.rows = count + 1

    box.observe(renumber, "value")
    renumber()
    return ipywidgets.HBox([numbers, box], layout={"width": "98%"}).add_class("opsbook-code")


def restyle(control: Any, changed: bool) -> None:
    """Mark a control that the reader has changed, and make it wide enough for what it holds."""
    colour = PALETTE[1] if changed else "transparent"
    control.layout.border_left = f"4px solid {colour}"
    if isinstance(control, ipywidgets.Text):
        needed = _LABEL_WIDTH + _LETTER_WIDTH * (len(control.value) + 4)
        control.layout.width = f"{max(_WIDTH, needed)}px"


def is_being_changed_by_the_reader(control: Any) -> bool:
    """Rather than by a cell's code. ipywidgets locks a value while it applies a change that came from the browser."""
    return "value" in control._property_lock


def set_visible(widget: Any, visible: bool) -> None:
    widget.layout.display = None if visible else "none"
