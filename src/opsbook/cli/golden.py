"""opsbook golden"""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files.goldens import FORMATS, Case, Layout, write_goldens
from ..ops.declaration import Operator, flag_of
from ..ops.params import arguments
from ..text.spelling import parse_int, typed
from .operands import add_operands, blank_inputs, input_names, open_files, read_inputs
from .output import progress_bar, tell, with_names
from .stopping import unwinding_on_signals


def golden_flags(parser: ArgumentParser, operator: Operator) -> None:
    add_operands(parser, operator)
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--format", choices=FORMATS, default="npy", help="npy (default) or bin, which packs FP4")
    parser.add_argument("--ttk", action="store_true", help="write the whole case as TTK's prepared data")
    parser.add_argument("--seed", default="0", help="without --input, inputs are drawn from --shape, --dtype and this")
    if operator.inputs[0] in operator.scalars:
        parser.add_argument("--scalar-first", action="store_true", help="with a drawn tensor, --scalar comes before it")
    parser.add_argument("--force", action="store_true", help="replace the case that the folder holds")


def _check_flags(options: Namespace, inputs: Sequence[Any], case: Case) -> Iterator[tuple[str, object]]:
    """The flags with which `check` reads this call's operands in this call's order."""
    if input_names(options):
        yield from options.operands
        for name in ("dtype", "shape", "key"):
            yield from ((flag_of(name), text) for text in getattr(options, name))
    else:
        scalars = iter(options.operands or [])
        for at, x in enumerate(inputs):
            yield ("--input", case.inputs[at]) if isinstance(x, np.ndarray) else next(scalars)
        if options.ttk and options.format == "bin":  # these names hold no shape
            yield from (("--shape", typed(x.shape)) for x in inputs if isinstance(x, np.ndarray))
    yield from ((flag_of(name), text) for name, text in options.texts.items())
    yield from (("--output", path) for path in case.outputs)


def _check_command(options: Namespace, inputs: Sequence[Any], case: Case) -> str:
    words = ["opsbook", "check", options.operator.name]
    for flag, value in _check_flags(options, inputs, case):
        words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(words)


@unwinding_on_signals()
def golden(options: Namespace) -> int:
    operator, files = options.operator, open_files(input_names(options), options.key if input_names(options) else [])
    inputs = read_inputs(options, files) if files else blank_inputs(options)
    with progress_bar() as progress:
        case = write_goldens(
            operator,
            inputs,
            arguments(operator.attributes, options.texts),
            Path(options.out),
            layout=Layout(options.format, options.ttk),
            sources=[path for path, _ in files],
            seed=0 if files else parse_int("seed", options.seed, 0),
            overwrite=options.force,
            progress=progress,
        )
    for concern in case.concerns:
        tell(f"warning: {concern}")
    if files and getattr(options, "scalar_first", False):
        tell("note: --scalar-first is ignored: with --input, the operands go in the order given")
    if older := ", ".join(path.name for path in case.older):
        tell(f"removed the older case's {older}" if options.force else f"note: the folder also holds {older}")
    print(with_names("\n".join(map(str, [*case.inputs.values(), *case.outputs]))), flush=True)
    tell(f"to judge a device's outputs, give them as --output in:\n{_check_command(options, inputs, case)}")
    return 0
