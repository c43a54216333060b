"""Look for the smallest call with each mark. It knows no bug: it only calls `solve`."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

from ..ops.declaration import Interface, Operator
from ..text.spelling import parse_int
from . import random_calls
from .pacing import MAX_CALLS, USUAL_STEPS, Pace
from .rows import Row, attempt, is_partly_checked
from .space import Genes, OneOf, Space

# The share of calls that go to shrinking, in the first half of a search and in the second.
_SHRINKING_EARLY, _SHRINKING_LATE = 0.2, 0.85
_THIN_DRY_RUNS = 0.25  # a hunt of dry runs makes too few calls to come on thin shapes by chance
_LIKE_AN_EARLIER_CALL = 0.6  # of new calls, those that keep the settings of one that reached an edge
_DEAR_STEPS = 2 * USUAL_STEPS  # an example that takes more cannot be tried often, and so is shrunk in larger cuts
# A call that was made before is drawn again. After so many such draws in a row, the search looks elsewhere, and after
# so many, it makes the call all the same.
_REPEATS_TO_MOVE_ON, _REPEATS_TO_GIVE_IN = 3, 8
_MOST_REMEMBERED = 2**18
_NO_EDGE = ""


class Tried(NamedTuple):
    row: Row
    marks: list[Hashable]
    unbiased: bool  # it was not made by changing a marked call


class Example(NamedTuple):
    size: tuple[int, ...]
    row: Row
    genes: Genes

    @property
    def steps(self) -> int:
        return self.row.plan.steps if self.row.plan else 0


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
    """A small key for a set of calls. Any fixed order of the nodes would do."""
    nodes = sorted(genes, key=id)
    return (*map(id, nodes), *(genes[node] for node in nodes))


class Smallest:
    """For each mark, the smallest row found that has it. A mark is whatever is sought: a finding, or an edge."""

    def __init__(
        self,
        op: Interface,
        marks: Callable[[Row], Iterable[Hashable]],
        parameters: Mapping[str, Any],
        seed: int = 0,
        calls: int | None = None,
    ) -> None:
        self._op, self._marks = op, marks
        self.space = Space(op.params, parameters, op.searched if isinstance(op, Operator) else {})
        self.seed = parse_int("seed", seed)
        self.pace = Pace(None if calls is None else parse_int("calls", calls, 1, MAX_CALLS), self.seed)
        self.effort = self.pace.effort
        self.in_order = self.space.count <= self.effort.most_calls  # it tries every point, and none at random
        self.examples: dict[Hashable, Example] = {}

    @property
    def done(self) -> float:
        return self.effort.calls / self.space.count if self.in_order else self.pace.done

    def tries(self) -> Iterator[Tried]:
        """Does the search, and gives each call."""
        if self.in_order:
            yield from self._try_in_order()
        if not self.in_order:  # from the start, or because dry runs turned out to cost too much
            yield from self._try_at_random()

    def _try(self, point: tuple[Any, ...], genes: Genes, steps: int, *, unbiased: bool) -> Tried:
        with self.effort.one_call(steps):
            row = attempt(self._op.function, self.space.arguments(point))
        marks = list(self._marks(row))
        for mark in marks:
            size = _size(row, genes)
            if mark not in self.examples or size < self.examples[mark].size:
                self.examples[mark] = Example(size, row, genes)
        return Tried(row, marks, unbiased)

    def _try_in_order(self) -> Iterator[Tried]:
        for point in self.space.root:
            points_left = self.space.count - self.effort.calls
            if not self.pace.can_try_all(points_left):
                self.in_order = False
                return
            yield self._try(point, {}, self.pace.steps_for_one_of(points_left), unbiased=True)

    def _try_at_random(self) -> Iterator[Tried]:
        rng = Random(self.seed)
        tried: set[tuple[int, ...]] = set()
        repeats = 0
        # A recent call for each edge, so that a rare path gets as many calls as a common one.
        by_edge: dict[str, Genes] = {}
        while self.pace.done < 1:
            example = self._example_to_shrink(rng) if repeats < _REPEATS_TO_MOVE_ON else None
            if example:
                genes = random_calls.smaller(self.space.root, rng, example.genes, boldly=example.steps > _DEAR_STEPS)
            else:
                genes = self._new_call(rng, by_edge)

            identity = _identity(genes)
            if identity in tried and repeats < _REPEATS_TO_GIVE_IN:
                repeats += 1
                continue
            repeats = 0
            if len(tried) < _MOST_REMEMBERED:
                tried.add(identity)

            # A finding that took a whole run to see will take one to see again, and a changed call may be longer.
            wanted = 2 * example.steps if example and not is_partly_checked(example.row) else 0
            steps = self.pace.steps_for_a_random_call(wanted)
            result = self._try(self.space.root.value(genes), genes, steps, unbiased=example is None)
            if result.row.plan is not None:
                for edge in sorted(result.row.plan.edges) or [_NO_EDGE]:
                    by_edge[edge] = genes
            yield result

    def _new_call(self, rng: Random, by_edge: Mapping[str, Genes]) -> Genes:
        if self.effort.steps and rng.random() < _THIN_DRY_RUNS:
            return random_calls.along_one_size(self.space.root, rng)
        if by_edge and rng.random() < _LIKE_AN_EARLIER_CALL:
            return random_calls.fresh(self.space.root, rng, like=rng.choice(list(by_edge.values())))
        return random_calls.fresh(self.space.root, rng)

    def _example_to_shrink(self, rng: Random) -> Example | None:
        """None if it is time to look elsewhere."""
        # One that was found while trying points in order has no genes. It is near the least already.
        examples = [example for example in self.examples.values() if example.genes]
        share = _SHRINKING_EARLY if self.pace.done < 0.5 else _SHRINKING_LATE
        return rng.choice(examples) if examples and rng.random() < share else None
