"""One checked call of an operator, and how `run` computes it.

`run` is the operator's plain kernel, from its `kernel.py`, applied to one piece of the tensors at a time. On a large
tensor a faster twin with the same bits takes over. `Call.computed` makes that choice, and nothing else does.
"""

import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..hardware.chips import parse_chip
from ..hardware.plan import Plan
from ..hardware.schedules import ravel, unravel
from ..numerics.formats import Array, numpy_dtype
from ..numerics.pieces import PIECE_ELEMENTS, Index, all_in_parallel, extent_of, pieces
from ..text.errors import Rejected, UpstreamWarning
from ..text.spelling import Shape

# What an output holds where no tile wrote. Zeros could pass for results.
STALE_BYTE = 0xCD
# Up to this many elements the plain kernel runs: so few would not repay building a fast twin's tables.
MOST_PLAIN_ELEMENTS = 2**14


class Output(NamedTuple):
    name: str
    shape: Shape
    dtype: str

    @property
    def storage(self) -> np.dtype[Any]:
        """The array type that holds it: codes for the formats of a byte or less."""
        return np.dtype(np.uint8) if self.dtype.startswith(("float8", "float4")) else numpy_dtype(self.dtype)


def take(array: Array, index: Index) -> Array:
    """A piece of an array: contiguous, aligned, in this machine's byte order and of rank 1 at least."""
    piece = np.atleast_1d(array)[index]
    if piece.flags.c_contiguous and piece.flags.aligned and piece.dtype.isnative:
        return piece
    native = piece.dtype if piece.dtype.isnative else piece.dtype.newbyteorder()
    return piece.astype(native, order="C")


def put(array: Array, index: Index, piece: Array) -> None:
    """The inverse of `take`."""
    np.atleast_1d(array)[index] = piece


def _take_from_view(array: Array, view: Shape, index: Index) -> Array:
    if array.shape == view or array.flags.c_contiguous:
        return take(array.reshape(view), index)
    # Reshaping a strided or broadcast array would copy all of it.
    flat = ravel(np.ix_(*(np.arange(part.start, part.stop) for part in index)), view)
    return take(array[unravel(flat, array.shape)], ())  # NumPy 2.4.6 unravels a long (N, 1) index wrongly


class Call:
    """A subclass checks its operands in `__init__`, and gives `kernel`. The defaults suit an elementwise operator.

    An index is a tuple of slices into the first output.
    """

    operator: ClassVar[str]
    planned_for: ClassVar[tuple[str, ...]] = ("shape", "dtype")  # the arguments on which a plan's tiles depend
    input_labels: ClassVar[tuple[str, ...]]  # for a report
    piece_size: int = PIECE_ELEMENTS  # what suits the fast twin

    inputs: tuple[Array, ...]
    outputs: tuple[Output, ...]
    arguments: Mapping[str, Any]  # for the operator's `solve`, spelled as `Plan.arguments` has them
    granules: Mapping[int, int] = {}  # see `pieces`
    inferred: Mapping[str, str] = {}  # for a report: dtypes that follow from the operands, and how

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        """One piece of each output, by the plain kernel."""
        raise NotImplementedError

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        """The twin: the same bits as `kernel`, sooner. Where an operator has one, tests hold the two equal."""
        return self.kernel(*operands)

    def computed(self, *operands: Array) -> tuple[Array, ...]:
        """One piece of each output: by the plain kernel or, if the whole tensor is large, by its twin."""
        if math.prod(self.outputs[0].shape) <= MOST_PLAIN_ELEMENTS:
            return self.kernel(*operands)
        return self.fast(*operands)

    def golden(self, *operands: Array) -> tuple[Array, ...]:
        """What a device's output is judged against."""
        return self.computed(*operands)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        """Why this piece's result is a known defect, or unknown on the device."""
        return None

    def reads(self, index: Index) -> tuple[Index, ...]:
        """The piece of each input that the piece at `index` is computed from."""
        return (index,) * len(self.inputs)

    def writes(self, index: Index) -> tuple[Index, ...]:
        """The piece of each output that is computed together with the piece at `index`."""
        return (index,)

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        """The shapes of the inputs and of the outputs, when the first output is seen as `view`."""
        return [view] * len(self.inputs), [view]

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        """Coordinates in the first output of the first element that belongs to `at` in another."""
        return at

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        """The input values behind one element of an output, by name."""
        return {label: values[at] for label, values in zip(self.input_labels, self.inputs, strict=True)}

    def pieces(self, size: int = PIECE_ELEMENTS) -> Iterator[Index]:
        return pieces(self.outputs[0].shape, self.granules, size=size)

    def read(self, index: Index) -> tuple[Array, ...]:
        return tuple(map(take, self.inputs, self.reads(index)))

    def write(self, arrays: Sequence[Array], index: Index, results: Sequence[Array]) -> None:
        for array, place, result in zip(arrays, self.writes(index), results, strict=True):
            put(array, place, result)

    def allocate(self) -> tuple[Array, ...]:
        return tuple(np.empty(output.shape, output.storage) for output in self.outputs)

    def execute(self, plan: Plan | None) -> tuple[Array, ...]:
        """Compute every output. With a plan, the plain kernel walks its tiles, whatever the size."""
        if plan is not None:
            self.follow(plan)
        arrays = self.allocate()
        concerns = self._whole(arrays) if plan is None else self._tiled(arrays, plan)
        for concern in dict.fromkeys(filter(None, concerns)):
            warnings.warn(concern, UpstreamWarning, stacklevel=3)
        return arrays

    def follow(self, plan: Plan) -> None:
        """Refuse a plan for another call. A subclass also takes from it whatever changes the results."""
        if plan.operator != self.operator:
            raise Rejected(f"this plan is for {plan.operator}, not for {self.operator}")
        for name in self.planned_for:
            planned, actual = plan.arguments.get(name, "none"), self.arguments.get(name, "none")
            if name == "chip" and parse_chip(planned).arch == parse_chip(actual).arch:
                continue  # one architecture, one kernel
            if planned != actual:
                planned, actual = ("left out" if value is None else value for value in (planned, actual))
                raise Rejected(f"this plan is for {name} {planned}, but the call has {actual}")

    def _whole(self, arrays: Sequence[Array]) -> Iterable[str | None]:
        def work(index: Index) -> str | None:
            operands = self.read(index)
            results = self.computed(*operands)
            self.write(arrays, index, results)
            return self.concern(operands, results)

        return all_in_parallel(work, self.pieces(self.piece_size))

    def _tiled(self, arrays: Sequence[Array], plan: Plan) -> Iterator[str | None]:
        input_views, output_views = self.views(plan.view)
        for array in arrays:
            array.reshape(-1).view(np.uint8).fill(STALE_BYTE)
        arrays = [array.reshape(view) for array, view in zip(arrays, output_views, strict=True)]
        for tile in plan.tiles():
            origin = tuple(part.start for part in tile.index)
            for index in pieces(extent_of(tile.index), self.granules, origin=origin):
                operands = tuple(map(_take_from_view, self.inputs, input_views, self.reads(index)))
                with np.errstate(all="ignore"):
                    results = self.kernel(*operands)
                    concern = self.concern(operands, results)
                self.write(arrays, index, results)
                yield concern
