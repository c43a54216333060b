import ml_dtypes
import numpy as np
import pytest

from opsbook import Rejected
from opsbook.hardware.chips import parse_chip
from opsbook.hardware.dtypes import parse_dtype
from opsbook.text.display import Line, Table, printable
from opsbook.text.spelling import parse_int, parse_shape

SPELLINGS = {
    "bfloat16": [
        "BF16",
        "DT_BF16",
        "ge::DT_BF16",
        "torch.bfloat16",
        " ｂｆ１６ ",
        "bfloat16_t",
        "'bfp16'",
        ml_dtypes.bfloat16,
    ],
    "float32": ["float", "ACL_FLOAT", "np.float32", "fp32", np.dtype(">f4")],
    "float64": ["DT_DOUBLE", float],
    "int32": ["torch.int", "s32", "int32_t", np.int32],
    "uint8": ["u8"],
    "bool": [bool, np.bool_, "DT_BOOL"],
    "float8_e4m3fn": ["fp8_e4m3fn_t", "f8_e4m3fn", "DT_FLOAT8_E4M3FN"],
    "float8_e8m0": [ml_dtypes.float8_e8m0fnu, "torch_npu.float8_e8m0fnu"],
    "float4_e2m1": ["fp4x2_e2m1_t", "torch.float4_e2m1fn_x2", "E2M1", np.dtype(ml_dtypes.float4_e2m1fn)],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_dtypes(name):
    assert {parse_dtype(spelling) for spelling in SPELLINGS[name]} == {name}


@pytest.mark.parametrize("spelling", ["", "float17", None, ml_dtypes.float8_e4m3, "float8_e4m3"])
def test_unknown_dtypes(spelling):
    with pytest.raises(Rejected, match=r"unknown dtype|another format"):
        parse_dtype(spelling)


@pytest.mark.parametrize(
    ("shape", "spellings"),
    [
        (
            (60, 14),
            [
                "{60, 14}",
                "{{60, 14}, {60, 14}}",
                "60x14",
                "60 × 14",
                "（60，14）",
                "【60、14】",
                "'(60, 14)'",
                " 60 14 ",
            ],
        ),
        ((60, 14), ["torch.Size([60, 14])", "[60,14],", np.array([60, 14]), ["60", "14"]]),
        ((4096,), ["(4096,)", "4096", 4096]),
        ((128, 2048), ["128,2048"]),
        ((0, 3), ["0x3"]),
        ((), ["()", "[]", "{}", "scalar", "torch.Size([])", "{{}, {}}", ()]),
    ],
)
def test_shapes(shape, spellings):
    assert {parse_shape(spelling) for spelling in spellings} == {shape}


@pytest.mark.parametrize(
    "bad", ["", "2,,3", "2.5", "a,b", "-1,3", "(2,3", "{{2},{3}}", "9" * 30, "1," * 600, [2.0], None]
)
def test_what_is_no_shape(bad):
    with pytest.raises(Rejected):
        parse_shape(bad)


def test_whole_numbers():
    assert [parse_int("n", text) for text in ("253,952", "１２", " -3 ", "1_000")] == [253952, 12, -3, 1000]


@pytest.mark.parametrize(
    ("spelling", "family", "cores"),
    [
        ("Ascend910B3", "910B", 40),
        ("Ascend910B4-1", "910B", 40),
        ("ascend910b", "910B", 48),
        ("Atlas 800I A2", "910B", 48),
        ("dav-c220", "910B", 48),
        (2201, "910B", 48),
        ("Ascend910_9362", "910_93", 40),
        ("Ascend910_95", "950", 64),
        ("Ascend950DT_95A2", "950", 72),
        ("Ascend950PR_957b", "950", 56),
        ("Ascend950DT_9581x", "950", 64),
        ("Ascend950PR_950z", "950", 8),
        (" Ascend 950PR ", "950", 64),
        ("Ascend310P1", "310P", 10),
        ("Atlas 200I/500 A2", "310B", 0),
        ("DAV_5102", "DAV_5102", 0),
    ],
)
def test_chips(spelling, family, cores):
    chip = parse_chip(spelling)
    assert (chip.name, chip.cores) == (family, cores)


def test_an_unknown_chip():
    with pytest.raises(ValueError, match="unknown chip 'Ascend910B9'"):
        parse_chip("Ascend910B9")


def test_a_users_text_stays_text():
    nasty = "<img src=x>\x1b[2J"
    for block in (Line(nasty, nasty), Table([nasty], [[nasty]])):
        assert "<img" not in block.html()
        assert "\x1b" not in block.text()
    assert printable("形状\n\r") == "形状\n\\r"
