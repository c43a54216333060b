"""How an operator declares itself, and how any function is offered to the command line and the panels."""

import inspect
import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from ..hardware.chips import FAMILIES
from ..text.readers import TEXT, Reader
from ..text.spelling import Shape, named, parse_shape, typed
from .params import Param, parameters_of, reader_of

if TYPE_CHECKING:
    from .call import Call
    from .checking import Judging

_USUAL_HELP = {
    "shape": "shape of the input",
    "dtype": "dtype of the input",
    "chip": "family, SoC name or architecture",
    "ub_size": "bytes of UB, instead of the chip's",
    "cores": "vector cores, instead of the chip's",
}


SIZES = range(1, 2**36 + 1)
SHAPES = [(SIZES,) * rank for rank in (1, 2, 2, 3)]


def _repeated_along(axis: int) -> Callable[[Mapping[str, Any]], Shape]:
    def broadcast(call: Mapping[str, Any]) -> Shape:
        shape = call["shape"] if isinstance(call["shape"], tuple) else parse_shape(call["shape"])
        return tuple(1 if at == axis % len(shape) else size for at, size in enumerate(shape))

    return broadcast


# The shapes of a second operand: the first one's, that with one axis of length 1, and a scalar.
BROADCASTS = [None, None, _repeated_along(0), _repeated_along(-1), _repeated_along(-2), ()]


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _dated(example: str, choices: tuple[str, ...]) -> str:
    """The revision that "latest" means today, which is listed just before it. Any other example stays."""
    if example == "latest" and example in choices[1:]:
        return choices[choices.index(example) - 1]
    return example


def _unmistakable(param: Param, value: Any, text: str) -> str:
    """A tuple needs brackets where its parameter could take the same text for one number or one word."""
    if isinstance(value, tuple) and value and param.kind in ("any", "list") and not param.reader.only_sequences:
        return f"[{text}]"
    return text


@dataclass(frozen=True)
class Interface:
    """A function, and what its signature cannot say about its parameters. Each mapping is by parameter."""

    name: str
    function: Callable[..., Any]
    title: str = ""
    _: KW_ONLY
    help: Mapping[str, str] = field(default_factory=dict)
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    example: Mapping[str, str] = field(default_factory=dict)  # for the parameters that have no default
    kinds: Mapping[str, str] = field(default_factory=dict)
    only: tuple[str, ...] = ()  # the parameters to offer, if not all
    main: tuple[str, ...] = ()  # optional parameters that a panel does not fold away
    about: str = ""  # what its panel says above the controls
    slow: bool = False  # its panel shows progress and can be stopped
    present: Callable[[Any], Any] = lambda result: result  # turns the result into something that shows itself
    # A function that needs NumPy cannot run in the page. It is drawn ahead for these parameters' choices.
    prerendered: tuple[str, ...] = ()

    @cached_property
    def params(self) -> tuple[Param, ...]:
        offered = [one for one in parameters_of(self.function) if not self.only or one.name in self.only]
        return tuple(map(self._param, offered))

    def _param(self, parameter: inspect.Parameter) -> Param:
        name = parameter.name
        reader = replace(TEXT, kind=self.kinds[name]) if name in self.kinds else reader_of(parameter)
        choices = self._choices(name, reader)
        help = self.help.get(name, _USUAL_HELP.get(name, ""))
        if reader.kind == "none":
            help = "cannot be given as text"
        if parameter.default is parameter.empty:
            example = self.example.get(name, choices[0] if choices else "")
            return Param(name, reader, help, _dated(example, choices), choices, required=True)
        shown = named(parameter.default)
        if shown and reader.kind != "flag":
            help = f"{help} (default {shown})".strip()
        default = {shown: parameter.default}
        return Param(name, reader, help, _dated(shown, choices), choices, required=False, default=default)

    def _choices(self, name: str, reader: Reader) -> tuple[str, ...]:
        usual = FAMILIES if name == "chip" and not reader.choices else reader.choices
        return tuple(map(typed, self.choices.get(name, usual)))

    @property
    def examples(self) -> dict[str, str]:
        return {param.name: param.example for param in self.params}

    def require_names(self, names: Collection[str], others: Collection[str] = ()) -> None:
        """That the function can be called with `names`, and with any of the `others`."""
        try:
            inspect.signature(self.function).bind(**dict.fromkeys([*names, *others]))
        except TypeError as error:
            message = f"{self.name}: {error}; it takes {', '.join(self.examples)}"
            if "missing" in str(error):
                message += ". Give it a value or, to sweep or hunt, a range such as 1..4096 (range(1, 4097) in Python)"
            raise ValueError(message) from None

    def texts(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        """What to type for `arguments`, less the defaults."""
        texts = {}
        for param in self.params:
            if param.name not in arguments:
                continue
            value = arguments[param.name]
            if value is None:
                if param.required or param.example:
                    texts[param.name] = "None"
                continue
            text = typed(value)
            is_default = not param.required and text == param.example
            if text and (not is_default or param.name == "revision"):  # the default revision will change one day
                texts[param.name] = _unmistakable(param, value, text)
        return texts

    def command(self, arguments: Mapping[str, Any]) -> str:
        """The command line that prints the plan for `arguments`."""
        words = ["opsbook", "tile", self.name]
        kinds = {param.name: param.kind for param in self.params}
        for name, text in self.texts(arguments).items():
            if kinds[name] == "flag" and text == "true":
                words.append(flag_of(name))
            elif re.match(r"-[^0-9]", text):  # on its own, it would be taken for a flag
                words.append(f"{flag_of(name)}={text}")
            else:
                words += [flag_of(name), text]
        return shlex.join(words)


@dataclass(frozen=True, kw_only=True)
class Operator(Interface):
    """All that a tool may know of an operator. Its function is `solve`."""

    inputs: tuple[str, ...]  # the parameters of `run` that are tensors
    outputs: tuple[str, ...]
    scalars: tuple[str, ...] = ()  # the inputs that may be scalars instead
    edges: Mapping[str, str] = field(default_factory=dict)  # why each of its plans' edge conditions matters
    # What a hunt tries besides `choices`, the plainest value first. A function derives its value from the call.
    space: Mapping[str, Any] = field(default_factory=dict)
    panels: tuple[Interface, ...] = ()  # besides its tiling's

    @cached_property
    def searched(self) -> dict[str, Any]:
        """The values of each operand and attribute, for a hunt that is not given them."""
        listed = {name: list(values) for name, values in self.choices.items() if name in self.examples}
        searched = {"shape": SHAPES, **listed, **self.space}
        searched.pop("revision", None)
        return searched

    @cached_property
    def judging(self) -> "Judging":
        """The half of the declaration that needs NumPy."""
        return import_module(f"{__package__}.{self.name}.tools.checking").JUDGING

    @cached_property
    def error_panel(self) -> Interface | None:
        """Its function returns a `Chart`."""
        module = f"{__package__}.{self.name}.tools.error_panel"
        return self.describing(import_module(module).PANEL) if find_spec(module) else None

    @cached_property
    def attributes(self) -> tuple[Param, ...]:
        """The parameters of `run` that are not tensors."""
        params = self.describing(Interface(self.name, self.judging.run)).params
        return tuple(param for param in params if param.name not in (*self.inputs, "plan"))

    def require_count(self, role: Literal["inputs", "outputs"], tensors: Sequence[Any]) -> None:
        names = getattr(self, role)
        if len(tensors) != len(names):
            raise ValueError(f"{self.name} has {len(names)} {role} ({', '.join(names)}), but got {len(tensors)}")

    def prepare(self, inputs: Sequence[Any], attributes: Mapping[str, Any]) -> "Call":
        self.require_count("inputs", inputs)
        known = {param.name: param for param in self.attributes}
        if unknown := attributes.keys() - known:
            raise ValueError(f"{self.name} has no attribute {min(unknown)!r}; it has {', '.join(known)}")
        if missing := [name for name, param in known.items() if param.required and name not in attributes]:
            raise ValueError(f"{self.name} needs the attribute {missing[0]}")
        return self.judging.prepare(*inputs, **attributes)

    def describing(self, other: Interface) -> Interface:
        """`other`, with this operator's words for the parameters that it says nothing of."""
        return replace(
            other,
            help={**self.help, **other.help},
            choices={**self.choices, **other.choices},
            example={**self.example, **other.example},
        )
