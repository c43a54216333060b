"""How much of a run is followed, and the record of what was.

A run is first followed at its ends: the first and last cores, and the first and last turns of each `core.range`.
That takes a few dozen steps, and shows about how many the whole would take. If they are few enough, it is then
followed whole. A step is a call of a `Core`'s method or of a cast, the start of a core, or a turn with none of these.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..hardware.integers import length_of
from ..text.errors import SourceLine
from .findings import Log
from .tensors import GlobalMemory, LocalMemory, Pieces

DEFAULT_STEPS = 200_000
# Words for a plan's messages, and a search's.
ENDS = "the first and last cores, and the first and last turns of each core.range"
NEED_EVERY_CORE = "unwritten, two_writers, unsynced_read"
CARRIES_OVER = (
    "the body of a core.range seems to carry a value over from one turn to the next. A long run skips turns, and would "
    "be misjudged. Work each offset and count out from the loop's own value"
)
IF_IT_CARRIES_OVER = (
    "Turns were skipped, so these findings hold only if no core.range carries a value over from one turn to the next, "
    "as `left -= count` does, or ends with a `break` in a turn that was skipped. Work each offset and count out from "
    "the loop's own value."
)


@dataclass
class Allowance:
    steps: int | None  # the most that one launch may follow
    used: int = 0


_allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def at_most(steps: int | None) -> Iterator[Allowance]:
    """Lower the step limit of every launch within, and count their steps. This is how a search shares its effort."""
    allowance = Allowance(steps)
    token = _allowance.set(allowance)
    try:
        yield allowance
    finally:
        _allowance.reset(token)


def current_allowance() -> Allowance:
    return _allowance.get() or Allowance(None)


class OutOfSteps(BaseException):
    """It stops the kernel. It is no Exception, so that the reader's own `except` lets it by."""


class Access(NamedTuple):
    """Who touched some global memory, and how."""

    core: int
    kind: Literal["read", "write", "atomic"]
    syncs: int  # that core's calls of sync_all before it


class Origin(NamedTuple):
    """The first call that made an access."""

    call: str
    where: SourceLine
    step: int


class Syncs(NamedTuple):
    calls: int
    last: SourceLine


class Trace:
    """What one pass through a kernel has seen."""

    def __init__(self, limit: int, *, ends_only: bool) -> None:
        self.limit, self.ends_only = limit, ends_only
        self.steps = 0
        self.skipped = 0  # a low estimate of the steps that were left out
        self.cut_short = False
        self.log = Log()
        self.core: int | None = None
        self.bytes_moved = 0
        self.accesses: dict[GlobalMemory, dict[tuple[Pieces, Access], Origin]] = defaultdict(dict)
        self.syncs: dict[int, Syncs] = {}  # by core
        self.first_phases: list[list[LocalMemory]] = []  # each core's buffers, until it calls reset
        self.later_phases: list[list[LocalMemory]] = []

    def step(self) -> None:
        self.steps += 1
        if self.steps > self.limit:
            self.cut_short = True
            raise OutOfSteps

    @property
    def is_whole(self) -> bool:
        return not self.skipped and not self.cut_short

    @property
    def estimate(self) -> int:
        return self.steps + self.skipped

    def turns(self, values: range) -> Iterator[int]:
        """The values that this pass follows."""
        count = length_of(values)
        if self.ends_only and count > 2:
            yield from self._first_and_last(values, skipped_turns=count - 2)
            return
        if count > self.limit - self.steps and not self.ends_only:
            yield values[0]  # a loop that cannot be finished may still show a fault at once
            self.cut_short = True
            raise OutOfSteps
        for value in values:
            steps = self.steps
            yield value
            if self.steps == steps:
                self.step()

    def _first_and_last(self, values: range, skipped_turns: int) -> Iterator[int]:
        """A turn that is skipped is taken to cost as many steps as the cheaper of these two, and at least one."""
        before = self.estimate
        yield values[0]
        steps_of_first = self.estimate - before
        self.skipped += skipped_turns  # one step each, counted now in case the last turn leaves the loop
        before = self.estimate
        yield values[-1]
        steps_of_last = self.estimate - before
        self.skipped += skipped_turns * max(0, min(steps_of_first, steps_of_last) - 1)  # and the other steps


class Loop:
    """What `core.range` returns. Like a range, it can be gone through more than once, and backward."""

    def __init__(self, trace: Trace, values: range) -> None:
        self._trace, self._values = trace, values

    def __iter__(self) -> Iterator[int]:
        return self._trace.turns(self._values)

    def __reversed__(self) -> Iterator[int]:
        return self._trace.turns(self._values[::-1])

    def __len__(self) -> int:
        return len(self._values)
