"""A pass over the pieces that are wrong, in which symptoms claim the elements for which they hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

import numpy as np

from ..hardware.schedules import ravel
from ..numerics.formats import Array
from ..numerics.pieces import Index, extent_of, in_parallel
from .baseline import Baseline, Part
from .gate import read_outputs
from .guesses import Fill, Guess, Move, copies, fills, moves, needles, region_of
from .location import sources
from .runs import SHORTEST_RUN
from .symptoms import Claims

_GUESSES_KEPT = 4  # to try first on the next piece
_NEIGHBOURS = 3  # a piece and the two beside it
# Searches for displaced values are the costly step, and garbage defeats every one of them.
_FAILED_SEARCHES, _FAILED_WIDE_SEARCHES, _MOVES = 64, 2, 256


class Survey:
    """With `strict`, it gives up at the first error that no symptom could claim."""

    def __init__(
        self, baseline: Baseline, indices: Iterable[Index], *, search: bool = True, strict: bool = False
    ) -> None:
        self.baseline, self.claims = baseline, Claims(baseline)
        self.unclaimed: list[tuple[int, int]] = []  # an output and a flat position in it, a few for each piece
        self._recent: dict[int, list[Guess]] = defaultdict(list)  # by output: what held in the last piece
        self._earlier: list[Part] = []
        self._failures, self._moves = 0 if search else _FAILED_SEARCHES, 0
        self._reads = 64 if strict else 3 * baseline.piece_count + 512
        self.gave_up = False
        with closing(in_parallel(self._read, indices, batch=1)) as pieces, np.errstate(all="ignore"):
            for parts in pieces:
                self._examine(parts)
                self._close(parts)
                if strict and not self.claims.rest_is_near:
                    self.gave_up = True
                    return
            self._close([])

    def _read(self, index: Index) -> list[Part]:
        baseline, parts = self.baseline, self.baseline.parts(index)
        if baseline.judging.rescaled and baseline.settings is None and parts[1].left.any():
            call = baseline.call
            masks = baseline.judging.rescaled(call, call.read(index), read_outputs(call, baseline.outputs, index))
            for part, mask in zip(parts, masks, strict=True):
                part.fitted = np.broadcast_to(mask, extent_of(part.index)).ravel()
        return parts

    def _examine(self, parts: list[Part]) -> None:
        # Zeros are right for almost any scale, and far more often they were never written.
        first = parts[0]
        aside = [part.left & part.fitted for part in parts]
        if not (first.fitted & (first.actual != 0)).any():
            aside = [np.zeros_like(part.left) for part in parts]
        for part, mask in zip(parts, aside, strict=True):
            part.left &= ~mask
        for part in parts:
            held = []
            for guess, region in self._regions(part):
                self._claim(guess, part, region, parts)
                if guess not in self._recent[part.number] and self._earlier:  # it may have begun in the piece before
                    earlier = self._earlier[part.number]
                    self._claim(guess, earlier, region_of(guess, self.baseline, earlier, -1), self._earlier)
                held.append(guess)
            self._recent[part.number] = held[-_GUESSES_KEPT:]
        for part, mask in zip(parts, aside, strict=True):
            part.left |= mask

    def _regions(self, part: Part) -> Iterator[tuple[Guess, Array]]:
        """Lazily: each region is claimed before the next is looked for."""

        def tried(guesses: Iterable[Guess], edge: int | None = None) -> Iterator[tuple[Guess, Array]]:
            for guess in guesses:
                if part.left.any() and ((region := region_of(guess, self.baseline, part, edge)) & part.left).any():
                    yield guess, region

        def worth_a_guess() -> bool:
            # On a smooth input, a neighbour's value is a last bit away too.
            return bool(np.count_nonzero(part.left) >= SHORTEST_RUN and (part.left & ~part.near).any())

        if part.output.storage.itemsize > 8:
            return
        yield from tried(self._recent[part.number], 0)
        if worth_a_guess():
            yield from tried(copies(self.baseline, part))
        while worth_a_guess() and (found := self._search(part)):
            yield found
        if np.count_nonzero(part.left) >= SHORTEST_RUN:
            yield from tried(fill for fill in fills(part) if worth_a_guess() or fill.is_blank(part))

    def _search(self, part: Part) -> tuple[Guess, Array] | None:
        """The nearest place from which some of the wrong values could have come."""
        if self._failures >= _FAILED_SEARCHES or self._moves >= _MOVES or not (sought := needles(part)):
            return None
        baseline, tried = self.baseline, set()
        for count, piece in enumerate(baseline.around(baseline.piece_of(part.number, part.positions(0)))):
            if count >= _NEIGHBOURS and (self._reads <= 0 or self._failures >= _FAILED_WIDE_SEARCHES):
                break
            fresh = [move for move in moves(baseline, part, sought, piece) if move not in tried]
            tried.update(fresh)
            self._reads -= 1 + 4 * len(fresh)
            regions = [(move, region_of(move, baseline, part)) for move in fresh]
            counts = [np.count_nonzero(region & part.left) for _, region in regions]
            if any(counts):
                self._moves += 1
                return regions[int(np.argmax(counts))]
        self._failures += 1
        return None

    def _claim(self, guess: Guess, part: Part, region: Array, parts: list[Part]) -> None:
        self.claims.add(guess, part, region)
        if part.number:
            return
        # A row's one scale is no run, but it shares its elements' fate.
        for other in parts[1:]:
            at = np.flatnonzero(other.left)
            source = sources(self.baseline.call, other.number, other.positions(at))
            local = [where - cut.start for where, cut in zip(source, part.index, strict=True)]
            beside = np.zeros_like(other.left)
            beside[at] = region[ravel(local, extent_of(part.index))]
            if beside.any() and not isinstance(guess, Move):
                fill = Fill(*[int(other.actual[beside.argmax()])] * 2)
                if fill.is_blank(other):
                    self.claims.add(fill, other, beside & (other.actual == fill.even))
            if isinstance(guess, Fill):
                self.claims.add_orphans(other, beside)
            else:
                other.left &= ~beside  # the scales of elements that are themselves out of place

    def _close(self, parts: list[Part]) -> None:
        """Nothing more can be claimed of the piece before this one."""
        for part in self._earlier:
            self.claims.add_rest(part)
            at = np.flatnonzero(part.left)
            self.unclaimed += [(part.number, int(part.positions(one))) for one in at[at.size // 6 :: 1 + at.size // 3]]
        self._earlier = parts
