"""Look for calls with an error or a warning, and shrink them. It knows no bug: it only calls `solve`."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

from ..hardware.buffers import Finding
from ..ops.declaration import Interface
from ..text.display import Block, Line, Verbatim, counted
from .links import Link, command_for, query_for
from .rows import Op, Row, completed, label_of, tally
from .shrinking import Smallest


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


@dataclass(frozen=True)
class _Indented:
    blocks: list[Block]

    def text(self) -> str:
        return "".join(f"  {block.text()}\n" for block in self.blocks)

    def html(self) -> str:
        return f'<div style="margin:0 0 12px 12px;font-size:13px">{"".join(one.html() for one in self.blocks)}</div>'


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
            details: list[Block] = [Verbatim(failure.command, counted(math.prod(view), "element"))]
            if failure.settings:
                seen = "; ".join(f"{name} {'/'.join(values)}" for name, values in failure.settings.items())
                details.append(Line(seen, "Seen only with"))
            if query := query_for(self.op, failure):
                details.append(Link(query))
            yield _Indented(details)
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
