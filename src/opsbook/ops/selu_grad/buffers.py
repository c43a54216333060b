"""What the host budgets for a tile of SeluGrad, and what the kernel asks for."""

from ...hardware.buffers import Buffer
from ...hardware.dtypes import item_size
from ...hardware.integers import round_down

BUDGET_BYTES = {"float32": 29, "float16": 34, "bfloat16": 34, "int32": 44, "int8": 35, "uint8": 37}
RESERVED_BYTES = 8192
ALIGN = 32  # meant as bytes, applied to element counts

# Scratch buffers of 2-byte and of 4-byte elements, and bit masks.
_SCRATCH = {
    "before": {
        "float32": (0, 3, 2),
        "float16": (0, 6, 1),
        "bfloat16": (0, 6, 1),
        "int32": (3, 6, 1),
        "int8": (2, 6, 1),
        "uint8": (3, 6, 1),
    },
    "after": {
        "float32": (0, 3, 2),
        "float16": (3, 0, 2),
        "bfloat16": (3, 0, 2),
        "int32": (0, 6, 1),
        "int8": (6, 0, 1),
        "uint8": (6, 0, 1),
    },
}


def capacity_of(ub_size: int, dtype: str) -> int:
    """Elements that the host's byte budget allows."""
    return (ub_size - RESERVED_BYTES) // BUDGET_BYTES[dtype]


def flat_tile(capacity: int) -> int:
    return max(ALIGN, round_down(capacity, ALIGN))


def kernel_buffers(elements: int, dtype: str, revision: str) -> tuple[Buffer, ...]:
    short, wide, masks = _SCRATCH[revision][dtype]
    queue = item_size(dtype) * elements
    buffers = [Buffer("gradients", queue), Buffer("outputs", queue), Buffer("y", queue)]
    if short:
        buffers.append(Buffer("16-bit scratch", 2 * elements, copies=short))
    if wide:
        buffers.append(Buffer("32-bit scratch", 4 * elements, copies=wide))
    return (*buffers, Buffer("mask", elements // 8 + 32, copies=masks))
