"""How a Remainder output is judged, and inputs that tell its variants apart."""

from collections.abc import Sequence

import numpy as np

from ...numerics.formats import Array
from ..sampling import mix_in
from .call import RemainderCall

GATE = (
    "Every element is ours, to the bit: a remainder is exact, and only the sign correction rounds. "
    "An integer by 0, or the least integer by -1, is unknown on the device, and any value passes."
)
UPSTREAM_RULE = None


def _values(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[np.generic], top: int) -> Array:
    """Both signs, never zero, and sizes spread up to 2^`top`."""
    if dtype.kind in "biu":
        top = min(top, 8 * dtype.itemsize - 2)
    sizes = np.exp2(rng.uniform(0 if dtype.kind in "biu" else -3, top, shape))
    return np.array(sizes * (rng.choice([-1, 1], shape) if dtype.kind not in "bu" else 1)).astype(dtype)


def draw(rng: np.random.Generator, call: RemainderCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtypes = [values.dtype for values in call.inputs]
    top = 15 if "float16" in (call.compute, call.outputs[0].dtype, dtypes[0].name) else 30
    x, y = _values(rng, shapes[0], dtypes[0], top), _values(rng, shapes[1], dtypes[1], 6)
    if all(dtype.itemsize > 1 for dtype in dtypes):
        # Opposite signs, a large quotient, and an odd number that float16 lacks.
        mix_in(rng, (x, y), [(-7, 3), (2.0**top - 2.0 ** (top - 8), 3), (7, -3), (2049, 2), (3, -3), (0, 5)])
    return x, y
