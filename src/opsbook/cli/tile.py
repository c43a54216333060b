"""opsbook tile"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from ..hardware.plan import plan_json
from ..ops.declaration import Interface, Operator
from ..ops.params import arguments
from .flags import add_json, add_params
from .output import show


def tile_flags(parser: ArgumentParser, operator: Interface) -> None:
    add_json(parser)
    add_params(parser, operator.params)


def tile(options: Namespace) -> int:
    operator = options.operator
    call = arguments(operator.params, options.texts)
    with redirect_stdout(sys.stderr):  # what a reader's function prints is not the result
        plan = operator.function(**call)
    show(plan, plan_json(plan) | ({} if isinstance(operator, Operator) else {"arguments": call}), options.json)
    return 0 if plan.ok else 1
