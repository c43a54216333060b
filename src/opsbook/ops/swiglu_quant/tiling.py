"""SwigluQuant's plan. Both chips share rows out alike; each has its own fields, buffers and faults."""

from dataclasses import dataclass
from typing import Any

from ...hardware.chips import ATLAS_A2, REGBASE
from ...hardware.plan import Knob, Plan
from ...hardware.tile_limit import limit_note
from ...text.spelling import ShapeLike, parse_int
from . import on_910b, on_950
from .contract import check_call
from .edges import conditions
from .rows import UINT32, Split, rows_per_tile, split_rows

_KERNELS = {ATLAS_A2: on_910b, REGBASE: on_950}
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

    kernel = _KERNELS[found.arch]
    rows, width = shape[0], shape[1] // 2
    columns = kernel.tile_columns(width, ub_size)
    hosts_tile = max(1, rows_per_tile(width, ub_size))  # where not even one row fits, the 950 cuts the row
    split = split_rows(rows, width, cores, tile or hosts_tile)
    schedule = split.schedule(columns)

    return SwigluPlan(
        operator="swiglu_quant",
        template="per token",
        arguments={"shape": shape, "dtype": dtype, "quant_type": 0, "tile": tile, **hardware},
        ub_size=ub_size,
        cores=cores,
        cores_used=split.cores,
        view=(rows, width),
        buffers=kernel.kernel_buffers(split.tile, columns),
        schedule=schedule,
        tiling_findings=(*split.lost_rows(), *kernel.faults(split, columns, schedule)),
        arch=found.arch,
        split=split,
        columns=columns,
    )


# The rules end here. What follows hands them to opsbook's tools.


@dataclass(frozen=True, kw_only=True, repr=False)
class SwigluPlan(Plan):
    arch: str
    split: Split
    columns: int  # in a tile
    patches = ("tile",)
    meanings = MEANINGS

    def _host_fields(self) -> dict[str, int]:
        key = _TILING_KEYS[self.arguments["dtype"]]
        return _KERNELS[self.arch].host_fields(self.split, self.columns, key, self.ub_size, self.cores)

    def _notes(self) -> list[str]:
        return limit_note(solve, self.arguments)

    def _conditions(self) -> dict[str, bool]:
        return conditions(self)

    def _bytes_moved(self) -> int:
        rows, width = self.view
        x_row, y_row, scale = 2 * 2 * width, width, 4
        return rows * (x_row + y_row + scale)

    @property
    def knob(self) -> Knob:
        return Knob(self.split.tile or 1, "row")
