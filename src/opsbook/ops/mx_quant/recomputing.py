"""Find the calls whose tiling is nearest to some fields, and the one field that may have been altered."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ...hardware.chips import FAMILIES, PARTS
from ...hardware.integers import ceil_div, round_down, round_up
from ...hardware.plan import Plan
from ...text.errors import NotModelled, Rejected
from .contract import DTYPES, FORMATS, ROUND_MODES
from .fields import FLOATS, truncated
from .tail_axis import COLUMN_UNIT
from .tiling import solve

USUAL = {"cores": FAMILIES["950"].cores, "ub_size": FAMILIES["950"].ub_size}
# The queue fix changed no field, so a text cannot tell it from "after".
REVISION_NAMES = {"before": "before the fix", "after": "after the fix"}
_ROUND_MODE_NAMES = {code: name for name, code in ROUND_MODES.items()}


class Nearest(NamedTuple):
    call: dict[str, Any]  # what the fields determine
    choices: list[dict[str, str]]  # each dtype, format and revision that comes equally near
    differences: dict[str, tuple[Any, Any]]  # as (shown, recomputed)


def call_shown(struct: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments of `solve` that the fields determine. KeyError if they do not determine the shape."""
    call = {"cores": fields["totalCoreNum"], "ub_size": fields.get("ubSize")}
    call["block_size"] = round_up(fields["blockSize"], 32)
    call["round_mode"] = _ROUND_MODE_NAMES.get(fields.get("roundMode", 4), "rint")
    if struct == "tail_axis":
        rule = (fields["tilingKey"] - 33) // 32
        call["shape"] = (fields["rowNum"], fields["colNum"])
    elif struct == "optimized":
        rule = fields["tilingKey"] // 32 % 8 - 1
        call["round_mode"] = list(ROUND_MODES)[(fields["tilingKey"] // 256 - 1) % 3]
        large = fields["tilingKey"] % 32 == 5
        total, each = ("totalTaskNum", "blockCountPerBatch") if large else ("totalGroupNum", "mAlignGroupCount")
        outer = fields[total] // max(1, fields[each])
        call |= {"shape": (outer, fields["quantAxisSize"], fields["postAxisSize"]), "axis": 1}
    else:
        rule = fields["calcMode"]
        length = (fields["blockSizeNumInAxis"] - 1) * fields["blockSize"] + fields["tailBlockSize"]
        inner = () if fields["isTailAxis"] else (fields["postAxisSize"],)
        call |= {"shape": (fields["preAxisSize"], length, *inner), "axis": 1}
        if not inner and call["block_size"] == 32:
            call["block_size"] = 64  # 32 would have taken the tail-axis template
    inverse = fields.get("invDstTypeMax")
    unshown = 8 if rule == 3 else 7 if fields.get("subNumForScale") == 0xE1 else 0
    call["dst_type_max"] = fields.get("dstTypeMax", min(12, max(6, round(1 / inverse, 4))) if inverse else unshown)
    return call | {"scale_alg": min(rule, 2), "max_low_bound": fields.get("maxLowBound", 0)}


def _differences(shown: Mapping[str, Any], plan: Plan) -> dict[str, tuple[Any, Any]]:
    def agree(name: str, shown: Any) -> bool:
        if isinstance(shown, float):  # a log prints six decimals
            return f"{shown:f}" == f"{plan.fields[name]:f}" or abs(shown - plan.fields[name]) < 3e-6
        return shown == (truncated(plan.fields[name]) if name in FLOATS else plan.fields[name])

    return {name: (value, plan.fields[name]) for name, value in shown.items() if not agree(name, value)}


def _nearest(struct: str, fields: Mapping[str, Any], call: dict[str, Any]) -> Nearest | None:
    """None if no legal call of this shape and these attributes takes the struct's template."""
    tried = []
    for dtype, dst, revision in itertools.product(DTYPES, FORMATS, REVISION_NAMES):
        with suppress(Rejected, NotModelled):
            plan = solve(dtype=dtype, dst=dst, revision=revision, **call)
            if str(plan.template).startswith(struct):
                tried.append(({"dtype": dtype, "dst": dst, "revision": revision}, _differences(fields, plan)))

    def remoteness(differences: Mapping[str, tuple[Any, Any]]) -> tuple[int, float]:
        return len(differences), sum(abs(shown - ours) for shown, ours in differences.values())

    least = min((differences for _, differences in tried), key=remoteness, default=None)
    return None if least is None else Nearest(call, [names for names, theirs in tried if theirs == least], least)


def _tail_axis_guesses(f: Mapping[str, Any]) -> dict[str, list[int]]:
    return {
        "ubSize": [USUAL["ub_size"]],
        "tilingKey": [33 + 32 * rule for rule in range(4)],
        "blockSize": [32, f["colNum"]],
        "rowNum": [(f["rowTileNum"] - 1) * f["rowNormalBlockNum"] + f["rowTailLen"]],
        "colNum": [(f["colTileNum"] - 1) * f["colNormalBlockNum"] * COLUMN_UNIT + f["colTailLen"]],
    }


def _optimized_guesses(f: Mapping[str, Any]) -> dict[str, list[int]]:
    large, whole = f["ubRowLen"] > 0, f["mAlignBlockCount"] - 1
    keys = [4 + large + 32 * rule + 256 * rounding for rule in (1, 2, 3, 4) for rounding in (1, 2, 3)]
    if not large:
        return {
            "tilingKey": keys,
            "blockSize": [32],
            "quantAxisSize": [whole * f["blockSize"] + f["tailBlockSize"]],
            "postAxisSize": [f["nAlignSize"] - f["needPadPostAxis"]],
            "totalGroupNum": [f["totalBlockNum"] // 2],
            "mAlignGroupCount": [ceil_div(f["mAlignBlockCount"], 2)],
        }
    fewest = f["usedCoreNum"] * f["loopNumPerTailCore"] + (f["loopNumPerHeadCore"] > f["loopNumPerTailCore"])
    return {
        "tilingKey": keys,
        "blockSize": [f["ubRowCount"] // max(1, 2 * f["groupPerUb"])],
        "quantAxisSize": [whole * f["ubRowCount"] + f["ubRowCountTail"]],
        "postAxisSize": [(f["nAlignBlockCount"] - 1) * f["ubRowLen"] + f["ubRowLenTail"]],
        "totalTaskNum": [f["usedCoreNum"], round_up(fewest, max(1, f["blockCountPerBatch"]))],
        "blockCountPerBatch": [f["mAlignBlockCount"] * f["nAlignBlockCount"]],
    }


def _generic_guesses(f: Mapping[str, Any]) -> dict[str, list[int]]:
    scales, outer, inner, block = f["mxScaleSize"], f["preAxisSize"], f["postAxisSize"], f["blockSize"]
    padded = scales // max(1, outer * inner)
    return {
        "calcMode": [0, 1, 2, 3],
        "isTailAxis": [0, 1],
        "blockSize": [f["tailBlockSize"], round_down(block - 1, 32), round_up(block + 1, 32), block // 2, 2 * block],
        "tailBlockSize": [block, block - 1],
        "blockSizeNumInAxis": [padded, padded - 1],
        "preAxisSize": [scales // max(1, inner * round_up(f["blockSizeNumInAxis"], 2))],
        "postAxisSize": [scales // max(1, outer * round_up(f["blockSizeNumInAxis"], 2))],
    }


_GUESSES = {"tail_axis": _tail_axis_guesses, "optimized": _optimized_guesses, "generic": _generic_guesses}


def _repairs(struct: str, fields: Mapping[str, Any]) -> Iterator[Nearest]:
    """Calls that differ only in a field from which the call is read, as the other fields would have it.

    Altering such a field makes every field that follows from it look wrong, and itself right.
    """
    guesses = {"totalCoreNum": [USUAL["cores"], *(cores for family, cores, _ in PARTS if family == "950")]}
    with suppress(KeyError):  # a log may leave fields out
        guesses["totalCoreNum"].append(fields["usedCoreNum"])
        guesses |= _GUESSES[struct](fields) | {"roundMode": [ROUND_MODES["rint"]]}
    for name in [name for name in fields if name in guesses]:
        for value in dict.fromkeys(value for value in guesses[name] if value != fields[name]):
            repaired = {**fields, name: value}
            with suppress(KeyError):
                found = _nearest(struct, repaired, call_shown(struct, repaired))
                if found and not found.differences:
                    yield found._replace(differences={name: (fields[name], value)})
                    break


def _oddness(found: Nearest) -> tuple[int, int]:
    """Where either of two fields may be the altered one, the usual chip and the rounder shape are likelier."""
    unusual = sum(found.call[name] not in (None, usual) for name, usual in USUAL.items())
    return unusual, -sum((size & -size).bit_length() for size in found.call["shape"])


def readings(struct: str, fields: Mapping[str, Any], call: dict[str, Any]) -> list[Nearest]:
    """The exact reading; or each that blames one field, the likeliest first; or the nearest, if there is any."""
    direct = [found for found in [_nearest(struct, fields, call)] if found]
    if direct and not direct[0].differences:
        return direct
    single = {next(iter(found.differences)): found for found in direct if len(found.differences) == 1}
    for found in _repairs(struct, fields):
        single.setdefault(next(iter(found.differences)), found)
    return sorted(single.values(), key=_oddness) or direct
