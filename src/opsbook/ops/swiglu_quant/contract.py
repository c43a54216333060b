"""What SwigluQuant accepts. It belongs to ATB, the Ascend Transformer Boost, which makes these checks."""

import struct
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import ATLAS_A2, REGBASE, Chip, parse_chip
from ...hardware.dtypes import require_dtype
from ...text.errors import Rejected, quoted
from ...text.spelling import Shape, ShapeLike, parse_shape

DTYPES = ("float16", "bfloat16")
MAX_TENSOR_BYTES = 256 * 2**30
MAX_LAST_DIMENSION_950 = 10145  # ATB's own check, made before it calls ops-nn's host there
BAD_DIMENSION = "ERROR_INVALID_TENSOR_DIM"


def _check_quant_type(quant_type: int) -> None:
    if quant_type != 0:
        raise Rejected(f"quant_type must be 0 (per token), not {quoted(quant_type)}", "ERROR_INVALID_PARAM")


@dataclass(frozen=True, kw_only=True)
class Param:
    """ATB's ``SwigluQuantParam``: ``quant_type`` must be 0 (per token), and ``reserved`` 8 zero bytes.

    ``bytes(param)`` is the struct as it lies in memory.
    """

    quant_type: int = 0
    reserved: bytes = bytes(8)

    def __post_init__(self) -> None:
        _check_quant_type(self.quant_type)
        if list(self.reserved) != [0] * 8:
            raise Rejected(f"reserved must be 8 zero bytes, not {quoted(self.reserved)}", "ERROR_INVALID_PARAM")

    def __bytes__(self) -> bytes:
        return struct.pack("<i8B", self.quant_type, *self.reserved)


def check_call(shape: ShapeLike, dtype: Any, quant_type: int, chip: str) -> tuple[Shape, str, Chip]:
    found, shape = parse_chip(chip), parse_shape(shape)
    _check_quant_type(quant_type)
    if found.arch not in (ATLAS_A2, REGBASE):
        raise Rejected(f"SwigluQuant needs a 910B, 910_93 or 950, not a {found.name}", "ERROR_INVALID_PARAM")
    dtype = require_dtype("x's dtype", dtype, DTYPES, "ERROR_INVALID_TENSOR_INI_MATCH")
    if len(shape) != 2:
        raise Rejected(f"x must have rank 2, not {len(shape)}", "ERROR_INVALID_TENSOR_DIM_NUM")
    if 0 in shape:
        raise Rejected(f"x must not be empty, but its shape is {list(shape)}", BAD_DIMENSION)
    if shape[1] % 2:
        raise Rejected(f"x's last dimension must be even, not {shape[1]}", BAD_DIMENSION)
    if 2 * shape[0] * shape[1] > MAX_TENSOR_BYTES:
        raise Rejected(f"x may take at most 256 GiB, but its shape is {list(shape)}", "ERROR_INVALID_TENSOR_SIZE")
    if found.arch == REGBASE and shape[1] > MAX_LAST_DIMENSION_950:
        message = f"on the 950, x's last dimension may be at most {MAX_LAST_DIMENSION_950 - 1}, not {shape[1]}"
        raise Rejected(message, BAD_DIMENSION)
    return shape, dtype, found
