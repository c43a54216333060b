"""The plan that a dry run gives. Its findings, tiles and buffers were seen, and not worked out from a formula."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..hardware.buffers import Buffer, Finding, bytes_used
from ..hardware.plan import Load, Plan
from ..hardware.schedules import Tile
from ..text.display import Block, Line
from ..text.errors import NotModelled
from .core import MAX_BUFFERS
from .picture import written_map
from .tensors import LocalMemory
from .written import Written


def shown_buffers(phases: Sequence[Sequence[LocalMemory]], ub_size: int) -> tuple[Buffer, ...]:
    """Cores may size their buffers differently. This is the worst of their layouts, with how far each was used."""
    layouts: dict[tuple[tuple[str, int, int], ...], list[Buffer]] = {}
    for phase in phases:
        buffers = [memory.buffer for memory in phase]
        known = layouts.setdefault(tuple((one.name, one.size, one.copies) for one in buffers), buffers)
        for kept, buffer in zip(known, buffers, strict=True):
            kept.touched = max(kept.touched or 0, buffer.touched or 0)

    def badness(buffers: list[Buffer]) -> tuple[int, int, int]:
        used = bytes_used(buffers)
        return max(used - ub_size, 0), max((buffer.overrun for buffer in buffers), default=0), used

    worst = max(layouts.values(), key=badness, default=[])
    if len(worst) > MAX_BUFFERS:  # an init_buffer in a loop
        rest = worst[MAX_BUFFERS:]
        return (*worst[:MAX_BUFFERS], Buffer(f"{len(rest):,} more", bytes_used(rest)))
    return tuple(worst)


@dataclass(frozen=True, kw_only=True, repr=False)
class DryPlan(Plan):
    tensor: str  # the name of the one that `view` is the shape of
    largest: int  # elements in the call's largest input or output
    partly: str  # what was and was not looked at, if the run was too long
    steps: int
    bytes_moved: int | None
    given_fields: Mapping[str, Any]
    remarks: tuple[str, ...]
    own = True

    def _host_fields(self) -> Mapping[str, Any]:
        return self.given_fields

    def _notes(self) -> Iterable[str]:
        return self.remarks

    @property
    def ub_used(self) -> int:
        return bytes_used(self.buffers)

    @cached_property
    def load(self) -> Load | None:
        if not isinstance(self.schedule, Written):
            return None
        by_core: Counter[int] = Counter()
        for block, elements in self.schedule.elements_by_core.items():
            by_core[block % self.cores] += elements  # blocks past the last core are taken to be dealt out in turn
        busiest = max(by_core.values(), default=0)
        # What several cores write is work for each, and what none writes is no work.
        balance = by_core.total() / (self.cores * busiest) if busiest else 1.0
        return Load(self.schedule.tile_count, busiest, balance, self.bytes_moved)

    def tiles(self) -> Iterator[Tile]:
        if self.partly:
            raise NotModelled(f"the tiles of this plan are not known. {self.partly}")
        return super().tiles()

    @property
    def _unchecked(self) -> str:
        return self.partly

    @property
    def _elements(self) -> int:
        return self.largest

    def _memory_findings(self) -> list[Finding]:
        return []  # the run has met them, and knows their lines

    def _idle(self) -> str:
        working = len(self.schedule.elements_by_core) if isinstance(self.schedule, Written) else self.cores_used
        if working >= min(self.cores, self.cores_used):
            return super()._idle()
        return f"{self.cores - working} of {self.cores} cores stay idle, or write nothing of {self.tensor}."

    def _verdict(self) -> Line:
        if self.ok and self.partly:
            return Line("no error in the part that was looked at.", "Partly checked", "warning")
        return super()._verdict()

    def _label(self, found: Finding) -> str:
        return found.code  # which is what `ignore` takes

    def _blocks(self) -> Iterable[Block]:
        yield Line(self._title(), self.operator)
        yield self._verdict()
        yield from self._remarks()
        if isinstance(self.schedule, Written):
            yield written_map(self.schedule, f"{self.tensor} {list(self.view)}, written {self._launched()}")
        yield from self._ub()
        yield from self._fields_table()
