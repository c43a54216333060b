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
    """Each flag with its meaning, in Markdown."""
    rows = []
    for action in parser._actions:
        if action.dest == "help" or action.help == argparse.SUPPRESS:
            continue
        name = action.option_strings[0] if action.option_strings else action.metavar
        meaning = re.sub(r"--[a-z=-]+", r"`\g<0>`", str(action.help))
        if action.required and action.nargs != "*":
            meaning += " (required)"
        rows.append((f"`{name}`", meaning))
    return rows


def _tables_by_operator(command: str, operators: dict[str, argparse.ArgumentParser]) -> Iterator[str]:
    """The flags that all operators have, and then each one's own."""
    by_operator = {name: _flags(parser) for name, parser in operators.items()}
    first, *others = by_operator.values()
    shared = [flag for flag in first if all(flag in flags for flags in others)]
    yield markdown_table((f"Every `opsbook {command} OP`", "Meaning"), shared)
    if COMMANDS[command].module == "searches":  # their further flags are those of tile
        return
    for name, flags in by_operator.items():
        table = markdown_table(("Flag", "Meaning"), [flag for flag in flags if flag not in shared])
        yield f"```{{dropdown}} Further flags of opsbook {command} {name}\n{table}```\n"


def flags(command: str) -> str:
    parser = _subcommands(build_parser([command]))[command]
    if operators := _subcommands(parser):
        tables = list(_tables_by_operator(command, operators))
    else:
        tables = [markdown_table((f"`opsbook {command}`", "Meaning"), _flags(parser))]
    return "\n".join([f"{parser.description}\n", *tables])
