import re
from urllib.parse import unquote

import pytest
from support import VECTORS

from opsbook import cases
from opsbook.cases import filling
from opsbook.cases.panel import PANEL
from opsbook.explore.panels import answer

LISTS = VECTORS / "cases"


def test_it_answers_without_a_search(monkeypatch):
    monkeypatch.setattr(filling, "Smallest", None)
    assert "1 case judged: 1 fit" in answer(PANEL, PANEL.examples).html
    pasted = answer(PANEL, {"text": (LISTS / "atb_swiglu_quant.csv").read_text(), "chip": "950,310P"})
    assert "3 cases judged" in pasted.html
    assert "set fill to true" in pasted.html
    assert not answer(PANEL, {"text": "a,b"}).ok


@pytest.mark.parametrize("file", ["atb_inferred_outputs.csv", "all_selu_backward.json"])
def test_it_offers_the_file_that_the_command_writes(quick, tmp_path, file):
    html = answer(PANEL, {"text": (LISTS / file).read_text(), "fill": "true"}).html
    (address,) = re.findall(r'<a download="new_cases.csv" href="data:text/csv;charset=utf-8,([^"]*)"', html)
    have = cases.read(LISTS / file)
    cases.write(tmp_path / "out.csv", cases.fill(have[0].operator, have))
    assert unquote(address) == (tmp_path / "out.csv").read_text()
    assert "Still missed" in html


def test_a_fill_that_cannot_be_leaves_the_review():
    html = answer(PANEL, PANEL.examples | {"chip": "950,910B", "fill": "true"}).html
    assert "Cannot fill" in html
    assert "1 case judged" in html
    assert "download" not in html


def test_rows_stay_in_the_lists_order():
    header, row = PANEL.examples["text"].splitlines()
    html = answer(PANEL, {"text": "\n".join([header, *[row] * 12])}).html
    assert re.findall(r"<tr><td[^>]*>(\d+)</td>", html) == [str(number) for number in range(1, 13)]
