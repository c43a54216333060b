"""How an output of CompareV2 is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....hardware.chips import REGBASE
from ....hardware.integers import BLOCK_BYTES
from ....numerics.formats import Array
from ...checking import Expected, Judging, Rule, mix_in
from ...variant import Change
from .. import kernel
from ..definition import reference
from .call import CompareCall, run


def upstream_accepts(outputs: Sequence[Array], golden: Sequence[Array]) -> bool:
    return np.array_equal(outputs[0] != 0, golden[0] != 0)


def _hard_pairs(dtype: np.dtype[Any]) -> list[tuple[Any, Any]]:
    """Values of a and b on which a subtraction wraps, a cast merges neighbours, or a NaN or a zero's sign tells."""
    if dtype.kind not in "iu":
        return [(np.nan, 1), (1, np.nan), (np.nan, np.nan), (0.0, -0.0), (np.inf, np.inf), (-np.inf, np.inf)]
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    neighbours = [(2**24 + 1, 2**24), (2**24, 2**24 + 1)] if dtype.itemsize >= 4 else []
    words = [(2**32, 0), (2**31, 2**31 - 1)] if dtype.itemsize == 8 else []
    if dtype.kind == "i":
        return [(most, -2), *neighbours, (least, 2), (most, 0), *words]
    return [(most, 0), (most // 2, most // 2 + 1), (most - 1, most), *neighbours, *words]


def draw(rng: np.random.Generator, call: CompareCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtype = call.inputs[0].dtype
    a, b = (np.array(rng.integers(-5, 6, shapes[0])).astype(dtype) for _ in range(2))
    edges = _hard_pairs(dtype)
    if call.scalar:  # b is given, so put a next to it
        near = call.inputs[1].flat[0] + np.array([-1, 0, 1]).astype(dtype)
        edges += [(value, 0) for value in near.tolist()]
    if dtype.kind == "u":  # NumPy would make floats of large and small Python ints together
        edges = [(dtype.type(first), dtype.type(second)) for first, second in edges]
    mix_in(rng, (a, b), edges)
    return a, b


def vary(call: CompareCall, a: Array, b: Array, *, method: str = "", mode: str | None = None) -> tuple[Expected, ...]:
    mode = mode or call.mode
    if method == "float32":
        a, b = a.astype(np.float32), b.astype(np.float32)
    if method == "first_of_b":
        b = np.full_like(b, call.inputs[1].flat[0])
    if method in kernel.METHODS:
        return (Expected(kernel.METHODS[method](a.ravel(), b.ravel(), mode).reshape(a.shape)),)
    return (Expected(reference(a, b, mode)),)


def _wrapping(call: CompareCall) -> Iterator[Change]:
    if call.dtype == "int32" and call.mode in ("GT", "GE", "LT", "LE"):
        yield Change({"method": "subtract"})


def _le_as_ge(call: CompareCall) -> Iterator[Change]:
    if call.mode == "LE":
        yield Change({"mode": "GE"})


def _bare_ne(call: CompareCall) -> Iterator[Change]:
    if call.dtype in ("float16", "bfloat16", "float32") and call.mode == "NE":
        yield Change({"method": "native"})


def _through_float32(call: CompareCall) -> Iterator[Change]:
    if call.dtype in ("int32", "int64", "uint32", "uint64"):
        yield Change({"method": "float32"})


def _one_block(call: CompareCall) -> Iterator[Change]:
    b = call.inputs[1]
    one_row = b.ndim > 0 and b.size == b.shape[-1]
    if call.chip.arch == REGBASE and one_row and b.nbytes <= BLOCK_BYTES and not call.scalar:
        yield Change({"method": "first_of_b"})


JUDGING = Judging(
    run,
    CompareCall,
    gate="Every byte is the true answer, 0 or 1. Upstream's known defects fail.",
    upstream=Rule("an exact match, read as bool, so a 2 passes as 1", upstream_accepts),
    draw=draw,
    vary=vary,
    mistakes=(
        (
            "int32_wrap",
            "The order is the sign of a - b in int32, which wraps (V1).",
            _wrapping,
        ),
        ("le_as_ge", "LE gives the answer of GE, as upstream's int64 path does (V2).", _le_as_ge),
        (
            "nan_ne_false",
            "NE with a NaN gives 0, as the bare instruction and upstream's one-axis routine do.",
            _bare_ne,
        ),
        (
            "through_float32",
            "The integers were cast to float32 first, where neighbours above 2^24 are equal.",
            _through_float32,
        ),
        (
            "block_as_scalar",
            "Only b's first element was read, as the 950's 2-D form does when b is exactly 32 bytes.",
            _one_block,
        ),
    ),
)
VARIANTS = JUDGING.variants
