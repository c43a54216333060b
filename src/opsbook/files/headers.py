"""Files that describe themselves in a header or a name: .npy, .npz, ATB dumps, safetensors and TTK's data."""

import ast
import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from ..hardware.dtypes import BY_CODE, parse_dtype
from ..numerics.formats import Array
from ..text.errors import Rejected, quoted
from ..text.spelling import Shape, parse_shape
from .keys import choose_key
from .stored import Stored, file_bytes, member_bytes

NPY_MAGIC = b"\x93NUMPY"
ATB_START = re.compile(rb"(\$Version|\$Object\.\w+|format|dtype|dims)=[ -~]*\r?\n")
MAX_NPY_HEADER = 2**16
MAX_ATB_HEADER = 2**14
MAX_SAFETENSORS_HEADER = 100 * 2**20

_ROW_MAJOR_FORMATS = {"-1", "0", "1", "2", "27", "30"}  # undefined, NCHW, NHWC, ND, NDHWC, NCDHW
_SAFETENSORS_DTYPES = {"F8_E4M3": "float8_e4m3fn", "F4": "float4_e2m1"}
_TTK_NAME = re.compile(r"(?:input|scalar|golden|output)_\d+_(\w+?)(?:__shape_(scalar|\d+(?:x\d+)*))?")


def from_name(path: Path) -> tuple[str | None, Shape | None]:
    """The dtype and shape in a name such as golden_0_bfloat16__shape_2x8x128.bin."""
    match = _TTK_NAME.fullmatch(path.stem)
    if match and match[1] == "none":
        raise ValueError("this is TTK's marker of an absent optional input, not a tensor")
    if match:
        with suppress(Rejected):  # then the name only looks like TTK's
            return parse_dtype(match[1]), parse_shape(match[2].replace("x", ", ")) if match[2] else None
    return None, None


def _read_exactly(stream: IO[bytes], size: int, total: int) -> bytes:
    end = stream.tell() + size
    if end > total:
        raise ValueError(f"it is truncated: its header needs {end:,} bytes, but it holds {total:,}")
    return stream.read(size)


def _npy(stream: IO[bytes], total: int, read: Callable[[int, int, float], Array]) -> Stored:
    """NumPy's own reader refuses float8_e5m2's header, and loses a bfloat16's byte order."""
    start = _read_exactly(stream, 8, total)
    if not start.startswith(NPY_MAGIC):
        raise ValueError("it does not start as an .npy file does; if it is raw data, name it .bin")
    length = int.from_bytes(_read_exactly(stream, 2 if start[6] == 1 else 4, total), "little")
    if length > MAX_NPY_HEADER:
        raise ValueError(f"its header claims {length:,} bytes, past the limit of {MAX_NPY_HEADER:,}")
    text = _read_exactly(stream, length, total).decode("latin-1")
    try:
        header = ast.literal_eval(text.strip())
        descr, fortran, shape = header["descr"], bool(header["fortran_order"]), parse_shape(tuple(header["shape"]))
    except (SyntaxError, ValueError, TypeError, KeyError, MemoryError, RecursionError):
        raise ValueError(f"its .npy header is damaged: {quoted(text.strip())}") from None
    match = re.fullmatch(r"([<>|=]?)(V[1248]|f[1248]|[iu][1248]|b1|c8|c16)", str(descr))
    if not match:
        raise ValueError(f"it holds {quoted(descr)}, which is not a numeric tensor")
    order, code = match.groups()
    dtype = None if code[0] == "V" else "float8_e5m2" if code == "f1" else np.dtype(code).name
    size = total - stream.tell()
    return Stored(size, partial(read, stream.tell(), size), dtype, shape, int(code[1:]), order == ">", fortran, False)


def open_npy(path: Path, total: int) -> Stored:
    with path.open("rb") as stream:
        return _npy(stream, total, partial(file_bytes, path))


def open_npz(path: Path, archive: zipfile.ZipFile, key: str | None) -> Stored:
    keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    member = archive.getinfo(f"{choose_key(keys, key)}.npy")
    with archive.open(member) as stream:
        return _npy(stream, member.file_size, partial(member_bytes, path, member))


def open_atb(path: Path, total: int) -> Stored:
    with path.open("rb") as stream:
        head = stream.read(MAX_ATB_HEADER)
    end = re.search(rb"\n\$End=1\r?\n", head)
    if not end:
        raise ValueError(f"its ATB header has no $End line in the first {len(head):,} bytes; it may be truncated")
    header = dict(line.partition("=")[::2] for line in head[: end.start()].decode("latin-1").splitlines())
    if "data" in header and total == end.end():
        raise ValueError(f"this ATB dump is a header only; its values are in the dump {quoted(header['data'])}")
    if header.get("format", "2") not in _ROW_MAJOR_FORMATS:
        raise ValueError(
            f"its format is {quoted(header['format'])}, which is tiled (29 is FRACTAL_NZ); convert it to ND"
        )
    code = header.get("dtype", "")
    if not code.isdecimal() or int(code) not in BY_CODE or "dims" not in header:
        raise ValueError(f"its ATB header needs dims and a known dtype code, and has dtype {quoted(code)}")
    size = total - end.end()
    shape = parse_shape(header["dims"] or "scalar")
    return Stored(size, partial(file_bytes, path, end.end(), size), BY_CODE[int(code)], shape)


def open_safetensors(path: Path, total: int, key: str | None) -> Stored:
    with path.open("rb") as stream:
        length = int.from_bytes(_read_exactly(stream, 8, total), "little")
        if length > MAX_SAFETENSORS_HEADER:
            raise ValueError(f"its header claims {length:,} bytes, past the limit; the file holds {total:,}")
        text = _read_exactly(stream, length, total)
    try:
        entries = {name: dict(entry) for name, entry in json.loads(text).items() if name != "__metadata__"}
        layouts = {
            name: (
                str(entry["dtype"]),
                tuple(entry["shape"]),
                int(entry["data_offsets"][0]),
                int(entry["data_offsets"][1]),
            )
            for name, entry in entries.items()
        }
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise ValueError("its safetensors header is damaged") from None
    spelling, shape, begin, end = layouts[choose_key(layouts, key)]
    if not 0 <= begin <= end:
        raise ValueError(f"its data offsets, {begin} and {end}, are impossible")
    if 8 + length + end > total:
        held = max(0, total - 8 - length - begin)
        raise ValueError(
            f"it is truncated: the tensor needs {end - begin:,} bytes and {held:,} are there "
            f"(the file needs {8 + length + end:,}, but holds {total:,})"
        )
    dtype = parse_dtype(_SAFETENSORS_DTYPES.get(spelling, spelling))
    data = partial(file_bytes, path, 8 + length + begin, end - begin)
    return Stored(end - begin, data, dtype, parse_shape(shape), packed=spelling == "F4")
