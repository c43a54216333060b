"""A tiling plan: the host's numbers, the kernel's buffers and tiles, and whether the two agree."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, NamedTuple

from ..text.display import Block, Blocks, Line, Shown, Verbatim, counted
from ..text.errors import ImpossibleSize, Malformed, NotModelled, Rejected, quoted
from ..text.spelling import Shape, ShapeLike, parse_shape, typed
from . import chips
from .buffers import Buffer, Finding, bytes_used, memory_findings, range_findings, with_offsets, worked_out_size
from .integers import ceil_div
from .pictures import Fields, folded_if_long, ub_blocks
from .schedules import GridSchedule, RegularSchedule, Schedule, Tile, dealt
from .tile_map import tile_map

_SEVERITIES = ("error", "warning", "note")
_SECOND_PHASE = Line("the kernel releases those buffers, and allocates these.", "Second phase")


class Load(NamedTuple):
    """How much work a plan is, and how evenly it is shared.

    Attributes:
        tiles: Tiles, over all cores.
        busiest: Elements of ``view`` on the busiest core. Blocks beyond the chip's cores add to it, in rounds.
        balance: An even share over all the chip's cores, divided by ``busiest``. 1 is perfect.
        bytes_moved: Bytes read plus bytes written in global memory, each tensor once. For a dry run it is
            the sum of the copies, and for ``Plan.of`` it is None.
    """

    tiles: int
    busiest: int
    balance: float
    bytes_moved: int | None


class Knob(NamedTuple):
    """What `solve`'s argument `tile` stands at in a plan."""

    value: int
    unit: str  # in the singular, such as "row"
    step: int = 1  # only its multiples are worth trying


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Shown):
    """What an operator's ``solve`` returns. It draws itself in a notebook, and prints as tables.

    Attributes:
        arguments: The call, in plain spellings: ``solve(**plan.arguments)`` is this plan again.
        fields: Upstream's tiling fields, by upstream's names and in its order.
        template: Which of the operator's tilings was chosen.
        test_string: For DynamicMxQuant, the string that upstream's unit tests compare. Otherwise None.
        buffers: The kernel's buffers, in address order.
        second_phase: The buffers of a kernel that releases ``buffers`` and then allocates again. Usually none.
        ub_size: Bytes of UB on each core.
        cores_used: Cores launched. Where upstream launches more blocks than there are cores, the blocks.
        revision: The revision's fixed name, or None for an operator whose tiling has only one.
        view: The shape in which the kernel sees its first output.
        notes: Remarks that are not faults, such as the largest tile that would have fitted.
    """

    operator: str
    template: str = ""
    arguments: Mapping[str, Any]
    ub_size: int
    cores: int
    cores_used: int
    view: Shape
    buffers: tuple[Buffer, ...] = ()
    second_phase: tuple[Buffer, ...] = ()
    schedule: Schedule | None = None
    tiling_findings: tuple[Finding, ...] = ()  # those that the buffers do not show, such as an offset that wraps

    # The verdict follows from the above. The rest of a plan comes from its operator's subclass, when it is asked for.

    patches: ClassVar[tuple[str, ...]] = ()  # the arguments that, if given, depart from upstream's code
    own: ClassVar[bool] = False  # it is of a reader's kernel, and not of one of our operators
    steps = 0  # what it cost to make, if it comes from a dry run

    def _host_fields(self) -> Mapping[str, Any]:
        return {}

    def _notes(self) -> Iterable[str]:
        return ()

    def _conditions(self) -> Mapping[str, bool]:
        """Whether it reaches each of its operator's edges."""
        return {}

    def _bytes_moved(self) -> int | None:
        return None

    @property
    def meanings(self) -> Mapping[str, str]:
        """Of the fields."""
        return {}

    @property
    def knob(self) -> Knob | None:
        return None

    @property
    def passes(self) -> Shape | None:
        """For a plan of one tile, what one run of its instructions covers."""
        return None

    @property
    def test_string(self) -> str | None:
        return None

    @classmethod
    def of(
        cls,
        buffers: Iterable[Buffer],
        *,
        view: ShapeLike,
        tile: ShapeLike,
        chip: str = "950",
        ub_size: int | None = None,
        cores: int | None = None,
        fields: Mapping[str, Any] | None = None,
        limits: Mapping[str, tuple[int, str]] | None = None,
        name: str = "kernel",
    ) -> "Plan":
        """The plan of your own kernel, from its ``InitBuffer`` calls.

        ``view`` is the output's shape, and ``tile``, of the same rank, is what a core holds at a time. Tiles are
        dealt out in row-major order, ``ceil(tiles / cores)`` to a core. ``fields`` are only shown. ``limits`` has
        the largest value of each offset or count with its integer type, as in ``{"offset": (value, "uint32")}``;
        one that does not fit is a ``field_overflow``, with the code ``offset_wraps``.
        """
        ub_size, cores, hardware = own_resources(chip, ub_size, cores)
        listed = tuple(buffers) if isinstance(buffers, Iterable) else (buffers,)
        if not listed or not all(isinstance(item, Buffer) for item in listed):
            raise ValueError(f"buffers must be a list of at least one Buffer, not {quoted(listed)}")
        view, tile = worked_out_shape(view), worked_out_shape(tile)
        if len(tile) != len(view):
            raise Malformed(f"tile must have the rank of view {list(view)}, not {list(tile)}")
        if 0 in tile and 0 not in view:
            raise ImpossibleSize(f"a tile of view {list(view)} must not be empty, and this one is {list(tile)}")
        schedule, fields, limits = dealt(view, tile, cores), dict(fields or {}), dict(limits or {})
        described = {"buffers": listed, "view": view, "tile": tile, "fields": fields, "limits": limits, "name": name}
        return DescribedPlan(
            operator=str(name),
            arguments=described | hardware,
            ub_size=ub_size,
            cores=cores,
            cores_used=schedule.cores,
            view=view,
            buffers=listed,
            schedule=schedule,
            tiling_findings=tuple(range_findings(limits)),
            given_fields=fields,
        )

    @property
    def revision(self) -> str | None:
        return self.arguments.get("revision")

    @cached_property
    def fields(self) -> Mapping[str, Any]:
        return self._host_fields()

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._notes())

    @cached_property
    def edges(self) -> frozenset[str]:
        """The names of the tiling's edge conditions that this call reaches. The operator's ``EDGES`` describes each."""
        conditions = self._conditions()
        return frozenset(compress(conditions, conditions.values()))

    @cached_property
    def load(self) -> Load | None:
        """The plan's ``Load``, or None where its tiles are not modelled."""
        if self.schedule is None:
            return None
        # Which core takes which of the blocks that wait is unknown, so each round counts as its largest block.
        busiest = self.schedule.busiest * max(1, ceil_div(self.cores_used, self.cores))
        computed = self.schedule.elements if isinstance(self.schedule, GridSchedule) else math.prod(self.view)
        balance = computed / (self.cores * busiest) if busiest else 1.0
        return Load(self.schedule.tile_count, busiest, balance, self._bytes_moved())

    @property
    def ub_used(self) -> int | None:
        """Bytes that the buffers take, or None where they are not modelled."""
        return None if self.schedule is None else bytes_used(self.buffers)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What the model found, errors first."""
        return (*self._faults_and_notes, *self._balance())

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        found = self._faults_and_notes
        return not found or found[0].severity != "error"

    @property
    def _unchecked(self) -> str:
        """What was not looked at, in words. It is empty if everything was."""
        return "the host's fields only; the buffers are not checked." if self.schedule is None else ""

    @property
    def _elements(self) -> int:
        """How large the call is."""
        return math.prod(self.view)

    def tiles(self) -> Iterator[Tile]:
        """Every tile, lazily and core by core, each with ``.core`` and ``.index`` (slices into ``view``).

        A tile that runs from one outer index of ``view`` into another comes as up to three boxes.
        Raises ``NotModelled`` where the tiles are not known.
        """
        if self.schedule is None:
            raise NotModelled(f"the tiles of this {self.template} plan are not modelled")
        return self.schedule.tiles()

    @property
    def _faults_and_notes(self) -> list[Finding]:
        """Every finding but the note on balance, which no verdict has to wait for. Errors come first."""
        found = self._memory_findings()
        found += self.tiling_findings
        if len(found) > 1:
            found.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
        return found

    def _memory_findings(self) -> list[Finding]:
        found = memory_findings(self.buffers, self.ub_size)
        if self.second_phase:
            for late in memory_findings(self.second_phase, self.ub_size):
                found.append(replace(late, message=f"Second phase: {late.message}", code=f"second_phase_{late.code}"))
        return found

    def _idle(self) -> str:
        idle = self.cores - self.cores_used
        return f"{idle} of {self.cores} cores stay idle." if idle > 0 else ""

    def _balance(self) -> Iterator[Finding]:
        idle = self._idle()
        sentences = [idle] if idle else []
        if self.load and self.load.balance <= 100 / 101:
            share = f"{1 / self.load.balance:.2f} times an even share"
            sentences.append(f"The busiest core has {counted(self.load.busiest, 'element')}, {share}.")
        if sentences and 0 not in self.view:
            yield Finding("idle_cores", "note", " ".join(sentences))

    def _verdict(self) -> Line:
        if not self.ok:
            errors = sum(finding.severity == "error" for finding in self.findings)
            return Line(f"{counted(errors, 'error')} in this plan.", "Fails", "error")
        if self._unchecked:
            return Line(self._unchecked, "Not checked", "warning")
        later = f", then {bytes_used(self.second_phase):,} in a second phase" if self.second_phase else ""
        return Line(f"{self.ub_used:,} of {self.ub_size:,} bytes of UB{later}.", "Fits", "good")

    def _given(self, names: Iterable[str]) -> str:
        """Those of these arguments that the call gives, in words."""
        return " and ".join(f"{name} {text}" for name in names if (text := typed(self.arguments[name])))

    def _title(self) -> str:
        call = self.arguments
        parts = [f"{call.get('dtype', 'view')} {list(call.get('shape', self.view))}"]
        if self.template:
            parts.append(self.template)
        if self.revision:
            parts.append(f"revision {self.revision}")
        if patch := self._given(self.patches):
            parts.append(f"patched with {patch}")
        overrides = self._given(("ub_size", "cores"))
        parts.append(f"on the {call['chip']} with {overrides}" if overrides else f"on the {call['chip']}")
        return ", ".join(parts)

    def _launched(self) -> str:
        if self.cores_used > self.cores:
            return f"in {self.cores_used:,} blocks, for {counted(self.cores, 'core')}"
        return f"on {counted(self.cores_used, 'core')}"

    def _label(self, found: Finding) -> str:
        return found.kind

    def _remarks(self) -> Iterator[Block]:
        for found in self.findings:
            yield from found._blocks(self._label(found))
        for note in self.notes:
            yield Line(note, "note", "note")

    def _ub(self) -> Iterator[Block]:
        if self.buffers:
            yield from ub_blocks(self.buffers, self.ub_size)
        if self.second_phase:
            yield _SECOND_PHASE
            yield from ub_blocks(self.second_phase, self.ub_size)

    def _fields_table(self) -> Iterator[Block]:
        if self.fields:
            yield folded_if_long(Fields(self.fields, self.meanings), len(self.fields))

    def _memory(self) -> Blocks:
        return Blocks(self._verdict(), *self._remarks(), *self._ub())

    def _blocks(self) -> Iterable[Block]:
        yield Line(self._title(), self.operator)
        yield from self._memory()._blocks()
        if isinstance(self.schedule, RegularSchedule):
            yield tile_map(self.schedule, self.view, self._launched(), self.passes)
        yield from self._fields_table()
        if self.test_string:
            yield Verbatim(self.test_string, "Test string")

    def __repr__(self) -> str:
        return f"<Plan {self.operator} {self._title()}: {self._verdict().label.lower()}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class DescribedPlan(Plan):
    """What `Plan.of` returns."""

    given_fields: Mapping[str, Any]
    own = True

    def _host_fields(self) -> Mapping[str, Any]:
        return dict(self.given_fields)


def own_resources(chip: str, ub_size: int | None, cores: int | None) -> tuple[int, int, dict[str, Any]]:
    """The UB's size and the cores for a reader's kernel, and the arguments that give them."""
    ub_size = None if ub_size is None else worked_out_size("ub_size", ub_size, 1)
    cores = None if cores is None else worked_out_size("cores", cores, 1)
    return chips.chip(chip).resources(ub_size, cores)


def worked_out_shape(shape: ShapeLike) -> Shape:
    try:
        return parse_shape(shape)
    except Rejected:
        if not isinstance(shape, str):  # a size that is negative or no integer has its own kind of error
            for size in shape if isinstance(shape, Iterable) else [shape]:
                worked_out_size("each dimension of a shape", size)
        raise


def _buffers_json(buffers: Iterable[Buffer]) -> list[dict[str, Any]]:
    names = ("name", "size", "copies", "touched", "allocated")
    return [{name: getattr(buffer, name) for name in names} | {"offset": at} for at, buffer in with_offsets(buffers)]


def plan_json(plan: Plan) -> dict[str, Any]:
    later = {"buffers": _buffers_json(plan.second_phase), "ub_used": bytes_used(plan.second_phase)}
    names = "operator template revision arguments ok fields test_string view cores_used ub_size ub_used notes"
    return {name: getattr(plan, name) for name in names.split()} | {
        "edges": sorted(plan.edges),
        "load": plan.load and plan.load._asdict(),
        "buffers": _buffers_json(plan.buffers),
        "second_phase": later if plan.second_phase else None,
        "findings": [asdict(finding) for finding in plan.findings],
    }


def largest_tile_note(largest: int, actual: int, unit: str, proviso: str = "") -> str:
    if not largest:
        return f"Not even a tile of one {unit} would have fitted."
    return f"The largest tile that would have fitted{proviso} is {counted(largest, unit)}; this plan's is {actual:,}."
