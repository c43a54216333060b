"""What-if over every shape. Standard library only.

``op`` is an operator's name, or any function that returns a ``Plan`` and raises ``Rejected`` for a refused call.
"""

from typing import TYPE_CHECKING

from .._lazy import attach

if TYPE_CHECKING:
    from .hunting import hunt
    from .sweeping import sweep
    from .tuning import tune

__all__ = ["hunt", "sweep", "tune"]
# `opsbook tile` needs only a verdict from here, and should not wait for the rest.
__getattr__, __dir__ = attach(__name__, {"hunting": "hunt", "sweeping": "sweep", "tuning": "tune"})
