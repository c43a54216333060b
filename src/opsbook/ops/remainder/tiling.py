"""FloorMod's host tiling on the 950, which is opbase's broadcast tiling with this operator's buffer counts.

It first merges axes. One template takes a single merged axis, and another takes several.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...hardware.chips import REGBASE, parse_chip
from ...hardware.dtypes import item_size, require_dtype
from ...hardware.integers import BLOCK_BYTES, ceil_div, last_piece, round_down, round_up
from ...hardware.plan import Knob, Plan
from ...hardware.schedules import DealtSchedule
from ...hardware.shapes import broadcast, broadcast_strides, padded
from ...hardware.tile_limit import limit_note
from ...text.errors import NotModelled, OutsideTheModel, Rejected
from ...text.spelling import MAX_ELEMENTS, Shape, ShapeLike, parse_int, parse_shape
from .buffers import CACHE_BYTES, POOLS, full_tile
from .contract import INVALID, MAX_RANK
from .edges import conditions

DTYPES = tuple(POOLS)
WORKSPACE_BYTES = 16 * 2**20
FAILED = "GRAPH_FAILED"
MAX_COPY_AXES = 5  # that one copy into the UB can walk; a tile with more takes another kernel
# On several axes, the host shrinks a tile by so many elements at a time, and stops at the second figure.
SHRINK_STEP, SHRINK_FLOOR = 128, 512

MEANINGS = {
    "tilingKey": "8 one axis; 0 or 1 broadcast",
    "blockDim": "launch blocks",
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


class Merged(NamedTuple):
    """The shapes of the operands and of the result, as the tiling sees them."""

    x: Shape
    y: Shape
    out: Shape


class Tiling(NamedTuple):
    """What the host decides for one call."""

    elements: int  # that a buffer holds
    schedule: DealtSchedule
    cores: int  # launched


def merge_axes(x: Shape, y: Shape, out: Shape) -> Merged:
    """The three shapes without axes of length 1, and with neighbours that broadcast alike made one."""
    if x == y or math.prod(out) == 1:
        flat = (math.prod(out),)
        return Merged(flat, flat, flat)
    xs: list[int] = []
    ys: list[int] = []
    outs: list[int] = []
    previous = None
    for x_size, y_size, size in zip(padded(x, len(out)), padded(y, len(out)), out, strict=True):
        if size == 1:
            continue
        repeated = (x_size == 1, y_size == 1)
        if repeated == previous:
            xs[-1] *= x_size
            ys[-1] *= y_size
            outs[-1] *= size
        else:
            xs.append(x_size)
            ys.append(y_size)
            outs.append(size)
        previous = repeated
    return Merged(tuple(xs), tuple(ys), tuple(outs))


def _checked_full_tile(dtype: str, ub_size: int, axes: int) -> int:
    full = full_tile(dtype, ub_size, axes)
    if full < 1:
        raise Rejected(f"a UB of {ub_size} bytes holds no tile of {dtype}", FAILED)
    return full


def _one_axis(length: int, dtype: str, ub_size: int, cores: int, given_tile: int | None) -> Tiling:
    elements = given_tile or _one_axis_tile(length, dtype, ub_size, cores)
    tiles = ceil_div(length, elements)
    # At least two tiles a core, so that double buffering has something to overlap.
    launched = ceil_div(tiles, max(2, ceil_div(tiles, cores)))
    schedule = DealtSchedule((length,), (min(elements, length),), per_core=ceil_div(tiles, launched))
    return Tiling(elements, schedule, launched)


def _one_axis_tile(length: int, dtype: str, ub_size: int, cores: int) -> int:
    """A core's share, in steps of 512 bytes, up to the full tile."""
    full = _checked_full_tile(dtype, ub_size, axes=1)
    least, share = 512 // item_size(dtype), length // cores
    if share < least:
        return least
    return min(full, round_down(share, 512 // POOLS[dtype].widest))


def _several_axes(out: Shape, dtype: str, ub_size: int, cores: int, given_tile: int | None) -> Tiling:
    """A tile is one index of the outer axes, a piece of the axis that is cut, and all of the inner axes."""
    elements = given_tile or _several_axes_tile(out, dtype, ub_size, cores)
    axis, piece, tiles = _cut(out, elements)
    tile = (1,) * axis + (min(piece, out[axis]),) + out[axis + 1 :]
    per_core = ceil_div(tiles, cores)
    return Tiling(elements, DealtSchedule(out, tile, per_core), ceil_div(tiles, per_core))


def _several_axes_tile(out: Shape, dtype: str, ub_size: int, cores: int) -> int:
    """The full tile, or a smaller one where that would leave cores idle."""
    full = _checked_full_tile(dtype, ub_size, axes=len(out))
    _, _, tiles = _cut(out, full)
    per_core = ceil_div(tiles, cores)
    if ceil_div(tiles, per_core) == cores:
        return full
    # The host takes SHRINK_STEP off the tile, again and again, until it is `stop` or less: small enough to keep every
    # core as busy as the first. Then it goes one step back. This counts those steps instead of taking them.
    stop = max(_largest_cut_into(out, cores * per_core), SHRINK_FLOOR)
    steps = max(1, ceil_div(full - stop, SHRINK_STEP))
    return round_up(full - SHRINK_STEP * (steps - 1), SHRINK_STEP)


def _cut(out: Shape, elements: int) -> tuple[int, int, int]:
    """The innermost axis that a buffer of `elements` cannot hold whole, a tile's length along it, and the tiles."""
    axis, inner = len(out) - 1, 1
    while axis > 0 and inner * out[axis] <= elements:
        inner *= out[axis]
        axis -= 1
    piece = elements // inner
    return axis, piece, math.prod(out[:axis]) * ceil_div(out[axis], piece)


def _largest_cut_into(out: Shape, tiles: int) -> int:
    """The most elements in a buffer that still cut `out` into `tiles` or more. 0 if it has fewer elements."""
    inner = math.prod(out)
    for length in out:
        inner //= length
        if length >= tiles > 1:
            too_long = ceil_div(length, tiles - 1)  # the shortest piece that gives fewer tiles
            return too_long * inner - 1
        tiles = ceil_div(tiles, length)  # that each index of this axis must give
    return 0


def host_fields(shapes: Merged, tiling: Tiling, ub_size: int) -> dict[str, Any]:
    x, y, out = shapes
    launch = {"blockDim": tiling.cores, "workspace": WORKSPACE_BYTES, "localMemorySize": ub_size - CACHE_BYTES}
    if len(out) == 1:
        return {
            "tilingKey": 8,
            **launch,
            "dimLen": out[0],
            "tileNum": tiling.elements,
            "blockNum": tiling.cores,
            "scalarFlag": (1 if x == (1,) else 0) + (2 if y == (1,) else 0),
        }
    axis, piece, tiles = _cut(out, tiling.elements)
    per_core = tiling.schedule.per_core
    return {
        "tilingKey": 1 if len(out) - axis > MAX_COPY_AXES else 0,
        **launch,
        "shapeLen": len(out),
        "ubSplitAxis": axis,
        "ubFormer": piece,
        "ubTail": last_piece(out[axis], piece),
        "ubOuter": ceil_div(out[axis], piece),
        "blockFormer": per_core,
        "blockTail": last_piece(tiles, per_core),
        "blockNum": tiling.cores,
        "dimProductBeforeUbInner": tiles,
        "elemNum": tiling.elements,
        "outputDims": list(out),
        "inputBrcDims": [list(x), list(y)],
        "inputBrcStrides": [broadcast_strides(x, out), broadcast_strides(y, out)],
    }


def _result_shape(x: Shape, y: Shape) -> Shape:
    out = broadcast(x, y)
    if out is None:
        raise Rejected(f"the shapes {list(x)} and {list(y)} do not broadcast", FAILED)
    if len(out) > MAX_RANK:
        raise Rejected(f"the rank may be at most {MAX_RANK}, not {len(out)}", INVALID)
    if 0 in out:
        raise Rejected(f"the tiling takes no empty tensor, but the output's shape is {list(out)}", FAILED)
    if math.prod(out) > MAX_ELEMENTS:
        raise OutsideTheModel(f"the output's shape, {list(out)}, has more than 2^63 - 1 elements")
    return out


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
    out = _result_shape(shape, other)
    tile = None if tile is None else parse_int("tile", tile, 1)

    merged = merge_axes(shape, other, out)
    if len(merged.out) == 1:
        template, tiling = "one axis", _one_axis(merged.out[0], dtype, ub_size, cores, tile)
    else:
        template, tiling = "broadcast", _several_axes(merged.out, dtype, ub_size, cores, tile)

    pool = POOLS[dtype]
    other_shape = None if other == shape else other
    return RemainderPlan(
        operator="remainder",
        template=template,
        arguments={"shape": shape, "dtype": dtype, "other_shape": other_shape, "tile": tile, **hardware},
        ub_size=ub_size,
        cores=cores,
        cores_used=tiling.cores,
        view=merged.out,
        buffers=pool.buffers(tiling.elements),
        schedule=tiling.schedule,
        tiling_findings=pool.findings(tiling.elements, ub_size),
        merged=merged,
        tiling=tiling,
    )


# The rules end here. What follows hands them to opsbook's tools.


@dataclass(frozen=True, kw_only=True, repr=False)
class RemainderPlan(Plan):
    merged: Merged
    tiling: Tiling
    patches = ("tile",)
    meanings = MEANINGS

    def _host_fields(self) -> dict[str, Any]:
        return host_fields(self.merged, self.tiling, self.ub_size)

    def _notes(self) -> Iterator[str]:
        yield from POOLS[self.arguments["dtype"]].notes(self.tiling.elements, self.ub_size)
        yield from limit_note(solve, self.arguments)

    def _conditions(self) -> dict[str, bool]:
        return conditions(self)

    def _bytes_moved(self) -> int:
        return item_size(self.arguments["dtype"]) * sum(math.prod(shape) for shape in self.merged)

    @property
    def knob(self) -> Knob:
        return Knob(self.tiling.elements, "element", BLOCK_BYTES // POOLS[self.arguments["dtype"]].widest)
