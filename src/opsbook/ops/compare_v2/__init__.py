"""CompareV2: the fusion code generator's elementwise comparison of one UB tile."""

from typing import TYPE_CHECKING

from ..._lazy import attach

if TYPE_CHECKING:
    from .call import run
    from .definition import reference
    from .tiling import solve
    from .variants import VARIANTS

__all__ = ["VARIANTS", "reference", "run", "solve"]
__getattr__, __dir__ = attach(
    __name__, {"VARIANTS": "variants", "reference": "definition", "run": "call", "solve": "tiling"}
)
