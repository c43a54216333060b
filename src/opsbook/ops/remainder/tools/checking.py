"""How an output of Remainder is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from ....numerics.formats import Array
from ...checking import TTK, Expected, Judging, mix_in
from ...variant import Change
from .. import kernel
from ..dtype_rules import SUPPORTED
from .call import RemainderCall, convert, run


def slack(
    call: RemainderCall, operands: Sequence[Array], golden: Sequence[Array], compute: str = ""
) -> Sequence[Expected]:
    return [Expected(golden[0], unknown=call.unguarded(operands, compute or call.compute))]


def infer(dtypes: Sequence[str | None]) -> dict[str, str]:
    """The caller chooses the result's dtype, so an output that knows its own has said which."""
    dtype = dtypes[0]
    if not dtype or dtype.startswith(("uint16", "void")):  # these are only a float's bits
        return {}
    return {"out_dtype": dtype}


def doubts(call: RemainderCall, inferred: Collection[str]) -> Iterator[str]:
    out = call.outputs[0].dtype
    if "out_dtype" in inferred and out != call.promoted:
        yield (
            f"The result's dtype, {out}, was taken from the output, and is not the promoted dtype, {call.promoted}. "
            f"The expected values were converted to {out} too. If that is meant, give out_dtype."
        )


def _values(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype[np.generic], top: int) -> Array:
    """Both signs, never zero, and sizes spread up to 2^`top`."""
    bottom = -3
    if dtype.kind in "biu":
        bottom, top = 0, min(top, 8 * dtype.itemsize - 2)
    values = np.exp2(rng.uniform(bottom, top, shape))
    if dtype.kind not in "bu":
        values = values * rng.choice([-1, 1], shape)
    return np.array(values).astype(dtype)


def draw(rng: np.random.Generator, call: RemainderCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtypes = [values.dtype for values in call.inputs]
    top = 15 if "float16" in (call.compute, call.outputs[0].dtype, dtypes[0].name) else 30
    x, y = _values(rng, shapes[0], dtypes[0], top), _values(rng, shapes[1], dtypes[1], 6)
    if all(dtype.itemsize > 1 for dtype in dtypes):
        # Opposite signs, a large quotient, and an odd number that float16 lacks.
        mix_in(rng, (x, y), [(-7, 3), (2.0**top - 2.0 ** (top - 8), 3), (7, -3), (2049, 2), (3, -3), (0, 5)])
    return x, y


def _by_formula(x: Array, y: Array, formula: str, dividend_sign: bool) -> Array:
    """Each step is rounded to the operands' dtype, and no sign is corrected."""
    quotient = x * (np.ones_like(y) / y) if formula == "reciprocal" else x / y
    if formula == "rint":
        return x - y * np.rint(quotient)
    return x - y * (np.trunc(quotient) if dividend_sign else np.floor(quotient))


def vary(
    call: RemainderCall,
    *operands: Array,
    compute: str = "",
    dividend_sign: bool = False,
    formula: str = "",
    steps_in: str = "",
) -> Sequence[Expected]:
    compute = compute or call.compute
    x, y = (convert(values, compute) for values in operands)
    if formula and (steps_in or x.dtype.kind != "i"):
        steps_in = steps_in or compute
        result = _by_formula(convert(x, steps_in), convert(y, steps_in), formula, dividend_sign)
    elif dividend_sign:
        result = kernel.truncated_remainder(kernel.widened(x), kernel.widened(y))
    else:
        result = kernel.floor_mod(x, y)
    out = convert(convert(result, compute), call.outputs[0].dtype)
    return slack(call, operands, [out], compute)


def _formula(name: str) -> Callable[[RemainderCall], Iterator[Change]]:
    def changes(call: RemainderCall) -> Iterator[Change]:
        # Integers have no such steps of their own, but for an exact floor.
        if name == "floor" or not call.compute.startswith("int"):
            yield Change({"formula": name}, f"in {call.compute}")
        if call.compute not in ("float32", "float64"):
            yield Change({"formula": name, "steps_in": "float32"}, "in float32")
        if call.compute.startswith("int"):
            yield Change({"formula": name, "steps_in": "float64"}, "in float64")

    return changes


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
    "Where an integer division has no answer in its dtype, the device's is unknown: any value passes, and is counted.",
    slack=slack,
    upstream=TTK,
    infer=infer,
    doubts=doubts,
    draw=draw,
    vary=vary,
    plainer={"reciprocal_formula": "floor_formula"},
    mistakes=(
        ("dividend_sign", "The result has the dividend's sign, as C's fmod does.", {"dividend_sign": True}),
        ("floor_formula", "It is x - y * floor(x / y), rounded at each step.", _formula("floor")),
        (
            "nearest_quotient",
            "It is x - y * rint(x / y), rounded at each step, so the result may have either sign.",
            _formula("rint"),
        ),
        (
            "reciprocal_formula",
            "It is x - floor(x * (1 / y)) * y, rounded at each step, which goes wrong for large quotients.",
            _formula("reciprocal"),
        ),
        ("other_chip", "It was computed in the dtype that another chip promotes to.", _other_chips),
    ),
)
VARIANTS = JUDGING.variants
