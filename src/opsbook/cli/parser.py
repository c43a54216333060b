"""The commands. Each is a function NAME, beside a function NAME_flags that declares its flags."""

import argparse
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal, NamedTuple, NoReturn

from .. import __version__
from ..ops import OPERATORS
from ..ops.declaration import Interface
from ..text.spelling import UNIT
from .functions import load_function, load_reference


class Command(NamedTuple):
    module: str
    summary: str
    # As OP. A function or a reference is an operator, or else FILE.py:FUNCTION.
    takes: Literal["", "operator", "function", "reference"] = ""


COMMANDS = {
    "tile": Command("tile", "Print a plan. Exits 1 if a finding is an error.", "function"),
    "sweep": Command("searches", "Try every point of a grid. Exits 1 if a plan fails.", "function"),
    "hunt": Command("searches", "Look for the smallest calls that fail. Exits 1 if it finds an error.", "function"),
    "tune": Command("searches", "Search the tile and the split for the best plan. Exits 1 if none fits.", "function"),
    "golden": Command("golden", "Write an operator's expected outputs, and draw its inputs.", "operator"),
    "check": Command("check", "Judge an output, and name its mistake. Exits 1 on a mismatch.", "reference"),
    "cases": Command("cases", "Review case lists, and fill their gaps. Exits 1 on a failure or a disagreement."),
    "plugin": Command("cases", "Print the path of the plugin that makes opsbook TTK's golden."),
    "promote": Command("one_operator", "Trace a Remainder call, on one chip or on several side by side."),
    "explain": Command("one_operator", "Decode a DynamicMxQuant tiling string or log line, or compare two."),
    "book": Command("reading", "Build the book. Needs the book extra."),
    "lab": Command("reading", "Open a copy of the chapters in JupyterLab. Any other --name=value is passed to it."),
}
_COMPARE_CHIPS = ("tile", "sweep", "hunt", "tune")  # for these, a second --chip adds to the first
_FLAG = r"--[\w-]+"


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def build_parser(words: Sequence[str]) -> Parser:
    """Only the command that `words` start with is imported and gets its flags, so that planning starts at once."""
    root = Parser(prog="opsbook", description="Tilings, goldens and diagnoses for Ascend operators, with no NPU.")
    root.add_argument("--version", action="version", version=f"opsbook {__version__}")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        parser = commands.add_parser(name, help=command.summary, description=command.summary)
        if name in words[:1]:
            _complete(parser, name, command, words[1:])
    return root


def _complete(parser: argparse.ArgumentParser, name: str, command: Command, words: Sequence[str]) -> None:
    """Give a command its flags or, if it takes an operator, a subcommand with flags for each."""
    module = import_module(f"{__package__}.{command.module}")
    parser.set_defaults(command=name, handler=getattr(module, name))
    add_flags = getattr(module, f"{name}_flags")
    if not command.takes:
        add_flags(parser)
        return
    offered: list[Interface] = list(OPERATORS.values())
    hint = None
    if command.takes != "operator":
        load, returns = (load_function, "a Plan") if command.takes == "function" else (load_reference, "arrays")
        hint = f"or FILE.py:FUNCTION, for a function of yours that returns {returns}"
        if words and ".py" in words[0]:
            offered.append(load(words[0]))
    operators = parser.add_subparsers(title="operators", metavar="OP", required=True, help=hint)
    for operator in offered:
        inner = operators.add_parser(operator.name, help=operator.title.replace("%", "%%"), description=command.summary)
        inner.set_defaults(operator=operator, several_chips=name in _COMPARE_CHIPS)
        add_flags(inner, operator)


def _joined(argv: Sequence[str]) -> list[str]:
    """The words, with each value that argparse would cut off joined to its flag."""
    words: list[str] = []
    for word in argv:
        if words and re.fullmatch(_FLAG, words[-1]) and re.match(r"-(\.?[0-9]|inf|nan)", word):
            words[-1] += f"={word}"  # argparse takes -1e9, -inf and -1,3 for flags
        elif re.fullmatch(UNIT, word.lower()) and re.search(rf"{_FLAG}[ =][0-9.,]+$", " ".join(words[-2:])):
            words[-1] += f" {word}"  # --ub-size 1572864 bits, pasted with no quotes
        else:
            words.append(word)
    return words


def parse(argv: Sequence[str]) -> argparse.Namespace:
    words = _joined(argv)
    parser = build_parser(words)
    options, extra = parser.parse_known_args(words)
    if extra and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    options.extra, options.texts = extra, getattr(options, "texts", {})
    return options
