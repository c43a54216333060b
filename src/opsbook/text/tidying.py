"""What every reader of typed or pasted text shares: how it tidies the text, and how it gives up."""

import re
import unicodedata

from .errors import Rejected

# What NFKC leaves alone: Chinese list marks, typographic signs and invisible characters.
_MARKS = str.maketrans("×✕、【】−–“”‘’", "xx,[]--\"\"''", "\u200b\ufeff")
_INTEGER_SUFFIX = re.compile(r"(?<=[0-9])(?:ul{0,2}|l{1,2}u?)(?=x|\b)")  # C++'s, as in 4096L
_DIGIT_SEPARATOR = re.compile(r"(?<=[0-9])['_](?=[0-9]{3}(?![0-9]))")


class Unreadable(Rejected):
    """A value that opsbook itself cannot take, such as a tile of 0. No host has refused it."""


class Ambiguous(Unreadable):
    """Text that could mean two things, so that nothing may guess at it."""


def tidy(text: str) -> str:
    """Text with full-width marks made plain, and without the quotes, spaces and Chinese full stop around it."""
    plain = unicodedata.normalize("NFKC", text).translate(_MARKS).strip().removesuffix("。").strip()
    return plain.strip("\"'`").strip().removesuffix("。").strip()


def plain_digits(text: str) -> str:
    """Lower-case text without the marks that C++ and Python allow in a number, as in 4'096ul and 4_096."""
    return _DIGIT_SEPARATOR.sub("", _INTEGER_SUFFIX.sub("", text))


def unbracketed(text: str) -> str:
    """Text without the pair of brackets around it, if it has one."""
    return text[1:-1].strip() if text[:1] + text[-1:] in ("()", "[]", "{}") else text
