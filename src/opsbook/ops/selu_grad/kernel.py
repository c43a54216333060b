"""What the 950 kernel computes, before and after ops-nn pull request 8771."""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.casts import cast
from ...numerics.formats import Array
from .definition import SCALE, SCALE_ALPHA


class Route(NamedTuple):
    """The types that values pass through on the way in. They return the same way."""

    types: tuple[str, ...]  # the last is the type of the arithmetic
    to_integer: str = "rint"


def route_of(dtype: str, revision: str) -> Route:
    if revision == "before":
        return Route(("float16", "float32") if "int" in dtype else ("float32",))
    if dtype == "int32":
        return Route(("float32",), to_integer="trunc")
    return Route(("float16",) if "int" in dtype else (dtype,))


def rounded(values: Array, dtype: str, saturate: bool) -> Array:
    """Values as `dtype` would hold them, carried in float32. Only float16 has an overflow setting."""
    if dtype != "float32":
        values = cast(values, dtype, saturate=saturate and dtype == "float16")
    return values.astype(np.float32, copy=False)


def carried_in(values: Array, route: Route, saturate: bool) -> Array:
    if values.dtype.kind in "iu":
        return rounded(values.astype(np.float32), route.types[0], saturate)
    return values.astype(np.float32, copy=False)


def carried_out(y: Array, dtype: str, route: Route, saturate: bool) -> Array:
    if "int" in dtype:
        return cast(rounded(y, route.types[0], saturate), dtype, round_mode=route.to_integer)
    return cast(y, dtype, saturate=saturate and dtype == "float16") if dtype != "float32" else y


def branches(g: Array, o: Array, dtype: str, saturate: bool) -> tuple[Array, Array]:
    """The linear and the exponential branch, with each constant, sum and product rounded to `dtype`."""
    scale, scale_alpha = rounded(np.array([SCALE, SCALE_ALPHA], np.float32), dtype, saturate)
    linear = rounded(g * scale, dtype, saturate)
    exponential = rounded(g * rounded(o + scale_alpha, dtype, saturate), dtype, saturate)
    return linear, exponential


def selu_grad(gradients: Array, outputs: Array, revision: str, saturate: bool, is_negative: Any = None) -> Array:
    dtype = gradients.dtype.name
    route = route_of(dtype, revision)
    g, o = carried_in(gradients, route, saturate), carried_in(outputs, route, saturate)
    linear, exponential = branches(g, o, route.types[-1], saturate)
    is_negative = is_negative or (np.less_equal if revision == "before" else np.less)
    return carried_out(np.where(is_negative(o, 0), exponential, linear), dtype, route, saturate)
