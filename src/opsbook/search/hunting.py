"""Look for calls with an error or a warning, and shrink them. It knows no bug: it only calls `solve`."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from random import Random
from typing import Any

from ..hardware.buffers import Finding
from ..ops import find_operator
from ..ops.declaration import Interface, Operator
from ..text.display import Block, Line, Verbatim, counted
from ..text.spelling import parse_int, typed
from . import drawing
from .links import Link, command_for, query_for
from .rows import Op, Row, Search, completed, label_of, tally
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
        for mark in (None, *marks):
            seen = self._seen_with.get(mark) or self._seen_with.setdefault(mark, {at: set() for at in self._settings})
            for name, values in seen.items():
                if len(values) < _MANY:
                    values.add(typed(plain[name]) or "default")
        if marks:
            # Of equal sizes the plainer wins: an earlier alternative, and smaller numbers.
            options = sum(value for node, value in genes.items() if isinstance(node, OneOf))
            size = (math.prod(row.plan.view), options, drawing.volume(genes))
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
                genes = drawing.smaller(root, rng, rng.choice(list(self._genes.values())))
            else:
                like = rng.choice(list(by_edge.values())) if by_edge and rng.random() < 0.6 else None
                genes = drawing.fresh(root, rng, like)
            key = tuple(item for node in sorted(genes, key=id) for item in (id(node), genes[node]))
            if key in tried and repeats < 8:
                repeats += 1
                continue
            if len(tried) < _REMEMBERED:
                tried.add(key)
            repeats, row = 0, self._try(root.value(genes), genes)
            if row.plan is not None:
                by_edge.update(dict.fromkeys(sorted(row.plan.edges) or [""], genes))
            yield done


def smallest(
    op: Op, marks: Callable[[Row], Iterable[Hashable]], *, seed: int = 0, calls: int | None = None, **parameters: Any
) -> Smallest:
    return completed(Smallest(op, marks, parameters, seed, calls))


@dataclass
class Failure(Row):
    """A row of a sweep, with:

    Attributes:
        finding: The error or warning that it is the smallest example of.
        command: The command, or for a function that is in no file the call, that shows it.
        link: The address of the book's panel with this call in it, or None for a function of your own.
        settings: The values with which it was seen, of each parameter for which those are not all that were tried.
    """

    finding: Finding
    command: str
    link: str | None
    settings: dict[str, list[str]]


def _labels(row: Row) -> list[str]:
    return [label_of(finding) for finding in row.faults]


class Hunt(Smallest):
    """What ``hunt`` returns. It is true if it found nothing.

    Attributes:
        failures: The smallest ``Failure`` found for each distinct error or warning, errors first.
        calls: How many were tried.
        exhaustive: Whether that was every point.
        counts: The calls, by verdict.
    """

    def __init__(self, op: Op | Interface, parameters: Mapping[str, Any], seed: int, calls: int | None) -> None:
        super().__init__(op, _labels, parameters, seed, calls)

    def _failure(self, label: Hashable, row: Row) -> Failure:
        finding = next(finding for finding in row.faults if label_of(finding) == label)
        tried, query = self._seen_with[None], query_for(self.op, row)
        settings = {at: sorted(seen) for at, seen in self._seen_with[label].items() if len(seen) < len(tried[at])}
        command, link = command_for(self.op, row), query and Link(query).address
        return Failure(**vars(row), finding=finding, command=command, link=link, settings=settings)

    @property
    def failures(self) -> list[Failure]:
        listed = [self._failure(label, self.found[label]) for label in sorted(self.found, key=self._sizes.__getitem__)]
        return sorted(listed, key=lambda failure: failure.finding.severity != "error")

    def __bool__(self) -> bool:
        return self.finished and not self.found

    def _summary(self) -> Line:
        severities = Counter(failure.finding.severity for failure in self.failures)
        calls = f"all {counted(self.calls, 'call')}" if self.exhaustive else counted(self.calls, "call")
        calls += "" if self.finished else f" of {min(self.effort, self.space.count):,}, so far"
        if severities:
            found = " and ".join(counted(count, severity) for severity, count in severities.items())
            return Line(f"{found}, in {calls}.", self.op.name, "error" if "error" in severities else "warning")
        if self.exhaustive and not self.counts["not_modelled"]:
            return Line(f"no error or warning in {calls}: every point was tried.", self.op.name, "good")
        why = "some are not modelled" if self.exhaustive else "other calls were not tried"
        return Line(f"no error or warning in {calls}. This is no proof: {why}.", self.op.name, "note")

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        for _, sharing in groupby(self.failures, lambda failure: (failure.command, failure.settings)):
            for failure in sharing:
                finding = failure.finding
                yield Line(finding.message, f"{finding.severity} ({label_of(finding)})", finding.severity)
            view = failure.plan.view if failure.plan else ()
            yield Verbatim(failure.command, f"  {counted(math.prod(view), 'element')}")
            if failure.settings:
                seen = "; ".join(f"{name} {'/'.join(values)}" for name, values in failure.settings.items())
                yield Line(seen, "  Seen only with")
            if query := query_for(self.op, failure):
                yield Link(query)
        yield Line(f"{self.space}{'' if self.space.count <= self.effort else f'; seed {self.seed}'}.", "Tried")
        yield Line(f"{tally(self.counts) or 'none yet'}.", "Calls")

    def _json(self) -> dict[str, Any]:
        names = ("arguments", "verdict", "command", "link", "settings")
        return {
            "operator": self.op.name,
            **{name: getattr(self, name) for name in ("calls", "exhaustive", "finished", "seed", "counts")},
            "ranges": {name: str(node) for name, node in self.space.nodes.items()},
            "failures": [
                {name: getattr(failure, name) for name in names}
                | {"finding": asdict(failure.finding), "view": failure.plan and failure.plan.view}
                for failure in self.failures
            ],
        }

    def __repr__(self) -> str:
        return f"<Hunt {self._summary().text()}>"


def hunt(op: Op, *, seed: int = 0, calls: int | None = None, **parameters: Any) -> Hunt:
    """Look for calls with an error or a warning, and give a small example of each distinct finding.

    ``parameters`` are as for ``sweep``, and of any size. For an operator's name, the operands and attributes that are
    left out are searched too; the chip, the revision and patches are not. It makes ``calls`` calls, by default 40,000
    and at most 10 million, or tries every point if there are no more. The same ``seed`` gives the same result.

    A refused call is counted. If no call gives a plan that can be checked, this raises ``ValueError``.
    """
    return completed(Hunt(op, parameters, seed, calls))
