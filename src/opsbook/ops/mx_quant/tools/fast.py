"""The kernel's bits, quickly: maxima on the raw bits, and tables that the plain kernel fills."""

import threading
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ....hardware.dtypes import is_float4
from ....numerics.formats import FORMATS, Array, bits, every_value
from .. import kernel
from ..contract import Attributes
from ..layout import as_outputs, to_blocks

# From this scale code up, a subnormal bfloat16 becomes zero even if its bits are read as a normal number's.
_LEAST_ORDINARY_CODE = 24


def _pair_maxima(flat: Array) -> Array:
    if flat.itemsize == 4:
        return np.maximum(flat[::2], flat[1::2])
    # A narrowing cast keeps every other element, and unlike a stride it has a vector loop.
    larger = np.empty(flat.size, np.uint16)
    np.maximum(flat[:-1], flat[1:], out=larger[:-1] if np.little_endian else larger[1:])
    return larger.view(np.uint32).astype(np.uint16)


def _block_maxima(magnitudes: Array) -> Array:
    """The maximum over axis 2. NumPy reduces short rows slowly, so this keeps every pass long and contiguous."""
    outer, blocks, block, inner = magnitudes.shape
    if inner >= 512:
        return magnitudes.max(axis=2, keepdims=True)
    if inner >= 16 and block > 1:  # with no fold, this would return the array that the caller overwrites
        while (rows := magnitudes.shape[2]) > 1:  # fold in halves, which overlap if the rows are odd
            magnitudes = np.maximum(magnitudes[:, :, : -(rows // 2)], magnitudes[:, :, rows // 2 :])
        return magnitudes
    if inner == 1 and block.bit_count() == 1:
        halved = magnitudes.reshape(-1)
        while halved.size > outer * blocks:
            halved = _pair_maxima(halved)
        return halved.reshape(outer, blocks, 1, 1).copy()
    # Each step compares the whole array with itself, shifted.
    flat: Array = magnitudes.reshape(-1)
    longer, covered = flat, 1
    while covered < block:
        shift = min(covered, block - covered) * inner
        longer = np.empty(magnitudes.size, flat.dtype)
        flat = np.maximum(flat[:-shift], flat[shift:], out=longer[: flat.size - shift])
        covered += shift // inner
    return longer.reshape(outer, blocks, block, inner)[:, :, :1].copy()


class _Tables:
    """For a 16-bit type: each maximum's scale code, and each value's element code under each scale."""

    def __init__(self, dtype: np.dtype[Any], attributes: Attributes, scales: kernel.ScaleStep) -> None:
        self._values, self._given = every_value(dtype.name), attributes
        self.stored, self.applied = scales(self._values[: 2**15].astype(np.float32), dtype.name, attributes)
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
def _cast_table(attributes: Attributes) -> Array:
    return kernel.element_codes(every_value("bfloat16").astype(np.float32), attributes)


def _element_codes(values: Array, attributes: Attributes) -> Array:
    """Overwrites `values`. Their top 16 bits, with a sticky last bit, round to 3 mantissa bits as all 32 do."""
    word = bits(values)
    word |= (word & 0xFFFF) + 0xFFFF
    word >>= 16
    return _cast_table(attributes).take(word, mode="wrap")


@lru_cache(maxsize=16)
def _thresholds(attributes: Attributes) -> list[int]:
    """For each element code from 1 up, the bits of the least bfloat16 that is cast to it."""
    codes = _cast_table(attributes)[:0x7F80]
    return np.searchsorted(codes, np.arange(1, codes[-1] + 1)).tolist()


def _float4_magnitudes(scaled: Array, attributes: Attributes) -> Array:
    """Count the seven thresholds that each value has reached."""
    y = np.zeros(scaled.shape, np.uint8)
    for threshold in _thresholds(attributes):
        y += (scaled >= threshold).view(np.uint8)
    return y


def _float8_magnitudes(scaled: Array, attributes: Attributes) -> Array:
    """Round on the bits, ties to even. The few results that are subnormal come from the table."""
    form, thresholds = FORMATS[attributes.dst], _thresholds(attributes)
    dropped, least_normal = 7 - form.mantissa_bits, (127 + form.emin) << 7
    work = scaled - thresholds[0]
    subnormal = np.flatnonzero(bits(work) < least_normal - thresholds[0])
    np.right_shift(scaled, dropped, out=work)
    work &= 1
    work += scaled
    work += 2 ** (dropped - 1) - 1 - (least_normal - 2**7)
    work >>= dropped
    y = work.clip(np.int16(0), np.int16(len(thresholds)), out=work).astype(np.uint8)
    y.reshape(-1)[subnormal] = _cast_table(attributes).take(scaled.take(subnormal))
    return y


def _ordinary_bfloat16(word: Array, magnitude: Array, codes: Array, attributes: Attributes) -> Array:
    """Overwrites `magnitude`. To scale a bfloat16 is to subtract from its exponent field."""
    sign = (word.view(np.int16) < 0).view(np.uint8)  # first, while the input is still in the cache
    scaled = magnitude.view(np.int16)
    scaled -= (np.maximum(codes, _LEAST_ORDINARY_CODE).astype(np.int16) - 127) << 7
    y = (_float4_magnitudes if is_float4(attributes.dst) else _float8_magnitudes)(scaled, attributes)
    sign *= 8 if is_float4(attributes.dst) else 128
    y |= sign
    return y


@lru_cache(maxsize=64)
def _numeric(attributes: Attributes) -> Attributes:
    """Without the layout, so that every axis and block size shares the tables."""
    return replace(attributes, axis=-1, block_size=32)


def quantize(
    x: Array, attributes: Attributes, scales: kernel.ScaleStep = kernel.tail_axis_scales
) -> tuple[Array, Array]:
    blocks, numeric = to_blocks(x, attributes.axis, attributes.block_size), _numeric(attributes)
    word = bits(blocks)
    magnitude = word & (2 ** (8 * x.itemsize - 1) - 1)
    maximum = _block_maxima(magnitude)
    if x.itemsize == 4:
        codes, applied = scales(maximum.view(np.float32), "float32", attributes)
        multiplier = kernel.multipliers(np.arange(256), attributes).take(applied)
        y = _element_codes(np.multiply(blocks, multiplier, out=magnitude.view(np.float32)), numeric)
        return as_outputs(y, codes, x.shape, attributes)
    with _tables_lock:
        tables = _tables(x.dtype, numeric, scales)
    codes = tables.stored.take(maximum)
    unusual = (codes == kernel.NAN_CODE) | ((codes < _LEAST_ORDINARY_CODE) & (maximum != 0))
    if x.dtype == np.float16 or attributes.round_mode == "floor" or unusual.any():
        applied = codes if tables.applied is tables.stored else tables.applied.take(maximum)
        index = np.repeat(applied.astype(np.intp) << 16, word.shape[2], axis=2)
        index |= word
        y = tables.elements(applied).take(index, mode="wrap")
    else:
        y = _ordinary_bfloat16(word, magnitude, codes, numeric)
    return as_outputs(y, codes, x.shape, attributes)
