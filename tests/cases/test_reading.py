import csv
import io
import json
import math
import re
import zipfile

import pytest
from support import VECTORS, rows

from opsbook import cases
from opsbook.cases import reading, sheets, workbooks

LISTS = VECTORS / "cases"
EXPECTED = rows("cases/expected.jsonl")
FULL = (LISTS / "ttk_kernel_full.csv").read_text()
TENSOR = {"type": "tensor", "dtype": "fp16", "shape": [8], "range_values": [0, 1]}


def read(name):
    return cases.read(LISTS / name, encoding="gbk" if "gbk" in name else None)


def essence(found):
    return [(case.name, case.arguments, case.chips, case.expects, case.skipped, bool(case.error)) for case in found]


@pytest.mark.parametrize("file", sorted({row["file"] for row in EXPECTED}))
def test_the_vectors(file):
    expected = [row for row in EXPECTED if row["file"] == file and row["name"] is not None]  # less a row of commas
    for case, row in zip(read(file), expected, strict=True):
        assert (case.row, case.name, case.operator) == (row["row"], row["name"], row["operator"])
        malformed = "malformed" in row or "may call this row malformed" in row.get("note", "")
        assert (bool(case.error), bool(case.skipped)) == (malformed, "skipped" in row), case
        if malformed or case.skipped:
            assert case.arguments is None
            continue
        assert json.loads(json.dumps(case.arguments)) == row["call"]
        assert (list(case.chips), case.expects) == (row.get("chips", []), row.get("expects", "NO_ERROR"))
        assert set(row.get("not_chips", [])) <= set(case.not_chips)
        judged = {one.arguments["chip"]: one for one in cases.review([case]).rows}
        assert judged.keys() == row["outcome"].keys()
        for chip, outcome in row["outcome"].items():
            if row.get("note", "").startswith("refused for"):  # by a check that solve cannot see
                outcome = f"rejected {row['expects']}"
            verdict = {"acc": "fits", "rej": "refused", "not": "not_modelled"}[outcome[:3]]
            assert judged[chip].verdict == verdict, case
            if outcome.startswith("rejected "):
                assert judged[chip].status.endswith(outcome.split()[1])


def resaved(text, source=",", **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(csv.reader(io.StringIO(text), delimiter=source))
    return out.getvalue()


def with_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "semicolons": lambda text: resaved(text, delimiter=";"),
    "tabs": lambda text: resaved(text, delimiter="\t"),
    "all quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL),
    "blank rows": lambda text: text.replace("\n", "\n\n  \n"),
    "empty rows": lambda text: text.replace("\n", "\n,,,,\n"),
    "title": lambda text: 'sep=,\n[draft] Our "cases,,,\n,,,\n' + text,
    "upper header": with_header(str.upper),
    "worded header": with_header(lambda header: header.replace("_", " ").title()),
    "spare columns": lambda text: "".join(f",{line},,\n" for line in text.splitlines()),
    "fenced": lambda text: f"```csv\n{text}```\n",
    "header again": lambda text: text + text.partition("\n")[0],
}


@pytest.mark.parametrize("how", SAVED)
def test_a_list_as_a_spreadsheet_saves_it(listed, how):
    assert essence(listed(SAVED[how](FULL))) == essence(read("ttk_kernel_full.csv"))


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_an_atb_list_as_a_spreadsheet_saves_it(listed, delimiter):
    text = resaved((LISTS / "atb_swiglu_quant.csv").read_text(), "|", delimiter=delimiter)
    assert essence(listed("Title\r\n" + with_header(str.lower)(text))) == essence(read("atb_swiglu_quant.csv"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        ((LISTS / "ttk_kernel_gbk.csv").read_bytes(), "line 2 is not UTF-8.*--encoding"),
        (FULL.encode("utf-16"), "--encoding"),
        (FULL.encode("utf-16-le"), "--encoding"),
        ("a,b\n1,2\n", "none of its first 50 lines is a header"),
        (FULL.replace("input_dtypes", "dtypes"), "lacks input_dtypes"),
        (FULL.replace("remark", "Attributes"), "attributes twice"),
        (FULL + "testcase_name,op_name,input_shapes\n", "line 14 is a second header"),
        ("CaseNum|OpName|OpParam\n", "ATB list lacks CaseName"),
        ('[{"id": 0,]', "not valid JSON.*line 1"),
        ('[{"id": 4, "aclnn_name": "Abs", "id": 5, "aclnn_name": "Abs"}]', "whose 'id' is 4 has that key twice"),
        ("\n".join(FULL.splitlines()[1::-1]), "line 1 is a case, but the header is below it, on line 2"),
        ('{"cases": []}', "each with aclnn_name"),
        ("[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04 cut short", "not an .xlsx workbook"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_is_no_list_names_the_cause(listed, content, cause):
    with pytest.raises(ValueError, match=f"list.csv: .*{cause}"):
        listed(content)


def test_other_encodings(listed):
    assert essence(listed(FULL.encode("utf-16"), encoding="utf-16")) == essence(listed(FULL))
    for name in ("klingon", "base64"):
        with pytest.raises(ValueError, match="unknown encoding"):
            listed(FULL, encoding=name)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("input_shapes", "((8,), (8.0,))", "x2 needs a shape"),
        ("input_shapes", "((8,), None)", "x2 needs a shape"),
        ("input_shapes", "((8,), (True,))", "x2 needs a shape"),
        ("input_shapes", "((8,), (-1,))", "x2 needs a shape"),
        ("input_shapes", "(" * 5000, "does not parse"),
        ("input_shapes", "-" * 9000 + "1", "nested too deeply|does not parse"),
        ("input_shapes", "1" * 20_000, "at most 10,000 characters"),
        ("remark", "x" * 200_000, "too long"),
        ("input_dtypes", "('fp16',) * 2", "never evaluated"),
        ("input_dtypes", "('fp16', 'fp16', 'fp16')", "has 3 items, but needs 2"),
        ("input_dtypes", "(1, 1)", "names in quotes"),
        ("attributes", "(1, 2)", "must be a dict"),
        ("attributes", "{**{}}", "never evaluated"),
        ("input_data_ranges", "(('a', 1),)", "must hold numbers"),
        ("op_name", "FloorMod", "'FloorMod' is not floor_mod"),
        ("op_name", "", "op_name is empty"),
        ("input_formats", "'N D'", "not the name of a format"),
        ("is_enabled", "maybe", "true, false, 1 or 0"),
        ("op_name", "SwigluQuantOperation", "TTK does not run"),
        ("soc_series", "(950,)", "must hold names"),
        ("soc_series", "qwen2", "not the name of a chip"),
        ("soc_series", "-950/910B", "a minus before each"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_cell_names_its_cause(ttk, column, cell, cause):
    (case,) = ttk(**{column: cell})
    assert case.place.endswith("list.csv, row 1 (line 2)")
    assert any(option in case.error for option in cause.split("|")), case.error


@pytest.mark.parametrize(
    "cell", ["((2, 3), (3,))", "((2,3,),(3, ),)", "([2, 3], [3])", "( (2, 3) , (0x3,) )", "(2, 3), (3,)"]
)
def test_shapes_are_read_as_python_reads_them(ttk, cell):
    (case,) = ttk(input_shapes=cell)
    assert (case.arguments["shape"], case.arguments["other_shape"]) == ((2, 3), (3,))


def test_a_cell_is_never_evaluated(ttk, tmp_path):
    (case,) = ttk(attributes=f"open({str(tmp_path / 'made')!r}, 'w')")
    assert "never evaluated" in case.error
    assert not (tmp_path / "made").exists()


def test_a_misspelt_attribute_does_not_test_the_default(ttk):
    shapes = {"input_shapes": "(2, 64)", "output_shapes": "((2, 64), (2, 1, 2))"}
    mx = {"op_name": "dynamic_mx_quant", **shapes, "output_dtypes": "('float4_e2m1', 'float8_e8m0')"}
    assert "no attribute 'block_size'" in ttk(**mx, attributes="{'block_size': 64}")[0].error
    assert math.isnan(ttk(**mx, attributes="{'dst_type_max': nan}")[0].arguments["dst_type_max"])


def test_atk_attributes_go_by_position(listed):
    x = {"type": "tensor", "dtype": "bf16", "shape": [64, 4], "range_values": [-1, 1]}
    attributes = [{"name": "", "type": "attr", "range_values": value} for value in (0, ["rint"], [36, 36], 64, 1)]
    good = {"id": 7, "aclnn_name": "DynamicMxQuant", "inputs": [x, *attributes]}
    ranged = good | {"inputs": [x, {"type": "attr", "range_values": [0, 1]}, *attributes[1:]]}
    first, second, third = listed(json.dumps([good, ranged, 5]))
    wanted = {"shape": (64, 4), "axis": 0, "dst": "float8_e4m3fn", "block_size": 64, "scale_alg": 1}
    assert first.arguments.items() >= wanted.items()
    assert "axis must be an attr with one value" in second.error
    assert "must be an object" in third.error


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"aclnn_name": None}, "aclnn_name is None"),
        ({"aclnn_name": " "}, "which is no name"),
        ({"inputs": [TENSOR | {"name": "other"}, TENSOR | {"name": "self"}]}, "other stands where self belongs"),
    ],
)
def test_an_atk_case_is_not_read_as_another(listed, change, cause):
    good = {"id": 0, "aclnn_name": "RemainderTensorTensor", "inputs": [TENSOR | {"name": "self"}, TENSOR]}
    first, second = listed(json.dumps([good, good | change]))
    assert first.has_call
    assert cause in second.error


@pytest.mark.parametrize(
    "cell",
    [
        *(f"Ascend950{mark}Ascend910B" for mark in (";", " ", "，", ",", "、", "；", " / ", "|", "\n", ", ")),
        *("('Ascend950;Ascend910B',)", "('Ascend950'，'Ascend910B')", "('Ascend950' 'Ascend910B')", "950 910B"),
    ],
)
def test_two_chips_in_a_way_that_ttk_would_not_read(ttk, cell):
    review = cases.review(ttk(soc_series=cell))
    assert [row.arguments["chip"] for row in review.rows] == ["950", "910B"]
    assert "reads as ('Ascend950', 'Ascend910B'). TTK itself would not" in str(review)
    assert cases.review(ttk(soc_series=cell), chip="950").counts["fits"] == 1


@pytest.mark.parametrize(
    ("cell", "chips", "not_chips", "warns"),
    [
        ("Ascend950", ("950",), (), False),
        ("('Ascend950', '-Ascend910_93')", ("950",), ("910_93",), False),
        ("()", (), (), False),
        ("Kirin9030", ("Kirin9030",), (), False),
        ("Ascend 950", ("950",), (), True),
        ("-Ascend950 -Ascend910B", (), ("950", "910B"), True),
        ("Ascend950;-Ascend910B", ("950",), ("910B",), True),
        ("Ascend950 Ascend9S0", ("950", "Ascend9S0"), (), True),
    ],
)
def test_soc_series(ttk, cell, chips, not_chips, warns):
    (case,) = ttk(soc_series=cell)
    assert (case.chips, case.not_chips) == (chips, not_chips)
    assert ("1 warning" in repr(cases.review([case]))) is warns


@pytest.mark.parametrize("mark", [",", ", ", ";", " ", "，"])
def test_atb_parts_chips_only_at_commas(atb, mark):
    (case,) = atb(SocVersion=f"Ascend910B{mark}Ascend950")
    assert case.chips == ("910B", "950")
    assert ("ATB's tool would not" in str(cases.review([case]))) is ("," not in mark)


@pytest.mark.parametrize("name", ["op_name", "api_name", "OpName", "testcase_name", "floor_mod"])
def test_a_case_may_bear_the_name_of_a_column(ttk, atb, name):
    for (case,) in (ttk(testcase_name=name, remark="op_name"), atb(CaseName=name)):
        assert (case.name, case.has_call) == (name, True)


def test_a_workbook_with_a_title_and_another_sheet(workbook):
    lines = [["Our cases"], [], *csv.reader(io.StringIO(FULL))]
    typed = [[{"FALSE": False, "0": 0, "": None}.get(cell, cell) for cell in line] for line in lines]
    path = workbook(Sheet=[["Notes"]], cases=typed)
    assert essence(cases.read(path, sheet="cases")) == essence(read("ttk_kernel_full.csv"))
    with pytest.raises(ValueError, match="--sheet picks one of Sheet, cases"):
        cases.read(path)
    with pytest.raises(ValueError, match="no sheet 'other'"):
        cases.read(path, sheet="other")


def test_a_second_sheet_of_cases_is_not_passed_over_in_silence(workbook):
    lines = list(csv.reader(FULL.splitlines()[:2]))
    path = workbook(first=lines, notes=[["Notes"]], more=lines)
    review = cases.review(cases.read(path))
    assert [(case.name, case.skipped) for case in review.skipped] == [("more", "another sheet")]
    assert "more: this sheet holds a list too, and was not read" in str(review)
    assert len(cases.read(path, sheet="first")) == 1


@pytest.mark.parametrize(
    ("stored", "outcome"),
    [
        ("><f>A9</f><v></v>", "a formula has no stored result"),
        (' t="b"><f>A9</f><v>0</v>', "is_enabled is false"),
        (' t="str"><f>A9</f><v></v>', "None"),
    ],
)
def test_a_formula_is_read_as_its_stored_result(workbook, listed, stored, outcome):
    header, row = csv.reader(FULL.splitlines()[:2])
    row[header.index("is_enabled")] = "=A9"
    packed = io.BytesIO()
    with zipfile.ZipFile(workbook(first=[header, row])) as source, zipfile.ZipFile(packed, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, re.sub(rb"><f>A9</f><v ?(/>|></v>)", stored.encode(), source.read(name)))
    (case,) = listed(packed.getvalue())
    assert str(case.error or case.skipped).startswith(outcome)


def test_the_limits(listed, monkeypatch, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="at most 256 MiB"):
        cases.read(tmp_path / "huge.csv")
    monkeypatch.setattr(reading, "MAX_CASES", 11)
    with pytest.raises(ValueError, match="at most 11 cases"):
        listed(FULL)
    monkeypatch.setattr(workbooks, "MAX_BYTES", 2**20)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**21))
    with pytest.raises(ValueError, match="unpack to at most 1 MiB"):
        listed(packed.getvalue())
