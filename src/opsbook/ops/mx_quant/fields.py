"""The three tiling structs: their fields in order, what each means, and upstream's test string."""

import math
from collections.abc import Mapping
from typing import Any

MEANINGS = {
    "tilingKey": "selects the kernel",
    "ubSize": "bytes of UB",
    "roundMode": "0 round, 1 floor, 4 rint",
    "blockSize": "elements that share a scale",
    "totalCoreNum": "cores on the chip",
    "usedCoreNum": "cores launched",
    "rowTileNum": "cores along the rows",
    "colTileNum": "cores along the columns",
    "rowNum": "rows",
    "colNum": "columns",
    "colNormalBlockNum": "a core's columns, in units of 256",
    "colTailLen": "columns of the last core across",
    "rowNormalBlockNum": "a core's rows",
    "rowTailLen": "rows of the last core down",
    "maxUbBlockNum": "32-element blocks that a tile may hold",
    "dstTypeMax": "algorithm 2's target; 0 means 6",
    "invDstTypeMax": "1 over that target",
    "maxLowBound": "floor under a block's maximum",
    "isPad": "1 if the last block is short",
    "tailBlockSize": "elements in the last block",
    "quantAxisSize": "length of the quantised axis",
    "preAxisSize": "product of the axes before it",
    "postAxisSize": "product of the axes after it",
    "nAlignSize": "columns, rounded up to registers",
    "mAlignBlockCount": "blocks (small) or tasks (large) along the axis",
    "nAlignBlockCount": "registers across the columns",
    "mAlignGroupCount": "pairs of blocks along the axis",
    "quantAxisIsOdd": "1 if the block count is odd",
    "totalGroupNum": "pairs of blocks in all",
    "groupPerUb": "pairs of blocks that the UB holds",
    "totalBlockNum": "blocks in all, with padding",
    "blockNumPerTask": "blocks in a task",
    "totalTaskNum": "tasks in all",
    "loopNumPerHeadCore": "tasks of a busier core",
    "loopNumPerTailCore": "tasks of the other cores",
    "needPadPostAxis": "1 if the columns fill no register",
    "ubRowLen": "columns in a task",
    "ubRowLenTail": "columns in the last task across",
    "ubRowCount": "rows in a task",
    "ubRowCountTail": "rows in the last task down",
    "blockCountPerBatch": "tasks for one outer index",
    "scaleRowCountPerBatch": "scale rows for one outer index",
    "subNumForScale": "algorithm 2's threshold, as 16 bits",
    "subNumForFP16Scale": "the same, as 32 bits",
    "blockFactor": "tasks of a core",
    "tailBlockFactor": "tasks of the last core",
    "ubDim": "0 cuts block rows, 2 cuts columns",
    "uo": "pieces along that cut",
    "ubFactor": "length of a piece",
    "tailUbFactor": "length of the last piece",
    "dstType": "the format's dtype code",
    "scaleAlg": "scale algorithm",
    "blockSizeNumInAxis": "blocks along the axis",
    "isTailAxis": "1 if the axis is the last",
    "mxScaleSize": "scales in all, with padding",
    "calcMode": "the algorithm; 3 is 2 with a free target",
}

TAIL_AXIS = """tilingKey ubSize roundMode blockSize totalCoreNum usedCoreNum rowTileNum colTileNum rowNum colNum
    colNormalBlockNum colTailLen rowNormalBlockNum rowTailLen maxUbBlockNum dstTypeMax invDstTypeMax
    maxLowBound"""
OPTIMIZED = """totalCoreNum usedCoreNum blockSize isPad tailBlockSize tilingKey quantAxisSize postAxisSize
    nAlignSize mAlignBlockCount nAlignBlockCount mAlignGroupCount quantAxisIsOdd totalGroupNum groupPerUb
    totalBlockNum blockNumPerTask totalTaskNum loopNumPerHeadCore loopNumPerTailCore needPadPostAxis ubRowLen
    ubRowLenTail ubRowCount ubRowCountTail blockCountPerBatch scaleRowCountPerBatch subNumForScale
    invDstTypeMax maxLowBound"""
GENERIC = """totalCoreNum usedCoreNum blockFactor tailBlockFactor ubDim uo ubFactor tailUbFactor roundMode
    dstType blockSize scaleAlg blockSizeNumInAxis tailBlockSize isPad isTailAxis preAxisSize postAxisSize
    mxScaleSize tilingKey calcMode subNumForScale subNumForFP16Scale dstTypeMax invDstTypeMax maxLowBound"""
STRUCTS = {"tail_axis": TAIL_AXIS.split(), "optimized": OPTIMIZED.split(), "generic": GENERIC.split()}

# Upstream's tests print a struct as 64-bit words and then as its last three floats, of which the third is
# padding. So these leading fields appear, then (generic only) two 32-bit fields in one word, then FLOATS.
LEADING_WORDS = {"tail_axis": 15, "optimized": 27, "generic": 21}
FLOATS = ("invDstTypeMax", "maxLowBound")


def in_struct_order(struct: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Every field of `struct`; one that the tiling leaves alone is 0."""
    return {name: values.get(name, 0) for name in STRUCTS[struct]}


def truncated(value: float) -> int:
    # x86 gives the least int64 for a float that does not fit one.
    return int(value) if math.isfinite(value) and abs(value) < 2**63 else -(2**63)


def string_of(struct: str, fields: Mapping[str, Any]) -> str:
    words = [fields[name] for name in STRUCTS[struct][: LEADING_WORDS[struct]]]
    if struct == "generic":
        words.append(fields["subNumForScale"] + 2**32 * fields["subNumForFP16Scale"])
    return " ".join(map(str, [*words, *(truncated(fields[name]) for name in FLOATS), 0]))


def fields_of(words: list[int]) -> tuple[str, dict[str, Any]] | None:
    """The struct and the fields that a test string shows; None if no struct has that many words."""
    for struct, leading in LEADING_WORDS.items():
        if len(words) == leading + (struct == "generic") + 3:
            fields = dict(zip(STRUCTS[struct][:leading], words, strict=False))
            if struct == "generic":
                high, low = divmod(words[leading], 2**32)
                fields |= {"subNumForScale": low, "subNumForFP16Scale": high}
            return struct, fields | dict(zip(FLOATS, words[-3:-1], strict=True))
    return None
