"""opsbook check FILE.py:FUNCTION"""

import json
import shlex

import numpy as np
import pytest
from support import BF16

from opsbook.cli import main

SOURCE = """
from typing import Literal
import numpy as np

def rms_norm(input, gamma, eps: float = 1e-6, side: Literal["last", "first"] = "last"):
    print("computing")
    x = input.astype(np.float64)
    return x / np.sqrt((x * x).mean(axis=-1 if side == "last" else 0, keepdims=True) + eps) * gamma.astype(float)

def both(query, key, atol: int):
    return query + key * atol, key.astype(np.int32)

def broken(x):
    return x[99, 99, 99]

def nothing(x):
    pass

add = np.add
"""
RMS = "ref.py:rms_norm --input x.npy gamma.npy"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.py").write_text(SOURCE)
    x = np.random.default_rng(0).standard_normal((8, 500)).astype(np.float32)
    out = x / np.sqrt((x * x).mean(axis=1, keepdims=True) + np.float32(0.5))
    np.save("x.npy", x)
    np.save("gamma.npy", np.ones(500, np.float32))
    np.save("out.npy", out)
    out.tofile("out.bin")

    def run(words, status):
        assert main(["check", *shlex.split(words), "--json"]) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else json.loads(captured.out)

    return run


def test_flags_and_tolerances(command):
    assert "would pass" in command(f"{RMS} --output out.npy --eps 0.5", 1)["notes"][0]
    assert "1e-05 * |expected|" in command(f"{RMS} --output out.npy --eps 0.5 --rtol 1e-5", 0)["gate"]
    assert command(f"{RMS} --output out.npy --rtol 1e-5", 1)["symptoms"][0]["name"] == "scaled"
    assert "zeros would pass" in command(f"{RMS} --output out.npy --atol 99", 0)["notes"][0]
    command(f"{RMS} --scalar 0.5 --output out.npy --rtol 1e-5", 0)
    command(f"{RMS} --output out.npy --eps 0.5 --rtol 1e-5 --side first", 1)
    np.save("near.npy", np.nextafter(np.load("x.npy") % np.float32(3), 9))
    command("remainder --input x.npy --scalar 3:float32 --output near.npy", 1)
    command("remainder --input x.npy --scalar 3:float32 --output near.npy --rtol 1e-6", 0)


def test_an_output_without_a_dtype_takes_the_one_that_fits(command):
    result = command(f"{RMS} --output out.bin --eps 0.5 --rtol 1e-5", 0)
    assert result["inferred"]["dtype of out"].startswith("float32, from the output's size")
    np.load("out.npy").astype(np.float16).tofile("half.bin")
    assert "output_0_float16.bin" in command(f"{RMS} --output half.bin", 2)
    np.load("out.npy").astype(np.float16).tofile("output_0_float16.bin")
    command(f"{RMS} --output output_0_float16.bin --eps 0.5 --rtol 2e-3", 0)
    np.save("x.npy", np.load("x.npy").astype(BF16))
    np.save("out.npy", np.load("out.npy").astype(BF16))
    command(f"{RMS} --dtype bf16 --output out.npy --eps 0.5 --rtol 2e-2", 0)


def test_names_that_are_flags_too_and_a_ufunc(command):
    x = np.load("x.npy")
    np.savez("all.npz", sum=x + x * 3, whole=x.astype(np.int32), twice=x + x)
    result = command("ref.py:both --input x.npy x.npy --atol 3 --output all.npz:sum all.npz:whole", 0)
    assert "no tolerance" in result["notes"][0]
    command("ref.py:add --input x.npy x.npy --output all.npz:twice", 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"{RMS} --rtol -1", "rtol must be 0 or more"),
        (f"{RMS} --atol nan", "atol must be 0 or more"),
        (f"{RMS} --eps small", "eps must be a number"),
        (f"{RMS} --side middle", "side must be one of"),
        (f"{RMS} --gamma 2", "gamma is given twice"),
        (f"{RMS} --output x.npy", "has 1 outputs, but got 2"),
        ("ref.py:rms_norm --input x.npy", "needs gamma"),
        ("ref.py:rms_norm", "give the function's inputs"),
        ("ref.py:broken --input x.npy", "line 14: IndexError"),
        ("ref.py:broken --input x.npy x.npy", "takes 1 positional argument"),
        ("ref.py:nothing --input x.npy", "must return arrays"),
        ("ref.py:absent --input x.npy", "has no function absent"),
    ],
)
def test_bad_input_is_one_message(command, words, message):
    assert message in command(f"{words} --output out.npy", 2)
