"""Help for drawing test inputs with edge values in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..numerics.formats import Array


def mix_in(rng: np.random.Generator, arrays: Sequence[Array], edges: Sequence[Sequence[Any]]) -> None:
    """Write each edge case, which has a value for each array, at a random position. Earlier ones come first."""
    size = arrays[0].size
    count = min(size, max(len(edges), size // 64))
    positions = rng.choice(size, count, replace=False)
    for array, column in zip(arrays, zip(*edges, strict=True), strict=True):
        array.flat[positions] = np.resize(np.array(column).astype(array.dtype), count)
