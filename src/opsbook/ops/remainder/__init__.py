"""Remainder (FloorMod): the remainder that takes the divisor's sign, and its dtype promotion.

Read the files in this order:

    contract.py     what the API refuses, and the dtype in which it computes
    dtype_rules.py  CANN's rules of promotion and casting, which the contract applies
    definition.py   the mathematics
    kernel.py       what the device computes
    tiling.py       how the host cuts a call into tiles: `solve`
    buffers.py      what a tile takes of the UB, and what the host budgets for it
    edges.py        the conditions of the tiling that a test list should reach

traces.py adds no rule: it follows a reader's call through the contract, and shows the way that it went.
The rest of this file, and tools/, only tell opsbook's tools about the operator.
"""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ..declaration import BROADCASTS, Operator
from .contract import REVISIONS
from .edges import EDGES
from .tiling import DTYPES, solve
from .tools.promotion_panel import PROMOTE as PROMOTE
from .traces import promote, trace

if TYPE_CHECKING:
    from .definition import reference
    from .tools.call import run
    from .tools.checking import VARIANTS

__all__ = ["EDGES", "VARIANTS", "promote", "reference", "run", "solve", "trace"]
__getattr__, __dir__ = attach(__name__, {"tools.call": "run", "definition": "reference", "tools.checking": "VARIANTS"})

OPERATOR = Operator(
    "remainder",
    solve,
    "Remainder",
    space={"other_shape": BROADCASTS},
    inputs=("x", "y"),
    outputs=("out",),
    scalars=("x", "y"),
    edges=EDGES,
    main=("other_shape",),
    example={"shape": "200,8192"},
    choices={"dtype": DTYPES, "revision": (*REVISIONS, "latest")},
    help={
        "shape": "shape of the dividend",
        "dtype": "the compute dtype",
        "other_shape": "shape of the divisor, if it differs",
        "tile": "elements that a buffer holds, instead of the host's choice",
        "out_dtype": "dtype of the result (default: the promoted one)",
        "revision": "around ops-math pull request 5519",
    },
    panels=(PROMOTE,),
)
