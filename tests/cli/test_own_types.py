"""What the command line hands a reader's function for each type, and the command that a hunt prints."""

import runpy
import shlex
from functools import partial
from pathlib import Path

import pytest

from opsbook import Buffer, Plan, search
from opsbook.ops import OPERATORS
from opsbook.search.links import command_for
from opsbook.search.rows import Row

SOURCE = """
from __future__ import annotations
import enum
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, NewType, Optional
import numpy as np
from opsbook import Buffer, Plan

class Mode(enum.Enum):
    SINGLE = 1
    DOUBLE = 2

Bytes = NewType("Bytes", int)

def f({parameters}):
    Path("given").write_text(repr({name}))
    return Plan.of([Buffer("x", 2**20)], view=[1], tile=[1])
"""


def define(parameters, name="v"):
    Path("k.py").write_text(SOURCE.format(parameters=parameters, name=name))
    return runpy.run_path(str(Path("k.py").absolute()))


@pytest.mark.parametrize("command", ["tile", "sweep"])
@pytest.mark.parametrize(
    ("parameter", "text", "value"),
    [
        ("v: tuple[str, ...]", "float16,int8", "('float16', 'int8')"),
        ("v: tuple[str, ...]", "\"('float16',)\"", "('float16',)"),
        ("v: list[str]", "a,b --v c", "['a', 'b', 'c']"),
        ("v=('in', 'out')", "a,b", "('a', 'b')"),
        ("v: tuple[float, ...]", "-0.5,2", "(-0.5, 2.0)"),
        ("v: tuple[int, str]", "4,a", "(4, 'a')"),
        ("v: tuple[Mode, ...]", "double,1", "(<Mode.DOUBLE: 2>, <Mode.SINGLE: 1>)"),
        ("v: list[int] | None", "4,256", "[4, 256]"),
        ("v: tuple[int, ...]", "-3,0", "(-3, 0)"),
        ("v: int | tuple[int, int]", "4", "4"),
        ("v: int | str", "4", "4"),
        ("v: int | str", "auto", "'auto'"),
        ("v: int | float", "0.5", "0.5"),
        ("v: str | tuple[str, ...]", "a", "'a'"),
        ("v: str | tuple[str, ...]", "a,b", "('a', 'b')"),
        ("v: Optional[int] = 4", "none", "None"),
        ("v: str | None = 'relu'", "none", "'none'"),
        ("v: str | None = 'relu'", "None", "None"),
        ("v: Mode", "Mode.DOUBLE", "<Mode.DOUBLE: 2>"),
        ("v=Mode.SINGLE", "2", "<Mode.DOUBLE: 2>"),
        ("v: Literal['auto', 8] | None", "8", "8"),
        ("v: Literal['ND', 'NZ']", "nz", "'NZ'"),
        ("v: bool | None = None", "false", "False"),
        ("v: bool", "", "True"),
        ("v: Annotated[Bytes, 'a note']", "0x1000", "4096"),
        ("v", "0x1000", "4096"),
        ("v", "910_93", "'910_93'"),
        ("v: dict[str, int]", "a=1KB,b=2", "{'a': 1024, 'b': 2}"),
        ("v: np.dtype", "float16", "dtype('float16')"),
        ("v=np.dtype('int8')", "float16", "dtype('float16')"),
        ("v=np.float16", "float32", "<class 'numpy.float32'>"),
        ("v=object()", "4", "4"),
        ("v: Path", "a/b", repr(Path("a/b"))),
        ("v: Sequence[float], other: Missing = None", "1,2", "(1.0, 2.0)"),
    ],
)
def test_text_becomes_the_declared_type(command, parameter, text, value, opsbook):
    define(parameter)
    opsbook(f"{command} k.py:f --v {text}", 1)
    assert Path("given").read_text() == value


@pytest.mark.parametrize(
    ("parameter", "text", "cause"),
    [
        ("v: Callable[[int], int]", "abs", "cannot be given on the command line"),
        ("v: list[tuple[int, int]]", "1,2", "cannot be given on the command line"),
        ("v: dict[str, str]", "a=b", "cannot be given on the command line"),
        ("v: tuple[int, int]", "1,2,3", "must have 2 values"),
        ("v: list[str]", "a b --v c", "commas and spaces"),
        ("v=len", "abs", "cannot be given on the command line"),
        ("v=np.float16", "fp32", "full name"),
        ("v: Mode", "triple", "one of SINGLE, DOUBLE"),
        ("v: Literal['a'] | None", "b", "one of a"),
        ("v: int = 4", "None", "whole number"),
        ("v: str | tuple[int, ...]", "4,096", "ambiguous"),
        ("v", "2x3,4x5", "ambiguous"),
    ],
)
def test_what_cannot_be_converted_is_refused(parameter, text, cause, opsbook):
    define(parameter)
    assert cause in opsbook(f"tile k.py:f --v {text}", 2)


@pytest.mark.parametrize(
    ("parameter", "value", "has_command"),
    [
        ("v: int | None = 4", "None", True),
        ("v: int | None", "None", True),
        ("v: int | None = None", "None", True),
        ("v: int = 4", "None", False),
        ("v: tuple[str, ...] = ()", "('float16', 'int8')", True),
        ("v: tuple[str, ...] = ()", "('a,b',)", False),
        ("v: str | tuple[str, ...]", "('a',)", True),
        ("v: list[int]", "[2, 3]", True),
        ("v: int | str", "'4'", False),
        ("v: str = 'a'", "''", False),
        ("v: str", "'-x y'", True),
        ("v: float", "-float('inf')", True),
        ("v: float", "2", False),
        ("v: Mode", "Mode.DOUBLE", True),
        ("v: bool = True", "False", True),
        ("v=None", "True", True),
        ("v=None", "(128, 512)", True),
        ("v=None", "(4096,)", True),
        ("v=None", "2.0", False),
        ("v=None", "(Mode.DOUBLE, float('nan'))", False),
        ("v=np.float16", "np.float32", True),
        ("v=None", "np.float32", False),
        ("v=None", "np.dtype('float32')", False),
        ("v: int, json=False", "3", False),
    ],
)
def test_what_a_hunt_prints_makes_the_same_call(parameter, value, has_command, opsbook):
    names = define(parameter)
    (failure,) = search.hunt(names["f"], v=[eval(value, names)]).failures
    hunted = Path("given").read_text()
    Path("given").unlink()
    assert failure.command.startswith("opsbook tile k.py:f") == has_command
    if has_command:
        opsbook(shlex.join(shlex.split(failure.command)[1:]), 1)
    else:
        assert not eval(failure.command, names).ok
    assert Path("given").read_text() == hunted


def test_keywords_with_no_flag_get_a_python_call(opsbook):
    names = define("n: int, **v")
    assert search.hunt(names["f"], n=1, extra=2).failures[0].command == "f(n=1, extra=2)"


def test_a_partials_own_arguments_are_in_the_call():
    def add(size, n, copies=1):
        return Plan.of([Buffer("x", size, copies=copies)], view=[n], tile=[1])

    assert search.hunt(partial(add, 2**17, copies=2), n=3).failures[0].command == "add(131072, copies=2, n=3)"


def test_an_operators_call_with_no_plan():
    def command(**more):
        call = {"shape": (2, 64), "dtype": "bf16", "dst": "e4m3", "dst_type_max": 7, **more}
        return command_for(OPERATORS["mx_quant"], Row(call, "refused", None, "why"))

    assert command() == "opsbook tile mx_quant --shape 2,64 --dtype bf16 --dst e4m3 --dst-type-max 7"
    assert command(buffer_sizes={"a": len}).startswith("mx_quant.solve(shape=(2, 64), dtype='bf16'")


def test_a_unit_needs_no_quotes_and_a_second_chip_adds_to_the_first(opsbook):
    call = "swiglu_quant --shape 128,4096 --dtype half"
    assert opsbook(f"tile {call} --chip a2a3 --ub-size 1572864 bits --json")["ub_size"] == 196608
    rows = opsbook(f"sweep {call} --chip 910B --chip A5 --json")["rows"]
    assert [row["cores_used"] for row in rows] == [48, 64]
