"""The panels that need only the standard library, and so also run in a reader's browser."""

import json
import traceback
from functools import partial
from typing import Any

from .. import budget
from ..hardware.buffers import Buffer
from ..hardware.display import Line, to_html
from ..hardware.errors import Rejected, describe
from ..hardware.integers import ceil_div, round_down, round_up
from ..ops import mx_quant, selu_grad
from ..ops.mx_quant.decoder import Comparison
from ..ops.registry import INFER_SHAPE_PARAMS, OPERATORS, PROMOTE_PARAMS, Operator, Param, trace_on_chips
from .panels import Panel

# A panel should answer at once. Larger searches belong in a test.
PANEL_POINT_LIMIT = 200_000
_SNIPPET = "<your code>"
_EXAMPLE_SNIPPET = """\
def buffers(channels):
    # The host's formula: one 256-byte vector for each channel
    tile = min(channels, (ub_size // 2 - 16 * 64) // 512)
    # The kernel's InitBuffer calls
    data = [Buffer(name, 256 * tile, copies=2) for name in ("x", "y")]
    small = ("gamma", "beta", "mean", "variance")
    return data + [Buffer(name, 4 * tile, copies=2) for name in small]

ranges = {"channels": range(1, 1025)}
"""


def _plan(operator: Operator, **given: Any) -> str:
    return operator.module("tiling").solve(**given)._repr_html_()


def _first_look(**given: Any) -> str:
    return to_html(mx_quant.solve(**given)._memory_blocks())


def _inferred_shape(**given: Any) -> str:
    return to_html([Line(str(list(selu_grad.infer_shape(**given))), "Shape of y", "good")])


def _decoded(text: str, second_text: str | None = None) -> str:
    first = mx_quant.explain(text)
    return (first if second_text is None else Comparison(first, mx_quant.explain(second_text)))._repr_html_()


def _searched(code: str, ub_size: int) -> str:
    """Runs what the reader typed into the panel, on their own machine. It never comes from a link or a file."""
    names: dict[str, Any] = {"Buffer": Buffer, "ub_size": ub_size}
    names |= {"ceil_div": ceil_div, "round_up": round_up, "round_down": round_down}
    try:
        exec(compile(code, _SNIPPET, "exec"), names)
        if not callable(names.get("buffers")) or not isinstance(names.get("ranges"), dict):
            raise Rejected("define a function `buffers` and a dict `ranges`")
        found = budget.first_overflow(names["buffers"], ub_size, names["ranges"], limit=PANEL_POINT_LIMIT)
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _SNIPPET]
        where = f"line {lines[-1]}: " if lines else ""
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise Rejected(f"{where}{kind}{describe(error)}") from None
    if found is None:
        return to_html([Line(f"every point of the ranges stays within {ub_size:,} bytes.", "No overflow", "good")])
    return found._repr_html_()


_OLD_STRING = "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 1528 0 0 0"

PANELS = {
    panel.name: panel
    for panel in (
        *(
            Panel(operator.name, f"{operator.title} tiling", operator.solve_params, partial(_plan, operator))
            for operator in OPERATORS.values()
        ),
        Panel("first_look", "Does a DynamicMxQuant tile fit?", OPERATORS["mx_quant"].solve_params[:5], _first_look),
        Panel("promote", "Remainder promotion", PROMOTE_PARAMS, lambda **given: trace_on_chips(**given)._repr_html_()),
        Panel("infer_shape", "SeluGrad shape inference", INFER_SHAPE_PARAMS, _inferred_shape),
        Panel(
            "explain",
            "Tiling string decoder",
            (
                Param("text", "a unit test's string, or a log line", _OLD_STRING, required=True, kind="long"),
                Param("second_text", "another, to see what changed", kind="long"),
            ),
            _decoded,
        ),
        Panel(
            "budget",
            "Budget checker",
            (
                Param("code", "Python that defines buffers and ranges", _EXAMPLE_SNIPPET, required=True, kind="code"),
                Param("ub_size", "bytes of UB", "253952", required=True, kind="int"),
            ),
            _searched,
        ),
    )
}


def answer_page(name: str, texts: str) -> str:
    """What the page's worker calls, with the form's values as JSON."""
    return PANELS[name].answer(json.loads(texts)).html
