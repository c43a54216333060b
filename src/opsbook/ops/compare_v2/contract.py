"""What CompareV2 accepts, and which of its methods takes the call."""

from typing import Any

from ...hardware.chips import ATLAS_A2, REGBASE, Chip, parse_chip
from ...hardware.dtypes import require_dtype
from ...text.errors import NotModelled, Rejected
from ...text.spelling import parse_choice

A2_DTYPES = ("float16", "float32", "int32", "int64")
DTYPES = (*A2_DTYPES, "bfloat16", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
_DTYPES_BY_ARCH = {ATLAS_A2: A2_DTYPES, REGBASE: DTYPES}
MODES = ("EQ", "NE", "GT", "GE", "LT", "LE")
_SYMBOLS = dict(zip(("==", "!=", ">", ">=", "<", "<="), MODES, strict=True))


def parse_mode(mode: str) -> str:
    return _SYMBOLS.get(mode) or parse_choice("mode", str(mode).rpartition("::")[2], MODES)


def check_call(dtype: Any, mode: str, chip: str) -> tuple[str, str, Chip]:
    found = parse_chip(chip)
    if found.arch not in _DTYPES_BY_ARCH:
        raise NotModelled(f"CompareV2 is modelled for the 910B, 910_93 and 950, not for the {found.name}")
    return require_dtype(f"on the {found.name}, a's dtype", dtype, _DTYPES_BY_ARCH[found.arch]), parse_mode(mode), found


def method_of(dtype: str, mode: str) -> str:
    """On the 910B. The 950 has one method for all."""
    if dtype == "int64":
        if mode == "LT":
            raise Rejected("int64 has no mode LT: upstream asserts and writes nothing. Swap the operands and use GT")
        return "word_difference" if mode in ("EQ", "NE") else "vote"
    if dtype == "int32":
        return "native" if mode == "EQ" else "subtract"
    return "nan_repair" if mode == "NE" else "native"
