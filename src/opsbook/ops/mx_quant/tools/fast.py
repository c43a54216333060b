"""The twin of `kernel.quantize`: the same bits, sooner. Tests hold the two equal on every 16-bit input.

It has no rule of its own. It works on the raw bits, and looks results up in tables that the plain kernel fills.
Arrays are updated in place wherever they can be, since allocating one costs as much as a pass over it.
"""

import threading
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ....hardware.dtypes import is_float4
from ....numerics.formats import FORMATS, Array, bits, every_value
from .. import kernel
from ..contract import Attributes
from ..layout import as_outputs, to_blocks

# A bfloat16 is a sign, an exponent field with this bias, and a fraction of this many bits.
_BIAS, _FRACTION_BITS = 127, 7
_BFLOAT16_INF = 0x7F80
# From this scale code up, a subnormal bfloat16 becomes zero even if its bits are read as a normal number's.
_LEAST_ORDINARY_CODE = 24


def quantize(
    x: Array, attributes: Attributes, scales: kernel.ScaleStep = kernel.tail_axis_scales
) -> tuple[Array, Array]:
    blocks = to_blocks(x, attributes.axis, attributes.block_size)
    # Without the layout, so that every axis and block size shares the tables.
    arithmetic = replace(attributes, axis=-1, block_size=32)
    quantize_blocks = _quantize_float32 if x.itemsize == 4 else _quantize_16_bit
    y, codes = quantize_blocks(blocks, arithmetic, scales)
    return as_outputs(y, codes, x.shape, attributes)


def _quantize_float32(blocks: Array, attributes: Attributes, scales: kernel.ScaleStep) -> tuple[Array, Array]:
    magnitudes = bits(blocks) & 0x7FFFFFFF
    stored, applied = scales(_block_maxima(magnitudes).view(np.float32), "float32", attributes)
    multipliers = kernel.multipliers(np.arange(256), attributes).take(applied)
    scaled = np.multiply(blocks, multipliers, out=magnitudes.view(np.float32))
    return _element_codes(scaled, attributes), stored


def _quantize_16_bit(blocks: Array, attributes: Attributes, scales: kernel.ScaleStep) -> tuple[Array, Array]:
    words = bits(blocks)
    magnitudes = words & 0x7FFF
    maxima = _block_maxima(magnitudes)
    with _tables_lock:  # so that threads do not each build them
        tables = _tables(blocks.dtype.name, attributes, scales)
    stored = tables.stored.take(maxima)

    # Arithmetic on the bits beats a look-up. It needs bfloat16, a rounding that ignores the sign, and ordinary scales.
    if blocks.dtype != np.float16 and attributes.round_mode != "floor":
        tiny = (stored < _LEAST_ORDINARY_CODE) & (maxima != 0)
        if not (tiny | (stored == kernel.NAN_CODE)).any():
            return _ordinary_bfloat16(words, magnitudes, stored, attributes), stored
    applied = stored if tables.applied is tables.stored else tables.applied.take(maxima)
    return tables.element_codes(words, applied), stored


# Block maxima. NumPy reduces short rows slowly, so each way below keeps every pass long and contiguous.


def _block_maxima(magnitudes: Array) -> Array:
    """The maximum over axis 2 of [outer, blocks, block, inner], always in a new array."""
    _, _, block, inner = magnitudes.shape
    if inner >= 512:
        return magnitudes.max(axis=2, keepdims=True)
    if inner >= 16 and block > 1:
        return _maxima_by_folding(magnitudes)
    if inner == 1 and block.bit_count() == 1:  # a power of two
        return _maxima_by_pairs(magnitudes)
    return _maxima_by_shifting(magnitudes)


def _maxima_by_folding(magnitudes: Array) -> Array:
    """Lay one half of each block's rows on the other. If the rows are odd, the halves overlap."""
    while magnitudes.shape[2] > 1:
        half = magnitudes.shape[2] // 2
        magnitudes = np.maximum(magnitudes[:, :, :-half], magnitudes[:, :, half:])
    return magnitudes


def _maxima_by_pairs(magnitudes: Array) -> Array:
    """Keep the larger of each two neighbours, until one is left of each block."""
    outer, blocks, _, _ = magnitudes.shape
    left: Array = magnitudes.reshape(-1)
    while left.size > outer * blocks:
        left = _larger_of_each_pair(left)
    return left.reshape(outer, blocks, 1, 1).copy()


def _larger_of_each_pair(flat: Array) -> Array:
    if flat.itemsize == 4:
        return np.maximum(flat[::2], flat[1::2])
    # Compare each element with the next, and keep every other result. A narrowing cast does that as a stride would,
    # by dropping the high half of each 32-bit word, and unlike a stride it has a vector loop.
    larger = np.empty(flat.size, np.uint16)
    np.maximum(flat[:-1], flat[1:], out=larger[:-1] if np.little_endian else larger[1:])
    return larger.view(np.uint32).astype(np.uint16)


def _maxima_by_shifting(magnitudes: Array) -> Array:
    """Compare the whole array with itself, shifted, until each place has the maximum of a block's rows from it on."""
    _, _, block, inner = magnitudes.shape
    running: Array = magnitudes.reshape(-1)
    whole = running  # `running` gets shorter with each shift, and is the start of this array of the full size
    rows_covered = 1
    while rows_covered < block:
        rows = min(rows_covered, block - rows_covered)
        shift = rows * inner
        whole = np.empty(magnitudes.size, magnitudes.dtype)
        running = np.maximum(running[:-shift], running[shift:], out=whole[: running.size - shift])
        rows_covered += rows
    return whole.reshape(magnitudes.shape)[:, :, :1].copy()


# Tables that the plain kernel fills


class _Tables:
    """For a 16-bit type: each maximum's scale codes, and each value's element code under each scale."""

    def __init__(self, dtype: str, attributes: Attributes, scales: kernel.ScaleStep) -> None:
        self._values = every_value(dtype)
        self._attributes = attributes
        every_magnitude = self._values[: 2**15].astype(np.float32)
        self.stored, self.applied = scales(every_magnitude, dtype, attributes)
        # A tensor uses few scales, so a row is filled, and its memory touched, on first use.
        self._elements = np.empty((256, 2**16), np.uint8)
        self._filled = np.zeros(256, bool)
        self._lock = threading.Lock()

    def element_codes(self, words: Array, codes: Array) -> Array:
        """Of blocks whose raw bits are `words`, and whose scale codes are `codes`."""
        if not self._filled.take(codes).all():
            self._fill_rows(codes)
        places = np.repeat(codes.astype(np.intp) << 16, words.shape[2], axis=2)  # where each block's row starts
        places |= words
        return self._elements.take(places, mode="wrap")  # nothing wraps: this mode only skips a bounds check

    def _fill_rows(self, codes: Array) -> None:
        with self._lock:
            for code in np.unique(codes[~self._filled[codes]]):
                multiplier = kernel.multipliers(np.array([code]), self._attributes)
                self._elements[code] = _element_codes(kernel.scaled(self._values, multiplier), self._attributes)
                self._filled[code] = True


_tables = lru_cache(maxsize=1)(_Tables)
_tables_lock = threading.Lock()


@lru_cache(maxsize=16)
def _cast_table(attributes: Attributes) -> Array:
    """The element code of every bfloat16, by its bits."""
    return kernel.element_codes(every_value("bfloat16").astype(np.float32), attributes)


@lru_cache(maxsize=16)
def _thresholds(attributes: Attributes) -> list[int]:
    """For each element code from 1 up, the bits of the least bfloat16 that is cast to it."""
    codes = _cast_table(attributes)[:_BFLOAT16_INF]
    return np.searchsorted(codes, np.arange(1, codes[-1] + 1)).tolist()


def _element_codes(values: Array, attributes: Attributes) -> Array:
    """`kernel.element_codes` of float32 `values`, which it overwrites.

    No format keeps more than 3 bits of the fraction. So a value rounds as its top 16 bits do, provided that the last
    of those is set whenever any lower bit is.
    """
    words = bits(values)
    words |= (words & 0xFFFF) + 0xFFFF  # the sum carries into bit 16 unless the low half is 0
    words >>= 16
    return _cast_table(attributes).take(words, mode="wrap")


# Ordinary bfloat16 blocks, by arithmetic on their bits


def _ordinary_bfloat16(words: Array, magnitudes: Array, codes: Array, attributes: Attributes) -> Array:
    """Overwrites `magnitudes`. To scale a bfloat16 is to subtract from its exponent field."""
    signs = (words.view(np.int16) < 0).view(np.uint8)  # first, while the input is still in the cache
    # Only a block of zeros has a lower code here, and it must not be scaled up into other values.
    exponents = np.maximum(codes, _LEAST_ORDINARY_CODE).astype(np.int16) - _BIAS
    scaled = magnitudes.view(np.int16)
    scaled -= exponents << _FRACTION_BITS
    if is_float4(attributes.dst):
        y, sign_bit = _float4_magnitudes(scaled, attributes), 0x08
    else:
        y, sign_bit = _float8_magnitudes(scaled, attributes), 0x80
    signs *= sign_bit
    y |= signs
    return y


def _float4_magnitudes(scaled: Array, attributes: Attributes) -> Array:
    """Count how many of the seven thresholds each value has reached."""
    y = np.zeros(scaled.shape, np.uint8)
    for threshold in _thresholds(attributes):
        y += (scaled >= threshold).view(np.uint8)
    return y


def _float8_magnitudes(scaled: Array, attributes: Attributes) -> Array:
    """Drop the fraction's low bits, with ties to even. The few results that are subnormal come from the table."""
    form, thresholds = FORMATS[attributes.dst], _thresholds(attributes)
    least_nonzero, largest_code = thresholds[0], len(thresholds)
    least_normal = (_BIAS + form.emin) << _FRACTION_BITS
    dropped_bits = _FRACTION_BITS - form.mantissa_bits
    just_under_half = 2 ** (dropped_bits - 1) - 1
    change_of_bias = least_normal - (1 << _FRACTION_BITS)  # FP8's least normal number has an exponent field of 1

    # Read as unsigned, what is below `least_nonzero` becomes huge, so one comparison tests both ends.
    work = scaled - least_nonzero
    subnormal = np.flatnonzero(bits(work) < least_normal - least_nonzero)

    np.right_shift(scaled, dropped_bits, out=work)
    work &= 1  # the last bit that is kept: adding it sends a tie to the even side
    work += scaled
    work += just_under_half - change_of_bias
    work >>= dropped_bits
    y = work.clip(np.int16(0), np.int16(largest_code), out=work).astype(np.uint8)
    y.reshape(-1)[subnormal] = _cast_table(attributes).take(scaled.take(subnormal))
    return y
