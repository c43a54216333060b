"""How other implementations of Remainder differ from the 950's."""

from collections.abc import Iterator

import numpy as np

from ...numerics.formats import Array
from ..variant import Change, Expected, Model, catalogue
from . import kernel
from .call import RemainderCall, convert
from .dtype_rules import SUPPORTED


def expect(
    call: RemainderCall,
    x: Array,
    y: Array,
    *,
    compute: str | None = None,
    dividend_sign: bool = False,
    formula: str = "",
) -> tuple[Expected, ...]:
    compute = compute or call.compute
    x, y = convert(x, compute), convert(y, compute)
    integers = x.dtype.kind == "i"
    if formula == "float32" or (formula and not integers):
        a, b = (convert(values, "float32" if formula == "float32" else compute) for values in (x, y))
        result = a - b * (np.trunc if dividend_sign else np.floor)(a / b)
    elif dividend_sign:
        result = kernel.truncated_remainder(kernel.widened(x), kernel.widened(y))
    else:
        result = kernel.floor_mod(x, y)
    value = convert(convert(result, compute), call.outputs[0].dtype)
    if not integers or not (unknown := call.unguarded(x, y)).any():
        return (Expected(value),)
    # Bounds that nothing lies between, except where any answer has to pass.
    return (Expected(value, np.where(unknown, -np.inf, np.inf), np.where(unknown, np.inf, -np.inf)),)


def _formulas(call: RemainderCall) -> Iterator[Change]:
    yield Change({"formula": "compute"}, f"in {call.compute}")
    if call.compute in ("float16", "bfloat16", "int32"):
        yield Change({"formula": "float32"}, "in float32")


def _other_chips(call: RemainderCall) -> Iterator[Change]:
    seen = {call.compute, None}
    for arch in SUPPORTED:
        traced = call.trace_on(arch)
        if traced.compute not in seen and not traced.no_kernel:
            seen.add(traced.compute)
            yield Change({"compute": traced.compute}, f"{traced.compute}, as on {traced.chip}")


MODEL = Model(RemainderCall, expect)
VARIANTS = catalogue(
    MODEL,
    ("dividend_sign", "The result has the dividend's sign, as C's fmod does.", {"dividend_sign": True}),
    ("floor_formula", "It is x - y * floor(x / y), rounded at each step.", _formulas),
    ("other_chip", "It was computed in the dtype that another chip promotes to.", _other_chips),
)
