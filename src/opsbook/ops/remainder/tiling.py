"""FloorMod's host tiling on the 950, which is opbase's broadcast tiling with this operator's buffer counts."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ...hardware.buffers import Buffer
from ...hardware.chips import REGBASE, parse_chip
from ...hardware.dtypes import item_size, require_dtype
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, ceil_div, last_piece, round_down, round_up
from ...hardware.plan import Plan, largest_tile_note
from ...hardware.schedules import DealtSchedule, dealt
from ...hardware.shapes import broadcast, broadcast_strides, padded
from ...text.errors import NotModelled, Rejected
from ...text.spelling import Shape, ShapeLike, parse_shape
from .contract import MAX_RANK

CACHE_BYTES = 32768
WORKSPACE_BYTES = 16 * 2**20
FAILED = "GRAPH_FAILED"
_STEP = 128


class Budget(NamedTuple):
    temporaries: int
    widest: int  # bytes of the widest element that the computation holds
    reserved: int

    @property
    def buffers(self) -> int:
        """Two inputs and an output, double-buffered; the temporaries; Fmod's scratch."""
        return 6 + self.temporaries + 1


BUDGETS = {
    "float16": Budget(3, 4, 0),
    "bfloat16": Budget(3, 4, 0),
    "float32": Budget(1, 4, 0),
    "int32": Budget(0, 4, CACHE_BYTES),
    "int64": Budget(0, 8, CACHE_BYTES),
}
DTYPES = tuple(BUDGETS)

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

Tiling = tuple[int, dict[str, Any], DealtSchedule, int]  # key, fields, schedule, elements in a buffer


def merge_axes(x: Shape, y: Shape, out: Shape) -> tuple[Shape, ...]:
    """The three shapes without axes of length 1, and with neighbours that broadcast alike made one."""
    merged: list[list[int]] = []
    for sizes in zip(padded(x, len(out)), padded(y, len(out)), out, strict=True):
        if sizes[2] == 1:
            continue
        if merged and [size == 1 for size in merged[-1]] == [size == 1 for size in sizes]:
            merged[-1] = [outer * inner for outer, inner in zip(merged[-1], sizes, strict=True)]
        else:
            merged.append(list(sizes))
    return tuple(zip(*(merged or [[1, 1, 1]]), strict=True))


def _one_axis(x: Shape, y: Shape, out: Shape, dtype: str, ub_size: int, cores: int) -> Tiling:
    budget, (length,) = BUDGETS[dtype], out
    full = round_down((ub_size - budget.reserved) // budget.buffers, 512) // budget.widest
    least = 512 // item_size(dtype)
    tile = least if length < cores * least else min(full, round_down(length // cores, 512 // budget.widest))
    if min(tile, full) < 1:
        raise Rejected(f"a UB of {ub_size} bytes holds no tile of {dtype}", FAILED)
    tiles = ceil_div(length, tile)
    # At least two tiles a core, so that double buffering has something to overlap.
    used = ceil_div(tiles, max(2, ceil_div(tiles, cores)))
    fields = {
        "dimLen": length,
        "tileNum": tile,
        "blockNum": used,
        "scalarFlag": (x == (1,)) + 2 * (y == (1,)),
    }
    return 8, fields, dealt(out, (tile,), used), tile


def _cut(out: Shape, elements: int, cores: int) -> tuple[DealtSchedule, int, int]:
    """Also the axis that is cut, and a tile's length along it."""
    axis = max((axis for axis in range(len(out)) if math.prod(out[axis:]) > elements), default=0)
    step = elements // math.prod(out[axis + 1 :])
    return dealt(out, (*[1] * axis, step, *out[axis + 1 :]), cores), axis, step


def _several_axes(x: Shape, y: Shape, out: Shape, dtype: str, ub_size: int, cores: int) -> Tiling:
    budget = BUDGETS[dtype]
    room = (ub_size - budget.reserved) // (budget.buffers * budget.widest)
    elements = round_down(room, REPEAT_BYTES // item_size(dtype))
    if elements < 1:
        raise Rejected(f"a UB of {ub_size} bytes holds no tile of {dtype}", FAILED)
    cut, axis, step = _cut(out, elements, cores)
    if cut.cores < cores:
        # Shrink the tile until every core would be as busy as the first, then go one step back.
        wanted, smaller = cores * cut.per_core, range(elements - _STEP, 512, -_STEP)
        steps = bisect_left(smaller, wanted, key=lambda tried: _cut(out, tried, cores)[0].tile_count)
        elements = round_up(elements - _STEP * steps, _STEP)
        cut, axis, step = _cut(out, elements, cores)
    fields = {
        "shapeLen": len(out),
        "ubSplitAxis": axis,
        "ubFormer": step,
        "ubTail": last_piece(out[axis], step),
        "ubOuter": ceil_div(out[axis], step),
        "blockFormer": cut.per_core,
        "blockTail": last_piece(cut.tile_count, cut.per_core),
        "blockNum": cut.cores,
        "dimProductBeforeUbInner": cut.tile_count,
        "elemNum": elements,
        "outputDims": list(out),
        "inputBrcDims": [list(x), list(y)],
        "inputBrcStrides": [broadcast_strides(x, out), broadcast_strides(y, out)],
    }
    return int(len(out) - axis > 5), fields, cut, elements


def _buffers(elements: int, budget: Budget) -> tuple[Buffer, ...]:
    size = elements * budget.widest
    temporaries = [Buffer("temporaries", size, copies=budget.temporaries)] if budget.temporaries else []
    return (*(Buffer(name, size, copies=2) for name in ("x", "y", "out")), *temporaries, Buffer("fmod", size))


def _notes(elements: int, budget: Budget, ub_size: int) -> Iterator[str]:
    yield f"The layout is inferred: the host counts {budget.buffers} buffers of {budget.widest}-byte elements."
    best = round_down((ub_size - budget.reserved) // budget.buffers, BLOCK_BYTES) // budget.widest
    yield largest_tile_note(best, elements, "element")


def solve(
    shape: ShapeLike,
    dtype: Any,
    *,
    other_shape: ShapeLike | None = None,
    chip: str = "950",
    ub_size: int | None = None,
    cores: int | None = None,
) -> Plan:
    """The plan for a dividend of ``shape`` and a divisor of ``other_shape``, in the compute dtype ``dtype``.

    The host gives only a count of buffers, so their layout is inferred. An empty tensor and float64 are
    rejected: the API never sends them to this tiling.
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
    if len(parse_shape(out)) > MAX_RANK:
        raise Rejected(f"the rank may be at most {MAX_RANK}, not {len(out)}", "ACLNN_ERR_PARAM_INVALID")
    if 0 in out:
        raise Rejected(f"the tiling takes no empty tensor, but the output's shape is {list(out)}", FAILED)
    x, y, view = merge_axes(shape, other, out)
    key, fields, schedule, elements = (_one_axis if len(view) == 1 else _several_axes)(
        x, y, view, dtype, ub_size, cores
    )
    budget = BUDGETS[dtype]
    others = {"other_shape": None if other == shape else other}
    launch = {
        "tilingKey": key,
        "blockDim": fields["blockNum"],
        "workspace": WORKSPACE_BYTES,
        "localMemorySize": ub_size - CACHE_BYTES,
    }
    return Plan(
        operator="remainder",
        template="one axis" if len(view) == 1 else "broadcast",
        arguments={"shape": shape, "dtype": dtype, **others, **hardware},
        fields=launch | fields,
        meanings=MEANINGS,
        ub_size=ub_size,
        cores=cores,
        cores_used=fields["blockNum"],
        view=view,
        buffers=_buffers(elements, budget),
        schedule=schedule,
        bytes_moved=item_size(dtype) * sum(map(math.prod, (shape, other, out))),
        write_notes=partial(_notes, elements, budget, ub_size),
    )
