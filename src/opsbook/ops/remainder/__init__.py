"""Remainder (FloorMod): the remainder that takes the divisor's sign, and its dtype promotion."""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ..declaration import BROADCASTS, Interface, Operator
from . import dtype_rules
from .contract import FORMS, REVISIONS, promote, trace, trace_on_chips
from .edges import EDGES
from .tiling import DTYPES, solve

if TYPE_CHECKING:
    from .definition import reference
    from .tools.call import run
    from .tools.checking import VARIANTS

__all__ = ["EDGES", "VARIANTS", "promote", "reference", "run", "solve", "trace"]
__getattr__, __dir__ = attach(__name__, {"tools.call": "run", "definition": "reference", "tools.checking": "VARIANTS"})

PROMOTE = Interface(
    "promote",
    trace_on_chips,
    "Remainder promotion",
    example={"self_dtype": "float64", "other_dtype": "int32"},
    choices={"form": FORMS} | dict.fromkeys(("self_dtype", "other_dtype", "out_dtype"), dtype_rules.DTYPES),
    kinds={"chip": "list"},
    help={
        "form": "which operands are tensors",
        "self_dtype": "dtype of the dividend",
        "other_dtype": "dtype of the divisor",
        "chip": "one chip, or several with commas between",
        "self_shape": "shape of the dividend (default 4)",
        "out_shape": "shape of the result",
    },
)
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
