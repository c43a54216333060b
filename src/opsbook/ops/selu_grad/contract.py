"""What SeluGrad accepts, and the shape that it infers."""

from typing import Any

from ...hardware.chips import REGBASE, Chip, parse_chip
from ...hardware.dtypes import parse_dtype, require_dtype
from ...hardware.shapes import broadcast
from ...text.errors import NotModelled, Rejected
from ...text.spelling import Shape, ShapeLike, parse_revision, parse_shape

DTYPES = ("float32", "float16", "bfloat16", "int32", "int8", "uint8")
REVISIONS = {"before": "e5c3fa932", "after": ""}
MAX_RANK = 8
UNKNOWN_DIMENSION = -1
UNKNOWN_RANK = (-2,)


def check_chip(chip: str) -> Chip:
    found = parse_chip(chip)
    if found.arch != REGBASE:
        raise NotModelled(f"only the 950's SeluGrad kernel is modelled, not the {found.name}'s")
    return found


def check_dtypes(dtype: Any, outputs_dtype: Any) -> str:
    name = require_dtype("the dtype of gradients", dtype, DTYPES)
    if outputs_dtype is not dtype and parse_dtype(outputs_dtype) != name:
        raise Rejected(f"outputs must have the dtype of gradients, {name}, not {parse_dtype(outputs_dtype)}")
    return name


def check_aclnn(shapes: set[Shape], dtypes: tuple[Any, ...]) -> None:
    status, allowed = "ACLNN_ERR_PARAM_INVALID", tuple(dtype for dtype in DTYPES if dtype != "uint8")
    names = {require_dtype("a dtype of aclnnSeluBackward", dtype, allowed, status) for dtype in dtypes}
    for kind, found in (("dtype", sorted(names)), ("shape", sorted(map(list, shapes)))):
        if len(found) > 1:
            raise Rejected(f"aclnnSeluBackward needs one {kind} for all tensors, not {found[0]} and {found[1]}", status)


def _check_ranks(*shapes: Shape) -> None:
    for shape in shapes:
        if len(shape) > MAX_RANK:
            raise Rejected(f"the rank may be at most {MAX_RANK}, but {list(shape)} has rank {len(shape)}")


def _broadcast_shape(gradients: Shape, outputs: Shape) -> Shape:
    """Before: NumPy's rule, with -1 and -2 taken for ordinary sizes."""
    if not gradients or not outputs:
        return gradients or outputs
    _check_ranks(gradients, outputs)
    result = broadcast(gradients, outputs)
    if result is None:
        raise Rejected(f"gradients {list(gradients)} and outputs {list(outputs)} do not broadcast")
    return result


def _common_shape(gradients: Shape, outputs: Shape) -> Shape:
    """After: equal wherever both are known. The result learns nothing from `outputs`."""
    _check_ranks(gradients, outputs)
    if gradients == outputs or UNKNOWN_RANK in (gradients, outputs):
        return gradients
    if len(gradients) != len(outputs) or any(
        a != b and UNKNOWN_DIMENSION not in (a, b) for a, b in zip(gradients, outputs, strict=True)
    ):
        raise Rejected(f"gradients {list(gradients)} and outputs {list(outputs)} must have the same shape")
    return gradients


def shape_of_y(gradients: Shape, outputs: Shape, revision: str) -> Shape:
    return (_broadcast_shape if revision == "before" else _common_shape)(gradients, outputs)


def infer_shape(shape: ShapeLike, outputs_shape: ShapeLike, *, revision: str = "latest") -> Shape:
    """The shape of ``y``. A dimension of -1 is unknown, and the shape ``[-2]`` has an unknown rank."""
    revision = parse_revision(revision, REVISIONS)
    return shape_of_y(parse_shape(shape, dynamic=True), parse_shape(outputs_shape, dynamic=True), revision)
