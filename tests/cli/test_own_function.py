"""`opsbook tile FILE.py:FUNCTION`."""

from pathlib import Path

import pytest

KERNELS = """
from __future__ import annotations

import numpy as np

from opsbook import Buffer, Plan, Rejected

print("loading")


def add(shape, tile: int = 1024, double_buffer=True, ratio: float | None = None, chip="950", handler: Unknown = None):
    print("planning")
    if tile % 8:
        raise Rejected("the tile must be whole blocks")
    n = np.prod(shape)
    queues = [Buffer(name, 4 * tile, copies=1 + double_buffer) for name in "xyz"]
    return Plan.of(queues, view=[n], tile=[tile], chip=chip, fields={"n": n}, limits={"offset": (n - 1, "int32")})


def broken(n):
    return n // 0


def forgetful(n):
    Plan.of([Buffer("x", 32)], view=n, tile=1)


def clashing(json=1): ...
"""


@pytest.fixture(autouse=True)
def kernels(opsbook):
    Path("my kernels.py").write_text(KERNELS)
    Path("bad.py").write_text("\nimport no_such_module")


def test_flags_come_from_the_signature(opsbook):
    call = "tile 'my kernels.py:add' --shape 64x1000 --json"
    plan = opsbook(call)
    assert (plan["ub_used"], plan["fields"], plan["load"]["tiles"]) == (6 * 4096, {"n": 64000}, 63)
    assert plan["arguments"] == {"shape": [64, 1000]}
    assert opsbook(f"{call} --double-buffer false --ratio 0.5 --handler x --tile 2,048")["ub_used"] == 3 * 8192
    assert opsbook(f"{call} --tile 8192 --chip 910B", 1)["findings"][0]["excess"] == 256
    assert opsbook(f"{call} --shape 2147483649", 1)["findings"][0]["code"] == "offset_wraps"
    assert sorted(path.name for path in Path().iterdir()) == ["bad.py", "my kernels.py"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("'my kernels.py:add' --shape 8 --tile 7", "whole blocks"),
        ("'my kernels.py:add'", "--shape"),
        ("'my kernels.py:broken' --n 3", "line 21: ZeroDivisionError"),
        ("'my kernels.py:broken' --n 128,512", "a number or a shape"),
        ("'my kernels.py:forgetful' --n 3", "must return a Plan"),
        ("'my kernels.py:clashing'", "rename it"),
        ("'my kernels.py:sub'", "it has add, broken, forgetful, clashing"),
        ("'my kernels.py'", "FILE.py:FUNCTION"),
        ("bad.py:f", "line 2: ModuleNotFoundError"),
        ("none.py:f", "no such file"),
    ],
)
def test_a_fault_is_one_message(line, cause, opsbook):
    Path("my kernels.py").write_text(KERNELS.replace("print(", "str("))
    assert cause in opsbook(f"tile {line}", 2)


def test_a_literal_admits_no_other_value(opsbook):
    Path("sized.py").write_text("""
from typing import Literal
from opsbook import Buffer, Plan

def add(dtype: Literal["fp16", "fp32"] = "fp16", copies: Literal[1, 2] = 1):
    return Plan.of([Buffer("x", 64 if dtype == "fp16" else 128, copies=copies)], view=[32], tile=[32])
""")
    assert opsbook("tile sized.py:add --dtype fp32 --copies 2 --json")["ub_used"] == 256
    assert "one of fp16, fp32, not 'float16'" in opsbook("tile sized.py:add --dtype float16", 2)
    assert "one of 1, 2, not 3" in opsbook("tile sized.py:add --copies 3", 2)


@pytest.mark.parametrize("annotation", ["elements in all", "sys.Missing", "'Size' | None"])
def test_an_annotation_need_not_evaluate(annotation, opsbook):
    Path("noted.py").write_text(f"""
import sys
from opsbook import Buffer, Plan

def add(n: {annotation!r}):
    return Plan.of([Buffer("x", 2 * n)], view=[n], tile=[n])
""")
    assert opsbook("tile noted.py:add --n 32 --json")["ub_used"] == 64
