"""The kernel's bits, quickly: maxima on the raw bits, and tables that the plain kernel fills."""

import threading
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...numerics.formats import Array, bits, every_value
from . import kernel
from .contract import Attributes
from .layout import as_outputs, to_blocks


def _block_maxima(magnitudes: Array) -> Array:
    """The maximum over axis 2. NumPy reduces short rows slowly, so this halves the block instead."""
    outer, blocks, block, inner = magnitudes.shape
    if inner >= 64:
        return magnitudes.max(axis=2, keepdims=True)
    # Each step compares the whole array with itself, shifted: wasteful, but contiguous.
    flat, covered = magnitudes.reshape(-1), 1
    spare = np.empty_like(flat)
    size = flat.size
    while covered < block:
        shift = min(covered, block - covered)
        size -= shift * inner
        np.maximum(flat[:size], flat[shift * inner : shift * inner + size], out=spare[:size])
        flat, spare, covered = spare, flat, covered + shift
    return flat.reshape(outer, blocks, block, inner)[:, :, :1]


class _Tables:
    """For a 16-bit type: each maximum's scale code, and each value's element code under each scale."""

    def __init__(self, dtype: str, given: Attributes) -> None:
        self._values, self._given = every_value(dtype), given
        self.scales = kernel.scale_codes(self._values[: 2**15].astype(np.float32), dtype, given)
        # A tensor uses few scales, so a row is filled, and its memory touched, on first use.
        self._elements = np.empty((256, 2**16), np.uint8)
        self._filled = np.zeros(256, bool)
        self._lock = threading.Lock()

    def elements(self, codes: Array) -> Array:
        if not self._filled.take(codes).all():
            with self._lock:
                for code in np.unique(codes[~self._filled[codes]]):
                    values = kernel.scaled(self._values, kernel.multipliers(np.array([code]), self._given))
                    self._elements[code] = _element_codes(values, self._given)
                    self._filled[code] = True
        return self._elements.reshape(-1)


_tables = lru_cache(maxsize=1)(_Tables)
_tables_lock = threading.Lock()


@lru_cache(maxsize=16)
def _cast_table(given: Attributes) -> Array:
    return kernel.element_codes(every_value("bfloat16").astype(np.float32), given)


def _element_codes(values: Array, given: Attributes) -> Array:
    """Overwrites `values`. Their top 16 bits, with a sticky last bit, round to 3 mantissa bits as all 32 do."""
    word = bits(values)
    word |= (word & 0xFFFF) + 0xFFFF
    word >>= 16
    return _cast_table(given).take(word, mode="wrap")


def quantize(x: Array, given: Attributes) -> tuple[Array, Array]:
    blocks = to_blocks(x, given.axis, given.block_size)
    word = bits(blocks)
    maximum = _block_maxima(word & (np.iinfo(word.dtype).max >> 1))
    numeric = replace(given, axis=-1, block_size=32)  # so that every layout shares the tables
    if x.dtype == np.float32:
        codes = kernel.scale_codes(np.ascontiguousarray(maximum).view(np.float32), "float32", given)
        multiplier = kernel.multipliers(np.arange(256), given).take(codes)
        y = _element_codes(blocks * multiplier, numeric)
    else:
        with _tables_lock:
            tables = _tables(x.dtype.name, numeric)
        codes = tables.scales.take(maximum)
        index = word.astype(np.intp)
        index |= codes.astype(np.intp) << 16
        y = tables.elements(codes).take(index, mode="wrap")
    return as_outputs(y, codes, x.shape, given)
