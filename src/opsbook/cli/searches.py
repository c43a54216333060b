"""opsbook sweep, hunt and tune"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from typing import Any

from ..ops.declaration import Interface
from ..search.hunting import Hunt
from ..search.pacing import DEFAULT_CALLS
from ..search.ranges import parse_parameters
from ..search.rows import Search
from ..search.sweeping import Sweep
from ..search.tuning import Tuning
from ..text.display import counted, printable
from .flags import add_json, add_params
from .output import progress_bar, show, tell

INTERRUPTED = 130


def _parameters(options: Namespace) -> dict[str, Any]:
    return parse_parameters(options.operator.params, options.texts)


def _run(search: Search, label: str) -> None:
    """After Ctrl-C, the search holds what it has found so far."""
    try:
        # What a reader's function prints is not the result.
        with redirect_stdout(sys.stderr), progress_bar() as progress:
            for fraction in search.steps():
                progress(label, fraction)
    except KeyboardInterrupt:
        tell("interrupted")


def _status(search: Search) -> int:
    """Status 0 is about the calls that were checked, so a script's log is told of the others."""
    if not search.finished:
        return INTERRUPTED
    if search.counts["fails"]:
        return 1
    if search.unchecked and search.unchecked + search.counts["refused"] == search.calls:
        raise ValueError("no call was checked whole: each is refused, not modelled or only partly checked")
    if search.unchecked:
        calls = f"{search.unchecked:,} of {counted(search.calls, 'call')}"
        tell(f"{calls} went unchecked, or partly so: they are not modelled")
    return 0


def sweep_flags(parser: ArgumentParser, operator: Interface) -> None:
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the rows as JSON")
    form.add_argument("--csv", action="store_true", help="print the rows as CSV")
    add_params(parser, operator.params)


def sweep(options: Namespace) -> int:
    result = Sweep(options.operator, _parameters(options))
    _run(result, "Sweeping")
    if options.csv:
        print(printable(result._csv()), end="")
    else:
        show(result, result._json() if options.json else {}, options.json)
    if result.finished and result.counts["refused"] + result.counts["not_modelled"] == result.calls:
        first = result.rows[0].reason
        raise ValueError(f"nothing was checked: every call is refused or not modelled. The first: {first}")
    return _status(result)


def hunt_flags(parser: ArgumentParser, operator: Interface) -> None:
    parser.add_argument("--seed", default="0", help="another seed makes other calls (default 0)")
    parser.add_argument("--calls", help=f"how many calls to try (default {DEFAULT_CALLS:,})")
    add_json(parser)
    add_params(parser, operator.params, optional=True)


def hunt(options: Namespace) -> int:
    result = Hunt(options.operator, _parameters(options), options.seed, options.calls)
    _run(result, "Hunting")
    show(result, result._json(), options.json)
    return _status(result)


def tune_flags(parser: ArgumentParser, operator: Interface) -> None:
    add_json(parser)
    add_params(parser, operator.params)


def tune(options: Namespace) -> int:
    with redirect_stdout(sys.stderr):
        result = Tuning(options.operator, _parameters(options))
    _run(result, "Tuning")
    show(result, result._json(), options.json)
    if not result.finished:
        return INTERRUPTED
    return 1 if result._failed else 0
