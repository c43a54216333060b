import csv
import io

import numpy as np
import pytest

from opsbook import Buffer, Plan, Rejected, search
from opsbook.ops import OPERATORS
from opsbook.search.ranges import parse_values

SHAPE, DTYPE = OPERATORS["swiglu_quant"].params[:2]


def test_rows_and_counts():
    result = search.sweep("swiglu_quant", shape=(range(1, 50), [7168, 28672]), dtype="bf16")
    assert result.counts == {"fits": 49, "refused": 49, "fails": 0, "suspect": 0, "not_modelled": 0}
    first, second, *_, last_fitting, _ = result.rows
    assert (first.arguments, first.verdict) == ({"shape": (1, 7168), "dtype": "bf16"}, "fits")
    assert (second.verdict, second.plan) == ("refused", None)
    assert last_fitting.plan.load.balance == 49 / 96
    words = " ".join(str(result).split())
    assert "[1..23, 7168] 23 2% to 48% fits" in words
    assert "[1..49, 28672] 49 - refused" in words


def test_every_verdict():
    shapes = [(1, 8), (2, 128), (64, 8), (0, 8)]
    result = search.sweep("compare_v2", shape=shapes, dtype="half", mode="GT", tmp_size=4096, chip=["910B", "310P"])
    assert [row.verdict for row in result.rows[::2]] == ["fits", "suspect", "fails", "refused"]
    assert {row.verdict for row in result.rows[1::2]} == {"not_modelled"}
    assert search.sweep("compare_v2", shape=(1, 8), dtype="int64", mode="LT").rows[0].verdict == "refused"


def test_arrays_are_axes_and_lists_in_a_list_are_shapes():
    result = search.sweep("selu_grad", shape=[[2, 3], (np.array([4, 5]), 6)], dtype=np.float32)
    assert [row.plan.view for row in result.rows] == [(6,), (24,), (30,)]


def test_revisions_are_compared():
    call = {"shape": ([3840, 4096], 3584), "dtype": "bf16", "dst": "e4m3", "scale_alg": 1}
    result = search.sweep("mx_quant", **call, revision=["before", "after"])
    assert "differs at 1 of 2 points" in str(result)
    assert "[4096, 3584] fits fails: buffer_overrun mxScaleQueue_" in " ".join(str(result).split())
    (difference,) = result._json()["differences"]
    assert [row["verdict"] for row in difference["rows"]] == ["fits", "fails"]


def kernel(rows, columns, name="x"):
    if columns == 3:
        raise Rejected("=three")
    touched = 32 + ((rows, columns) == (137, 211))
    return Plan.of([Buffer(name, 32, touched=touched)], view=(rows, columns), tile=(1, 1), cores=2)


def test_one_failure_in_a_large_map_shows():
    result = search.sweep(kernel, rows=range(100, 160), columns=range(4, 260), name="<x>")
    assert result.counts["fails"] == 1
    text, markup = str(result), result._repr_html_()
    assert text.count("#X#") == 1
    assert "137 211 1" in " ".join(text.split())
    assert markup.count('title="fails"') == 1
    assert "<x>" not in markup and len(markup) < 60_000


def test_csv_keeps_text_as_text():
    rows = list(csv.DictReader(io.StringIO(search.sweep(kernel, rows=2, columns=[2, 3], name="@x")._csv())))
    assert [(row["name"], row["busiest"], row["message"]) for row in rows] == [("'@x", "2", ""), ("'@x", "", "'=three")]


def test_the_limit_is_met_before_any_call():
    with pytest.raises(ValueError, match="past the limit of 250,000"):
        search.sweep(lambda n: pytest.fail("it began"), n=range(10**30))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1..256,4096/7168", (range(1, 257), [4096, 7168])),
        ("（1 .. 4， 64..4096:64）", (range(1, 5), range(64, 4097, 64))),
        ("1..2^10, 28*128/8..9", (range(1, 1025), [3584, range(8, 10)])),
        ("[2,64]/[4,1..2]", [(2, 64), (4, range(1, 3))]),
        ("2,64", (2, 64)),
    ],
)
def test_spellings(text, expected):
    assert parse_values(SHAPE, text) == expected
    assert parse_values(DTYPE, "bf16 / fp16") == ["bf16", "fp16"]


@pytest.mark.parametrize("text", ["5..1,8", "1..,8", "1...4", "1..4:0", "1..4,096", "2//4", "a..b"])
def test_bad_spellings(text):
    with pytest.raises(Rejected):
        parse_values(SHAPE, text)
