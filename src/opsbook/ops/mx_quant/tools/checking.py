"""How an output of DynamicMxQuant is judged, and inputs with edge values."""

from collections.abc import Sequence

import numpy as np

from ....hardware.integers import ceil_div
from ....numerics.casts import as_float64, cast
from ....numerics.formats import FORMATS, Array, bits
from ....text.spelling import Shape
from ...checking import TTK, Expected, Judging
from ..layout import deinterleave, from_blocks, interleave, to_blocks
from . import variants
from .call import MxCall, run


def _edge_blocks(call: MxCall) -> list[list[float]]:
    """The first few elements of blocks on which implementations part ways."""
    form = FORMATS[call.attributes.dst]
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
    axis, shape = call.attributes.axis, shapes[0]
    blocks = to_blocks(rng.standard_normal(shape, np.float32), axis, call.attributes.block_size)
    outer, count, block, inner = blocks.shape
    blocks *= np.exp2(rng.integers(-4, 5, (outer, count, 1, inner))).astype(np.float32)
    edges = _edge_blocks(call)
    places = rng.choice(outer * count * inner, min(outer * count * inner, len(edges)), replace=False)
    for place, edge in zip(places, edges, strict=False):
        row, number, column = np.unravel_index(place, (outer, count, inner))
        blocks[row, number, :, column] = np.resize(edge, block)
    return (from_blocks(blocks, shape, axis).astype(call.inputs[0].dtype),)


def slack(call: MxCall, operands: Sequence[Array], golden: Sequence[Array]) -> tuple[Expected, ...]:
    return variants.as_expected(call, golden[0], golden[1], call.template != "tail_axis")


def unpadded(call: MxCall) -> dict[str, Shape]:
    """Along the last axis, frameworks keep the scales as [rows, blocks]."""
    *rows, length = call.outputs[0].shape
    return {"scale": (*rows, ceil_div(length, call.attributes.block_size))} if call.attributes.axis == -1 else {}


def rescaled(call: MxCall, operands: Sequence[Array], outputs: Sequence[Array]) -> tuple[Array, Array]:
    """The blocks whose elements are all x over the output's own scale, rounded and saturated as usual."""
    attributes, (y, scale) = call.attributes, outputs
    x, codes = (to_blocks(values, attributes.axis, attributes.block_size) for values in (operands[0], y))
    scales = as_float64(deinterleave(scale, attributes.axis)[:, : x.shape[1]], "float8_e8m0")
    wanted = bits(cast(x.astype(np.float64) / scales, attributes.dst, round_mode=attributes.round_mode, saturate=True))
    same = as_float64(codes, attributes.dst) == as_float64(wanted, attributes.dst)
    fits = same.all(axis=2, keepdims=True) & ~np.isnan(scales)
    # A scale that wipes out a whole block says nothing.
    fits &= as_float64(codes, attributes.dst).any(axis=2, keepdims=True) | ~x.astype(bool).any(axis=2, keepdims=True)
    return from_blocks(np.broadcast_to(fits, x.shape), y.shape, attributes.axis), interleave(fits, scale.shape)


JUDGING = Judging(
    run,
    MxCall,
    gate="Every element code and every scale code is ours. Off the tail-axis template, the elements of a block "
    "whose scale is NaN are not compared.",
    slack=slack,
    upstream=TTK,
    unpadded=unpadded,
    rescaled=rescaled,
    draw=draw,
    vary=variants.vary,
    layout=variants.layout,
    mistakes=variants.MISTAKES,
)
VARIANTS = JUDGING.variants
