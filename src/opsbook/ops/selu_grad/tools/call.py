"""Run SeluGrad on tensors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ....hardware.plan import Plan
from ....numerics.arrays import as_array
from ....numerics.formats import Array
from ....text.spelling import parse_revision
from ...call import Call, Output
from .. import kernel
from ..contract import REVISIONS, check_chip, check_dtypes, infer_shape
from . import fast

FLOAT16_WHOLE_NUMBERS = 2048


class SeluCall(Call):
    operator = "selu_grad"
    planned_for = ("shape", "dtype", "outputs_shape", "y_shape")
    input_labels = ("gradient", "output")

    def __init__(self, gradients: ArrayLike, outputs: ArrayLike, revision: str, saturate: bool, chip: str) -> None:
        g, o = as_array(gradients), as_array(outputs)
        check_chip(chip)
        self.revision, self.saturate = parse_revision(revision, REVISIONS), bool(saturate)
        self.dtype = check_dtypes(g.dtype, o.dtype)
        shape = infer_shape(g.shape, o.shape, revision=self.revision)
        self.inputs = (np.broadcast_to(g, shape), np.broadcast_to(o, shape))
        self.arguments = {
            "shape": g.shape,
            "dtype": self.dtype,
            "revision": self.revision,
            "chip": chip,
            "outputs_shape": None if o.shape == g.shape else o.shape,
            "y_shape": None,
        }
        self.piece_size = 2**19 if self.dtype == "float32" else 2**18  # float32 needs no temporary but a mask
        self.outputs = (Output("y", shape, self.dtype),)

    def kernel(self, *operands: Array) -> tuple[Array, ...]:
        route = kernel.route_of(self.dtype, self.revision)
        return (kernel.selu_grad(operands[0], operands[1], route, self.saturate),)

    def fast(self, *operands: Array) -> tuple[Array, ...]:
        return (fast.selu_grad(operands[0], operands[1], self.dtype, self.revision, self.saturate),)

    def concern(self, operands: Sequence[Array], results: Sequence[Array]) -> str | None:
        if self.revision == "before" and self.dtype == "int32":
            g, o = operands
            used = (g, np.minimum(o, 0), *results)  # of a positive output, only the sign is used
            largest = max(max(-int(values.min()), int(values.max())) for values in used)
            if largest > FLOAT16_WHOLE_NUMBERS:
                return "Before the fix, int32 passes through float16: it loses bits above 2048, and overflows at 65504."
        return None


def run(
    gradients: ArrayLike,
    outputs: ArrayLike,
    *,
    revision: str = "latest",
    saturate: bool = False,
    chip: str = "950",
    plan: Plan | None = None,
) -> Array:
    """``y``, in the inputs' dtype. ``outputs`` is the forward pass's result, not its input.

    At +0 and -0, ``before`` takes the exponential branch and ``after`` the linear one; at NaN both take the
    linear one. With ``saturate``, float16 clamps to 65504 and turns NaN into 0. That is the documented
    default of the device's control bit, but its setting at a real launch is unknown.
    """
    call = SeluCall(gradients, outputs, revision, saturate, chip)
    (y,) = call.execute(plan)  # kernel.selu_grad, piece by piece; on a large tensor, its twin fast.selu_grad
    return y
