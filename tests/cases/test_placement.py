"""A stray or a missing separator or quote gives a bad row, or changes nothing that is judged."""

import csv
import io

import pytest
from support import VECTORS

from opsbook import cases
from opsbook.cases import sheets

LISTS = VECTORS / "cases"
FULL = (LISTS / "ttk_kernel_full.csv").read_text()
CALL = "\"((8,), (8,))\",'fp16',ELEWISE,'fp16'"
CALL_COLUMNS = "input_shapes,input_dtypes,output_shapes,output_dtypes"


def saved(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def test_a_stray_comma_is_not_another_operator(listed, command):
    listed(f"network_name,op_name,{CALL_COLUMNS},remark\nllama,floor_mod,{CALL},\nllama,qwen,floor_mod,{CALL},\n")
    assert "row 2 (line 3), 2: floor_mod is not in the operator's column; it has 8 cells" in command(
        "cases list.csv", 1
    )


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("remark,soc_series", "llama,qwen,", "'qwen', which is not the name of a chip"),
        ("remark,owner,attributes,priority", "a,b,,{'axis': 0},", "priority holds"),
        ("soc_series,remark", "Ascend950,Ascend910B,", "Ascend950 and Ascend910B are in two columns"),
        ("remark,is_enabled,priority,owner", "a,b,c,d,e", "more cells than the header"),
        ("priority,remark,soc_series,owner", "Ascend950,me", "priority holds 'Ascend950'"),
    ],
)
def test_cells_that_move_after_the_call(listed, columns, cells, cause):
    (case,) = listed(f"op_name,{CALL_COLUMNS},{columns}\nfloor_mod,{CALL},{cells}\n")
    assert cause in case.error
    assert not case.has_call


def test_another_operators_row_is_bad_only_if_its_cells_have_moved(listed):
    lines = [f"floor_mod,abs,{CALL},", f"a,abs,{CALL},,,", f"a,abs,{CALL}", f"a,b,abs,{CALL},"]
    found = listed("\n".join([f"testcase_name,op_name,{CALL_COLUMNS},remark", *lines]))
    assert [case.skipped for case in found] == ["another operator"] * 3 + [None]
    assert "input_shapes holds 'abs'" in found[3].error


@pytest.mark.parametrize("saved_as", ["csv", "csv with even rows", "xlsx"])
@pytest.mark.parametrize(
    ("file", "delimiter"), [("ttk_kernel_full.csv", ","), ("ttk_aclnn.csv", ","), ("atb_swiglu_quant.csv", "|")]
)
def test_a_cell_too_many_in_any_place(listed, workbook, file, delimiter, saved_as):
    def judged(case):
        return case.operator, case.arguments, case.listed, case.chips, case.expects, case.skipped

    lines = [line for line in (LISTS / file).read_text().splitlines() if line.strip()]
    header, *rows = csv.reader(lines, delimiter=delimiter)
    moved, meant = [], []
    for row, case in zip(rows, cases.read(LISTS / file), strict=True):
        for at in range(1, len(row)) if case.has_call else ():
            moved.append([*row[:at], "qwen", *row[at:]])
            meant.append(case)
    if saved_as == "xlsx":
        found = cases.read(workbook(first=[header, *moved]))
    else:
        found = listed(saved([header if saved_as == "csv" else [*header, ""], *moved], delimiter))
    assert len(found) > 90
    for case, original in zip(found, meant, strict=True):
        assert case.error or judged(case) == judged(original), case


def test_an_unclosed_quote_swallows_no_other_row(listed):
    found = listed(FULL.replace("the third and later", '"the third and later'))
    assert [case.name for case in found] == [case.name for case in cases.read(LISTS / "ttk_kernel_full.csv")]
    assert [(case.row, "never closed" in case.error) for case in found if case.error] == [(6, True)]


def test_two_stray_quotes_hide_no_row(listed):
    row = "\tfloor_mod\t((8,), (8,))\t'fp16'\tELEWISE\t'fp16'\t\"\n"
    header = f"testcase_name,op_name,{CALL_COLUMNS},remark\n".replace(",", "\t")
    (case,) = listed(f"{header}first{row}second{row}")
    assert 'has taken another row into one of its cells: "second' in case.error


@pytest.mark.parametrize("row", [f'floor_mod,{CALL},"open', 'floor_mod,a",b,c,d,"open'])
def test_unclosed_quotes_take_linear_work(listed, monkeypatch, row):
    lines_read, reader = [], sheets._reader

    def counting(lines, *options, **more):
        return reader((lines_read.append(line) or line for line in lines), *options, **more)

    monkeypatch.setattr(sheets, "_reader", counting)
    found = listed(f"op_name,{CALL_COLUMNS},remark\n" + f"{row}\n" * 500)
    assert ["never closed" in case.error for case in found] == [True] * 500
    assert len(lines_read) < 5 * 500
