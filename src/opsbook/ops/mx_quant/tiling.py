"""DynamicMxQuant's host tiling: check the call, pick a template, fill in its struct."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...hardware.buffers import Finding
from ...hardware.chips import MAX_UB_SIZE
from ...hardware.plan import Plan
from ...text.errors import Rejected
from ...text.spelling import ShapeLike, parse_int, parse_revision, parse_sizes
from .contract import REVISIONS, Attributes, check_call, check_chip
from .fields import MEANINGS, in_struct_order, string_of
from .generic import generic_fields
from .optimized import groups_per_ub, large_fields, small_fields
from .problem import Problem
from .tail_axis import Patch, solve_tail_axis

_HOST_ONLY = {"optimized_small": small_fields, "optimized_large": large_fields, "generic": generic_fields}


def choose_template(problem: Problem) -> str:
    if problem.attributes.axis == -1:
        return "tail_axis" if 32 in (problem.attributes.block_size, problem.block) else "generic"
    if groups_per_ub(problem) < 1:
        return "generic"
    if problem.inner > problem.lanes:
        return "optimized_large"
    return "optimized_small" if problem.block == 32 else "generic"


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
    reserve: int | None = None,
    max_blocks: int | None = None,
    buffer_sizes: Mapping[str, int] | str | None = None,
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for quantising a tensor of ``shape`` and ``dtype`` to the format ``dst``.

    ``revision`` is ``before`` or ``after`` ops-nn pull request 6938, or ``queue_fix``. On the tail axis,
    ``reserve``, ``max_blocks`` and ``buffer_sizes`` try a patch on top of it: they override the bytes that the
    host keeps back, ``maxUbBlockNum``, and the size of one copy of a buffer, by name. The other templates
    have fields only, and a ``not_modelled`` finding.
    """
    shape, dtype, attributes = check_call(shape, dtype, locals())
    ub_size, cores, hardware = check_chip(chip).resources(ub_size, cores)
    problem, revision = Problem(shape, dtype, attributes, ub_size, cores), parse_revision(revision, REVISIONS)
    patch = Patch(
        None if reserve is None else parse_int("reserve", reserve, 0),
        None if max_blocks is None else parse_int("max_blocks", max_blocks, 1, MAX_UB_SIZE),
        parse_sizes("buffer_sizes", buffer_sizes or {}) or None,
    )
    template = choose_template(problem)
    if template == "tail_axis":
        parts = solve_tail_axis(problem, revision, patch)
    elif patch != Patch(None, None, None):
        raise Rejected(f"reserve, max_blocks and buffer_sizes patch the tail_axis template, not {template}")
    else:
        message = f"The buffers and tiles of the {template} template are not modelled."
        parts = {
            "fields": _HOST_ONLY[template](problem),
            "view": (problem.outer, problem.length, problem.inner),
            "own_findings": (Finding("not_modelled", "note", message),),
        }
    if unchecked := attributes.unchecked():
        warning = Finding("suspected_defect", "warning", unchecked, code="unchecked_attribute")
        parts["own_findings"] = (*parts.get("own_findings", ()), warning)
    struct = template.removesuffix("_small").removesuffix("_large")
    fields = in_struct_order(struct, problem.shared_fields() | parts.pop("fields"))
    return Plan(
        operator="mx_quant",
        template=template,
        arguments={"shape": shape, "dtype": dtype, **vars(attributes), "revision": revision, **vars(patch), **hardware},
        patches=tuple(vars(patch)),
        fields=fields,
        meanings=MEANINGS,
        write_test_string=partial(string_of, struct, fields),
        bytes_moved=problem.bytes_moved,
        ub_size=problem.ub_size,
        cores=problem.cores,
        cores_used=fields["usedCoreNum"],
        **parts,
    )
