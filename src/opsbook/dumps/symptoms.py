"""What the wrong elements have in common: counted as a survey finds it, and then put into words."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..hardware.dtypes import DTYPES
from ..numerics.casts import as_float64
from ..numerics.formats import Array
from ..text.display import counted
from .baseline import Baseline, Part
from .guesses import Copy, Fill, Guess, Move
from .location import Locator, in_view
from .report import Symptom
from .staleness import TileName, copied_tiles

TOO_SMALL = 32  # elements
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

    def add(self, part: Part, mask: Array) -> None:
        if mask.any():
            at = np.flatnonzero(mask)  # to index by a scattered mask is ten times slower
            self.where.add(part.number, part.positions(at))
            self.ulps = max(self.ulps, float(part.ulps.take(at).max()))
            self.near &= not (mask & ~part.near).any()


def _fill_words(fill: Fill, part: Part) -> str:
    byte, dtype = fill.byte(part), part.output.dtype
    value = as_float64(fill.value(part), dtype)[0]
    if byte is not None and byte and (DTYPES[dtype].bits < 8 or not math.isnan(value)):
        return f"the byte 0x{byte:02X}" + (f" ({value:.9g})" if DTYPES[dtype].bits >= 8 else "")
    return "zeros" if byte == 0 else "NaN" if math.isnan(value) else f"the value {value:.9g}"


def _distance_words(move: Move, part: Part) -> str:
    elements = abs(move.distance) / part.actual.itemsize
    size = elements * DTYPES[part.output.dtype].bits / 8
    words = counted(int(size), "byte") if size.is_integer() else f"{size:,} bytes"
    words += f" ({counted(int(elements), 'element')})" if elements.is_integer() else ""
    return f"{words} too {'late' if move.distance > 0 else 'early'}"


def _tile_words(tiles: dict[TileName, TileName]) -> str:
    words = [f"tile {to[1]} of core {to[0]} holds tile {of[1]} of core {of[0]}" for to, of in tiles.items()]
    more = f"{'over ' * (len(words) >= _TILES_COUNTED)}{counted(len(words) - _SHOWN, 'more tile')}"
    return f": {'; '.join(words[:_SHOWN])}{f'; and so do {more}' if len(words) > _SHOWN else ''}" if words else ""


class Claims:
    def __init__(self, baseline: Baseline) -> None:
        self._call, self._plan = baseline.call, baseline.plan
        self._groups: dict[tuple[str, int, str], _Group] = {}  # by symptom, output and words
        self._orphans = 0
        # What no region holds, by output: all of it, and less what is right for other scales.
        self._rest, self._unfitted = ([self._group() for _ in self._call.outputs] for _ in range(2))
        self._fitted, self._fitted_values = self._group(), 0
        self._steps: Counter[str] = Counter()
        self._ratios = math.inf, -math.inf

    def _group(self) -> _Group:
        return _Group(Locator(self._call, self._plan))

    def _named(self, name: str, part: Part, words: str) -> _Group:
        return self._groups.setdefault((name, part.number, words), self._group())

    def _copied_tiles(self, move: Move, part: Part, mask: Array) -> dict[TileName, TileName]:
        plan, flat = self._plan, part.positions(np.flatnonzero(mask))
        if plan is None or plan.schedule is None or move.distance % part.actual.itemsize:
            return {}
        targets, origins = (in_view(self._call, plan, part.number, at) for at in (flat, move.sources(part, flat)))
        return copied_tiles(plan.schedule, targets, origins)

    def add(self, guess: Guess, part: Part, region: Array) -> None:
        """Claim the wrong elements of a region."""
        if not (mask := region & part.left).any():
            return
        if isinstance(guess, Fill):
            group = self._named("unwritten", part, f"hold nothing but {_fill_words(guess, part)}")
        elif isinstance(guess, Copy):
            group = self._named("copied_input", part, f"are {'the bytes of ' * guess.raw}{guess.label}, unchanged")
        else:
            shifted = f"are the right values, {_distance_words(guess, part)}"
            if tiles := self._copied_tiles(guess, part, mask):
                self._named("in step", part, shifted).add(part, mask)
            group = self._named(
                *(("stale", part, "are another tile's right result") if tiles else ("shifted", part, shifted))
            )
            group.tiles.update(tiles if len(group.tiles) < _TILES_COUNTED else {})
        group.add(part, mask)
        group.covered += int(np.count_nonzero(region))
        part.left &= ~mask

    def add_orphans(self, part: Part, mask: Array) -> None:
        """Wrong scales whose elements were never written. They tell neither for other scales nor against."""
        self._orphans += int(np.count_nonzero(mask & part.left))

    def add_rest(self, part: Part) -> None:
        fitted = part.left & part.fitted
        self._rest[part.number].add(part, part.left)
        self._unfitted[part.number].add(part, part.left & ~fitted)
        self._fitted.add(part, fitted)
        if not part.number:
            self._fitted_values += int(np.count_nonzero(part.actual[part.fitted]))
        elif fitted.any():
            theirs, ours = (
                as_float64(codes[fitted].view(part.output.storage), part.output.dtype)
                for codes in (part.actual, part.expected)
            )
            ratio = theirs / ours
            self._steps.update(up=int((ratio == 2).sum()), down=int((ratio == 0.5).sum()))
            self._ratios = (
                float(np.fmin.reduce(ratio, initial=self._ratios[0])),
                float(np.fmax.reduce(ratio, initial=self._ratios[1])),
            )

    @property
    def rest(self) -> int:
        """How many wrong elements lie in no region."""
        return sum(group.where.count for group in self._rest)

    @property
    def rest_is_near(self) -> bool:
        return all(group.near for group in self._rest)

    def _sentence(self, number: int, group: _Group, words: str) -> str:
        name, shape, _ = self._call.outputs[number]
        place = (
            f"That is true of all of {name}."
            if group.covered >= math.prod(shape)
            else " ".join(group.where.sentences(brief=True))
        )
        if group.where.count == 1:
            words = words.replace("are ", "is ", 1).replace("hold ", "holds ", 1)
        return f"{counted(group.where.count, 'wrong element')} of {name} {words}{_tile_words(group.tiles)}. {place}"

    def _in_regions(self, name: str) -> Iterator[Symptom]:
        def belongs(kind: str, number: int, group: _Group) -> bool:
            # Most of an output, all a whole tile out of step, is as much shifted as stale.
            most = 2 * group.where.count > math.prod(self._call.outputs[number].shape)
            return kind == name or ((kind, name) == ("in step", "shifted") and most)

        found = [
            (number, group, words)
            for (kind, number, words), group in self._groups.items()
            if belongs(kind, number, group)
        ]
        found.sort(key=lambda entry: -entry[1].where.count)
        sentences = [self._sentence(*entry) for entry in found[:_SHOWN]]
        if more := sum(group.where.count for _, group, _ in found[_SHOWN:]):
            sentences.append(
                f"Another {more:,} are {name.replace('_', ' ')} in {counted(len(found) - _SHOWN, 'other way')}."
            )
        if found:
            yield Symptom(name, " ".join(sentences), sum(group.where.count for _, group, _ in found))

    def _last_bits(self, rest: list[_Group]) -> Iterator[Symptom]:
        """Garbage lands so close now and then, and more often in a narrow type."""
        needed = 12 if math.prod(self._call.outputs[0].shape) <= TOO_SMALL else 6.5
        sentences, count = [], 0
        for number, (group, output) in enumerate(zip(rest, self._call.outputs, strict=True)):
            if (
                group.near
                and group.where.count * (DTYPES[output.dtype].bits - math.log2(2 * max(1, group.ulps))) >= needed
            ):
                largest = f"{group.ulps:g} ulp" if "float" in output.dtype else "1 step"
                sentences.append(self._sentence(number, group, f"are off by {largest} at most"))
                count += group.where.count
        if sentences:
            yield Symptom("last_bits", " ".join(sentences), count)

    def _other_scales(self) -> Iterator[Symptom]:
        scales = self._fitted.where.counts[1]
        # Some corrupt scales fit by luck. Most must, and with enough elements that are not zero.
        if not scales or self._fitted_values < 8 or scales < 9 * (self._unfitted[1].where.count - self._orphans):
            return
        (low, high), (up, down) = self._ratios, (self._steps["up"], self._steps["down"])
        how = f"They are {low:.7g}{f' to {high:.7g}' * (f'{low:.7g}' != f'{high:.7g}')} times ours."
        if self._call.outputs[1].dtype == "float8_e8m0":
            how = (
                f"Of the scales, {up:,} are one step up, {down:,} one step down and {scales - up - down:,} further off."
            )
        elements = f"{counted(self._fitted.where.counts[0], 'wrong element')} of {self._call.outputs[0].name}"
        what = (
            f"The elements beside {counted(scales, 'wrong scale')} are right for those scales. That covers {elements}."
        )
        yield Symptom(
            "other_scales", " ".join([what, how, *self._fitted.where.sentences(brief=True)]), self._fitted.where.count
        )

    def symptoms(self) -> tuple[list[Symptom], int]:
        """Also how many wrong elements they leave unaccounted for."""
        regions = [one for name in ("unwritten", "stale", "shifted", "copied_input") for one in self._in_regions(name)]
        rescaled = list(self._other_scales())
        others = [*self._last_bits(self._unfitted if rescaled else self._rest), *rescaled]
        return [*regions, *others], self.rest - sum(symptom.count for symptom in others)
