"""What-if panels, plots and sample data, for notebooks."""

from typing import TYPE_CHECKING

from .._lazy import attach

if TYPE_CHECKING:
    from .answers import fold_answer
    from .plots import bars, grid, lines
    from .quoting import activations, source, table
    from .widgets import panel

__all__ = ["activations", "bars", "fold_answer", "grid", "lines", "panel", "source", "table"]
__getattr__, __dir__ = attach(
    __name__,
    {"answers": "fold_answer", "plots": "bars grid lines", "quoting": "activations source table", "widgets": "panel"},
)
