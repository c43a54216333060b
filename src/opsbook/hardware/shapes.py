"""Broadcasting and strides."""

import math

from ..text.spelling import Shape


def padded(shape: Shape, rank: int) -> Shape:
    """`shape` with leading 1s up to `rank`."""
    return (1,) * (rank - len(shape)) + shape


def broadcast(first: Shape, second: Shape) -> Shape | None:
    """NumPy's rule; None where it fails."""
    rank = max(len(first), len(second))
    pairs = list(zip(padded(first, rank), padded(second, rank), strict=True))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        return None
    return tuple(b if a == 1 else a for a, b in pairs)


def broadcast_strides(shape: Shape, target: Shape) -> list[int]:
    """Row-major element strides of `shape` along the axes of `target`; 0 where it is missing or repeated."""
    missing = len(target) - len(shape)
    return [0] * missing + [
        0 if size == 1 and target[missing + axis] > 1 else math.prod(shape[axis + 1 :])
        for axis, size in enumerate(shape)
    ]
