"""Run DynamicMxQuant on a tensor."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...hardware.dtypes import is_float4
from ...hardware.integers import ceil_div, round_up
from ...hardware.plan import Plan
from ...hardware.spelling import Shape, parse_revision
from ...numerics.formats import Array
from ...numerics.pieces import Index
from ..call import Call, Output
from . import fast, kernel
from .contract import REVISIONS, check_call, check_chip, plan_operands, scale_shape
from .tiling import solve


class MxCall(Call):
    operator = "mx_quant"

    def __init__(
        self,
        x: ArrayLike,
        dst: Any,
        *,
        axis: int = -1,
        block_size: int = 32,
        round_mode: str = "rint",
        scale_alg: int = 0,
        dst_type_max: float = 0,
        max_low_bound: float = 0,
        chip: str = "950",
        revision: str = "latest",  # changes the plan, and no value
    ) -> None:
        x = np.asarray(x)
        check_chip(chip)
        shape, dtype, given = check_call(
            x.shape, x.dtype, dst, axis, block_size, round_mode, scale_alg, dst_type_max, max_low_bound
        )
        self.chip, self.dtype, self.given = chip, dtype, given
        self.revision = parse_revision(revision, REVISIONS)
        self.inputs, self.operands = (x,), plan_operands(shape, dtype, given)
        self.outputs = (
            Output("y", shape, given.dst),
            Output("scale", scale_shape(shape, given.axis, given.block_size), "float8_e8m0"),
        )
        # A megabyte of input, counting the zeros that pad a short last block.
        length = shape[given.axis]
        self.piece_size = 2**20 // x.itemsize * length // round_up(length, min(length, given.block_size))
        # Keep whole pairs of blocks, and whole bytes of FP4, in one piece.
        self.granules = {-1: 2 if is_float4(given.dst) else 1, given.axis: 2 * given.block_size}

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        return kernel.quantize(operands[0], self.given)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return fast.quantize(operands[0], self.given)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        return self.given.unchecked()

    def solve(self, cores: int | None) -> Plan:
        shape, attributes = self.outputs[0].shape, asdict(self.given)
        return solve(shape, self.dtype, **attributes, revision=self.revision, chip=self.chip, cores=cores)

    def writes(self, index: Index) -> tuple[Index, ...]:
        pairs, axis, pair = list(index), self.given.axis, 2 * self.given.block_size
        pairs[axis] = slice(index[axis].start // pair, ceil_div(index[axis].stop, pair))
        return index, (*pairs, slice(0, 2))

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        return [view], [view, scale_shape(view, -1, self.given.block_size)]

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        if not output:
            return at
        *start, half = at
        axis = self.given.axis
        # The spare slot of an odd block count belongs to the axis's last element.
        start[axis] = np.minimum((2 * start[axis] + half) * self.given.block_size, self.inputs[0].shape[axis] - 1)
        return start

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        index: list[Any] = list(self.source_of(output, at))
        start = index[self.given.axis] // self.given.block_size * self.given.block_size
        index[self.given.axis] = slice(start, start + self.given.block_size)
        maximum = np.abs(self.inputs[0][tuple(index)].astype(np.float32)).max()
        return ({} if output else {"x": self.inputs[0][at]}) | {"block maximum": maximum}


def run(
    x: ArrayLike,
    dst: Any,
    *,
    axis: int = -1,
    block_size: int = 32,
    round_mode: str = "rint",
    scale_alg: int = 0,
    dst_type_max: float = 0,
    max_low_bound: float = 0,
    chip: str = "950",
    plan: Plan | None = None,
) -> tuple[Array, Array]:
    """``(y, scale)``: uint8 codes, one for each element, and E8M0 codes in upstream's layout.

    The arithmetic is the tail-axis kernel's, on every axis. A block that holds a NaN or an Inf gets scale
    code 255 and elements of +0. A zero keeps its sign.
    """
    y, scale = MxCall(
        x,
        dst,
        axis=axis,
        block_size=block_size,
        round_mode=round_mode,
        scale_alg=scale_alg,
        dst_type_max=dst_type_max,
        max_low_bound=max_low_bound,
        chip=chip,
    ).execute(plan)
    return y, scale
