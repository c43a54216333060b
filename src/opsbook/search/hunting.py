"""Look for calls with an error or a warning, and shrink them. It knows no bug: it only calls `solve`."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, NamedTuple

from ..dry.following import CARRIES_OVER, ENDS, NEED_EVERY_CORE
from ..hardware.buffers import Finding
from ..ops.declaration import Interface, Operator
from ..text.display import Block, Line, Verbatim, counted
from ..text.spelling import typed
from .conditions import Conditions
from .links import Link, command_for, query_for
from .rows import Op, Row, Search, attempt, completed, interface_of, is_partly_checked, label_of, tally
from .shrinking import Smallest, Tried
from .space import OneOf

_MOST_REASONS = 1000
_MOST_VALUES = 16


@dataclass
class Failure(Row):
    """A row of a sweep, with:

    Attributes:
        finding: The error or warning that it is the smallest example of.
        command: The command that shows it or, where no command can, the Python call.
        link: The address of the book's panel with this call in it, or None for a function of your own.
        settings: The values with which it was seen, of each parameter whose other values seem to prevent it. A
            parameter is left out where that could be chance.
        worst_excess: The largest ``excess`` that this finding had in any call, or None if it has none.
    """

    finding: Finding
    command: str
    link: str | None
    settings: dict[str, list[str]]
    worst_excess: int | None
    worst_command: str


class _Worst(NamedTuple):
    excess: int
    row: Row


@dataclass(frozen=True)
class _Indented:
    blocks: list[Block]

    def text(self) -> str:
        return "".join(f"  {block.text()}\n" for block in self.blocks)

    def html(self) -> str:
        return f'<div style="margin:0 0 12px 12px;font-size:13px">{"".join(one.html() for one in self.blocks)}</div>'


def _labels(row: Row) -> list[str]:
    return [label_of(finding) for finding in row.faults]


class Hunt(Search):
    """What ``hunt`` returns. It is true if it found nothing, and checked at least one call whole.

    Attributes:
        failures: The smallest ``Failure`` found for each distinct error or warning, errors first.
        calls: How many were tried.
        exhaustive: Whether that was every point.
        counts: The calls, by verdict.
    """

    def __init__(self, op: Op | Interface, parameters: Mapping[str, Any], seed: int, calls: int | None) -> None:
        op = interface_of(op)
        super().__init__(op, parameters, others=tuple(op.searched) if isinstance(op, Operator) else ())
        self._smallest = Smallest(self.op, _labels, parameters, seed, calls)
        self.space, self.seed = self._smallest.space, self._smallest.seed
        # The settings are the parameters that have alternatives, and are no shapes.
        shapes = [param.name for param in self.op.params if param.kind == "shape"]
        alternatives = [name for name, node in self.space.nodes.items() if isinstance(node, OneOf)]
        self._settings = [name for name in alternatives if name not in shapes]
        self._conditions = Conditions()
        self._worst: dict[Hashable, _Worst] = {}
        self._reasons: dict[str, Counter[str]] = {"refused": Counter(), "not_modelled": Counter()}
        self._partly_checked = 0
        # For each setting that the reader gave, and each of its values, whether any call with it was checked.
        self._checked_with: dict[str, dict[str, bool]] = {name: {} for name in self._settings if name in parameters}

    # Searching

    def _work(self) -> Iterator[float]:
        for tried in self._smallest.tries():
            self._record(tried)
            yield self._smallest.done
        if not (self.counts["fits"] or self.counts["suspect"] or self.counts["fails"] or self._partly_checked):
            reasons = self._reasons["refused"] + self._reasons["not_modelled"]
            raise ValueError(
                f"nothing was checked: all {counted(self.calls, 'call')} were refused or not modelled. "
                f"The commonest reason: {reasons.most_common(1)[0][0]}"
            )
        for label in self._smallest.examples:
            self._follow_further(label)
            yield 1

    def _record(self, tried: Tried) -> None:
        row = self._counted(tried.row)
        for name, checked in self._checked_with.items():
            value = typed(row.arguments[name]) or "default"
            if value in checked or len(checked) < _MOST_VALUES:
                checked[value] = checked.get(value, False) or bool(row.plan or row.crash)
        if is_partly_checked(row):
            self._partly_checked += 1
        elif row.verdict in self._reasons:
            reasons = self._reasons[row.verdict]
            if row.reason in reasons or len(reasons) < _MOST_REASONS:
                reasons[row.reason] += 1
        if row.verdict in self._reasons:
            return
        # An operator's plan has the plain spellings, and a number for what was given as a function.
        arguments = row.plan.arguments if row.plan and isinstance(self.op, Operator) else row.arguments
        self._conditions.add(tried, {name: typed(arguments[name]) or "default" for name in self._settings})
        for finding in row.faults:
            label = label_of(finding)
            if finding.excess and (label not in self._worst or finding.excess > self._worst[label].excess):
                self._worst[label] = _Worst(finding.excess, row)

    def _follow_further(self, label: Hashable) -> None:
        """A dry run in a hunt gets few steps. An example should be just what the reader sees on calling it."""
        example = self._smallest.examples[label]
        if not self._smallest.effort.steps or not (example.row.crash or is_partly_checked(example.row)):
            return
        row = attempt(self.op.function, example.row.arguments)
        if row.crash and label not in _labels(row):  # it lies between the ends, and is the next thing to mend
            return
        if label not in _labels(row):
            call = command_for(self.op, row)
            raise ValueError(f"{call} has {label} only when turns are skipped, so {CARRIES_OVER}")
        self._smallest.examples[label] = example._replace(row=row)

    # The result

    @property
    def exhaustive(self) -> bool:
        return self.finished and self._smallest.in_order

    def _failure(self, label: Hashable, row: Row) -> Failure:
        finding = next(finding for finding in row.faults if label_of(finding) == label)
        worst = self._worst.get(label, _Worst(0, row))
        if worst.excess <= (finding.excess or 0):
            worst = _Worst(finding.excess or 0, row)
        query = query_for(self.op, row)
        return Failure(
            **vars(row),
            finding=finding,
            command=command_for(self.op, row),
            link=query and Link(query).address,
            settings=self._conditions.of(label, exhaustive=self.exhaustive),
            worst_excess=worst.excess or None,
            worst_command=command_for(self.op, worst.row),
        )

    @property
    def failures(self) -> list[Failure]:
        by_size = sorted(self._smallest.examples.items(), key=lambda item: item[1].size)
        listed = [self._failure(label, example.row) for label, example in by_size]
        return sorted(listed, key=lambda failure: failure.finding.severity != "error")

    def __bool__(self) -> bool:
        return self.finished and not self._smallest.examples and self.counts["fits"] > 0

    # Showing it

    def _calls_made(self) -> str:
        calls = counted(self.calls, "call")
        if self.finished:
            return f"all {calls}" if self.exhaustive else calls
        if self._smallest.in_order:
            return f"{calls} of {self.space.count:,}, so far"
        effort = self._smallest.effort
        return f"{calls}, so far" if effort.steps else f"{calls} of {effort.most_calls:,}, so far"

    def _summary(self) -> Line:
        severities, calls = Counter(failure.finding.severity for failure in self.failures), self._calls_made()
        found = " and ".join(counted(count, severity) for severity, count in severities.items())
        complete = self.exhaustive and not self.unchecked
        if "error" in severities or (severities and complete):
            return Line(f"{found}, in {calls}.", self.op.name, "error" if "error" in severities else "warning")
        if complete:
            return Line(f"no error or warning in {calls}: every point was tried.", self.op.name, "good")
        if not self.exhaustive:
            why = "other calls were not tried"
        elif self._partly_checked:
            why = "some were only partly checked"
        else:
            why = "some are not modelled"
        if severities:
            return Line(f"{found}, in {calls}. Finding no error is no proof: {why}.", self.op.name, "warning")
        return Line(f"no error or warning in {calls}. This is no proof: {why}.", self.op.name, "note")

    def _example(self, failures: list[Failure]) -> Iterator[Block]:
        """Some findings, and the one call that is the smallest example of them all."""
        for failure in failures:
            yield from failure.finding._blocks(label_of(failure.finding))
        first = failures[0]
        size = counted(first.plan._elements, "element") if first.plan else "The smallest call"
        if len(failures) > 1:
            size = f"Both, in {size}" if len(failures) == 2 else f"All {len(failures)}, in {size}"
        details: list[Block] = [Verbatim(first.command, size)]
        for failure in failures:
            if failure.worst_excess and failure.worst_command != failure.command:
                which = f" for {label_of(failure.finding)}" if len(failures) > 1 else ""
                worst = f"The worst seen{which}, {counted(failure.worst_excess, 'byte')}"
                details.append(Verbatim(failure.worst_command, worst))
        if first.settings:
            seen = "; ".join(f"{name} {'/'.join(values)}" for name, values in first.settings.items())
            details.append(Line(seen, "Seen only with"))
        if query := query_for(self.op, first):
            details.append(Link(query))
        yield _Indented(details)

    def _blocks(self) -> Iterable[Block]:
        yield self._summary()
        for _, sharing in groupby(self.failures, lambda failure: (failure.command, failure.settings)):
            yield from self._example(list(sharing))
        yield Line(f"{self.space}." if self._smallest.in_order else f"{self.space}; seed {self.seed}.", "Tried")
        yield Line(f"{tally(self.counts) or 'none yet'}.", "Calls")
        for name, checked in self._checked_with.items():
            if never := [value for value in checked if not checked[value]]:
                yield Line(f"no call with {name} {'/'.join(never)} gave a plan.", "Not checked", "warning")
        for reason, _ in self._reasons["not_modelled"].most_common(1):
            yield Line(reason, "Not modelled, for example", "note")
        if self._partly_checked:
            yield Line(
                f"{counted(self._partly_checked, 'call')} would have taken too many steps, and count above as not "
                f"modelled unless they have a finding. Of those it followed only {ENDS}. It did not look for the "
                f"findings that need every core: {NEED_EVERY_CORE}, and unequal counts of sync_all.",
                "Partly checked",
                "note",
            )

    def _json(self) -> dict[str, Any]:
        names = ("arguments", "verdict", "command", "link", "settings", "worst_excess", "worst_command")
        return {
            "operator": self.op.name,
            **{name: getattr(self, name) for name in ("calls", "exhaustive", "finished", "seed", "counts")},
            "partly_checked": self._partly_checked,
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

    A dry run costs more. With no ``calls``, a hunt of one ends after 1.8 million steps, which is about 15 seconds. It
    follows small calls whole and most large ones only at their ends, and counts those as not modelled.

    A refused call is counted. An ``ArithmeticError``, a failed ``assert`` or an impossible size in your function is an
    error finding; any other exception ends the hunt. If no call can be checked, this raises ``ValueError``.
    """
    return completed(Hunt(op, parameters, seed, calls))
