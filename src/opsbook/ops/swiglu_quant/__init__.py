"""SwigluQuant: silu(a) * b, quantised to int8 with one scale for each row."""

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
