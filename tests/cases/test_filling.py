import math
from functools import cache

import pytest
from support import VECTORS, errors

from opsbook import NotModelled, cases
from opsbook.cases import filling
from opsbook.ops import mx_quant

LISTS = VECTORS / "cases"
filled = cache(cases.fill)


@pytest.mark.slow
def test_the_mx_list_would_have_caught_each_overrun(tmp_path):
    cases.write(tmp_path / "mx.csv", filled("mx_quant"))
    found, overruns = cases.read(tmp_path / "mx.csv"), set()
    assert len(found) <= 200
    for case in found:
        for revision in ("before", "after", "latest"):
            call = case.arguments
            for _, buffer, _ in errors(mx_quant.solve(**call, revision=revision)):
                overruns.add((revision, call["dtype"] == "float32", call["dst"][:6], buffer))
    assert overruns == {
        *(("before", True, "float4", name) for name in ("mxScaleQueue_", "maxExpBuffer_", "recipScaleBuffer_")),
        ("after", False, "float8", "mxScaleQueue_"),
        ("after", False, "float4", "mxScaleQueue_"),
    }


# What no tensor under 1 GiB reaches: the fix refuses to broadcast, and 2^32 elements are too many.
OUT_OF_REACH = {
    "mx_quant": [],
    "remainder": [],
    "selu_grad": ["broadcast", "extra_blocks"],
    "swiglu_quant": ["past_32_bits"],
}


@pytest.mark.slow
@pytest.mark.parametrize("op", OUT_OF_REACH)
def test_a_filled_list_misses_no_edge_within_reach(tmp_path, op):
    cases.write(tmp_path / "out.csv", filled(op))
    found = cases.read(tmp_path / "out.csv")
    review = cases.review(found)
    assert review.missed == {op: OUT_OF_REACH[op]}
    assert [case.arguments for case in found] == [case.arguments for case in filled(op)]
    assert (review.ok, review.counts["fits"] + review.counts["suspect"]) == (True, len(found))
    assert max(math.prod(row.plan.view) for row in review.rows) < 2**22
    assert not {"never_negative", "never_zero", "same_signs"} & review.blind_spots[op].keys()
    for row in review.rows:  # none is spare
        others = [one.plan.edges for one in review.rows if one is not row and one.case.chips == row.case.chips]
        assert row.plan.edges.difference(*others)


def test_it_adds_only_what_is_missed(quick):
    have = cases.read(LISTS / "all_selu_backward.json")
    missed, new = set(cases.review(have).missed["selu_grad"]), cases.fill("selu_grad", have)
    assert {case.arguments["dtype"] for case in new} >= {"int32", "int8", "uint8"}
    assert all(row.plan.edges & missed for row in cases.review(new).rows)
    assert cases.fill("selu_grad", have + new) == []
    assert cases.fill("selu_grad", have) == new


def test_a_chip_and_a_revision(quick):
    new = cases.fill("swiglu_quant", chip="Ascend910B3")
    assert {row.plan.cores for row in cases.review(new).rows} == {40}
    old = cases.fill("selu_grad", revision="before")
    assert "broadcast" not in cases.review(old, revision="before").missed["selu_grad"]
    with pytest.raises(ValueError, match="only on the 950"):
        cases.fill("mx_quant", chip="910B")
    with pytest.raises(NotModelled):
        cases.fill("remainder", chip="910B")


@pytest.mark.parametrize(
    ("file", "status", "start"),
    [("atb_inferred_outputs.csv", 0, "CaseNum|"), ("all_selu_backward.json", 1, "testcase_name,")],
)
def test_the_command_writes_the_inputs_format(command, quick, tmp_path, file, status, start):
    out = command(f"cases {LISTS / file} --fill out.csv", status)
    assert (tmp_path / "out.csv").read_text().startswith(start)
    assert f"Wrote: {len(cases.read('out.csv'))} cases to out.csv" in out
    assert "Still missed" in out


def test_the_json_has_what_a_unit_test_needs(command, quick):
    new = command("cases --op mx_quant --fill out.csv --json")["fill"]["cases"]
    assert [row["name"] for row in new] == [case.name for case in cases.read("out.csv")]
    for row in new:
        call = row["arguments"]
        shape = [*call["shape"]]
        shape[call["axis"]] = math.ceil(shape[call["axis"]] / call["block_size"] / 2)
        assert row["scale_shape"] == [*shape, 2]
        assert row["test_string"] == mx_quant.solve(**call).test_string


def test_the_command_refuses_before_it_searches(command, tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "Smallest", None)
    mine = (LISTS / "ttk_kernel_full.csv").read_bytes()
    (tmp_path / "mine.csv").write_bytes(mine)
    assert "--force" in command("cases --op mx_quant --fill mine.csv", 2)
    assert "would lose its cases" in command("cases mine.csv --fill ./mine.csv --force", 2)
    assert "choosing with --op" in command(f"cases mine.csv {LISTS / 'atb_swiglu_quant.csv'} --fill out.csv", 2)
    assert "no folder" in command("cases mine.csv --fill absent/out.csv", 2)
    assert "end its name with .csv" in command("cases mine.csv --fill out.json", 2)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [mine]
