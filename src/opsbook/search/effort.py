"""How much a search over tiles may do. It counts calls and a dry run's steps, not seconds, so that a result repeats."""

from dataclasses import dataclass

from .rows import Row

_STEPS_TO_LAUNCH = 150  # a dry run takes about this long even when it has nothing to follow


@dataclass
class Effort:
    most_calls: int
    most_steps: int
    calls: int = 0
    steps: int = 0
    _last_steps: int = 0

    def charge(self, row: Row) -> None:
        self.calls += 1
        if row.plan and row.plan.steps:
            self._last_steps = row.plan.steps + _STEPS_TO_LAUNCH
            self.steps += self._last_steps
        elif row.crash:  # it may have come at the end of a dry run, whose steps are lost with its plan
            self.steps += self._last_steps

    @property
    def fraction(self) -> float:
        return min(1, max(self.calls / self.most_calls, self.steps / self.most_steps))

    @property
    def spent(self) -> bool:
        return self.fraction == 1
