"""What CompareV2 accepts, and which of its methods takes the call."""

from typing import Any, NamedTuple

from ...hardware.chips import ATLAS_A2, REGBASE, Chip, parse_chip
from ...hardware.dtypes import item_size, require_dtype
from ...hardware.integers import BLOCK_BYTES, round_up
from ...text.errors import NotModelled, OutsideTheModel, Rejected
from ...text.spelling import parse_choice

A2_DTYPES = ("float16", "float32", "int32", "int64")
DTYPES = (*A2_DTYPES, "bfloat16", "int8", "int16", "uint8", "uint16", "uint32", "uint64")
_DTYPES_BY_ARCH = {ATLAS_A2: A2_DTYPES, REGBASE: DTYPES}
SYMBOLS = {"EQ": "==", "NE": "!=", "GT": ">", "GE": ">=", "LT": "<", "LE": "<="}
MODES = tuple(SYMBOLS)
_BY_SYMBOL = {symbol: mode for mode, symbol in SYMBOLS.items()}


class TileCall(NamedTuple):
    """One call of the routine. Its operands are in the UB already."""

    rows: int
    columns: int
    stride: int  # elements from the start of one row to the next
    dtype: str
    mode: str
    scalar: bool  # whether b is one
    tmp_size: int | None  # bytes of the temp buffer, in place of the generator's choice


def parse_mode(mode: str) -> str:
    """Takes GT, > and CMPMODE::GT alike."""
    if mode in _BY_SYMBOL:
        return _BY_SYMBOL[mode]
    return parse_choice("mode", str(mode).split("::")[-1], MODES)


def check_call(dtype: Any, mode: str, chip: str) -> tuple[str, str, Chip]:
    found = parse_chip(chip)
    if found.arch not in _DTYPES_BY_ARCH:
        raise NotModelled(f"CompareV2 is modelled for the 910B, 910_93 and 950, not for the {found.name}")
    dtype = require_dtype(f"on the {found.name}, a's dtype", dtype, _DTYPES_BY_ARCH[found.arch])
    return dtype, parse_mode(mode), found


def method_of(dtype: str, mode: str) -> str:
    """On the 910B. The 950 has one method for all."""
    if dtype == "int64":
        if mode == "LT":
            raise Rejected("int64 has no mode LT: upstream asserts and writes nothing. Swap the operands and use GT")
        return "word_difference" if mode in ("EQ", "NE") else "vote"
    if dtype == "int32":
        return "native" if mode == "EQ" else "subtract"
    return "nan_repair" if mode == "NE" else "native"


def compared_as(dtype: str, mode: str) -> str:
    """The dtype that the routine sees. For NE, the 950's graph first widens uint8."""
    return "int16" if (dtype, mode) == ("uint8", "NE") else dtype


def least_stride(columns: int, dtype: str) -> int:
    """Every row starts on a 32-byte block."""
    return round_up(columns, BLOCK_BYTES // item_size(dtype))


def check_layout(call: TileCall) -> None:
    """A call is of one tile, and the routine takes its stride for granted. Upstream does not check that stride."""
    held = compared_as(call.dtype, call.mode)
    block = BLOCK_BYTES // item_size(held)
    if not call.rows or not call.columns:
        raise Rejected(f"a tile must not be empty, but this one is {call.rows} by {call.columns}")
    if call.stride < call.columns:
        fault = f"stride must be at least a row's {call.columns:,} elements, not {call.stride:,}"
    elif call.stride % block:
        fault = f"stride must be whole 32-byte blocks, a multiple of {block} for {held}, not {call.stride}"
    else:
        return
    raise OutsideTheModel(f"{fault}. Upstream does not check that, and what it does then is not modelled")
