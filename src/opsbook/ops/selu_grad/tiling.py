"""SeluGrad's two host tilings, on the 950."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...hardware.buffers import Finding, fits
from ...hardware.dtypes import item_size
from ...hardware.integers import ceil_div, largest, round_down, round_up
from ...hardware.plan import Knob, Plan, largest_tile_note
from ...hardware.schedules import DealtSchedule, Schedule, grid_schedule, runs
from ...hardware.shapes import broadcast, broadcast_strides
from ...text.errors import Rejected
from ...text.spelling import Shape, ShapeLike, parse_int, parse_revision, parse_shape
from .buffers import ALIGN, RESERVED_BYTES, capacity_of, flat_tile, kernel_buffers
from .contract import MAX_RANK, REVISIONS, check_aclnn, check_chip, check_dtypes, shape_of_y
from .edges import conditions

MAX_BLOCKS = 65535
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
    "blockDim": "blocks launched",
}
_ZEROS = dict.fromkeys(MEANINGS, 0)
_FIELDS_AFTER = ("totalElements", "blockFormer", "ubFormer", "schMode", "blockDim")


def _flat(elements: int, tile: int, cores: int) -> tuple[dict[str, Any], Shape, Schedule, int]:
    per_core = round_up(ceil_div(elements, cores), ALIGN)
    fields = {"blockFormer": per_core, "ubFormer": tile, "blockDim": ceil_div(elements, per_core)}
    return fields, (elements,), grid_schedule([runs(elements, per_core)], lambda extent: (tile,)), tile


def _broadcasting(
    inputs: tuple[Shape, Shape], y: Shape, capacity: int, cores: int, tile: int | None
) -> tuple[dict[str, Any], Shape, Schedule, int]:
    if any(broadcast(shape, y) != y for shape in inputs):
        raise Rejected(f"the inputs {list(inputs[0])} and {list(inputs[1])} do not broadcast to y {list(y)}")
    if capacity < 1:
        raise Rejected(f"after the {RESERVED_BYTES} bytes that are reserved, the UB holds no element")
    gradients, outputs = (broadcast_strides(shape, y) for shape in inputs)
    repeated = [axis for axis in range(len(y)) if 0 in (gradients[axis], outputs[axis])]
    inner = math.prod(y[max(repeated, default=-1) + 1 :])
    rows = math.prod(y) // inner
    item = min(inner, tile or (inner if inner <= capacity else max(1, round_down(capacity, ALIGN))))
    items = rows * ceil_div(inner, item)
    item_cap = max(1, capacity // item)
    per_block = min(ceil_div(items, cores), item_cap)
    fields = {
        "blockFormer": per_block,
        "ubFormer": item_cap,
        "needBroadcast": 1,
        "shapeLen": len(y),
        "innerSize": inner,
        "totalRows": rows,
        "innerChunkSize": item,
        "numInnerChunks": ceil_div(inner, item),
        "outputDims": list(y),
        "gradStrides": gradients,
        "outStrides": outputs,
        "schMode": 1,
        "blockDim": ceil_div(items, per_block),
    }
    return fields, (rows, inner), DealtSchedule((rows, inner), (1, item), per_block), item


def _in_struct(fields: dict[str, Any], revision: str) -> dict[str, Any]:
    return fields if revision == "before" else {name: fields[name] for name in _FIELDS_AFTER}


def _faults(fields: dict[str, Any], shape: Shape) -> Iterator[Finding]:
    if fields["blockDim"] > MAX_BLOCKS:
        message = f"blockDim is {fields['blockDim']:,}, past the documented maximum of {MAX_BLOCKS:,}."
        yield Finding("field_overflow", "error", message, code="too_many_blocks")
    if fields["shapeLen"] > MAX_RANK:
        message = f"y has rank {fields['shapeLen']}, and the tiling writes past its arrays of {MAX_RANK} entries."
        yield Finding("field_overflow", "error", message, code="rank_past_arrays")
    if not fields["schMode"] and fields["totalElements"] > math.prod(shape):
        message = (
            f"y has {fields['totalElements']:,} elements and the inputs {math.prod(shape):,}, "
            "so the kernel would read past them (inferred from source)."
        )
        yield Finding("suspected_defect", "warning", message, code="reads_past_inputs")


def _notes(tile: int, dtype: str, revision: str, ub_size: int) -> Iterator[str]:
    best = largest(lambda tried: fits(kernel_buffers(tried, dtype, revision), ub_size), ub_size, ALIGN)
    yield largest_tile_note(best, tile, "element")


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
    forced = None if y_shape is None else parse_shape(y_shape)
    tile = None if tile is None else parse_int("tile", tile, 1, MAX_TILE)
    if aclnn:
        check_aclnn({shape, outputs_shape, shape if forced is None else forced}, (dtype, outputs_dtype))
    dtype = check_dtypes(dtype, outputs_dtype)
    inferred = shape if aclnn else parse_shape(shape_of_y(shape, outputs_shape, revision))
    y = inferred if forced is None else forced
    if revision == "after" and y != shape:
        raise Rejected(f"y must have the shape of the inputs, {list(shape)}, not {list(y)}")

    elements, inputs = math.prod(y), (shape or (1,), outputs_shape or (1,))
    capacity = capacity_of(ub_size, dtype)
    own: dict[str, Any]
    view: Shape
    schedule: Schedule
    if not elements:
        own, view, schedule, held = {"blockDim": 1}, (0,), grid_schedule([[]], tuple), 0
    elif inputs[0] == inputs[1]:
        own, view, schedule, held = _flat(elements, tile or flat_tile(capacity), cores)
    else:
        own, view, schedule, held = _broadcasting(inputs, y, capacity, cores, tile)
    fields = {**_ZEROS, "totalElements": elements, "outputDims": [], "gradStrides": [], "outStrides": [], **own}
    return Plan(
        operator="selu_grad",
        template="broadcast" if fields["schMode"] else "flat",
        arguments={
            "shape": shape,
            "dtype": dtype,
            "outputs_shape": None if outputs_shape == shape else outputs_shape,
            "outputs_dtype": None,
            "y_shape": None if y == inferred else y,
            "revision": revision,
            "aclnn": bool(aclnn),
            "tile": tile,
            **hardware,
        },
        patches=("tile",),
        write_fields=partial(_in_struct, fields, revision),
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=own["blockDim"],
        view=view,
        buffers=kernel_buffers(held, dtype, revision) if held else (),
        schedule=schedule,
        knob=Knob(held, "element", ALIGN) if held else None,
        own_findings=tuple(_faults(fields, shape)),
        bytes_moved=item_size(dtype) * (math.prod(shape) + math.prod(outputs_shape) + elements) if elements else 0,
        write_notes=partial(_notes, held, dtype, revision, ub_size),
        conditions=conditions,
    )
