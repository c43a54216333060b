"""SwigluQuant: silu(a) * b, quantised to int8 with one scale for each row."""

from typing import TYPE_CHECKING

from ..._lazy import attach

if TYPE_CHECKING:
    from .call import run
    from .checking import upstream_accepts
    from .definition import reference
    from .tiling import Param, solve
    from .variants import VARIANTS

__all__ = ["VARIANTS", "Param", "reference", "run", "solve", "upstream_accepts"]
__getattr__, __dir__ = attach(
    __name__,
    {
        "Param": "tiling",
        "VARIANTS": "variants",
        "reference": "definition",
        "run": "call",
        "solve": "tiling",
        "upstream_accepts": "checking",
    },
)
