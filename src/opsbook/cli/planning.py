"""The commands that need shapes and names, and no tensors."""

import sys
from argparse import Namespace

from ..hardware.errors import Rejected
from ..hardware.plan import plan_json
from ..ops.registry import PROMOTE_PARAMS, arguments, trace_on_chips
from ..ops.remainder.traces import SUCCESS, accepted, trace_json
from .output import show


def tile(options: Namespace) -> int:
    operator = options.operator
    plan = operator.module("tiling").solve(**arguments(operator.solve_params, vars(options)))
    show(plan, plan_json(plan), options.json)
    return 0 if plan.ok else 1


def promote(options: Namespace) -> int:
    texts = vars(options)
    unset = [param.name for param in PROMOTE_PARAMS[:4] if texts[param.name] is None]
    if len(options.call) > len(unset):
        raise Rejected("promote takes a form and the dtypes of self, other and out, each once")
    result = trace_on_chips(**arguments(PROMOTE_PARAMS, texts | dict(zip(unset, options.call, strict=False))))
    show(result, {"traces": [trace_json(traced) for traced in result.traces]}, options.json)
    if all(traced.status != SUCCESS for traced in result.traces):
        accepted(result.traces[0])
    return 0


def explain(options: Namespace) -> int:
    from ..ops.mx_quant import decoder
    from ..ops.mx_quant.texts import MAX_TEXT

    texts = [sys.stdin.read(MAX_TEXT + 1) if text == "-" else text for text in options.texts]
    if len(texts) > 2 and all(len(text.split()) == 1 for text in texts):  # one string, without its quotes
        texts = [" ".join(texts)]
    if len(texts) > 2:
        raise ValueError(f"explain takes one text or two, each in quotes, not {len(texts)}")
    found = [decoder.explain(text) for text in texts]
    if len(found) == 1:
        show(found[0], vars(found[0]), options.json)
    else:
        both = decoder.Comparison(*found)
        show(both, {"first": vars(found[0]), "second": vars(found[1]), "changed": both.changed}, options.json)
    return 0
