"""CompareV2: the fusion code generator's elementwise comparison of one UB tile."""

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
