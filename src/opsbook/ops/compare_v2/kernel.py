"""What the routine computes, by five methods on the 910B and one on the 950. Addressing faults are in `defects`."""

import numpy as np

from ...numerics.formats import Array
from .contract import method_of
from .definition import RELATIONS


def compare_instruction(a: Array, b: Array, mode: str) -> Array:
    """One bit an element, lowest first. On the 910B, NE with a NaN is 0."""
    bits = (a < b) | (b < a) if mode == "NE" else RELATIONS[mode](a, b)
    return np.packbits(bits, bitorder="little")


def mask_to_bytes(mask: Array, count: int) -> Array:
    """Select picks a float16 1.0 or 0.0 for each bit, and a cast makes it a byte."""
    bits = np.unpackbits(mask, count=count, bitorder="little")
    return np.where(bits, np.float16(1), np.float16(0)).astype(np.uint8)


def native(a: Array, b: Array, mode: str) -> Array:
    return mask_to_bytes(compare_instruction(a, b, mode), a.size)


def nan_repair(a: Array, b: Array, mode: str) -> Array:
    """Only a NaN is not equal to itself."""
    either_is_nan = ~compare_instruction(a, a, "EQ") | ~compare_instruction(b, b, "EQ")
    return mask_to_bytes(compare_instruction(a, b, "NE") | either_is_nan, a.size)


def subtract(a: Array, b: Array, mode: str) -> Array:
    """int32 has no ordering instruction. Both the subtraction and the +-1 wrap."""
    d = a - b
    if mode == "NE":
        answer = d.clip(-1, 1) ** 2
    elif mode in ("GT", "GE"):
        answer = (d + 1 if mode == "GE" else d).clip(0, 1)
    else:
        answer = (d - 1 if mode == "LE" else d).clip(-1, 0) ** 2
    # On the device by way of int16 and float16, which hold 0 and 1 exactly.
    return answer.astype(np.uint8)


def word_difference(a: Array, b: Array, mode: str) -> Array:
    """Subtract the 32-bit words with no borrow. Rounding never takes a non-zero int64 to zero."""
    difference = (a.view(np.int32) - b.view(np.int32)).view(np.int64).astype(np.float32)
    return native(difference, np.zeros_like(difference), mode)


def vote(a: Array, b: Array, mode: str) -> Array:
    """Four fields vote on the order, and each outweighs all that follow it."""

    def field(shift: int, width: int) -> Array:
        mask = (1 << width) - 1
        return np.sign(((a >> shift) & mask).astype(np.int32) - ((b >> shift) & mask).astype(np.int32))

    score = -8 * field(63, 1) + 4 * field(32, 31) + 2 * field(31, 1) + field(0, 31)
    # Upstream tells GT from the rest and no more, so LE gets GE's answer.
    return (score.clip(0, 1) if mode == "GT" else score.clip(-1, 0) + 1).astype(np.uint8)


METHODS = {method.__name__: method for method in (native, nan_repair, subtract, word_difference, vote)}


def register(a: Array, b: Array, mode: str) -> Array:
    """The 950 compares every type, and selects a byte 1 or 0. Nothing is subtracted."""
    relation = RELATIONS[mode]
    if a.itemsize < 8:
        return relation(a, b).view(np.uint8)
    high_a, high_b = a >> 32, b >> 32  # signed for int64
    low = relation(a.astype(np.uint32), b.astype(np.uint32))
    return np.where(high_a == high_b, low, relation(high_a, high_b)).view(np.uint8)


def compare(a: Array, b: Array, mode: str) -> Array:
    return METHODS[method_of(a.dtype.name, mode)](a.ravel(), b.ravel(), mode).reshape(a.shape)
