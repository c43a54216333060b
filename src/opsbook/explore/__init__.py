"""What-if panels, plots and sample data, for notebooks."""

from typing import TYPE_CHECKING

from .._lazy import attach

if TYPE_CHECKING:
    from .plots import bars, grid, lines
    from .quoting import activations, source, table
    from .widgets import panel

__all__ = ["activations", "bars", "grid", "lines", "panel", "source", "table"]
__getattr__, __dir__ = attach(
    __name__, {"plots": "bars grid lines", "quoting": "activations source table", "widgets": "panel"}
)
