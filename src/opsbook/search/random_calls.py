"""Random calls, and random changes to a call."""

import math
from random import Random

from .space import Genes, Node, Numbers, OneOf


def _log_uniform(rng: Random, low: float, high: float) -> int:
    return int(low * (max(low, high + 1) / low) ** rng.random())


def _rounded(rng: Random, value: int) -> int:
    """Tilings change at multiples of powers of two, so half of all draws land on one, or beside it."""
    chance = rng.random()
    if chance < 0.5:
        return value
    power = value.bit_length() - 1 if chance < 0.65 else int(rng.random() * min(value.bit_length(), 9))
    return (value >> max(power, 0) << max(power, 0)) + (-1, 0, 0, 0, 1)[int(rng.random() * 5)]


def _size(rng: Random, numbers: Numbers, most: float) -> int:
    shift, chance = max(0, 1 - numbers.low), rng.random()
    if chance < 0.16:
        return numbers.low if chance < 0.12 else numbers.near(int(min(most, numbers.high)))
    return numbers.near(_rounded(rng, _log_uniform(rng, numbers.low + shift, min(numbers.high, most) + shift)) - shift)


def volume(genes: Genes) -> int:
    return math.prod([value for node, value in genes.items() if value > 1 and isinstance(node, Numbers)])


def _completed(root: Node, kept: Genes, rng: Random, room: float | None) -> Genes:
    """Draws what `kept` lacks. With `room`, all the numbers multiply to about that."""
    genes: Genes = {}
    free: list[Numbers] = []
    root.settle(kept, genes, rng, free)
    left = math.inf if room is None else room / volume(genes)
    rng.shuffle(free)
    for numbers in free:
        if room is not None and numbers is free[-1]:
            genes[numbers] = numbers.near(_rounded(rng, int(left)))
        else:
            genes[numbers] = _size(rng, numbers, left)
        left /= max(1, genes[numbers])
    return genes


def _without(genes: Genes, kind: type[Node], rng: Random | None = None) -> Genes:
    """Less every gene of a kind or, with `rng`, one of them."""
    nodes = [node for node in genes if isinstance(node, kind)]
    kept = genes.copy()
    for node in [rng.choice(nodes)] if rng and nodes else nodes:
        del kept[node]
    return kept


def fresh(root: Node, rng: Random, like: Genes | None = None) -> Genes:
    """Any call; or one with most of the settings of `like`, and other sizes."""
    kept = {} if like is None else _without(like, Numbers, rng if rng.random() < 0.3 else None)
    kept = _without(kept, OneOf, rng) if rng.random() < 0.4 else kept
    return _completed(root, kept, rng, _log_uniform(rng, 1, 2**40) if rng.random() < 0.5 else None)


def smaller(root: Node, rng: Random, genes: Genes) -> Genes:
    """A call that might show what `genes` shows, in less.

    Failure is not monotonic in a shape, so besides shrinking one size this trades sizes against each other.
    """
    chance, sizes = rng.random(), [node for node in genes if isinstance(node, Numbers)]
    cut = 1 - 2.0 ** (-rng.random() * (12 if rng.random() < 0.7 else 40))  # mostly a little, sometimes a lot
    if chance < 0.15 or not sizes:
        kept = _without(genes, OneOf, rng)
        return _completed(root, _without(kept, OneOf, rng) if rng.random() < 0.5 else kept, rng, volume(genes))
    if chance < 0.45:
        one = rng.choice(sizes)
        wanted = one.low if chance < 0.19 else genes[one] - 1 - int(genes[one] * (1 - cut))
        return genes | {one: one.near(_rounded(rng, wanted) if chance > 0.38 else wanted)}
    kept = _without(genes, Numbers) if chance < 0.7 else _without(_without(genes, Numbers, rng), Numbers, rng)
    kept = _without(kept, OneOf, rng) if rng.random() < 0.3 else kept
    return _completed(root, kept, rng, volume(genes) * rng.choice((cut, 0.5 + 0.5 * rng.random(), rng.random() ** 3)))
