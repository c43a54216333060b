"""A tensor as it lies in a file, and how its bytes become an array."""

import math
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..hardware.dtypes import DTYPES, is_integer, item_size
from ..numerics.formats import Array, numpy_dtype
from ..text.spelling import Shape
from .scratch import copied, scratch, unpacked

BIT_PATTERNS = ("uint8", "uint16", "int16")


@dataclass(frozen=True)
class Stored:
    """What a file says about one tensor. No data is read until `data` is called."""

    size: int  # bytes that are really there
    data: Callable[[float], Array]  # takes the most bytes to hold in memory; more are mapped
    dtype: str | None = None
    shape: Shape | None = None
    item_size: int | None = None  # where the file knows that much of an unknown dtype
    big_endian: bool = False
    fortran: bool = False
    packed: bool | None = None  # for four-bit types; None leaves it to the size


def file_bytes(path: Path, offset: int, size: int, memory: float) -> Array:
    """A stretch of more than `memory` bytes is mapped, read-only; a smaller one is read."""
    if size > memory:
        return np.asarray(np.memmap(path, np.uint8, "r", offset, (size,)))
    return np.fromfile(path, np.uint8, size, offset=offset)


def member_bytes(path: Path, member: zipfile.ZipInfo, offset: int, size: int, memory: float) -> Array:
    """The same for a stretch of a zip file's member. All of the member is read through, to check its CRC."""
    mapped = member.compress_type == zipfile.ZIP_STORED and size > memory
    data = scratch((0 if mapped else size,), np.dtype(np.uint8), memory)
    done = 0
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        while chunk := stream.read(2**20):
            wanted = np.frombuffer(chunk, np.uint8)[max(0, offset - done) : max(0, offset + data.size - done)]
            at = max(0, done - offset)
            data[at : at + wanted.size] = wanted
            done += len(chunk)
    if done != member.file_size:
        raise ValueError(f"{member.filename} should hold {member.file_size:,} bytes, but ends after {done:,}")
    if not mapped:
        return data
    name_and_extra = np.fromfile(path, "<u2", 2, offset=member.header_offset + 26)
    return file_bytes(path, member.header_offset + 30 + int(name_and_extra.sum()) + offset, size, memory)


def merge_dtypes(stored: Stored, stated: str | None) -> str | None:
    """The dtype that the bytes are to be read as. Bits are viewed, never converted."""
    if stated is None or stated == stored.dtype:
        return stored.dtype
    width = stored.item_size if stored.dtype is None else item_size(stored.dtype)
    if (
        stored.dtype
        and not (stored.dtype in BIT_PATTERNS and not is_integer(stated))
        and stated not in BIT_PATTERNS[:2]
    ):
        raise ValueError(f"it holds {stored.dtype}, not {stated}")
    if width and width != item_size(stated):
        raise ValueError(f"its elements are {width} bytes wide, and {stated} is {item_size(stated)}")
    return stated


def _merge_shapes(stored: Stored, stated: Shape | None, dtype: str) -> Shape:
    if stated is None:
        if stored.shape is None:
            raise ValueError(f"it does not record its shape: give one that fits its {stored.size:,} bytes of {dtype}")
        return stored.shape
    own = stored.shape
    halved = DTYPES[dtype].bits == 4 and stated and own == (*stated[:-1], stated[-1] // 2)
    if own is not None and own != stated and ((len(own) != 1 and not halved) or stored.fortran):
        wanted = math.prod(stated) * item_size(dtype)
        raise ValueError(f"its shape is {list(own)} ({stored.size:,} bytes), not {list(stated)} ({wanted:,} bytes)")
    return stated


def to_array(stored: Stored, dtype: str | None, shape: Shape | None, memory: float) -> Array:
    name = merge_dtypes(stored, dtype)
    if name is None:
        hint = {1: ", such as float8_e4m3fn", 2: ", such as bfloat16"}.get(stored.item_size or 0, "")
        missing = "dtype or shape: give both" if stored.shape is None and shape is None else "dtype: give one"
        raise ValueError(f"it does not record its {missing}{hint}")
    # A header that says how many elements there are has counted a packed file's bytes, if a shape is given.
    may_be_packed = DTYPES[name].bits == 4 and (stored.packed is not False or shape not in (None, stored.shape))
    shape = _merge_shapes(stored, shape, name)
    count, target = math.prod(shape), numpy_dtype(name)
    plain, packed = count * target.itemsize, (count + 1) // 2
    if may_be_packed and stored.size == packed:
        return unpacked(stored.data(memory), shape, memory).view(target)
    if stored.size != plain or stored.packed:
        needed = f"{packed if stored.packed else plain:,} bytes"
        needed += f" ({packed:,} if packed)" if may_be_packed and not stored.packed else ""
        raise ValueError(f"{name} of shape {list(shape)} needs {needed}, but it holds {stored.size:,}")
    data = stored.data(memory)
    if DTYPES[name].bits == 4 and count and data.max() > 15:
        raise ValueError(f"a byte above 15 is no {name} code; if the data is packed, give its shape in elements")
    if stored.big_endian:
        width = target.itemsize // (2 if target.kind == "c" else 1)
        data = copied(data.view(f">u{width}"), np.dtype(f"=u{width}"), memory)
    return data.view(target).reshape(shape, order="F" if stored.fortran else "C")
