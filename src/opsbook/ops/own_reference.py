"""A reader's own operator, given as a NumPy function, as a `Call` that `check` can compute."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES, is_float4, item_size, parse_dtype
from ..numerics.arrays import as_array
from ..numerics.casts import cast
from ..numerics.formats import FORMATS, Array, bits
from ..numerics.pieces import Index
from ..text.errors import Rejected
from ..text.spelling import Shape
from .call import Call, Output, take

GATE = (
    "Every element is your function's result, rounded to the output's dtype, to the bit. "
    "For arithmetic that may round otherwise, give rtol and atol, or choose a rule such as mixed_tolerance."
)


class Held(NamedTuple):
    """What is known of a device's output before it is read."""

    dtype: str  # "bits" for anonymous bytes
    size: int  # in bytes


def takes(function: Callable[..., Any], name: str) -> bool:
    """Whether it has a parameter of this name, or collects keywords and is no mere wrapper of another function."""
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters
        kinds = {one.kind.name for one in parameters.values()}
        collects = "VAR_KEYWORD" in kinds and "VAR_POSITIONAL" not in kinds and not isinstance(function, np.ufunc)
        return name in parameters or collects
    return False


def _labels(function: Callable[..., Any], count: int) -> tuple[str, ...]:
    with suppress(TypeError, ValueError):
        parameters = inspect.signature(function).parameters.values()
        names = [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
        if len(names) >= count and not isinstance(function, np.ufunc):
            return tuple(names[:count])
    return tuple(f"input {number}" for number in range(count))


def _frozen(value: Any) -> Any:
    """A tensor as an array that the function cannot write to. Anything else is the function's business."""
    if isinstance(value, np.generic) or not (hasattr(value, "dtype") or isinstance(value, list)):
        return value
    array = as_array(value).view()
    array.flags.writeable = False
    return array


def _as_results(returned: Any) -> list[Array]:
    results = [as_array(one) for one in (returned if isinstance(returned, tuple | list) else [returned])]
    if bad := [one.dtype for one in results if one.dtype.kind in "cOSUMm"]:
        raise Rejected(f"the function must return arrays of real numbers, not of {bad[0]}")
    return results


def _rounded(result: Array, output: Output) -> Array:
    if parse_dtype(result.dtype) != output.dtype:
        converted = cast(result, output.dtype) if output.dtype in FORMATS else result.astype(output.storage)
        if output.dtype not in FORMATS and not np.array_equal(converted, result):
            raise Rejected(f"the function gives values that {output.dtype} does not hold: round or wrap them in it")
        result = converted
    return bits(result) if output.storage != result.dtype else result


class FunctionCall(Call):
    """A ufunc is computed a piece at a time. Any other function is called once, on the whole inputs."""

    def __init__(
        self, function: Callable[..., Any], inputs: Sequence[Any], outputs: Sequence[Held], keywords: Mapping[str, Any]
    ) -> None:
        self.name = getattr(getattr(function, "func", function), "__name__", "function")
        self._function, self._given = partial(function, **keywords), [_frozen(value) for value in inputs]
        self._elementwise = isinstance(function, np.ufunc) and function.signature is None
        tensors = {at: value for at, value in enumerate(self._given) if isinstance(value, np.ndarray)}
        if isinstance(function, np.ufunc) and len(inputs) != function.nin:  # one more would be written to
            raise ValueError(f"{self.name} has {function.nin} inputs, but got {len(inputs)}")
        shape = np.broadcast_shapes(*(value.shape for value in tensors.values())) if self._elementwise else None
        with np.errstate(all="ignore"):
            self._results = _as_results(self._function(*self._arguments(tensors, shape)))
        if len(outputs) != len(self._results) or not outputs:
            raise ValueError(f"{self.name} has {len(self._results)} outputs, but got {len(outputs)}")
        names = ["out"] if len(outputs) == 1 else [f"out{number}" for number in range(len(outputs))]
        self.inferred: dict[str, str] = {}
        self.outputs = tuple(map(partial(self._output, shape), names, self._results, outputs))
        first = self.outputs[0].shape
        self._by_rows = any(output.shape != first for output in self.outputs)
        if self._by_rows and any(math.prod(output.shape) for output in self.outputs):
            if not all(output.shape[:1] == first[:1] and math.prod(output.shape) for output in self.outputs):
                raise Rejected("outputs that do not share their first dimension must be checked one at a time")
            self.granules = {axis - len(first): first[axis] for axis in range(1, len(first))}
        # The inputs that a report can show beside an element.
        labels = _labels(function, len(inputs))
        self._shown = [at for at, value in tensors.items() if self._elementwise or value.shape == first]
        self.inputs = tuple(np.broadcast_to(tensors[at], first) for at in self._shown)
        self.input_labels = tuple(labels[at] for at in self._shown)  # type: ignore[misc]

    def _arguments(self, tensors: Mapping[int, Array], shape: Shape | None) -> list[Any]:
        """For a ufunc, empty tensors are enough to learn the results' dtypes."""
        empty = {} if shape is None else {at: np.empty(0, value.dtype) for at, value in tensors.items()}
        return [empty.get(at, value) for at, value in enumerate(self._given)]

    def _output(self, shape: Shape | None, name: str, result: Array, held: Held) -> Output:
        shape = result.shape if shape is None else shape
        own, dtype, origin = parse_dtype(result.dtype), held.dtype, "the output"
        if dtype == "bits":
            dtype, origin = self._dtype_by_size(name, own, held.size, math.prod(shape)), "the output's size"
        elif dtype in ("uint8", "uint16", "int16") and "float" in own and item_size(dtype) == item_size(own):
            dtype = own
        if dtype.startswith("complex") or (is_float4(dtype) and dtype != own):
            raise Rejected(f"{name} must be {own} or another real dtype, not {dtype}")
        if dtype != own or held.dtype == "bits":
            self.inferred[f"dtype of {name}"] = f"{dtype}, from {origin}; the function gives {own}"
        return Output(name, shape, dtype)

    def _dtype_by_size(self, name: str, own: str, size: int, count: int) -> str:
        """The result's own dtype if it fits or else, for a float, the one among the inputs' floats that does."""
        if size in (count * item_size(own), math.ceil(count * DTYPES[own].bits / 8)):
            return own
        inputs = {value.dtype.name for value in self._given if isinstance(value, np.ndarray)}
        fitting = [
            dtype for dtype in inputs if own in FORMATS and dtype in FORMATS and count * item_size(dtype) == size
        ]
        if len(fitting) != 1:
            raise Rejected(
                f"{name} does not record its dtype, and its {size:,} bytes are not {count:,} elements of {own}. "
                "Give it a dtype: for a raw file, in a name such as output_0_float16.bin"
            )
        return fitting[0]

    def read(self, index: Index) -> tuple[Array, ...]:
        return super().read(index) if self._elementwise else tuple(map(take, self._results, self.writes(index)))

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        if self._elementwise:
            pieces = dict(zip(self._shown, operands, strict=True))
            results = _as_results(self._function(*(pieces.get(at, value) for at, value in enumerate(self._given))))
            operands = tuple(map(np.atleast_1d, results))
        return tuple(map(_rounded, operands, self.outputs))

    def writes(self, index: Index) -> tuple[Index, ...]:
        if not self._by_rows:
            return (index,) * len(self.outputs)
        return tuple((index[0], *(slice(0, size) for size in output.shape[1:])) for output in self.outputs)

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        if self.outputs[output].shape == self.outputs[0].shape:
            return at
        return (at[0], *[0 * at[0]] * (len(self.outputs[0].shape) - 1))

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        return super().inputs_at(output, at) if self.outputs[output].shape == self.outputs[0].shape else {}
