"""No plot drops a point unsaid."""

import numpy as np
import pytest

from opsbook import explore

LABELS = {"title": "t", "xlabel": "x", "ylabel": "y"}


def note(figure):
    return " ".join(figure.axes[0].get_title("left").split())


def visible(figure):
    """How many points fall within the axes, once drawn."""
    figure.draw_without_rendering()
    axes = figure.axes[0]
    places = np.vstack([line.get_transform().transform(line.get_xydata()) for line in axes.lines])
    return sum(axes.bbox.contains(*place) for place in places if np.isfinite(place).all())


@pytest.mark.parametrize("dots", [False, True])
def test_what_a_log_axis_cannot_hold_goes_on_its_edge(dots):
    y = [0, 0, -3, 1, 100, np.nan, np.inf, np.inf]
    figure = explore.lines({"a": (range(8), y), "b": ([1], [5])}, **LABELS, ylog=10, dots=dots)
    assert note(figure) == (
        "a: of 8 points, 1 NaN and 2 Inf (on the top edge), 2 at 0 and 1 negative (on the bottom edge)"
    )
    assert visible(figure) == 9


def test_a_point_with_no_place_along_x_is_counted():
    figure = explore.lines({"a": ([0, 1, 2, np.nan], [1, 2, 3, 4])}, **LABELS, xlog=2)
    assert note(figure) == "a: of 4 points, 1 NaN and 1 at 0 in x (not drawn)"


def test_nothing_but_zeros_on_a_log_axis():
    figure = explore.lines({"exact": ([1, 2], [0, 0])}, **LABELS, ylog=10)
    assert "2 at 0" in note(figure)
    assert visible(figure) == 2


def test_a_point_between_two_gaps_gets_a_marker():
    y = np.ones(20)
    y[[4, 6]] = np.nan
    line = explore.lines({"a": (range(20), y)}, **LABELS).axes[0].lines[0]
    assert line.get_marker()
    assert np.flatnonzero(line.get_markevery()).tolist() == [5]


def test_a_whole_series_has_no_note():
    assert note(explore.lines({"a": ([0, 1], [-1, 0])}, **LABELS)) == ""


def test_a_bar_that_is_not_finite_says_so():
    series = {"s": [1, np.nan, np.inf]}
    assert [text.get_text() for text in explore.bars("abc", series, **LABELS).axes[0].texts] == ["1", "nan", "inf"]
    assert "s is inf for c" in note(explore.bars("abc", series, **LABELS, stacked=True))
