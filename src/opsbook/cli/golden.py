"""opsbook golden"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..files.goldens import write_goldens
from ..ops.declaration import Operator
from ..ops.params import arguments
from ..text.display import printable
from ..text.spelling import parse_int
from .operands import add_operands, blank_inputs, input_names, open_files, read_inputs
from .output import progress_bar


def golden_flags(parser: ArgumentParser, operator: Operator) -> None:
    add_operands(parser, operator)
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--format", choices=("npy", "bin"), default="npy", help="npy (default) or bin, which packs FP4")
    parser.add_argument("--seed", default="0", help="without --input, inputs are drawn from --shape, --dtype and this")
    if operator.inputs[0] in operator.scalars:
        parser.add_argument("--scalar-first", action="store_true", help="with a drawn tensor, --scalar comes before it")
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def golden(options: Namespace) -> int:
    operator, names = options.operator, input_names(options)
    inputs = read_inputs(options, open_files(names, options.key)) if names else blank_inputs(options)
    with progress_bar() as progress:
        paths, concerns = write_goldens(
            operator,
            inputs,
            arguments(operator.attributes, options.texts),
            Path(options.out),
            form=options.format,
            seed=None if names else parse_int("seed", options.seed, 0),
            overwrite=options.force,
            progress=progress,
        )
    for concern in concerns:
        print(f"opsbook: warning: {concern}", file=sys.stderr)
    print(printable("\n".join(map(str, paths))))
    return 0
