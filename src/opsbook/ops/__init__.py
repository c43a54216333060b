"""The operators. Each offers ``solve``, ``run``, ``reference`` and ``VARIANTS``."""

from ..text.spelling import parse_choice
from . import compare_v2, mx_quant, remainder, selu_grad, swiglu_quant
from .declaration import Operator

__all__ = ["swiglu_quant", "compare_v2", "mx_quant", "remainder", "selu_grad"]  # noqa: RUF022 (the book's order)
OPERATORS: dict[str, Operator] = {name: globals()[name].OPERATOR for name in __all__}


def find_operator(name: str) -> Operator:
    return OPERATORS[parse_choice("the operator", name, OPERATORS)]
