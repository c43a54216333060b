"""How much a search may do, and how a hunt shares that among its calls.

Effort is counted in calls and in a dry run's steps, and never in seconds, so that a result repeats.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from ..dry.following import at_most

DEFAULT_CALLS = 40_000
MAX_CALLS = 10_000_000
DEFAULT_STEPS = 1_800_000  # about 15 seconds

USUAL_STEPS = 1200  # for one call, on average
_LEAST_STEPS = 600  # enough for a tile or so on every core
_STEPS_TO_LAUNCH = 60  # charged on top of a dry run's own steps, for its host and for making its plan
_HEAD_START = 150_000
_FEW_POINTS = 1000
_CALLS_TO_JUDGE_BY = 100


@dataclass
class Effort:
    """A function that makes no dry run takes no steps, so only its calls count."""

    most_calls: int
    most_steps: int
    calls: int = 0
    steps: int = 0

    @contextmanager
    def one_call(self, most_steps: int | None) -> Iterator[None]:
        with at_most(most_steps) as allowance:
            yield
        self.calls += 1
        if allowance.used:
            self.steps += allowance.used + _STEPS_TO_LAUNCH

    @property
    def fraction(self) -> float:
        return min(1, max(self.calls / self.most_calls, self.steps / self.most_steps))

    @property
    def spent(self) -> bool:
        return self.fraction == 1


class Pace:
    """How many steps each call of a hunt gets."""

    def __init__(self, calls: int | None, seed: int) -> None:
        """If `calls` is given, that many are made, whatever they cost."""
        self.effort = Effort(calls or DEFAULT_CALLS, max(DEFAULT_STEPS, USUAL_STEPS * (calls or 0)))
        self._makes_every_call = calls is not None
        self._rng = Random(seed)

    @property
    def done(self) -> float:
        """The fraction of the hunt."""
        return self.effort.calls / self.effort.most_calls if self._makes_every_call else self.effort.fraction

    def steps_for_a_random_call(self, wanted: int = 0) -> int:
        """A call of n steps is followed whole about once in n / 600 tries, so each size gets a like share of them."""
        effort = self.effort
        saved_by_cheap_calls = min(_HEAD_START + USUAL_STEPS * effort.calls, effort.most_steps) - effort.steps
        drawn = int(_LEAST_STEPS / (1 - self._rng.random()))
        return max(_LEAST_STEPS, min(max(drawn, wanted), saved_by_cheap_calls // 2))

    def steps_for_one_of(self, points_left: int) -> int:
        """Twice an even share, since most calls take less than they may."""
        return max(USUAL_STEPS, 2 * (self.effort.most_steps - self.effort.steps) // points_left)

    def can_try_all(self, points_left: int) -> bool:
        """Whether the steps will last, at the rate so far. If few points are left, they are tried in any case."""
        effort = self.effort
        if self._makes_every_call or points_left <= _FEW_POINTS or effort.calls < _CALLS_TO_JUDGE_BY:
            return True
        return effort.steps + points_left * effort.steps / effort.calls <= effort.most_steps
