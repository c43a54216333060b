import inspect
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from support import BF16

from opsbook import load
from opsbook.files import goldens
from opsbook.ops import OPERATORS, mx_quant, swiglu_quant


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_tile_has_a_flag_for_each_parameter(operator, opsbook):
    solve = operator.function
    assert {param.name for param in operator.params} == set(inspect.signature(solve).parameters)
    flags = " ".join(f"--{param.name} {param.example}" for param in operator.params if param.required)
    plan = solve(**{param.name: param.example for param in operator.params if param.required})
    assert opsbook(f"tile {operator.name} {flags} --json")["fields"] == plan.fields
    assert all(name in opsbook(f"tile {operator.name} {flags}") for name in plan.fields)


def test_tile_exits_1_on_an_error(opsbook):
    call = (
        "tile mx_quant --shape '{4096， 3584}' --dtype DT_BF16 --dst 36 --axis -1 --scale-alg 1 --revision after --json"
    )
    plan = opsbook(call, 1)
    assert (plan["ok"], plan["ub_used"], plan["findings"][0]["excess"]) == (False, 250496, 32)
    assert plan["buffers"][2] | {"name": "mxScaleQueue_", "offset": 238080, "touched": 1280} == plan["buffers"][2]
    assert (
        opsbook(f"{call} --buffer-sizes mxScaleQueue_=1280 --buffer-sizes maxExpBuffer_=2560 --dst-type-max nan")[
            "fields"
        ]["dstTypeMax"]
        == "nan"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("tile gelu", "invalid choice"),
        ("tile mx_quant --shape 4,64 --dtype bf16", "--dst"),
        ("tile mx_quant --shape 4,63 --dtype bf16 --dst e2m1", "even last dimension, not 63"),
        ("tile mx_quant --shape -1,64 --dtype bf16 --dst e2m1", "at least 0, not -1"),
        ("tile selu_grad --shape 4 --dtype int8 --cores many", "cores must be a whole number"),
        ("tile selu_grad --shape 4 --dtype int8 --axis 0", "unrecognized arguments: --axis 0"),
        ("tile selu_grad --shape 4,8 --dtype half --chip 910B", "only the 950"),
        ("promote scalar_tensor int64 int8 int32", "ACLNN_ERR_PARAM_INVALID"),
        ("promote scalar_tensor int64", "other_dtype is needed"),
        ("explain 'not a tiling'", "neither"),
        ("check selu_grad --input 'a\x1b[2J.npy' --output y.npy", r"a\x1b[2J.npy: No such file"),
        ("golden selu_grad --out g", "--shape"),
        ("golden selu_grad --shape 99999999,99999999 --dtype int8 --out g", "past the limit"),
        ("golden remainder --shape 4 --dtype int32 --scalar 2.5:int32 --out g", "not a value of int32"),
    ],
)
def test_bad_input_is_one_message(line, cause, opsbook):
    assert cause in opsbook(line, 2)
    assert not os.listdir()


def test_promote_side_by_side(opsbook):
    result = opsbook("promote --form scalar_tensor --self double --other int32 --out half --chip 950 --chip A2 --json")
    assert [(item["compute"], item["unit"]) for item in result["traces"]] == [
        ("float64", "AI CPU"),
        ("float16", "AI Core"),
    ]
    table = opsbook("promote scalar_tensor int64 int8 int64 --chip 950,910B")
    assert "FAIL: int8 on DAV_3510" in table
    assert "computed in int64" in table


def test_explain_compares_two_strings(opsbook):
    text = "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 {} 0 0 0"
    assert "before the fix" in " ".join(opsbook(f"explain {text.format(1528)}").split())
    result = opsbook(f"explain '{text.format(1528)}' '{text.format(1480)}' --json")
    assert result["changed"] == {"maxUbBlockNum": [1528, 1480]}
    assert opsbook(result["first"]["command"].removeprefix("opsbook ") + " --json")["test_string"] == text.format(1528)


@pytest.mark.parametrize("form", ["npy", "bin"])
@pytest.mark.parametrize(
    ("operator", "drawing", "attributes"),
    [
        ("swiglu_quant", "--shape 300,1024 --dtype bf16", ""),
        ("mx_quant", "--shape 70,5000 --dtype bf16", "--dst e1m2 --axis 0"),
        ("mx_quant", "--shape 3,70 --dtype float", "--dst e5m2"),
        ("selu_grad", "--shape 5,1 --shape 7 --dtype uint8", "--revision before"),
        ("remainder", "--shape scalar --dtype int32 --dtype bf16", ""),
        ("remainder", "--shape 0,3 --dtype half", ""),
        ("compare_v2", "--shape 40 --dtype int32", "--mode GE --scalar -1e9:int32"),
    ],
)
def test_a_drawn_golden_passes_its_own_check(operator, drawing, attributes, form, opsbook):
    files = opsbook(f"golden {operator} {drawing} {attributes} --seed 3 --format {form} --out a").split()
    flags = " ".join(f"--{'input' if 'input' in name else 'output'} {name}" for name in files)
    assert opsbook(f"check {operator} {flags} {attributes} --json")["passed"]
    for seed, same in ((3, True), (4, False)):
        again = opsbook(
            f"golden {operator} {drawing} {attributes} --seed {seed} --format {form} --out b --force"
        ).split()
        if load(files[0]).size > 10:
            assert (load(files[0]).tobytes() == load(again[0]).tobytes()) == same


def test_golden_from_a_raw_file(opsbook):
    x = np.random.default_rng(0).standard_normal((4, 64)).astype(BF16)
    x.tofile("x.bin")
    call = "golden mx_quant --input x.bin --dtype bf16 --shape 4x64 --dst e2m1 --out g"
    y, scale = mx_quant.run(x, "e2m1")
    packed, scales = opsbook(f"{call} --format bin").split()
    assert (np.fromfile(packed, "u1").tobytes(), np.fromfile(scales, "u1").tobytes()) == (
        mx_quant.pack(y).tobytes(),
        scale.tobytes(),
    )
    np.testing.assert_array_equal(np.load(opsbook(call).split()[0]), y)


def test_golden_loses_nothing(opsbook, tmp_path, monkeypatch):
    call = "golden selu_grad --shape 8 --dtype float --out ."
    (tmp_path / "golden_0_float32.npy").write_text("mine")
    assert "--force" in opsbook(call, 2)

    def fail(*arguments):
        raise OSError("the disk is full")

    monkeypatch.setattr(goldens, "_compute", fail)
    opsbook(f"{call} --force", 2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_check_reads_raw_outputs_and_keys(opsbook):
    x = np.random.default_rng(0).standard_normal((8, 64)).astype(BF16)
    y, scale = swiglu_quant.run(np.roll(x, 32, axis=1))
    np.savez("all.npz", x=x, y=y, scale=1 / scale)
    y.tofile("y.bin")
    for files in (
        "--input all.npz:x --output y.bin --output all.npz:scale",
        "--input all.npz --output all.npz all.npz --key x --key y --key scale",
    ):
        result = opsbook(f"check swiglu_quant {files} --dtype bf16 --json", 1)
        assert [cause["name"] for cause in result["explanations"]] == ["halves_swapped+reciprocal_scale"]
    assert "dtype" in opsbook("check swiglu_quant --input all.npz:x --output y.bin y.bin", 2)
    assert "needs 32 bytes, but it holds 256" in opsbook(
        "check swiglu_quant --input all.npz:x --dtype bf16 --output y.bin y.bin", 2
    )


def test_a_scalar_keeps_its_place(opsbook):
    np.save("t.npy", np.int32([2, 5000]))
    np.save("out.npy", np.float16([1, 2048]))
    opsbook("check remainder --scalar 2049:double --input t.npy --output out.npy")
    opsbook("check remainder --input t.npy --scalar double:2049 --output out.npy", 1)


@pytest.mark.slow
def test_progress_shows_on_a_terminal_only(tmp_path):
    command = [
        sys.executable,
        "-m",
        "opsbook",
        "golden",
        "selu_grad",
        "--shape",
        "8",
        "--dtype",
        "int8",
        "--force",
        "--out",
        tmp_path,
    ]
    assert b"Computing" not in subprocess.run(command, capture_output=True, check=True).stderr
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True, env={"TERM": "xterm"})
    assert b"Computing" in os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)
