"""opsbook's kernels as TTK's goldens: python3 -m ttk kernel -i cases.csv --plugin "$(opsbook plugin)".

TTK runs this file outside any package, and finds the two declarations in its text, so they must stay literal.
"""

from typing import Any

from opsbook.cases.golden import golden

__spec__ = {  # type: ignore[assignment]
    "dynamic_mx_quant": "DynamicMxQuantTestSpec",
    "floor_mod": "FloorModTestSpec",
    "selu_grad": "SeluGradTestSpec",
}
# For a TTK that is older than TestSpec.
__golden__ = {"kernel": {"dynamic_mx_quant": "dynamic_mx_quant", "floor_mod": "floor_mod", "selu_grad": "selu_grad"}}

# With any float output left to its default rule, a newer TTK widens the inputs before it calls the golden.
_BIT_FOR_BIT = {
    dtype: {"standard": "binary_equal"}
    for dtype in (
        *("float16", "bfloat16", "float32"),
        *("float8_e4m3fn", "float8_e5m2", "float8_e8m0", "float4_e2m1", "float4_e1m2"),
    )
}


def dynamic_mx_quant(x: Any, **keywords: Any) -> list[Any]:
    return golden("dynamic_mx_quant", [x], keywords)


def floor_mod(x1: Any, x2: Any, **keywords: Any) -> list[Any]:
    return golden("floor_mod", [x1, x2], keywords)


def selu_grad(gradients: Any, outputs: Any, **keywords: Any) -> list[Any]:
    return golden("selu_grad", [gradients, outputs], keywords)


class DynamicMxQuantTestSpec:
    golden = staticmethod(dynamic_mx_quant)
    tolerance = _BIT_FOR_BIT


class FloorModTestSpec:
    golden = staticmethod(floor_mod)
    tolerance = _BIT_FOR_BIT


class SeluGradTestSpec:
    golden = staticmethod(selu_grad)
    tolerance = _BIT_FOR_BIT
