"""The command line's reference tables, read off its parser."""

import argparse
import re
from collections.abc import Iterator

from ..site.tables import markdown_table
from .parser import COMMANDS, build_parser


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return dict(groups[0].choices) if groups else {}


def _flags(parser: argparse.ArgumentParser) -> list[tuple[str, str]]:
    return [
        (
            f"`{action.option_strings[0] if action.option_strings else action.metavar}`",
            re.sub(r"--[a-z=-]+", r"`\g<0>`", str(action.help))
            + " (required)" * (action.required and action.nargs != "*"),
        )
        for action in parser._actions
        if action.dest != "help" and action.help != argparse.SUPPRESS
    ]


def _tables(command: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    by_operator = {name: _flags(sub) for name, sub in _subcommands(parser).items()}
    everyones = [
        flag
        for flag in next(iter(by_operator.values()), _flags(parser))
        if all(flag in flags for flags in by_operator.values())
    ]
    yield f"{parser.description}\n"
    yield markdown_table(
        (f"Every `opsbook {command} OP`" if by_operator else f"`opsbook {command}`", "Meaning"), everyones
    )
    # The searches take the flags of tile.
    for name, flags in by_operator.items() if COMMANDS[command].module != "searches" else ():
        table = markdown_table(("Flag", "Meaning"), (flag for flag in flags if flag not in everyones))
        yield f"```{{dropdown}} Further flags of opsbook {command} {name}\n{table}```\n"


def flags(command: str) -> str:
    return "\n".join(_tables(command, _subcommands(build_parser([command]))[command]))
