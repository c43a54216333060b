"""How an output of Remainder is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...numerics.formats import Array
from ..judging import Expected, Judging, mix_in
from ..variant import Change
from . import kernel
from .call import RemainderCall, convert, run
from .dtype_rules import SUPPORTED


def slack(
    call: RemainderCall, operands: Sequence[Array], golden: Sequence[Array], compute: str = ""
) -> Sequence[Expected]:
    x, y = (convert(values, compute or call.compute) for values in operands)
    if x.dtype.kind != "i" or not (unknown := call.unguarded(x, y)).any():
        return [Expected(golden[0])]
    # Bounds that nothing lies between, except where any answer has to pass.
    return [Expected(golden[0], np.where(unknown, -np.inf, np.inf), np.where(unknown, np.inf, -np.inf))]


def infer(dtypes: Sequence[str | None]) -> dict[str, str]:
    """The caller chooses the result's dtype, so an output that knows its own has said which."""
    return {"out_dtype": dtypes[0]} if dtypes[0] and not dtypes[0].startswith(("uint16", "void")) else {}


def _values(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[np.generic], top: int) -> Array:
    """Both signs, never zero, and sizes spread up to 2^`top`."""
    if dtype.kind in "biu":
        top = min(top, 8 * dtype.itemsize - 2)
    sizes = np.exp2(rng.uniform(0 if dtype.kind in "biu" else -3, top, shape))
    return np.array(sizes * (rng.choice([-1, 1], shape) if dtype.kind not in "bu" else 1)).astype(dtype)


def draw(rng: np.random.Generator, call: RemainderCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtypes = [values.dtype for values in call.inputs]
    top = 15 if "float16" in (call.compute, call.outputs[0].dtype, dtypes[0].name) else 30
    x, y = _values(rng, shapes[0], dtypes[0], top), _values(rng, shapes[1], dtypes[1], 6)
    if all(dtype.itemsize > 1 for dtype in dtypes):
        # Opposite signs, a large quotient, and an odd number that float16 lacks.
        mix_in(rng, (x, y), [(-7, 3), (2.0**top - 2.0 ** (top - 8), 3), (7, -3), (2049, 2), (3, -3), (0, 5)])
    return x, y


def vary(
    call: RemainderCall, x: Array, y: Array, compute: str = "", dividend_sign: bool = False, formula: str = ""
) -> Sequence[Expected]:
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
    return slack(call, (x, y), [convert(convert(result, compute), call.outputs[0].dtype)], compute)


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


JUDGING = Judging(
    run,
    RemainderCall,
    gate="Every element is ours, to the bit: a remainder is exact, and only the sign correction rounds. "
    "An integer by 0, or the least integer by -1, is unknown on the device, and any value passes.",
    slack=slack,
    infer=infer,
    draw=draw,
    vary=vary,
    mistakes=(
        ("dividend_sign", "The result has the dividend's sign, as C's fmod does.", {"dividend_sign": True}),
        ("floor_formula", "It is x - y * floor(x / y), rounded at each step.", _formulas),
        ("other_chip", "It was computed in the dtype that another chip promotes to.", _other_chips),
    ),
)
VARIANTS = JUDGING.variants
