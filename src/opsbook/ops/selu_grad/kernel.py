"""What the 950 kernel computes, before and after ops-nn pull request 8771."""

from typing import NamedTuple

import numpy as np

from ...hardware.dtypes import is_integer
from ...numerics.casts import cast
from ...numerics.formats import Array
from .definition import SCALE, SCALE_ALPHA


class Route(NamedTuple):
    """All that the dtype and the revision decide."""

    types: tuple[str, ...]  # an operand is cast to the first, and the arithmetic is in the last
    takes_exponential: np.ufunc  # the comparison of an output with 0 that picks that branch
    to_integer: str = "rint"  # the round mode of the last cast


def route_of(dtype: str, revision: str) -> Route:
    comparison = np.less_equal if revision == "before" else np.less
    if revision == "before":
        return Route(("float16", "float32") if is_integer(dtype) else ("float32",), comparison)
    if dtype == "int32":
        return Route(("float32",), comparison, to_integer="trunc")
    return Route(("float16",) if is_integer(dtype) else (dtype,), comparison)


def rounded(values: Array, dtype: str, saturate: bool) -> Array:
    """Values as `dtype` would hold them, carried in float32. Only float16 has an overflow setting."""
    if dtype != "float32":
        values = cast(values, dtype, saturate=saturate and dtype == "float16")
    return values.astype(np.float32, copy=False)


def carried_in(values: Array, route: Route, saturate: bool) -> Array:
    """An operand in float32. An integer is first cast to the route's first type, and may lose bits there."""
    if values.dtype.kind in "iu":
        return rounded(values.astype(np.float32), route.types[0], saturate)
    return values.astype(np.float32, copy=False)


def carried_out(y: Array, dtype: str, route: Route, saturate: bool) -> Array:
    """The result in `dtype`. An integer goes back through the route's first type, and saturates."""
    if is_integer(dtype):
        return cast(rounded(y, route.types[0], saturate), dtype, round_mode=route.to_integer)
    if dtype == "float32":
        return y
    return cast(y, dtype, saturate=saturate and dtype == "float16")


def branches(g: Array, o: Array, dtype: str, saturate: bool) -> tuple[Array, Array]:
    """The linear and the exponential branch, with each constant, sum and product rounded to `dtype`."""
    scale, scale_alpha = rounded(np.array([SCALE, SCALE_ALPHA], np.float32), dtype, saturate)
    linear = rounded(g * scale, dtype, saturate)
    exponential = rounded(g * rounded(o + scale_alpha, dtype, saturate), dtype, saturate)
    return linear, exponential


def selu_grad(gradients: Array, outputs: Array, route: Route, saturate: bool) -> Array:
    """Both branches are computed, and a mask picks one."""
    g, o = carried_in(gradients, route, saturate), carried_in(outputs, route, saturate)
    linear, exponential = branches(g, o, route.types[-1], saturate)
    y = np.where(route.takes_exponential(o, 0), exponential, linear)
    return carried_out(y, gradients.dtype.name, route, saturate)
