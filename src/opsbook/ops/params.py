"""A parameter as people type it, read off a function's signature."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, get_args, get_origin

from ..text.errors import Rejected, quoted
from ..text.spelling import parse_choice, parse_float, parse_int, parse_shape, tidy

# The first row with a word of the annotation gives the kind. "list" takes several values, with commas between.
_KINDS = {
    "list": r"Mapping|dict|\[str\b",
    "shape": r"Shape|[Tt]uple|[Ll]ist|Sequence|Iterable",
    "text": r"\bstr\b",
    "float": r"\bfloat\b",
    "int": r"\bint\b",
    "flag": r"\bbool\b",
}


def _guessed(name: str, text: str) -> Any:
    if re.fullmatch(r"[1-9]\d{0,2}(,[1-9]\d\d)+", text):
        raise Rejected(f"{name} {quoted(text)} is a number or a shape: write {text.replace(',', '')} or [{text}]")
    for parse in (parse_int, parse_float, lambda name, text: parse_shape(text)):
        with suppress(Rejected):
            return parse(name, text)
    return {"true": True, "false": False}.get(text.lower(), text)


_PARSERS: dict[str, Callable[[str, str], Any]] = {
    "int": parse_int,
    "float": parse_float,
    "shape": lambda name, text: parse_shape(text, dynamic=name.endswith("shape")),
    "flag": lambda name, text: parse_choice(name, text, ("false", "true", "0", "1")) in ("true", "1"),
    "any": lambda name, text: _guessed(name, tidy(text)),
}


@dataclass(frozen=True)
class Param:
    name: str
    kind: str  # one of _KINDS; "any" where the signature is silent; "long" or "code" for text of several lines
    help: str
    example: str  # what a panel starts with; for an optional parameter, its default
    choices: tuple[str, ...]
    required: bool
    # The default, by its text. A panel hands that back, and no parser could make an enum or a type of it.
    default: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def parse(self, text: str) -> Any:
        return _PARSERS[self.kind](self.name, text) if self.kind in _PARSERS else text


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        signature = inspect.signature(function, eval_str=True)
    except Exception:  # an annotation that is prose, or that only a type checker can resolve; its text will do
        signature = inspect.signature(function)
    return [one for one in signature.parameters.values() if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def kind_and_choices(parameter: inspect.Parameter) -> tuple[str, Iterable[Any]]:
    hint, choices = parameter.annotation, ()
    if get_origin(hint) is Literal:
        hint, choices = type(get_args(hint)[0]), get_args(hint)
    elif hint in (parameter.empty, Any):
        hint = tuple if parameter.name.endswith("shape") else type(parameter.default)
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    kind = next((kind for kind, words in _KINDS.items() if re.search(words, text)), "any")
    return kind, (False, True) if kind == "flag" else choices


def arguments(params: Iterable[Param], texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Keyword arguments from what was typed. What is left blank is left to the function."""
    parsed = {}
    for param in params:
        text = texts.get(param.name)
        if text is not None and tidy(text):
            parsed[param.name] = param.default[text] if text in param.default else param.parse(text)
        elif param.required:
            raise Rejected(f"{param.name} is needed{param.help and ': '}{param.help}")
    return parsed
