"""SeluGrad's contract, its two host tilings and its buffers, on the 950."""

import math
from collections.abc import Iterator
from typing import Any

from ...hardware.buffers import Buffer, Finding, fits
from ...hardware.chips import REGBASE, Chip, parse_chip
from ...hardware.dtypes import item_size, parse_dtype, require_dtype
from ...hardware.errors import NotModelled, Rejected
from ...hardware.integers import ceil_div, largest, round_down, round_up
from ...hardware.plan import Plan, largest_tile_note
from ...hardware.schedules import DealtSchedule, Schedule, grid_schedule, runs
from ...hardware.shapes import broadcast, broadcast_strides
from ...hardware.spelling import Shape, ShapeLike, parse_revision, parse_shape
from .shapes import MAX_RANK, infer_shape

BUDGET_BYTES = {"float32": 29, "float16": 34, "bfloat16": 34, "int32": 44, "int8": 35, "uint8": 37}
DTYPES = tuple(BUDGET_BYTES)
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


def check_chip(chip: str) -> Chip:
    found = parse_chip(chip)
    if found.arch != REGBASE:
        raise NotModelled(f"only the 950's SeluGrad kernel is modelled, not the {found.name}'s")
    return found


def check_dtypes(dtype: Any, outputs_dtype: Any) -> str:
    name = require_dtype("the dtype of gradients", dtype, DTYPES)
    if parse_dtype(outputs_dtype) != name:
        raise Rejected(f"outputs must have the dtype of gradients, {name}, not {parse_dtype(outputs_dtype)}")
    return name


def _check_aclnn(shapes: set[Shape], dtypes: tuple[Any, ...]) -> None:
    status, allowed = "ACLNN_ERR_PARAM_INVALID", tuple(dtype for dtype in DTYPES if dtype != "uint8")
    names = {require_dtype("a dtype of aclnnSeluBackward", dtype, allowed, status) for dtype in dtypes}
    for kind, found in (("dtype", sorted(names)), ("shape", sorted(map(list, shapes)))):
        if len(found) > 1:
            raise Rejected(f"aclnnSeluBackward needs one {kind} for all tensors, not {found[0]} and {found[1]}", status)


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
    return fields, (rows, inner), DealtSchedule((rows, inner), 1, item, per_block), item


def _faults(fields: dict[str, Any], shape: Shape) -> Iterator[Finding]:
    if fields["blockDim"] > MAX_BLOCKS:
        message = f"blockDim is {fields['blockDim']:,}, past the documented maximum of {MAX_BLOCKS:,}."
        yield Finding("field_overflow", "error", message)
    if fields["shapeLen"] > MAX_RANK:
        message = f"y has rank {fields['shapeLen']}, and the tiling writes past its arrays of {MAX_RANK} entries."
        yield Finding("field_overflow", "error", message)
    if not fields["schMode"] and fields["totalElements"] > math.prod(shape):
        message = (
            f"y has {fields['totalElements']:,} elements and the inputs {math.prod(shape):,}, "
            "so the kernel would read past them (inferred from source)."
        )
        yield Finding("suspected_defect", "warning", message)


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
    ub_size, cores = check_chip(chip).resources(ub_size, cores)
    revision, shape = parse_revision(revision), parse_shape(shape)
    outputs_dtype = dtype if outputs_dtype is None else outputs_dtype
    outputs_shape = shape if outputs_shape is None else parse_shape(outputs_shape)
    forced = None if y_shape is None else parse_shape(y_shape)
    if aclnn:
        _check_aclnn({shape, outputs_shape, shape if forced is None else forced}, (dtype, outputs_dtype))
    dtype = check_dtypes(dtype, outputs_dtype)
    y = shape if aclnn else parse_shape(infer_shape(shape, outputs_shape, revision=revision))
    y = y if forced is None else forced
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
    best = largest(lambda tried: fits(kernel_buffers(tried, dtype, revision), ub_size), ub_size, ALIGN)
    return Plan(
        operator="selu_grad",
        template="broadcast" if fields["schMode"] else "flat",
        operands={"shape": shape, "dtype": dtype, "outputs_shape": outputs_shape, "y_shape": y},
        fields=fields if revision == "before" else {name: fields[name] for name in _FIELDS_AFTER},
        meanings=MEANINGS,
        revision=revision,
        ub_size=ub_size,
        cores=cores,
        cores_used=own["blockDim"],
        view=view,
        buffers=kernel_buffers(tile, dtype, revision) if tile else (),
        schedule=schedule,
        own_findings=tuple(_faults(fields, shape)),
        notes=(largest_tile_note(best, tile, "element"),),
    )
