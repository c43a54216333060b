"""SeluGrad's shape inference."""

from ...hardware.errors import Rejected
from ...hardware.shapes import broadcast
from ...hardware.spelling import Shape, ShapeLike, parse_revision, parse_shape

MAX_RANK = 8
UNKNOWN_DIMENSION = -1
UNKNOWN_RANK = (-2,)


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
    if UNKNOWN_RANK not in (gradients, outputs) and (
        len(gradients) != len(outputs)
        or any(a != b and UNKNOWN_DIMENSION not in (a, b) for a, b in zip(gradients, outputs, strict=True))
    ):
        raise Rejected(f"gradients {list(gradients)} and outputs {list(outputs)} must have the same shape")
    return gradients


def infer_shape(shape: ShapeLike, outputs_shape: ShapeLike, *, revision: str = "latest") -> Shape:
    """The shape of ``y``. A dimension of -1 is unknown, and the shape ``[-2]`` has an unknown rank."""
    rule = _broadcast_shape if parse_revision(revision) == "before" else _common_shape
    return rule(parse_shape(shape, dynamic=True), parse_shape(outputs_shape, dynamic=True))
