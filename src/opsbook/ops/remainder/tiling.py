"""FloorMod's host tiling on the 950, which is opbase's broadcast tiling with this operator's buffer counts."""

import math
from functools import partial
from typing import Any

from ...hardware.chips import REGBASE, parse_chip
from ...hardware.dtypes import item_size, require_dtype
from ...hardware.integers import BLOCK_BYTES, ceil_div, last_piece, round_down, round_up
from ...hardware.plan import Knob, Plan
from ...hardware.schedules import DealtSchedule
from ...hardware.shapes import broadcast, broadcast_strides, padded
from ...text.errors import NotModelled, Rejected
from ...text.spelling import Shape, ShapeLike, parse_int, parse_shape
from .contract import MAX_RANK
from .edges import conditions
from .pool import CACHE_BYTES, POOLS, full_tile

WORKSPACE_BYTES = 16 * 2**20
FAILED = "GRAPH_FAILED"
_STEP = 128
DTYPES = tuple(POOLS)

MEANINGS = {
    "tilingKey": "8 one axis; 0 or 1 broadcast",
    "blockDim": "blocks launched",
    "workspace": "bytes of workspace",
    "localMemorySize": "UB less the data cache",
    "dimLen": "elements",
    "tileNum": "elements in a tile, despite the name",
    "blockNum": "cores used",
    "scalarFlag": "1 if x has one element, plus 2 if y has",
    "shapeLen": "axes left after merging",
    "ubSplitAxis": "the axis that tiles cut",
    "ubFormer": "a tile's length on that axis",
    "ubTail": "length of the last piece",
    "ubOuter": "pieces along that axis",
    "blockFormer": "tiles of a core",
    "blockTail": "tiles of the last core",
    "dimProductBeforeUbInner": "tiles in all",
    "elemNum": "elements that a buffer holds",
    "outputDims": "merged shape of the output",
    "inputBrcDims": "merged shapes of x and y",
    "inputBrcStrides": "their strides; 0 repeats",
}


def merge_axes(x: Shape, y: Shape, out: Shape) -> tuple[Shape, ...]:
    """The three shapes without axes of length 1, and with neighbours that broadcast alike made one."""
    if x == y:
        return ((math.prod(out),),) * 3
    x, y = padded(x, len(out)), padded(y, len(out))
    xs, ys, outs, previous = [], [], [], None
    for axis, size in enumerate(out):
        if size == 1:
            continue
        repeated = x[axis] == 1, y[axis] == 1
        if repeated == previous:
            xs[-1], ys[-1], outs[-1] = xs[-1] * x[axis], ys[-1] * y[axis], outs[-1] * size
        else:
            xs.append(x[axis])
            ys.append(y[axis])
            outs.append(size)
        previous = repeated
    return (tuple(xs), tuple(ys), tuple(outs)) if outs else ((1,),) * 3


def _hosts_tile(out: Shape, dtype: str, ub_size: int, cores: int) -> int:
    """Elements in a buffer: the full tile, or fewer where that would leave cores idle."""
    full = full_tile(dtype, ub_size, len(out))
    if full < 1:
        raise Rejected(f"a UB of {ub_size} bytes holds no tile of {dtype}", FAILED)
    if len(out) == 1:
        least, share = 512 // item_size(dtype), out[0] // cores
        return least if share < least else min(full, round_down(share, 512 // POOLS[dtype].widest))
    tiles = _tile_count(out, full)
    per_core = ceil_div(tiles, cores)
    if ceil_div(tiles, per_core) == cores:
        return full
    # Shrink the tile until every core would be as busy as the first, then go one step back.
    largest = _largest_cut_into(out, cores * per_core)
    steps = ceil_div(full - max(largest, 512), _STEP) - 1
    return round_up(full - _STEP * max(0, steps), _STEP)


def _largest_cut_into(out: Shape, tiles: int) -> int:
    """The most elements in a buffer that still cut `out` into `tiles` or more. 0 if it has fewer elements."""
    inner = math.prod(out)
    for length in out:
        if length >= tiles > 1:
            return inner // length * ceil_div(length, tiles - 1) - 1
        inner, tiles = inner // length, ceil_div(tiles, length)
    return 0


def _one_axis(out: Shape, tile: int, cores: int) -> tuple[DealtSchedule, int]:
    """The tiles, and the cores that they take."""
    (length,) = out
    tiles = ceil_div(length, tile)
    # At least two tiles a core, so that double buffering has something to overlap.
    used = ceil_div(tiles, max(2, ceil_div(tiles, cores)))
    return DealtSchedule(out, (min(tile, length),), ceil_div(tiles, used)), used


def _split(out: Shape, elements: int) -> tuple[int, int]:
    """The axis that is cut, and a tile's length along it."""
    axis, inner = len(out) - 1, 1
    while axis and inner * out[axis] <= elements:
        axis, inner = axis - 1, inner * out[axis]
    return axis, elements // inner


def _tile_count(out: Shape, elements: int) -> int:
    axis, step = _split(out, elements)
    return math.prod(out[:axis]) * ceil_div(out[axis], step)


def _several_axes(out: Shape, elements: int, cores: int) -> tuple[DealtSchedule, int]:
    axis, step = _split(out, elements)
    tiles = math.prod(out[:axis]) * ceil_div(out[axis], step)
    tile, per_core = (1,) * axis + (min(step, out[axis]),) + out[axis + 1 :], ceil_div(tiles, cores)
    return DealtSchedule(out, tile, per_core), ceil_div(tiles, per_core)


def _fields(x: Shape, y: Shape, cut: DealtSchedule, elements: int, used: int, ub_size: int) -> dict[str, Any]:
    out, (axis, step) = cut.view, _split(cut.view, elements)
    launch = {
        "tilingKey": 8 if len(out) == 1 else int(len(out) - axis > 5),
        "blockDim": used,
        "workspace": WORKSPACE_BYTES,
        "localMemorySize": ub_size - CACHE_BYTES,
    }
    if len(out) == 1:
        scalars = (x == (1,)) + 2 * (y == (1,))
        return {**launch, "dimLen": out[0], "tileNum": elements, "blockNum": used, "scalarFlag": scalars}
    return {
        **launch,
        "shapeLen": len(out),
        "ubSplitAxis": axis,
        "ubFormer": step,
        "ubTail": last_piece(out[axis], step),
        "ubOuter": ceil_div(out[axis], step),
        "blockFormer": cut.per_core,
        "blockTail": last_piece(cut.tile_count, cut.per_core),
        "blockNum": used,
        "dimProductBeforeUbInner": cut.tile_count,
        "elemNum": elements,
        "outputDims": list(out),
        "inputBrcDims": [list(x), list(y)],
        "inputBrcStrides": [broadcast_strides(x, out), broadcast_strides(y, out)],
    }


def solve(
    shape: ShapeLike,
    dtype: Any,
    *,
    other_shape: ShapeLike | None = None,
    tile: int | None = None,
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for a dividend of ``shape`` and a divisor of ``other_shape``, in the compute dtype ``dtype``.

    ``tile`` replaces the host's choice of the elements that a buffer holds: ``tileNum`` on one axis, and
    ``elemNum`` on several. An empty tensor and float64 are rejected: the API never sends them to this tiling.
    """
    found = parse_chip(chip)
    if found.arch != REGBASE:
        raise NotModelled(f"only the 950's Remainder tiling is modelled, not the {found.name}'s")
    ub_size, cores, hardware = found.resources(ub_size, cores)
    shape, dtype = parse_shape(shape), require_dtype("an AI Core compute dtype", dtype, DTYPES, FAILED)
    other = shape if other_shape is None else parse_shape(other_shape)
    out = broadcast(shape, other)
    if out is None:
        raise Rejected(f"the shapes {list(shape)} and {list(other)} do not broadcast", FAILED)
    if len(out if out == shape else parse_shape(out)) > MAX_RANK:
        raise Rejected(f"the rank may be at most {MAX_RANK}, not {len(out)}", "ACLNN_ERR_PARAM_INVALID")
    if 0 in out:
        raise Rejected(f"the tiling takes no empty tensor, but the output's shape is {list(out)}", FAILED)
    x, y, view = merge_axes(shape, other, out)
    tile = None if tile is None else parse_int("tile", tile, 1)
    elements, pool = tile or _hosts_tile(view, dtype, ub_size, cores), POOLS[dtype]
    schedule, used = (_one_axis if len(view) == 1 else _several_axes)(view, elements, cores)
    other_shape = None if other == shape else other
    return Plan(
        operator="remainder",
        template="one axis" if len(view) == 1 else "broadcast",
        arguments={"shape": shape, "dtype": dtype, "other_shape": other_shape, "tile": tile, **hardware},
        patches=("tile",),
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=used,
        view=view,
        buffers=pool.buffers(elements),
        schedule=schedule,
        knob=Knob(elements, "element", BLOCK_BYTES // pool.widest),
        own_findings=pool.findings(elements, ub_size),
        bytes_moved=item_size(dtype) * (math.prod(shape) + math.prod(other) + math.prod(out)),
        write_fields=partial(_fields, x, y, schedule, elements, used, ub_size),
        write_notes=partial(pool.notes, elements, ub_size),
        conditions=conditions,
    )
