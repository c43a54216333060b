"""SwigluQuant's plan. Both chips share rows out alike; each has its own fields, buffers and faults."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...hardware.buffers import Buffer, fits
from ...hardware.chips import REGBASE
from ...hardware.integers import largest
from ...hardware.plan import Knob, Plan, largest_tile_note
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
    "blockDim": "blocks launched",
    "workspace": "bytes of global memory, untouched",
}


def _notes(buffers: Callable[[int, int], tuple[Buffer, ...]], rows: int, columns: int, ub_size: int) -> Iterator[str]:
    if columns:
        best = largest(lambda tried: fits(buffers(tried, columns), ub_size), ub_size // columns)
        yield largest_tile_note(best, rows, "row")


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
    split = split_rows(rows, width, cores, tile or rows_per_tile(width, ub_size) or 1)
    schedule = split.schedule(columns)
    return Plan(
        operator="swiglu_quant",
        template="per token",
        arguments={"shape": shape, "dtype": dtype, "quant_type": 0, "tile": tile, **hardware},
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
        bytes_moved=rows * (2 * shape[1] + width + 4),  # ATB's own tensors
        write_notes=partial(_notes, template.kernel_buffers, split.tile, columns, ub_size),
        conditions=conditions,
    )
