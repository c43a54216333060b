"""The commands and their flags. An operator's flags come from the registry."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..ops.registry import OPERATORS, PROMOTE_PARAMS, Operator, Param

_SHORT_FLAGS = {"self_dtype": ("--self",), "other_dtype": ("--other",)}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _Operand(argparse.Action):
    """Keeps files and scalars in the order in which they were typed."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        namespace.operands = [*(namespace.operands or []), *((option_string, value) for value in values)]


class _Listed(argparse.Action):
    """Joins every value, however often the flag is repeated, into the list that one could have typed."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, ",".join(filter(None, [getattr(namespace, self.dest), *values])))


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _add_params(parser: Parser, params: Sequence[Param], *, positional: bool = False) -> None:
    for param in params:
        flags = dict.fromkeys((flag_of(param.name), f"--{param.name}", *_SHORT_FLAGS.get(param.name, ())))
        choices = f": {', '.join(param.choices)}" if param.choices and param.kind not in ("flag", "open") else ""
        options: dict[str, Any] = {"dest": param.name, "help": param.help + choices}
        if param.kind == "flag":
            options |= {"action": "store_const", "const": "true"}
        elif param.listed:
            options |= {"action": _Listed, "nargs": "+"}
        parser.add_argument(*flags, **options, required=param.required and not positional)


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")


def _add_tile(parser: Parser, operator: Operator) -> None:
    _add_params(parser, operator.solve_params)
    _add_json(parser)


def _add_operands(parser: Parser, operator: Operator) -> None:
    operand: dict[str, Any] = {"dest": "operands", "action": _Operand}
    parser.add_argument(
        "--input",
        **operand,
        nargs="+",
        metavar="FILE",
        help=f"an input file, in the order {', '.join(operator.inputs)}",
    )
    if operator.scalars:
        text = "a scalar operand, such as 2.5:float32, in its place among the inputs"
        parser.add_argument("--scalar", **operand, nargs=1, metavar="VALUE[:DTYPE]", help=text)
    for name in ("dtype", "shape"):
        text = f"{name} of the inputs that do not record one; or repeat it, once for each input"
        parser.add_argument(f"--{name}", action="append", default=[], help=text)
    text = "a tensor's name in an archive, repeated for each archive in turn; or write FILE:KEY"
    parser.add_argument("--key", action="append", default=[], help=text)
    _add_params(parser, operator.run_params)


def _add_golden(parser: Parser, operator: Operator) -> None:
    _add_operands(parser, operator)
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument("--format", choices=("npy", "bin"), default="npy", help="npy (default) or bin, which packs FP4")
    parser.add_argument("--seed", default="0", help="without --input, inputs are drawn from --shape, --dtype and this")
    if 0 in operator.scalars:
        parser.add_argument("--scalar-first", action="store_true", help="with a drawn tensor, --scalar comes before it")
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def _add_check(parser: Parser, operator: Operator) -> None:
    _add_operands(parser, operator)
    text = f"an output file, in the order {', '.join(operator.outputs)}"
    parser.add_argument("--output", action="extend", nargs="+", required=True, metavar="FILE", help=text)
    parser.add_argument("--cores", help="vector cores, for the plan in which mismatches are located")
    _add_json(parser)


def build_parser() -> Parser:
    root = Parser(prog="opsbook", description="Tilings, goldens and diagnoses for Ascend operators, with no NPU.")
    root.add_argument("--version", action="version", version=f"opsbook {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str) -> Parser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(handler=handler)
        return parser

    for name, handler, add_flags, summary in (
        ("tile", "planning.tile", _add_tile, "Print an operator's plan. Exits 1 if a finding is an error."),
        ("golden", "tensors.golden", _add_golden, "Write an operator's expected outputs, and draw its inputs."),
        ("check", "tensors.check", _add_check, "Judge an output, and name its mistake. Exits 1 on a mismatch."),
    ):
        operators = command(name, handler, summary).add_subparsers(title="operators", metavar="OP", required=True)
        for operator in OPERATORS.values():
            parser = operators.add_parser(operator.name, help=operator.title, description=summary)
            parser.set_defaults(operator=operator)
            add_flags(parser, operator)

    promote = command("promote", "planning.promote", "Trace a Remainder call, on one chip or on several side by side.")
    promote.add_argument("call", nargs="*", metavar="FORM SELF OTHER [OUT]", help="the first four flags, by position")
    _add_params(promote, PROMOTE_PARAMS, positional=True)
    promote.add_argument("--out", dest="out_dtype", help=argparse.SUPPRESS)
    _add_json(promote)

    explain = command(
        "explain", "planning.explain", "Decode a DynamicMxQuant tiling string or log line, or compare two."
    )
    explain.add_argument(
        "texts", nargs="+", metavar="TEXT", help="one or two texts, each in quotes; - reads standard input"
    )
    _add_json(explain)

    book = command("book", "reading.book", "Build the book. Needs the book extra.")
    book.add_argument("--out", required=True, metavar="DIR", help="the folder for the site")
    book.add_argument("--serve", action="store_true", help="then serve it on 127.0.0.1")
    book.add_argument("--port", default="8000", help="the port to serve on (default 8000; 0 picks a free one)")
    book.add_argument("--force", action="store_true", help="write into a folder that holds other files")

    lab = command(
        "lab", "reading.lab", "Open a copy of the chapters in JupyterLab. Any other --name=value is passed to it."
    )
    lab.add_argument("folder", nargs="?", default="opsbook-chapters", metavar="DIR", help="default opsbook-chapters")
    lab.add_argument("--port", help="the port to serve on")
    return root


def parse(argv: Sequence[str]) -> argparse.Namespace:
    words: list[str] = []
    for word in argv:
        # argparse takes -1e9, -inf and -1,3 for flags.
        if words and re.fullmatch(r"--[\w-]+", words[-1]) and re.match(r"-(\.?[0-9]|inf|nan)", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    parser = build_parser()
    options, extra = parser.parse_known_args(words)
    if extra and options.handler != "reading.lab":
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    options.extra = extra
    return options
