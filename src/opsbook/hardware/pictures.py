"""A plan's UB as a bar, and its fields as a table. Widths are fractions of the page's, and heights are pixels."""

import colorsys
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from ..text.display import PALETTE, TONES, Block, Folded, Picture, Table
from .buffers import Buffer, bytes_used, memory_findings, with_offsets
from .integers import ceil_div

_BUFFER_COLOURS = [colour for colour in PALETTE if colour != TONES["error"]]
_GOLDEN_RATIO = 0.618034  # of a turn from one hue to the next, which keeps any number of them apart
_BAR_TOP, _BAR_HEIGHT = 10, 26
_LETTER_WIDTH = 0.021  # on a phone
_MOST_COPIES_DRAWN = 8
_CALLOUTS_IN_A_ROW = 20
_FEW_FIELDS = 6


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


def _colour(number: int) -> str:
    """Past the palette come pale hues."""
    if number < len(_BUFFER_COLOURS):
        return _BUFFER_COLOURS[number]
    hue, lightness = (0.42 + number * _GOLDEN_RATIO) % 1, (0.72, 0.84, 0.62)[number % 3]
    return "#" + "".join(f"{round(255 * channel):02X}" for channel in colorsys.hls_to_rgb(hue, lightness, 0.6))


class _Segment(NamedTuple):
    """A buffer's stretch of the bar."""

    buffer: Buffer
    colour: str
    left: float
    width: float
    callout: int  # the number that stands for it if its name has no room, and otherwise 0

    def key(self) -> str:
        """Its colour, its number and its name, in HTML."""
        number = f" <b>{self.callout}</b>" if self.callout else ""
        swatch = f'<span style="color:{self.colour}">&#9632;</span>'
        return f'<span style="white-space:nowrap">{swatch}{number} {escape(str(self.buffer.name))}</span>'

    def shapes(self) -> list[str]:
        buffer, name = self.buffer, str(self.buffer.name)
        paint = f'fill="{self.colour}" stroke="#fff" stroke-width=".5"'
        title = f"{name}: {buffer.copies} x {buffer.allocated:,} bytes"
        copies = buffer.copies if buffer.copies <= _MOST_COPIES_DRAWN else 1
        shapes = []
        for copy in range(copies):
            left = self.left + copy * self.width / copies
            shapes.append(rect(left, self.width / copies, _BAR_TOP, _BAR_HEIGHT, paint, title))
        if not self.callout:
            ink = "#fff" if self.colour == _BUFFER_COLOURS[0] else "#000"  # only the first colour is dark
            shapes.append(label(self.left + 0.008, 27, name, fill=ink))
        return shapes


def _segments(buffers: Sequence[Buffer], ub_size: int) -> list[_Segment]:
    span = max(bytes_used(buffers), ub_size)
    segments, callouts = [], 0
    for number, (offset, buffer) in enumerate(with_offsets(buffers)):
        width = buffer._total / span
        has_room = width > 0.01 + _LETTER_WIDTH * len(str(buffer.name))
        if not has_room:
            callouts += 1
        segments.append(_Segment(buffer, _colour(number), offset / span, width, 0 if has_room else callouts))
    return segments


def _callouts(segments: Sequence[_Segment], rows: int) -> list[str]:
    """Their numbers under the bar, each with a line to its place. They are spread so as not to touch."""
    gap = 0.96 / _CALLOUTS_IN_A_ROW / max(rows, 1)
    shapes, first_free = [], 0.02
    for segment in segments:
        middle = segment.left + segment.width / 2
        last_possible = 0.98 - gap * (len(segments) - segment.callout)
        place = min(max(middle, first_free), last_possible)
        first_free = place + gap
        row = (segment.callout - 1) % rows
        shapes.append(f'<line x1="{middle:.2%}" y1="36" x2="{place:.2%}" y2="46" stroke="currentColor" opacity=".6"/>')
        shapes.append(label(place, 57 + 12 * row, str(segment.callout), "middle"))
    return shapes


def _bar(segments: Sequence[_Segment], ub_size: int) -> str:
    buffers = [segment.buffer for segment in segments]
    used = bytes_used(buffers)
    tones = {found.buffer: TONES[found.severity] for found in memory_findings(buffers, ub_size)}
    shapes = []
    for segment in segments:
        shapes += segment.shapes()
        if segment.buffer.overrun:
            end = min(segment.left + segment.width, 0.988)  # so that the mark stays in the picture
            shapes.append(label(end, 9, "▼", "middle", tones[segment.buffer.name]))

    ub_width = ub_size / max(used, ub_size)
    shapes.append(rect(0, ub_width, _BAR_TOP, _BAR_HEIGHT, 'fill="none" stroke="currentColor"'))
    if used > ub_size:
        excess = max(1 - ub_width, 0.005)  # a few bytes too many must still show
        shapes.append(rect(1 - excess, excess, 3, 7, f'fill="{TONES["error"]}"'))

    numbered = [segment for segment in segments if segment.callout]
    rows = ceil_div(len(numbered), _CALLOUTS_IN_A_ROW)
    shapes += _callouts(numbered, rows)
    baseline = 61 + 12 * rows if rows else 51
    balance = f"{ub_size - used:,} spare" if used <= ub_size else f"{used - ub_size:,} too many"
    shapes += [label(0, baseline, f"{used:,} of {ub_size:,} bytes"), label(1, baseline, balance, "end")]
    return svg(f"Unified Buffer: {used:,} bytes used, {balance}", baseline + 5, shapes)


class _Legend(Table):
    """The table of buffers, with each name in its colour on the bar."""

    def __init__(self, buffers: Sequence[Buffer], segments: Sequence[_Segment]) -> None:
        rows = [
            (str(buffer.name), offset, buffer.copies, buffer.allocated, buffer.touched, buffer.overrun or None)
            for offset, buffer in with_offsets(buffers)
        ]
        headings = ["buffer", "offset", "copies", "bytes each"]
        if any(buffer.touched is not None for buffer in buffers):
            headings += ["touched", "overrun"]
        super().__init__(headings, (row[: len(headings)] for row in rows))
        self._segments = segments

    def _marked(self, row: int, column: int, cell: str) -> str:
        is_a_name = row > 0 and column == 0
        return self._segments[row - 1].key() if is_a_name else escape(cell)


def ub_blocks(buffers: Sequence[Buffer], ub_size: int) -> list[Block]:
    """The UB as a bar of named buffers, and the same as a table."""
    segments = _segments(buffers, ub_size)
    return [Picture(_bar(segments, ub_size)), _Legend(buffers, segments)]


def ub_picture(buffers: Sequence[Buffer], ub_size: int) -> Picture:
    """The bar without the table, and so with a key of its own."""
    segments = _segments(buffers, ub_size)
    keys = "".join(segment.key() for segment in segments if segment.callout)
    style = "display:flex;flex-wrap:wrap;gap:0 12px;font-size:12px"
    return Picture(f'{_bar(segments, ub_size)}<div style="{style}">{keys}</div>')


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
