"""One call of Remainder on several chips, for the promotion panel and for `opsbook promote`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ....hardware.chips import parse_chips
from ....text.display import Block, Line, Shown
from ....text.spelling import Shape
from ...declaration import Interface
from ..contract import FORMS
from ..dtype_rules import DTYPES
from ..traces import Trace, checks_table, outcome, trace


@dataclass(frozen=True)
class SideBySide(Shown):
    """One call, traced on several chips."""

    traces: Sequence[Trace]

    def _blocks(self) -> Iterable[Block]:
        yield Line(self.traces[0].call, "Remainder")
        yield from map(outcome, self.traces)
        if len({(traced.status, traced.compute) for traced in self.traces}) > 1:
            yield Line("this call does not behave alike on these chips.", "Porting", "warning")
        yield checks_table(self.traces)


def trace_on_chips(
    form: str,
    self_dtype: str,
    other_dtype: str,
    out_dtype: str | None = None,
    chip: str = "950",
    revision: str = "latest",
    self_shape: Shape | None = None,
    other_shape: Shape | None = None,
    out_shape: Shape | None = None,
) -> SideBySide:
    shapes = (self_shape, other_shape, out_shape)
    traces = [
        trace(form, self_dtype, other_dtype, out_dtype, chip=name, revision=revision, shapes=shapes)
        for name in parse_chips(chip)
    ]
    return SideBySide(traces)


def trace_json(traced: Trace) -> dict[str, Any]:
    names = ("call", "chip", "status", "code", "compute", "unit", "no_kernel")
    return {name: getattr(traced, name) for name in names} | {"checks": [check._asdict() for check in traced.checks]}


PROMOTE = Interface(
    "promote",
    trace_on_chips,
    "Remainder promotion",
    example={"self_dtype": "float64", "other_dtype": "int32"},
    choices={"form": FORMS, "self_dtype": DTYPES, "other_dtype": DTYPES, "out_dtype": DTYPES},
    kinds={"chip": "list"},
    help={
        "form": "which operands are tensors",
        "self_dtype": "dtype of the dividend",
        "other_dtype": "dtype of the divisor",
        "chip": "one chip, or several with commas between",
        "self_shape": "shape of the dividend (default 4)",
        "out_shape": "shape of the result",
    },
)
