"""Room for a converted copy of a tensor: in memory up to `memory` bytes, else in a mapped temporary file."""

import math
import os
import shutil
import tempfile
from typing import IO, Any

import numpy as np

from ..numerics.formats import Array, unpack_nibbles
from ..numerics.pieces import pieces
from ..text.spelling import Shape

IN_MEMORY_BYTES = 32 * 2**20
MAX_BYTES = 256 * 2**30


def require_room(folder: str | os.PathLike[str], size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"this needs {size:,} bytes, past the limit of {MAX_BYTES // 2**30} GiB")
    if size > (free := shutil.disk_usage(folder).free):
        raise ValueError(f"this needs {size:,} bytes in {folder}, where {free:,} are free")


def map_for_writing(file: IO[bytes], shape: Shape, dtype: np.dtype[Any]) -> Array:
    """An array that lies in `file`, from its current position on."""
    offset, size = file.tell(), math.prod(shape) * dtype.itemsize
    file.flush()
    if not size:
        return np.empty(shape, dtype)
    if hasattr(os, "posix_fallocate"):  # a full disk is then an error here, and not a crash later
        os.posix_fallocate(file.fileno(), offset, size)
    return np.asarray(np.memmap(file, np.uint8, "r+", offset, (size,))).view(dtype).reshape(shape)


def scratch(shape: Shape, dtype: np.dtype[Any], memory: float = IN_MEMORY_BYTES) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if size <= memory:
        return np.empty(shape, dtype)
    require_room(tempfile.gettempdir(), size)
    with tempfile.TemporaryFile() as file:
        return map_for_writing(file, shape, dtype)


def copied(array: Array, dtype: np.dtype[Any], memory: float = IN_MEMORY_BYTES) -> Array:
    """A row-major copy, converted to `dtype`."""
    copy = scratch(array.shape, dtype, memory)
    copy[...] = array
    return copy


def unpacked(data: Array, shape: Shape, memory: float = IN_MEMORY_BYTES) -> Array:
    """Four-bit codes, one to a byte. Rows are not padded, so only an odd total has a spare nibble."""
    flat = (data if data.flags.c_contiguous else copied(data, data.dtype, memory)).reshape(-1)
    codes = scratch((2 * flat.size,), np.dtype(np.uint8), memory)
    for (part,) in pieces(flat.shape):
        codes[2 * part.start : 2 * part.stop] = unpack_nibbles(flat[part])
    return codes[: math.prod(shape)].reshape(shape)
