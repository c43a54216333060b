"""The panels of the three searches. Each takes an operator, and its parameters as the command line does."""

import re
import shlex
from typing import Any

from ..ops import OPERATORS, find_operator
from ..ops.declaration import Interface, Operator
from ..search.hunting import Hunt
from ..search.ranges import parse_parameters
from ..search.sweeping import Sweep
from ..search.tuning import Tuning
from ..text.errors import Rejected, quoted
from .panels import reading_input

# A page has little memory. Larger grids belong on the command line.
PANEL_POINT_LIMIT = 20_000


def _texts_of(operator: Operator, flags: str) -> dict[str, str]:
    """What follows each flag, by the parameter's name."""
    before, *parts = re.split(r"(?:^|\s)--([A-Za-z][\w-]*)=?", flags)
    if before.strip():
        raise Rejected(f"write parameters as flags, such as --dtype bf16, not {quoted(before.strip())}")
    texts = {}
    for flag, text in zip(parts[::2], parts[1::2], strict=True):
        name = flag.replace("-", "_")
        if name not in operator.examples:
            raise Rejected(f"{operator.name} has no --{flag}; it has {', '.join(operator.examples)}")
        texts[name] = " ".join(shlex.split(text)) or "true"
    return texts


@reading_input()
def _parameters(op: str, flags: str, *, completed: bool) -> dict[str, Any]:
    """With `completed`, an operand that is left out takes the operator's example, which the result shows."""
    operator = find_operator(op)
    examples = {param.name: param.example for param in operator.params if param.required} if completed else {}
    return parse_parameters(operator.params, examples | _texts_of(operator, flags))


def _sweep(op: str, flags: str = "") -> Sweep:
    return Sweep(op, _parameters(op, flags, completed=True), PANEL_POINT_LIMIT)


def _hunt(op: str, flags: str = "", calls: int = 6000, seed: int = 0) -> Hunt:
    return Hunt(op, _parameters(op, flags, completed=False), seed, calls)


def _tune(op: str, flags: str = "") -> Tuning:
    return Tuning(op, _parameters(op, flags, completed=True))


def _panel(name: str, function: Any, title: str, flags: str) -> Interface:
    help = {"op": "the operator", "flags": flags, "calls": "how many to try", "seed": "another makes other calls"}
    return Interface(
        name, function, title, choices={"op": list(OPERATORS)}, kinds={"flags": "long"}, help=help, slow=True
    )


PANELS = (
    _panel("sweep", _sweep, "Every point of a grid", "such as --shape 1..256,4096/7168 --dtype bf16"),
    _panel("hunt", _hunt, "Does any call fail?", "what to hold, such as --revision before; the rest is searched"),
    _panel("tune", _tune, "Is there a better tiling?", "the call, such as --shape 33,5120 --dtype bf16"),
)
