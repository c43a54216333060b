"""The factor by which each row of one array is a multiple of the same row of another."""

from typing import NamedTuple

import numpy as np

from .differences import Tolerance, epsilon
from .formats import FORMATS, Array


class Fit(NamedTuple):
    factors: Array  # of each row
    good: Array  # the rows that mostly fit their factor, and much better than they fit 1
    fits: Array  # the elements that do
    used: Array  # those of them that are large enough to tell a factor


def fit_factors(got: Array, wanted: Array, among: Array, room: Tolerance, dtype: str) -> Fit:
    """`got` and `wanted` are float64 rows of a `dtype`'s values. Only the elements `among` them have a say."""
    usable = among & np.isfinite(wanted) & (np.abs(wanted) > 4 * room.atol)
    count = usable.sum(axis=1)
    # The median ratio tells which elements fit, whatever a few others hold. NaN sorts last.
    ratios = np.sort(np.where(usable, got / wanted, np.nan), axis=1)
    medians = np.take_along_axis(ratios, count[:, None] // 2, axis=1)
    predicted, least_step = medians * wanted, 2.0 ** FORMATS[dtype].emin * epsilon(dtype)
    allowed = np.abs(medians) * (room.atol + room.rtol * np.abs(wanted)) + least_step
    close = np.isfinite(predicted) & (np.abs(got - predicted) <= allowed)
    same_zero = (got == 0) & (np.signbit(got) == np.signbit(predicted))
    fits = np.where(medians == 0, same_zero, close)
    # Least squares over those elements then gives the factor to more digits than the dtype has.
    used = fits & usable
    got, wanted = np.where(used, got, 0), np.where(used, wanted, 0)
    weight = (wanted**2).sum(axis=1)
    factors = (got * wanted).sum(axis=1) / weight
    scatter = np.sqrt(((got - factors[:, None] * wanted) ** 2).sum(axis=1) / weight)
    return Fit(factors, (4 * used.sum(axis=1) >= 3 * count) & (2 * scatter < np.abs(factors - 1)), fits, used)
