import csv
import io
import shlex
from pathlib import Path

import pytest

from opsbook.cli import main

KERNEL = """
from opsbook import Buffer, Plan


def add(n: int, tile: int = 1024):
    if n == 77777:
        raise KeyboardInterrupt
    return Plan.of([Buffer("x", 4 * tile)], view=[n], tile=[tile], limits={"n": (n, "uint16")})
"""
MX = "mx_quant --dtype bf16 --dst e4m3 --scale-alg 1"


@pytest.fixture(autouse=True)
def kernel(opsbook):
    Path("add.py").write_text(KERNEL)


def test_sweep(opsbook):
    call = "sweep swiglu_quant --shape 1..256,7168/28672 --dtype bf16"
    assert opsbook(f"{call} --json")["counts"]["refused"] == 256
    rows = list(csv.DictReader(io.StringIO(opsbook(f"{call} --csv"))))
    assert (len(rows), rows[94]["shape"], rows[94]["balance"]) == (512, "[48, 7168]", "1.0")
    assert "differs at 1 of 2" in opsbook(f"sweep {MX} --shape 3840/4096,3584 --revision before/after", 1)
    assert "nothing was checked" in opsbook("sweep swiglu_quant --shape 1..4,28672 --dtype bf16", 2)
    no_tiles = "--shape 40,130,20 --dtype f16 --dst e2m1 --axis 1 --block-size 64 --tile 1..3"  # plans of fields alone
    assert "nothing was checked" in opsbook(f"sweep mx_quant {no_tiles}", 2)
    assert "past the limit" in opsbook("sweep swiglu_quant --shape 1..2^30,64 --dtype bf16", 2)


def test_hunt(opsbook):
    (failure,) = opsbook("hunt add.py:add --n 1..70000 --calls 2000 --json", 1)["failures"]
    assert (failure["arguments"], failure["finding"]["code"], failure["link"]) == ({"n": 65536}, "n_wraps", None)
    assert "wraps to 0" in opsbook(shlex.join(shlex.split(failure["command"])[1:]), 1)
    assert "no proof" in opsbook("hunt add.py:add --n 1..60000 --calls 50")
    assert "L1" in opsbook("hunt compare_v2 --shape 2,128 --dtype half --mode GT --scalar false --stride 128")
    assert "nothing was checked" in opsbook("hunt mx_quant --dtype int8 --calls 20", 2)
    assert "'n'" in opsbook("hunt add.py:add", 2)


def test_ctrl_c_reports_what_was_found(opsbook):
    assert "777 calls of 2,001, so far: 777 fail" in opsbook("sweep add.py:add --n 77000..79000", 130)
    assert "n_wraps" in opsbook("hunt add.py:add --n 77000..79000", 130)


def test_tune(opsbook):
    result = opsbook(f"tune {MX} --shape 33,5120 --json")
    assert [result[side]["load"]["busiest"] for side in ("upstream", "best")] == [5120, 2816]
    assert "--tile 100" in opsbook("tune add.py:add --n 6400")
    assert "none of the" in opsbook("tune add.py:add --n 70000 --tile 8..64", 1)


def test_strict(opsbook):
    suspect = "tile compare_v2 --shape 2,128 --dtype half --mode GT"
    assert opsbook(f"{suspect} --json")["verdict"] == "suspect"
    opsbook(f"{suspect} --strict", 1)
    opsbook(f"tile {MX} --shape 64,64 --strict")
    unchecked = "tile mx_quant --shape 255,64 --axis 0 --block-size 256 --dtype bf16 --dst e4m3 --ub-size 196608"
    assert opsbook(f"{unchecked} --json")["verdict"] == "not_modelled"
    opsbook(f"{unchecked} --strict", 1)


def test_two_chips_side_by_side(opsbook):
    call = "tile swiglu_quant --shape 128,4096 --dtype half"
    for chips in ("910B,950", "910B 950", "910B --chip 950"):
        assert [plan["cores_used"] for plan in opsbook(f"{call} --chip {chips} --json")["plans"]] == [48, 64]
    assert "cores used 48 64" in " ".join(opsbook(f"{call} --chip 910B,950").split())
    assert opsbook(f"{call} --chip Atlas A2 --json")["cores_used"] == 48
    too_wide = "tile swiglu_quant --shape 128,12288 --dtype half --chip 910B,950"
    assert "950, refused" in opsbook(too_wide)
    opsbook(f"{too_wide} --strict", 1)
    assert "only on the 950" in opsbook(f"tile {MX} --shape 64,64 --chip 910B,310P", 2)


def test_status_0_does_not_pass_over_unchecked_calls(opsbook, capsys):
    call = "mx_quant --shape 2048,16 --dtype bf16 --dst e4m3 --axis 0 --block-size 64 --tile 14..17"
    assert main(f"sweep {call} --csv".split()) == 0
    assert "2 of 4 calls went unchecked" in capsys.readouterr().err


def test_tune_fails_on_a_crash(opsbook):
    Path("add.py").write_text(KERNEL.replace("    return", "    assert tile != 24\n    return"))
    assert "add.py, line 8: AssertionError" in opsbook("tune add.py:add --n 6400 --tile 8..64", 1)
