"""DynamicMxQuant's host tiling: check the call, pick a template, fill in its struct, plan its kernel."""

from functools import partial
from typing import Any

from ...hardware.buffers import Finding
from ...hardware.plan import Plan
from ...text.spelling import ShapeLike, parse_revision
from .contract import REVISIONS, Attributes, check_call, check_chip
from .edges import conditions
from .fields import MEANINGS, in_struct_order, string_of
from .generic import generic_fields
from .generic_buffers import generic_plan
from .optimized import groups_per_ub, large_fields, large_plan, small_fields, small_plan
from .patch import Patch, Sizes, parse_patch, require_applicable, resolved_sizes
from .problem import Problem
from .tail_axis import tail_fields, tail_plan

# Each template's struct, its host, which fills the struct in, and its kernel, which reads it.
_TEMPLATES = {
    "tail_axis": ("tail_axis", tail_fields, tail_plan),
    "optimized_small": ("optimized", small_fields, small_plan),
    "optimized_large": ("optimized", large_fields, large_plan),
    "generic": ("generic", generic_fields, generic_plan),
}
_PATCHES = (*Patch._fields, "buffer_sizes")


def choose_template(problem: Problem) -> str:
    if problem.attributes.axis == -1:
        return "tail_axis" if 32 in (problem.attributes.block_size, problem.block) else "generic"
    if groups_per_ub(problem) < 1:
        return "generic"
    if problem.inner > problem.lanes:
        return "optimized_large"
    return "optimized_small" if problem.block == 32 else "generic"


def _all_fields(struct: str, problem: Problem, own: dict[str, Any]) -> dict[str, Any]:
    return in_struct_order(struct, problem.shared_fields() | own)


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
    shape, dtype, attributes = check_call(shape, dtype, locals())
    ub_size, cores, hardware = check_chip(chip).resources(ub_size, cores)
    revision = parse_revision(revision, REVISIONS)
    problem = Problem(shape, dtype, attributes, revision, ub_size, cores)
    template = choose_template(problem)  # before the patch, which must not sway it
    require_applicable(patch, template)
    problem.patch = patch
    struct, host, kernel = _TEMPLATES[template]
    fields = host(problem)
    write_fields = partial(_all_fields, struct, problem, fields)
    sizes = resolved_sizes(buffer_sizes, template, write_fields()) if buffer_sizes else None
    parts = kernel(problem, fields, sizes)
    if unchecked := attributes.unchecked():
        warning = Finding("suspected_defect", "warning", unchecked, code="unchecked_attribute")
        parts["own_findings"] = (*parts.get("own_findings", ()), warning)
    tile, split, reserve, max_blocks = problem.patch
    return Plan(
        operator="mx_quant",
        template=template,
        arguments={
            "shape": shape,
            "dtype": dtype,
            **vars(attributes),
            "revision": revision,
            "tile": tile,
            "split": split,
            "reserve": reserve,
            "max_blocks": max_blocks,
            "buffer_sizes": sizes,
            **hardware,
        },
        patches=_PATCHES,
        write_fields=write_fields,
        meanings=MEANINGS,
        write_test_string=partial(string_of, struct),
        conditions=conditions,
        bytes_moved=problem.bytes_moved,
        ub_size=ub_size,
        cores=cores,
        cores_used=fields["usedCoreNum"],
        **parts,
    )
