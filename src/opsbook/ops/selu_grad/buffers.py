"""What the host budgets for a tile of SeluGrad, and what the kernel asks for."""

from typing import NamedTuple

from ...hardware.buffers import Buffer
from ...hardware.dtypes import item_size
from ...hardware.integers import round_down

# What upstream's host charges for each element of a tile. The fix left that alone, though the kernel now needs less.
BUDGET_BYTES = {"float32": 29, "float16": 34, "bfloat16": 34, "int32": 44, "int8": 35, "uint8": 37}
RESERVED_BYTES = 8192  # set aside for the Select instruction
ALIGN = 32  # meant as bytes, applied to element counts


class Scratch(NamedTuple):
    """How many buffers the kernel has besides its three queues."""

    of_16_bits: int = 0
    of_32_bits: int = 0
    masks: int = 1  # of one bit an element


_SCRATCH = {
    "before": {
        "float32": Scratch(of_32_bits=3, masks=2),
        "float16": Scratch(of_32_bits=6),
        "bfloat16": Scratch(of_32_bits=6),
        "int32": Scratch(of_16_bits=3, of_32_bits=6),
        "int8": Scratch(of_16_bits=2, of_32_bits=6),
        "uint8": Scratch(of_16_bits=3, of_32_bits=6),
    },
    "after": {
        "float32": Scratch(of_32_bits=3, masks=2),
        "float16": Scratch(of_16_bits=3, masks=2),
        "bfloat16": Scratch(of_16_bits=3, masks=2),
        "int32": Scratch(of_32_bits=6),
        "int8": Scratch(of_16_bits=6),
        "uint8": Scratch(of_16_bits=6),
    },
}


def capacity_of(ub_size: int, dtype: str) -> int:
    """Elements that the host's byte budget allows."""
    return (ub_size - RESERVED_BYTES) // BUDGET_BYTES[dtype]


def flat_tile(capacity: int) -> int:
    """The host's tile for inputs of one shape. It is never below 32 elements, whatever the budget says."""
    return max(ALIGN, round_down(capacity, ALIGN))


def row_piece(capacity: int) -> int:
    """The host's tile when it broadcasts, for a row that is longer than `capacity`."""
    return max(1, round_down(capacity, ALIGN))


def kernel_buffers(elements: int, dtype: str, revision: str) -> tuple[Buffer, ...]:
    scratch = _SCRATCH[revision][dtype]
    queue = item_size(dtype) * elements
    buffers = [Buffer("gradients", queue), Buffer("outputs", queue), Buffer("y", queue)]
    if scratch.of_16_bits:
        buffers.append(Buffer("16-bit scratch", 2 * elements, copies=scratch.of_16_bits))
    if scratch.of_32_bits:
        buffers.append(Buffer("32-bit scratch", 4 * elements, copies=scratch.of_32_bits))
    buffers.append(Buffer("mask", elements // 8 + 32, copies=scratch.masks))
    return tuple(buffers)
