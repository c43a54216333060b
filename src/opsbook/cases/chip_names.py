"""The chips that a case names, as lists and people write them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..hardware.chips import Chip, parse_chip, parse_chips
from ..text.errors import quoted
from ..text.tidying import tidy

# A separator, or the place before a second name that follows the first with a space or with nothing.
_BETWEEN_NAMES = re.compile(r"[,;|\n]|\s(?=-)|(?<=[0-9A-Za-z])(?=-?Ascend)|(?<=\s)(?=Ascend)")
# opsbook does not know every chip. This tells such a name from a word that has strayed into the cell.
_LIKE_A_SOC_NAME = re.compile(r"(?i:ascend|kirin)[\w .-]+|[A-Z][A-Za-z][0-9][0-9A-Z]{3,}")


class ListedChips(NamedTuple):
    named: tuple[str, ...] = ()
    ruled_out: tuple[str, ...] = ()


def known_chip(name: str) -> Chip | None:
    try:
        return parse_chip(name)
    except ValueError:
        return None


def chip_label(name: str) -> str:
    """opsbook's name for a chip, or the list's own for one that it does not know."""
    chip = known_chip(name)
    return name if chip is None else chip.part or chip.name


def family_of(label: str) -> str:
    chip = known_chip(label)
    return label if chip is None else chip.name


def atb_family_of(label: str) -> str:
    """ATB's lists have one name, the 910B's, for the 910_93 too."""
    family = family_of(label)
    return "910B" if family == "910_93" else family


def soc_name(label: str) -> str:
    """The short SoC name, which is all that upstream's tools compare."""
    chip = known_chip(label)
    return label if chip is None else f"Ascend{chip.name}"


def asked_chips(text: str | None) -> list[str]:
    """Those that a user asks for, each once."""
    if text is None:
        return []
    return list(dict.fromkeys(map(chip_label, parse_chips(str(text)))))


def _labels(column: str, text: str) -> list[str]:
    if known_chip(text):
        return [chip_label(text)]
    try:
        return [chip_label(name) for name in parse_chips(text)]
    except ValueError:
        words = re.split(r"[\s/]+", text)
    if len(words) > 1 and any(map(known_chip, words)):
        return [label for word in words for label in _labels(column, word)]
    if not _LIKE_A_SOC_NAME.fullmatch(text):
        raise ValueError(f"{column} has {quoted(text)}, which is not the name of a chip, such as Ascend950")
    return [text]


def listed_chips(column: str, items: Iterable[str]) -> ListedChips:
    """An item may hold several names, with any usual mark between them. A minus rules a chip out."""
    named, ruled_out = [], []
    for item in items:
        for part in _BETWEEN_NAMES.split(tidy(item)):
            text = tidy(part).strip("/ ")
            if text.startswith("-"):
                labels = _labels(column, text[1:].strip())
                if len(labels) > 1:
                    raise ValueError(f"{column} has {quoted(text)}: put a minus before each chip that is ruled out")
                ruled_out += labels
            elif text:
                named += _labels(column, text)
    return ListedChips(tuple(named), tuple(ruled_out))
