"""The plan for one CompareV2 tile. The routine has no host tiling, so the fields' names are opsbook's."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import ATLAS_A2, REGBASE
from ...hardware.dtypes import item_size
from ...hardware.plan import Plan
from ...hardware.schedules import DealtSchedule
from ...text.spelling import Shape, ShapeLike, parse_int, parse_shape
from . import on_910b, on_950
from .contract import TileCall, check_call, check_layout, compared_as, least_stride, method_of
from .edges import conditions

_ROUTINES = {ATLAS_A2: on_910b, REGBASE: on_950}


def solve(
    shape: ShapeLike,
    dtype: Any,
    mode: str,
    *,
    scalar: bool = False,
    stride: int | None = None,
    tmp_size: int | None = None,
    chip: str = "910B",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for one UB tile of ``shape`` [rows, columns], and so for one core.

    ``scalar`` makes ``b`` a scalar. ``stride`` is the distance between rows in elements, by default the least
    whole number of blocks. ``tmp_size`` replaces the temp buffer's size, which by default is the generator's
    request or 8192 bytes, whichever is more. Further leading axes count as rows.

    The 910B and the 950 have different routines, and so different fields. The 950's also takes bfloat16, every
    integer type of 8 to 64 bits, and int64 LT.
    """
    dtype, mode, found = check_call(dtype, mode, chip)
    ub_size, _, hardware = found.resources(ub_size, cores, found.ub_usable)
    shape = parse_shape(shape)
    rows, columns = math.prod(shape[:-1]), math.prod(shape[-1:])
    packed = least_stride(columns, compared_as(dtype, mode))
    stride = packed if stride is None else parse_int("stride", stride, 0)
    tmp_size = None if tmp_size is None else parse_int("tmp_size", tmp_size, 0)

    call = TileCall(rows, columns, stride, dtype, mode, bool(scalar), tmp_size)
    if found.arch != REGBASE:
        method_of(dtype, mode)  # refuses int64 LT
    check_layout(call)
    buffers, faults = _ROUTINES[found.arch].buffers_and_faults(call)

    view = (rows, columns)
    return ComparePlan(
        operator="compare_v2",
        template=f"{mode} with a {'scalar' if scalar else 'tensor'}",
        arguments={
            "shape": shape,
            "dtype": dtype,
            "mode": mode,
            "scalar": call.scalar,
            "stride": None if stride == packed else stride,
            "tmp_size": tmp_size,
            **hardware,
        },
        ub_size=ub_size,
        cores=1,
        cores_used=1,
        view=view,
        buffers=buffers,
        schedule=DealtSchedule(view, tile=view, per_core=1),
        tiling_findings=faults,
        arch=found.arch,
        call=call,
    )


# The rules end here. What follows hands them to opsbook's tools.


@dataclass(frozen=True, kw_only=True, repr=False)
class ComparePlan(Plan):
    arch: str
    call: TileCall
    patches = ("tmp_size",)

    def _host_fields(self) -> dict[str, Any]:
        return _ROUTINES[self.arch].fields(self.call)

    def _notes(self) -> Iterator[str]:
        return _ROUTINES[self.arch].notes(self.call, self.ub_size)

    def _conditions(self) -> dict[str, bool]:
        return conditions(self)

    def _bytes_moved(self) -> int:
        operands_read = 1 if self.call.scalar else 2
        return math.prod(self.view) * (operands_read * item_size(self.call.dtype) + 1)

    @property
    def meanings(self) -> dict[str, str]:
        return _ROUTINES[self.arch].MEANINGS

    @property
    def passes(self) -> Shape:
        return _ROUTINES[self.arch].one_pass(self.call)
