"""CANN's three precision standards and TTK's rule, as tallies that can be added up piece by piece."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .formats import FORMATS, Array, spacing
from .measures import distance


class Thresholds(NamedTuple):
    mere: float  # the mean relative error. The largest one, MARE, may be ten times that
    rtol: float
    atol: float
    hard_limit: float


THRESHOLDS = {
    "float16": Thresholds(2**-10, 2**-9, 2**-9, 0.1),
    "bfloat16": Thresholds(2**-7, 2**-6, 2**-6, 1.0),
    "float32": Thresholds(2**-13, 2**-10, 2**-16, 0.01),
    "float8_e4m3fn": Thresholds(2**-3, 2**-2, 2**-4, 1.0),
    "float8_e5m2": Thresholds(2**-2, 2**-1, 2**-3, 0.1),
}
STANDARDS = {
    "double_thousandth": "at most 0.1% off by over 0.1% (float32: 0.01%)",
    "mere_mare": "mean and max relative error",
    "mixed_tolerance": "atol, rtol and a hard limit",
}


def _thousandth(dtype: str) -> float:
    return 1e-4 if dtype == "float32" else 1e-3


@dataclass(frozen=True)
class Tally:
    differing: int = 0
    off_a_thousandth: int = 0
    relative_sum: float = 0.0
    past_mare: int = 0
    off_mixed: int = 0
    past_hard_limit: int = 0
    past_ttk_limit: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def verdicts(self, dtype: str, elements: int) -> dict[str, bool | None]:
        """Whether each standard passes `elements` values; None where it has no threshold for `dtype`."""
        verdicts: dict[str, bool | None] = dict.fromkeys(STANDARDS)
        verdicts["double_thousandth"] = self.off_a_thousandth <= _thousandth(dtype) * elements
        if limits := THRESHOLDS.get(dtype):
            verdicts["mere_mare"] = self.relative_sum < limits.mere * max(elements, 1) and not self.past_mare
            verdicts["mixed_tolerance"] = 100 * self.off_mixed <= elements and not self.past_hard_limit
        return verdicts

    def ttk_verdict(self, dtype: str, elements: int) -> bool | None:
        """By ops-test-kit's defaults at 367509326. None for float64, whose thresholds we do not know."""
        if dtype in THRESHOLDS:
            return 100 * self.off_mixed <= elements and not self.past_ttk_limit
        return None if dtype.startswith(("float64", "complex")) else not self.differing


def tally(actual: Array, golden: Array, dtype: str, counts: Array | None = None) -> Tally:
    """Count errors among the float64 values of the elements whose bits differ. A pair may stand for `counts`."""
    counts = np.ones(actual.size, np.intp) if counts is None else counts
    error = distance(actual, golden)
    size = np.where(np.isfinite(golden), np.abs(golden), 0.0)
    off_a_thousandth = int(np.dot(counts, error > _thousandth(dtype) * size))
    if dtype not in THRESHOLDS:
        return Tally(int(counts.sum()), off_a_thousandth)
    limits = THRESHOLDS[dtype]
    relative = error / (size + 1e-7)
    # The standard says "the hard limit or 32 ULP". Both readings take whichever is looser: ours with the ULP
    # at each element, and TTK's with the ULP at 1.
    far = error > limits.hard_limit
    return Tally(
        differing=int(counts.sum()),
        off_a_thousandth=off_a_thousandth,
        relative_sum=float((counts * relative).sum()),
        past_mare=int(np.dot(counts, relative >= 10 * limits.mere)),
        off_mixed=int(np.dot(counts, error > limits.atol + limits.rtol * size)),
        past_hard_limit=int(np.dot(counts[far], error[far] > 32 * spacing(size[far], FORMATS[dtype]))),
        past_ttk_limit=int(np.dot(counts[far], error[far] > 32 * 2.0 ** -FORMATS[dtype].mantissa_bits)),
    )
