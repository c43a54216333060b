"""How a CompareV2 output is judged, and inputs that tell its variants apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...numerics.formats import Array
from ..sampling import mix_in
from .call import CompareCall

GATE = "Every byte is the true answer, 0 or 1. Upstream's known defects fail."
UPSTREAM_RULE = "an exact match, read as bool, so a 2 passes as 1"


def upstream_accepts(outputs: Sequence[Array], golden: Sequence[Array]) -> bool:
    return np.array_equal(outputs[0] != 0, golden[0] != 0)


def draw(rng: np.random.Generator, call: CompareCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtype = call.inputs[0].dtype
    a, b = (np.array(rng.integers(-5, 6, shapes[0])).astype(dtype) for _ in range(2))
    edges: list[tuple[Any, Any]]
    if dtype.kind == "f":
        edges = [(np.nan, 1), (1, np.nan), (np.nan, np.nan), (0.0, -0.0), (np.inf, np.inf), (-np.inf, np.inf)]
    else:
        limits = np.iinfo(dtype)
        edges = [(limits.max, -2), (2**24 + 1, 2**24), (2**24, 2**24 + 1), (limits.min, 2), (limits.max, 0)]
        edges += [(2**32, 0), (2**31, 2**31 - 1)] if dtype.itemsize == 8 else []
    if call.scalar:  # b is given, so put a next to it
        near = call.inputs[1].flat[0] + np.array([-1, 0, 1], dtype)
        edges += [(value, 0) for value in near.tolist()]
    mix_in(rng, (a, b), edges)
    return a, b
