"""Random calls, and random changes to a call.

A call is a set of genes: its sizes (`Numbers`) and its settings (`OneOf`). A change forgets some and draws them again.
The shares and the weights are rough choices. Changing one changes which calls a seed makes, and no verdict.
"""

import math
from random import Random

from ..hardware.integers import round_down
from .space import Genes, Node, Numbers, OneOf

_MOST_VOLUME = 2**40
_NUDGES = (-1, 0, 0, 0, 1)
# Shares of all draws. Bugs gather at the ends of a range, and tilings change at multiples of powers of two.
_LEAST_SIZE, _LARGEST_SIZE = 0.12, 0.04
_NOT_ROUNDED, _POWER_OF_TWO = 0.5, 0.15
_MOST_ALIGNMENT_BITS = 8


def volume(genes: Genes) -> int:
    """The product of a call's sizes."""
    return math.prod([value for node, value in genes.items() if value > 1 and isinstance(node, Numbers)])


# Drawing


def _log_uniform(rng: Random, low: float, high: float) -> int:
    """Each order of magnitude is as likely as any other."""
    ratio = max(low, high + 1) / low
    return int(low * ratio ** rng.random())


def _perhaps_rounded(rng: Random, value: int) -> int:
    """`value` itself; or that rounded down to a power of two, or to a multiple of a small one, give or take 1."""
    chance = rng.random()
    if chance < _NOT_ROUNDED:
        return value
    if chance < _NOT_ROUNDED + _POWER_OF_TWO:
        bits = max(value.bit_length() - 1, 0)
    else:
        bits = int(rng.random() * min(value.bit_length(), _MOST_ALIGNMENT_BITS + 1))
    nudge = _NUDGES[int(rng.random() * len(_NUDGES))]
    return round_down(value, 2**bits) + nudge


def _draw_size(rng: Random, numbers: Numbers, most: float) -> int:
    highest, chance = min(most, numbers.high), rng.random()
    if chance < _LEAST_SIZE:
        return numbers.low
    if chance < _LEAST_SIZE + _LARGEST_SIZE:
        return numbers.near(int(highest))
    shift = max(0, 1 - numbers.low)  # a logarithm needs positive numbers
    drawn = _log_uniform(rng, numbers.low + shift, highest + shift)
    return numbers.near(_perhaps_rounded(rng, drawn) - shift)


def _completed(root: Node, kept: Genes, rng: Random, wanted_volume: float | None) -> Genes:
    """Draws what `kept` lacks. With `wanted_volume`, all the sizes multiply to about that."""
    genes: Genes = {}
    missing: list[Numbers] = []
    root.settle(kept, genes, rng, missing)
    room = math.inf if wanted_volume is None else wanted_volume / volume(genes)
    rng.shuffle(missing)
    for numbers in missing:
        if wanted_volume is not None and numbers is missing[-1]:
            genes[numbers] = numbers.near(_perhaps_rounded(rng, int(room)))
        else:
            genes[numbers] = _draw_size(rng, numbers, room)
        room /= max(1, genes[numbers])
    return genes


# Forgetting


def _sizes(genes: Genes) -> list[Numbers]:
    return [node for node in genes if isinstance(node, Numbers)]


def _without_sizes(genes: Genes) -> Genes:
    return {node: value for node, value in genes.items() if not isinstance(node, Numbers)}


def _without_one(genes: Genes, kind: type[Node], rng: Random) -> Genes:
    kept = genes.copy()
    if nodes := [node for node in genes if isinstance(node, kind)]:
        del kept[rng.choice(nodes)]
    return kept


def _perhaps_without_a_setting(genes: Genes, rng: Random, chance: float) -> Genes:
    return _without_one(genes, OneOf, rng) if rng.random() < chance else genes


def fresh(root: Node, rng: Random, like: Genes | None = None) -> Genes:
    """Any call; or one with most of the settings of `like`, and other sizes."""
    kept: Genes = {}
    if like is not None:
        changes_one_size = rng.random() < 0.3
        kept = _without_one(like, Numbers, rng) if changes_one_size else _without_sizes(like)
    kept = _perhaps_without_a_setting(kept, rng, chance=0.4)
    # Sizes that are drawn one by one seldom multiply to a small tensor, so half the time the product is drawn first.
    wanted_volume = _log_uniform(rng, 1, _MOST_VOLUME) if rng.random() < 0.5 else None
    return _completed(root, kept, rng, wanted_volume)


def along_one_size(root: Node, rng: Random) -> Genes:
    """Any call in which every size but one is the least. Hosts often have a path of their own for such a shape."""
    genes = fresh(root, rng)
    sizes = _sizes(genes)
    if not sizes:
        return genes
    free = rng.choice(sizes)
    return genes | {size: size.low for size in sizes} | {free: _draw_size(rng, free, math.inf)}


# Shrinking. Each move is given the fraction of a size, or of the volume, that it might take off.


def _change_a_setting(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    kept = _perhaps_without_a_setting(_without_one(genes, OneOf, rng), rng, chance=0.5)
    return _completed(root, kept, rng, volume(genes))


def _make_one_size_least(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    size = rng.choice(_sizes(genes))
    return genes | {size: size.low}


def _cut_one_size(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    size = rng.choice(_sizes(genes))
    return genes | {size: size.near(genes[size] - 1 - int(genes[size] * cut))}


def _cut_and_round_one_size(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    size = rng.choice(_sizes(genes))
    return genes | {size: size.near(_perhaps_rounded(rng, genes[size] - 1 - int(genes[size] * cut)))}


def _redraw_every_size(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    return _refilled(root, rng, _without_sizes(genes), volume(genes), cut)


def _redraw_two_sizes(root: Node, rng: Random, genes: Genes, cut: float) -> Genes:
    kept = _without_one(_without_one(genes, Numbers, rng), Numbers, rng)
    return _refilled(root, rng, kept, volume(genes), cut)


def _refilled(root: Node, rng: Random, kept: Genes, old_volume: int, cut: float) -> Genes:
    kept = _perhaps_without_a_setting(kept, rng, chance=0.3)
    as_cut, at_least_half, much_less = 1 - cut, 0.5 + 0.5 * rng.random(), rng.random() ** 3
    return _completed(root, kept, rng, old_volume * rng.choice((as_cut, at_least_half, much_less)))


# With their weights. Failure is not monotonic in a shape, so over half of the moves trade sizes against each other.
MOVES = {
    _change_a_setting: 15,
    _make_one_size_least: 4,
    _cut_one_size: 19,
    _cut_and_round_one_size: 7,
    _redraw_every_size: 25,
    _redraw_two_sizes: 30,
}


def _draw_cut(rng: Random, boldly: bool) -> float:
    """The fraction to take off. Large cuts make progress, and the last steps to a limit need tiny ones."""
    depth = rng.random()
    finest = 2.0**-12 if rng.random() < 0.7 else 1 / _MOST_VOLUME
    if boldly:
        return 0.2 + 0.6 * depth
    return finest**depth  # each order of magnitude from 1 down to `finest` is as likely as any other


def smaller(root: Node, rng: Random, genes: Genes, *, boldly: bool = False) -> Genes:
    """A call that might show what `genes` shows, in less. `boldly` is for calls that cost too much to try many."""
    (move,) = rng.choices(list(MOVES), list(MOVES.values()))
    cut = _draw_cut(rng, boldly)
    if not _sizes(genes):
        move = _change_a_setting
    return move(root, rng, genes, cut)
