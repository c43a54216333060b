"""A search reads each value as `tile` reads it, or refuses it."""

import itertools
from random import Random

import numpy as np
import pytest

from opsbook import Buffer, Plan, Rejected, search
from opsbook.ops import OPERATORS
from opsbook.ops.own_functions import own_function
from opsbook.search.ranges import parse_parameters
from opsbook.search.space import Space
from opsbook.text.spelling import parse_shape


def kernel(
    shape=(8,),
    ratio: float = 1.0,
    layout: str = "N/C",
    dtypes: tuple[str, ...] = ("float16",),
    ub_size: int = 4096,
    ub_factor: int = 1,
    axis: int | None = 0,
    anything=None,
    chip="950",
    names: str | tuple[str, ...] = "a",
):
    return Plan.of([Buffer("x", 32)], view=[1], tile=[1])


def searched(name, text):
    params = own_function(kernel).params
    return [value for (value,) in Space(params, parse_parameters(params, {name: text})).root]


def random_dimension(rng, forms):
    """Its text in a search, and the text of each of its sizes."""
    words, sizes = [], []
    for _ in range(rng.choice((1, 1, 2))):
        size = rng.choice((0, 1, 2, 16, 28, 128, 256, 3584, 4096))
        if rng.random() < 0.3:
            words.append(f"{size}..{size + 8}:4")
            sizes += [str(size), str(size + 4), str(size + 8)]
        else:
            words.append(rng.choice(forms).format(size))
            sizes.append(words[-1])
    return "/".join(words), sizes


def test_a_search_and_tile_agree_on_every_shape():
    rng, agreed, refused = Random(0), 0, 0
    for _ in range(3000):
        rank, between = rng.randint(1, 3), rng.choice((",", ",", ", ", "，", " ", "x", " × ", "*"))
        forms = ["{}", "{}", "{}", "{}L", "{}*128"]
        if rank > 1 and between.strip() in (",", "，"):  # elsewhere, these are two dimensions
            forms += ["{}×2", "{}x4"]
        dimensions = [random_dimension(rng, forms) for _ in range(rank)]
        around = rng.choice(("{}", "{}", "[{}]", "（{}）", "x.shape = ({})", "torch.Size([{}])", "{{{}}};"))
        text = around.format(between.join(word for word, _ in dimensions))
        try:
            shapes = searched("shape", text)
        except Rejected:
            refused += 1
            continue
        singly = [around.format(between.join(sizes)) for sizes in itertools.product(*(one for _, one in dimensions))]
        for shape, one in zip(shapes, singly, strict=True):
            try:
                assert shape == parse_shape(one), text
            except Rejected as refusal:
                # A single shape may raise a doubt that the search's text does not: 0x28 of 0..8x28, or 2*16,128
                # of 1/2*16,128.
                assert "hexadecimal" in str(refusal) or ("thousands" in str(refusal) and one != singly[0]), text
        agreed += 1
    assert agreed > 1000 and refused > 300


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("shape", "1..2,28×128", [(1, 3584), (2, 3584)]),
        ("shape", "2^3..2**3 x 4/8", [(8, 4), (8, 8)]),
        ("shape", "x.shape = (1..2, 4096)", [(1, 4096), (2, 4096)]),
        ("shape", "[4096x3584]/[8192, 28×128]/scalar", [(4096, 3584), (8192, 3584), ()]),
        ("shape", "2,64/128,32", [(2, 64, 32), (2, 128, 32)]),
        ("shape", "[8,128/256,8]", [(8, 128, 8), (8, 256, 8)]),
        ("shape", "1..2,4/8,4", [(1, 4, 4), (1, 8, 4), (2, 4, 4), (2, 8, 4)]),
        ("shape", "2,3,64/32,64", [(2, 3, 64, 64), (2, 3, 32, 64)]),
        ("shape", "1..1x4/8x2", [(1, 4, 2), (1, 8, 2)]),
        ("shape", "0×128", [(0, 128)]),
        ("ratio", "6..7", [6.0, 7.0]),
        ("shape", "-1/4,8", [(-1, 8), (4, 8)]),
        ("ratio", "0..0.3:0.1/2", [0.0, 0.1, 0.2, 0.3, 2.0]),
        ("ratio", "6..8", [6.0, 7.0, 8.0]),
        ("ratio", "2^1..2^2", [2.0, 3.0, 4.0]),
        ("ratio", "1..20000", list(range(1, 20001))),
        ("names", "a/b", ["a", "b"]),
        ("ub_size", "16,384", [16384]),
        ("layout", "N/C", ["N/C"]),
        ("layout", r"C\/N/ND", ["C/N", "ND"]),
        ("layout", __file__, [__file__]),
        ("layout", "1..2", ["1", "2"]),
        ("dtypes", "float16,int8", [("float16", "int8")]),
        ("dtypes", "[a,b]/[c]", [("a", "b"), ("c",)]),
        ("ub_size", "1.5KB..2KB:4096 bits", [1536, 2048]),
        ("axis", "-2..-1/None", [-2, -1, None]),
        ("anything", "1..2/auto", [1, 2, "auto"]),
        ("anything", "[1..2, 128]", [(1, 128), (2, 128)]),
        ("chip", "910B,950", ["910B", "950"]),
        ("chip", "Atlas 200I/500 A2", ["Atlas 200I/500 A2"]),
        ("chip", "mine/yours", ["mine", "yours"]),
    ],
)
def test_values(name, text, values):
    assert repr(searched(name, text)) == repr(values)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("shape", "4096*3584/8192*3584", r"\* may multiply"),
        ("shape", "1..4*1024", r"\* may multiply"),
        ("shape", "1..2,28x128", "x may multiply"),
        ("shape", "1..4*64,8", "whole number"),
        ("shape", "4096,3584/8192,3584", "whole shapes"),
        ("shape", "128,4096/256,8192", "whole shapes"),
        ("shape", "64x64/128x256", "whole shapes"),
        ("shape", "1..4,8 / 16,32", "whole shapes"),
        ("shape", "1..4,4096/1..4,8192", "whole shapes"),
        ("shape", "0x1000/0x2000", "hexadecimal"),
        ("shape", "-5..4,8", "at least"),
        ("ratio", "0..1", "needs a step"),
        ("ratio", "1e-3..10", "needs a step"),
        ("ratio", "0.5..4", "needs a step"),
        ("ratio", "0..1:1e-9", "at most 10,000"),
        ("ratio", "0..inf", "finite"),
        ("dtypes", "float16,int8/bfloat16,int8", "in brackets"),
        ("ub_factor", "128,256", "128256 or 128/256"),
        ("ub_factor", "8,64,128", "whole number.*with slashes"),
        ("ratio", "0.5,2", "with slashes"),
        ("ub_factor", "1KB..2KB", "no unit"),
        ("ub_factor", "1..2048:1KB", "no unit"),
        ("anything", "1..4,128", "a number or a shape"),
        ("anything", "4,8/16", "mixes numbers and shapes"),
        ("anything", "0.5..2", "whole numbers"),
    ],
)
def test_what_could_be_misread_is_refused(name, text, cause):
    with pytest.raises(Rejected, match=cause):
        searched(name, text)


@pytest.mark.parametrize("tool", [search.hunt, search.sweep, search.tune])
@pytest.mark.parametrize(
    "shape",
    [
        [range(256, 8193, 256), 3584],
        [range(1, 9), range(32, 65)],
        [128, [3584, 4096]],
        [[range(1, 9), 3584]],
        np.array([128, 4096]),
        [np.int64(128), np.int64(4096)],
        ["128", "4096"],
    ],
)
def test_a_list_where_a_tuple_was_meant(tool, shape):
    with pytest.raises(ValueError, match="tuple"):
        tool("mx_quant", shape=shape, dtype="bf16", dst="e4m3")
    with pytest.raises(ValueError, match="tuple"):
        tool(kernel, shape=shape)


def test_a_list_and_a_tuple_of_words_are_not_mixed_up():
    with pytest.raises(ValueError, match="write one value as a tuple"):
        search.sweep(kernel, dtypes=["float16", "int8"])
    with pytest.raises(ValueError, match="as a list"):
        search.sweep(kernel, layout=("ND", "NZ"))


@pytest.mark.parametrize(
    ("given", "shapes"),
    [
        ([(2, 3), (range(4, 6), 7)], [(2, 3), (4, 7), (5, 7)]),
        ([8, (2, 3)], [8, (2, 3)]),
        ([8, "2,3"], [8, "2,3"]),
        (range(1, 3), [1, 2]),
        (np.arange(1, 100), list(range(1, 100))),
        (["2,3", "4x5"], ["2,3", "4x5"]),
    ],
)
def test_lists_of_shapes(given, shapes):
    assert [row.arguments["shape"] for row in search.sweep(kernel, shape=given).rows] == shapes


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)
def test_one_value_is_read_as_tile_reads_it(operator):
    for param in operator.params:
        for text in filter(None, (param.example, *param.choices)):
            assert parse_parameters([param], {param.name: text}) == {param.name: param.value(text)}


@pytest.mark.parametrize(
    "slip", [{"dtype": ["bf16", "fp61"]}, {"round_mode": ["rint", "flor"]}, {"revision": ["after", "befor"]}]
)
def test_a_misspelled_alternative_is_not_counted_as_a_refused_call(slip):
    call = {"shape": (4, 64), "dtype": "bf16", "dst": "e4m3"}
    with pytest.raises(Rejected, match=r"fp61|flor|befor'"):
        search.hunt("mx_quant", **call | slip)
    assert search.sweep("mx_quant", **call | {"dtype": ["DT_BF16", "int8"]}).counts["refused"] == 1
    assert search.sweep("compare_v2", shape=(1, 8), dtype="half", mode=["CMPMODE::GT", "le"]).calls == 2


def test_another_name_for_a_choice_is_no_misspelling_and_nor_is_a_word_that_the_host_refuses():
    assert search.sweep("compare_v2", shape=(4096,), dtype="half", mode=["<", ">", "=="]).counts["fits"] == 3
    modes = search.sweep("mx_quant", shape=(4, 64), dtype="bf16", dst="e2m1", round_mode=["rint", "ceil"])
    assert [row.verdict for row in modes.rows] == ["fits", "refused"]


def test_none_is_called_the_default_only_where_it_is():
    assert "axis None/1; anything default/1." in str(search.sweep(kernel, axis=[None, 1], anything=[None, 1]))


def test_a_parameter_that_is_left_out_is_asked_for_as_a_range():
    with pytest.raises(ValueError, match=r"missing a required argument: 'rows'.* a range such as 1\.\.4096"):
        search.hunt(lambda rows: kernel())
