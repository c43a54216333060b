"""SwigluQuant: silu(a) * b, quantised to int8 with one scale for each row.

Read the files in this order:

    contract.py     what is refused
    definition.py   the mathematics
    kernel.py       what the device computes
    tiling.py       how the host cuts a call into tiles: `solve`
    rows.py         how rows are shared among cores and tiles, on both chips
    on_910b.py      the 910B's fields, buffers and faults
    on_950.py       the same, for the 950
    edges.py        the conditions of the tiling that a test list should reach

The rest of this file, and tools/, only tell opsbook's tools about the operator.
"""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ..declaration import SIZES, Operator
from .contract import DTYPES, Param
from .edges import EDGES
from .tiling import solve

if TYPE_CHECKING:
    from .definition import reference
    from .tools.call import run
    from .tools.checking import VARIANTS, upstream_accepts

__all__ = ["EDGES", "VARIANTS", "Param", "reference", "run", "solve", "upstream_accepts"]
__getattr__, __dir__ = attach(
    __name__, {"tools.call": "run", "definition": "reference", "tools.checking": "VARIANTS upstream_accepts"}
)

OPERATOR = Operator(
    "swiglu_quant",
    solve,
    "SwigluQuant",
    space={"shape": (SIZES, range(2, 2**15 + 1, 2))},
    inputs=("x",),
    outputs=("y", "scale"),
    example={"shape": "128,4096"},
    choices={"dtype": DTYPES},
    help={
        "quant_type": "0, per token, is the only one",
        "tile": "rows in a tile, instead of the host's",
        "floor": "on the 950, a row's maximum is at least 1e-8",
    },
    edges=EDGES,
    main=("cores",),
)
