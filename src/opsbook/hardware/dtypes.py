"""Dtype names: one name for each type, and the other spellings of it."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..text.errors import Rejected, quoted
from ..text.tidying import tidy


class Dtype(NamedTuple):
    bits: int
    code: int  # in ge::DataType and aclDataType
    spellings: str = ""


DTYPES = {
    "bool": Dtype(8, 12, "bool_"),
    "int8": Dtype(8, 2, "s8 i8"),
    "int16": Dtype(16, 6, "s16 i16 short"),
    "int32": Dtype(32, 3, "s32 i32 int"),
    "int64": Dtype(64, 9, "s64 i64 long"),
    "uint8": Dtype(8, 4, "u8"),
    "uint16": Dtype(16, 7, "u16"),
    "uint32": Dtype(32, 8, "u32"),
    "uint64": Dtype(64, 10, "u64"),
    "float16": Dtype(16, 1, "half fp16 f16"),
    "bfloat16": Dtype(16, 27, "bf16 bfp16"),
    "float32": Dtype(32, 0, "float fp32 f32"),
    "float64": Dtype(64, 11, "double fp64 f64"),
    "complex32": Dtype(32, 33, "c32"),
    "complex64": Dtype(64, 16, "c64"),
    "complex128": Dtype(128, 17, "c128"),
    "float8_e4m3fn": Dtype(8, 36, "e4m3fn e4m3"),
    "float8_e5m2": Dtype(8, 35, "e5m2"),
    "float8_e8m0": Dtype(8, 37, "e8m0 float8_e8m0fnu"),
    "hifloat8": Dtype(8, 34, "hif8"),
    "float6_e3m2": Dtype(6, 38, "float6_e3m2fn"),
    "float6_e2m3": Dtype(6, 39, "float6_e2m3fn"),
    "float4_e2m1": Dtype(4, 40, "e2m1 float4_e2m1fn float4_e2m1fn_x2"),
    "float4_e1m2": Dtype(4, 41, "e1m2 float4_e1m2fn float4_e1m2fn_x2"),
    "int4": Dtype(4, 29),
}
BY_CODE = {dtype.code: name for name, dtype in DTYPES.items()}
_BY_SPELLING = {word: name for name, dtype in DTYPES.items() for word in (name, *dtype.spellings.split())}
_PREFIXES = re.compile(r"^(\w+(::|\.))*(dt_|acl_)?")


@lru_cache(maxsize=256)
def _bare(text: str) -> str:
    """A spelling without its namespace, its suffix and its decoration."""
    key = _PREFIXES.sub("", re.sub(r"\s+", "", tidy(text).lower()).rstrip(",;"))
    return re.sub(r"^(?:fp|f)([468])(?:x2)?_", r"float\1_", key.replace("-", "_").removesuffix("_t"))


def parse_dtype(value: Any) -> str:
    """The name of a dtype, from a dtype object or any usual spelling. `float` is 32 bits wide, as in CANN."""
    if type(value) is str and value in _BY_SPELLING:
        return _BY_SPELLING[value]
    if isinstance(value, type):
        # Python's own types mean what they mean to NumPy.
        text = {float: "float64", int: "int64"}.get(value, value.__name__)
    else:
        text = str(getattr(value, "name", value))
    key = _bare(text[:200])
    if key == "float8_e4m3":
        raise Rejected("float8_e4m3 is another format, one with infinities; Ascend's is float8_e4m3fn")
    if key not in _BY_SPELLING:
        raise Rejected(f"unknown dtype {quoted(value)}; write it like float16, bf16, DT_INT32 or float4_e2m1")
    return _BY_SPELLING[key]


def require_dtype(role: str, value: Any, allowed: tuple[str, ...], status: str | None = None) -> str:
    name = parse_dtype(value)
    if name not in allowed:
        raise Rejected(f"{role} must be one of {', '.join(allowed)}, not {name}", status)
    return name


def item_size(name: str) -> int:
    """Bytes that one element takes when it is not packed."""
    return DTYPES[name].bits // 8 or 1


def is_float4(name: str) -> bool:
    return name.startswith("float4")


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint"))
