"""SeluGrad: the gradient of SELU, from the forward pass's result.

Read the files in this order:

    contract.py     what is refused, and the shape of the result
    definition.py   the mathematics
    kernel.py       what the device computes, before and after ops-nn pull request 8771
    tiling.py       how the host cuts a call into tiles: `solve`
    buffers.py      what a tile takes of the UB, and what the host budgets for it
    edges.py        the conditions of the tiling that a test list should reach

The rest of this file, and tools/, only tell opsbook's tools about the operator.
"""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ...text.display import Blocks, Line
from ..declaration import BROADCASTS, SHAPES, SIZES, Interface, Operator
from .contract import DTYPES, REVISIONS, infer_shape
from .edges import EDGES
from .tiling import solve

if TYPE_CHECKING:
    from .definition import reference
    from .tools.call import run
    from .tools.checking import VARIANTS

__all__ = ["EDGES", "VARIANTS", "infer_shape", "reference", "run", "solve"]
__getattr__, __dir__ = attach(__name__, {"tools.call": "run", "definition": "reference", "tools.checking": "VARIANTS"})

_INFER_SHAPE = Interface(
    "infer_shape",
    infer_shape,
    "SeluGrad shape inference",
    help={
        "shape": "shape of gradients; -1 is an unknown dimension, -2 an unknown rank",
        "outputs_shape": "the same, of outputs",
    },
    example={"shape": "-1,3,4", "outputs_shape": "2,3,4"},
    present=lambda shape: Blocks(Line(str(list(shape)), "Shape of y", "good")),
)
OPERATOR = Operator(
    "selu_grad",
    solve,
    "SeluGrad",
    space={"shape": [*SHAPES, (1,) * 8 + (SIZES,)], "outputs_shape": BROADCASTS},
    inputs=("gradients", "outputs"),
    outputs=("y",),
    example={"shape": "4096,4096"},
    choices={"dtype": DTYPES, "revision": (*REVISIONS, "latest")},
    help={
        "shape": "shape of gradients",
        "outputs_shape": "shape of outputs, if it differs",
        "outputs_dtype": "dtype of outputs, if it differs",
        "y_shape": "shape of y, instead of the inferred one",
        "revision": "around ops-nn pull request 8771",
        "aclnn": "apply aclnnSeluBackward's checks first",
        "tile": "elements in a tile, instead of the host's",
        "saturate": "float16 clamps instead of overflowing",
    },
    edges=EDGES,
    main=("outputs_shape",),
    panels=(_INFER_SHAPE,),
)
