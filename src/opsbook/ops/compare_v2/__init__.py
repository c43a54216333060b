"""CompareV2: the fusion code generator's elementwise comparison of one UB tile.

Read the files in this order:

    contract.py     what is refused, and which method takes a call
    definition.py   the mathematics
    kernel.py       what the device computes, method by method
    tiling.py       the plan of one tile: `solve`
    on_950.py       the 950's fields, buffers and faults
    on_910b.py      the same for the 910B, whose routine takes three files more:
      split.py        how it walks a tile
      temp.py         what it asks of the temp buffer, and what it writes there
      defects.py      the values and shapes on which it looks wrong
    edges.py        the conditions of the routines that a test list should reach

The rest of this file, and tools/, only tell opsbook's tools about the operator.
"""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ..declaration import Operator
from .contract import DTYPES, MODES
from .edges import EDGES
from .tiling import solve

if TYPE_CHECKING:
    from .definition import reference
    from .tools.call import run
    from .tools.checking import VARIANTS

__all__ = ["EDGES", "VARIANTS", "reference", "run", "solve"]
__getattr__, __dir__ = attach(__name__, {"tools.call": "run", "definition": "reference", "tools.checking": "VARIANTS"})

OPERATOR = Operator(
    "compare_v2",
    solve,
    "CompareV2",
    space={
        "shape": (range(1, 1025), range(1, 2**15 + 1)),
        "scalar": [False, True],
        "stride": [None, range(8, 4097, 8)],
    },
    inputs=("a", "b"),
    outputs=("dst",),
    scalars=("b",),
    edges=EDGES,
    main=("scalar",),
    example={"shape": "2,128", "mode": "GT"},
    choices={"dtype": DTYPES, "mode": MODES},
    help={
        "shape": "shape of the tile",
        "dtype": "dtype of the operands; the 910B takes float16, float32, int32 and int64",
        "mode": "the comparison",
        "scalar": "b is a scalar",
        "stride": "elements from one row to the next",
        "tmp_size": "bytes of the temp buffer",
    },
)
