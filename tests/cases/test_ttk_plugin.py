"""TTK needs CANN, so these call the plugin as TTK's source says that it would."""

import ast
import importlib.util
from pathlib import Path

import en_dtypes
import ml_dtypes
import numpy as np
import pytest
from support import BF16, assert_same_bits

from opsbook.cases.case import listings

CONTEXT = {"testcase_name": "one", "short_soc_version": "Ascend950", "input_formats": ("ND",), "golden_mode": "Enable"}
PROMOTE = CONTEXT | {"golden_mode": "Promote", "output_dtypes": ("float32", "float8_e8m0")}


@pytest.fixture(params=["__spec__", "__golden__"])
def plugin(command, request):
    """Each golden by its kernel's name. The declarations come from the text, and the module is in no package."""
    path = Path(command("plugin").strip())
    assert not path.name.startswith("_")
    assignments = [node for node in ast.parse(path.read_text()).body if isinstance(node, ast.Assign)]
    declared = next(ast.literal_eval(node.value) for node in assignments if node.targets[0].id == request.param)
    spec = importlib.util.spec_from_file_location("some_plugin", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    if request.param == "__golden__":
        return {name: getattr(module, function) for name, function in declared["kernel"].items()}
    for name in declared.values():
        tolerance = getattr(module, name).tolerance
        for dtype in ("float16", "bfloat16", "float32", "float8_e4m3fn", "float8_e5m2"):
            assert tolerance[dtype] == {"standard": "binary_equal"}
    return {name: getattr(module, spec).golden for name, spec in declared.items()}


def test_it_declares_every_golden(plugin):
    kernels = {next(iter(listing.signatures)) for listing in listings().values() if listing.golden}
    assert plugin.keys() == kernels == {"dynamic_mx_quant", "floor_mod", "selu_grad"}


def blocks(*values):
    return np.resize(np.array(values, BF16), (1, 64))


@pytest.mark.parametrize(
    ("attributes", "dtype", "scale", "y"),
    [
        # By hand, for a block of 7 and -1.5. The scale code is 127 plus the exponent.
        ({}, en_dtypes.float4_e2m1, 0, [6, -1.5]),
        ({"scale_alg": 2}, en_dtypes.float4_e2m1, 1, [4, -1]),  # 7 is over the target of 6, and both are ties
        ({"scale_alg": 2, "dst_type_max": 7.0}, en_dtypes.float4_e2m1, 0, [6, -1.5]),
        ({"dst_type": 41, "round_mode": "floor"}, en_dtypes.float4_e1m2, 2, [1.75, -0.5]),
        ({"dst_type": 35}, ml_dtypes.float8_e5m2, -13, [57344, -12288]),
        ({"dst_type": 36, "scale_alg": 1, "max_low_bound": 300.0}, ml_dtypes.float8_e4m3fn, 0, [7, -1.5]),
    ],
)
def test_mx(plugin, attributes, dtype, scale, y):
    found_y, found_scale = plugin["dynamic_mx_quant"](blocks(7, -1.5), **attributes, **CONTEXT)
    assert (found_y.dtype, found_y.shape, found_scale.dtype) == (dtype, (1, 64), en_dtypes.float8_e8m0)
    assert found_y[0, :2].astype(np.float32).tolist() == y
    assert found_scale.view(np.uint8).tolist() == [[[127 + scale] * 2]]


def test_floor_mod(plugin):
    (y,) = plugin["floor_mod"](np.array([[7], [-7]], np.int32), np.array([3, -3], np.int32), **CONTEXT)
    assert_same_bits(y, np.array([[1, -2], [2, -1]], np.int32))
    (y,) = plugin["floor_mod"](np.array(-1, np.float16), np.float16(4), **CONTEXT)
    assert_same_bits(y, np.array(3, np.float16))


def test_selu_grad(plugin):
    (y,) = plugin["selu_grad"](np.ones(3, np.float32), np.array([2, 0, -1], np.float32), **CONTEXT)
    np.testing.assert_allclose(y, [1.050701, 1.050701, 0.758099], rtol=1e-6)


@pytest.mark.parametrize(("dtype", "wide"), [(BF16, np.float32), (np.float16, np.float32), (np.float32, np.float64)])
def test_promoted_inputs_give_the_kernels_bits(plugin, dtype, wide):
    a, b = np.random.default_rng(0).standard_normal((2, 4, 128)).astype(dtype)
    a[0, :2] = 2.0**-30, np.inf  # the first is no float16
    calls = {
        "dynamic_mx_quant": ([a], {"dst_type": 35, "blocksize": 32 if dtype == np.float32 else 64}),
        "floor_mod": ([a, b], {}),
        "selu_grad": ([a, b], {}),
    }
    for name, (inputs, attributes) in calls.items():
        plain = plugin[name](*inputs, **attributes, **CONTEXT)
        promoted = plugin[name](*(values.astype(wide) for values in inputs), **attributes, **PROMOTE)
        assert [(y.dtype, y.tobytes()) for y in promoted] == [(y.dtype, y.tobytes()) for y in plain]


def test_promoted_inputs_that_either_type_holds(plugin):
    ones = np.ones((1, 64), np.float32)
    y, _ = plugin["dynamic_mx_quant"](ones, dst_type=35, blocksize=64, **PROMOTE)
    assert y.astype(np.float32).tolist() == [[32768] * 64]
    (y,) = plugin["selu_grad"](ones, ones, **PROMOTE)
    assert_same_bits(y, np.full((1, 64), 1.0507009873554805, np.float32))
