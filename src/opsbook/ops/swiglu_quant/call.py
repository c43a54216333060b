"""Run SwigluQuant on a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...hardware.plan import Plan
from ...numerics.arrays import as_array
from ...numerics.formats import Array
from ...numerics.pieces import Index
from ...text.spelling import Shape
from ..call import Call, Output
from . import fast, kernel
from .contract import check_call
from .on_910b import tile_columns


class SwigluCall(Call):
    operator = "swiglu_quant"
    piece_size = 2**18

    def __init__(self, x: ArrayLike, quant_type: int, chip: str, planned_ub: int = 0) -> None:
        x = as_array(x)
        shape, dtype, found = check_call(x.shape, x.dtype, quant_type, chip)
        self.width = shape[1] // 2
        tile_columns(self.width, max(planned_ub, found.ub_configured))  # a plan for a larger UB allows wider rows
        self.inputs, self.arguments = (x,), {"shape": shape, "dtype": dtype, "chip": chip}
        self.outputs = (Output("y", (shape[0], self.width), "int8"), Output("scale", shape[:1], "float32"))
        self.granules = {-1: self.width}

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        return kernel.quantize(operands[0])

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return fast.quantize(operands[0])

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        y, scale = results
        if not np.isfinite(scale).all():
            return "A row holds a NaN or an Inf, or overflows. Its y is unknown on the device; zeros stand for it."
        if y[scale == 0].any():
            return "A row's maximum is so small that 127 / maximum overflows: its scale is 0 and its y saturates."
        return None

    def reads(self, index: Index) -> tuple[Index, ...]:
        return (index[:1],)

    def writes(self, index: Index) -> tuple[Index, ...]:
        return index, index[:1]

    def views(self, view: Shape) -> tuple[Sequence[Shape], Sequence[Shape]]:
        return [self.inputs[0].shape], [output.shape for output in self.outputs]

    def source_of(self, output: int, at: Sequence[Any]) -> Sequence[Any]:
        return (at[0], 0 * at[0]) if output else at

    def inputs_at(self, output: int, at: Shape) -> dict[str, Any]:
        (row,) = self.read((slice(at[0], at[0] + 1),))
        if output:
            return {"max |silu(a) * b|": np.abs(kernel.swiglu(row)).max()}
        return {"a": row[0, at[1]], "b": row[0, self.width + at[1]]}


def run(x: ArrayLike, *, quant_type: int = 0, chip: str = "910B", plan: Plan | None = None) -> tuple[Array, Array]:
    """``(y, scale)``: int8 [N, H] and float32 [N], such that ``y * scale`` is about ``silu(a) * b``.

    ``a`` is the left half of a row and ``b`` the right. A row of zeros gives zeros and a scale of 0. A row
    with a NaN or an Inf, or with a maximum below about 3.7e-37, gives an ``UpstreamWarning``.
    """
    y, scale = SwigluCall(x, quant_type, chip, plan.ub_size if plan else 0).execute(plan)
    return y, scale
