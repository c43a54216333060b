"""A tiling plan: the host's numbers, the kernel's buffers and tiles, and whether the two agree."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from .buffers import Buffer, Finding, bytes_used, memory_findings, with_offsets
from .display import Block, Line, Shown, Verbatim, counted
from .drawing import Fields, tile_map, ub_blocks
from .errors import NotModelled, Rejected
from .schedules import Schedule, Tile
from .spelling import Shape

_SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Shown):
    """What an operator's ``solve`` returns. It draws itself in a notebook, and prints as tables.

    Attributes:
        fields: Upstream's tiling fields, by upstream's names and in its order.
        template: Which of the operator's tilings was chosen.
        test_string: For DynamicMxQuant, the string that upstream's unit tests compare. Otherwise None.
        buffers: The kernel's buffers, in address order.
        ub_size: Bytes of UB on each core.
        cores_used: Cores launched. Where upstream launches more blocks than there are cores, the blocks.
        revision: The revision's fixed name, or None for an operator whose tiling has only one.
        view: The shape in which the kernel sees its first output.
        notes: Remarks that are not faults, such as the largest tile that would have fitted.
    """

    operator: str
    template: str
    operands: Mapping[str, Any]  # what `run` must be given for the tiles to apply
    fields: Mapping[str, Any]
    meanings: Mapping[str, str]
    ub_size: int
    cores: int
    cores_used: int
    view: Shape
    buffers: tuple[Buffer, ...] = ()
    schedule: Schedule | None = None
    passes: Shape | None = None  # for a plan of one tile, what one run of its instructions covers
    revision: str | None = None
    test_string: str | None = None
    own_findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ub_used(self) -> int | None:
        """Bytes that the buffers take, or None where they are not modelled."""
        return None if self.schedule is None else bytes_used(self.buffers)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What the model found, errors first."""
        found = [*memory_findings(self.buffers, self.ub_size), *self.own_findings, *self._balance()]
        return tuple(sorted(found, key=lambda finding: _SEVERITIES.index(finding.severity)))

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)

    def tiles(self) -> Iterator[Tile]:
        """Every tile, lazily and core by core, each with ``.core`` and ``.index`` (slices into ``view``).

        Raises ``NotModelled`` where the tiles are not known.
        """
        if self.schedule is None:
            raise NotModelled(f"the tiles of this {self.template} plan are not modelled")
        return self.schedule.tiles()

    def _balance(self) -> Iterator[Finding]:
        total = math.prod(self.view)
        if not total:
            return
        sentences = []
        if self.cores_used < self.cores:
            sentences.append(f"{self.cores - self.cores_used} of {self.cores} cores stay idle.")
        if self.schedule is not None and 100 * self.schedule.busiest * self.cores >= 101 * total:
            busiest, even = self.schedule.busiest, total / self.cores
            sentences.append(
                f"The busiest core has {counted(busiest, 'element')}, {busiest / even:.2f} times an even share."
            )
        if sentences:
            yield Finding("idle_cores", "note", " ".join(sentences))

    def _verdict(self) -> Line:
        if not self.ok:
            errors = sum(finding.severity == "error" for finding in self.findings)
            return Line(f"{counted(errors, 'error')} in this plan.", "Fails", "error")
        if self.ub_used is None:
            return Line("the host's fields only; the buffers are not checked.", "Not checked", "warning")
        return Line(f"{self.ub_used:,} of {self.ub_size:,} bytes of UB.", "Fits", "good")

    def _title(self) -> str:
        revision = f", revision {self.revision}" if self.revision else ""
        return f"{self.operands['dtype']} {list(self.operands['shape'])}, {self.template}{revision}"

    def _memory_blocks(self) -> Iterator[Block]:
        yield self._verdict()
        for finding in self.findings:
            yield Line(finding.message, f"{finding.severity} ({finding.kind})", finding.severity)
        yield from (Line(note, "note", "note") for note in self.notes)
        if self.buffers:
            yield from ub_blocks(self.buffers, self.ub_size)

    def _blocks(self) -> Iterable[Block]:
        yield Line(self._title(), self.operator)
        yield from self._memory_blocks()
        if self.schedule is not None:
            yield tile_map(self.schedule, self.view, self.cores_used, self.passes)
        yield Fields(self.fields, self.meanings)
        if self.test_string:
            yield Verbatim(self.test_string, "Test string")

    def __repr__(self) -> str:
        return f"<Plan {self.operator} {self._title()}: {self._verdict().label.lower()}>"


def require_match(plan: Plan, operator: str, operands: Mapping[str, Any]) -> None:
    if plan.operator != operator:
        raise Rejected(f"this plan is for {plan.operator}, not for {operator}")
    for name, given in operands.items():
        if plan.operands[name] != given:
            raise Rejected(f"this plan is for {name} {plan.operands[name]}, but the call has {given}")


def plan_json(plan: Plan) -> dict[str, Any]:
    return {
        "operator": plan.operator,
        "template": plan.template,
        "revision": plan.revision,
        "ok": plan.ok,
        "fields": dict(plan.fields),
        "test_string": plan.test_string,
        "view": plan.view,
        "cores_used": plan.cores_used,
        "ub_size": plan.ub_size,
        "ub_used": plan.ub_used,
        "buffers": [
            {**asdict(buffer), "offset": offset, "allocated": buffer.allocated}
            for offset, buffer in with_offsets(plan.buffers)
        ],
        "findings": [asdict(finding) for finding in plan.findings],
        "notes": plan.notes,
    }


def largest_tile_note(largest: int, actual: int, unit: str, proviso: str = "") -> str:
    if not largest:
        return f"Not even a tile of one {unit} would have fitted."
    return f"The largest tile that would have fitted{proviso} is {counted(largest, unit)}; this plan's is {actual:,}."
