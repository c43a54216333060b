"""The passes of one launch through a kernel: first along its ends and then, if that can be afforded, through it all."""

from collections.abc import Callable, Sequence

from ..hardware.dtypes import DTYPES
from . import sharing
from .findings import Log, slip
from .following import CARRIES_OVER, ENDS, NEED_EVERY_CORE, OutOfSteps, Trace, current_allowance
from .tensors import GlobalMemory
from .written import Written

_WORK_IN_A_STEP = 8  # of an overlay's units, which take about as long as one step


class Launch:
    def __init__(self, run_core: Callable[[Trace, int], None], blocks: int, limit: int) -> None:
        self._run_core, self._blocks, self._limit = run_core, blocks, limit
        self._ends = Trace(limit, ends_only=True)  # the first pass
        self._ends_crashed = False
        self._second: Trace | None = None  # the pass through every turn, if one was begun. It may run out of steps
        self._first_core_steps = 0  # an estimate
        self.log = Log()
        self.notes: list[str] = []
        self.steps = 0
        self.written: Written | None = None

    @property
    def main(self) -> Trace:
        """The pass that the plan describes: the second if it came to its end, and otherwise the first."""
        return self._second if self._second and self._second.is_whole else self._ends

    @property
    def traces(self) -> list[Trace]:
        """The passes whose findings count. One that was whole replaces the first, which may have been misled."""
        return [self._ends, self._second] if self._second and not self._second.is_whole else [self.main]

    def follow(self) -> None:
        crash = None
        try:
            self._pass(self._ends)
        except Exception as error:  # it may be only the doing of the turns that were skipped
            if not self._is_worth_following_whole():
                raise
            crash, self._ends_crashed = error, True
        if self._is_worth_following_whole():
            second = self._second = self._pass(Trace(self._limit, ends_only=False))
            if crash and not second.is_whole:
                raise crash
            seen_only_at_the_ends = self._ends.log.entries.keys() - second.log.entries.keys()
            if second.is_whole and (crash or seen_only_at_the_ends):
                self.notes.append(f"In this kernel, {CARRIES_OVER}.")
        for trace in self.traces:
            self.log.merge(trace.log)

    def _is_worth_following_whole(self) -> bool:
        if not self._ends.skipped or self._ends.cut_short:
            return False
        if self._ends.estimate <= self._limit:
            return True
        # If a bad tail has sent only the last core into a vast loop, the others can still be followed.
        all_but_the_last = self._first_core_steps * (self._blocks - 1)
        return self._blocks > 2 and 0 < all_but_the_last <= self._limit

    def _pass(self, trace: Trace) -> Trace:
        try:
            for index in trace.turns(range(self._blocks)):
                trace.core = index
                self._one_core(trace, index)
        except OutOfSteps:
            pass
        finally:
            self._charge(trace.steps)
        return trace

    def _one_core(self, trace: Trace, index: int) -> None:
        try:
            trace.step()
            self._run_core(trace, index)
        except OutOfSteps:
            if not trace.ends_only:
                raise
        if trace.ends_only and index == 0:
            self._first_core_steps = trace.estimate
            # However many steps the first core took, the last gets half the limit at least.
            trace.limit = max(self._limit, trace.steps + self._limit // 2)

    def _charge(self, steps: int) -> None:
        self.steps += steps
        current_allowance().used += steps

    def compare_cores(self, tensors: Sequence[GlobalMemory], shown: GlobalMemory, cores: int) -> None:
        trace = self.main
        if trace.is_whole:
            try:
                self.written = self._overlay(trace, tensors, shown)
            except OutOfSteps:
                self._charge(self._limit)
        sharing.check_syncs(trace, self._blocks, cores, self.log)
        has_findings = self.log.entries or self._ends.log.entries
        if has_findings and self._second and not self._ends_crashed:  # some cores have been followed twice
            self._require_repeatable()

    def _overlay(self, trace: Trace, tensors: Sequence[GlobalMemory], shown: GlobalMemory) -> Written:
        overlays, work = {}, 0
        for tensor in tensors:
            accesses = trace.accesses[tensor]
            overlays[tensor] = sharing.overlay_of(tensor, accesses, _WORK_IN_A_STEP * self._limit - work)
            work += overlays[tensor].work
            sharing.check_tensor(tensor, accesses, overlays[tensor], self.log)
            if tensor.role == "workspace" and ("unsynced_read", tensor.name) not in self.log.entries:
                self.notes += sharing.race_notes(tensor, accesses, overlays[tensor])
        self._charge(work // _WORK_IN_A_STEP)
        writes = [
            (access.core, pieces)
            for pieces, access in trace.accesses[shown]
            if pieces.stop > 0 and pieces.start < shown.size
        ]
        return Written(shown.shape, DTYPES[shown.dtype].bits, shown.size, writes, overlays[shown])

    def _require_repeatable(self) -> None:
        """A kernel that remembers its earlier calls would have faults that its C++ has not."""
        ends, again = self._ends, self._pass(Trace(self._limit, ends_only=True))
        if (again.accesses, again.log.entries.keys()) != (ends.accesses, ends.log.entries.keys()):
            raise slip(
                "the kernel did something else when it was called again for the same core. Work everything out from "
                "core.index, and change no variable outside the kernel"
            )

    @property
    def skipped_a_turn(self) -> bool:
        """Whether some findings may come from a pass that left turns out."""
        return self.main.skipped > 0

    @property
    def unchecked(self) -> str:
        """What was and was not looked at, if the run was too long."""
        if self.written:
            return ""
        if self.main.is_whole:
            return (
                f"Every step was followed, but the cores' accesses are too many to compare within {self._limit:,} "
                f"steps. Not looked for: {NEED_EVERY_CORE}. DryRun(steps=...) raises the limit."
            )
        followed = ENDS
        if self.main.cut_short:
            followed += ", until the steps ran out (a plain range is cut short, so its last turn is not reached)"
        return (
            f"The run is too long to follow whole in {self._limit:,} steps. Followed: {followed}. Not followed: "
            f"{'some of what lies' if len(self.traces) > 1 else 'all that lies'} between. Not looked for: "
            f"{NEED_EVERY_CORE}, and unequal counts of sync_all. DryRun(steps=...) raises the limit."
        )
