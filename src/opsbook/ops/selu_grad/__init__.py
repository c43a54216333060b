"""SeluGrad: the gradient of SELU, from the forward pass's result."""

from typing import TYPE_CHECKING

from ..._lazy import attach

if TYPE_CHECKING:
    from .call import run
    from .definition import reference
    from .shapes import infer_shape
    from .tiling import solve
    from .variants import VARIANTS

__all__ = ["VARIANTS", "infer_shape", "reference", "run", "solve"]
__getattr__, __dir__ = attach(
    __name__,
    {
        "VARIANTS": "variants",
        "infer_shape": "shapes",
        "reference": "definition",
        "run": "call",
        "solve": "tiling",
    },
)
