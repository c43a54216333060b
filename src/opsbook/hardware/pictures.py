"""Pictures of a UB and of a tensor's tiles. Their markup is bounded in size, whatever the tensor's."""

import colorsys
import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from ..text.display import PALETTE, TONES, Block, Folded, Picture, Table, counted
from ..text.spelling import Shape
from .buffers import Buffer, bytes_used, memory_findings, with_offsets
from .integers import ceil_div
from .schedules import GridSchedule, RegularSchedule

MAX_BANDS = 80
_BUFFER_COLOURS = [colour for colour in PALETTE if colour != TONES["error"]]
CORE_COLOURS = ("#56B4E9", "#A6D6F2")
MAP_HEIGHT = 44
_CALLOUTS_IN_A_ROW = 20
_FEW_FIELDS = 6

Box = tuple[float, float, float, float]  # left, top, width and height, as fractions


def svg(title: str, height: int, shapes: Sequence[str]) -> str:
    return (
        f'<svg role="img" aria-label="{escape(title)}" width="100%" height="{height}" font-size="12" '
        f'style="display:block;width:100%;height:{height}px">{"".join(shapes)}</svg>'
    )


def rect(left: float, width: float, top: float, height: float, paint: str, title: str = "") -> str:
    tip = f"<title>{escape(title)}</title>" if title else ""
    return f'<rect x="{left:.2%}" width="{width:.2%}" y="{top:.4g}" height="{height:.4g}" {paint}>{tip}</rect>'


def label(left: float, baseline: float, text: str, anchor: str = "start", fill: str = "currentColor") -> str:
    return f'<text x="{left:.2%}" y="{baseline:.4g}" text-anchor="{anchor}" fill="{fill}">{escape(text)}</text>'


def caption(text: str) -> str:
    return f'<div style="margin:10px 0 3px">{escape(text)}</div>'


class _Legend(Table):
    """The table of buffers, with each name in its colour on the bar."""

    def __init__(self, buffers: Sequence[Buffer], keys: Sequence[str]) -> None:
        rows = [
            (str(buffer.name), offset, buffer.copies, buffer.allocated, buffer.touched, buffer.overrun or None)
            for offset, buffer in with_offsets(buffers)
        ]
        headings = ("buffer", "offset", "copies", "bytes each", "touched", "overrun")
        shown = len(headings) if any(buffer.touched is not None for buffer in buffers) else 4
        super().__init__(headings[:shown], (row[:shown] for row in rows))
        self._keys = keys

    def _marked(self, row: int, column: int, cell: str) -> str:
        return escape(cell) if column or not row else self._keys[row - 1]


def _colour(number: int) -> str:
    """Past the palette come pale hues, each as far as can be from those before it."""
    if number < len(_BUFFER_COLOURS):
        return _BUFFER_COLOURS[number]
    channels = colorsys.hls_to_rgb((number * 0.618034 + 0.42) % 1, (0.72, 0.84, 0.62)[number % 3], 0.6)
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in channels)


def _callouts(middles: Sequence[float]) -> tuple[list[str], int]:
    """Numbers under the bar, spread so as not to touch, each with a line to its place. Also gives their height."""
    rows, places = ceil_div(len(middles), _CALLOUTS_IN_A_ROW), list[float]()
    gap = 0.96 / _CALLOUTS_IN_A_ROW / max(rows, 1)
    for at, middle in enumerate(middles):
        last_possible = 0.98 - gap * (len(middles) - 1 - at)
        places.append(min(max(middle, places[-1] + gap if places else 0.02), last_possible))
    shapes = []
    for at, (middle, place) in enumerate(zip(middles, places, strict=True)):
        shapes.append(f'<line x1="{middle:.2%}" y1="36" x2="{place:.2%}" y2="46" stroke="currentColor" opacity=".6"/>')
        shapes.append(label(place, 57 + 12 * (at % rows), str(at + 1), "middle"))
    return shapes, 10 + 12 * rows if rows else 0


def _bar(buffers: Sequence[Buffer], ub_size: int) -> tuple[str, list[str], list[str]]:
    """The bar; each buffer's key; and the keys of those that it shows by a number, for want of room for the name."""
    used = bytes_used(buffers)
    span = max(used, ub_size)
    tones = {found.buffer: TONES[found.severity] for found in memory_findings(buffers, ub_size)}
    shapes, keys, numbered, middles = [], [], [], list[float]()
    for number, (offset, buffer) in enumerate(with_offsets(buffers)):
        left, width, name = offset / span, buffer.copies * buffer.allocated / span, str(buffer.name)
        paint = f'fill="{_colour(number)}" stroke="#fff" stroke-width=".5"'
        copies = buffer.copies if buffer.copies <= 8 else 1
        title = f"{name}: {buffer.copies} x {buffer.allocated:,} bytes"
        shapes += [rect(left + i * width / copies, width / copies, 10, 26, paint, title) for i in range(copies)]
        named = width > 0.01 + 0.021 * len(name)  # at a phone's width
        swatch = f'<span style="color:{_colour(number)}">&#9632;</span>{"" if named else f" <b>{len(middles) + 1}</b>"}'
        keys.append(f'<span style="white-space:nowrap">{swatch} {escape(name)}</span>')
        if named:
            shapes.append(label(left + 0.008, 27, name, fill="#000" if number else "#fff"))
        else:
            numbered.append(keys[-1])
            middles.append(left + width / 2)
        if buffer.overrun:
            shapes.append(label(min(left + width, 0.988), 9, "▼", "middle", tones[buffer.name]))
    shapes.append(rect(0, ub_size / span, 10, 26, 'fill="none" stroke="currentColor"'))
    if used > ub_size:
        excess = max(1 - ub_size / span, 0.005)
        shapes.append(rect(1 - excess, excess, 3, 7, f'fill="{TONES["error"]}"'))
    callouts, lower = _callouts(middles)
    balance = f"{ub_size - used:,} spare" if used <= ub_size else f"{used - ub_size:,} too many"
    shapes += [
        *callouts,
        label(0, 51 + lower, f"{used:,} of {ub_size:,} bytes"),
        label(1, 51 + lower, balance, "end"),
    ]
    return svg(f"Unified Buffer: {used:,} bytes used, {balance}", 56 + lower, shapes), keys, numbered


def ub_blocks(buffers: Sequence[Buffer], ub_size: int) -> list[Block]:
    """The UB as a bar of named buffers, and the same as a table."""
    bar, keys, _ = _bar(buffers, ub_size)
    return [Picture(bar), _Legend(buffers, keys)]


def ub_picture(buffers: Sequence[Buffer], ub_size: int) -> Picture:
    """The bar without the table, and so with a key of its own."""
    bar, _, numbered = _bar(buffers, ub_size)
    return Picture(f'{bar}<div style="display:flex;flex-wrap:wrap;gap:0 12px;font-size:12px">{"".join(numbered)}</div>')


def _bands(cores: int, of: int) -> Iterator[tuple[int, int]]:
    """First core and core count of each band, when `cores` out of `of` along an axis are drawn."""
    group = ceil_div(of, MAX_BANDS)
    return ((first, min(group, cores - first)) for first in range(0, cores, group))


def _core_boxes(schedule: RegularSchedule, view: Shape) -> Iterator[tuple[int, int, Box]]:
    """A first core, a shade and a box for each band. The first axis runs left to right."""
    if not isinstance(schedule, GridSchedule):
        cores, total = schedule.cores, math.prod(view)
        for shade, (first, count) in enumerate(_bands(cores, cores)):
            start, stop = (schedule.elements_before(schedule.first_tile(at)) for at in (first, first + count))
            yield first, shade, (start / total, 0, (stop - start) / total, 1)
        return
    (length, depth), (across, down) = (*view, 1)[:2], (*schedule.grid, 1)[:2]
    for share in schedule.shares:
        (x, y), (first_x, first_y) = (*share.origin, 0)[:2], (*share.first_core, 0)[:2]
        (cores_x, cores_y), (size_x, size_y) = (*share.grid, 1)[:2], (*share.extent, 1)[:2]
        thin = ceil_div(across * down, 2 * MAX_BANDS) if min(across, down) > 1 else 1
        for column, (i, wide) in enumerate(_bands(cores_x, across if thin == 1 else across * MAX_BANDS // 8)):
            for row, (j, high) in enumerate(_bands(cores_y, down if thin == 1 else down * MAX_BANDS // 8)):
                box = (
                    (x + i * size_x) / length,
                    (y + j * size_y) / depth,
                    wide * size_x / length,
                    high * size_y / depth,
                )
                yield (first_x + i) * down + first_y + j, first_x + first_y + column + row, box


def _ruled(extent: Shape, step: Shape, title: str) -> str:
    """A box ruled at every `step`, or hatched where the lines would merge."""
    (length, depth), (step_x, step_y) = (*extent, 1)[:2], (*step, 1)[:2]
    across = [at / length for at in range(step_x, length, step_x)] if length <= MAX_BANDS * step_x else None
    down = [at / depth for at in range(step_y, depth, step_y)] if depth <= 10 * step_y else None
    path = "".join(f"M{at:.4g} 0V1" for at in ([i / 100 for i in range(100)] if across is None else across))
    path += "".join(f"M0 {at:.4g}H1" for at in ([i / 10 for i in range(10)] if down is None else down))
    lines = (
        f'<svg viewBox="0 0 1 1" preserveAspectRatio="none"><path d="{path}" stroke="#123" '
        'vector-effect="non-scaling-stroke"/></svg>'
    )
    return svg(title, 30, [rect(0, 1, 0, 30, f'fill="{CORE_COLOURS[0]}"'), lines])


def tile_map(schedule: RegularSchedule, view: Shape, launched: str, passes: Shape | None) -> Picture:
    """The tensor coloured by core, then the first core's part enlarged to show its tiles."""
    if not schedule.tile_count:
        return Picture(caption("No tile is computed."))
    if isinstance(schedule, GridSchedule):
        extent, step = schedule.shares[0].extent, schedule.shares[0].tile
        tile, tiles = step, math.prod(schedule.shares[0].passes)
        order = "drawn on its side: the first row is at the left" if len(view) > 1 else "left to right"
    else:
        tile, tiles = schedule.tile, min(schedule.per_core, schedule.tile_count)
        extent, step, order = (tiles,), (1,), "tile after tile"
    if passes:
        words = f"The tile {list(view)}, cut into passes of up to {list(passes)} ({order}):"
        return Picture(caption(words) + _ruled(view, passes, words))
    shapes, free = [], 0.0
    for core, shade, (left, top, width, height) in sorted(_core_boxes(schedule, view)):
        paint = f'fill="{CORE_COLOURS[shade % 2]}"'
        shapes.append(rect(left, width, top * MAP_HEIGHT, height * MAP_HEIGHT, paint))
        if top == 0 and free <= left < 0.93:
            shapes.append(label(left, MAP_HEIGHT + 13, f"↑{core}"))
            free = left + 0.124
    whole = f"The tensor {list(view)} {launched} ({order}):"
    size = list(tile) if len(tile) == len(view) else f"{counted(tile[0], 'row')} by {counted(tile[1], 'column')}"
    part = f"The first core's part, in {counted(tiles, 'tile')} of up to {size}:"
    return Picture(caption(whole) + svg(whole, MAP_HEIGHT + 16, shapes) + caption(part) + _ruled(extent, step, part))


def field_text(value: Any) -> str:
    """A field as upstream's logs and tests would show it: no separators."""
    return f"{value:.7g}" if isinstance(value, float) else str(value)


class Fields(Table):
    """A tiling's fields and their meanings. In HTML they flow into columns, to keep a plan short."""

    def __init__(self, fields: Mapping[str, Any], meanings: Mapping[str, str]) -> None:
        rows = ((str(name), field_text(value), meanings.get(name, "")) for name, value in fields.items())
        shown = 3 if meanings else 2
        super().__init__(("field", "value", "meaning")[:shown], (row[:shown] for row in rows))

    def html(self) -> str:
        cells = "\n".join(
            f'<div style="break-inside:avoid;padding:3px 0"><span style="font-family:monospace">{escape(name)} '
            f"<b>{escape(value)}</b></span><br>"
            f'<small style="opacity:.8;font-size:11px">{escape("".join(meaning))}</small></div>'
            for name, value, *meaning in self._lines[1:]
        )
        style = "columns:3 150px;margin:10px 0;line-height:1.2;font-size:13px;overflow-wrap:anywhere"
        return f'<div style="{style}">{cells}</div>'


def folded_if_long(table: Table, fields: int) -> Block:
    return Folded(table, f"The {fields} fields of the tiling") if fields > _FEW_FIELDS else table
