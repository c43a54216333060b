"""SeluGrad's two host tilings and its buffers, on the 950."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.dtypes import item_size
from ...hardware.integers import ceil_div, largest, round_down, round_up
from ...hardware.plan import Plan, largest_tile_note
from ...hardware.schedules import DealtSchedule, Schedule, grid_schedule, runs
from ...hardware.shapes import broadcast, broadcast_strides
from ...text.errors import Rejected
from ...text.spelling import Shape, ShapeLike, parse_revision, parse_shape
from .contract import MAX_RANK, REVISIONS, check_aclnn, check_chip, check_dtypes, infer_shape

BUDGET_BYTES = {"float32": 29, "float16": 34, "bfloat16": 34, "int32": 44, "int8": 35, "uint8": 37}
RESERVED_BYTES = 8192
ALIGN = 32  # meant as bytes, applied to element counts
MAX_BLOCKS = 65535

# Scratch buffers of 2-byte and of 4-byte elements, and bit masks.
_SCRATCH = {
    "before": {
        "float32": (0, 3, 2),
        "float16": (0, 6, 1),
        "bfloat16": (0, 6, 1),
        "int32": (3, 6, 1),
        "int8": (2, 6, 1),
        "uint8": (3, 6, 1),
    },
    "after": {
        "float32": (0, 3, 2),
        "float16": (3, 0, 2),
        "bfloat16": (3, 0, 2),
        "int32": (0, 6, 1),
        "int8": (6, 0, 1),
        "uint8": (6, 0, 1),
    },
}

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
_ARRAY_FIELDS = ("outputDims", "gradStrides", "outStrides")
_FIELDS_AFTER = ("totalElements", "blockFormer", "ubFormer", "schMode", "blockDim")


def kernel_buffers(elements: int, dtype: str, revision: str) -> tuple[Buffer, ...]:
    short, wide, masks = _SCRATCH[revision][dtype]
    scratch = (
        Buffer("16-bit scratch", 2 * elements, copies=short) if short else None,
        Buffer("32-bit scratch", 4 * elements, copies=wide) if wide else None,
        Buffer("mask", elements // 8 + 32, copies=masks),
    )
    queues = (Buffer(name, item_size(dtype) * elements) for name in ("gradients", "outputs", "y"))
    return (*queues, *filter(None, scratch))


def _flat(elements: int, capacity: int, cores: int) -> tuple[dict[str, Any], Shape, Schedule, int]:
    per_core = round_up(ceil_div(elements, cores), ALIGN)
    tile = max(ALIGN, round_down(capacity, ALIGN))
    fields = {"blockFormer": per_core, "ubFormer": tile, "blockDim": ceil_div(elements, per_core)}
    return fields, (elements,), grid_schedule([runs(elements, per_core)], lambda extent: (tile,)), tile


def _broadcasting(
    inputs: tuple[Shape, Shape], y: Shape, capacity: int, cores: int
) -> tuple[dict[str, Any], Shape, Schedule, int]:
    if any(broadcast(shape, y) != y for shape in inputs):
        raise Rejected(f"the inputs {list(inputs[0])} and {list(inputs[1])} do not broadcast to y {list(y)}")
    if capacity < 1:
        raise Rejected(f"after the {RESERVED_BYTES} bytes that are reserved, the UB holds no element")
    gradients, outputs = (broadcast_strides(shape, y) for shape in inputs)
    repeated = [axis for axis in range(len(y)) if 0 in (gradients[axis], outputs[axis])]
    inner = math.prod(y[max(repeated, default=-1) + 1 :])
    rows = math.prod(y) // inner
    item = inner if inner <= capacity else max(1, round_down(capacity, ALIGN))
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
    return fields, (rows, inner), DealtSchedule((rows, inner), (1, min(item, inner)), per_block), item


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
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for gradients of ``shape`` and ``dtype``. ``outputs`` has the same unless told otherwise.

    ``revision`` is ``before`` or ``after`` ops-nn pull request 8771; only ``before`` broadcasts.
    ``y_shape`` replaces the inferred shape of ``y``, as a tiling test can. With ``aclnn``, the call comes
    through ``aclnnSeluBackward``, which needs equal shapes in both revisions, refuses uint8 and takes any rank.
    """
    ub_size, cores, hardware = check_chip(chip).resources(ub_size, cores)
    revision, shape = parse_revision(revision, REVISIONS), parse_shape(shape)
    outputs_dtype = dtype if outputs_dtype is None else outputs_dtype
    outputs_shape = shape if outputs_shape is None else parse_shape(outputs_shape)
    forced = None if y_shape is None else parse_shape(y_shape)
    if aclnn:
        check_aclnn({shape, outputs_shape, shape if forced is None else forced}, (dtype, outputs_dtype))
    dtype = check_dtypes(dtype, outputs_dtype)
    inferred = shape if aclnn else parse_shape(infer_shape(shape, outputs_shape, revision=revision))
    y = inferred if forced is None else forced
    if revision == "after" and y != shape:
        raise Rejected(f"y must have the shape of the inputs, {list(shape)}, not {list(y)}")

    elements, inputs = math.prod(y), (shape or (1,), outputs_shape or (1,))
    capacity = (ub_size - RESERVED_BYTES) // BUDGET_BYTES[dtype]
    own: dict[str, Any]
    view: Shape
    schedule: Schedule
    if not elements:
        own, view, schedule, tile = {"blockDim": 1}, (0,), grid_schedule([[]], tuple), 0
    elif inputs[0] == inputs[1]:
        own, view, schedule, tile = _flat(elements, capacity, cores)
    else:
        own, view, schedule, tile = _broadcasting(inputs, y, capacity, cores)
    fields: dict[str, Any] = {name: [] if name in _ARRAY_FIELDS else 0 for name in MEANINGS}
    fields |= {"totalElements": elements, **own}
    others = {"outputs_shape": None if outputs_shape == shape else outputs_shape, "outputs_dtype": None}
    others |= {"y_shape": None if y == inferred else y}
    return Plan(
        operator="selu_grad",
        template="broadcast" if fields["schMode"] else "flat",
        arguments={"shape": shape, "dtype": dtype, **others, "revision": revision, "aclnn": bool(aclnn), **hardware},
        fields=fields if revision == "before" else {name: fields[name] for name in _FIELDS_AFTER},
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=own["blockDim"],
        view=view,
        buffers=kernel_buffers(tile, dtype, revision) if tile else (),
        schedule=schedule,
        own_findings=tuple(_faults(fields, shape)),
        bytes_moved=item_size(dtype) * (math.prod(shape) + math.prod(outputs_shape) + elements) if elements else 0,
        write_notes=partial(_notes, tile, dtype, revision, ub_size),
    )
