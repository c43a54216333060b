"""Four-bit codes, two to a byte, the earlier in the low nibble."""

import numpy as np

from .formats import Array


def pack_nibbles(codes: Array) -> Array:
    """Halve the last dimension, which must be even."""
    return codes[..., 0::2] | (codes[..., 1::2] << 4)


def unpack_nibbles(data: Array) -> Array:
    """Double the last dimension."""
    return np.stack([data & 0xF, data >> 4], axis=-1).reshape(*data.shape[:-1], 2 * data.shape[-1])
