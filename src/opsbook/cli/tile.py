"""opsbook tile"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from typing import Any

from ..hardware.plan import plan_json
from ..ops.declaration import Interface, Operator
from ..ops.params import arguments
from ..search.rows import Row, row_of
from ..search.several_chips import ChipComparison, on_chips
from .flags import add_json, add_params
from .output import show


def tile_flags(parser: ArgumentParser, operator: Interface) -> None:
    add_json(parser)
    parser.add_argument("--strict", action="store_true", help="also exit 1 on a warning, or on what is not checked")
    add_params(parser, operator.params)


def _row_json(row: Row, operator: Interface) -> dict[str, Any]:
    if row.plan is None:
        reason = row.crash.message if row.crash else row.reason
        return {"arguments": row.arguments, "ok": False, "verdict": row.verdict, "reason": reason}
    own = {} if isinstance(operator, Operator) else {"arguments": row.arguments}
    return plan_json(row.plan) | own | {"verdict": row.verdict}


def tile(options: Namespace) -> int:
    operator = options.operator
    call = arguments(operator.params, options.texts)
    with redirect_stdout(sys.stderr):  # what a reader's function prints is not the result
        result = on_chips(operator, call)

    if isinstance(result, ChipComparison):
        rows = list(result.rows.values())
        show(result, {"plans": [_row_json(row, operator) for row in rows]}, options.json)
    else:
        rows = [row_of(result, call)]
        show(result, _row_json(rows[0], operator), options.json)
    if options.strict:
        return int(any(row.verdict != "fits" for row in rows))
    return int(any(row.verdict == "fails" for row in rows))
