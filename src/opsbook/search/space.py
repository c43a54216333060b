"""The calls that a search may make: a tree of alternatives, tuples and runs of numbers."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any

from ..ops.params import Param
from ..text.errors import Rejected, quoted
from ..text.spelling import parse_int, tidy, typed

# One call: the option that each `OneOf` takes, and the value of each `Numbers`.
Genes = dict["Node", int]
_FEW = 16


class Node:
    """A fixed value. Its subclasses vary."""

    count = 1

    def __init__(self, fixed: Any) -> None:
        self.fixed = fixed

    def points(self) -> Iterator[Any]:
        yield self.fixed

    def settle(self, old: Genes, new: Genes, rng: Random, free: list["Numbers"]) -> None:
        """Copy the genes that apply, draw the options that are missing, and list the numbers that are."""

    def value(self, genes: Genes) -> Any:
        return self.fixed

    def __str__(self) -> str:
        return getattr(self.fixed, "__name__", None) or typed(self.fixed) or "default"


class Numbers(Node):
    def __init__(self, values: Sequence[int]) -> None:
        self.values = values
        self.low, self.high = (
            sorted((values[0], values[-1])) if isinstance(values, range) else (min(values), max(values))
        )
        self._sorted = None if isinstance(values, range) else sorted(values)
        self.step = abs(values.step) if isinstance(values, range) else 0
        # len() of a range is limited to 31 bits in the browser.
        self.count = (self.high - self.low) // self.step + 1 if self.step else len(values)

    def near(self, wanted: int) -> int:
        """The greatest value up to `wanted`, or else the least."""
        wanted = self.low if wanted < self.low else self.high if wanted > self.high else wanted
        if self._sorted:
            return self._sorted[bisect_right(self._sorted, wanted) - 1]
        return wanted - (wanted - self.low) % self.step

    def points(self) -> Iterator[Any]:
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
        high = f"2^{self.high.bit_length() - 1}" if self.high > 2**20 and self.high.bit_count() == 1 else self.high
        return f"{self.low}..{high}" + f":{self.step}" * (self.step > 1)


class OneOf(Node):
    def __init__(self, options: Sequence[Node]) -> None:
        self.options, self.count = options, sum(option.count for option in options)

    def points(self) -> Iterator[Any]:
        return (point for option in self.options for point in option.points())

    def settle(self, old: Genes, new: Genes, rng: Random, free: list[Numbers]) -> None:
        new[self] = chosen = old[self] if self in old else int(rng.random() * len(self.options))
        self.options[chosen].settle(old, new, rng, free)

    def value(self, genes: Genes) -> Any:
        return self.options[genes[self]].value(genes)

    def __str__(self) -> str:
        words = list(dict.fromkeys(map(str, self.options)))
        between = " or " if any(isinstance(option, Tuple) for option in self.options) else "/"
        return between.join(words[:_FEW]) + f" and {len(words) - _FEW:,} more" * (len(words) > _FEW)


class Tuple(Node):
    def __init__(self, parts: Sequence[Node]) -> None:
        self.parts, self.count = parts, math.prod(part.count for part in parts)

    def points(self) -> Iterator[Any]:
        """The last part varies fastest. itertools.product would first copy every range."""
        if not self.parts:
            yield ()
            return
        for head in Tuple(self.parts[:-1]).points():
            for last in self.parts[-1].points():
                yield (*head, last)

    def settle(self, old: Genes, new: Genes, rng: Random, free: list[Numbers]) -> None:
        for part in self.parts:
            part.settle(old, new, rng, free)

    def value(self, genes: Genes) -> Any:
        return tuple([part.value(genes) for part in self.parts])

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.parts))}]"


def _node(name: str, value: Any, *, in_list: bool = False) -> Node:
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return Tuple([_node(name, part) for part in value])
    if not isinstance(value, range) and (in_list or not isinstance(value, list)):
        return Node(value)
    if not value:
        raise ValueError(f"{name} has no values, so the search would check nothing")
    if isinstance(value, range) or (len(value) > _FEW and all(type(item) is int for item in value)):
        return Numbers(value)
    return OneOf([_node(name, option, in_list=True) for option in value])


class Space:
    def __init__(
        self, params: Iterable[Param], parameters: Mapping[str, Any], declared: Mapping[str, Any] = {}
    ) -> None:
        """`declared` has the values of the parameters that are left out. A function there derives one from the call."""
        kinds = {param.name: param for param in params}
        everything = {**declared, **parameters}
        self.nodes: dict[str, Node] = {}
        for name in sorted(everything, key=lambda name: [*kinds, name].index(name)):
            value = everything[name]
            if name in kinds and kinds[name].kind == "shape":
                value = parse_values(kinds[name], value) if isinstance(value, str) else value
                if isinstance(value, list) and len(value) > 1 and all(isinstance(item, int) for item in value):
                    raise ValueError(
                        f"{name} {quoted(value)} could be one shape or several: "
                        f"write a tuple for one, and ({quoted(value)},) for several"
                    )
            self.nodes[name] = _node(name, value)
        self.root, self._derivable = Tuple(list(self.nodes.values())), [at for at in declared if at not in parameters]
        self.count = self.root.count

    def arguments(self, point: Sequence[Any]) -> dict[str, Any]:
        call = dict(zip(self.nodes, point, strict=True))
        for name in self._derivable:
            call[name] = call[name](call) if callable(call[name]) else call[name]
        return call

    def __str__(self) -> str:
        return "; ".join(f"{name} {node}" for name, node in self.nodes.items()) or "no parameter"


def _end(name: str, text: str) -> int:
    power = re.fullmatch(r"\s*2(?:\^|\*\*)([0-5]?\d|6[0-2])\s*", text)
    return 2 ** int(power[1]) if power else parse_int(f"each end of {name}'s range", text)


def _alternatives(name: str, text: str, parse: Callable[[str], Any]) -> Any:
    options: list[Any] = []
    for word in text.split("/"):
        if not word.strip():
            raise Rejected(f"{name} has an empty alternative in {quoted(text)}")
        if ".." not in word:
            options.append(parse(word.strip()))
            continue
        if not (ends := re.fullmatch(r"([^.:]+)\.\.([^.:]+)(?::([^.:]+))?", word)):
            raise Rejected(f"cannot read {quoted(word)} as a range of {name}; write it like 1..256 or 64..4096:64")
        first, last = (_end(name, end) for end in ends.groups()[:2])
        if last < first:
            raise Rejected(f"the range {quoted(word)} of {name} is empty")
        options.append(range(first, last + 1, parse_int(f"the step of {name}", ends[3] or 1, 1)))
    return options[0] if len(options) == 1 else options


def parse_values(param: Param, text: str) -> Any:
    """What was typed for a parameter, in which 1..256 and 64..4096:64 are ranges and a/b are alternatives."""
    plain = tidy(text)
    if param.kind == "list" or not re.search(r"\.\.|/", plain):
        return param.parse(text)
    if param.kind != "shape":
        return _alternatives(param.name, plain, param.parse)
    if re.search(r"[\])}]\s*/\s*[\[({]", plain):  # whole shapes, each in its brackets
        return [parse_values(param, shape) for shape in re.split(r"(?<=[\])}])\s*/", plain)]
    if re.search(r"\d,0\d", plain):
        raise Rejected(f"commas part the dimensions of {quoted(text)}, so write its numbers without any")

    def size(word: str) -> int:
        return math.prod(parse_int(f"each dimension of {param.name}", factor) for factor in word.split("*"))

    dimensions = re.split(r"\s*[,x]\s*|\s+", re.sub(r"\s*(\.\.|[/:*])\s*", r"\1", plain.strip("[](){}, ")))
    return tuple(_alternatives(param.name, dimension, size) for dimension in dimensions)


def parse_parameters(params: Iterable[Param], texts: Mapping[str, str]) -> dict[str, Any]:
    known = {param.name: param for param in params}
    return {name: parse_values(known[name], text) for name, text in texts.items() if tidy(text)}
