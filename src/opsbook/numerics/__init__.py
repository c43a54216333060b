"""Number formats, casts and error measures."""

from .casts import cast, decode
from .formats import FORMATS
from .measures import ulp_error

__all__ = ["FORMATS", "cast", "decode", "ulp_error"]
