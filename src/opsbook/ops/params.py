"""A parameter as people type it, read off a function's signature."""

import collections.abc
import inspect
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

from ..text.errors import Rejected
from ..text.readers import SHAPE, TEXT, Reader, admits_none, or_none, reader_for
from ..text.spelling import Shape, ShapeLike
from ..text.tidying import tidy

# What an annotation may name although its file imports it only for a type checker.
_USUAL_NAMES = {**vars(typing), **vars(collections.abc), "Shape": Shape, "ShapeLike": ShapeLike}


@dataclass(frozen=True)
class Param:
    name: str
    reader: Reader = field(compare=False)
    help: str
    example: str  # what a panel starts with; for an optional parameter, its default
    choices: tuple[str, ...]
    required: bool
    # The default, by its text. A panel hands that back, and no reader could make a function or a type of it.
    default: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def kind(self) -> str:
        """Its reader's; or "long" or "code", for text of several lines."""
        return self.reader.kind

    def parse(self, text: str) -> Any:
        return self.reader.read(self.name, text)

    def value(self, text: str) -> Any:
        """What the function is given for `text`."""
        return self.default[text] if text in self.default else self.parse(text)


def innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as it was written, under any decorators and partials."""
    function = inspect.unwrap(function)
    return innermost(function.func) if isinstance(function, partial) else function


def file_of(function: Callable[..., Any]) -> str:
    """Empty for one that is not written in Python."""
    code = getattr(innermost(function), "__code__", None)
    return code.co_filename if code else ""


def _evaluated(annotation: Any, names: Mapping[str, Any]) -> Any:
    """An annotation as a type. One that is prose, or that only a type checker can resolve, counts as none."""
    try:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return typing.get_type_hints(holder, {**_USUAL_NAMES, **names})["it"]
    except Exception:
        return inspect.Parameter.empty


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those that have a name of their own, each with its annotation evaluated."""
    try:
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    except Exception:  # one annotation that cannot be evaluated should not cost the others their types
        names = getattr(innermost(function), "__globals__", {})
        parameters = [
            one.replace(annotation=_evaluated(one.annotation, names))
            for one in inspect.signature(function).parameters.values()
        ]
    return [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def reader_of(parameter: inspect.Parameter) -> Reader:
    """By its annotation; or else by a name that ends in "shape"; or else by its default."""
    hint = Any if parameter.annotation is parameter.empty else parameter.annotation
    default = None if parameter.default is parameter.empty else parameter.default
    reader = SHAPE if hint is Any and parameter.name.endswith("shape") else reader_for(hint, default)
    takes_names = reader.kind == "any" or {type(choice) for choice in reader.choices} == {str}
    if parameter.name == "chip" and takes_names:
        reader = TEXT  # 950 is a name here, and the text may hold several names
    return or_none(reader) if parameter.default is None or admits_none(hint) else reader


def _takes_list(parameter: inspect.Parameter) -> bool:
    hint = parameter.annotation
    if hint is parameter.empty:
        return isinstance(parameter.default, list)
    members = typing.get_args(hint) if admits_none(hint) else [hint]
    return any((typing.get_origin(member) or member) is list for member in members)


def list_names(function: Callable[..., Any]) -> set[str]:
    """The parameters that are declared as lists."""
    return {parameter.name for parameter in parameters_of(function) if _takes_list(parameter)}


def as_lists(names: Collection[str], call: Mapping[str, Any]) -> dict[str, Any]:
    """Typed text is read into tuples, since to a search a list means alternatives. This makes some lists again."""
    return {name: list(value) if name in names and isinstance(value, tuple) else value for name, value in call.items()}


def arguments(params: Iterable[Param], texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Keyword arguments from what was typed. What is left blank is left to the function."""
    parsed = {}
    for param in params:
        text = texts.get(param.name)
        if text is not None and tidy(text):
            parsed[param.name] = param.value(text)
        elif param.required:
            raise Rejected(f"{param.name} is needed: {param.help}" if param.help else f"{param.name} is needed")
    return parsed
