"""What a drawing or a table shows can be told apart."""

import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from opsbook import Buffer, Plan, explore


@pytest.mark.parametrize("count", [2, 8, 15, 45])
def test_every_buffer_has_its_own_colour_and_a_label(count):
    buffers = [Buffer("wide", 200_000), *(Buffer(f"small{number // 2}", 64) for number in range(count))]
    html = Plan.of(buffers, view=8, tile=8)._repr_html_()
    bar = ElementTree.fromstring(re.search("<svg.*?</svg>", html)[0])
    fills = [rect.get("fill") for rect in bar.iter("rect") if rect.find("title") is not None]
    assert len(set(fills)) == len(buffers)
    assert re.findall(r'color:(#\w+)">&#9632;', html) == fills

    labels = {text.text: text for text in bar.iter("text")}
    assert "wide" in labels
    places = []
    for number in range(count):
        assert f"<b>{number + 1}</b> small{number // 2}" in html
        label = labels[str(number + 1)]
        places.append((float(label.get("y")), float(label.get("x").rstrip("%"))))
    assert all(0 < x < 100 for _, x in places)
    # Two digits are 4.5% of a phone's width.
    assert all(a[0] != b[0] or b[1] - a[1] > 4.5 for a, b in pairwise(sorted(places)))


def test_a_failed_check_stands_out_from_a_pass():
    html = explore.panel("promote", self_dtype="int8", other_dtype="int8", out_dtype="int8").result.value
    cells = re.findall("<td[^>]*>(.*?)</td>", html)
    assert any(cell.startswith("pass") for cell in cells)
    assert ["✗" in cell and "background" in cell for cell in cells if "FAIL" in cell] == [True]
