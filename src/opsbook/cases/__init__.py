"""Upstream's case lists: read them, see what they reach, and write the cases that they lack."""

from .case import Case
from .filling import fill
from .reading import read
from .reviewing import review
from .writing import write

__all__ = ["Case", "fill", "read", "review", "write"]
