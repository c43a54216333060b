"""What SeluGrad accepts, and the shape that it infers.

`Rejected` is for a call that upstream refuses. One that it takes, and that opsbook cannot follow, is `NotModelled` or
its subclass `OutsideTheModel`.
"""

import math
from collections.abc import Iterable
from typing import Any

from ...hardware.chips import REGBASE, Chip, parse_chip
from ...hardware.dtypes import parse_dtype, require_dtype
from ...hardware.shapes import broadcast
from ...text.errors import NotModelled, OutsideTheModel, Rejected
from ...text.spelling import MAX_ELEMENTS, Shape, ShapeLike, parse_revision, parse_shape

DTYPES = ("float32", "float16", "bfloat16", "int32", "int8", "uint8")
# "The fix" is ops-nn pull request 8771. It moved an output of 0 to the linear branch, made floats compute in their own
# dtype, and removed broadcasting.
REVISIONS = {"before": "e5c3fa932", "after": ""}  # each with its commit; that of the merge is unknown
MAX_RANK = 8
ACLNN_DTYPES = ("float32", "float16", "bfloat16", "int32", "int8")
UNKNOWN_DIMENSION = -1
UNKNOWN_RANK = (-2,)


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


def check_aclnn(shapes: Iterable[Shape], dtypes: Iterable[Any]) -> None:
    """aclnnSeluBackward is the C function that frameworks call. It is stricter than the kernel, in both revisions."""
    status = "ACLNN_ERR_PARAM_INVALID"
    names = sorted({require_dtype("a dtype of aclnnSeluBackward", dtype, ACLNN_DTYPES, status) for dtype in dtypes})
    if len(names) > 1:
        raise Rejected(f"aclnnSeluBackward needs one dtype for all tensors, not {names[0]} and {names[1]}", status)
    first, *others = sorted(set(shapes))
    if others:
        message = f"aclnnSeluBackward needs one shape for all tensors, not {list(first)} and {list(others[0])}"
        raise Rejected(message, status)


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
    pairs = zip(gradients, outputs, strict=False)
    known_sizes_agree = all(a == b or UNKNOWN_DIMENSION in (a, b) for a, b in pairs)
    if len(gradients) != len(outputs) or not known_sizes_agree:
        raise Rejected(f"gradients {list(gradients)} and outputs {list(outputs)} must have the same shape")
    return gradients


def shape_of_y(gradients: Shape, outputs: Shape, revision: str) -> Shape:
    if revision == "before":
        return _broadcast_shape(gradients, outputs)
    return _common_shape(gradients, outputs)


def check_y(gradients: Shape, y: Shape, revision: str) -> None:
    """What the tiling makes of the shape of `y`. Before the fix it checks nothing."""
    if revision == "after" and y != gradients:
        raise Rejected(f"y must have the shape of the inputs, {list(gradients)}, not {list(y)}")
    if math.prod(y) > MAX_ELEMENTS:
        raise OutsideTheModel(f"y of shape {list(y)} has more than 2^63 - 1 elements, which the host does not check")


def infer_shape(shape: ShapeLike, outputs_shape: ShapeLike, *, revision: str = "latest") -> Shape:
    """The shape of ``y``. A dimension of -1 is unknown, and the shape ``[-2]`` has an unknown rank."""
    revision = parse_revision(revision, REVISIONS)
    return shape_of_y(parse_shape(shape, dynamic=True), parse_shape(outputs_shape, dynamic=True), revision)
