"""The plan for one CompareV2 tile. The routine has no host tiling, so the fields' names are opsbook's."""

import math
from typing import Any

from ...hardware.chips import REGBASE
from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, round_up
from ...hardware.plan import Plan
from ...hardware.schedules import DealtSchedule
from ...text.errors import Rejected
from ...text.spelling import ShapeLike, parse_int, parse_shape
from . import on_910b, on_950
from .contract import check_call
from .edges import conditions
from .split import Split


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
    rows, columns = view = math.prod(shape[:-1]), math.prod(shape[-1:])
    if not rows * columns:
        raise Rejected(f"a tile must not be empty, but its shape is {list(shape)}")
    held = on_950.compared_as(dtype, mode)
    block = BLOCK_BYTES // item_size(held)
    stride = round_up(columns, block) if stride is None else parse_int("stride", stride, columns)
    if stride % block:
        raise Rejected(f"stride must be whole 32-byte blocks, a multiple of {block} for {held}, not {stride}")
    tmp_size = None if tmp_size is None else parse_int("tmp_size", tmp_size, 0)

    call = rows, columns, stride, dtype, mode, bool(scalar)
    if found.arch == REGBASE:
        parts = on_950.parts(on_950.Steps(*call), tmp_size, ub_size)
    else:
        parts = on_910b.parts(Split(*call), tmp_size, ub_size)
    return Plan(
        operator="compare_v2",
        template=f"{mode} with a {'scalar' if scalar else 'tensor'}",
        arguments={"shape": shape, "dtype": dtype, "mode": mode, "scalar": bool(scalar)}
        | {"stride": None if stride == round_up(columns, block) else stride, "tmp_size": tmp_size, **hardware},
        patches=("tmp_size",),
        ub_size=ub_size,
        cores=1,
        cores_used=1,
        view=view,
        schedule=DealtSchedule(view, view, 1),
        bytes_moved=rows * columns * (item_size(dtype) * (1 if scalar else 2) + 1),
        conditions=conditions,
        **parts,
    )
