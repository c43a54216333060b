"""A result describes itself once, as blocks. They become terminal text or HTML, with all text escaped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from string import whitespace
from typing import Any, Literal, Protocol

Tone = Literal["good", "error", "warning", "note"]
Progress = Callable[[str, float], None]  # is told what is being done, and the fraction of it that is

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
TONES = {"good": "#009E73", "error": "#D55E00", "warning": "#E69F00", "note": "#999999"}
_CELL = "padding:2px 16px 2px 0;vertical-align:top;border-bottom:1px solid #8883;text-align:"


def printable(text: str) -> str:
    """Text whose control characters cannot drive a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def as_text(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula. One that looks guarded gets a quote too, for `from_text`."""
    could_be_formula = text.lstrip("'" + whitespace).startswith(("=", "+", "-", "@"))
    return f"'{text}" if could_be_formula else text


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    guarded = cell.startswith("'") and as_text(cell[1:]) == cell
    return cell[1:] if guarded else cell


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def numbered(noun: str, first: int, last: int) -> str:
    """Such as "row 3" or "rows 3 to 9"."""
    return f"{noun} {first:,}" if first == last else f"{noun}s {first:,} to {last:,}"


class Block(Protocol):
    def text(self) -> str: ...
    def html(self) -> str: ...


@dataclass(frozen=True)
class Line:
    """A sentence, with an optional label before it and a tone that marks it."""

    body: str
    label: str = ""
    tone: Tone | None = None

    def text(self) -> str:
        return printable(f"{self.label}: {self.body}" if self.label else self.body)

    def html(self) -> str:
        mark = f";border-left:4px solid {TONES[self.tone]};padding-left:8px" if self.tone else ""
        label = f"<b>{escape(self.label)}:</b> " if self.label else ""
        return f'<div style="margin:5px 0;overflow-wrap:anywhere{mark}">{label}{escape(self.body)}</div>'


@dataclass(frozen=True)
class Verbatim:
    """Text that is meant to be copied, with its spaces kept."""

    body: str
    label: str
    indented: bool = False  # it belongs to the block before it

    def text(self) -> str:
        return printable(f"{'  ' if self.indented else ''}{self.label}: {self.body}")

    def html(self) -> str:
        body = f'<span style="font-family:monospace;white-space:pre-wrap">{escape(self.body)}</span>'
        margin = "0 0 8px 12px;font-size:13px" if self.indented else "5px 0"
        return f'<div style="margin:{margin};overflow-wrap:anywhere"><b>{escape(self.label)}:</b> {body}</div>'


@dataclass(frozen=True)
class Picture:
    """Markup that a terminal goes without."""

    markup: str

    def text(self) -> str:
        return ""

    def html(self) -> str:
        return self.markup


@dataclass(frozen=True)
class Folded:
    """A block that a page shows only when its title is clicked. A terminal always shows it."""

    block: Block
    title: str

    def text(self) -> str:
        return f"\n{self.block.text()}\n"

    def html(self) -> str:
        summary = f'<summary style="cursor:pointer">{escape(self.title)}</summary>'
        return f'<details style="margin:8px 0">{summary}{self.block.html()}</details>'


class Shown:
    """Gives a result its `str` and its notebook display."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __str__(self) -> str:
        parts = []
        for block in self._blocks():
            text = block.text()
            if text:
                parts.append(f"\n{text}\n" if isinstance(block, Table) else text)
        return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")

    def _repr_html_(self) -> str:
        body = "\n".join(block.html() for block in self._blocks())
        return f'<div class="opsbook" style="font-size:14px;line-height:1.4;max-width:860px">{body}</div>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        # What nbval compares, and what a notebook shows before it is run.
        return {"text/plain": str(self)}


class Blocks(Shown):
    def __init__(self, *blocks: Block) -> None:
        self._listed = blocks

    def _blocks(self) -> Iterable[Block]:
        return self._listed


class Table(Shown):
    """Rows under headings. Integers get thousands separators, and columns of numbers align right."""

    def __init__(self, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        values = [list(row) for row in rows]
        if any(len(row) != len(headings) for row in values):
            raise ValueError(f"every row of this table needs {len(headings)} cells, one for each heading")
        self._lines = [[str(heading) for heading in headings], *([_cell(v) for v in row] for row in values)]
        self._right = [all(_is_number(line[column]) for line in self._lines[1:]) for column in range(len(headings))]

    def _blocks(self) -> Iterable[Block]:
        return [self]

    def __repr__(self) -> str:
        return self.text()

    def text(self) -> str:
        lines = [[printable(cell) for cell in line] for line in self._lines]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(
            "  ".join(
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(line, widths, self._right, strict=True)
            ).rstrip()
            for line in lines
        )

    def html(self) -> str:
        def row(number: int, line: list[str]) -> str:
            tag = "td" if number else "th"
            cells = (
                f'<{tag} style="{_CELL}{"right" if right else "left"}">{self._marked(number, column, cell)}</{tag}>'
                for column, (cell, right) in enumerate(zip(line, self._right, strict=True))
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(row(number, line) for number, line in enumerate(self._lines))
        table = f'<table style="border-collapse:collapse;margin:6px 0;table-layout:auto">{body}</table>'
        return f'<div style="overflow-x:auto">{table}</div>'

    def _marked(self, row: int, column: int, cell: str) -> str:
        """A cell's HTML. Subclasses decorate it. The headings are row 0."""
        return escape(cell)


def _cell(value: Any) -> str:
    if isinstance(value, str | bool):
        return str(value)
    if value is None:
        return "-"
    if hasattr(value, "__index__") and not hasattr(value, "__len__"):
        return f"{int(value):,}"
    # NumPy's own reprs change between versions.
    return f"{float(value):.7g}" if hasattr(value, "__float__") and not hasattr(value, "__len__") else str(value)


def _is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "").removesuffix("%"))
    except ValueError:
        return cell in ("-", "")
    return True
