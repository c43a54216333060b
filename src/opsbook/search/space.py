"""The calls that a search may make: a tree of alternatives, tuples and runs of numbers."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from random import Random
from typing import Any

from ..hardware.dtypes import DTYPES, parse_dtype
from ..hardware.integers import combinations, length_of
from ..ops.params import Param
from ..text.errors import quoted
from ..text.spelling import MAX_RANK, named, parse_choice
from .ranges import parse_values

# One call: the option that each `OneOf` takes, and the value of each `Numbers`.
Genes = dict["Node", int]
_FEW = 16


class Node:
    """A fixed value. Its subclasses vary."""

    count = 1

    def __init__(self, fixed: Any, word_for_none: str = "default") -> None:
        self.fixed, self._word_for_none = fixed, word_for_none

    def __iter__(self) -> Iterator[Any]:
        """Every value that it can take."""
        yield self.fixed

    def settle(self, old: Genes, new: Genes, rng: Random, free: list["Numbers"]) -> None:
        """Copy the genes that apply, draw the options that are missing, and list the numbers that are."""

    def value(self, genes: Genes) -> Any:
        return self.fixed

    def __str__(self) -> str:
        return named(self.fixed) or self._word_for_none


class Numbers(Node):
    """Whole numbers: a range, or a long list. A list has a `step` of 0."""

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values
        if isinstance(values, range):
            self.low, self.high = sorted((values[0], values[-1]))
            self.step = abs(values.step)
            self.count = length_of(values)
        else:
            self._sorted = sorted(values)
            self.low, self.high = self._sorted[0], self._sorted[-1]
            self.step = 0
            self.count = len(values)

    def near(self, wanted: int) -> int:
        """The greatest value up to `wanted`, or else the least."""
        if wanted <= self.low:
            return self.low
        if wanted >= self.high:
            return self.high
        if self.step:
            return wanted - (wanted - self.low) % self.step
        return self._sorted[bisect_right(self._sorted, wanted) - 1]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def settle(self, old: Genes, new: Genes, rng: Random, free: list["Numbers"]) -> None:
        if self in old:
            new[self] = old[self]
        else:
            free.append(self)

    def value(self, genes: Genes) -> Any:
        return genes[self]

    def __str__(self) -> str:
        if not self.step:
            return f"{self.count:,} values from {self.low} to {self.high}"
        is_large_power = self.high > 2**20 and self.high.bit_count() == 1
        high = f"2^{self.high.bit_length() - 1}" if is_large_power else str(self.high)
        return f"{self.low}..{high}:{self.step}" if self.step > 1 else f"{self.low}..{high}"


class OneOf(Node):
    """Alternatives, each of which may vary in turn."""

    def __init__(self, options: Sequence[Node]) -> None:
        self.options = options
        self.count = sum(option.count for option in options)

    def __iter__(self) -> Iterator[Any]:
        return (point for option in self.options for point in option)

    def settle(self, old: Genes, new: Genes, rng: Random, free: list[Numbers]) -> None:
        new[self] = chosen = old[self] if self in old else int(rng.random() * len(self.options))
        self.options[chosen].settle(old, new, rng, free)

    def value(self, genes: Genes) -> Any:
        return self.options[genes[self]].value(genes)

    def __str__(self) -> str:
        words = list(dict.fromkeys(map(str, self.options)))
        between = " or " if any(isinstance(option, Tuple) for option in self.options) else "/"
        listed = between.join(words[:_FEW])
        return f"{listed} and {len(words) - _FEW:,} more" if len(words) > _FEW else listed


class Tuple(Node):
    """Parts that vary independently: the dimensions of a shape, or the parameters of a call."""

    def __init__(self, parts: Sequence[Node]) -> None:
        self.parts = parts
        self.count = math.prod(part.count for part in parts)

    def __iter__(self) -> Iterator[Any]:
        return combinations(self.parts)

    def settle(self, old: Genes, new: Genes, rng: Random, free: list[Numbers]) -> None:
        for part in self.parts:
            part.settle(old, new, rng, free)

    def value(self, genes: Genes) -> Any:
        return tuple([part.value(genes) for part in self.parts])

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.parts))}]"


def _plain(value: Any) -> Any:
    """A NumPy array as a list, and a NumPy number as Python's."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def _is_tuple(value: Any) -> bool:
    """A named tuple is one fixed value."""
    return isinstance(value, tuple) and not hasattr(value, "_fields")


def _node(name: str, value: Any, word_for_none: str, *, in_list: bool = False) -> Node:
    """A list or a range holds alternatives, and a tuple holds parts. A list within a list is one value."""
    value = _plain(value)
    if _is_tuple(value):
        return Tuple([_node(name, part, word_for_none) for part in value])
    if isinstance(value, list) and in_list:
        if any(isinstance(item, range) for item in value):
            raise ValueError(f"{name} has a range in the inner list {quoted(value)}: write that list as a tuple")
        return Node(value)
    if not isinstance(value, list | range):
        return Node(value, word_for_none)
    if not value:
        raise ValueError(f"{name} has no values, so the search would check nothing")
    if isinstance(value, range) or (len(value) > _FEW and all(type(item) is int for item in value)):
        return Numbers(value)
    return OneOf([_node(name, option, word_for_none, in_list=True) for option in value])


def _may_be_one_shape(items: list[Any]) -> bool:
    """Whether a list of shapes could be meant as the dimensions of one, as [range(1, 9), 3584] is."""
    if not 1 < len(items) <= MAX_RANK:
        return False
    for item in items:
        if item is None or _is_tuple(item) or (isinstance(item, str) and not item.isdigit()):
            return False
    return any(isinstance(item, int | range | str) for item in items)


def _require_one_meaning(param: Param, value: Any) -> None:
    """Refuse a list where a tuple may be meant, and the reverse. Either would search calls that nobody asked for."""
    items = [_plain(item) for item in value] if isinstance(value, list) else []
    if param.kind == "shape" and _may_be_one_shape(items):
        raise ValueError(
            f"{param.name} {quoted(value)} could be one shape or several: write the dimensions of one in a tuple, "
            f"{quoted(tuple(value))}, and several shapes as a list of tuples"
        )
    if param.kind == "list" and param.reader.only_sequences:
        if any(item is not None and not isinstance(item, tuple | list) for item in items):
            raise ValueError(
                f"{param.name} takes several items at once, but in a search the list {quoted(value)} holds "
                f"alternatives: write one value as a tuple, {quoted(tuple(value))}, and several as a list of tuples"
            )
    elif param.kind in ("text", "choice", "flag") and (_is_tuple(value) or isinstance(value, set | Iterator)):
        raise ValueError(f"{param.name} takes one value at a time: write those to try as a list, not {quoted(value)}")


def _require_known_words(param: Param, value: Any) -> None:
    """An operator would refuse a misspelled alternative call by call, and the search would still seem complete."""
    operator_lists_choices = bool(param.choices) and not param.reader.choices and param.name != "chip"
    if not operator_lists_choices or not isinstance(value, list):
        return
    for word in value:
        if not isinstance(word, str) or word.isdigit():  # a dtype may be given by its code
            continue
        if param.choices[0] in DTYPES:
            parse_dtype(word)
        elif param.kind == "text" and get_close_matches(word.lower(), [choice.lower() for choice in param.choices]):
            # A word unlike any choice may be another name for one, as < is, or one that the host should refuse.
            parse_choice(param.name, word, param.choices)


def _given(param: Param, value: Any) -> Any:
    value = _plain(value)
    if param.kind == "shape" and isinstance(value, str):
        return parse_values(param, value)
    _require_one_meaning(param, value)
    _require_known_words(param, value)
    return value


class Space:
    """Every call of one search. `nodes` has each parameter's values, in the order of the function's signature."""

    def __init__(
        self, params: Iterable[Param], parameters: Mapping[str, Any], declared: Mapping[str, Any] = {}
    ) -> None:
        """`declared` has the values of the parameters that are left out. A function there derives one from the call."""
        known = {param.name: param for param in params}
        values = dict(declared)
        for name, value in parameters.items():
            values[name] = _given(known[name], value) if name in known else value
        names = [name for name in known if name in values] + [name for name in values if name not in known]
        self.nodes: dict[str, Node] = {}
        for name in names:
            none_is_default = name in known and not known[name].required and not known[name].example
            self.nodes[name] = _node(name, values[name], "default" if none_is_default else "None")
        self.root = Tuple(list(self.nodes.values()))
        self.count = self.root.count
        self._derivable = [name for name in declared if name not in parameters]

    def arguments(self, point: Sequence[Any]) -> dict[str, Any]:
        call = dict(zip(self.nodes, point, strict=True))
        for name in self._derivable:
            if callable(call[name]):
                call[name] = call[name](call)
        return call

    def __str__(self) -> str:
        return "; ".join(f"{name} {node}" for name, node in self.nodes.items()) or "no parameter"
