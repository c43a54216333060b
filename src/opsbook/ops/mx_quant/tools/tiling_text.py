"""Read a tiling's fields from a unit test's string, a gtest failure or a log line."""

import re
from typing import Any, NamedTuple

from ....text.errors import quoted
from ....text.tidying import tidy
from ..fields import LEADING_WORDS, MEANINGS, SHOWN_FLOATS, STRUCTS, meanings_of

MAX_TEXT = 100_000
_FLOAT_FIELDS = ("dstTypeMax", *SHOWN_FLOATS)
_LOG_FIELD = re.compile(r"\b([A-Za-z]\w{1,30}) ?[:=] ?(-?(?:[0-9]{1,40}(?:\.[0-9]+)?|nan|inf))")
_GTEST = re.compile(r"Expected equality|Which is:|Value of:|To be equal to:")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# In quotes, where a terminal may have wrapped it; or on one line, if a shell has taken the quotes.
_STRING = re.compile(r'"(\s*-?[0-9]+\s[-0-9\s]{8,})\\?"|(?<=Which is:)((?: +-?[0-9]+){5,})')
_LABEL = re.compile(r"([A-Za-z_][\w.()]*)\s*\n?[^\na-zA-Z]*Which is:\W*$")  # just before such a string
_LOG_PREFIX = re.compile(r"(?i)\btilingData (?:is )?(?=\w+ ?:)")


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
        label = _LABEL.search(plain[: match.start()][-200:])
        sides.append(Side(match[1] or match[2], label[1] if label else ""))
    if not sides:
        raise ValueError("this gtest failure shows no tiling string: it compares something else")
    return sides


def read_fields(text: str) -> tuple[str, dict[str, Any]]:
    """The struct's name, and the fields that the text shows. A test string's floats arrive as integers."""
    plain = tidy(text)
    # A log's prefix has name:number pairs too.
    after_prefix = " ".join(_LOG_PREFIX.split(plain)[-1].split())
    logged = {name: value for name, value in _LOG_FIELD.findall(after_prefix) if name in MEANINGS}
    if logged:
        try:
            return _fields_of_log(logged)
        except ValueError:
            raise ValueError(f"a whole-number field has a fraction in {quoted(text)}") from None
    # A pasted C++ statement has the numbers in one or more string literals.
    literals = re.findall(r'"([-0-9\s]+)"', text)
    numbers = "".join(literals) if literals else plain
    words = re.split(r"[\s,]+", numbers.strip(' ,;"\n'))
    if not all(re.fullmatch(r"-?[0-9]{1,20}", word) for word in words):
        raise ValueError(f"{quoted(text)} is neither a string of whole numbers nor a tiling log line")
    return _fields_of_string([int(word) for word in words])


def _fields_of_log(logged: dict[str, str]) -> tuple[str, dict[str, Any]]:
    """A log is taken to show the struct that has the most of its names."""
    shown = {}
    for struct, record in STRUCTS.items():
        shown[struct] = [name for name in meanings_of(record) if name in logged]
    struct = max(shown, key=lambda one: len(shown[one]))
    return struct, {name: float(logged[name]) if name in _FLOAT_FIELDS else int(logged[name]) for name in shown[struct]}


def _fields_of_string(words: list[int]) -> tuple[str, dict[str, Any]]:
    """The inverse of `fields.string_of`. The number of words tells the struct."""
    for struct, record in STRUCTS.items():
        leading = LEADING_WORDS[record]
        packed_words = 1 if struct == "generic" else 0
        if len(words) != leading + packed_words + 3:
            continue
        fields = dict(zip(meanings_of(record), words[:leading], strict=False))
        if packed_words:
            high, low = divmod(words[leading], 2**32)
            fields |= {"subNumForScale": low, "subNumForFP16Scale": high}
        return struct, fields | dict(zip(SHOWN_FLOATS, words[-3:-1], strict=True))
    raise ValueError(f"a tiling string has 18 numbers (tail axis), 30 (optimized) or 25 (generic), not {len(words)}")
