"""An executable specification of five Ascend NPU operators."""

from typing import TYPE_CHECKING

from ._lazy import attach
from .hardware.buffers import Buffer, Finding
from .hardware.chips import chip
from .hardware.plan import Plan
from .text.errors import NotModelled, Rejected, UpstreamWarning

if TYPE_CHECKING:
    from . import budget, cases, explore, numerics, search
    from .dry.launching import DryRun
    from .dumps.checking import assert_matches, check
    from .files.loading import load
    from .files.random_inputs import draw

__version__ = "0.1.0"
__all__ = [
    "Buffer",
    "DryRun",
    "Finding",
    "NotModelled",
    "Plan",
    "Rejected",
    "UpstreamWarning",
    "assert_matches",
    "budget",
    "cases",
    "check",
    "chip",
    "draw",
    "explore",
    "load",
    "numerics",
    "search",
]
_LAZY = {
    "dry.launching": "DryRun",
    "dumps.checking": "assert_matches check",
    "files.random_inputs": "draw",
    "files.loading": "load",
}
__getattr__, __dir__ = attach(
    __name__, _LAZY | {name: name for name in ("budget", "cases", "explore", "numerics", "search")}
)
