"""Broadcasting and strides."""

from ..text.spelling import Shape


def padded(shape: Shape, rank: int) -> Shape:
    """`shape` with leading 1s up to `rank`."""
    return (1,) * (rank - len(shape)) + shape


def broadcast(first: Shape, second: Shape) -> Shape | None:
    """NumPy's rule; None where it fails."""
    if first == second:
        return first
    if len(first) < len(second):
        first, second = second, first
    result = list(first)
    for axis, size in enumerate(second, len(first) - len(second)):
        if first[axis] == 1:
            result[axis] = size
        elif size != 1 and size != first[axis]:
            return None
    return tuple(result)


def broadcast_strides(shape: Shape, target: Shape) -> list[int]:
    """Row-major element strides of `shape` along the axes of `target`; 0 where it is missing or repeated."""
    strides, stride = [0] * len(target), 1
    for axis in range(-1, -1 - len(shape), -1):
        if shape[axis] != 1 or target[axis] <= 1:
            strides[axis] = stride
        stride *= shape[axis]
    return strides
