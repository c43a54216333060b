"""What-if over every shape. Standard library only.

``op`` is an operator's name, or any function that returns a ``Plan`` and raises ``Rejected`` for a refused call.
"""

from .hunting import hunt
from .sweeping import sweep
from .tuning import tune

__all__ = ["hunt", "sweep", "tune"]
