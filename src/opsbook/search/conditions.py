"""With which settings a finding was seen, where that is more than chance."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from .shrinking import Tried

_MANY = 12  # values of one setting, past which it is no condition
_CHANCE = 0.001


def _numbers_first(value: str) -> tuple[float, str]:
    """A key that puts 8 before 12."""
    try:
        return float(value), value
    except ValueError:
        return math.inf, value


class Conditions:
    def __init__(self) -> None:
        self._tried: dict[str, Counter[str]] = defaultdict(Counter)  # by setting, the unbiased calls with each value
        self._seen: dict[tuple[Hashable, str], set[str]] = defaultdict(set)  # by mark and setting
        self._sightings: Counter[Hashable] = Counter()  # by mark, in unbiased calls

    def add(self, tried: Tried, settings: Mapping[str, str]) -> None:
        for name, value in settings.items():
            values = self._tried[name]
            if value in values or len(values) < _MANY:
                values[value] += tried.unbiased
                for mark in tried.marks:
                    self._seen[mark, name].add(value)
        if tried.unbiased:
            self._sightings.update(tried.marks)

    def of(self, mark: Hashable, *, exhaustive: bool) -> dict[str, list[str]]:
        """The values with which `mark` was seen, of each setting whose other values do seem to prevent it."""
        conditions = {}
        for name, values in self._tried.items():
            seen = self._seen[mark, name]
            unseen = values.keys() - seen
            if not unseen or len(values) >= _MANY:
                continue
            if exhaustive or all(self._chance_of_missing(mark, values, value) < _CHANCE for value in unseen):
                conditions[name] = sorted(seen, key=_numbers_first)
        return conditions

    def _chance_of_missing(self, mark: Hashable, values: Counter[str], value: str) -> float:
        """How likely it is that no sighting had this value, if the setting makes no difference."""
        share = values[value] / max(values.total(), 1)
        return (1 - share) ** self._sightings[mark]
