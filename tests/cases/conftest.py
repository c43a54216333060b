import json
import shlex

import pytest

from opsbook import cases
from opsbook.cases import filling
from opsbook.cli import main


@pytest.fixture
def listed(tmp_path):
    """The cases of a file that holds this text, or these bytes."""

    def read(content, **options):
        path = tmp_path / "list.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cases.read(path, **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    """The path of a workbook with these rows, by sheet."""
    import openpyxl

    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "list.xlsx")
        return tmp_path / "list.xlsx"

    return save


@pytest.fixture
def ttk(listed):
    """One kernel row. Keywords replace or add columns."""

    def read(op_name="floor_mod", **cells):
        row = {"testcase_name": "one", "op_name": op_name, "input_shapes": "((8,), (8,))", "input_dtypes": "'fp16'"}
        row |= {"output_shapes": "((8,),)", "output_dtypes": "'fp16'", **cells}
        quoted = ('"' + cell.replace('"', '""') + '"' for cell in row.values())
        return listed(f"{','.join(row)}\n{','.join(quoted)}\n")

    return read


@pytest.fixture
def atb(listed):
    """One row of ATB's. Keywords replace its cells."""

    def read(**cells):
        row = {"CaseNum": "1", "CaseName": "one", "OpName": "SwigluQuantOperation", "OpParam": '{"quantType":0}'}
        row |= {"InNum": "1", "InDType": "float16", "InFormat": "nd", "InShape": "4,64"}
        row |= {"OutNum": "2", "OutDType": "int8;float", "OutFormat": "nd;nd", "OutShape": "4,32;4"}
        row |= dict.fromkeys(("DataGenType", "DataGenRange", "InTensorFile", "OutTensorFile", "TestType"), "")
        row |= {"TestLevel": "", "FromModel": "", "SocVersion": "Ascend910B", "ExpectedError": "NO_ERROR", **cells}
        return listed(f"{'|'.join(row)}\n{'|'.join(row.values())}\n")

    return read


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert main(shlex.split(line)) == status, capsys.readouterr()
        out, err = capsys.readouterr()
        return err if status == 2 else json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return call


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(filling, "_CALLS", 1500)
    monkeypatch.setattr(filling, "_CORNER_CALLS", 200)
