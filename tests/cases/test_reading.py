import csv
import io
import json
import math
import zipfile

import pytest
from support import VECTORS, rows

from opsbook import cases
from opsbook.cases import reading, sheets

LISTS = VECTORS / "cases"
EXPECTED = rows("cases/expected.jsonl")
FULL = (LISTS / "ttk_kernel_full.csv").read_text()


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


def test_an_unclosed_quote_swallows_no_other_row(listed):
    found = listed(FULL.replace("the third and later", '"the third and later'))
    assert [case.name for case in found] == [case.name for case in read("ttk_kernel_full.csv")]
    assert [(case.row, "never closed" in case.error) for case in found if case.error] == [(6, True)]


@pytest.mark.parametrize(("old", "new"), [("the third and", "a, b, the third,"), ("mod_broadcast,", "mod,broadcast,")])
def test_a_stray_comma_is_a_bad_row(listed, old, new):
    assert [(case.row, "more cells" in case.error) for case in listed(FULL.replace(old, new)) if case.error] == [
        (6, True)
    ]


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
        ("soc_series", "(950,)", "must hold names"),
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


def test_a_workbook_with_a_title_and_another_sheet(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("cases")
    for row in [["Our cases"], [], *csv.reader(io.StringIO(FULL))]:
        sheet.append([{"FALSE": False, "0": 0, "": None}.get(cell, cell) for cell in row])
    book.save(path := tmp_path / "list.xlsx")
    assert essence(cases.read(path, sheet="cases")) == essence(read("ttk_kernel_full.csv"))
    with pytest.raises(ValueError, match="--sheet picks one of Sheet, cases"):
        cases.read(path)
    with pytest.raises(ValueError, match="no sheet 'other'"):
        cases.read(path, sheet="other")


def test_the_limits(listed, monkeypatch, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(sheets.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="at most 256 MiB"):
        cases.read(tmp_path / "huge.csv")
    monkeypatch.setattr(reading, "MAX_CASES", 11)
    with pytest.raises(ValueError, match="at most 11 cases"):
        listed(FULL)
    monkeypatch.setattr(sheets, "MAX_BYTES", 2**20)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**21))
    with pytest.raises(ValueError, match="unpack to at most 1 MiB"):
        listed(packed.getvalue())
