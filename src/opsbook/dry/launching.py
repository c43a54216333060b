"""The host's side of a dry run: the tensors, the narrow integers, and the launch."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

from ..hardware import chips
from ..hardware.buffers import Finding, describe_wrap, wrapped
from ..hardware.dtypes import DTYPES
from ..hardware.integers import ceil_div
from ..hardware.plan import Plan, own_resources, worked_out_shape
from ..text.errors import ImpossibleSize, Malformed, Rejected, quoted
from ..text.spelling import Shape, ShapeLike
from .core import Core
from .findings import Log, codes_to_ignore, readers_line, slip, whole
from .following import DEFAULT_STEPS, IF_IT_CARRIES_OVER, Trace, current_allowance
from .passes import Launch
from .plan import DryPlan, shown_buffers
from .tensors import GlobalMemory, Tensor, dtype_named

Kernel = Callable[[Core], object]


class DryRun:
    """Follows the addresses of your kernel, with no data, and reports what goes wrong.

    Declare the tensors, restate the host's arithmetic, and give ``launch`` a function that restates the kernel.
    ``ub_size`` and ``cores`` replace the chip's. ``steps`` is the most calls of the core's methods, and of casts, that
    one launch follows. Past that, it follows only the ends of the run, and the plan says so.

    Attributes:
        ub_size: Bytes of UB on each core, as a host is told.
        cores: Vector cores.
    """

    def __init__(
        self,
        chip: str = "950",
        *,
        ub_size: int | None = None,
        cores: int | None = None,
        steps: int = DEFAULT_STEPS,
        name: str = "kernel",
    ) -> None:
        self._chip, self._name, self._steps = chips.chip(chip), str(name), whole("steps", steps)
        if self._steps < 1:
            raise slip(f"steps must be at least 1, not {self._steps}")
        self.ub_size, self.cores, self._hardware = own_resources(chip, ub_size, cores)
        self._tensors: list[GlobalMemory] = []
        self._host_log = Log()
        self._trace: Trace | None = None  # while a kernel runs
        self._launches = 0

    def input(self, name: str, shape: ShapeLike, dtype: Any) -> Tensor:
        """A tensor in global memory. One that the kernel updates in place is an input too."""
        return self._declare("input", name, _shape(shape), dtype_named(dtype))

    def output(self, name: str, shape: ShapeLike, dtype: Any) -> Tensor:
        """A tensor that must be written whole. The first is the plan's ``view``; with none, the first input is."""
        return self._declare("output", name, _shape(shape), dtype_named(dtype))

    def workspace(self, size: int, dtype: Any) -> Tensor:
        """The user workspace, of ``size`` bytes, through which cores can hand results to each other."""
        (size,) = _shape([whole("size", size)])
        return self._declare("workspace", "workspace", (size,), dtype_named(dtype))

    def _declare(self, role: Literal["input", "output", "workspace"], name: str, shape: Shape, dtype: str) -> Tensor:
        if self._trace is not None:
            raise slip("declare tensors in the host, before launch, and not in the kernel")
        if not isinstance(name, str):
            raise slip(f"a tensor's name must be text, not {quoted(name)}")
        if any(tensor.name == name for tensor in self._tensors):
            hint = ". Declare it once, and reach its parts by their offsets" if role == "workspace" else ""
            raise slip(f"there is already a tensor called {quoted(name)}{hint}")
        bits = DTYPES[dtype].bits
        size = shape[0] if role == "workspace" else ceil_div(math.prod(shape) * bits, 8)
        self._tensors.append(GlobalMemory(name, dtype, size, role, shape, readers_line()))
        return Tensor(self._tensors[-1], 0, bits)

    def uint8(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "uint8")

    def uint16(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "uint16")

    def uint32(self, value: int, name: str | None = None) -> int:
        """``value`` as a C++ ``uint32_t`` holds it. If it does not fit, it wraps, and that is the error ``NAME_wraps``.

        With no name, the line names it. The other casts work alike: ``uint8``, ``uint16``, ``uint64``, ``int8``,
        ``int16``, ``int32`` and ``int64``. Use them in the host and in the kernel.
        """
        return self._cast(value, name, "uint32")

    def uint64(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "uint64")

    def int8(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "int8")

    def int16(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "int16")

    def int32(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "int32")

    def int64(self, value: int, name: str | None = None) -> int:
        return self._cast(value, name, "int64")

    def _cast(self, value: int, name: str | None, dtype: str) -> int:
        trace = self._trace
        if trace is not None:
            trace.step()
        if name is not None and not isinstance(name, str):
            raise slip(f"a cast's name must be text, not {quoted(name)}")
        exact = whole("a value to cast", value)
        code = f"{name}_wraps" if name else f"line_{readers_line().number}_wraps"
        log = trace.log if trace else self._host_log
        log.cast_codes.add(code)
        held = wrapped(exact, dtype)
        if held != exact:
            who = f"on core {trace.core}" if trace else "in the host"
            log.add(code, None, lambda: f"{who}, {describe_wrap(name or 'the value', exact, dtype)}")
        return held

    def launch(
        self, kernel: Kernel, blocks: int, *, ignore: Iterable[str] = (), fields: Mapping[str, Any] | None = None
    ) -> Plan:
        """Follow ``kernel(core)`` for each of ``blocks``, which is ``blockDim``, and return the plan.

        The findings whose codes are in ``ignore`` are shown as notes. ``fields`` are only shown. ``kernel`` may be
        called more than once for a core, so it must change nothing outside itself.
        """
        blocks, shown = whole("blocks", blocks), self._shown_tensor()
        if self._trace is not None:
            raise slip("a kernel cannot launch another")
        if not callable(kernel):
            raise slip(f"the kernel must be a function that takes a core, not {quoted(kernel)}")
        if blocks < 1:
            message = f"a kernel is launched on at least 1 block, not {blocks:,}"
            raise ImpossibleSize(f"{readers_line()}: {message}{self._host_log.earlier_wrap()}")
        limit = min(self._steps, current_allowance().steps or self._steps)
        launch = Launch(partial(self._follow, kernel, blocks), blocks, limit)
        launch.log.merge(self._host_log)
        launch.follow()
        launch.compare_cores(self._tensors, shown, self.cores)

        findings = launch.log.findings(codes_to_ignore(ignore, launch.log.cast_codes, kernel))
        notes = launch.notes
        faults = [found.kind for found in findings if found.severity != "note"]
        if "field_overflow" in faults and len(faults) > 1:
            notes.append("The other findings may follow from a value that wraps, so mend that first.")
        elif faults and "field_overflow" not in faults and launch.skipped_a_turn:
            notes.append(IF_IT_CARRIES_OVER)
        if launch.unchecked:
            findings.append(Finding("not_modelled", "note", launch.unchecked, code="partly_checked"))
        self._launches += 1
        if self._launches > 1:
            notes.append("This DryRun was launched before. That launch has a plan of its own, and is no part of this.")
        return DryPlan(
            operator=self._name,
            arguments={"dtype": shown.dtype, "view": shown.shape, **self._hardware},
            ub_size=self.ub_size,
            cores=self.cores,
            cores_used=blocks,
            view=shown.shape,
            buffers=shown_buffers([phase for one in launch.traces for phase in one.first_phases], self.ub_size),
            second_phase=shown_buffers([phase for one in launch.traces for phase in one.later_phases], self.ub_size),
            schedule=launch.written,
            bytes_moved=launch.main.bytes_moved if launch.written else None,
            tiling_findings=tuple(findings),
            given_fields=dict(fields or {}),
            remarks=tuple(notes),
            steps=launch.steps,
            tensor=shown.name,
            largest=max(math.prod(tensor.shape) for tensor in self._tensors if tensor.role != "workspace"),
            partly=launch.unchecked,
        )

    def _shown_tensor(self) -> GlobalMemory:
        for role in ("output", "input"):
            for tensor in self._tensors:
                if tensor.role == role:
                    return tensor
        raise slip("declare at least one input or output before launch")

    def _follow(self, kernel: Kernel, blocks: int, trace: Trace, index: int) -> None:
        """Run the kernel for one core."""
        self._trace = trace
        try:
            result = kernel(Core(index, blocks, self._chip, self.ub_size, self._tensors, trace))
        except (ImpossibleSize, ZeroDivisionError) as error:  # no plan will show the wrap that may have made the 0
            if wrap := trace.log.earlier_wrap() or self._host_log.earlier_wrap():
                error.args = (f"{error}{wrap}",)
            raise
        finally:
            self._trace = None
        if inspect.isgenerator(result) or inspect.iscoroutine(result):
            raise slip("the kernel never ran: it must be a plain function, with no yield and no async")


def _shape(shape: ShapeLike) -> Shape:
    try:
        return worked_out_shape(shape)
    except ImpossibleSize as error:
        raise ImpossibleSize(f"{readers_line()}: {error}") from None
    except Rejected as error:
        if isinstance(error, Malformed) or isinstance(shape, str):
            raise slip(str(error)) from None
        raise  # no tensor has so many elements, so there is no such call
