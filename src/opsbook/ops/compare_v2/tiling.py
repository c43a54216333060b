"""The plan for one CompareV2 tile. The routine has no host tiling, so the fields' names are opsbook's."""

import math
from functools import partial
from typing import Any

from ...hardware.chips import REGBASE
from ...hardware.dtypes import item_size
from ...hardware.plan import Plan
from ...hardware.schedules import DealtSchedule
from ...text.spelling import ShapeLike, parse_int, parse_shape
from . import on_910b, on_950
from .contract import TileCall, check_call, check_layout, compared_as, least_stride, method_of
from .edges import conditions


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

    routine = on_950 if found.arch == REGBASE else on_910b
    if routine is on_910b:
        method_of(dtype, mode)  # refuses int64 LT
    call = TileCall(rows, columns, stride, dtype, mode, bool(scalar), tmp_size)
    check_layout(call)

    view = (rows, columns)
    operands_read = 1 if scalar else 2
    return Plan(
        operator="compare_v2",
        template=f"{mode} with a {'scalar' if scalar else 'tensor'}",
        arguments={
            "shape": shape,
            "dtype": dtype,
            "mode": mode,
            "scalar": bool(scalar),
            "stride": None if stride == packed else stride,
            "tmp_size": tmp_size,
            **hardware,
        },
        patches=("tmp_size",),
        write_fields=partial(routine.fields, call),
        meanings=routine.MEANINGS,
        ub_size=ub_size,
        cores=1,
        cores_used=1,
        view=view,
        buffers=routine.kernel_buffers(call),
        schedule=DealtSchedule(view, tile=view, per_core=1),
        passes=routine.one_pass(call),
        own_findings=tuple(routine.faults(call)),
        bytes_moved=rows * columns * (operands_read * item_size(dtype) + 1),
        write_notes=partial(routine.notes, call, ub_size),
        conditions=conditions,
    )
