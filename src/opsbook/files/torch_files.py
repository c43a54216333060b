"""PyTorch's .pt files, weights only. The zip format is read without PyTorch, and none of its code is run."""

import io
import math
import pickle
import pickletools
import zipfile
from collections import OrderedDict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES, item_size, parse_dtype
from ..numerics.formats import Array
from ..text.errors import quoted
from ..text.spelling import parse_shape
from .scratch import copied
from .stored import Stored, choose_key, member_bytes

MAX_PICKLE_BYTES = 16 * 2**20
MAX_ENTRIES = 10**6
_STORAGES = {
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "DoubleStorage": "float64",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "ShortStorage": "int16",
    "IntStorage": "int32",
    "LongStorage": "int64",
    "BoolStorage": "bool",
    "ComplexFloatStorage": "complex64",
    "ComplexDoubleStorage": "complex128",
    "UntypedStorage": "uint8",
}


class _Tensor(NamedTuple):
    storage: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


def _rebuild(typed: bool, storage: Any, offset: int, size: Any, stride: Any, *rest: Any) -> _Tensor:
    dtype = parse_dtype(rest[2] if typed else storage[1])
    return _Tensor(str(storage[2]), dtype, int(offset), parse_shape(tuple(size)), tuple(map(int, stride)))


class _Unpickler(pickle.Unpickler):
    """Every name that it knows becomes a string, or a function that only records its arguments."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return lambda *items: OrderedDict(*items)
        if module == "torch._utils" and name in ("_rebuild_tensor_v2", "_rebuild_tensor_v3"):
            return partial(_rebuild, name.endswith("3"))
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *rest: tensor
        if module in ("torch", "torch.storage") and name in _STORAGES:
            return _STORAGES[name]
        if module == "torch" and name.startswith(("float", "bfloat", "int", "uint", "bool", "complex")):
            return name
        raise ValueError(
            f"it asks for {quoted(f'{module}.{name}')}; only plain tensors are read, since a pickle can run code"
        )

    def persistent_load(self, pid: Any) -> Any:
        return pid


def _unpickle(data: bytes) -> Any:
    try:
        for opcode, argument, _ in pickletools.genops(data):
            # The unpickler would allocate a table as long as any index that it is given.
            if opcode.name.endswith("PUT") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("impossible memo index")
        return _Unpickler(io.BytesIO(data)).load()
    except ValueError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"its pickle is damaged ({quoted(str(error))})") from None


def _named(saved: Any, is_tensor: Any) -> dict[str, Any]:
    """The tensors in nested dicts, lists and tuples, by dotted path."""
    found, pending = {}, [("", saved)]
    for visited, (name, value) in enumerate(pending):
        if visited > MAX_ENTRIES or len(pending) > MAX_ENTRIES or len(name) > 1000:
            raise ValueError("its containers are too many, or too deeply nested")
        if is_tensor(value):
            found[name] = value
        elif isinstance(value, dict | list | tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [(f"{name}.{part}" if name else str(part), item) for part, item in items]
    return found


def _stored(path: Path, archive: zipfile.ZipFile, top: str, tensor: _Tensor) -> Stored:
    member, width = archive.getinfo(f"{top}data/{tensor.storage}"), item_size(tensor.dtype)
    if len(tensor.strides) != len(tensor.shape) or min((tensor.offset, *tensor.strides)) < 0:
        raise ValueError(f"its strides, {quoted(tensor.strides)}, are impossible")
    count = math.prod(tensor.shape)
    last = tensor.offset + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.strides, strict=True))
    if count and (last + 1) * width > member.file_size:
        raise ValueError(
            f"it is truncated: the tensor needs {(last + 1) * width:,} bytes, but it has {member.file_size:,}"
        )

    def data() -> Array:
        if not count:
            return np.empty(0, np.uint8)
        strides = [step * width * (size > 1) for size, step in zip(tensor.shape, tensor.strides, strict=True)]
        view: Array = np.ndarray(tensor.shape, f"V{width}", member_bytes(path, member), tensor.offset * width, strides)
        return (view if view.flags.c_contiguous else copied(view, view.dtype)).reshape(-1).view(np.uint8)

    order = f"{top}byteorder"
    big_endian = order in archive.namelist() and archive.getinfo(order).file_size == len("big")
    # A packed type's size counts bytes.
    packed = DTYPES[tensor.dtype].bits == 4
    shape = (*tensor.shape[:-1], 2 * math.prod(tensor.shape[-1:])) if packed else tensor.shape
    return Stored(count * width, data, tensor.dtype, shape, big_endian=big_endian, packed=packed)


def open_pt(path: Path, archive: zipfile.ZipFile, pickled: zipfile.ZipInfo, key: str | None) -> Stored:
    if pickled.file_size > MAX_PICKLE_BYTES:
        raise ValueError(f"its pickle takes {pickled.file_size:,} bytes, past the limit of {MAX_PICKLE_BYTES:,}")
    saved, top = _unpickle(archive.read(pickled)), pickled.filename.removesuffix("data.pkl")
    tensors = _named(saved, lambda value: isinstance(value, _Tensor))
    try:
        if "ttk_raw_bytes" in tensors:  # TTK's form for a dtype that PyTorch lacks
            stored = _stored(path, archive, top, tensors["ttk_raw_bytes"])
            return replace(stored, dtype=None, shape=parse_shape(saved["ttk_shape"]), packed=None)
        return _stored(path, archive, top, tensors[choose_key(tensors, key)])
    except KeyError as missing:
        raise ValueError(f"a part of it is missing: {missing}") from None


def open_legacy_pt(path: Path, key: str | None) -> Stored:
    """The format from before PyTorch 1.6, which only PyTorch reads."""
    try:
        import torch
    except ImportError:
        raise ValueError(
            "it is not in PyTorch's zip format; reading the older format needs PyTorch (pip install torch)"
        ) from None
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"PyTorch cannot read it as weights only ({quoted(str(error))})") from None
    tensors = _named(saved, torch.is_tensor)
    tensor = tensors[choose_key(tensors, key)].detach().contiguous()
    data = tensor.reshape(-1).view(torch.uint8).numpy()
    return Stored(data.size, lambda: data, parse_dtype(str(tensor.dtype)), tuple(tensor.shape))
