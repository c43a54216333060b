"""Read a tiling's fields from a unit test's string, a gtest failure or a log line."""

import re
from typing import Any, NamedTuple

from ...text.errors import quoted
from ...text.spelling import tidy
from .fields import FLOATS, MEANINGS, STRUCTS, fields_of

MAX_TEXT = 100_000
_FLOAT_FIELDS = ("dstTypeMax", *FLOATS)
_LOG_FIELD = re.compile(r"\b([A-Za-z]\w{1,30}) ?[:=] ?(-?(?:[0-9]{1,40}(?:\.[0-9]+)?|nan|inf))")
_GTEST = re.compile(r"Expected equality|Which is:|Value of:|To be equal to:")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# In quotes, where a terminal may have wrapped it; or on one line, if a shell has taken the quotes.
_STRING = re.compile(r'"(\s*-?[0-9]+\s[-0-9\s]{8,})\\?"|(?<=Which is:)((?: +-?[0-9]+){5,})')


class Side(NamedTuple):
    text: str
    label: str = ""  # the C++ variable that held it


def is_failure(text: str) -> bool:
    return bool(_GTEST.search(text))


def split_failure(text: str) -> list[Side]:
    """The tiling strings that a gtest failure shows, in its order. Any other text is one side."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"a tiling text may be at most {MAX_TEXT:,} characters long, not {len(text):,}")
    if not is_failure(text):
        return [Side(text)]
    plain = _COLOUR.sub("", re.sub("[“”]", '"', text))
    start = next(_GTEST.finditer(plain)).start()  # what the test printed before it failed may hold strings too
    sides = []
    for match in _STRING.finditer(plain, start):
        label = re.search(r"([A-Za-z_][\w.()]*)\s*\n?[^\na-zA-Z]*Which is:\W*$", plain[: match.start()][-200:])
        sides.append(Side(match[1] or match[2], label[1] if label else ""))
    if not sides:
        raise ValueError("this gtest failure shows no tiling string: it compares something else")
    return sides


def read_fields(text: str) -> tuple[str, dict[str, Any]]:
    """The struct's name, and the fields that the text shows. A test string's floats arrive as integers."""
    plain = tidy(text)
    # A log's prefix has name:number pairs too.
    tail = " ".join(re.split(r"(?i)\btilingData (?:is )?(?=\w+ ?:)", plain)[-1].split())
    named = {name: value for name, value in _LOG_FIELD.findall(tail) if name in MEANINGS}
    if named:
        struct = max(STRUCTS, key=lambda name: len(named.keys() & STRUCTS[name]))
        try:
            return struct, {
                name: float(named[name]) if name in _FLOAT_FIELDS else int(named[name])
                for name in STRUCTS[struct]
                if name in named
            }
        except ValueError:
            raise ValueError(f"a whole-number field has a fraction in {quoted(text)}") from None
    # A pasted C++ statement has the numbers in one or more string literals.
    literals = re.findall(r'"([-0-9\s]+)"', text)
    words = re.split(r"[\s,]+", ("".join(literals) if literals else plain).strip(' ,;"\n'))
    if not all(re.fullmatch(r"-?[0-9]{1,20}", word) for word in words):
        raise ValueError(f"{quoted(text)} is neither a string of whole numbers nor a tiling log line")
    decoded = fields_of([int(word) for word in words])
    if decoded is None:
        raise ValueError(
            f"a tiling string has 18 numbers (tail axis), 30 (optimized) or 25 (generic), not {len(words)}"
        )
    return decoded
