"""Add up what the patterns matched and what they left, and put it into words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..hardware.dtypes import DTYPES
from ..numerics.differences import Tolerance
from ..numerics.formats import Array
from ..text.display import counted
from .comparing import Comparison, Part
from .displaced import Move
from .location import Locator, TileName, copied_tiles, in_view
from .matching import Explained, Match, under
from .patterns import Fill
from .report import Symptom
from .scaled import Scale, factor_words

TOO_SMALL = 32  # elements
_ORDER = ("unwritten", "stale", "shifted", "row_pitch", "copied_input", "scaled")
_SHOWN = 3
_TILES_COUNTED = 10_000


@dataclass
class _Group:
    """Wrong elements of which one thing can be said."""

    where: Locator
    covered: int = 0  # elements for which it holds, the right ones too
    ulps: float = 0.0
    near: bool = True
    tiles: dict[TileName, TileName] = field(default_factory=dict)
    factors: list[tuple[float, float, float]] = field(default_factory=list)

    def add(self, part: Part, mask: Array) -> None:
        if mask.any():
            self.where.add(part.number, part.index, mask)
            self.near &= not (mask & ~part.near).any()
            if self.near:
                self.ulps = max(
                    self.ulps, float(np.where(mask, part.differences.spread(part.differences.ulps), 0).max())
                )


def _tile_words(tiles: dict[TileName, TileName]) -> str:
    words = [f"tile {to[1]} of core {to[0]} holds tile {of[1]} of core {of[0]}" for to, of in tiles.items()]
    if len(words) > _SHOWN:
        more = counted(len(words) - _SHOWN, "more tile")
        words[_SHOWN:] = [f"and so do over {more}" if len(words) >= _TILES_COUNTED else f"and so do {more}"]
    return "; ".join(words)


class Symptoms:
    def __init__(self, comparison: Comparison) -> None:
        self._comparison, self._call, self._plan = comparison, comparison.call, comparison.plan
        self._groups: dict[tuple[str, int, str], _Group] = {}  # by symptom, output and words
        # What no pattern matched, by output: all of it, and less what is right for other scales.
        self._rest = [self._group() for _ in self._call.outputs]
        self._unfitted = [self._group() for _ in self._call.outputs]
        self.samples: list[tuple[int, int]] = []  # of that rest: an output and a flat position, a few for each piece
        self.noise = 0  # how much of that rest is as small as a rounding error
        self.noise_tolerance = Tolerance()  # the least that covers it
        self.gross = Locator(self._call, self._plan)  # every other wrong element
        self._fitted, self._fitted_values, self._orphans = self._group(), 0, 0
        self._steps: Counter[str] = Counter()
        self._ratios = math.inf, -math.inf

    def _group(self) -> _Group:
        return _Group(Locator(self._call, self._plan))

    def add(self, parts: Sequence[Explained]) -> None:
        for found in parts:
            for match in found.matches:
                self._add_match(found.part, match)
            self._add_rest(found)
        # Wrong scales whose elements were never written tell neither for other scales nor against.
        for pattern, region, _ in parts[0].matches if self._comparison.judging.rescaled else ():
            if isinstance(pattern, Fill):
                self._orphans += int(
                    (parts[1].left & under(self._comparison, parts[0].part, region, parts[1].part)).sum()
                )

    def _add_match(self, part: Part, match: Match) -> None:
        pattern, region, claimed = match
        key = pattern.symptom, part.number, pattern.words(part)
        tiles = self._copied_tiles(pattern, part, claimed) if isinstance(pattern, Move) else {}
        if tiles:
            self._groups.setdefault(("in step", *key[1:]), self._group()).add(part, claimed)
            key = "stale", part.number, "are another tile's right result"
        group = self._groups.setdefault(key, self._group())
        group.add(part, claimed)
        group.covered += int(np.count_nonzero(region))
        if len(group.tiles) < _TILES_COUNTED:
            group.tiles.update(tiles)
        if isinstance(pattern, Scale) and pattern.factors.any():
            group.factors.append((pattern.factors.min(), pattern.factors.mean(), pattern.factors.max()))

    def _copied_tiles(self, move: Move, part: Part, mask: Array) -> dict[TileName, TileName]:
        plan, flat = self._plan, part.positions(np.flatnonzero(mask))
        if plan is None or plan.schedule is None or move.distance % part.actual.itemsize:
            return {}
        targets, origins = (in_view(self._call, plan, part.number, at) for at in (flat, move.sources(part, flat)))
        return copied_tiles(plan.schedule, targets, origins)

    def _add_rest(self, found: Explained) -> None:
        part, fitted, noise = found.part, found.part.wrong & found.fitted, found.left & found.part.noise
        self._rest[part.number].add(part, found.left | fitted)
        self._unfitted[part.number].add(part, found.left)
        self._fitted.add(part, fitted)
        at = np.flatnonzero(found.left | fitted)
        self.samples += [(part.number, int(part.positions(one))) for one in at[at.size // 6 :: 1 + at.size // 3]]
        self.gross.add(part.number, part.index, part.wrong & ~noise)
        if noise.any():
            self.noise += int(np.count_nonzero(noise))
            self.noise_tolerance = self.noise_tolerance.widened(part.differences.least_tolerance(noise))
        if not part.number:
            self._fitted_values += int(np.count_nonzero(part.actual[found.fitted]))
        elif fitted.any():
            ratio = part.values(part.actual[fitted]) / part.values(part.expected[fitted])
            self._steps.update(up=int((ratio == 2).sum()), down=int((ratio == 0.5).sum()))
            low, high = self._ratios
            self._ratios = float(np.fmin.reduce(ratio, initial=low)), float(np.fmax.reduce(ratio, initial=high))

    @property
    def rest(self) -> int:
        """How many wrong elements no pattern matched."""
        return sum(group.where.count for group in self._rest)

    @property
    def rest_is_near(self) -> bool:
        return all(group.near for group in self._rest)

    def _sentence(self, number: int, group: _Group, words: str) -> str:
        name, shape, dtype = self._call.outputs[number]
        if group.where.count == 1:
            words = words.replace("are ", "is ", 1).replace("hold ", "holds ", 1)
        if group.tiles:
            words += f": {_tile_words(group.tiles)}"
        if group.factors:
            words += f" {factor_words(group.factors, dtype)}"
        if group.covered < math.prod(shape):
            place = " ".join(group.where.sentences(brief=True))
        elif group.where.count < math.prod(shape):
            place = f"That is true of all of {name}, though it happens to leave some elements right."
        else:
            place = f"That is true of all of {name}."
        return f"{counted(group.where.count, 'wrong element')} of {name} {words}. {place}"

    def _matched(self, name: str) -> Iterator[Symptom]:
        found = []
        for (kind, number, words), group in self._groups.items():
            # Most of an output, all a whole tile out of step, is as much shifted as stale.
            most = 2 * group.where.count > math.prod(self._call.outputs[number].shape)
            if kind == name or (kind == "in step" and name == "shifted" and most):
                found.append((group.where.count, self._sentence(number, group, words)))
        found.sort(key=lambda entry: -entry[0])
        sentences = [sentence for _, sentence in found[:_SHOWN]]
        if more := sum(count for count, _ in found[_SHOWN:]):
            ways = counted(len(found) - _SHOWN, "other way")
            sentences.append(f"Another {more:,} are {name.replace('_', ' ')} in {ways}.")
        if found:
            yield Symptom(name, " ".join(sentences), sum(count for count, _ in found))

    def _last_bits(self, rest: list[_Group]) -> Iterator[Symptom]:
        """Garbage lands so close now and then, and more often in a narrow type."""
        needed = 12 if math.prod(self._call.outputs[0].shape) <= TOO_SMALL else 6.5
        sentences, count = [], 0
        for number, (group, output) in enumerate(zip(rest, self._call.outputs, strict=True)):
            bits_each = DTYPES[output.dtype].bits - math.log2(2 * max(1, group.ulps))
            if group.near and group.where.count * bits_each >= needed:
                largest = f"{group.ulps:g} ulp" if "float" in output.dtype else "1 step"
                sentences.append(self._sentence(number, group, f"are off by {largest} at most"))
                count += group.where.count
        if sentences:
            yield Symptom("last_bits", " ".join(sentences), count)

    def _other_scales(self) -> Iterator[Symptom]:
        where = self._fitted.where
        scales = where.counts[1]
        # Some corrupt scales fit by luck. Most must, and with enough elements that are not zero.
        if not scales or self._fitted_values < 8 or scales < 9 * (self._unfitted[1].where.count - self._orphans):
            return
        how = f"They are {' to '.join(dict.fromkeys(f'{ratio:.7g}' for ratio in self._ratios))} times ours."
        if self._call.outputs[1].dtype == "float8_e8m0":
            up, down = self._steps["up"], self._steps["down"]
            further = scales - up - down
            how = f"Of the scales, {up:,} are one step up, {down:,} one step down and {further:,} further off."
        what = f"The elements beside {counted(scales, 'wrong scale')} are right for those scales."
        covers = f"That covers {counted(where.counts[0], 'wrong element')} of {self._call.outputs[0].name}."
        yield Symptom("other_scales", " ".join([what, covers, how, *where.sentences(brief=True)]), where.count)

    def named(self) -> tuple[list[Symptom], int]:
        """The symptoms, with last bits last, and how many wrong elements they leave unaccounted for."""
        matched = [symptom for name in _ORDER for symptom in self._matched(name)]
        others = list(self._other_scales())
        others += self._last_bits(self._unfitted if others else self._rest)
        return [*matched, *others], self.rest - sum(symptom.count for symptom in others)
