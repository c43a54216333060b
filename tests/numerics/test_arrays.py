"""torch tensors, wherever an array is taken. The expected values are torch's own."""

import subprocess
import sys

import numpy as np
import pytest
from support import BF16, as_tuple, assert_same_bits

from opsbook import Rejected, check, numerics
from opsbook.numerics.arrays import as_array
from opsbook.ops import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_torch_is_never_imported():
    code = "import sys, opsbook; opsbook.numerics.cast([1.5], 'bf16'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float16", "float32", "float64", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu", "int64"]
)
def test_every_dtype_and_layout_keeps_its_values(torch, dtype):
    whole = torch.linspace(1, 90, 24).reshape(4, 6).to(getattr(torch, dtype))
    for tensor in (whole, whole.T, whole[1:, ::2], whole[2, 3], whole[:1].expand(5, 6), whole[:0]):
        array = as_array(tensor)
        assert (array.dtype.name, array.shape) == (dtype, tuple(tensor.shape))
        assert array.astype(np.float64).tolist() == tensor.double().tolist()


def test_lazy_and_tracked_tensors(torch):
    x = torch.tensor([1.0, -2.0], dtype=torch.bfloat16, requires_grad=True)
    assert as_array(x * 2).tolist() == [2, -4]
    assert as_array(torch.nn.Parameter(x)).tolist() == [1, -2]
    assert as_array(torch._neg_view(x)).tolist() == [-1, 2]
    assert as_array(torch.tensor([1 + 2j]).conj().imag).tolist() == [-2]
    assert as_array(torch.eye(2).to_sparse()).tolist() == [[1, 0], [0, 1]]
    for tensor, message in (
        (x.to("meta"), "no values"),
        (torch.zeros(2, dtype=torch.float8_e4m3fnuz), "unknown dtype"),
    ):
        with pytest.raises(Rejected, match=message):
            as_array(tensor)


def test_packed_float4_is_unpacked_low_nibble_first(torch):
    packed = torch.tensor([[0x21, 0xF7]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    assert numerics.decode(packed, "e2m1").tolist() == [[0.5, 1, 6, -6]]
    assert numerics.cast(packed, "float16").tolist() == [[0.5, 1, 6, -6]]


@pytest.mark.parametrize(
    ("module", "count", "dtype", "attributes"),
    [
        (swiglu_quant, 1, "bfloat16", {}),
        (mx_quant, 1, "bfloat16", {"dst": "e4m3"}),
        (remainder, 2, "bfloat16", {}),
        (selu_grad, 2, "bfloat16", {}),
        (compare_v2, 2, "float16", {"mode": "GT"}),
    ],
)
def test_run_reference_and_check(torch, module, count, dtype, attributes):
    torch.manual_seed(0)
    tensors = [torch.randn(64, 6).to(getattr(torch, dtype)).requires_grad_().T for _ in range(count)]
    arrays = [tensor.detach().float().numpy().astype(dtype) for tensor in tensors]
    outputs = as_tuple(module.run(*arrays, **attributes))
    for got, wanted in zip(as_tuple(module.run(*tensors, **attributes)), outputs, strict=True):
        assert_same_bits(got, wanted)
    assert_same_bits(module.reference(*tensors, **attributes), module.reference(*arrays, **attributes))
    held = [torch.tensor(y.astype("f4")).bfloat16() if y.dtype == BF16 else torch.tensor(y) for y in outputs]
    inputs, held = (side[0] if len(side) == 1 else side for side in (tensors, held))
    assert check(module.OPERATOR.name, inputs, held, **attributes).passed


def test_typed_mx_outputs(torch):
    x = torch.linspace(-9, 9, 256).reshape(4, 64).bfloat16()
    y, scale = mx_quant.run(x, "e2m1")
    typed = torch.tensor(mx_quant.pack(y)).view(torch.float4_e2m1fn_x2), torch.tensor(scale).view(torch.float8_e8m0fnu)
    assert check("mx_quant", x, typed, dst=torch.float4_e2m1fn_x2).passed
    assert_same_bits(mx_quant.dequantize(*typed, "e2m1"), mx_quant.dequantize(y, scale, "e2m1"))


def test_a_torch_tensor_of_rank_0_is_a_scalar_to_compare(torch):
    a = torch.tensor([1, 3, 2], dtype=torch.bfloat16)
    assert compare_v2.run(a, a.max(), "LT", chip="950").tolist() == [1, 0, 1]
    assert check("compare_v2", [a, a[2]], a >= 2, mode="GE", chip="950")
