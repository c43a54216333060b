"""The right values, times a factor that a row shares."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..hardware.dtypes import DTYPES
from ..numerics.coincidence import SURE_BITS, jumps
from ..numerics.differences import epsilon, is_wide_float
from ..numerics.factors import fit_factors
from ..numerics.formats import Array
from ..numerics.pieces import extent_of
from .comparing import Part
from .patterns import Pattern


@dataclass(frozen=True, eq=False)
class Scale(Pattern):
    symptom = "scaled"
    fits: Array  # a mask of the one part in which it was found
    factors: Array  # of each row

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        return self.fits

    def words(self, part: Part) -> str:
        """`factor_words` ends any but the first, once every piece is in."""
        words = "are the right values times"
        return words if self.factors.any() else f"{words} 0: zeros that keep their signs"

    def after(self, part: Part) -> None:
        return None


def factor_words(factors: Sequence[tuple[float, float, float]], dtype: str) -> str:
    """From the least, the mean and the largest factor in each piece."""
    lows, means, highs = zip(*factors, strict=True)
    low, mean, high = min(lows), sum(means) / len(means), max(highs)
    digits = max(5, 2 - math.floor(math.log10(abs(mean - 1) or 1)))
    if high - low <= min(4 * epsilon(dtype) * abs(mean), 2 * abs(mean - 1)) or high - low < 10.0**-digits * abs(mean):
        return f"{mean:.{digits}g}"
    return f"a factor that each row shares, from {low:.{digits}g} to {high:.{digits}g}"


def _far_from_one(factors: Array, dtype: str) -> Array:
    """A right kernel rounds a row's sum, and so scales the row a little. It does not scale most rows as much."""
    in_most_rows, in_one_row = (1.4, 4) if DTYPES[dtype].bits == 16 else (16, 256)
    gaps = np.abs(factors - 1) / epsilon(dtype)
    common = gaps.size >= 4 and 2 * np.count_nonzero(gaps > in_most_rows) > gaps.size
    return gaps > (min(in_most_rows, np.median(gaps) / 2) if common else in_one_row)


def scales(part: Part, left: Array) -> Iterator[Scale]:
    """The rows that are right times 0, and those that are right times anything else."""
    dtype = part.output.dtype
    if not is_wide_float(dtype) or left.size < 2:
        return
    width = extent_of(part.index)[-1]
    rows = (-1, width if width > 2 else left.size)  # rows so short can only share the whole's factor
    got, wanted = (part.values(codes).reshape(rows) for codes in (part.actual, part.expected))
    fit = fit_factors(got, wanted, (left | ~part.wrong).reshape(rows), part.room, dtype)
    holds = fit.good & _far_from_one(np.where(fit.good, fit.factors, 1), dtype)
    # Zeros of one sign are what unwritten memory holds, and the same few steps everywhere are last bits.
    holds &= (fit.factors != 0) | ((fit.used & (wanted < 0)).any(axis=1) & (fit.used & (wanted > 0)).any(axis=1))
    steps = (part.actual - part.expected).reshape(rows)
    holds &= ~(part.near.reshape(rows) & (steps == steps[:, :1])).all(axis=1)
    # One element of each row is spent on its factor. Each of the others is so many bits of evidence.
    varies = jumps(wanted.ravel(), part.room).reshape(rows)
    chance = min(0.5, max(4 * part.room.rtol, 2 * (1 - varies.mean())))  # it is high where few values recur
    evidence = np.where(holds, np.maximum((fit.used & varies).sum(axis=1) - 1, 0), 0) * -math.log2(chance)
    if 2 * np.count_nonzero(evidence) > evidence.size:  # so many rows vouch for each other
        evidence = np.where(holds, evidence.sum() - evidence.size, 0)
    holds &= evidence >= SURE_BITS + math.log2(math.prod(part.output.shape) / got.shape[1])
    for chosen in (holds & (fit.factors == 0), holds & (fit.factors != 0)):
        if chosen.any():
            yield Scale((fit.fits & chosen[:, None]).ravel(), fit.factors[chosen])
