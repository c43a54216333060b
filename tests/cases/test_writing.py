import ast
import csv
from dataclasses import replace

import pytest
from support import VECTORS

from opsbook import cases
from opsbook.ops import mx_quant

LISTS = VECTORS / "cases"
SELU = cases.Case("one", "selu_grad", {"shape": (8,), "dtype": "float16"})
SWIGLU = cases.Case("one", "swiglu_quant", {"shape": (4, 64), "dtype": "bf16"})


def cells(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(
    "file", ["ttk_kernel_full.csv", "ttk_kernel_loose.csv", "ttk_aclnn.csv", "atb_swiglu_quant.csv", "ttk_kernel.xlsx"]
)
def test_a_list_survives_writing(tmp_path, file):
    def calls(review):
        kept = [row for row in review.rows if row.agrees is not False]
        return [(row.arguments, row.verdict, row.status, row.case.expects) for row in kept]

    found = cases.read(LISTS / file)
    cases.write(tmp_path / file, found)
    before, after = cases.review(found), cases.review(cases.read(tmp_path / file))
    assert calls(after) == calls(before)
    # What TTK could not expect to fail is there, disabled.
    assert (after.ok, len(after.skipped)) == (True, len(before.disagreements))


@pytest.mark.parametrize("file", ["atk_remainder.json", "all_selu_backward.json"])
def test_an_atk_list_becomes_ttks_aclnn_form(tmp_path, file):
    def plans(found):
        return [
            (row.case.name, row.plan and row.plan.fields) for row in cases.review(found).rows if row.verdict == "fits"
        ]

    cases.write(tmp_path / "out.csv", cases.read(LISTS / file))
    assert plans(cases.read(tmp_path / "out.csv")) == plans(cases.read(LISTS / file))
    assert cells(tmp_path / "out.csv")[0]["api_name"].startswith("aclnn")


def test_a_ttk_row_has_all_that_ttk_needs(tmp_path):
    plan = mx_quant.solve((200, 6), "fp16", "e1m2", axis=0, block_size=64)
    cases.write(tmp_path / "out.csv", [cases.Case("mx", "mx_quant", plan.arguments)])
    assert (tmp_path / "out.csv").read_bytes().startswith(b"testcase_name,op_name,")
    (row,) = cells(tmp_path / "out.csv")
    assert (row["op_name"], row["soc_series"]) == ("dynamic_mx_quant", "('Ascend950',)")
    assert row["output_shapes"] == "((200, 6), (2, 6, 2))"
    assert row["output_dtypes"] == "('float4_e1m2', 'float8_e8m0')"
    wanted = {"axis": -2, "round_mode": "rint", "dst_type": 41, "blocksize": 64, "scale_alg": 0}
    assert ast.literal_eval(row["attributes"]) == wanted


def test_an_atb_row_has_all_that_atb_needs(tmp_path):
    odd = replace(SWIGLU, name="a|b c", arguments={"shape": (4, 63), "dtype": "fp16"}, chips=("910_93", "950"))
    cases.write(tmp_path / "out.csv", [SWIGLU, odd])
    header, first, second = (tmp_path / "out.csv").read_text().splitlines()
    assert header == (LISTS / "atb_inferred_outputs.csv").read_text().splitlines()[0]
    assert first == (
        '1|one|SwigluQuantOperation|{"quantType":0}|1|bf16|nd|4,64|2|int8;float|nd;nd|4,32;4|random|-5,5|||||||NO_ERROR'
    )
    assert second.startswith("2|a_b_c|")
    assert second.endswith("|Ascend910B,Ascend950|I:ERROR_INVALID_TENSOR_DIM")


@pytest.mark.parametrize(("case", "separator", "column"), [(SELU, ",", 0), (SWIGLU, "|", 1)])
def test_a_name_is_no_formula(tmp_path, case, separator, column):
    names = ["=1+1", "+1", "-1", "@A1", "'=quoted", "plain'"]
    cases.write(tmp_path / "out.csv", [replace(case, name=name) for name in [*names, "\t=2"]])
    written = [line.split(separator)[column] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert written == ["'=1+1", "'+1", "'-1", "'@A1", "''=quoted", "plain'", "'=2"]
    assert [one.name for one in cases.read(tmp_path / "out.csv")] == [*names, "=2"]


def test_names_are_made_unique(tmp_path):
    cases.write(tmp_path / "out.csv", [SELU, SELU, replace(SELU, name="one_2"), SELU])
    assert [case.name for case in cases.read(tmp_path / "out.csv")] == ["one", "one_3", "one_2", "one_4"]


def test_a_file_is_replaced_only_by_force(tmp_path):
    (path := tmp_path / "out.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="--force"):
        cases.write(path, [SELU])
    assert path.read_text() == "mine"
    cases.write(path, [], force=True)
    assert cases.read(path) == []
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("found", "options", "cause"),
    [
        ([SELU, SWIGLU], {}, "write two files"),
        ([SELU], {"format": "atb"}, "ATB does not run selu_grad"),
        ([SELU], {"format": "atk"}, "format must be one of ttk, atb"),
        ([SELU, replace(SELU, arguments=SELU.arguments | {"aclnn": True})], {}, "1 aclnn case and 1 kernel case"),
        ([replace(SELU, arguments=SELU.arguments | {"cores": 8})], {}, "no column for cores"),
        ([replace(SELU, arguments={"shape": (8,)})], {}, "lack 'dtype'"),
    ],
)
def test_what_cannot_be_written(tmp_path, found, options, cause):
    with pytest.raises(ValueError, match=cause):
        cases.write(tmp_path / "out.csv", found, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("chips", [(), ("910B", "950")])
def test_an_atb_case_never_comes_back_on_a_chip_that_it_rules_out(tmp_path, chips):
    case = replace(SWIGLU, chips=chips, not_chips=("910B",))
    cases.write(tmp_path / "list.csv", [case])
    rows = cases.review(cases.read(tmp_path / "list.csv")).rows
    assert [row.arguments["chip"] for row in rows] == ["950"]


def test_an_atb_case_that_expects_any_error_is_written_with_the_one_that_it_gets(tmp_path):
    odd = replace(SWIGLU, arguments={"shape": (4, 63), "dtype": "bf16"}, expects="an error")
    cases.write(tmp_path / "list.csv", [odd])
    assert cases.read(tmp_path / "list.csv")[0].expects == "I:ERROR_INVALID_TENSOR_DIM"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"expects": "an error"}, "must say which error"),
        ({"arguments": {"shape": (), "dtype": "bf16"}}, "rank 0"),
        ({"chips": ("950",), "not_chips": ("950",)}, "no chip is left"),
        ({"chips": ("910_93",), "not_chips": ("910B",)}, "no chip is left"),
    ],
)
def test_what_atb_cannot_say_is_refused_and_not_written_otherwise(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=cause):
        cases.write(tmp_path / "list.csv", [replace(SWIGLU, **changes)])
    assert not list(tmp_path.iterdir())
