"""Run CompareV2 on a tile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ....hardware.chips import REGBASE
from ....hardware.plan import Plan
from ....numerics.arrays import as_array, is_torch
from ....numerics.formats import Array
from ....text.errors import Rejected
from ...call import Call, Output
from .. import kernel
from ..contract import check_call, method_of
from ..defects import value_defect
from ..definition import reference, second_operand

_SCALARS = (np.generic, int, float)
_WARNINGS = {
    "V1": "V1: int32 is ordered by subtraction, which wraps here, so some answers are wrong.",
    "V2": "V2: int64 LE computes GE.",
}


class CompareCall(Call):
    operator = "compare_v2"
    planned_for = ("shape", "dtype", "chip")
    input_labels = ("a", "b")
    piece_size = 2**18

    def __init__(self, a: ArrayLike, b: Any, mode: str, chip: str) -> None:
        if isinstance(a, _SCALARS):
            raise Rejected("only b can be a scalar: pass a as an array")
        a = as_array(a)
        self.dtype, self.mode, self.chip = check_call(a.dtype, mode, chip)
        self.scalar = isinstance(b, _SCALARS) or (is_torch(b) and b.ndim == 0)  # torch has no other typed scalar
        b = second_operand(b, a.dtype)
        if b.dtype.name != self.dtype:
            raise Rejected(f"b must have a's dtype, {self.dtype}, not {b.dtype.name}")
        if not self.scalar and b.shape != a.shape:
            raise Rejected(f"b must be a scalar or have a's shape, {list(a.shape)}, not {list(b.shape)}")
        self.defect = None if self.chip.arch == REGBASE else value_defect(self.dtype, self.mode)
        self.inputs = (a, np.broadcast_to(b, a.shape))
        self.arguments = {"shape": a.shape, "dtype": self.dtype, "mode": self.mode, "scalar": self.scalar, "chip": chip}
        self.outputs = (Output("dst", a.shape, "uint8"),)

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        compare = kernel.register if self.chip.arch == REGBASE else kernel.compare
        return (compare(operands[0], operands[1], self.mode),)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return self.kernel(*operands) if self.defect else self.golden(*operands)

    def golden(self, *operands: Array) -> tuple[Array, ...]:
        return (reference(operands[0], operands[1], self.mode),)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        if self.defect and not np.array_equal(results[0], self.golden(*operands)[0]):
            return _WARNINGS[self.defect]
        return None


def run(a: ArrayLike, b: Any, mode: str, *, chip: str = "910B", plan: Plan | None = None) -> Array:
    """One uint8, 0 or 1, for each element, by upstream's method.

    ``mode`` is EQ, NE, GT, GE, LT or LE. ``b`` has ``a``'s shape and dtype, or is a scalar of that dtype.
    The 910B's two defects that depend on values are reproduced, with an ``UpstreamWarning``: int32 ordering
    wraps, and int64 LE computes GE. Those that depend on the shape are not; ``solve`` reports them. The 950
    gives the true answer. A ``plan`` must be for a chip that has the same routine as ``chip``.
    """
    call = CompareCall(a, b, mode, chip)
    if call.chip.arch != REGBASE:
        method_of(call.dtype, call.mode)
    (dst,) = call.execute(plan)  # the kernel, piece by piece; on a large tensor, NumPy wherever the kernel is exact
    return dst
