"""A sweep's map and tables never hide what is worst, and several chips each have their say."""

import csv
import io
import json
import re

import pytest

from opsbook import Buffer, NotModelled, Plan, Rejected, search
from opsbook.ops import OPERATORS
from opsbook.ops.own_functions import own_function
from opsbook.search.several_chips import on_chips
from opsbook.text.display import as_text, from_text


def words(result):
    return " ".join(str(result).split())


def plan(touched=0, elements=64):
    return Plan.of([Buffer("x", 32, touched=touched)], view=[elements], tile=[1])


def test_a_long_table_keeps_the_largest_overruns():
    result = search.sweep(lambda n: plan(touched=32 + n * (n % 2)), n=range(1, 201))
    shown = [int(n) for n in re.findall(r"(\d+) 1 100% fails", words(result))]
    assert shown == list(range(155, 200, 2))  # the 24th row is for a call that fits
    assert "Left out, fails: 77 calls, among n 1..153:2" in words(result)


def test_a_long_table_keeps_the_least_even_runs():
    result = search.sweep(lambda rows, n: plan(elements=rows), rows=range(31, 0, -1), n=range(40))
    assert re.findall(r"(\d+) 0..39 40", words(result)) == [str(rows) for rows in range(24, 0, -1)]


def test_no_refused_width_goes_unsaid():
    widths = [prime for prime in range(1000, 1300) if all(prime % factor for factor in range(2, 40))]

    def refuses(rows, width):
        raise Rejected(f"{width} is too wide")

    text = words(search.sweep(refuses, rows=range(1, 100), width=widths)).partition("calls balance")[2]
    assert len(widths) > 40 and all(str(width) in text for width in widths)
    assert text.count("is too wide") == 1


def test_what_every_side_refuses_is_shown_beside_the_differences():
    shape = (range(1, 257), [7168, 12288, 28672])
    text = words(search.sweep("swiglu_quant", shape=shape, dtype="bf16", chip=["910B", "950"]))
    assert "[1..256, 12288] fits refused" in text
    assert "910B [1..256, 28672] 256 - refused" in text and "950 [1..256, 28672] 256 - refused" in text


def test_shapes_of_several_ranks():
    text = words(search.sweep("selu_grad", shape=[(8,), (8, range(1, 9))], dtype="half"))
    assert "[8] 1" in text and "[8, 1..8] 8" in text


def crashes(n: int, chip: str = "950"):
    return plan(elements=64 + 0 // (n - 3 if chip == "950" else 1))


def test_every_view_of_a_call_that_crashed():
    result = search.sweep(crashes, n=range(1, 9), chip=["910B", "950"])
    line = f"line {crashes.__code__.co_firstlineno + 1}"
    assert "950 ##X#####" in words(result)
    for view in (str(result), result._repr_html_(), json.dumps(result._json())):
        assert f"{line}: ZeroDivisionError" in view
    (row,) = [row for row in csv.DictReader(io.StringIO(result._csv())) if row["verdict"] == "fails"]
    assert (row["n"], row["tiles"], line in row["message"]) == ("3", "", True)
    sides = words(on_chips(own_function(crashes), {"n": 3, "chip": "910B,950"}))
    assert f"verdict fits fails: division_by_zero at {line}" in sides and "950, error (crash)" in sides


def test_chips_that_all_refuse_give_every_reason():
    op, call = OPERATORS["swiglu_quant"], {"shape": (128, 28672), "dtype": "fp16"}
    with pytest.raises(Rejected, match=r"on the 910B: .*at most 15712.*on the 950: .*at most 10144"):
        on_chips(op, call | {"chip": "910B,950"})

    def neither(chip):
        raise Rejected("too wide") if chip == "950" else NotModelled("unknown")

    with pytest.raises(NotModelled, match="not modelled on the 910B and the 310P: unknown; refused on the 950: too"):
        on_chips(own_function(neither), {"chip": "910B,950,310P"})


@pytest.mark.parametrize("text", ["=1+1", " =1", "\t@x", "'-x", "+x"])
def test_what_could_be_a_formula_is_guarded(text):
    assert (as_text(text), from_text(as_text(text))) == (f"'{text}", text)


@pytest.mark.parametrize("text", ["", "a=b", "'quoted"])
def test_other_text_is_left_alone(text):
    assert as_text(text) == from_text(text) == text
