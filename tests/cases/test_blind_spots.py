"""What a list's data ranges cannot show."""

import json

import pytest

from opsbook import cases


@pytest.mark.parametrize(
    ("dtype", "ranges", "spot", "blind"),
    [
        ("fp16", "((-1, 1),)", "never_zero", True),
        ("fp16", "((-1, 1, 0), (-1, 1))", "never_zero", True),
        ("fp16", "((-1, 1), (-1, 1, -0.0))", "never_zero", False),
        ("fp16", "((-1, 1), (0,))", "never_zero", False),
        ("int8", "((-1, 1),)", "never_zero", False),
        ("int32", "((-7, 9),)", "never_zero", False),
        ("int32", "((9, -7),)", "never_zero", False),
        ("int8", "((-9, -1),)", "never_zero", True),
        ("fp16", "((0, 5),)", "never_zero", False),
        ("fp32", "((-5, 0),)", "never_zero", False),
        ("fp16", "((0, 0), (0, 5))", "never_zero", True),  # with no gradient, either branch gives 0
        ("fp16", "((5, 6, -3),)", "no_cancellation", True),
        ("fp16", "((5, 6, -1.75),)", "no_cancellation", False),
        ("int8", "((1, 9),)", "never_zero", True),
        ("fp16", "((0, 1),)", "never_negative", True),
        ("uint8", "((-5, 5),)", "never_negative", True),
        ("fp16", "", "never_negative", False),
        ("fp16", "((-1, 1),)", "no_cancellation", True),
        ("fp16", "((None, 1),)", "no_cancellation", False),
        ("fp16", "((-1, 1, nan),)", "no_nan_or_inf", False),
        ("int32", "((-inf, inf),)", "no_nan_or_inf", True),
        ("int32", "((-2048, 2048),)", "no_large_int32", True),
        ("int32", "((-2049, 0),)", "no_large_int32", False),
    ],
)
def test_what_ranges_cannot_show(ttk, dtype, ranges, spot, blind):
    found = ttk("selu_grad", input_dtypes=repr(dtype), output_dtypes=repr(dtype), input_data_ranges=ranges)
    assert (spot in cases.review(found).blind_spots["selu_grad"]) is blind


@pytest.mark.parametrize(("size", "blind"), [(2, True), (3, False), (10**7, False), (10**7 + 1, True)])
def test_a_bound_is_planted_only_where_ttk_is_sure_to(ttk, size, blind):
    found = ttk(input_shapes=f"(({size},), ({size},))", output_shapes="ELEWISE", input_data_ranges="((0, 5),)")
    assert ("divisor_never_zero" in cases.review(found).blind_spots["remainder"]) is blind


@pytest.mark.parametrize(("rows", "blind"), [(1, False), (0, True)])
def test_a_divisor_of_zero_shows_nothing_beside_an_empty_dividend(listed, rows, blind):
    x, y = (
        {"type": "tensor", "dtype": "int32", "shape": shape, "range_values": [0, 5]} for shape in ([rows, 64], [64])
    )
    review = cases.review(listed(json.dumps([{"id": 0, "aclnn_name": "RemainderTensorTensor", "inputs": [x, y]}])))
    assert (review.rows[0].verdict, "divisor_never_zero" in review.blind_spots["remainder"]) == ("fits", blind)


@pytest.mark.parametrize(
    ("dtype", "span", "blind"),
    [("int32", [-5, 5], False), ("int32", [0, 5], False), ("int32", [1, 5], True), ("fp32", [0, 5], True)],
)
def test_atk_plants_nothing_but_an_integer_range_holds_its_zero(listed, dtype, span, blind):
    tensor = {"type": "tensor", "dtype": dtype, "shape": [64], "range_values": span}
    found = listed(json.dumps([{"id": 0, "aclnn_name": "RemainderTensorTensor", "inputs": [tensor, tensor]}]))
    assert ("divisor_never_zero" in cases.review(found).blind_spots["remainder"]) is blind


@pytest.mark.parametrize(
    ("cells", "blind"),
    [
        ({"DataGenType": "customize"}, True),
        ({"DataGenType": "random"}, False),
        ({"DataGenType": "random", "DataGenRange": "0,3"}, True),
        ({"DataGenType": "random", "InShape": "4,63"}, True),  # it never runs
        ({"InTensorFile": "x.bin"}, False),
    ],
)
def test_customize_ignores_the_range(atb, cells, blind):
    review = cases.review(atb(**{"DataGenRange": "-100,100"} | cells))
    assert ("never_negative" in review.blind_spots["swiglu_quant"]) is blind


@pytest.mark.parametrize(
    ("dtype", "ranges", "spot", "blind"),
    [
        ("fp32", "((-9, -1), (-9, -1))", "same_signs", True),
        ("fp32", "((1, 9), (1, 9))", "same_signs", True),
        ("fp32", "((-9, -1), (1, 9))", "same_signs", False),
        ("fp32", "((1, 9), (-9, -1))", "same_signs", False),
        ("fp32", "((-9, 9), (0, 9))", "divisor_never_negative", True),
        ("fp32", "((1, 9), (-9, 9))", "divisor_never_negative", False),
        ("int32", "((0, 16777216), (1, 9))", "no_large_integer", True),
        ("int32", "((0, 16777217), (1, 9))", "no_large_integer", False),
        ("fp32", "((0, 1e9), (1, 9))", "no_large_integer", True),
    ],
)
def test_remainder(ttk, dtype, ranges, spot, blind):
    found = ttk(input_dtypes=repr(dtype), output_dtypes=repr(dtype), input_data_ranges=ranges)
    assert (spot in cases.review(found).blind_spots["remainder"]) is blind


@pytest.mark.parametrize(
    ("dtype", "span", "spot", "blind"),
    [
        ("bf16", "(-1e-35, 1e-35)", "no_tiny_block", False),
        ("bf16", "(-1e-32, 1e-32)", "no_tiny_block", True),  # 2^-110 is 7.7e-34
        ("fp16", "(-1e-35, 1e-35)", "no_tiny_block", True),  # float16 has no such values
        ("bf16", "(0,)", "no_zero_block", False),
        ("bf16", "(0, 5)", "no_zero_block", True),
    ],
)
def test_mx_quant(ttk, dtype, span, spot, blind):
    outputs = {"output_shapes": "((2, 64), (2, 1, 2))", "output_dtypes": "('float4_e2m1', 'float8_e8m0')"}
    found = ttk("dynamic_mx_quant", input_shapes="(2, 64)", input_dtypes=repr(dtype), input_data_ranges=span, **outputs)
    assert (spot in cases.review(found).blind_spots["mx_quant"]) is blind


@pytest.mark.parametrize(("span", "blind"), [("-88,100", True), ("-89,0", False)])
def test_exp_overflows_below_minus_the_log_of_the_largest_float32(atb, span, blind):
    review = cases.review(atb(DataGenType="random", DataGenRange=span))
    assert ("no_exp_overflow" in review.blind_spots["swiglu_quant"]) is blind


def test_an_empty_tensor_shows_nothing(ttk):
    review = cases.review(ttk("selu_grad", input_shapes="((0, 4), (0, 4))", output_shapes="ELEWISE"))
    assert review.counts["fits"] == 1
    assert {"never_negative", "never_positive"} <= review.blind_spots["selu_grad"].keys()


@pytest.mark.parametrize(("mean", "blind"), [(3.9, False), (4.1, True)])
def test_a_normal_distribution_reaches_four_deviations(listed, mean, blind):
    drawn = {"name": "nd", "mean": [mean, 9], "std": [0.5, 1]}
    tensor = {"type": "tensor", "dtype": "fp32", "shape": [64], "range_values": drawn}
    found = listed(json.dumps([{"aclnn_name": "SeluBackward", "inputs": [tensor, tensor]}]))
    assert ("never_negative" in cases.review(found).blind_spots["selu_grad"]) is blind
