"""The book's three kinds of plot, in one style: narrow, large type, a white ground, and more than colour."""

import io
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import ArrayLike

from ..text.display import counted
from .points import SERIES_COLOURS, Points, power_label

WIDTH = 5.8  # inches; with 11-point type this is still legible on a phone
DPI = 150
_LINE_STYLES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
# The first class is the unremarkable one. The others differ in lightness as well as in hue.
_CLASS_COLOURS = ("#EEEEEE", "#D55E00", "#0072B2", "#E69F00", "#A6D6F2", "#009E73", "#F0E442", "#CC79A7")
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
        columns = max(1, min(len(handles), 72 // (longest + 6)))
        legend = figure.legend(handles=handles, loc="outside lower center", ncols=columns)
        for line in legend.get_lines():
            line.set_markersize(5)


def _log_axis(axes: Axes, name: str, base: int) -> None:
    getattr(axes, f"set_{name}scale")("log", base=base, nonpositive="mask")
    axis = getattr(axes, f"{name}axis")
    # Plain text and no minor ticks: typesetting them would take most of a widget's time.
    axis.set_major_formatter(FuncFormatter(lambda value, position: power_label(value, base)))
    axis.set_minor_locator(NullLocator())


def _draw_series(axes: Axes, label: str, points: Points, number: int, dots: bool, over: int) -> Line2D:
    """`over` series will be drawn over this one."""
    colour, dashes, marker = (styles[number % len(styles)] for styles in (SERIES_COLOURS, _LINE_STYLES, _MARKERS))
    inside = points.inside
    x, y, beside = np.where(points.placed, points.x, np.nan), np.where(inside, points.y, np.nan), np.pad(inside, 1)
    # Few dots are hollow, and many shrink from one series to the next, so that one does not hide another.
    look: Any = {"markersize": 5, "fillstyle": "none", "marker": marker, "linestyle": "" if dots else dashes}
    if dots and x.size > 400:
        look |= {"markersize": 2 + min(over, 3), "markeredgewidth": 0, "fillstyle": "full"}
    elif not dots and x.size > 12:
        alone = inside & ~beside[:-2] & ~beside[2:]  # a line cannot show these
        look |= {"markevery": alone} if alone.any() else {"marker": ""}
    (line,) = axes.plot(x, y, label=label, color=colour, **look)
    inset = 0.02 + 0.03 * min(over, 3)
    for chosen, height, sign in ((points.above, 1 - inset, "x"), (points.below, inset, "v")):
        if chosen.any():
            x = points.x[chosen]
            axes.plot(
                x, np.full(x.size, height), sign, color=colour, markersize=4, transform=axes.get_xaxis_transform()
            )
            axes.set_ymargin(max(axes.get_ymargin(), 0.1 + 1.4 * inset))
    return line


def _finish(axes: Axes, series: Collection[Points], xlog: int | None, ylog: int | None) -> None:
    placed, inside = any(one.placed.any() for one in series), any(one.inside.any() for one in series)
    for name, base, filled in (("x", xlog, placed), ("y", ylog, inside)):
        if base and filled:
            _log_axis(axes, name, base)
        if not filled:
            getattr(axes, f"set_{name}ticks")([])
    if not inside:
        axes.text(0.5, 0.5, "No point lies within the axes", ha="center", transform=axes.transAxes)
    axes.grid(True)


def _note(axes: Axes, sentences: Iterable[str]) -> None:
    if text := "\n".join(textwrap.fill(sentence, 72) for sentence in sentences):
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
        drawn = [
            _draw_series(axes, label, points, number, dots, len(every) - 1 - number)
            for number, (label, points) in enumerate(every.items())
        ]
        _legend(figure, drawn)
        for number, (label, at) in enumerate((marks or {}).items()):
            axes.axvline(at, color="#555555", linewidth=0.8, linestyle=":")
            place: Any = {"ha": "right", "va": "top", "transform": axes.get_xaxis_transform()}
            axes.text(at, 0.98 - 0.08 * (number % 2), f"{label} ", size=10, **place)
        _finish(axes, every.values(), xlog, ylog)
        outside = ((label, one) for label, one in every.items() if not one.inside.all())
        _note(axes, (f"{label}: of {counted(one.x.size, 'point')}, {one.outside()}" for label, one in outside))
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
        rows, left, thickness = np.arange(len(labels)), np.zeros(len(labels)), 0.8 / per_label
        undrawn = []
        for number, (name, given) in enumerate(series.items()):
            values = np.nan_to_num(np.asarray(given, np.float64), nan=0, posinf=0, neginf=0)
            at = rows if stacked else rows + (number - (per_label - 1) / 2) * thickness
            colour = SERIES_COLOURS[number % len(SERIES_COLOURS)]
            drawn = axes.barh(at, values, thickness, left, label=name, color=colour, edgecolor="white")
            if stacked:
                left += values
                pairs = zip(labels, given, strict=True)
                undrawn += [f"Not drawn: {name} is {value} for {row}" for row, value in pairs if not np.isfinite(value)]
            else:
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
    shown = list(range(count)) if count <= 20 else [round(share * (count - 1) / 4) for share in range(5)]
    return shown, [str(labels[at]) for at in shown]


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
    small, colours = len(rows) <= 20, _CLASS_COLOURS[: len(classes)]
    each = 0.4 + 0.24 * len(rows) if small else 3.0 if len(maps) == 1 else 1.7
    with _figure(title, 1.3 + each * len(maps)) as figure:
        for axes, (name, cells) in zip(figure.subplots(len(maps), squeeze=False)[:, 0], maps.items(), strict=True):
            numbers = np.array([[classes.index(cell) for cell in row] for row in cells])
            edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
            look: Any = {"edgecolors": "white", "linewidth": 0.5} if small else {}
            axes.pcolormesh(*edges, numbers, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(classes) - 0.5, **look)
            axes.set(title=name, ylabel=ylabel)
            axes.title.set_fontweight("normal")
            axes.set_xticks(*_ticks(columns), size=10)
            axes.set_yticks(*_ticks(rows), size=10)
            axes.spines[:].set_visible(False)
            if small:
                axes.invert_yaxis()
            for (row, column), number in np.ndenumerate(numbers) if written else ():
                ink = "white" if number in (1, 2, 5) else "black"
                axes.text(column, row, classes[number], ha="center", va="center", size=10, color=ink)
        axes.set_xlabel(xlabel)
        if not written:
            _legend(figure, [Patch(color=colour, label=name) for colour, name in zip(colours, classes, strict=True)])
    return figure
