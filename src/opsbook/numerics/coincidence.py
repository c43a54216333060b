"""Tell a region from a coincidence.

A pattern predicts every element. Corruption at random agrees with it here and there, in runs whose lengths fall off
geometrically. A run is believed only if, at the rate that the rest of the piece shows, it is too long for that.
"""

import math
from typing import NamedTuple

import numpy as np

from .differences import Tolerance
from .formats import Array

SURE_BITS = 16  # a coincidence may be believed once in 2^16 tries
SHORTEST_RUN = 3


class Odds(NamedTuple):
    chance: float  # the least rate of agreement to assume
    tries: float  # the number of patterns from which this one was picked
    misses: int = 2  # to assume beside those that are seen, so that a small tensor has a rate too


def changes(values: Array, lag: int) -> Array:
    """Where a flat array differs from itself `lag` elements earlier."""
    changed = np.ones(values.size, bool)
    changed[lag:] = values[lag:] != values[:-lag]
    return changed


def jumps(values: Array, room: Tolerance) -> Array:
    """Where a value is far from the one before it. Smooth values resemble their neighbours, and so tell nothing."""
    return np.append(True, ~Tolerance(4 * room.rtol, 4 * room.atol).allows(values[1:], values[:-1]))


def _rate(lengths: Array, misses: int) -> float:
    """How often a run would grow by one more element, if nothing but chance were at work."""
    _, ones, twos, threes, _ = np.bincount(np.minimum(lengths, 4), minlength=5).tolist()
    overall = np.count_nonzero(lengths) / misses
    # Corruption may be dense in one corner of the piece. Then the short runs show its rate.
    return max(float(overall), (twos + threes + 1) / (ones + twos + 2) if ones else 0.0)


def _longest_natural(lengths: Array) -> int:
    """How far the lengths reach from the very shortest, with no wide gap between them."""
    longest = 0
    for length in np.unique(lengths).tolist():
        if length > max(1, 3 * longest):
            break
        longest = length
    return longest


def believed(agrees: Array, telling: Array, odds: Odds, edge: int | None, wrong: Array | None) -> Array:
    """The runs of `agrees` that hold too many `telling` elements to be a coincidence. All masks are flat.

    The run at `edge`, 0 or -1, goes on in a neighbouring piece, where it was believed. With `wrong`, a run
    must also be far longer than those that wrong elements cut short: sparse results have zeros in runs of any length.
    """
    bounds = np.flatnonzero(np.diff(agrees, prepend=False, append=False))
    if not bounds.size:
        return agrees
    lengths = np.add.reduceat(telling & agrees, bounds[::2], dtype=np.int64)
    misses = agrees.size - int(np.count_nonzero(agrees)) + odds.misses
    rate = min(max(odds.chance, _rate(lengths, misses), 2.0**-20), 0.99)
    # A run could have started anywhere, so its first element says nothing, unless the run is the very tail.
    evidence = (lengths - (bounds[1::2] < agrees.size)) * -math.log2(rate)
    needed = SURE_BITS + math.log2(odds.tries * max(1, int(np.count_nonzero(lengths))))
    chosen = (lengths >= SHORTEST_RUN) & (evidence >= needed)
    if wrong is not None and chosen.any():
        padded = np.pad(wrong, 1)
        chosen &= lengths > _longest_natural(lengths[padded[bounds[::2]] | padded[bounds[1::2] + 1]])
    if edge is not None and agrees[edge]:
        chosen[edge] = True
    region = np.zeros_like(agrees)
    if chosen.any():
        region[agrees] = np.repeat(chosen, bounds[1::2] - bounds[::2])
    return region
