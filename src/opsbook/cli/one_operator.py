"""The commands that belong to one operator."""

import sys
from argparse import ArgumentParser, Namespace

from ..ops import remainder
from ..ops.mx_quant import decoder
from ..ops.mx_quant.tools.tiling_text import MAX_TEXT, is_failure
from ..ops.params import arguments
from ..ops.remainder.contract import SUCCESS
from ..ops.remainder.tools.promotion_panel import trace_json
from ..ops.remainder.traces import accepted
from ..text.errors import Rejected
from .flags import add_json, add_params
from .output import show

PROMOTE = remainder.OPERATOR.describing(remainder.PROMOTE)


def promote_flags(parser: ArgumentParser) -> None:
    parser.add_argument("call", nargs="*", metavar="FORM SELF OTHER [OUT]", help="the first four flags, by position")
    add_params(
        parser, PROMOTE.params, optional=True, aliases={f"{role}_dtype": role for role in ("self", "other", "out")}
    )
    add_json(parser)


def promote(options: Namespace) -> int:
    unset = [name for name in ("form", "self_dtype", "other_dtype", "out_dtype") if name not in options.texts]
    if len(options.call) > len(unset):
        raise Rejected("promote takes a form and the dtypes of self, other and out, each once")
    result = PROMOTE.function(**arguments(PROMOTE.params, options.texts | dict(zip(unset, options.call, strict=False))))
    show(result, {"traces": [trace_json(traced) for traced in result.traces]}, options.json)
    if all(traced.status != SUCCESS for traced in result.traces):
        accepted(result.traces[0])
    return 0


def explain_flags(parser: ArgumentParser) -> None:
    text = "one or two texts, or a whole gtest failure, each in quotes; - reads standard input"
    parser.add_argument("tilings", nargs="+", metavar="TEXT", help=text)
    add_json(parser)


def explain(options: Namespace) -> int:
    texts = [sys.stdin.read(MAX_TEXT + 1) if text == "-" else text for text in options.tilings]
    # A shell splits one string that has no quotes, and a failure that has quotes inside its quotes.
    if len(texts) > 2 and (all(len(text.split()) == 1 for text in texts) or any(map(is_failure, texts))):
        texts = [" ".join(texts)]
    if len(texts) > 2:
        raise ValueError(f"explain takes one text or two, each in quotes, not {len(texts)}")
    found = decoder.explain_or_compare(*texts)
    if isinstance(found, decoder.Explanation):
        show(found, vars(found), options.json)
    else:
        sides = {"first": vars(found.first), "second": vars(found.second)}
        show(found, sides | {"changed": found.changed, "summary": found.summary}, options.json)
    return 0
