"""SwigluQuant's plan. Both chips share rows out alike; each has its own fields, buffers and faults."""

from functools import partial
from typing import Any

from ...hardware.chips import REGBASE
from ...hardware.plan import Knob, Plan
from ...hardware.tile_limit import limit_note
from ...text.spelling import ShapeLike, parse_int
from . import on_910b, on_950
from .contract import check_call
from .edges import conditions
from .rows import UINT32, rows_per_tile, split_rows

_TILING_KEYS = {"float16": 106, "bfloat16": 206}

MEANINGS = {
    "rowLen": "rows",
    "colLen": "output columns",
    "rowLenPerHeadCore": "rows of a head core",
    "rowLenPerTailCore": "rows of a tail core",
    "basicRowLenHeadCore": "rows in a head core's tile",
    "basicRowLenTailCore": "rows in a tail core's tile",
    "basicColLen": "columns in a tile",
    "headCoreNum": "cores that take one more row",
    "realCoreNum": "cores launched",
    "totalCore": "cores on the chip",
    "ubSize": "bytes of UB",
    "dataNumSingleUb": "output elements that the budget allows",
    "blockNum": "input elements in 32 bytes",
    "cacheLineLen": "unused",
    "coreNumUsed": "same as realCoreNum",
    "optBaseColLen": "same as basicColLen",
    "optBaseRowLenHeadCore": "same as basicRowLenHeadCore",
    "optBaseRowLenTailCore": "same as basicRowLenTailCore",
    "groupLen": "groups of rows",
    "activateLeft": "1: SiLU takes the left half",
    "groupListType": "unused without groups",
    "dstType": "2 int8",
    "hasGroup": "0: no group index",
    "tilingKey": "106 float16, 206 bfloat16",
    "blockDim": "launch blocks",
    "workspace": "bytes of global memory, untouched",
}


def solve(
    shape: ShapeLike,
    dtype: Any,
    *,
    quant_type: int = 0,
    tile: int | None = None,
    chip: str = "910B",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for an input of ``shape`` [N, 2H]. Fields wrap at 32 bits, as upstream's do.

    On the 950 it is the plan of ops-nn's kernel, which ATB calls there. ``tile`` is the rows in a tile, in place
    of the host's budget and its cap of 255. As upstream, no tile is longer than its core's share.
    """
    shape, dtype, found = check_call(shape, dtype, quant_type, chip)
    ub_size, cores, hardware = found.resources(ub_size, cores, found.ub_configured)
    tile = None if tile is None else parse_int("tile", tile, 1, UINT32 - 1)

    template = on_950 if found.arch == REGBASE else on_910b
    rows, width = shape[0], shape[1] // 2
    columns = template.tile_columns(width, ub_size)
    hosts_tile = max(1, rows_per_tile(width, ub_size))  # where not even one row fits, the 950 cuts the row
    split = split_rows(rows, width, cores, tile or hosts_tile)
    schedule = split.schedule(columns)

    arguments = {"shape": shape, "dtype": dtype, "quant_type": 0, "tile": tile, **hardware}
    return Plan(
        operator="swiglu_quant",
        template="per token",
        arguments=arguments,
        patches=("tile",),
        write_fields=partial(template.host_fields, split, columns, _TILING_KEYS[dtype], ub_size, cores),
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=split.cores,
        view=(rows, width),
        buffers=template.kernel_buffers(split.tile, columns),
        schedule=schedule,
        knob=Knob(split.tile or 1, "row"),
        own_findings=(*split.lost_rows(), *template.faults(split, columns, schedule)),
        bytes_moved=rows * (2 * shape[1] + width + 4),  # x, y and scale
        write_notes=partial(limit_note, solve, arguments),
        conditions=conditions,
    )
