"""What `tune` may change in a call, and what it must hold."""

import math
from collections.abc import Mapping
from typing import Any

from ..ops.declaration import Interface, Operator
from .rows import attempt, words_of
from .space import Node, Space, Tuple

_NAMES = ("tile", "split")


class Knobs:
    def __init__(self, op: Interface, parameters: Mapping[str, Any], most_values: int) -> None:
        self._op = op
        nodes = Space(op.params, parameters).nodes
        self.names = [name for name in _NAMES if name in op.examples or name in nodes]
        self.tile_is_shape = any(param.name == "tile" and param.kind == "shape" for param in op.params)
        self.given: dict[str, Node] = {}  # the values to try, for each knob that the user gave them for
        self.call: dict[str, Any] = {}  # the arguments of the host's own plan, which is the one to beat
        for name, node in nodes.items():
            # One value holds an operator's knob. For a function of the reader's, it is the choice to beat.
            if name in self.names and (node.count > 1 or isinstance(op, Operator)):
                self.given[name] = node
            elif node.count > 1:
                raise ValueError(f"tune takes one call, but {name} has several values; use sweep for that")
            else:
                self.call[name] = next(node.points())
        if math.prod(node.count for node in self.given.values()) > most_values:
            raise ValueError(f"tune tries at most {most_values:,} values of the knobs")
        self.call |= self._stand_ins()

    def _stand_ins(self) -> dict[str, Any]:
        """For knobs with no default, the host's choice is the first of their values that has a plan."""
        optional = [param.name for param in self._op.params if not param.required]
        needed = [name for name in self.given if name not in optional]
        if not needed:
            return {}
        combinations = Tuple([self.given[name] for name in needed]).points()
        choices = [dict(zip(needed, values, strict=True)) for values in combinations]
        for choice in choices:
            if attempt(self._op.function, self.call | choice).plan:
                return choice
        return choices[0]

    def values(self, name: str) -> list[Any]:
        return list(self.given[name].points())

    def hosts(self, name: str) -> Any:
        """A knob's value in the host's own call: what was given, or else the function's default."""
        if name in self.call:
            return self.call[name]
        param = next((param for param in self._op.params if param.name == name), None)
        if param is None or not param.example:
            return None
        default = param.default.get(param.example)
        return tuple(default) if isinstance(default, list) else default

    def __str__(self) -> str:
        """The call as the user gave it."""
        held = words_of({name: value for name, value in self.call.items() if name not in self.given})
        given = [f"{name} {values}" for name, values in self.given.items()]
        return ", ".join([held, *given] if held else given)
