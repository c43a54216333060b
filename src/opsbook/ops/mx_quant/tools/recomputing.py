"""Find the calls whose tiling is nearest to some fields, and the one field that may have been altered."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ....hardware.chips import FAMILIES, PARTS
from ....hardware.integers import ceil_div, round_down, round_up
from ....hardware.plan import Plan
from ....text.errors import NotModelled, Rejected
from ..contract import DTYPES, FORMATS, ROUND_MODES
from ..fields import SHOWN_FLOATS, truncated
from ..optimized import LARGE, ROUNDING_KEYS, SMALL, tiling_key
from ..tail_axis import COLUMN_UNIT
from ..tiling import solve

USUAL = {"cores": FAMILIES["950"].cores, "ub_size": FAMILIES["950"].ub_size}
# The queue fix changed no field, so a text cannot tell it from "after".
REVISION_NAMES = {"before": "before the fix", "after": "after the fix"}
_ROUND_MODE_NAMES = {code: name for name, code in ROUND_MODES.items()}
Differences = dict[str, tuple[Any, Any]]  # by field: what was shown, and what was recomputed


class Nearest(NamedTuple):
    call: dict[str, Any]  # what the fields determine
    choices: list[dict[str, Any]]  # each dtype, format and revision that comes equally near
    differences: Differences


def readings(struct: str, fields: Mapping[str, Any]) -> list[Nearest]:
    """The exact reading; or each that blames one field, the likeliest first; or the nearest, if there is any.

    Raises KeyError if a field that determines the call is missing.
    """
    direct = _nearest(struct, fields)
    if direct and not direct.differences:
        return [direct]
    by_blamed_field = {}
    if direct and len(direct.differences) == 1:
        (blamed,) = direct.differences
        by_blamed_field[blamed] = direct
    for repair in _repairs(struct, fields):
        (blamed,) = repair.differences
        by_blamed_field.setdefault(blamed, repair)
    if by_blamed_field:
        return sorted(by_blamed_field.values(), key=_oddness)
    return [direct] if direct else []


def _oddness(found: Nearest) -> tuple[int, int]:
    """Where either of two fields may be the altered one, the usual chip and the rounder shape are likelier."""
    unusual = sum(found.call[name] not in (None, usual) for name, usual in USUAL.items())
    roundness = sum(math.gcd(size, 2**64).bit_length() for size in found.call["shape"])
    return unusual, -roundness


# From the fields to the call


def _call_shown(struct: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `solve` that the fields determine."""
    call = {"cores": fields["totalCoreNum"], "ub_size": fields.get("ubSize")}
    call["block_size"] = round_up(fields["blockSize"], 32)
    call["round_mode"] = _ROUND_MODE_NAMES.get(fields.get("roundMode", 4), "rint")
    if struct == "tail_axis":
        rule = (fields["tilingKey"] - 33) // 32
        call["shape"] = (fields["rowNum"], fields["colNum"])
    elif struct == "optimized":
        key = fields["tilingKey"]
        rule = key // 32 % 8 - 1
        call["round_mode"] = list(ROUNDING_KEYS)[(key // 256 - 1) % 3]
        if key % 32 == LARGE:
            outer = fields["totalTaskNum"] // max(1, fields["blockCountPerBatch"])
        else:
            outer = fields["totalGroupNum"] // max(1, fields["mAlignGroupCount"])
        call |= {"shape": (outer, fields["quantAxisSize"], fields["postAxisSize"]), "axis": 1}
    else:
        rule = fields["calcMode"]
        length = (fields["blockSizeNumInAxis"] - 1) * fields["blockSize"] + fields["tailBlockSize"]
        inner = () if fields["isTailAxis"] else (fields["postAxisSize"],)
        call |= {"shape": (fields["preAxisSize"], length, *inner), "axis": 1}
        if not inner and call["block_size"] == 32:
            call["block_size"] = 64  # 32 would have taken the tail-axis template
    call["dst_type_max"] = _target_shown(fields, rule)
    return call | {"scale_alg": min(rule, 2), "max_low_bound": fields.get("maxLowBound", 0)}


def _target_shown(fields: Mapping[str, Any], scale_rule: int) -> float:
    """A test string does not show dst_type_max. Then any value serves that leads to the same rule and threshold."""
    if "dstTypeMax" in fields:
        return fields["dstTypeMax"]
    if inverse := fields.get("invDstTypeMax"):
        return min(12, max(6, round(1 / inverse, 4)))
    if scale_rule == 3:
        return 8
    return 7 if fields.get("subNumForScale") == 0xE1 else 0


def _nearest(struct: str, fields: Mapping[str, Any]) -> Nearest | None:
    """Tries every dtype, format and revision. None if no legal call among them takes the struct's template."""
    call = _call_shown(struct, fields)
    tried = []
    for dtype, dst, revision in itertools.product(DTYPES, FORMATS, REVISION_NAMES):
        try:
            plan = solve(dtype=dtype, dst=dst, revision=revision, **call)
        except (Rejected, NotModelled):
            continue
        if plan.template.startswith(struct):
            tried.append(({"dtype": dtype, "dst": dst, "revision": revision}, _differences(fields, plan)))
    if not tried:
        return None
    least = min((differences for _, differences in tried), key=_remoteness)
    return Nearest(call, [choice for choice, differences in tried if differences == least], least)


def _differences(fields: Mapping[str, Any], plan: Plan) -> Differences:
    differences = {}
    for name, shown in fields.items():
        ours = plan.fields[name]
        if isinstance(shown, float):  # a log prints six decimals
            agree = f"{shown:f}" == f"{ours:f}" or abs(shown - ours) < 3e-6
        else:
            agree = shown == (truncated(ours) if name in SHOWN_FLOATS else ours)
        if not agree:
            differences[name] = (shown, ours)
    return differences


def _remoteness(differences: Differences) -> tuple[int, float]:
    return len(differences), sum(abs(shown - ours) for shown, ours in differences.values())


# Undoing a change to a field from which the call is read


def _repairs(struct: str, fields: Mapping[str, Any]) -> Iterator[Nearest]:
    """The calls that give all the fields exactly, once a single field is changed to what the others suggest.

    Altering a field from which the call is read makes every field that follows from it look wrong, and itself right.
    """
    guesses = _guesses(struct, fields)
    for name, shown in fields.items():
        for value in dict.fromkeys(guesses.get(name, [])):
            if value == shown:
                continue
            try:
                found = _nearest(struct, {**fields, name: value})
            except KeyError:  # this value calls for a field that the text leaves out
                continue
            if found and not found.differences:
                yield found._replace(differences={name: (shown, value)})
                break


def _guesses(struct: str, fields: Mapping[str, Any]) -> dict[str, list[int]]:
    """For each field from which the call is read, the values that would suit the other fields."""
    own_guesses = {"tail_axis": _tail_axis_guesses, "optimized": _optimized_guesses, "generic": _generic_guesses}
    guesses = {"totalCoreNum": [USUAL["cores"], *(cores for family, cores, _ in PARTS if family == "950")]}
    with suppress(KeyError):  # a log may leave fields out
        guesses["totalCoreNum"].append(fields["usedCoreNum"])
        guesses |= own_guesses[struct](fields)
        guesses["roundMode"] = [ROUND_MODES["rint"]]
    return guesses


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
    keys = [tiling_key(LARGE if large else SMALL, rule, mode) for rule in range(4) for mode in ROUNDING_KEYS]
    if not large:
        return {
            "tilingKey": keys,
            "blockSize": [32],
            "quantAxisSize": [whole * f["blockSize"] + f["tailBlockSize"]],
            "postAxisSize": [f["nAlignSize"] - f["needPadPostAxis"]],
            "totalGroupNum": [f["totalBlockNum"] // 2],
            "mAlignGroupCount": [ceil_div(f["mAlignBlockCount"], 2)],
        }
    fewest_tasks = f["usedCoreNum"] * f["loopNumPerTailCore"]
    if f["loopNumPerHeadCore"] > f["loopNumPerTailCore"]:
        fewest_tasks += 1
    return {
        "tilingKey": keys,
        "blockSize": [f["ubRowCount"] // max(1, 2 * f["groupPerUb"])],
        "quantAxisSize": [whole * f["ubRowCount"] + f["ubRowCountTail"]],
        "postAxisSize": [(f["nAlignBlockCount"] - 1) * f["ubRowLen"] + f["ubRowLenTail"]],
        "totalTaskNum": [f["usedCoreNum"], round_up(fewest_tasks, max(1, f["blockCountPerBatch"]))],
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
