"""How a hunt shares its effort among its calls. It counts calls and a dry run's steps, so that a seed repeats."""

from random import Random

DEFAULT_CALLS = 40_000
MAX_CALLS = 10_000_000
DEFAULT_STEPS = 1_800_000  # about 15 seconds

USUAL_STEPS = 1200  # for one call, on average
_LEAST_STEPS = 600  # enough for a tile or so on every core
_STEPS_TO_LAUNCH = 60  # a dry run takes about this long even when it has nothing to follow
_HEAD_START = 150_000
_FEW_POINTS = 1000


class Pace:
    """Functions that make no dry run take no steps, so only their calls count."""

    def __init__(self, calls: int | None, seed: int) -> None:
        """If `calls` is given, that many are made, whatever they cost."""
        self.most_calls = calls or DEFAULT_CALLS
        self.calls = self.steps = 0
        self._most_steps = max(DEFAULT_STEPS, USUAL_STEPS * (calls or 0))
        self._ends_with_the_steps = calls is None
        self._rng = Random(seed)

    def charge(self, steps: int) -> None:
        self.calls += 1
        if steps:
            self.steps += steps + _STEPS_TO_LAUNCH

    @property
    def done(self) -> float:
        """The fraction of the effort that is spent."""
        by_steps = self.steps / self._most_steps if self._ends_with_the_steps else 0
        return max(self.calls / self.most_calls, by_steps)

    @property
    def saved(self) -> int:
        """The steps that cheap calls have left over for costly ones."""
        return min(_HEAD_START + USUAL_STEPS * self.calls, self._most_steps) - self.steps

    def steps_for_a_random_call(self, wanted: int = 0) -> int:
        """A call of n steps is followed whole about once in n / 600 tries, so each size gets a like share of them."""
        drawn = int(_LEAST_STEPS / (1 - self._rng.random()))
        return max(_LEAST_STEPS, min(max(drawn, wanted), self.saved // 2))

    def steps_for_one_of(self, points_left: int) -> int:
        """Twice an even share, since most calls take less than they may."""
        return max(USUAL_STEPS, 2 * (self._most_steps - self.steps) // points_left)

    def can_try_all(self, points_left: int) -> bool:
        """Whether the steps will last, at the rate so far. If few points are left, they are tried in any case."""
        if not self._ends_with_the_steps or points_left <= _FEW_POINTS or self.calls < 100:
            return True
        return self.steps + points_left * self.steps / self.calls <= self._most_steps
