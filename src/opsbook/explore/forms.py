"""A panel's face on the static site: a form. The site's panels.js brings it to life."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from ..ops.declaration import Interface
from ..ops.params import Param
from .panels import answer, laid_out


def _option(choice: str, selected: bool = False) -> str:
    return f'<option value="{escape(choice)}"{" selected" * selected}>{escape(choice) or "(default)"}</option>'


def _control(panel: Interface, param: Param, value: str) -> str:
    key = f"{panel.name}-{param.name}"
    # A link that leaves a control out means its default, which need not be how the page starts.
    common = f'id="{key}" name="{param.name}" title="{escape(param.help)}" data-default="{escape(param.example)}"'
    common += " data-always" * (param.required or param.name == "revision")
    if "latest" in param.choices[1:] and param.example not in ("", "latest"):  # a link names it as it is today
        common += f' data-latest="{escape(param.choices[param.choices.index("latest") - 1])}"'
    typed = f'{common} autocomplete="off" autocapitalize="off" spellcheck="false"'
    if param.kind in ("long", "code"):
        rows = min(len(value.splitlines()) + 1, 16)
        typed += f' rows="{rows}" data-kind="{param.kind}" placeholder="{escape(param.help)}"'
        control = f"<textarea {typed}>{escape(value)}</textarea>"
    elif param.name == "chip":
        control = f'<input type="text" {typed} list="{key}-list" value="{escape(value)}">'
        control += f'<datalist id="{key}-list">{"".join(map(_option, param.choices))}</datalist>'
    elif param.choices:
        options = "".join(_option(choice, choice == value) for choice in options_of(param, value))
        control = f"<select {common}>{options}</select>"
    else:
        hint = "" if param.required else "default"
        control = f'<input type="text" {typed} value="{escape(value)}" placeholder="{hint}">'
    return f'<div class="opsbook-control"><label for="{key}">{param.name}</label>{control}</div>'


def options_of(param: Param, value: str) -> list[str]:
    """A drop-down's options: the choices, with the default and the starting value if they are none of them."""
    return [*dict.fromkeys(extra for extra in (param.example, value) if extra not in param.choices), *param.choices]


def _drawn_ahead(panel: Interface, params: Sequence[Param], values: Mapping[str, str]) -> tuple[str, str]:
    """The first answer, and all of them in templates, whose images a browser fetches only when they are used."""
    first, templates = "", []
    for choices in itertools.product(*(options_of(param, values[param.name]) for param in params)):
        chosen = dict(zip((param.name for param in params), choices, strict=True))
        html = answer(panel, {**values, **chosen}).html
        first = html if chosen.items() <= values.items() else first
        templates.append(f'<template data-for="{escape("|".join(choices))}">{html}</template>')
    return first, "".join(templates)


def form(panel: Interface, values: Mapping[str, str]) -> str:
    def controls(params: Iterable[Param]) -> str:
        return (
            f'<div class="opsbook-controls">{"".join(_control(panel, one, values[one.name]) for one in params)}</div>'
        )

    params, folded = laid_out(panel, values)
    if panel.prerendered:
        params, folded = [param for param in panel.params if param.name in panel.prerendered], []
    inputs = controls(params)
    if folded:
        inputs += (
            f"<details><summary>More: {', '.join(one.name for one in folded)}</summary>{controls(folded)}</details>"
        )
    if "tile" in values:
        inputs += '<input type="range" class="opsbook-slider" aria-label="Slide to another size" hidden>'
    if panel.slow or any(param.kind == "code" for param in params):
        inputs += '<div class="opsbook-search"><progress value="0"></progress><button type="button">Run</button></div>'
    if panel.prerendered:
        result, templates = _drawn_ahead(panel, params, values)
        fixed = ", ".join(f"{name} {value}" for name, value in values.items() if name not in panel.prerendered)
        status = (
            f"These figures were drawn when the book was built{escape(fixed and f', with {fixed}')}. "
            "For any other value, run <code>make lab</code> or <code>opsbook lab</code>."
        )
    else:
        result, templates = answer(panel, values).html, ""
        status = "This result is for the values above. Changing them needs JavaScript."
    return (
        f'<form class="opsbook-panel" data-panel="{panel.name}" data-live="{str(not panel.prerendered).lower()}" '
        f'aria-label="{escape(panel.title)}" autocomplete="off">'
        f'<div class="opsbook-head"><div class="opsbook-title">What if: {escape(panel.title)}</div></div>'
        f'{inputs}<div class="opsbook-status" role="status">{status}</div>'
        f'<div class="opsbook-result">{result}</div>{templates}</form>'
    )
