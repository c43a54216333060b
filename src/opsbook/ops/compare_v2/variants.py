"""How implementations of a comparison differ from the true answer."""

from collections.abc import Callable, Iterator

import numpy as np

from ...numerics.formats import Array
from ..variant import Change, Expected, Model, catalogue
from . import kernel
from .call import CompareCall
from .definition import reference


def expect(call: CompareCall, a: Array, b: Array, *, method: str = "", mode: str | None = None) -> tuple[Expected, ...]:
    mode = mode or call.mode
    if method == "float32":
        a, b = a.astype(np.float32), b.astype(np.float32)
    if method in kernel.METHODS:
        return (Expected(kernel.METHODS[method](a.ravel(), b.ravel(), mode).reshape(a.shape)),)
    return (Expected(reference(a, b, mode)),)


def _when(dtypes: str, modes: str, **settings: str) -> Callable[[CompareCall], Iterator[Change]]:
    def changes(call: CompareCall) -> Iterator[Change]:
        if call.dtype.startswith(dtypes) and (not modes or call.mode in modes.split()):
            yield Change(settings)

    return changes


MODEL = Model(CompareCall, expect)
VARIANTS = catalogue(
    MODEL,
    (
        "int32_wrap",
        "The order is the sign of a - b in int32, which wraps (V1).",
        _when("int32", "GT GE LT LE", method="subtract"),
    ),
    (
        "le_as_ge",
        "LE gives the answer of GE, as upstream's int64 path does (V2).",
        _when("", "LE", mode="GE"),
    ),
    (
        "nan_ne_false",
        "NE with a NaN gives 0, as the bare instruction and upstream's one-axis routine do.",
        _when("float", "NE", method="native"),
    ),
    (
        "through_float32",
        "The integers were cast to float32 first, where neighbours above 2^24 are equal.",
        _when("int", "", method="float32"),
    ),
)
