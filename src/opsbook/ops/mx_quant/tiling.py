"""DynamicMxQuant's tiling: check the call, pick a template, fill in its struct, and plan its kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...hardware.buffers import Finding
from ...hardware.plan import Knob, Plan
from ...hardware.tile_limit import limit_note
from ...text.display import counted
from ...text.spelling import ShapeLike, parse_revision
from .contract import REVISIONS, Attributes, check_call, check_chip, takes_tail_axis
from .edges import conditions
from .fields import MEANINGS, Fields, string_of
from .generic import GenericFields, blocks_per_ub, generic_fields
from .generic_buffers import generic_launch
from .optimized import OptimizedFields, groups_per_ub, large_fields, large_launch, small_fields, small_launch
from .patch import PATCHES, Sizes, parse_patch, patch_notes, require_applicable, resized, sizes_in_bytes
from .problem import Launch, Problem
from .tail_axis import BLOCKS_PER_STEP, TailFields, tail_fields, tail_launch


def choose_template(problem: Problem) -> str:
    """No patch sways this choice."""
    if takes_tail_axis(problem.attributes, problem.length):
        return "tail_axis"
    if problem.attributes.axis == -1 or groups_per_ub(problem) < 1:
        return "generic"
    if problem.inner > problem.lanes:
        return "optimized_large"
    return "optimized_small" if problem.block == 32 else "generic"


def host_and_kernel(template: str, problem: Problem) -> tuple[Fields, Launch]:
    """The struct that the template's host fills in, and what its kernel does with it."""
    if template == "tail_axis":
        tail = tail_fields(problem)
        return tail, tail_launch(problem, tail)
    if template == "optimized_small":
        small = small_fields(problem)
        return small, small_launch(problem, small)
    if template == "optimized_large":
        large = large_fields(problem)
        return large, large_launch(problem, large)
    generic = generic_fields(problem)
    return generic, generic_launch(problem, generic)


def solve(
    shape: ShapeLike,
    dtype: Any,
    dst: Any,
    *,
    axis: int = Attributes.axis,
    block_size: int = Attributes.block_size,
    round_mode: str = Attributes.round_mode,
    scale_alg: int = Attributes.scale_alg,
    dst_type_max: float = Attributes.dst_type_max,
    max_low_bound: float = Attributes.max_low_bound,
    revision: str = "latest",
    tile: int | None = None,
    split: ShapeLike | None = None,
    reserve: int | None = None,
    max_blocks: int | None = None,
    buffer_sizes: Sizes | str | None = None,
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for quantising a tensor of ``shape`` and ``dtype`` to the format ``dst``.

    ``revision`` is ``before`` or ``after`` ops-nn pull request 6938, or ``queue_fix``. The next five try a patch:

    - ``tile`` overrides what the host takes the UB to hold: ``maxUbBlockNum`` on the tail axis, ``groupPerUb``
      (pairs of blocks) in the optimized templates, and blocks in the generic one. It never changes the template.
    - ``buffer_sizes`` overrides the bytes of one copy of a buffer, by name, with a number or a function of
      ``plan.fields``. Where both phases use a name, the second's is ``second.NAME``.
    - On the tail axis only, ``split`` is (cores down, cores across), with columns in units of 256; ``reserve`` is
      the bytes that the host keeps back; and ``max_blocks`` is another name for ``tile``.

    A patch that does not apply to the call raises ``NotModelled``, as does NVFP4 (``scale_alg`` 3 with blocks of 16).
    """
    patch = parse_patch(tile, split, reserve, max_blocks)  # first, so that no refusal hides a mistyped patch
    shape, dtype, attributes = check_call(
        shape, dtype, dst, axis, block_size, round_mode, scale_alg, dst_type_max, max_low_bound
    )
    ub_size, cores, hardware = check_chip(chip).resources(ub_size, cores)
    problem = Problem(shape, dtype, attributes, parse_revision(revision, REVISIONS), ub_size, cores, patch)

    template = choose_template(problem)
    require_applicable(patch, template)
    fields, launch = host_and_kernel(template, problem)
    sizes = sizes_in_bytes(buffer_sizes, template, fields) if buffer_sizes else None
    if sizes:
        launch = resized(launch, sizes)
    findings = launch.findings
    if unchecked := attributes.unchecked():
        findings += (Finding("suspected_defect", "warning", unchecked, code="unchecked_attribute"),)

    arguments = {
        "shape": shape,
        "dtype": dtype,
        **vars(attributes),
        "revision": problem.revision,
        "tile": patch.tile,
        "split": patch.split,
        "reserve": patch.reserve,
        "max_blocks": patch.max_blocks,
        "buffer_sizes": sizes,
        **hardware,
    }
    return MxPlan(
        operator="mx_quant",
        template=template,
        arguments=arguments,
        ub_size=ub_size,
        cores=cores,
        cores_used=fields.usedCoreNum,
        view=launch.view,
        buffers=launch.buffers,
        second_phase=launch.second_phase,
        schedule=launch.schedule,
        tiling_findings=findings,
        problem=problem,
        struct=fields,
    )


# The rules end here. What follows hands them to opsbook's tools.


@dataclass(frozen=True, kw_only=True, repr=False)
class MxPlan(Plan):
    problem: Problem = field(compare=False)  # the arguments say the same
    struct: Fields
    patches = PATCHES
    meanings = MEANINGS

    def _host_fields(self) -> dict[str, Any]:
        return vars(self.struct).copy()

    def _notes(self) -> Iterator[str]:
        problem, fields = self.problem, self.struct
        if isinstance(fields, GenericFields):
            blocks = counted(blocks_per_ub(problem), "block")
            yield f"A tile may hold {blocks}. The host cuts finer if half the cores would stay idle."
        if isinstance(fields, OptimizedFields):
            yield f"A tile may hold {counted(fields.groupPerUb, 'block pair')}, each one register wide."
            if problem.dtype == "float32" and problem.attributes.scale_rule == 2:
                yield (
                    "This kernel can lose a NaN: "
                    "a block that holds one with bits from 0x7FFF8000 up becomes valid zeros."
                )
        if self.schedule is not None:
            # The limit is found by trying other values of `tile`, with which `max_blocks` would clash.
            yield from limit_note(solve, {**self.arguments, "tile": problem.patch.budget, "max_blocks": None})
            yield from patch_notes(problem.patch)

    def _conditions(self) -> dict[str, bool]:
        return conditions(self)

    def _bytes_moved(self) -> int:
        return self.problem.bytes_moved

    @property
    def knob(self) -> Knob | None:
        fields = self.struct
        if isinstance(fields, TailFields):
            return Knob(fields.maxUbBlockNum, "block", BLOCKS_PER_STEP) if fields.maxUbBlockNum else None
        if isinstance(fields, GenericFields):
            return Knob(blocks_per_ub(self.problem), "block")
        pairs = fields.blockNumPerTask // 2 if self.template == "optimized_small" else fields.groupPerUb
        return Knob(pairs, "block pair")

    @property
    def test_string(self) -> str:
        return string_of(type(self.struct), self.fields)
