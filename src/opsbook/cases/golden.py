"""An operator's outputs, as TTK takes them from a golden."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..numerics.formats import Array, numpy_dtype
from .case import listings, operators_by_api

_EN_DTYPES = ("float4_e2m1", "float4_e1m2", "float8_e8m0")
_PROMOTED_FROM = {"float64": ("float32",), "float32": ("bfloat16", "float16")}


def _ttk_dtype(name: str) -> Any:
    if name not in _EN_DTYPES:
        return numpy_dtype(name)
    try:
        import en_dtypes
    except ImportError:
        raise ImportError(f"TTK takes {name} only as en_dtypes has it: install opsbook[cases]") from None
    return getattr(en_dtypes, name)


def _originals(inputs: Sequence[Array]) -> Iterator[list[Array]]:
    """What the inputs can have been before TTK widened them. It widens its dtype keywords too, so only values tell."""
    for dtype in _PROMOTED_FROM.get(inputs[0].dtype.name, ()):
        with np.errstate(over="ignore", invalid="ignore"):
            narrow = [values.astype(numpy_dtype(dtype)) for values in inputs]
        pairs = zip(narrow, inputs, strict=True)
        if all(np.array_equal(small.astype(wide.dtype), wide, equal_nan=True) for small, wide in pairs):
            yield narrow


def golden(api: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> list[Array]:
    """The outputs of the kernel that TTK calls `api`, in order."""
    compute = listings()[operators_by_api()[api]].golden
    if compute is None:
        raise ValueError(f"{api} has no golden for TTK")
    arrays = [np.asarray(values) for values in inputs]
    readings = list(_originals(arrays)) if keywords.get("golden_mode") == "Promote" else []
    results = [compute(reading, keywords) for reading in readings]
    # Either 16-bit type would do. Where that shows in the result, float32 is the golden that TTK asked for.
    distinct = {tuple((values.tobytes(), dtype) for values, dtype in result) for result in results}
    outputs = results[0] if len(distinct) == 1 else compute(arrays, keywords)
    return [values.view(_ttk_dtype(dtype)) for values, dtype in outputs]
