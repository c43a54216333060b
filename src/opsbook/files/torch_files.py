"""PyTorch's .pt files, weights only. The zip format is read without PyTorch, and none of its code is run."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES, is_integer, item_size, parse_dtype
from ..numerics.formats import Array
from ..text.errors import quoted
from ..text.spelling import parse_shape
from .keys import choose_entry, find_tensors
from .pickles import Placeholder, unpickle
from .scratch import copied
from .stored import Stored, member_bytes

MAX_PICKLE_BYTES = 16 * 2**20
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
# Functions whose first four arguments are a storage, an offset, a size and strides; and where each has its metadata.
# The NPU's has the device's format there instead, and its storage is row-major whatever that says.
_PLAIN = {"_rebuild_tensor": None, "_rebuild_tensor_v2": 6, "_rebuild_tensor_v3": 7, "_rebuild_npu_tensor": None}


class _Tensor(NamedTuple):
    storage: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    negative: bool
    conjugate: bool


def _torch_name(named: Any) -> str:
    """The last word of a name in torch or torch_npu; nothing for any other."""
    words = getattr(named, "name", "").split(".")
    return words[-1] if words[0] in ("torch", "torch_npu") else ""


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Placeholder) and _torch_name(value).startswith("_rebuild_")


def _tensor(built: Placeholder) -> _Tensor:
    function, args = _torch_name(built), built.args
    if function in ("_rebuild_parameter", "_rebuild_parameter_with_state"):
        return _tensor(args[0])
    if function in ("_rebuild_from_type", "_rebuild_from_type_v2"):  # a tensor with attributes
        return _tensor(args[0](*args[2]))
    if function == "_rebuild_device_tensor_from_cpu_tensor" and _tensor(args[0]).dtype == parse_dtype(args[1].name):
        return _tensor(args[0])
    if function not in _PLAIN:
        raise ValueError(f"it is built by {quoted(built.name)}; only plain tensors are read, so save a dense one")
    (_, kind, storage, *_), offset, size, strides = args[:4]
    dtype = parse_dtype(args[6].name if function.endswith("v3") else _STORAGES.get(_torch_name(kind), kind.name))
    at = _PLAIN[function]
    flags = {flag for flag, on in args[at].items() if on} if at and len(args) > at and args[at] else set()
    if unknown := flags - {"neg", "conj"}:
        raise ValueError(f"its tensor has the flag {quoted(unknown.pop())}, whose meaning is unknown")
    size, strides = (value.args[0] if _torch_name(value) == "Size" else value for value in (size, strides))
    layout = int(offset), parse_shape(tuple(size)), tuple(map(int, strides))
    return _Tensor(str(storage), dtype, *layout, "neg" in flags, "conj" in flags and dtype.startswith("complex"))


def _resolve_signs(data: Array, tensor: _Tensor, big_endian: bool) -> None:
    """Apply, in place, the negation and the conjugation that a view only noted."""
    parts = 2 if tensor.dtype.startswith("complex") else 1
    width = item_size(tensor.dtype) // parts
    words = data.view(f"{'>' if big_endian else '<'}u{width}").reshape(-1, parts)
    if is_integer(tensor.dtype):
        np.negative(words, out=words)
        return
    if tensor.dtype in ("bool", "float8_e8m0") or DTYPES[tensor.dtype].bits < 8:
        raise ValueError(f"it is a negative view of {tensor.dtype}, which has no meaning")
    for part, flipped in enumerate((tensor.negative, tensor.negative != tensor.conjugate)[:parts]):
        words[:, part] ^= words.dtype.type(flipped << (8 * width - 1))


def _stored(path: Path, archive: zipfile.ZipFile, top: str, built: Placeholder) -> Stored:
    try:
        tensor = _tensor(built)
    except (TypeError, LookupError, AttributeError, OverflowError):
        raise ValueError(f"its pickle is damaged: {quoted(built.name)} has the wrong arguments") from None
    member, width = archive.getinfo(f"{top}data/{tensor.storage}"), item_size(tensor.dtype)
    if len(tensor.strides) != len(tensor.shape) or min((tensor.offset, *tensor.strides)) < 0:
        raise ValueError(f"its strides, {quoted(tensor.strides)}, are impossible")
    count, steps = math.prod(tensor.shape), list(zip(tensor.shape, tensor.strides, strict=True))
    # A view saves its whole storage, of which only this stretch is needed.
    start, span = tensor.offset * width, (1 + sum((size - 1) * step for size, step in steps)) * width
    if count and start + span > member.file_size:
        raise ValueError(f"it is truncated: the tensor needs {start + span:,} bytes, but it has {member.file_size:,}")
    order = f"{top}byteorder"
    big_endian = order in archive.namelist() and archive.getinfo(order).file_size == len("big")

    def data(memory: float) -> Array:
        if not count:
            return np.empty(0, np.uint8)
        strides = [step * width * (size > 1) for size, step in steps]
        view: Array = np.ndarray(tensor.shape, f"V{width}", member_bytes(path, member, start, span, memory), 0, strides)
        signed = tensor.negative or tensor.conjugate
        view = view if view.flags.c_contiguous and not signed else copied(view, view.dtype, memory)
        flat = view.reshape(-1).view(np.uint8)
        if signed:
            _resolve_signs(flat, tensor, big_endian)
        return flat

    # A packed type's size counts bytes.
    packed = DTYPES[tensor.dtype].bits == 4
    shape = (*tensor.shape[:-1], 2 * math.prod(tensor.shape[-1:])) if packed else tensor.shape
    return Stored(count * width, data, tensor.dtype, shape, big_endian=big_endian, packed=packed)


def open_pt(path: Path, archive: zipfile.ZipFile, pickled: zipfile.ZipInfo, key: str | None) -> Stored:
    if pickled.file_size > MAX_PICKLE_BYTES:
        raise ValueError(f"its pickle takes {pickled.file_size:,} bytes, past the limit of {MAX_PICKLE_BYTES:,}")
    if not any(member.CRC for member in archive.infolist()):  # saved after set_crc32_options(False)
        for member in archive.infolist():
            member.CRC = None  # type: ignore[assignment]
    (saved, names), top = unpickle(archive.read(pickled)), pickled.filename.removesuffix("data.pkl")
    tensors = find_tensors(saved, _is_tensor)
    if names and not tensors:
        listed = ", ".join(map(quoted, names[:4]))
        raise ValueError(f"it holds no tensor, but asks for {listed}; only plain tensors are read, and no code is run")
    try:
        if isinstance(saved, dict) and _is_tensor(saved.get("ttk_raw_bytes")):  # TTK's form for a dtype PyTorch lacks
            stored = _stored(path, archive, top, saved["ttk_raw_bytes"])
            return replace(stored, dtype=None, shape=parse_shape(saved["ttk_shape"]), packed=None)
        return _stored(path, archive, top, choose_entry(tensors, key))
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
    tensor = choose_entry(find_tensors(saved, torch.is_tensor), key).detach().resolve_conj().resolve_neg()
    data = tensor.clone(memory_format=torch.contiguous_format).reshape(-1).view(torch.uint8).numpy()
    return Stored(data.size, lambda memory: data, parse_dtype(str(tensor.dtype)), tuple(tensor.shape))
