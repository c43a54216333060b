"""Flags that come from a function's parameters."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from ..ops.declaration import flag_of
from ..ops.params import Param


class _Text(argparse.Action):
    """Keeps what was typed for a parameter in `texts`. Lists are joined, however often their flag is repeated."""

    def __init__(self, option_strings: Sequence[str], dest: str, **options: Any) -> None:
        super().__init__(option_strings, argparse.SUPPRESS, metavar=dest.upper(), **options)
        self.name = dest

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        texts = vars(namespace).setdefault("texts", {})
        if self.nargs != "+":
            texts[self.name] = values
        elif texts.get(self.name):
            texts[self.name] += "," + " ".join(values)
        else:
            texts[self.name] = " ".join(values)


def _help(param: Param) -> str:
    parts = [param.help] if param.kind == "flag" else [param.help, ", ".join(param.choices)]
    return ": ".join(part for part in parts if part).replace("%", "%%")


def add_params(
    parser: argparse.ArgumentParser, params: Sequence[Param], *, optional: bool = False, aliases: Mapping[str, str] = {}
) -> None:
    for param in params:
        # Both --ub-size and --ub_size are taken, and an alias if there is one.
        flags = dict.fromkeys([flag_of(param.name), f"--{param.name}", flag_of(aliases.get(param.name, param.name))])
        options: dict[str, Any] = {"help": _help(param), "required": param.required and not optional}
        if param.kind == "flag":
            options |= {"nargs": "?", "const": "true"}
        elif param.kind == "list" or (param.name == "chip" and parser.get_default("several_chips")):
            options |= {"nargs": "+"}
        try:
            parser.add_argument(*flags, action=_Text, dest=param.name, **options)
        except argparse.ArgumentError:
            raise ValueError(f"the parameter {param.name} has the name of a flag of {parser.prog}: rename it") from None


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
