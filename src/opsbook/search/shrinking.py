"""Look for the smallest call with each mark. It knows no bug: it only calls `solve`."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

from ..dry.following import at_most
from ..ops import find_operator
from ..ops.declaration import Interface, Operator
from ..text.spelling import parse_int
from . import random_calls
from .pacing import MAX_CALLS, USUAL_STEPS, Pace
from .rows import Row, attempt
from .space import Genes, OneOf, Space

# The share of calls that go to shrinking, in the first half of a search and in the second.
_SHRINKING_EARLY, _SHRINKING_LATE = 0.2, 0.85
_THIN_DRY_RUNS = 0.25  # a hunt of dry runs makes too few calls to come on thin shapes by chance
_MOST_REMEMBERED = 2**18


class Tried(NamedTuple):
    row: Row
    marks: list[Hashable]
    unbiased: bool  # it was not made by changing a marked call


class Example(NamedTuple):
    size: tuple[int, ...]
    row: Row
    genes: Genes


def _volume(value: Any) -> int:
    """The product of the whole numbers among some arguments."""
    if isinstance(value, tuple | list):
        return math.prod(map(_volume, value))
    return value if type(value) is int and value > 1 else 1


def _size(row: Row, genes: Genes) -> tuple[int, ...]:
    """Of two calls with as many elements, the plainer is the smaller: an earlier alternative, and smaller numbers."""
    elements = row.plan._elements if row.plan else _volume(list(row.arguments.values()))
    alternatives = sum([value for node, value in genes.items() if isinstance(node, OneOf)])
    return elements, alternatives, random_calls.volume(genes)


def _identity(genes: Genes) -> tuple[int, ...]:
    nodes = sorted(genes, key=id)
    return (*map(id, nodes), *(genes[node] for node in nodes))


class Smallest:
    """For each mark that a row can have, the smallest row found that has it."""

    def __init__(
        self,
        op: str | Interface,
        marks: Callable[[Row], Iterable[Hashable]],
        parameters: Mapping[str, Any],
        seed: int = 0,
        calls: int | None = None,
    ) -> None:
        self._op, self._marks = find_operator(op) if isinstance(op, str) else op, marks
        self.space = Space(self._op.params, parameters, self._op.searched if isinstance(self._op, Operator) else {})
        self.seed = parse_int("seed", seed)
        self.pace = Pace(None if calls is None else parse_int("calls", calls, 1, MAX_CALLS), self.seed)
        self.in_order = self.space.count <= self.pace.most_calls  # it tries every point, and none at random
        self.examples: dict[Hashable, Example] = {}

    @property
    def found(self) -> dict[Hashable, Row]:
        return {mark: example.row for mark, example in self.examples.items()}

    @property
    def done(self) -> float:
        return self.pace.calls / self.space.count if self.in_order else min(self.pace.done, 1)

    def steps(self) -> Iterator[float]:
        """Does the search, and gives the fraction that is done after each call."""
        for _ in self.tries():
            yield self.done

    def tries(self) -> Iterator[Tried]:
        """Does the search, and gives each call."""
        if self.in_order:
            yield from self._try_in_order()
        if not self.in_order:  # from the start, or because dry runs turned out to cost too much
            yield from self._try_at_random()

    def _try(self, point: tuple[Any, ...], genes: Genes, steps: int, *, unbiased: bool) -> Tried:
        with at_most(steps) as allowance:
            row = attempt(self._op.function, self.space.arguments(point))
        self.pace.charge(allowance.used)
        marks = list(self._marks(row))
        for mark in marks:
            size = _size(row, genes)
            if mark not in self.examples or size < self.examples[mark].size:
                self.examples[mark] = Example(size, row, genes)
        return Tried(row, marks, unbiased)

    def _try_in_order(self) -> Iterator[Tried]:
        for point in self.space.root.points():
            points_left = self.space.count - self.pace.calls
            if not self.pace.can_try_all(points_left):
                self.in_order = False
                return
            yield self._try(point, {}, self.pace.steps_for_one_of(points_left), unbiased=True)

    def _try_at_random(self) -> Iterator[Tried]:
        rng, root = Random(self.seed), self.space.root
        tried: set[tuple[int, ...]] = set()
        repeats = 0  # of calls that were tried before, in a row
        # A recent call for each edge, so that a rare path gets as many calls as a common one.
        by_edge: dict[str, Genes] = {}
        while self.pace.done < 1:
            example = self._example_to_shrink(rng) if repeats < 3 else None
            if example:
                cost = example.row.plan.steps if example.row.plan else 0
                genes = random_calls.smaller(root, rng, example.genes, boldly=cost > 2 * USUAL_STEPS)
            elif self.pace.steps and rng.random() < _THIN_DRY_RUNS:
                cost, genes = 0, random_calls.along_one_size(root, rng)
            else:
                like = rng.choice(list(by_edge.values())) if by_edge and rng.random() < 0.6 else None
                cost, genes = 0, random_calls.fresh(root, rng, like)

            identity = _identity(genes)
            if identity in tried and repeats < 8:
                repeats += 1
                continue
            repeats = 0
            if len(tried) < _MOST_REMEMBERED:
                tried.add(identity)

            # A finding that took a whole run to see will take one to see again.
            was_whole = example and example.row.plan and not example.row.plan._unchecked
            steps = self.pace.steps_for_a_random_call(2 * cost if was_whole else 0)
            result = self._try(root.value(genes), genes, steps, unbiased=example is None)
            if result.row.plan is not None:
                by_edge.update(dict.fromkeys(sorted(result.row.plan.edges) or [""], genes))
            yield result

    def _example_to_shrink(self, rng: Random) -> Example | None:
        """None if it is time to look elsewhere."""
        # One that was found while trying points in order has no genes. It is near the least already.
        examples = [example for example in self.examples.values() if example.genes]
        share = _SHRINKING_EARLY if self.pace.done < 0.5 else _SHRINKING_LATE
        return rng.choice(examples) if examples and rng.random() < share else None
