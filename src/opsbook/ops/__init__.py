"""The operators. Each offers ``solve``, ``run``, ``reference`` and ``VARIANTS``."""

from . import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant

__all__ = ["compare_v2", "mx_quant", "remainder", "selu_grad", "swiglu_quant"]
