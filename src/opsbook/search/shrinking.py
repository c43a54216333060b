"""Look for the smallest call with each mark. It knows no bug: it only calls `solve`."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from random import Random
from typing import Any

from ..ops import find_operator
from ..ops.declaration import Interface, Operator
from ..text.display import counted
from ..text.spelling import parse_int, typed
from . import random_calls
from .rows import Op, Row, Search
from .space import Genes, OneOf, Space

DEFAULT_CALLS = 40_000
MAX_CALLS = 10_000_000
_EXPLORING = 0.5  # of the calls; after that, most go to shrinking
_MANY = 12  # values of one setting, past which it is no condition
_REMEMBERED = 2**18


class Smallest(Search):
    """For each mark that a row can have, the smallest row found that has it."""

    def __init__(
        self,
        op: Op | Interface,
        marks: Callable[[Row], Iterable[Hashable]],
        parameters: Mapping[str, Any],
        seed: int = 0,
        calls: int | None = None,
    ) -> None:
        op = find_operator(op) if isinstance(op, str) else op
        declared = op.searched if isinstance(op, Operator) else {}
        super().__init__(op, parameters, others=tuple(declared))
        self.space, self.seed = Space(self.op.params, parameters, declared), parse_int("seed", seed)
        self.effort = DEFAULT_CALLS if calls is None else parse_int("calls", calls, 1, MAX_CALLS)
        self.found: dict[Hashable, Row] = {}
        self._marks, self._genes, self._sizes = marks, dict[Hashable, Genes](), dict[Hashable, tuple[int, ...]]()
        # The settings are the parameters that have alternatives and are no shapes. None is the mark of every plan.
        shapes = [param.name for param in self.op.params if param.kind == "shape"]
        self._settings = [at for at, node in self.space.nodes.items() if isinstance(node, OneOf) and at not in shapes]
        self._seen_with: dict[Hashable, dict[str, set[str]]] = {}
        self._reasons: Counter[str] = Counter()

    @property
    def exhaustive(self) -> bool:
        return self.finished and self.space.count <= self.effort

    def _try(self, point: tuple[Any, ...], genes: Genes) -> Row:
        row = self._attempt(self.space.arguments(point))
        if row.plan is None:
            if len(self._reasons) < 1000 or row.reason in self._reasons:
                self._reasons[row.reason] += 1
            return row
        marks = list(self._marks(row))
        plain = row.plan.arguments if isinstance(self.op, Operator) else row.arguments
        settings = [(name, typed(plain[name]) or "default") for name in self._settings]
        for mark in (None, *marks):
            seen = self._seen_with.get(mark) or self._seen_with.setdefault(mark, {at: set() for at in self._settings})
            for name, text in settings:
                if text not in seen[name] and len(seen[name]) < _MANY:
                    seen[name].add(text)
        if marks:
            # Of equal sizes the plainer wins: an earlier alternative, and smaller numbers.
            options = sum([value for node, value in genes.items() if isinstance(node, OneOf)])
            size = (math.prod(row.plan.view), options, random_calls.volume(genes))
            for mark in marks:
                if mark not in self.found or size < self._sizes[mark]:
                    self.found[mark], self._genes[mark], self._sizes[mark] = row, genes, size
        return row

    def _work(self) -> Iterator[float]:
        if self.space.count <= self.effort:
            for point in self.space.root.points():
                self._try(point, {})
                yield self.calls / self.space.count
        else:
            yield from self._sample()
        if not any(self.counts[verdict] for verdict in ("fits", "suspect", "fails")):
            why = "".join(f". The commonest reason: {reason}" for reason, _ in self._reasons.most_common(1))
            raise ValueError(
                f"nothing was checked: all {counted(self.calls, 'call')} were refused or not modelled{why}"
            )

    def _sample(self) -> Iterator[float]:
        rng, root, tried, repeats = Random(self.seed), self.space.root, set[tuple[int, ...]](), 0
        # A recent call for each edge, so that a rare path gets as many calls as a common one.
        by_edge: dict[str, Genes] = {}
        while (done := self.calls / self.effort) < 1:
            if self.found and repeats < 3 and rng.random() < (0.2 if done < _EXPLORING else 0.85):
                genes = random_calls.smaller(root, rng, rng.choice(list(self._genes.values())))
            else:
                like = rng.choice(list(by_edge.values())) if by_edge and rng.random() < 0.6 else None
                genes = random_calls.fresh(root, rng, like)
            nodes = sorted(genes, key=id)
            key = (*map(id, nodes), *map(genes.__getitem__, nodes))
            if key in tried and repeats < 8:
                repeats += 1
                continue
            if len(tried) < _REMEMBERED:
                tried.add(key)
            repeats, row = 0, self._try(root.value(genes), genes)
            if row.plan is not None:
                by_edge.update(dict.fromkeys(sorted(row.plan.edges) or [""], genes))
            yield done
