"""CANN's promotion and casting rules, for the twelve dtypes that Remainder's API is modelled for."""

from ...hardware.chips import ATLAS_A2, REGBASE
from ...hardware.dtypes import DTYPES as ALL_DTYPES

CATEGORIES = (
    ("bool",),
    ("int8", "uint8", "int16", "int32", "int64"),
    ("float16", "bfloat16", "float32", "float64"),
    ("complex64", "complex128"),
)
DTYPES = tuple(dtype for category in CATEGORIES for dtype in category)
CATEGORY = {dtype: rank for rank, category in enumerate(CATEGORIES) for dtype in category}

# Pairs in which neither type holds the other.
_WIDENED = {
    frozenset({"int8", "uint8"}): "int16",
    frozenset({"float16", "bfloat16"}): "float32",
    frozenset({"float64", "complex64"}): "complex128",
}
_WITH_KERNELS = ("int32", "int64", "float16", "bfloat16", "float32", "float64")
_WITHOUT_BFLOAT16 = tuple(dtype for dtype in _WITH_KERNELS if dtype != "bfloat16")
SUPPORTED = {  # by architecture
    REGBASE: _WITH_KERNELS,
    ATLAS_A2: _WITH_KERNELS,
    "DAV_2002": _WITHOUT_BFLOAT16,  # the 310P
    "DAV_1001": _WITHOUT_BFLOAT16,  # the first 910
}


def can_cast(source: str, target: str) -> bool:
    """Width plays no part: int64 casts to uint8, and no float casts to an integer."""
    return CATEGORY[source] <= CATEGORY[target]


def promote_tensors(first: str, second: str) -> str:
    higher = max(first, second, key=lambda dtype: (CATEGORY[dtype], ALL_DTYPES[dtype].bits))
    return _WIDENED.get(frozenset({first, second}), higher)


def promote_scalar(tensor: str, scalar: str) -> str:
    """The tensor's dtype, unless the scalar is of a higher category: then the scalar's own."""
    return scalar if CATEGORY[scalar] > CATEGORY[tensor] else tensor
