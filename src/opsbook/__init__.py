"""An executable specification of five Ascend NPU operators."""

from typing import TYPE_CHECKING

from ._lazy import attach
from .hardware.buffers import Buffer, Finding
from .hardware.errors import NotModelled, Rejected, UpstreamWarning
from .hardware.plan import Plan

if TYPE_CHECKING:
    from . import budget, explore, numerics
    from .dumps.judge import check
    from .dumps.loading import load

__version__ = "0.1.0"
__all__ = [
    "Buffer",
    "Finding",
    "NotModelled",
    "Plan",
    "Rejected",
    "UpstreamWarning",
    "budget",
    "check",
    "explore",
    "load",
    "numerics",
]
__getattr__, __dir__ = attach(
    __name__,
    {
        "budget": "budget",
        "check": "dumps.judge",
        "explore": "explore",
        "load": "dumps.loading",
        "numerics": "numerics",
    },
)
