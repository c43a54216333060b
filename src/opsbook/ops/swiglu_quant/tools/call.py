"""Run SwigluQuant on a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....hardware.chips import REGBASE
from ....hardware.plan import Plan
from ....numerics.arrays import as_array
from ....numerics.formats import Array
from ....numerics.pieces import Index
from ....text.errors import OutsideTheModel
from ....text.spelling import Shape
from ...call import Call, Output
from .. import kernel, on_910b
from ..contract import check_call
from . import fast


class SwigluCall(Call):
    operator = "swiglu_quant"
    planned_for = ("shape", "dtype", "chip")
    piece_size = 2**18

    def __init__(self, x: ArrayLike, quant_type: int, floor: bool, chip: str, plan: Plan | None = None) -> None:
        x = as_array(x)
        shape, dtype, found = check_call(x.shape, x.dtype, quant_type, chip)
        self.on_950 = found.arch == REGBASE
        self.width = shape[1] // 2
        # A plan for another UB size can take a wider row or, on the 950, cut a row short.
        ub_size, self.columns = found.ub_configured, self.width
        if plan is not None and plan.operator == self.operator:
            ub_size, self.columns = max(ub_size, plan.ub_size), plan.fields["basicColLen"]
        if not self.on_950:
            on_910b.tile_columns(self.width, ub_size)  # refuses a row that is too wide
        if floor and not self.on_950:
            raise OutsideTheModel(f"only the 950 has a kernel with a floor, not the {found.name}")
        self.divide: kernel.Divide = kernel.divide_on_950 if self.on_950 else np.divide
        self.floor = kernel.FLOOR if floor else 0
        self.inputs, self.arguments = (x,), {"shape": shape, "dtype": dtype, "chip": chip}
        self.outputs = (Output("y", (shape[0], self.width), "int8"), Output("scale", shape[:1], "float32"))
        self.granules = {-1: self.width}

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        (x,) = operands
        if self.columns < self.width:
            x = np.hstack([half[:, : self.columns] for half in np.hsplit(x, 2)])
        return kernel.quantize(x, self.divide, self.floor)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return fast.quantize(operands[0], self.divide, self.floor)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        y, scale = results
        if self.columns < self.width:
            return f"This plan cuts each row to {self.columns:,} columns. The rest of y is never written."
        if not np.isfinite(scale).all():
            return "A row holds a NaN or an Inf, or overflows: its scale is NaN or Inf, and its y is all 0."
        if y[scale == 0].any():
            return "A row's maximum is so small that its scale is 0. Its y is not, and may saturate."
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
            return {"max |silu(a) * b|": np.abs(kernel.swiglu(row, self.divide)).max()}
        return {"a": row[0, at[1]], "b": row[0, self.width + at[1]]}


def run(
    x: ArrayLike, *, quant_type: int = 0, floor: bool = False, chip: str = "910B", plan: Plan | None = None
) -> tuple[Array, Array]:
    """``(y, scale)``: int8 [N, H] and float32 [N], such that ``y * scale`` is about ``silu(a) * b``.

    ``a`` is the left half of a row and ``b`` the right. A row of zeros gives zeros and a scale of 0. A row
    with a NaN or an Inf, or whose scale underflows to 0, gives an ``UpstreamWarning``.

    On the 950, division takes subnormals for zero. With ``floor``, a row's maximum is at least 1e-8, as in
    ops-nn's ``arch35`` kernel; which kernel ships there is unknown. A ``plan`` must be for the same ``chip``.
    """
    call = SwigluCall(x, quant_type, floor, chip, plan)
    y, scale = call.execute(plan)  # kernel.quantize, piece by piece; on a large tensor, its twin fast.quantize
    return y, scale
