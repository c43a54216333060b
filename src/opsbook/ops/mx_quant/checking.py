"""How a DynamicMxQuant output is judged, and inputs that tell its variants apart."""

from collections.abc import Sequence

import numpy as np

from ...numerics.formats import FORMATS, Array
from .call import MxCall
from .layout import from_blocks, to_blocks

GATE = "Every element code and every scale code is ours."
UPSTREAM_RULE = None


def _edge_blocks(call: MxCall) -> list[list[float]]:
    """The first few elements of blocks on which implementations part ways."""
    form = FORMATS[call.given.dst]
    top, half_step = 2.0**form.emax, 2.0 ** (form.emin - form.mantissa_bits - 1)
    tiny = 2.0**-20 if call.dtype == "float16" else 2.0**-126
    return [
        [1.99 * top, -half_step, half_step, 3 * half_step, 5 * half_step],  # saturation, and ties
        [tiny, -tiny / 2],  # scale code 0
        [1.505 * top, -1.0],  # just past algorithm 2's thresholds
        [1.625 * top, 1.0],
        [0.0, -0.0],
        [2.0**10, -tiny],  # underflow
    ]


def draw(rng: np.random.Generator, call: MxCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    axis, shape = call.given.axis, shapes[0]
    blocks = to_blocks(rng.standard_normal(shape, np.float32), axis, call.given.block_size)
    outer, count, block, inner = blocks.shape
    blocks *= np.exp2(rng.integers(-4, 5, (outer, count, 1, inner))).astype(np.float32)
    edges = _edge_blocks(call)
    places = rng.choice(outer * count * inner, min(outer * count * inner, len(edges)), replace=False)
    for place, edge in zip(places, edges, strict=False):
        at = np.unravel_index(place, (outer, count, inner))
        blocks[at[0], at[1], :, at[2]] = np.resize(edge, block)
    return (from_blocks(blocks, shape, axis).astype(call.inputs[0].dtype),)
