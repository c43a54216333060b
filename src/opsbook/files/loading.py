"""Tell what kind of file a path is, and read one tensor from it."""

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
from ..text.spelling import ShapeLike, parse_shape
from . import headers, torch_files
from .stored import NeedsKey, Stored, file_bytes, merge_dtypes, to_array


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with it."""
    try:
        yield
    except (ValueError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise (NeedsKey if isinstance(error, NeedsKey) else ValueError)(f"{path}: {error}") from None


def _open_zip(path: Path, total: int, key: str | None) -> Stored:
    if not zipfile.is_zipfile(path):
        raise ValueError(f"it is truncated or damaged: its {total:,} bytes do not end as a zip file does")
    with zipfile.ZipFile(path) as archive:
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


def read_tensor(path: Path, stored: Stored, dtype: Any, shape: ShapeLike | None) -> Array:
    name, dimensions = None if dtype is None else parse_dtype(dtype), None if shape is None else parse_shape(shape)
    with _naming(path):
        return to_array(stored, name, dimensions)


def load(
    path: str | os.PathLike[str], dtype: Any = None, shape: ShapeLike | None = None, *, key: str | None = None
) -> Array:
    """One tensor from a raw ``.bin``, ``.npy``, ``.npz``, ATB dump, safetensors or ``.pt`` file.

    Give the ``dtype``, ``shape`` or ``key`` that the file does not record: nothing is guessed, and bits are
    never converted. The result has an ml_dtypes type where NumPy has none. FP4 comes unpacked, and E1M2 as
    uint8 codes. Above 32 MiB the array is mapped from the file, and may be read-only.

    Raises ``ValueError`` for a file that is damaged or does not match, and ``OSError`` for one that cannot be
    opened.
    """
    path = Path(path)
    return read_tensor(path, open_tensor(path, key), dtype, shape)
