"""The 910B kernel's answers, quickly: every method but two gives the true one."""

import numpy as np

from ....numerics.formats import Array
from ..definition import RELATIONS, reference

_STEPS = {"GT": 0, "GE": 1, "LT": 0, "LE": -1}


def compare(a: Array, b: Array, mode: str) -> Array:
    if a.dtype == np.int32 and mode in _STEPS:
        difference = a - b
        if _STEPS[mode]:
            difference += _STEPS[mode]
        return RELATIONS[f"{mode[0]}T"](difference, 0).view(np.uint8)
    return reference(a, b, "GE" if a.dtype == np.int64 and mode == "LE" else mode)
