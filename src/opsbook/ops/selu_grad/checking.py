"""How a SeluGrad output is judged, and inputs that tell its variants apart."""

from collections.abc import Sequence

import numpy as np

from ...numerics.formats import Array
from ...numerics.measures import distance
from ..sampling import mix_in
from .call import SeluCall
from .definition import SCALE, SCALE_ALPHA

GATE = "Every element is ours, to the bit: the kernel only adds, multiplies and casts."
UPSTREAM_RULE = "within 0.01, as in its example program"


def upstream_accepts(outputs: Sequence[Array], golden: Sequence[Array]) -> bool:
    return bool((distance(outputs[0].astype(np.float64), golden[0].astype(np.float64)) <= 0.01).all())


def draw(rng: np.random.Generator, call: SeluCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtype, shape = call.inputs[0].dtype, shapes[0]
    edges: list[tuple[float, float]]
    if dtype.kind in "iu":
        signed = dtype.kind == "i"
        g, o = rng.integers(-100 * signed, 101, shape), rng.integers(-3 * signed, 4, shape)
        edges = [(10, 0), (49, 1), (10, -1 * signed)]
        edges += [(5001, 1), (100000, 1)] if dtype == np.int32 else []
    else:
        g, x = rng.standard_normal((2, *shape), np.float32)
        o = np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x))
        edges = [(1, 0.0), (3, -1.7578125), (1, -0.0), (1, -1), (1, 1)]
    arrays = (np.array(g, dtype), np.array(o, dtype))
    mix_in(rng, arrays, edges)
    return arrays
