"""Remainder (FloorMod): the remainder that takes the divisor's sign, and its dtype promotion."""

from typing import TYPE_CHECKING

from ..._lazy import attach

if TYPE_CHECKING:
    from .call import run
    from .definition import reference
    from .promotion import promote, trace
    from .tiling import solve
    from .variants import VARIANTS

__all__ = ["VARIANTS", "promote", "reference", "run", "solve", "trace"]
__getattr__, __dir__ = attach(
    __name__,
    {
        "VARIANTS": "variants",
        "promote": "promotion",
        "reference": "definition",
        "run": "call",
        "solve": "tiling",
        "trace": "promotion",
    },
)
