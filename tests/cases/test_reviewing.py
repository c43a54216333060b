import json
import subprocess
import sys
from dataclasses import replace

import pytest
from support import VECTORS

from opsbook import cases
from opsbook.ops import mx_quant, selu_grad
from opsbook.text.display import TONES

LISTS = VECTORS / "cases"
MX = {
    "op_name": "dynamic_mx_quant",
    "input_shapes": "(4096, 3584)",
    "output_shapes": "((4096, 3584), (4096, 56, 2))",
    "output_dtypes": "('float8_e4m3fn', 'float8_e8m0')",
    "attributes": "{'dst_type': 36, 'scale_alg': 1}",
}


def only_row(found, **options):
    (row,) = cases.review(found, **options).rows
    return row


def test_ttk_expects_no_refusal():
    review = cases.review(cases.read(LISTS / "ttk_kernel_full.csv"))
    assert [row.case.name for row in review.disagreements] == ["mx_odd_fp4"]
    assert review.counts == {"fits": 7, "refused": 1, "not_modelled": 1, "suspect": 0, "fails": 0}
    assert [row.agrees for row in review.rows if row.verdict == "not_modelled"] == [None]
    assert (len(review.skipped), review.ok) == (3, False)


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ({"InFormat": "nchw", "InShape": "1,2,3,4"}, "I:ERROR_INVALID_TENSOR_INI_MATCH"),
        ({"InFormat": "nchw", "SocVersion": "Ascend310P"}, "C:ERROR_INVALID_PARAM"),
        ({"InShape": "4,63", "OutShape": "9;9"}, "I:ERROR_INVALID_TENSOR_DIM"),
        ({"OutShape": "4,32;4,1"}, "S:ERROR_INVALID_TENSOR_DIM"),
        ({"OutDType": "int8;float16"}, "S:ERROR_INVALID_TENSOR_INI_MATCH"),
        ({"OutFormat": "fractal_nz;nd"}, "S:ERROR_INVALID_TENSOR_INI_MATCH"),
        ({"OutNum": "1", "OutDType": "int8", "OutFormat": "nd", "OutShape": "4,32"}, "S:ERROR_INVALID_IN_TENSOR_NUM"),
    ],
)
def test_atb_needs_the_stage_and_the_status(atb, cells, status):
    assert only_row(atb(**cells)).status == status
    for expects in (status, "NO_ERROR", f"E{status[1:]}", f"{status[:2]}ERROR_CANN_ERROR"):
        assert only_row(atb(**cells, ExpectedError=expects)).agrees is (expects == status)
    assert only_row(atb(ExpectedError=status)).agrees is False


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"output_shapes": "((4,),)"}, "y must have the shape [8], not [4]"),
        ({"output_dtypes": "'fp32'"}, "y must have the dtype float16, not float32"),
        ({"input_formats": "('ND', 'FRACTAL_NZ')"}, "ND only"),
        ({"op_name": "selu_grad", "output_dtypes": "'fp32'"}, "y must have the dtype float16"),
        (MX | {"output_shapes": "((4096, 3584), (4096, 112))"}, "mxscale must have the shape [4096, 56, 2]"),
        (MX | {"output_dtypes": "('float8_e4m3fn', 'uint8')"}, "mxscale must have the dtype float8_e8m0"),
    ],
)
def test_formats_and_outputs_are_judged(ttk, cells, cause):
    row = only_row(ttk(**cells))
    assert (row.verdict, row.agrees, row.plan) == ("refused", False, None)
    assert cause in row.reason


def test_chips(atb, ttk):
    def chips(found, chip=None):
        return [row.arguments["chip"] for row in cases.review(found, chip=chip).rows]

    both = atb(SocVersion="Ascend910B,Ascend950")
    assert [chips(both, chip) for chip in (None, "Ascend950", "A3", "310P")] == [
        ["910B", "950"],
        ["950"],
        ["910_93"],
        [],
    ]
    assert chips(both, "310P,950,A3") == ["950", "910_93"]
    assert [chips(atb(SocVersion="Ascend910_93"), chip) for chip in ("A3", "910B")] == [["910_93"], []]
    assert only_row(both, chip="Ascend910B3").plan.cores == 40
    assert [chips(atb(SocVersion=""), chip) for chip in (None, "310P", "310B")] == [["910B"], ["310P"], []]
    assert chips(ttk(soc_series="('Ascend910B',)"), "910_93") == []
    assert cases.review(ttk(soc_series="-Ascend950"), chip="950").skipped[0].skipped == "not for the 950"
    assert only_row(ttk(soc_series="Ascend9S0")).reason == "opsbook knows no chip 'Ascend9S0'"
    with pytest.raises(ValueError, match="unknown chip"):
        cases.review([], chip="9S0")


def test_a_revision_is_for_the_operators_that_have_it(ttk):
    found = ttk(**MX) + ttk()
    verdicts = {at: [row.verdict for row in cases.review(found, revision=at).rows] for at in ("after", "queue_fix")}
    assert verdicts == {"after": ["fails", "fits"], "queue_fix": ["fits", "fits"]}
    with pytest.raises(ValueError, match="revision must be one of"):
        cases.review(found, revision="afterwards")


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
def test_nvfp4_is_not_modelled(ttk, listed, tmp_path, dtype):
    shapes = {"input_shapes": "(5, 34)", "output_shapes": "((5, 34), (5, 2, 2))"}
    dtypes = {"input_dtypes": repr(dtype), "output_dtypes": "('float4_e2m1', 'float8_e4m3fn')"}
    kernel = ttk(
        "dynamic_mx_quant", **shapes, **dtypes, attributes="{'blocksize': 16, 'scale_alg': 3, 'max_low_bound': 6}"
    )
    attributes = [{"type": "attr", "range_values": value} for value in (-1, "rint", 40, 16, 3)]
    x = {"type": "tensor", "dtype": dtype, "shape": [5, 34]}
    atk = listed(json.dumps([{"aclnn_name": "DynamicMxQuant", "inputs": [x, *attributes]}]))
    for found in (kernel, atk):
        row = only_row(found)
        assert (row.verdict, row.agrees, "NVFP4" in row.reason) == ("not_modelled", None, True)
        cases.write(tmp_path / "out.csv", found, force=True)
        assert only_row(cases.read(tmp_path / "out.csv")).verdict == "not_modelled"
        written = (tmp_path / "out.csv").read_text()
        assert "(5, 34), (5, 2, 2))" in written
        assert "'float4_e2m1', 'float8_e4m3fn')" in written


def test_what_is_skipped_is_named(ttk):
    assert "another operator (2). Other operators: abs, remainder." in str(cases.review(ttk("abs") + ttk("remainder")))
    misspelt = cases.review(ttk() + ttk(soc_series="Ascend9S0"), chip="950")
    assert "it is skipped, and opsbook knows no chip 'Ascend9S0'" in str(misspelt)


def test_only_plans_reach_edges():
    review = cases.review(cases.read(LISTS / "all_selu_backward.json"))
    assert list(review.missed) == ["selu_grad"]
    assert {"int32", "int8", "uint8", "broadcast"} <= set(review.missed["selu_grad"]) < set(selu_grad.EDGES)
    # Two more rows are float32, and are refused.
    assert [row.case.name for row in review.reached["selu_grad"]["float32"]] == ["4"]


def test_a_row_with_no_fault_says_its_template(ttk):
    assert only_row(ttk()).says == "one axis"


def test_a_call_that_needs_no_tiling_says_so():
    review = cases.review(cases.read(LISTS / "atk_remainder.json"))
    unplanned = [row.reason for row in review.rows if row.verdict == "fits" and row.plan is None]
    assert unplanned == ["computed in float64 on the AI CPU", "empty, so no kernel runs", *unplanned[2:]]
    assert f"{len(unplanned)} reach no tiling" in str(review)
    assert [row.case.name for row in review.disagreements] == ["12"]


def test_a_changed_case_is_judged_as_changed(ttk):
    (case,) = ttk(**MX)
    row = only_row([replace(case, arguments=case.arguments | {"shape": (2, 64)})])
    assert (row.verdict, row.plan.view) == ("fits", (2, 64))


def test_a_failing_plan_alone_fails_the_review(ttk, command):
    review = cases.review(ttk(**MX), revision="after")
    assert (review.counts["fails"], review.disagreements, review.ok) == (1, [], False)
    assert "Fails:" in command("cases list.csv --revision after", 1)


@pytest.mark.parametrize(("expects", "agrees"), [("NO_ERROR", False), ("I:ERROR_INVALID_PARAM", True)])
def test_a_refusal_of_unknown_status_agrees_with_any_error(expects, agrees):
    row = only_row([cases.Case("odd", "mx_quant", {"shape": (3,), "dtype": "fp16", "dst": "e2m1"}, expects=expects)])
    assert (row.verdict, row.status, row.agrees) == ("refused", None, agrees)


@pytest.mark.parametrize(
    ("cells", "tone"),
    [
        ({}, "good"),
        ({"soc_series": "Ascend9999"}, "warning"),
        ({"soc_series": "950"}, "warning"),
        ({"input_dtypes": "fp16"}, "error"),
    ],
)
def test_one_doubtful_row_keeps_the_summary_from_being_green(ttk, cells, tone):
    html = cases.review(ttk() + ttk(**cells))._repr_html_()
    assert TONES[tone] in html[: html.index("Review:")]


def test_a_name_stays_text(ttk):
    review = cases.review(ttk(testcase_name="<i>\x1b[2J", output_shapes="(1,)") + ttk(soc_series="<i>") + ttk("abs<i>"))
    assert "<i>" not in review._repr_html_()
    assert "\x1b" not in str(review)


def test_a_long_list_shows_its_one_problem_in_bounded_markup(ttk):
    found, fractions = ttk() * 3000 + ttk(**MX, testcase_name="last"), []
    review = cases.review(found, revision="after", progress=lambda label, done: fractions.append(done))
    assert fractions == sorted(set(fractions))
    assert len(fractions) > 3
    assert len(review._repr_html_()) < 100_000
    for shown in (str(review), review._repr_html_()):
        assert "last, on the 950: The kernel reaches 1,280 bytes" in shown


def test_the_command(command):
    assert "0 disagreements" in command(f"cases {LISTS / 'atb_inferred_outputs.csv'}")
    assert "nothing was checked" in command(f"cases {LISTS / 'ttk_kernel_old_columns.csv'}", 2)
    out = command(f"cases {LISTS / 'ttk_kernel_bad.csv'}", 1)
    assert "ttk_kernel_bad.csv, row 2 (line 3), open_bracket: input_shapes does not parse" in out
    assert "good_last" in out
    assert "--encoding" in command(f"cases {LISTS / 'ttk_kernel_gbk.csv'}", 2)
    assert "甲_1" in command(f"cases {LISTS / 'ttk_kernel_gbk.csv'} --encoding gbk")
    assert "No such file" in command("cases absent.csv", 2)
    assert "--op" in command("cases", 2)
    assert "not for 'compare_v2'" in command("cases --op compare_v2", 2)


def test_the_json(command):
    data = command(f"cases {LISTS / 'ttk_kernel_full.csv'} --op mx_quant --revision after --json", 1)
    assert [row["verdict"] for row in data["rows"]] == ["fits", "fails", "fits", "fits", "refused"]
    assert (data["counts"]["skipped"], list(data["missed"])) == (7, ["mx_quant"])
    failing = data["rows"][1]
    assert (failing["scale_shape"], failing["findings"][0]["buffer"]) == ([4096, 56, 2], "mxScaleQueue_")
    assert failing["test_string"] == mx_quant.solve(**failing["arguments"]).test_string
    assert [row["name"] for row in data["disagreements"]] == ["mx_odd_fp4"]


def test_reviewing_needs_only_the_standard_library():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'ml_dtypes', 'openpyxl', 'rich']))\n"
        "from opsbook.cases.panel import review_pasted\n"
        "for path in sys.argv[1:]: review_pasted(open(path).read())._repr_html_()"
    )
    names = ("ttk_kernel_full.csv", "ttk_aclnn.csv", "atk_remainder.json", "atb_swiglu_quant.csv")
    subprocess.run([sys.executable, "-c", code, *(LISTS / name for name in names)], check=True)


@pytest.mark.parametrize("cells", [{"op_name": "abs"}, {"is_enabled": "false"}, {"soc_series": "Ascend9999"}])
def test_a_list_of_which_nothing_was_checked_does_not_pass(ttk, command, cells):
    assert not cases.review(ttk(**cells)).ok
    assert "nothing was checked" in command("cases list.csv", 2)
    assert command("cases --op remainder --json")["ok"]


def test_a_value_that_opsbook_cannot_read_is_no_refusal_of_upstreams():
    call = {"shape": (8,), "dtype": "float16", "tile": "abc"}
    (row,) = cases.review([cases.Case("one", "selu_grad", call, expects="an error")]).rows
    assert (row.verdict, row.agrees) == ("not_modelled", None)
