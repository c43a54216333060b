"""What-if panels, plots and sample data, for notebooks."""

from typing import TYPE_CHECKING

from .._lazy import attach

if TYPE_CHECKING:
    from .plots import bars, grid, lines
    from .quoting import source, table
    from .samples import activations
    from .widgets import panel

__all__ = ["activations", "bars", "grid", "lines", "panel", "source", "table"]
__getattr__, __dir__ = attach(
    __name__,
    {
        "activations": "samples",
        "bars": "plots",
        "grid": "plots",
        "lines": "plots",
        "panel": "widgets",
        "source": "quoting",
        "table": "quoting",
    },
)
