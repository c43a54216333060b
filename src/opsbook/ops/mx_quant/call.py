"""Run DynamicMxQuant on a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...hardware.dtypes import is_float4
from ...hardware.integers import ceil_div, round_up
from ...hardware.plan import Plan
from ...numerics.arrays import as_array
from ...numerics.formats import Array
from ...numerics.pieces import Index
from ...text.spelling import Shape, parse_revision
from ..call import Call, Output
from . import fast, kernel
from .contract import REVISIONS, Attributes, check_call, check_chip, scale_shape


class MxCall(Call):
    operator = "mx_quant"
    planned_for = ("shape", "dtype", "dst", "axis", "block_size")

    def __init__(self, x: ArrayLike, chip: str, revision: str, **call: Any) -> None:
        x = as_array(x)
        check_chip(chip)
        shape, self.dtype, attributes = check_call(x.shape, x.dtype, call)
        self.inputs, self.attributes, self.revision = (x,), attributes, parse_revision(revision, REVISIONS)
        self.arguments = {"shape": shape, "dtype": self.dtype, **vars(attributes), "revision": revision, "chip": chip}
        self.outputs = (
            Output("y", shape, attributes.dst),
            Output("scale", scale_shape(shape, attributes.axis, attributes.block_size), "float8_e8m0"),
        )
        # A megabyte of input, counting the zeros that pad a short last block.
        length = shape[attributes.axis]
        self.piece_size = 2**20 // x.itemsize * length // round_up(length, min(length, attributes.block_size))
        # Keep whole pairs of blocks, and whole bytes of FP4, in one piece.
        self.granules = {-1: 2 if is_float4(attributes.dst) else 1, attributes.axis: 2 * attributes.block_size}

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        return kernel.quantize(operands[0], self.attributes)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return fast.quantize(operands[0], self.attributes)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        return self.attributes.unchecked()

    def writes(self, index: Index) -> tuple[Index, ...]:
        pairs, axis, pair = list(index), self.attributes.axis, 2 * self.attributes.block_size
        pairs[axis] = slice(index[axis].start // pair, ceil_div(index[axis].stop, pair))
        return index, (*pairs, slice(0, 2))

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        return [view], [view, scale_shape(view, -1, self.attributes.block_size)]

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        if not output:
            return at
        *start, half = at
        axis = self.attributes.axis
        # The spare slot of an odd block count belongs to the axis's last element.
        start[axis] = np.minimum((2 * start[axis] + half) * self.attributes.block_size, self.inputs[0].shape[axis] - 1)
        return start

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        index: list[Any] = list(self.source_of(output, at))
        start = index[self.attributes.axis] // self.attributes.block_size * self.attributes.block_size
        index[self.attributes.axis] = slice(start, start + self.attributes.block_size)
        maximum = np.abs(self.inputs[0][tuple(index)].astype(np.float32)).max()
        return ({} if output else {"x": self.inputs[0][at]}) | {"block maximum": maximum}


def run(
    x: ArrayLike,
    dst: Any,
    *,
    axis: int = Attributes.axis,
    block_size: int = Attributes.block_size,
    round_mode: str = Attributes.round_mode,
    scale_alg: int = Attributes.scale_alg,
    dst_type_max: float = Attributes.dst_type_max,
    max_low_bound: float = Attributes.max_low_bound,
    revision: str = "latest",
    chip: str = "950",
    plan: Plan | None = None,
) -> tuple[Array, Array]:
    """``(y, scale)``: uint8 codes, one for each element, and E8M0 codes in upstream's layout.

    The arithmetic is the tail-axis kernel's, on every axis. A block that holds a NaN or an Inf gets scale
    code 255 and elements of +0. A zero keeps its sign.
    """
    y, scale = MxCall(**locals()).execute(plan)
    return y, scale
