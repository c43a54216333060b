"""Where the other templates' kernels choose another scale than the tail-axis kernel."""

from dataclasses import dataclass

import numpy as np

from ...numerics.formats import Array, bits
from . import kernel
from .contract import Attributes
from .generic import WIDE, generic_key
from .problem import Problem

LEAST_LOST_NAN = 0x7FFF8000


def rounded_to_bfloat16(maximum: Array) -> Array:
    """To nearest even, with integers, before any test for NaN. From 0x7FFF8000 up, the carry leaves a zero."""
    word = bits(maximum)
    rounded = word + 0x7FFF + ((word >> 16) & 1)
    return (rounded & 0x7FFF0000).view(np.float32)


@dataclass(frozen=True)
class Departures:
    """A kernel's scale step. With no field set, it is the tail-axis kernel's."""

    bounds_zeros: bool = False  # max_low_bound lifts a block of zeros too
    rounds_maximum: bool = False  # where the tail-axis kernel truncates it
    exact_maximum: bool = False  # where the tail-axis kernel rounds it
    low_exponent: bool = False  # an exponent field of 2 always gives code 0, and never rounds up to 1
    nan_multiplier: bool = False  # a NaN whose payload rounds up leaves 2^-127 as the multiplier

    def __call__(self, maximum: Array, dtype: str, attributes: Attributes) -> tuple[Array, Array]:
        if self.bounds_zeros:
            maximum = np.maximum(maximum, np.float32(attributes.max_low_bound))
        if self.rounds_maximum:
            maximum = rounded_to_bfloat16(maximum)
        codes = kernel.scale_codes(maximum, dtype, attributes)
        if not (self.exact_maximum or self.low_exponent or self.nan_multiplier):
            return codes, codes
        exponent, fraction = kernel.exponent_and_fraction(maximum)
        rounds_up, nan_or_inf = fraction > (attributes.target_fraction << 16), exponent == 255
        if self.exact_maximum:
            codes = np.where(nan_or_inf, codes, np.maximum(exponent - 2 + rounds_up, 0).astype(np.uint8))
        if self.low_exponent:
            codes = np.where(exponent == 2, np.uint8(0), codes)
        if self.nan_multiplier:
            return codes, np.where(nan_or_inf & rounds_up, np.uint8(254), codes)
        return codes, codes


def departures_of(problem: Problem, template: str, attributes: Attributes) -> Departures:
    dtype, optimized = problem.dtype, template.startswith("optimized")
    if attributes.scale_rule == 1:  # db019c899, which is part of queue_fix, stopped that
        return Departures(bounds_zeros=optimized and problem.revision != "queue_fix")
    if attributes.scale_rule != 2 or template == "tail_axis":
        return Departures()
    # The wide generic kernel has other code for the columns that fill no step.
    short_step = template == "generic" and generic_key(problem) == WIDE and problem.inner < 128
    return Departures(
        rounds_maximum=optimized and dtype == "float32",
        exact_maximum=not optimized and dtype == "float16",
        low_exponent=short_step and dtype == "bfloat16",
        # What the device makes of a float16 NaN's payload is unknown.
        nan_multiplier=not short_step and dtype != "float16",
    )
