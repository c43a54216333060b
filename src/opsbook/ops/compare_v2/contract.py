"""What CompareV2 accepts, and which of its methods takes the call."""

from typing import Any

from ...hardware.chips import ATLAS_A2, Chip, parse_chip
from ...hardware.dtypes import require_dtype
from ...text.errors import NotModelled, Rejected
from ...text.spelling import parse_choice

DTYPES = ("float16", "float32", "int32", "int64")
MODES = ("EQ", "NE", "GT", "GE", "LT", "LE")
_SYMBOLS = dict(zip(("==", "!=", ">", ">=", "<", "<="), MODES, strict=True))


def parse_mode(mode: str) -> str:
    return _SYMBOLS.get(mode) or parse_choice("mode", str(mode).rpartition("::")[2], MODES)


def check_call(dtype: Any, mode: str, chip: str) -> tuple[str, str, Chip]:
    found = parse_chip(chip)
    if found.arch != ATLAS_A2:
        raise NotModelled(f"CompareV2 is modelled for the 910B and 910_93, not for the {found.name}")
    return require_dtype("a's dtype", dtype, DTYPES), parse_mode(mode), found


def method_of(dtype: str, mode: str) -> str:
    if dtype == "int64":
        if mode == "LT":
            raise Rejected("int64 has no mode LT: upstream asserts and writes nothing. Swap the operands and use GT")
        return "word_difference" if mode in ("EQ", "NE") else "vote"
    if dtype == "int32":
        return "native" if mode == "EQ" else "subtract"
    return "nan_repair" if mode == "NE" else "native"
