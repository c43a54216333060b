"""Tell a region from a coincidence.

A pattern predicts every element. Corruption at random agrees with it here and there, in runs whose lengths fall off
geometrically. A run is believed only if, at the rate that the rest of the piece shows, it is too long for that.
"""

import math

import numpy as np

from ..hardware.dtypes import is_float4
from ..numerics.differences import Tolerance, is_wide_float
from ..numerics.formats import Array
from ..numerics.pieces import PIECE_ELEMENTS, extent_of
from .comparing import Part

SURE_BITS = 16  # a coincidence may be believed once in 2^16 tries
SHORTEST_RUN = 3


def lag_of(part: Part) -> int:
    """How far apart the elements of a repeated byte or value are."""
    return 2 if is_float4(part.output.dtype) else 1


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
    overall = np.count_nonzero(lengths) / (misses + 2)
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


def believed(
    agrees: Array, telling: Array, *, chance: float, tries: float, edge: int | None, wrong: Array | None, wide: bool
) -> Array:
    """The runs of `agrees` that hold too many `telling` elements to be a coincidence. All masks are flat.

    `chance` is the least rate to assume, and `tries` the number of patterns from which this one was picked.
    The run at `edge`, 0 or -1, goes on in a neighbouring piece, where it was believed. With `wrong`, a run
    must also be far longer than those that wrong elements cut short: sparse results have zeros in runs of any length.
    """
    bounds = np.flatnonzero(np.diff(agrees, prepend=False, append=False))
    if not bounds.size:
        return agrees
    lengths = np.add.reduceat(telling & agrees, bounds[::2], dtype=np.int64)
    # Two wide floats seldom agree by luck, even in a tensor that is too small to show that.
    misses = agrees.size - int(np.count_nonzero(agrees)) + (16 if wide else 0)
    rate = min(max(chance, _rate(lengths, misses), 2.0**-20), 0.99)
    # A run could have started anywhere, so its first element says nothing, unless the run is the very tail.
    evidence = (lengths - (bounds[1::2] < agrees.size)) * -math.log2(rate)
    chosen = (lengths >= SHORTEST_RUN) & (
        evidence >= SURE_BITS + math.log2(tries * max(1, int(np.count_nonzero(lengths))))
    )
    if wrong is not None and chosen.any():
        padded = np.pad(wrong, 1)
        chosen &= lengths > _longest_natural(lengths[padded[bounds[::2]] | padded[bounds[1::2] + 1]])
    if edge is not None and agrees[edge]:
        chosen[edge] = True
    region = np.zeros_like(agrees)
    if chosen.any():
        region[agrees] = np.repeat(chosen, bounds[1::2] - bounds[::2])
    return region


def region_of(
    part: Part,
    left: Array,
    predicted: Array,
    varied: Array | None,
    edge: int | None,
    *,
    tries: int = 1,
    fill: bool = False,
    roughly: bool = False,
) -> Array:
    """The runs, along rows or down columns, that hold the predicted bits or, `roughly`, values near them.

    An element of `left` tells only where `varied` changes. A `fill` is held to `believed`'s stricter test.
    """
    if roughly:
        values, varied = part.values(predicted), part.values(part.actual)
        agrees, by_chance = part.room.allows(varied, values), part.room.allows(part.values(part.expected), values)
    else:
        agrees, by_chance = part.actual == predicted, part.expected == predicted
    if not (agrees & part.wrong).any():
        return np.zeros_like(agrees)
    chance = min(0.5, np.count_nonzero(by_chance) / agrees.size)
    wide = is_wide_float(part.output.dtype) and not fill
    tries = max(tries, math.ceil(math.prod(part.output.shape) / PIECE_ELEMENTS))

    def along(step: int, left: Array, edge: int | None) -> Array:
        def ordered(values: Array) -> Array:
            return values.reshape(-1, step).T.ravel()

        telling, wrong = ordered(left), ordered(left & ~part.noise) if fill else None
        if varied is not None:
            telling = telling & (
                jumps(ordered(varied), part.room) if roughly else changes(ordered(varied), lag_of(part))
            )
        region = believed(ordered(agrees), telling, chance=chance, tries=tries, edge=edge, wrong=wrong, wide=wide)
        return region.reshape(step, -1).T.ravel()

    region, width = along(1, left, edge), extent_of(part.index)[-1]
    if 1 < width < agrees.size and (agrees & left & ~region).any():
        return region | along(width, left & ~region, None)
    return region
