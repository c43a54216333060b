"""How an operator declares itself, and how any function is offered to the command line and the panels."""

import inspect
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from ..hardware.chips import FAMILIES
from ..text.spelling import Shape, parse_shape, typed
from .params import Param, kind_and_choices, parameters_of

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
    slow: bool = False  # its panel shows progress and can be stopped
    present: Callable[[Any], Any] = lambda result: result  # turns the result into something that shows itself
    # A function that needs NumPy cannot run in the page. It is drawn ahead for these parameters' choices.
    prerendered: tuple[str, ...] = ()

    @cached_property
    def params(self) -> tuple[Param, ...]:
        return tuple(self._param(one) for one in parameters_of(self.function) if one.name in (self.only or [one.name]))

    def _param(self, parameter: inspect.Parameter) -> Param:
        name, required = parameter.name, parameter.default is parameter.empty
        kind, literals = kind_and_choices(parameter)
        choices = tuple(map(typed, self.choices.get(name, FAMILIES if name == "chip" else literals)))
        shown = typed(getattr(parameter.default, "__name__", parameter.default))
        example = self.example.get(name, choices[0] if choices else "") if required else shown
        help = self.help.get(name, _USUAL_HELP.get(name, ""))
        if example and not required and kind != "flag":
            help = f"{help} (default {example})".strip()
        if example == "latest" and example in choices[1:]:  # it will mean another revision one day
            example = choices[choices.index(example) - 1]
        default = {} if required else {shown: parameter.default}
        return Param(name, self.kinds.get(name, kind), help, example, choices, required, default)

    @property
    def examples(self) -> dict[str, str]:
        return {param.name: param.example for param in self.params}

    def require_names(self, names: Collection[str], others: Collection[str] = ()) -> None:
        """That the function can be called with `names`, and with any of the `others`."""
        try:
            inspect.signature(self.function).bind(**dict.fromkeys([*names, *others]))
        except TypeError as error:
            raise ValueError(f"{self.name}: {error}; it takes {', '.join(self.examples)}") from None

    def texts(self, arguments: Mapping[str, Any]) -> dict[str, str]:
        """What to type for `arguments`, less the defaults."""
        texts = ((param, typed(arguments.get(param.name))) for param in self.params)
        return {
            param.name: text
            for param, text in texts
            if text and (param.required or param.name == "revision" or text != param.example)
        }

    def command(self, arguments: Mapping[str, Any]) -> str:
        """The command line that prints the plan for `arguments`."""
        words = ["opsbook", "tile", self.name]
        for name, text in self.texts(arguments).items():
            words += [flag_of(name)] if arguments[name] is True else [flag_of(name), text]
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
        return {
            name: values for name, values in {"shape": SHAPES, **listed, **self.space}.items() if name != "revision"
        }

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
        merged = {name: {**getattr(self, name), **getattr(other, name)} for name in ("help", "choices", "example")}
        return replace(other, **merged)  # type: ignore[arg-type]
