"""The book's three kinds of plot, in one style: narrow, large type, a white ground, and more than colour."""

import io
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import ArrayLike

from ..numerics.formats import Array
from ..text.display import PALETTE, counted
from .points import Points, power_label

WIDTH = 5.8  # inches; with 11-point type this is still legible on a phone
DPI = 150
_SERIES_COLOURS = [PALETTE[number] for number in (0, 5, 2, 1, 3, 4, 7)]
_LINE_STYLES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
# The first class is the unremarkable one. The others differ in lightness as well as in hue.
_CLASS_COLOURS = ("#EEEEEE", "#D55E00", "#0072B2", "#E69F00", "#A6D6F2", "#009E73", "#F0E442", "#CC79A7")
_DARK_CLASSES = (1, 2, 5)  # these take white text
_MANY_DOTS = 400
_FEW_POINTS = 12  # a line with no more has a marker on each
_FEW_CELLS = 20  # a grid with no more along an axis labels each
_LINE_LETTERS = 72  # that fit across a figure
_STYLE: Any = {
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E3E3E3",
    "legend.frameon": False,
    "legend.fontsize": 10,
    "legend.columnspacing": 1.2,
    "text.parse_math": False,
}


class Plot(Figure):
    """A figure that shows itself in a notebook, with no need of pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            self.savefig(image, format="png", dpi=DPI, facecolor="white")
        return image.getvalue(), {"width": 620}

    def __repr__(self) -> str:
        return f"<Figure: {self.get_suptitle()}>"


@contextmanager
def _figure(title: str, height: float) -> Iterator[Plot]:
    with matplotlib.rc_context(_STYLE):
        figure = Plot(figsize=(WIDTH, height), layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", weight="bold", size=11)
        yield figure


def _legend(figure: Figure, handles: Sequence[Any]) -> None:
    if len(handles) > 1:
        longest = max(len(handle.get_label()) for handle in handles)
        columns = max(1, min(len(handles), _LINE_LETTERS // (longest + 6)))
        legend = figure.legend(handles=handles, loc="outside lower center", ncols=columns)
        for line in legend.get_lines():
            line.set_markersize(5)


def _in_turn(styles: Sequence[str], number: int) -> str:
    return styles[number % len(styles)]


def _plain_log_ticks(axis: Axis, base: int) -> None:
    # Plain text and no minor ticks: typesetting them would take most of a figure's time.
    axis.set_major_formatter(FuncFormatter(lambda value, position: power_label(value, base)))
    axis.set_minor_locator(NullLocator())


def _look(points: Points, number: int, dots: bool, layer: int) -> dict[str, Any]:
    """How matplotlib is to draw a series. Few dots are hollow, and many are larger the lower they lie, so all show."""
    look: dict[str, Any] = {"marker": _in_turn(_MARKERS, number), "markersize": 5, "fillstyle": "none"}
    look["linestyle"] = "" if dots else _in_turn(_LINE_STYLES, number)
    if dots and points.x.size > _MANY_DOTS:
        look.update(markersize=2 + layer, markeredgewidth=0, fillstyle="full")
    elif not dots and points.x.size > _FEW_POINTS:
        # A line cannot show a point that has a gap on both sides, so only those get a marker.
        padded = np.pad(points.inside, 1)
        alone = points.inside & ~padded[:-2] & ~padded[2:]
        if alone.any():
            look["markevery"] = alone
        else:
            look["marker"] = ""
    return look


def _draw_edges(axes: Axes, points: Points, colour: str, layer: int) -> None:
    """The values that the y axis cannot hold. Each layer has its own row, and the margin keeps other points clear."""
    inset = 0.02 + 0.03 * layer  # as a share of the height
    for chosen, height, marker in ((points.above, 1 - inset, "x"), (points.below, inset, "v")):
        if chosen.any():
            x = points.x[chosen]
            y = np.full(x.size, height)
            axes.plot(x, y, marker, color=colour, markersize=4, transform=axes.get_xaxis_transform())
            axes.set_ymargin(max(axes.get_ymargin(), 0.1 + 1.4 * inset))


def _draw_series(axes: Axes, label: str, points: Points, number: int, count: int, dots: bool) -> Line2D:
    colour = _in_turn(_SERIES_COLOURS, number)
    layer = min(count - 1 - number, 3)  # 0 for the last series, which lies on top
    x = np.where(points.placed, points.x, np.nan)
    y = np.where(points.inside, points.y, np.nan)
    (line,) = axes.plot(x, y, label=label, color=colour, **_look(points, number, dots, layer))
    _draw_edges(axes, points, colour, layer)
    return line


def _draw_marks(axes: Axes, marks: Mapping[str, float]) -> None:
    for number, (label, x) in enumerate(marks.items()):
        axes.axvline(x, color="#555555", linewidth=0.8, linestyle=":")
        height = 0.90 if number % 2 else 0.98  # so that neighbours' labels do not collide
        axes.text(x, height, f"{label} ", size=10, ha="right", va="top", transform=axes.get_xaxis_transform())


def _set_scales(axes: Axes, series: Collection[Points], xlog: int | None, ylog: int | None) -> None:
    """An axis that holds no point gets no ticks, which would mean nothing."""
    if not any(points.placed.any() for points in series):
        axes.set_xticks([])
    elif xlog:
        axes.set_xscale("log", base=xlog, nonpositive="mask")
        _plain_log_ticks(axes.xaxis, xlog)
    if not any(points.inside.any() for points in series):
        axes.set_yticks([])
        axes.text(0.5, 0.5, "No point lies within the axes", ha="center", transform=axes.transAxes)
    elif ylog:
        axes.set_yscale("log", base=ylog, nonpositive="mask")
        _plain_log_ticks(axes.yaxis, ylog)


def _note(axes: Axes, sentences: Iterable[str]) -> None:
    if text := "\n".join(textwrap.fill(sentence, _LINE_LETTERS) for sentence in sentences):
        axes.set_title(text, size=9, weight="normal")
        figure: Any = axes.figure
        figure.set_figheight(figure.get_figheight() + 0.16 * len(text.splitlines()))


def lines(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    xlog: int | None = None,
    ylog: int | None = None,
    dots: bool = False,
    marks: Mapping[str, float] | None = None,
) -> Plot:
    """A matplotlib figure with a line, or with ``dots``, for each label's ``(x, y)``.

    ``xlog`` and ``ylog`` are the bases of logarithmic axes. ``marks`` draws a labelled rule at each x.
    A value that the axis cannot hold (NaN, Inf, or on a logarithmic one 0 or less) goes on its edge, and a note
    counts them.
    """
    every = {label: Points.of(x, y, xlog, ylog) for label, (x, y) in series.items()}
    with _figure(title, 3.7) as figure:
        axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel)
        drawn, notes = [], []
        for number, (label, points) in enumerate(every.items()):
            drawn.append(_draw_series(axes, label, points, number, len(every), dots))
            if not points.inside.all():
                notes.append(f"{label}: of {counted(points.x.size, 'point')}, {points.outside()}")
        _legend(figure, drawn)
        _draw_marks(axes, marks or {})
        _set_scales(axes, every.values(), xlog, ylog)
        axes.grid(True)
        _note(axes, notes)
    return figure


def bars(
    labels: Sequence[Any],
    series: Mapping[str, Sequence[float]],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    stacked: bool = False,
) -> Plot:
    """A matplotlib figure of horizontal bars: for each of ``labels``, one from each series."""
    per_label = 1 if stacked else len(series)
    with _figure(title, 1.6 + len(labels) * (0.1 + 0.15 * per_label)) as figure:
        axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel)
        rows, thickness = np.arange(len(labels)), 0.8 / per_label
        left = np.zeros(len(labels))  # where the next series' bars begin
        undrawn = []
        for number, (name, given) in enumerate(series.items()):
            lengths = np.nan_to_num(np.asarray(given, np.float64), nan=0, posinf=0, neginf=0)
            look: Any = {"label": name, "color": _in_turn(_SERIES_COLOURS, number), "edgecolor": "white"}
            if stacked:
                axes.barh(rows, lengths, thickness, left, **look)
                left += lengths
                for label, value in zip(labels, given, strict=True):
                    if not np.isfinite(value):
                        undrawn.append(f"Not drawn: {name} is {value} for {label}")
            else:
                from_the_middle = (number - (per_label - 1) / 2) * thickness
                drawn = axes.barh(rows + from_the_middle, lengths, thickness, **look)
                axes.bar_label(drawn, [f"{float(value):.3g}" for value in given], padding=3, size=10)
        _note(axes, undrawn)
        axes.set_yticks(rows, [str(label) for label in labels])
        axes.margins(x=0.02 if stacked else 0.12, y=0.02)
        axes.invert_yaxis()
        axes.grid(True, axis="x")
        _legend(figure, axes.containers)
    return figure


def _ticks(labels: Sequence[Any]) -> tuple[list[int], list[str]]:
    """Every label of a short axis, and five of a long one."""
    count = len(labels)
    shown = list(range(count)) if count <= _FEW_CELLS else [round(share * (count - 1) / 4) for share in range(5)]
    return shown, [str(labels[at]) for at in shown]


def _draw_map(axes: Axes, numbers: Array, rows: Sequence[Any], columns: Sequence[Any], colours: Sequence[str]) -> None:
    """A few rows read as a table, ruled and from the top. Many read as a plot, from the bottom."""
    as_table = len(rows) <= _FEW_CELLS
    x_edges, y_edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    rules: Any = {"edgecolors": "white", "linewidth": 0.5} if as_table else {}
    axes.pcolormesh(
        x_edges, y_edges, numbers, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(colours) - 0.5, **rules
    )
    axes.set_xticks(*_ticks(columns), size=10)
    axes.set_yticks(*_ticks(rows), size=10)
    axes.spines[:].set_visible(False)
    if as_table:
        axes.invert_yaxis()


def _write_classes(axes: Axes, numbers: Array, classes: Sequence[str]) -> None:
    for (row, column), number in np.ndenumerate(numbers):
        ink = "white" if number in _DARK_CLASSES else "black"
        axes.text(column, row, classes[number], ha="center", va="center", size=10, color=ink)


def _map_height(rows: int, maps: int) -> float:
    """Of each map, in inches."""
    if rows <= _FEW_CELLS:
        return 0.4 + 0.24 * rows
    return 3.0 if maps == 1 else 1.7


def grid(
    maps: Mapping[str, Sequence[Sequence[str]]],
    rows: Sequence[Any],
    columns: Sequence[Any],
    classes: Sequence[str],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    written: bool = False,
) -> Plot:
    """A matplotlib figure of maps, one under another, in which each cell names one of up to 8 ``classes``.

    The first class is grey. With ``written``, cells show their class as text, and there is no legend.
    """
    if len(classes) > len(_CLASS_COLOURS):
        raise ValueError(f"a grid has at most {len(_CLASS_COLOURS)} classes, not {len(classes)}")
    colours = _CLASS_COLOURS[: len(classes)]
    with _figure(title, 1.3 + _map_height(len(rows), len(maps)) * len(maps)) as figure:
        stack = figure.subplots(len(maps), squeeze=False)[:, 0]
        for axes, (name, cells) in zip(stack, maps.items(), strict=True):
            numbers = np.array([[classes.index(cell) for cell in row] for row in cells])
            _draw_map(axes, numbers, rows, columns, colours)
            axes.set(title=name, ylabel=ylabel)
            axes.title.set_fontweight("normal")
            if written:
                _write_classes(axes, numbers, classes)
        stack[-1].set_xlabel(xlabel)
        if not written:
            _legend(figure, [Patch(color=colour, label=name) for colour, name in zip(colours, classes, strict=True)])
    return figure
