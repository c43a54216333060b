import ml_dtypes
import numpy as np
import pytest
from support import BF16, VECTORS, every_value, pick, rows, stored

from opsbook import Rejected, check, numerics
from opsbook.ops import mx_quant
from opsbook.ops.mx_quant import kernel
from opsbook.ops.mx_quant.tools import fast
from opsbook.ops.mx_quant.tools.checking import JUDGING

CASES = rows("mx_quant/numerics.jsonl")
ATTRIBUTES = ("dst", "axis", "block_size", "scale_alg", "round_mode", "dst_type_max", "max_low_bound")


def case(row):
    x = stored("mx_quant", row["x"], row["dtype"])
    return x, pick(row, *ATTRIBUTES), (stored("mx_quant", row["y"]), stored("mx_quant", row["scale"]))


def same(actual, expected):
    return all(a.dtype == np.uint8 and np.array_equal(a, b) for a, b in zip(actual, expected, strict=True))


@pytest.mark.parametrize("row", CASES, ids=lambda row: row["id"])
def test_vectors(row):
    x, attributes, expected = case(row)
    call = JUDGING.prepare(x, **attributes)
    assert same(mx_quant.run(x, **attributes), expected) == (not row["kernel_differs"])
    with np.errstate(all="ignore"):
        assert same(call.fast(x), call.kernel(x))
    if row["kernel_differs"]:
        script = "block" if row["oracle"] == "block_mx_golden" else "golden"
        with np.errstate(all="ignore"):
            assert same([piece.value for piece in JUDGING.vary(call, x, script=script)], expected)
    elif row["oracle"] == "golden":
        assert same(mx_quant.VARIANTS["golden_script"](x, **attributes), expected)


def block(values, dst, dtype=np.float32, **attributes):
    """The scale code and the decoded values of one block that starts with `values`."""
    x = np.zeros(32, dtype)
    x[: len(values)] = values
    y, scale = mx_quant.run(x, dst, **attributes)
    assert scale[0, 1] == 0
    return int(scale[0, 0]), mx_quant.dequantize(y, scale, dst)[: len(values)].tolist()


def test_inputs_that_other_libraries_have_got_wrong():
    assert block([2.7], "float4_e2m1") == (126, [3.0])
    assert block([np.uint32(0x42FFFFFF).view(np.float32)], "float8_e5m2") == (118, [112.0])
    assert block([0.25, 1.25, 2.5, 5.0, 6], "float4_e2m1") == (127, [0, 1, 2, 4, 6])
    assert block([465], "float8_e4m3fn") == (127, [448.0])
    assert numerics.decode(0, "float8_e8m0") == 2.0**-127
    assert mx_quant.dequantize([2, 0], [[0, 0]], "float4_e2m1")[0] == 2.0**-127


def test_the_kernels_side_where_the_scripts_differ():
    assert block([2.0**-126, -(2.0**-127)], "float4_e2m1") == (0, [0, 0])  # code 0 flushes
    assert block([2.0**-126], "float8_e4m3fn", scale_alg=1) == (0, [2.0**-126])  # but not under algorithm 1
    assert block([np.nextafter(np.float32(8), 0)], "float4_e2m1", round_mode="floor") == (127, [6.0])
    assert block([6.02], "float4_e2m1", scale_alg=2)[0] == 127  # the maximum is truncated
    assert block([2.0**-124, 2.0**-127], "float4_e2m1", BF16, scale_alg=2)[1][1] == 2.0**-127


def test_a_scale_below_the_least_normal_float32():
    """Algorithm 1 rounds it up only past 2^-127, which is code 0 itself. A free target never does."""
    assert block([448 * 2.0**-127], "float8_e4m3fn", scale_alg=1)[0] == 0
    assert block([449 * 2.0**-127], "float8_e4m3fn", scale_alg=1)[0] == 1
    assert block([7 * 2.0**-126], "float4_e2m1", scale_alg=2, dst_type_max=8)[0] == 0
    assert block([9 * 2.0**-126], "float4_e2m1", scale_alg=2, dst_type_max=8)[0] == 2


def test_a_product_underflows_up_to_half_the_least_bfloat16():
    """The scale is 2^98. Only floor tells -0 from a tiny negative number, which it takes to -0.5."""
    values = [2.0**100, -(2.0**-36), -1.5 * 2.0**-36]
    assert block(values, "float4_e2m1", BF16, round_mode="floor")[1][1:] == [0, -(2.0**97)]


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_a_block_with_a_nan_or_inf(special):
    y, scale = mx_quant.run(np.array([-1.0] * 31 + [special], np.float16), "float8_e5m2")
    assert (scale[0, 0], y.tolist()) == (255, [0] * 32)


def test_dequantize_on_another_axis():
    x = np.exp2(np.arange(3 * 5 * 4) % 11).reshape(3, 5, 4).repeat(32, axis=1)[:, :150].astype(BF16)
    y, scale = mx_quant.run(x, "float4_e1m2", axis=1)
    assert scale.shape == (3, 3, 4, 2)
    np.testing.assert_array_equal(mx_quant.dequantize(y, scale, "float4_e1m2", axis=1), mx_quant.reference(x))
    with pytest.raises(Rejected, match="needs scales of shape"):
        mx_quant.dequantize(y, scale, "float4_e1m2")


def test_packing():
    assert mx_quant.pack([[1, 10, 3, 7]]).tolist() == [[0xA1, 0x73]]
    assert mx_quant.pack([15, 15, 0, 0]).tolist() == [0xFF, 0]
    assert mx_quant.pack(np.zeros((0, 4), np.int64)).shape == (0, 2)
    assert mx_quant.unpack(b"\xa1\x73").tolist() == [1, 10, 3, 7]
    assert mx_quant.pack(np.array([0.5, -1], ml_dtypes.float4_e2m1fn)).tolist() == [0xA1]
    for bad in ([1, 2, 3], [16, 0], [0.5, 1.0]):
        with pytest.raises(Rejected):
            mx_quant.pack(bad)


RULES = [{"dst": dst, "scale_alg": alg} for dst in ("float8_e4m3fn", "float8_e5m2") for alg in (0, 1)] + [
    {"dst": "float8_e4m3fn", "scale_alg": 1, "max_low_bound": 0.5},
    {"dst": "float4_e2m1", "scale_alg": 2, "dst_type_max": 7},
    {"dst": "float4_e2m1", "scale_alg": 2, "dst_type_max": 8, "round_mode": "floor"},
    *(
        {"dst": dst, "round_mode": mode}
        for dst in ("float4_e2m1", "float4_e1m2")
        for mode in ("rint", "round", "floor")
    ),
]


@pytest.mark.parametrize("attributes", RULES, ids=str)
@pytest.mark.parametrize("dtype", [np.float16, BF16])
def test_fast_path_over_every_16_bit_input(dtype, attributes):
    values, rng = every_value(dtype), np.random.default_rng(0)
    # Every value as a block's maximum, among its neighbours, and among strangers.
    for x in (
        np.stack([values, np.zeros_like(values)], 1),
        values.reshape(-1, 32),
        rng.permutation(values).reshape(-1, 4),
    ):
        checked = JUDGING.prepare(x, **attributes).attributes
        with np.errstate(all="ignore"):
            assert same(fast.quantize(x, checked), kernel.quantize(x, checked))


@pytest.mark.parametrize("attributes", RULES, ids=str)
@pytest.mark.parametrize("top", [0x0C00, 0x1401, 0x3F80, 0x3FE1, 0x3FFF, 0x5540, 0x7F7F])
def test_fast_path_on_every_bfloat16_under_one_maximum(top, attributes):
    """With no NaN and no tiny block in a piece, bfloat16 takes a path of its own."""
    magnitudes = np.arange(top + 1, dtype=np.uint16)
    words = np.stack([magnitudes, magnitudes | 0x8000, np.full_like(magnitudes, top), 0 * magnitudes], axis=1)
    x = np.vstack([words, np.uint16([0, 0x8000, 0, 0])]).view(BF16)
    checked = JUDGING.prepare(x, **attributes).attributes
    with np.errstate(all="ignore"):
        assert same(fast.quantize(x, checked), kernel.quantize(x, checked))


@pytest.mark.parametrize("attributes", RULES, ids=str)
def test_fast_path_on_float32_around_every_bfloat16(attributes):
    words = (np.arange(2**16, dtype=np.uint32) << 16) + np.array([[0], [1], [0x8000], [0xFFFF]], np.uint32)
    for x in (words.view(np.float32), np.random.default_rng(1).permutation(words[1]).view(np.float32)):
        checked = JUDGING.prepare(x, **attributes).attributes
        with np.errstate(all="ignore"):
            assert same(fast.quantize(x, checked), kernel.quantize(x, checked))


@pytest.mark.parametrize(
    ("shape", "axis", "block_size"),
    [((700, 1000), -1, 96), ((300, 3000), 0, 32), ((5, 40001, 2), 1, 64), ((300002,), 0, 32), ((3, 90000), 0, 1024)],
)
def test_pieces_join_up(shape, axis, block_size):
    x = np.random.default_rng(2).standard_normal(shape).astype(np.float16)
    attributes = {"dst": "float4_e2m1", "axis": axis, "block_size": block_size}
    whole = JUDGING.prepare(x, **attributes).kernel(x)
    for stored_as in (x, np.asfortranarray(x), x.astype(">f2")):
        assert same(mx_quant.run(stored_as, **attributes), whole)


@pytest.mark.parametrize("shape", [(96,), (5, 96), (2, 3, 70), (2, 3, 128), (4, 32)])
def test_dequantize_takes_scales_by_rows(shape):
    blocks = -(-shape[-1] // 32)
    exponents = np.arange(np.prod(shape[:-1], dtype=int) * blocks).reshape(*shape[:-1], blocks)
    y, expected = np.full(shape, 2, np.uint8), np.exp2(exponents).repeat(32, -1)[..., : shape[-1]]  # code 2 is 1.0
    plain = (127 + exponents).astype(np.uint8)
    padded = np.concatenate([plain, np.zeros_like(plain[..., : blocks % 2])], -1)
    for scale in (plain, padded, plain.reshape(-1, blocks), padded.reshape(*shape[:-1], -1, 2)):
        np.testing.assert_array_equal(mx_quant.dequantize(y, scale, "e2m1"), expected)
    with pytest.raises(Rejected, match="needs scales of shape"):
        mx_quant.dequantize(y, np.concatenate([padded, padded], -1), "e2m1")


def test_dequantize_takes_torch_tensors():
    torch = pytest.importorskip("torch")
    scale = torch.tensor([[128]], dtype=torch.uint8).view(torch.float8_e8m0fnu)
    packed = torch.tensor([[0xA1, 0x73]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert mx_quant.dequantize(packed, scale, "e2m1").tolist() == [[1, -2, 3, 12]]
    assert mx_quant.dequantize(torch.tensor([[1.5]]).to(torch.float8_e4m3fn), scale, "e4m3").tolist() == [[3]]


@pytest.mark.parametrize("mode", ["CEIL", "EVEN"])
@pytest.mark.parametrize("dst", ["float4_e2m1", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torchaos_modes(dtype, dst, mode):
    arrays, name = np.load(VECTORS / "mx_quant" / "torchao.npz"), f"torchao_{mode.lower()}"
    x, y, scale = arrays[dtype].view(dtype), arrays[f"{dtype}_{dst}_{mode}_y"], arrays[f"{dtype}_{dst}_{mode}_scale"]
    y = mx_quant.unpack(y) if dst == "float4_e2m1" else y
    ours, our_scale = mx_quant.VARIANTS[name](x, dst)
    valid = (scale != 255).repeat(32, -1)
    assert same((ours[valid], our_scale.reshape(scale.shape)), (y[valid], scale))
    assert [cause.name for cause in check("mx_quant", [x], [y, scale], dst=dst).explanations] == [name]


@pytest.mark.parametrize(
    ("call", "algorithms", "modes"),
    [
        ({"dst": "e2m1"}, [2, 2], 2),
        ({"dst": "e2m1", "block_size": 64}, [], 2),
        ({"dst": "e2m1", "scale_alg": 2, "dst_type_max": 8}, [0, 2, 2], 2),
        ({"dst": "e1m2"}, [], 2),
        ({"dst": "e4m3"}, [1], 0),
        ({"dst": "e5m2", "scale_alg": 1, "max_low_bound": 1}, [0], 0),
    ],
)
def test_no_variant_offers_what_the_contract_refuses(call, algorithms, modes):
    x = np.ones((2, 64), BF16)
    prepared = JUDGING.prepare(x, **call)
    by_algorithm, by_mode = (
        list(mx_quant.VARIANTS[f"other_{name}"].changes(prepared)) for name in ("scale_alg", "round_mode")
    )
    assert ([change.settings["scale_alg"] for change in by_algorithm], len(by_mode)) == (algorithms, modes)
    for change in by_algorithm + by_mode:
        mx_quant.solve(x.shape, x.dtype, **call | change.settings)


@pytest.mark.parametrize("inner", [1, 3, 16, 50, 512])
@pytest.mark.parametrize("length", [1, 2, 7, 31, 64, 96])
def test_fast_path_finds_a_maximum_in_any_row_of_a_block(length, inner):
    x = np.ones((length, length, inner), BF16)
    x[np.arange(length), np.arange(length)] = 2.0**20
    call = JUDGING.prepare(x, "e4m3", axis=1, block_size=96)
    assert (call.fast(x)[1][..., 0] == 127 + 20 - 8).all()
    assert same(call.fast(x), call.kernel(x))
