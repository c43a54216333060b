import ml_dtypes
import numpy as np
import pytest

from opsbook import Rejected
from opsbook.hardware.chips import parse_chip, parse_chips
from opsbook.hardware.dtypes import parse_dtype
from opsbook.text.display import Line, Table, printable
from opsbook.text.spelling import parse_float, parse_int, parse_shape, parse_sizes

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
        ((4, 256), ["4,256", "4 256", "[4,256]", "4*256", "[4×256]"]),
        ((2, 128, 256), ["2,128,256", "{2,128, 256}", "2 128 256", "2*128*256"]),
        ((4096, 3584), ["4096,28*128", "[4096, 28 * 128]", "32*128，28×128", "(2*16*128,3584,)", "4096*3584"]),
        ((4096, 3584), ["{4096L, 3584L}", "{4096ULL,3584u};", "{4'096, 3_584}", "4096，3584。", "“4096x3584”。"]),
        ((4096, 3584), ["gert::StorageShape x_shape = {{4096L, 28 * 128}, {4096, 3584}};", "shape: 4096 3584"]),
        ((128, 4096), ["x.shape = (128, 4096)", "inputs[0].size(): torch.Size([128, 4096])", "x: [128, 4096]"]),
        ((128, 4096), ["self.max_shape=128x4096", "TensorShape([128, 4096])", "形状：128，4096"]),
        ((0, 16, 8), ["0x16x8"]),
        ((16, 512), ["[16,256*2]", "16, 256*2"]),
        ((3584,), ["(28*128,)"]),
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


@pytest.mark.parametrize(
    "text",
    [
        *("4,096 x 3,584", "4,096", "[4,096, 3,584]", "1,280*720", "1,280 × 3,584", "[1,280 × 64]", "1,280, 3,584"),
        *("1,280 3,584", "[1,280, 3,584]", "1 280 x 3 584", "4 096", "4096*3,584", "1,000,000"),
        *("2x3,4x5", "4096x28*128", "4096 28*128", "[28*128]"),
        *("0x1000", "0X1F00", "[0x40, 0x20]", "4*0x100"),
    ],
)
def test_an_ambiguous_shape_is_refused(text):
    with pytest.raises(Rejected, match="ambiguous"):
        parse_shape(text)


@pytest.mark.parametrize("text", ["4,2**3", "4,-1*8", "4,8*", "4K,8"])
def test_what_is_no_product(text):
    with pytest.raises(Rejected, match="cannot read"):
        parse_shape(text, dynamic=True)


@pytest.mark.parametrize("name", ["ub_size", "tmp_size", "reserve", "the size of 'x'", "l1_bytes"])
def test_sizes(name):
    spellings = (
        "192KB",
        "192 KiB",
        "192k",
        "１９２ＫＢ。",
        "0.1875MB",
        "192 * 1024",
        "0x30000",
        "196,608 B",
        "196608UL",
        "1572864 bits",
        "1,572,864bit",
        "1.5 Mibit",
    )
    assert {parse_int(name, text) for text in spellings} == {196608}
    assert parse_int(name, "248K") == 253952


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("tile", "16KB", "no unit"),
        ("block_size", "1K", "no unit"),
        ("ub_factor", "1KB", "no unit"),
        ("ub_size", "910B", "chip"),
        ("ub_size", "910_93", "chip"),
        ("ub_size", "0.3KB", "whole number"),
        ("ub_size", "1572865 bits", "whole number of bytes"),
        ("tile", "256 bits", "no unit"),
        ("ub_size", "1,5KB", "whole number"),
        ("ub_size", "2**10", "whole number"),
    ],
)
def test_what_is_no_size(name, text, cause):
    with pytest.raises(Rejected, match=cause):
        parse_int(name, text)


@pytest.mark.parametrize(
    "text",
    ["a_=1,280,b=2048", "a_ = 1,280, b = 2 KB。", "a_=1280 b=2K;", "{'a_': 1280, 'b': 2,048}", "a_＝1，280；b＝2048U"],
)
def test_sizes_by_name(text):
    assert parse_sizes("sizes", text) == {"a_": 1280, "b": 2048}


@pytest.mark.parametrize("text", ["a=1,28", "a=32,b", "32", "a="])
def test_what_is_no_list_of_sizes(text):
    with pytest.raises(Rejected):
        parse_sizes("sizes", text)


def test_floats():
    assert [parse_float("x", text) for text in ("6.0f", "1e-2F", "inf", "6。")] == [6, 0.01, float("inf"), 6]


def test_whole_numbers():
    assert [parse_int("n", text) for text in ("64L", "4'096u", "32。")] == [64, 4096, 32]
    assert [parse_int("n", text) for text in ("253,952", "１２", " -3 ", "1_000")] == [253952, 12, -3, 1000]


@pytest.mark.parametrize(
    ("spelling", "family", "cores"),
    [
        ("Ascend910B3", "910B", 40),
        ("Ascend910B4-1", "910B", 40),
        ("ascend910b", "910B", 48),
        ("Atlas 800I A2", "910B", 48),
        ("a2a3", "910B", 48),
        ("A5", "950", 64),
        ("Atlas A5", "950", 64),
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
        ("昇腾910B", "910B", 48),
        ("华为昇腾 910B3。", "910B", 40),
        ("Atlas A3 训练系列产品", "910_93", 48),
        ("Ascend 950PR/Ascend 950DT", "950", 64),
        ("Ascend910_9579", "950", 56),
        ("Ascend310B4", "310B", 0),
        ("Ascend910ProB", "910", 0),
        ("Ascend350_355e", "350", 32),
    ],
)
def test_chips(spelling, family, cores):
    chip = parse_chip(spelling)
    assert (chip.name, chip.cores) == (family, cores)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("950,910B", ["950", "910B"]),
        ("950 910B", ["950", "910B"]),
        ("950/910B、310P。", ["950", "910B", "310P"]),
        ("Atlas 800I A2", ["Atlas 800I A2"]),
        ("Ascend 950PR Atlas 200I/500 A2 910_93", ["Ascend 950PR", "Atlas 200I/500 A2", "910_93"]),
        ("昇腾950和昇腾910B", ["昇腾950", "昇腾910B"]),
        ("Ascend 910B Ascend 950", ["Ascend 910B", "Ascend 950"]),
        ("A2 A3 a2a3 A5", ["A2", "A3", "a2a3", "A5"]),
        ("950PR_957b A2", ["950PR_957b", "A2"]),
    ],
)
def test_several_chips(text, names):
    assert parse_chips(text) == names


@pytest.mark.parametrize("text", ["950 911B", "", ","])
def test_an_unknown_chip_in_a_list(text):
    with pytest.raises(ValueError, match="unknown chip"):
        parse_chips(text)


def test_an_unknown_chip():
    with pytest.raises(ValueError, match="unknown chip 'Ascend910B9'"):
        parse_chip("Ascend910B9")


@pytest.mark.parametrize("name", ["Ascend960", "昇腾 970", "Ascend960PR_9699", "A6", 960, "950,Ascend960"])
def test_a_chip_newer_than_ours(name):
    with pytest.raises(ValueError, match="newer than any that opsbook knows"):
        parse_chip(name)


def test_a_users_text_stays_text():
    nasty = "<img src=x>\x1b[2J"
    for block in (Line(nasty, nasty), Table([nasty], [[nasty]])):
        assert "<img" not in block.html()
        assert "\x1b" not in block.text()
    assert printable("形状\n\r") == "形状\n\\r"
