"""A panel's face on the static site: a form. The site's panels.js brings it to life.

Its controls are disabled until then, so that no value can be changed beside an answer that stays.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from ..ops.declaration import Interface
from ..ops.params import Param
from .panels import answer, has_buttons, laid_out, run_buttons

MOST_ROWS = 36  # of a text box, past which it scrolls
_WITHOUT_JAVASCRIPT = "This result is for the values above. Changing them, here or by a link, needs JavaScript."


def _tag(name: str, attributes: Mapping[str, str | bool], content: str | None = None) -> str:
    """An attribute that is True stands alone, and one that is False is left out. `content` is HTML."""
    words = [name]
    for key, value in attributes.items():
        if isinstance(value, str):
            words.append(f'{key}="{escape(value)}"')
        elif value:
            words.append(key)
    opening = f"<{' '.join(words)}>"
    return opening if content is None else f"{opening}{content}</{name}>"


def _div(css_class: str, content: str) -> str:
    return _tag("div", {"class": css_class}, content)


def options_of(param: Param, value: str) -> list[str]:
    """A drop-down's options: the choices, after the default and the starting value if they are none of them."""
    extras = [extra for extra in dict.fromkeys((param.example, value)) if extra not in param.choices]
    return [*extras, *param.choices]


def _options(choices: Iterable[str], selected: str | None = None) -> str:
    return "".join(
        _tag("option", {"value": choice, "selected": choice == selected}, escape(choice) or "(default)")
        for choice in choices
    )


def _for_links(param: Param) -> dict[str, str | bool]:
    """What links.js needs to know of a control."""
    attributes: dict[str, str | bool] = {
        # A link that leaves a control out means its default, which need not be how the page starts.
        "data-default": param.example,
        "data-always": param.required or param.name == "revision",
    }
    if "latest" in param.choices[1:] and param.example not in ("", "latest"):
        attributes["data-latest"] = param.choices[param.choices.index("latest") - 1]  # its name today
    return attributes


def _control(panel: Interface, param: Param, value: str) -> str:
    key = f"{panel.name}-{param.name}"
    common = {"id": key, "name": param.name, "title": param.help, "disabled": True, **_for_links(param)}
    typed = common | {"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
    if param.kind in ("long", "code"):
        rows = min(len(value.splitlines()) + 1, MOST_ROWS)
        box = {"rows": str(rows), "data-kind": param.kind, "placeholder": param.help}
        control = _tag("textarea", typed | box, escape(value))
    elif param.name == "chip":
        control = _tag("input", typed | {"type": "text", "list": f"{key}-list", "value": value})
        control += _tag("datalist", {"id": f"{key}-list"}, _options(param.choices))
    elif param.choices:
        control = _tag("select", common, _options(options_of(param, value), selected=value))
    else:
        hint = "" if param.required else "default"
        control = _tag("input", typed | {"type": "text", "value": value, "placeholder": hint})
    return _div("opsbook-control", _tag("label", {"for": key}, param.name) + control)


def _controls(panel: Interface, params: Iterable[Param], values: Mapping[str, str]) -> str:
    return _div("opsbook-controls", "".join(_control(panel, param, values[param.name]) for param in params))


def _buttons(panel: Interface) -> str:
    buttons = [
        _tag("button", {"type": "button", "value": action, "data-label": label, "disabled": True}, label)
        for action, label in run_buttons(panel).items()
    ]
    return _div("opsbook-search", '<progress value="0"></progress>' + "".join(buttons))


def _status(html: str) -> str:
    return _tag("div", {"class": "opsbook-status", "role": "status"}, html)


def _live(panel: Interface, values: Mapping[str, str]) -> list[str]:
    """The parts of a form that the page's own Python answers."""
    in_view, folded = laid_out(panel, values)
    parts = [_controls(panel, in_view, values)]
    if folded:
        names = ", ".join(param.name for param in folded)
        parts.append(f"<details><summary>More: {names}</summary>{_controls(panel, folded, values)}</details>")
    if "tile" in values:
        parts.append('<input type="range" class="opsbook-slider" aria-label="Slide to another size" hidden>')
    if has_buttons(panel):
        parts.append(_buttons(panel))
    return [*parts, _status(_WITHOUT_JAVASCRIPT), _div("opsbook-result", answer(panel, values).html)]


def _every_answer(panel: Interface, params: Sequence[Param], values: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """The answer's HTML, by the options that are chosen for `params`."""
    names = [param.name for param in params]
    options = [options_of(param, values[param.name]) for param in params]
    drawn = {}
    for chosen in itertools.product(*options):
        drawn[chosen] = answer(panel, {**values, **dict(zip(names, chosen, strict=True))}).html
    return drawn


def _drawn_ahead(panel: Interface, values: Mapping[str, str]) -> list[str]:
    """The parts of a form that holds all its answers. A browser fetches a template's image only when it is used."""
    params = [param for param in panel.params if param.name in panel.prerendered]
    drawn = _every_answer(panel, params, values)
    first = drawn[tuple(values[param.name] for param in params)]
    fixed = [f"{name} {value}" for name, value in values.items() if name not in panel.prerendered]
    with_fixed = f", with {escape(', '.join(fixed))}" if fixed else ""
    status = (
        f"These figures were drawn when the book was built{with_fixed}. "
        "For any other value, run <code>make lab</code> or <code>opsbook lab</code>."
        f"<noscript> {_WITHOUT_JAVASCRIPT}</noscript>"
    )
    templates = [_tag("template", {"data-for": "|".join(chosen)}, html) for chosen, html in drawn.items()]
    return [_controls(panel, params, values), _status(status), _div("opsbook-result", first), *templates]


def form(panel: Interface, values: Mapping[str, str]) -> str:
    attributes = {
        "class": "opsbook-panel",
        "data-panel": panel.name,
        "data-live": "false" if panel.prerendered else "true",
        "aria-label": panel.title,
        "autocomplete": "off",
    }
    head = _div("opsbook-head", _div("opsbook-title", f"What if: {escape(panel.title)}"))
    if about := panel.about:
        head += _div("opsbook-about", escape(about))
    parts = _drawn_ahead(panel, values) if panel.prerendered else _live(panel, values)
    return _tag("form", attributes, head + "".join(parts))
