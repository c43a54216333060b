"""Blocks along an axis, and upstream's order for their scales. Axes are counted from the end."""

import math

import numpy as np

from ...hardware.integers import round_up
from ...numerics.formats import Array
from ...text.spelling import Shape
from .contract import Attributes, scale_shape


def _padded(array: Array, multiple: int) -> Array:
    """Zeros after the second axis, up to a multiple."""
    outer, length, inner = array.shape
    if length % multiple == 0:
        return array
    padded = np.zeros((outer, round_up(length, multiple), inner), array.dtype)
    padded[:, :length] = array
    return padded


def to_blocks(x: Array, axis: int, block_size: int) -> Array:
    """`x` as [outer, blocks, block, inner]. A short last block is padded with zeros."""
    outer, length = math.prod(x.shape[:axis]), x.shape[axis]
    block = min(block_size, length)
    rows = _padded(x.reshape(outer, length, -1), block)
    return rows.reshape(outer, -1, block, rows.shape[2])


def from_blocks(blocks: Array, shape: Shape, axis: int) -> Array:
    """The inverse of `to_blocks`."""
    outer, _, _, inner = blocks.shape
    return blocks.reshape(outer, -1, inner)[:, : shape[axis]].reshape(shape)


def interleave(codes: Array, shape: Shape) -> Array:
    """Scales [outer, blocks, 1, inner] in upstream's layout: neighbouring blocks side by side, last."""
    outer, _, _, inner = codes.shape
    pairs = _padded(codes[:, :, 0], 2).reshape(outer, -1, 2, inner)
    if inner == 1:  # they are side by side already
        return pairs.reshape(shape)
    return np.stack([pairs[:, :, 0], pairs[:, :, 1]], axis=-1).reshape(shape)


def as_outputs(y: Array, codes: Array, shape: Shape, attributes: Attributes) -> tuple[Array, Array]:
    """Element and scale codes, from block form to the operator's."""
    scale = interleave(codes, scale_shape(shape, attributes.axis, attributes.block_size))
    return from_blocks(y, shape, attributes.axis), scale


def deinterleave(scale: Array, axis: int) -> Array:
    """The inverse of `interleave`, with the spare slot still there."""
    outer, pairs = math.prod(scale.shape[: axis - 1]), scale.shape[axis - 1]
    return scale.reshape(outer, pairs, -1, 2).swapaxes(2, 3).reshape(outer, 2 * pairs, 1, -1)
