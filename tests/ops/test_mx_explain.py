"""Reading a tiling from text, and finding the call behind it."""

import io
import json
import shlex

import pytest
from support import pick, rows

from opsbook.cli import main
from opsbook.explore.planning import answer_page
from opsbook.ops import mx_quant

OLD = "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 1528 0 0 0 "
NEW = OLD.replace("1528", "1480")
LOG = (
    "[INFO] OP(4242,python3):2026-07-13-12:23:44.070.908 [dynamic_mx_quant_tail_axis_tiling_arch35.cpp:65][OPS_NN]"
    "[PrintTilingDataForTailAxis][4250] OpName:[rowNum:7] tilingData is tilingKey:33, ubSize:253952, roundMode:4, "
    "blockSize:32,         totalCoreNum:64, usedCoreNum:64, rowTileNum:64, colTileNum:1,         rowNum:13440, "
    "colNum:128, colNormalBlockNum:2, colTailLen:128,         rowNormalBlockNum:210, rowTailLen:210, "
    "maxUbBlockNum:1480, dstTypeMax:0.000000, invDstTypeMax:0.166667, maxLowBound:0.000000."
)
ACCEPTED = [row for row in rows("mx_quant/tiling.jsonl") if row["expect"] != "rejected"]
FAILURE = f"""[ RUN      ] DynamicMxQuantTiling.fp4_tail_axis_1
[INFO] OP(42,ut):2026-07-13-12:23:44.070.908 [x.cpp:65] tilingData is tilingKey:33, ubSize:253952, roundMode:4.
/src/test_dynamic_mx_quant_tiling.cpp:171: Failure
Expected equality of these values:
  tiling_data_result
    Which is: "{NEW}"
  expectTilingData
    Which is: "{OLD}"
[  FAILED  ] DynamicMxQuantTiling.fp4_tail_axis_1 (3 ms)
"""


@pytest.mark.parametrize("text", [OLD, f'  string expect = "{OLD}";\r\n', OLD.strip().replace(" ", "，")])
def test_explain_names_the_revision(text):
    explanation = mx_quant.explain(text)
    assert explanation.fields["maxUbBlockNum"] == 1528
    assert "16-bit input, FP4, before the fix" in explanation.summary
    assert "maxUbBlockNum" in explanation.summary


def test_explain_reads_a_log_line():
    explanation = mx_quant.explain(LOG)
    assert explanation.fields["rowNum"] == 13440
    assert "16-bit input, FP4, after the fix" in explanation.summary


@pytest.mark.parametrize("row", ACCEPTED)
def test_explain_finds_the_call_behind_each_vector(row):
    explanation = mx_quant.explain(row["test_string"])
    assert explanation.fields["tilingKey"] == row["expect"]["tilingKey"]
    if row["template"] == "tail_axis" or row["ub_size"] == 253952:
        assert pick(row, "dtype", "dst", "revision") in explanation.matches


def test_explain_reads_the_other_templates_logs():
    def logged(template, head, left_out=()):
        row = next(row for row in ACCEPTED if row["template"] == template)
        pairs = (
            f"{name}: {value:f}" if isinstance(value, float) else f"{name}: {value}"
            for name, value in row["expect"].items()
            if name not in left_out
        )
        return row, mx_quant.explain(head + ", ".join(pairs).replace(", mAlignBlockCount", " mAlignBlockCount") + ".")

    row, explanation = logged("optimized_large", "[x.cpp:1] TilingData ")
    assert pick(row, "dtype", "dst", "revision") in explanation.matches
    _, explanation = logged("generic", "tilingData is ", ("preAxisSize", "isTailAxis", "roundMode"))
    assert explanation.template == "generic"
    assert "does not determine" in explanation.summary


@pytest.mark.parametrize("text", ["", "hello", "1 2 3", "1 " * 60000, "rowNum:1.5"])
def test_explain_refuses_other_text(text):
    with pytest.raises(ValueError, match=r"string|characters|fraction"):
        mx_quant.explain(text)


@pytest.mark.parametrize("words", [18, 25, 30])
@pytest.mark.parametrize("word", ["0", "-1", "9" * 20])
def test_explain_survives_nonsense(words, word):
    assert not mx_quant.explain(" ".join([word] * words)).matches


@pytest.mark.parametrize(
    "text",
    [
        FAILURE,
        FAILURE.replace("\n", "\r\n").replace("[  FAILED  ]", "\x1b[0;31m[  FAILED  ]\x1b[m"),
        FAILURE.replace("\n", "\n2026-07-13T12:23:44.07Z "),
        FAILURE.replace("\n", " "),
        FAILURE.replace(" 13440 ", " 13440\n"),
        FAILURE.replace('"', ""),
        f'Expected equality of these values:\n  result\n    Which is: "{NEW}"\n  "{OLD}"',
        f'Value of: result\n  Actual: "{NEW}"\nExpected: expected\nWhich is: "{OLD}"',
    ],
)
def test_a_gtest_failure_is_compared(text):
    comparison = mx_quant.explain(text)
    assert comparison.changed == {"maxUbBlockNum": (1480, 1528)}
    assert str(comparison).startswith("Changed: maxUbBlockNum from 1480 to 1528.")
    assert "after the fix" in comparison.first.summary
    assert "before the fix" in comparison.second.summary


def test_the_command_and_the_panel_take_a_failure(capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(FAILURE))
    for words in ([FAILURE], ["-"], shlex.split(f'"{FAILURE}"')):
        assert main(["explain", "--json", *words]) == 0
        assert json.loads(capsys.readouterr().out)["changed"] == {"maxUbBlockNum": [1480, 1528]}
    html = "".join(answer_page("explain", json.dumps({"text": FAILURE})))
    assert "maxUbBlockNum from 1480 to 1528" in html
    assert "Second, expectTilingData" in html


@pytest.mark.parametrize(
    ("text", "cause"),
    [(FAILURE * 2, "4 tilings"), ("Expected equality of these values:\n key\n Which is: 33\n 65", "no tiling string")],
)
def test_other_failures_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        mx_quant.explain(text)


@pytest.mark.parametrize(
    ("place", "value", "name"),
    [
        (0, 7, "tilingKey"),
        (1, 250000, "ubSize"),
        (3, 64, "blockSize"),
        (4, 48, "totalCoreNum"),
        (8, 13441, "rowNum"),
        (9, 130, "colNum"),
        (9, 4096, "colNum"),
        (11, 130, "colTailLen"),
        (13, 209, "rowTailLen"),
        (14, 1500, "maxUbBlockNum"),
    ],
)
def test_the_altered_field_is_named_first(place, value, name):
    words = OLD.split()
    original, words[place] = int(words[place]), str(value)
    explanation = mx_quant.explain(" ".join(words))
    assert list(explanation.differences) == [name]
    assert explanation.differences[name] == (value, original if name != "maxUbBlockNum" else 1480)
    assert explanation.summary.startswith(f"No call gives these numbers: {name} is {value}")


@pytest.mark.slow
@pytest.mark.parametrize("template", ["tail_axis", "optimized_small", "optimized_large", "generic"])
def test_any_altered_field_is_named_unless_another_call_gives_it(template):
    row = next(row for row in ACCEPTED if row["template"] == template)
    words = row["test_string"].split()
    for place, name in enumerate(list(row["expect"])[: len(words) - 4]):
        explanation = mx_quant.explain(" ".join([*words[:place], str(int(words[place]) + 1), *words[place + 1 :]]))
        assert explanation.matches or f"{name} is " in explanation.summary
        assert "None" not in str(explanation)
