"""DynamicMxQuant: blocks of FP8 or FP4 elements that share a power-of-two scale."""

from typing import TYPE_CHECKING

from ..._lazy import attach

if TYPE_CHECKING:
    from .call import run
    from .decoder import explain
    from .definition import dequantize, pack, reference, unpack
    from .tiling import solve
    from .variants import VARIANTS

__all__ = ["VARIANTS", "dequantize", "explain", "pack", "reference", "run", "solve", "unpack"]
__getattr__, __dir__ = attach(
    __name__,
    {
        "VARIANTS": "variants",
        "dequantize": "definition",
        "explain": "decoder",
        "pack": "definition",
        "reference": "definition",
        "run": "call",
        "solve": "tiling",
        "unpack": "definition",
    },
)
