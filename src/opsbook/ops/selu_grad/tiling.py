"""SeluGrad's two host tilings, on the 950: flat for inputs of one shape and, before the fix, broadcasting."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...hardware.buffers import Finding
from ...hardware.dtypes import item_size
from ...hardware.integers import ceil_div, round_up
from ...hardware.plan import Knob, Plan
from ...hardware.schedules import DealtSchedule, Schedule, grid_schedule, runs
from ...hardware.shapes import broadcast, broadcast_strides
from ...hardware.tile_limit import limit_note
from ...text.errors import OutsideTheModel, Rejected
from ...text.spelling import Shape, ShapeLike, parse_int, parse_revision, parse_shape
from .buffers import ALIGN, RESERVED_BYTES, capacity_of, flat_tile, kernel_buffers, row_piece
from .contract import MAX_RANK, REVISIONS, check_aclnn, check_chip, check_dtypes, check_y, shape_of_y
from .edges import conditions

MAX_BLOCKS = 65535  # a block here is one launch of the kernel, on some core
MAX_TILE = 2**32 - 1

MEANINGS = {
    "totalElements": "elements of y",
    "blockFormer": "a core's elements, or work items",
    "ubFormer": "a tile's elements, or a cap on items",
    "needBroadcast": "1 on the broadcast path",
    "shapeLen": "rank of y",
    "innerSize": "trailing elements that both inputs have",
    "totalRows": "rows of that length",
    "innerChunkSize": "elements in a work item",
    "numInnerChunks": "work items in a row",
    "outputDims": "shape of y",
    "gradStrides": "strides of gradients; 0 repeats",
    "outStrides": "strides of outputs; 0 repeats",
    "schMode": "0 flat, 1 broadcast",
    "blockDim": "launch blocks",
}
_FIELDS_AFTER = ("totalElements", "blockFormer", "ubFormer", "schMode", "blockDim")


class Tiling(NamedTuple):
    """What the host decides for one call."""

    template: str
    fields: dict[str, Any]  # those that it sets; the others stay 0
    view: Shape
    schedule: Schedule
    tile: int  # elements that a buffer holds


def _empty() -> Tiling:
    """One block is launched, and does nothing."""
    no_tiles = grid_schedule([[]], lambda extent: (0,))
    return Tiling("flat", {"blockDim": 1}, (0,), no_tiles, tile=0)


def _flat(elements: int, capacity: int, cores: int, given_tile: int | None) -> Tiling:
    """Each core takes one stretch of the elements, and works through it a tile at a time."""
    tile = given_tile or flat_tile(capacity)
    per_core = round_up(ceil_div(elements, cores), ALIGN)
    fields = {
        "totalElements": elements,
        "blockFormer": per_core,
        "ubFormer": tile,
        "blockDim": ceil_div(elements, per_core),
    }
    schedule = grid_schedule([runs(elements, per_core)], lambda extent: (tile,))
    return Tiling("flat", fields, (elements,), schedule, tile)


def _broadcasting(inputs: tuple[Shape, Shape], y: Shape, capacity: int, cores: int, given_tile: int | None) -> Tiling:
    """A row is the trailing axes on which neither input repeats. A work item is a row, or a piece of a long one."""
    if capacity < 1:
        raise Rejected(f"after the {RESERVED_BYTES} bytes that are reserved, the UB holds no element")
    if any(broadcast(shape, y) != y for shape in inputs):
        raise OutsideTheModel(
            f"the inputs {list(inputs[0])} and {list(inputs[1])} do not broadcast to y {list(y)}. "
            "The host does not check that, and what the kernel then reads is not modelled"
        )
    gradient_strides, output_strides = broadcast_strides(inputs[0], y), broadcast_strides(inputs[1], y)
    row = 1
    for axis in reversed(range(len(y))):
        if gradient_strides[axis] == 0 or output_strides[axis] == 0:
            break
        row *= y[axis]
    rows = math.prod(y) // row

    hosts_item = row if row <= capacity else row_piece(capacity)
    item = min(row, given_tile or hosts_item)
    items_in_row = ceil_div(row, item)
    items = rows * items_in_row
    # The kernel holds one item at a time, so this cap saves no memory. It only launches more blocks than cores.
    item_cap = max(1, capacity // item)
    per_block = min(ceil_div(items, cores), item_cap)
    fields = {
        "totalElements": rows * row,
        "blockFormer": per_block,
        "ubFormer": item_cap,
        "needBroadcast": 1,
        "shapeLen": len(y),
        "innerSize": row,
        "totalRows": rows,
        "innerChunkSize": item,
        "numInnerChunks": items_in_row,
        "outputDims": list(y),
        "gradStrides": gradient_strides,
        "outStrides": output_strides,
        "schMode": 1,
        "blockDim": ceil_div(items, per_block),
    }
    return Tiling("broadcast", fields, (rows, row), DealtSchedule((rows, row), (1, item), per_block), item)


def host_fields(tiling: Tiling, revision: str) -> dict[str, Any]:
    """Every field of the revision. The fix removed those for broadcasting."""
    if revision == "after":
        return dict.fromkeys(_FIELDS_AFTER, 0) | tiling.fields
    no_arrays: dict[str, Any] = {"outputDims": [], "gradStrides": [], "outStrides": []}
    return dict.fromkeys(MEANINGS, 0) | no_arrays | tiling.fields


def _faults(tiling: Tiling, shape: Shape, y: Shape) -> Iterator[Finding]:
    blocks = tiling.fields["blockDim"]
    if blocks > MAX_BLOCKS:
        message = f"blockDim is {blocks:,}, past the documented maximum of {MAX_BLOCKS:,}."
        yield Finding("field_overflow", "error", message, code="too_many_blocks")
    if tiling.template == "broadcast" and len(y) > MAX_RANK:
        message = f"y has rank {len(y)}, and the tiling writes past its arrays of {MAX_RANK} entries."
        yield Finding("field_overflow", "error", message, code="rank_past_arrays")
    if tiling.template == "flat" and math.prod(y) > math.prod(shape):
        message = (
            f"y has {math.prod(y):,} elements and the inputs {math.prod(shape):,}, "
            "so the kernel would read past them (inferred from source)."
        )
        yield Finding("suspected_defect", "warning", message, code="reads_past_inputs")


def solve(
    shape: ShapeLike,
    dtype: Any,
    *,
    outputs_shape: ShapeLike | None = None,
    outputs_dtype: Any = None,
    y_shape: ShapeLike | None = None,
    revision: str = "latest",
    aclnn: bool = False,
    tile: int | None = None,
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for gradients of ``shape`` and ``dtype``. ``outputs`` has the same unless told otherwise.

    ``revision`` is ``before`` or ``after`` ops-nn pull request 8771; only ``before`` broadcasts.
    ``y_shape`` replaces the inferred shape of ``y``, as a tiling test can. With ``aclnn``, the call comes
    through ``aclnnSeluBackward``, which needs equal shapes in both revisions, refuses uint8 and takes any rank.
    ``tile`` is the elements in a tile, in place of the host's: ``ubFormer``, or ``innerChunkSize`` when
    broadcasting, where no tile is longer than a row.
    """
    ub_size, cores, hardware = check_chip(chip).resources(ub_size, cores)
    revision, shape = parse_revision(revision, REVISIONS), parse_shape(shape)
    outputs_dtype = dtype if outputs_dtype is None else outputs_dtype
    outputs_shape = shape if outputs_shape is None else parse_shape(outputs_shape)
    y_shape = None if y_shape is None else parse_shape(y_shape)
    tile = None if tile is None else parse_int("tile", tile, 1, MAX_TILE)

    if aclnn:
        check_aclnn([shape, outputs_shape, shape if y_shape is None else y_shape], [dtype, outputs_dtype])
    dtype = check_dtypes(dtype, outputs_dtype)
    inferred = shape if aclnn else shape_of_y(shape, outputs_shape, revision)
    y = inferred if y_shape is None else y_shape
    check_y(shape, y, revision)

    elements, capacity = math.prod(y), capacity_of(ub_size, dtype)
    inputs = (shape or (1,), outputs_shape or (1,))  # the tiling takes rank 0 for [1]
    if not elements:
        tiling = _empty()
    elif inputs[0] == inputs[1]:
        tiling = _flat(elements, capacity, cores, tile)
    else:
        tiling = _broadcasting(inputs, y, capacity, cores, tile)

    arguments = {
        "shape": shape,
        "dtype": dtype,
        "outputs_shape": None if outputs_shape == shape else outputs_shape,
        "outputs_dtype": None,
        "y_shape": None if y == inferred else y,
        "revision": revision,
        "aclnn": bool(aclnn),
        "tile": tile,
        **hardware,
    }
    return SeluPlan(
        operator="selu_grad",
        template=tiling.template,
        arguments=arguments,
        ub_size=ub_size,
        cores=cores,
        cores_used=tiling.fields["blockDim"],
        view=tiling.view,
        buffers=kernel_buffers(tiling.tile, dtype, revision) if elements else (),
        schedule=tiling.schedule,
        tiling_findings=tuple(_faults(tiling, shape, y)),
        inputs=inputs,
        tiling=tiling,
    )


# The rules end here. What follows hands them to opsbook's tools.


@dataclass(frozen=True, kw_only=True, repr=False)
class SeluPlan(Plan):
    inputs: tuple[Shape, Shape]
    tiling: Tiling
    patches = ("tile",)
    meanings = MEANINGS

    def _host_fields(self) -> dict[str, Any]:
        return host_fields(self.tiling, self.arguments["revision"])

    def _notes(self) -> list[str]:
        return limit_note(solve, self.arguments)

    def _conditions(self) -> dict[str, bool]:
        return conditions(self)

    def _bytes_moved(self) -> int:
        if 0 in self.view:
            return 0
        return item_size(self.arguments["dtype"]) * sum(math.prod(shape) for shape in (*self.inputs, self.view))

    @property
    def knob(self) -> Knob | None:
        return None if 0 in self.view else Knob(self.tiling.tile, "element", ALIGN)
