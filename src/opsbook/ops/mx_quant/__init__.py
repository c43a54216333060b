"""DynamicMxQuant: blocks of FP8 or FP4 elements that share a power-of-two scale.

Read the files in this order.

What the operator computes:

1. contract.py: its attributes, and the calls that it refuses.
2. definition.py: what its outputs mean. layout.py says how blocks and scales are arranged.
3. kernel.py: the arithmetic, step by step.

How the work is shared out:

4. tiling.py: `solve`, which picks one of four templates. A template is one way to tile, with a kernel of its own.
   problem.py has what a template is given, and gives back.
5. The templates, each from its host's fields to its kernel's buffers: tail_axis.py, for the last axis, which most
   calls reach; optimized.py, which has two; and generic.py with generic_buffers.py.
6. other_axes.py: the few ways in which those other kernels' arithmetic departs from kernel.py.
7. edges.py: the conditions that tests should reach.

Nothing else is needed to know the operator. fields.py prints a tiling as upstream's tests do, and patch.py lets a
reviewer change one. tools/, decoder.py and the rest of this file serve opsbook's tools.
"""

from typing import TYPE_CHECKING

from ..._lazy import attach
from ...text.display import Blocks, Line
from ..declaration import Interface, Operator
from .contract import DTYPES, FORMATS, REVISIONS, ROUND_MODES
from .decoder import explain, explain_or_compare
from .edges import EDGES
from .tiling import solve

if TYPE_CHECKING:
    from .definition import dequantize, pack, reference, unpack
    from .tools.call import run
    from .tools.checking import VARIANTS

__all__ = ["EDGES", "VARIANTS", "dequantize", "explain", "pack", "reference", "run", "solve", "unpack"]
__getattr__, __dir__ = attach(
    __name__, {"tools.call": "run", "definition": "dequantize pack reference unpack", "tools.checking": "VARIANTS"}
)

_FIRST_LOOK = Interface(
    "first_look",
    solve,
    "Does a DynamicMxQuant tile fit?",
    only=("shape", "dtype", "dst", "scale_alg", "revision"),
    present=lambda plan: Blocks(Line(plan._title(), plan.operator), *plan._memory()._blocks()),
)
_EXPLAIN = Interface(
    "explain",
    explain_or_compare,
    "Tiling string decoder",
    example={"text": "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 1528 0 0 0"},
    kinds={"text": "long", "second_text": "long"},
    help={"text": "a unit test's string, or a log line", "second_text": "another, to see what changed"},
)
OPERATOR = Operator(
    "mx_quant",
    solve,
    "DynamicMxQuant",
    space={"axis": [-1, -1, -1, 0, -2], "block_size": [32, 32, range(32, 1025, 32)], "dst_type_max": [0, 7, 8, 12]},
    inputs=("x",),
    outputs=("y", "scale"),
    example={"shape": "4096,3584", "dtype": "bfloat16", "dst": "float8_e4m3fn"},
    choices={"dtype": DTYPES, "dst": FORMATS, "round_mode": [*ROUND_MODES], "scale_alg": (0, 1, 2)}
    | {"revision": (*REVISIONS, "latest")},
    help={
        "dst": "format of the elements",
        "axis": "the axis that blocks run along",
        "block_size": "elements that share a scale",
        "round_mode": "rounding of the elements",
        "scale_alg": "scale algorithm",
        "dst_type_max": "algorithm 2's target, from 6 to 12; 0 means 6",
        "max_low_bound": "algorithm 1's floor under a block's maximum",
        "revision": "around ops-nn pull request 6938",
        "tile": "try a patch: what the UB is taken to hold, in the plan's unit",
        "split": "try a patch, on the tail axis: cores down and across, such as 3,20",
        "reserve": "try a patch: bytes that the host keeps back",
        "max_blocks": "try a patch: maxUbBlockNum",
        "buffer_sizes": "try a patch: bytes by buffer, such as mxScaleQueue_=1280",
    },
    edges=EDGES,
    main=("scale_alg", "axis"),
    panels=(_FIRST_LOOK, _EXPLAIN),
)
