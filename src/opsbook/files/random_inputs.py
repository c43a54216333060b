"""Draw an operator's inputs, with edge values among them, a piece at a time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..hardware.dtypes import parse_dtype
from ..numerics.formats import Array, numpy_dtype
from ..numerics.pieces import reported, silently
from ..ops import find_operator
from ..ops.call import put
from ..ops.declaration import Operator
from ..text.display import Progress
from ..text.spelling import Shape, ShapeLike, parse_int, parse_shape


def blank(shape: Shape, dtype: str) -> Array:
    """A tensor that takes no memory: it stands for an input that is yet to be drawn."""
    return np.broadcast_to(np.zeros((), numpy_dtype(dtype)), shape)


def blanks(
    operator: Operator, shapes: Sequence[Any], dtypes: Sequence[Any], scalars: Sequence[Any], scalar_first: bool
) -> list[Any]:
    """The operands of a call whose tensors are yet to be drawn. One shape, or one dtype, serves every tensor."""
    if scalars and operator.inputs[0 if scalar_first else -1] not in operator.scalars:
        raise ValueError(f"{operator.name} takes no scalar as its {'first' if scalar_first else 'last'} operand")
    count = max(1, len(operator.inputs) - len(scalars))
    for name, values in (("shape", shapes), ("dtype", dtypes)):
        if len(values) not in (1, count):
            raise ValueError(f"give one {name}, or one for each tensor to draw ({count}), not {len(values)}")
    tensors = [
        blank(parse_shape(shapes[at % len(shapes)]), parse_dtype(dtypes[at % len(dtypes)])) for at in range(count)
    ]
    return [*scalars, *tensors] if scalar_first else [*tensors, *scalars]


def fill(
    operator: Operator,
    inputs: Sequence[Any],
    attributes: Mapping[str, Any],
    targets: Mapping[int, Array],
    seed: int,
    progress: Progress,
) -> None:
    """Fill `targets`, the arrays for the blank `inputs` of the same numbers."""
    for shape in dict.fromkeys(target.shape for target in targets.values()):
        # Inputs of one shape are drawn together, so that their edge values meet.
        alike = [blank(shape, x.dtype.name) if at in targets else x for at, x in enumerate(inputs)]
        call = operator.prepare(alike, attributes)
        for number, index in enumerate(reported(call.pieces(), call.outputs[0].shape, "Drawing", progress)):
            places = call.reads(index)
            shapes = [array[place].shape or (1,) for array, place in zip(call.inputs, places, strict=True)]
            with np.errstate(all="ignore"):
                drawn = operator.judging.draw(np.random.default_rng([seed, number]), call, shapes)
            for at, target in targets.items():
                if target.shape == shape:
                    put(target, places[at], drawn[at])


def _holds_shapes(shape: Any) -> bool:
    """Whether this is a list of shapes, rather than one shape's dimensions."""
    return isinstance(shape, list | tuple) and any(
        not item.strip().isdecimal() if isinstance(item, str) else isinstance(item, Iterable) for item in shape
    )


def draw(
    op: str,
    shape: ShapeLike | Sequence[ShapeLike],
    dtype: Any,
    *,
    seed: int = 0,
    scalar: Any = None,
    scalar_first: bool = False,
    **attributes: Any,
) -> list[Any]:
    """Inputs for the operator named ``op``, in its order: random values, with its edge values among them.

    They are the bytes that ``opsbook golden`` draws from the same ``seed``. ``shape`` and ``dtype`` serve every
    tensor, or are lists with one for each. ``attributes`` are ``run``'s: some edge values depend on them.
    A ``scalar`` takes the second operand's place, or with ``scalar_first`` the first's, and is returned as given.

    >>> x, y = draw("remainder", [(64, 1), (64, 8)], "float16", seed=1)
    >>> a, b = draw("compare_v2", (4, 64), "int32", scalar=7, mode="GE")
    """
    operator = find_operator(op)
    shapes: Any = shape if _holds_shapes(shape) else [shape]
    dtypes = dtype if isinstance(dtype, list | tuple) else [dtype]
    if isinstance(scalar, np.ndarray):
        raise ValueError("scalar must be a Python or NumPy scalar, not an array")
    inputs = blanks(operator, shapes, dtypes, [] if scalar is None else [scalar], scalar_first)
    operator.prepare(inputs, attributes)  # refuses the call before any memory is taken
    targets = {at: np.zeros(x.shape, x.dtype) for at, x in enumerate(inputs) if isinstance(x, np.ndarray)}
    fill(operator, inputs, attributes, targets, parse_int("seed", seed, 0), silently)
    return [targets.get(at, x) for at, x in enumerate(inputs)]
