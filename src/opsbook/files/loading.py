"""Tell what kind of file a path is, and read one tensor from it."""

import errno
import math
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..numerics.formats import Array
from ..text.display import counted
from ..text.spelling import ShapeLike, parse_shape
from . import headers, torch_files
from .keys import NeedsKey
from .scratch import IN_MEMORY_BYTES
from .stored import Stored, file_bytes, merge_dtypes, to_array

LOAD_MEMORY = 2**30  # the most bytes that `load` reads into memory; a command maps far smaller tensors


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError) as error:
        raise ValueError(f"{path}: it is truncated or damaged: {str(error) or 'it ends too soon'}") from None
    except OSError as error:
        if error.filename:
            raise
        if error.errno in (None, errno.EINVAL):  # a seek to where a damaged zip points, or a decompressor's complaint
            raise ValueError(f"{path}: it is truncated or damaged: its parts are not where it says") from None
        raise OSError(error.errno, error.strerror, str(path)) from None
    except (ValueError, NotImplementedError, RuntimeError) as error:
        raise (NeedsKey if isinstance(error, NeedsKey) else ValueError)(f"{path}: {error}") from None


def _open_zip(path: Path, total: int, key: str | None) -> Stored:
    if not zipfile.is_zipfile(path):
        raise ValueError(f"it is truncated or damaged: its {total:,} bytes do not end as a zip file does")
    with zipfile.ZipFile(path) as archive:
        # zipfile reckons offsets back from the end, so a gap puts the first member before the start.
        if (missing := -min((info.header_offset for info in archive.infolist()), default=0)) > 0:
            raise ValueError(f"it is truncated or damaged: {counted(missing, 'byte')} of the zip file went missing")
        pickled = next((info for info in archive.infolist() if info.filename.endswith("/data.pkl")), None)
        return torch_files.open_pt(path, archive, pickled, key) if pickled else headers.open_npz(path, archive, key)


def _open(path: Path, key: str | None) -> Stored:
    status, suffix = path.stat(), path.suffix.lower()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a regular file")
    total = status.st_size
    with path.open("rb") as stream:
        start = stream.read(256)
    if start.startswith(b"PK\x03\x04") or suffix == ".npz":
        return _open_zip(path, total, key)
    if suffix in (".pt", ".pth") and not start.startswith(headers.NPY_MAGIC):
        if not start.startswith(b"\x80"):
            raise ValueError(f"its {total:,} bytes do not start as a PyTorch file does")
        return torch_files.open_legacy_pt(path, key)
    if suffix == ".safetensors":
        return headers.open_safetensors(path, total, key)
    if key is not None:
        raise ValueError("it holds one tensor, and has no keys")
    if start.startswith(headers.NPY_MAGIC) or suffix == ".npy":
        return headers.open_npy(path, total)
    if headers.ATB_START.match(start):
        return headers.open_atb(path, total)
    return Stored(total, partial(file_bytes, path, 0, total))


def open_tensor(path: Path, key: str | None) -> Stored:
    """What the file and its name say about a tensor."""
    with _naming(path):
        dtype, shape = headers.from_name(path)
        stored = _open(path, key)
        return replace(stored, dtype=merge_dtypes(stored, dtype), shape=shape if stored.shape is None else stored.shape)


def read_tensor(
    path: Path, stored: Stored, dtype: Any, shape: ShapeLike | None, memory: float = IN_MEMORY_BYTES
) -> Array:
    name, dimensions = None if dtype is None else parse_dtype(dtype), None if shape is None else parse_shape(shape)
    with _naming(path):
        return to_array(stored, name, dimensions, memory)


def load(
    path: str | os.PathLike[str],
    dtype: Any = None,
    shape: ShapeLike | None = None,
    *,
    key: str | None = None,
    mmap: bool | None = None,
) -> Array:
    """One tensor from a raw ``.bin``, ``.npy``, ``.npz``, ATB dump, safetensors or ``.pt`` file.

    Give the ``dtype``, ``shape`` or ``key`` that the file does not record: nothing is guessed, and bits are
    never converted. The result has an ml_dtypes type where NumPy has none. FP4 comes unpacked, and E1M2 as
    uint8 codes.

    Up to 1 GiB, the tensor is read into memory. A larger one is mapped from the file, and may be read-only;
    ``mmap=True`` maps any tensor, and ``mmap=False`` none. **Do not write to a file while it is mapped**: the array
    changes with it, reading the array can kill the process, and saving the array over its own file destroys both.

    Raises ``ValueError`` for a file that is damaged or does not match, and ``OSError`` for one that cannot be
    opened.
    """
    path = Path(path)
    memory = LOAD_MEMORY if mmap is None else 0 if mmap else math.inf
    return read_tensor(path, open_tensor(path, key), dtype, shape, memory)
