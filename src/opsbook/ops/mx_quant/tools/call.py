"""Run DynamicMxQuant on a tensor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....hardware.dtypes import is_float4
from ....hardware.integers import ceil_div
from ....hardware.plan import Plan
from ....numerics.arrays import as_array
from ....numerics.formats import Array, bits
from ....numerics.pieces import Index
from ....text.spelling import Shape, parse_revision
from ...call import Call, Output
from .. import kernel
from ..contract import REVISIONS, Attributes, check_call, check_chip, scale_shape
from ..layout import deinterleave, interleave
from ..other_axes import LEAST_LOST_NAN, departures_of
from ..problem import Problem
from ..tiling import choose_template
from . import fast

_PIECE_ELEMENTS = {2: 3 * 2**18, 4: 2**19}  # what suits the fast twin, by the bytes of an element
_LOST_NAN = (
    "A NaN is lost. Under algorithm 2 with a target of 6 or 7, the optimized kernels round a float32 maximum before "
    "they test it, so a block with a NaN whose bits are 0x7FFF8000 or more gets scale code 0, not 255, and reads "
    "as zeros. This is an open defect of upstream's, seen on a CPU."
)


class MxCall(Call):
    operator = "mx_quant"
    planned_for = ("shape", "dtype", "dst", "axis", "block_size")

    def __init__(self, x: ArrayLike, chip: str, revision: str, **call: Any) -> None:
        x = as_array(x)
        hardware = check_chip(chip)
        shape, self.dtype, attributes = check_call(x.shape, x.dtype, **call)
        self.inputs = (x,)
        self.attributes = attributes
        self.revision = parse_revision(revision, REVISIONS)
        self.arguments = {"shape": shape, "dtype": self.dtype, **vars(attributes), "revision": revision, "chip": chip}
        self.problem = Problem(shape, self.dtype, attributes, self.revision, hardware.ub_size, hardware.cores)
        # Both follow from the whole tensor, and hold for each piece of it.
        self.template = choose_template(self.problem)
        self.departures = departures_of(self.problem, self.template, attributes)
        self.outputs = (
            Output("y", shape, attributes.dst),
            Output("scale", scale_shape(shape, attributes.axis, attributes.block_size), "float8_e8m0"),
        )
        length = self.problem.length
        padded_length = self.problem.blocks * self.problem.block  # the zeros that pad a short block count too
        self.piece_size = _PIECE_ELEMENTS[x.itemsize] * length // padded_length
        # Keep whole pairs of blocks, and whole bytes of FP4, in one piece.
        self.granules = {-1: 2 if is_float4(attributes.dst) else 1, attributes.axis: 2 * attributes.block_size}

    def follow(self, plan: Plan) -> None:
        super().follow(plan)
        self.template = plan.template  # it can differ, at another UB size
        self.departures = departures_of(self.problem, self.template, self.attributes)

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        return kernel.quantize(operands[0], self.attributes, self.departures)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return fast.quantize(operands[0], self.attributes, self.departures)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        may_lose_nan = self.departures.rounds_maximum and not results[1].all()  # it leaves a scale code of 0
        if may_lose_nan and (bits(operands[0]) & 0x7FFFFFFF).max() >= LEAST_LOST_NAN:
            return _LOST_NAN
        return self.attributes.unchecked()

    def writes(self, index: Index) -> tuple[Index, ...]:
        axis, pair_length = self.attributes.axis, 2 * self.attributes.block_size
        pairs = list(index)
        pairs[axis] = slice(index[axis].start // pair_length, ceil_div(index[axis].stop, pair_length))
        return index, (*pairs, slice(0, 2))

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        return [view], [view, scale_shape(view, 1, self.attributes.block_size)]

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        if output == 0:
            return at
        axis, block_size = self.attributes.axis, self.attributes.block_size
        *source, slot = at
        block = 2 * source[axis] + slot
        # The spare slot of an odd block count belongs to the axis's last element.
        source[axis] = np.minimum(block * block_size, self.problem.length - 1)
        return source

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        (x,) = self.inputs
        axis, block_size = self.attributes.axis, self.attributes.block_size
        block: list[Any] = list(self.source_of(output, at))
        start = block[axis] // block_size * block_size
        block[axis] = slice(start, start + block_size)
        maximum = np.abs(x[tuple(block)].astype(np.float32)).max()
        if output == 0:
            return {"x": x[at], "block maximum": maximum}
        return {"block maximum": maximum}


class _BandCall(MxCall):
    """A call as a plan with the view [outer, length, inner] runs it.

    A tile may part a pair of blocks, so the scales stay in plain order, for the caller to interleave.
    """

    def __init__(self, **call: Any) -> None:
        super().__init__(**call)
        problem, y = self.problem, self.outputs[0]
        self.attributes = replace(self.attributes, axis=-2)
        self.granules = {-2: self.attributes.block_size}
        self.outputs = (y, Output("scale", (problem.outer, problem.blocks, problem.inner), "float8_e8m0"))

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        y, scale = super().kernel(*operands)
        blocks = ceil_div(y.shape[1], self.attributes.block_size)
        return y, deinterleave(scale, -2)[:, :blocks, 0]

    def writes(self, index: Index) -> tuple[Index, ...]:
        outer, rows, columns = index
        block = self.attributes.block_size
        return index, (outer, slice(rows.start // block, ceil_div(rows.stop, block)), columns)

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        return [view], [view, self.outputs[1].shape]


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

    The arithmetic is that of the template which the call reaches, at ``revision``. A zero keeps its sign. A block
    that holds a NaN or an Inf gets scale code 255, and on the tail axis elements of +0. Where upstream's kernel
    loses the NaN instead, so does this, with an ``UpstreamWarning``.
    """
    arguments: dict[str, Any] = {
        "x": x,
        "dst": dst,
        "axis": axis,
        "block_size": block_size,
        "round_mode": round_mode,
        "scale_alg": scale_alg,
        "dst_type_max": dst_type_max,
        "max_low_bound": max_low_bound,
        "revision": revision,
        "chip": chip,
    }
    call = MxCall(**arguments)
    if plan is None or len(plan.view) != 3:
        y, scale = call.execute(plan)  # kernel.quantize, piece by piece; on a large tensor, its twin fast.quantize
        return y, scale
    # A plan of any template but the tail axis's: kernel.quantize, tile by tile.
    y, codes = _BandCall(**arguments).execute(plan)
    return y, interleave(codes[:, :, None], call.outputs[1].shape)
