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
        texts[self.name] = (
            ",".join(filter(None, [texts.get(self.name), " ".join(values)])) if self.nargs == "+" else values
        )


def add_params(
    parser: argparse.ArgumentParser, params: Sequence[Param], *, optional: bool = False, aliases: Mapping[str, str] = {}
) -> None:
    for param in params:
        flags = dict.fromkeys((flag_of(param.name), f"--{param.name}", flag_of(aliases.get(param.name, param.name))))
        choices = f": {', '.join(param.choices)}" if param.choices and param.kind != "flag" else ""
        options: dict[str, Any] = {"help": (param.help + choices).removeprefix(": ").replace("%", "%%")}
        options |= {"nargs": "?", "const": "true"} if param.kind == "flag" else {}
        options |= {"nargs": "+"} if param.kind == "list" else {}
        try:
            parser.add_argument(
                *flags, action=_Text, dest=param.name, required=param.required and not optional, **options
            )
        except argparse.ArgumentError:
            raise ValueError(f"the parameter {param.name} has the name of a flag of {parser.prog}: rename it") from None


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
