"""The public path of what `explain` returns. It is no part of the specification."""

from .tools.explaining import Comparison, Explanation, explain, explain_or_compare

__all__ = ["Comparison", "Explanation", "explain", "explain_or_compare"]
