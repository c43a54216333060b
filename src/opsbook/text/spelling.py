"""Numbers, choices and shapes, as people type and paste them."""

import math
import operator
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .errors import Rejected, quoted

Shape = tuple[int, ...]
ShapeLike = str | int | Iterable[int]

MAX_RANK = 32
MAX_ELEMENTS = 2**63 - 1
MAX_TEXT = 1000

# What NFKC leaves alone: Chinese list marks, typographic signs and invisible characters.
_MARKS = str.maketrans("×✕、【】−–“”‘’", "xx,[]--\"\"''", "\u200b\ufeff")
_PAIRS = {"()", "[]", "{}"}
_INTEGER_SUFFIX = re.compile(r"(?<=[0-9])(?:ul{0,2}|l{1,2}u?)\b")  # C++'s, as in 4096L
_DIGIT_SEPARATOR = re.compile(r"(?<=[0-9])['_](?=[0-9]{3}(?![0-9]))")
# A function's signature says only `int`, so it is the name that tells bytes from a count.
_NAMES_BYTES = re.compile(r"^the size of|(?<![a-z])(?:ub|l1|l2|tmp|reserved?|workspace|n?bytes)(?:size)?(?![a-z])")
_COUNTS = re.compile(r"^the copies|(?:factor|tile|num|count|rows|cols|elements)$")
_WITH_UNIT = re.compile(r"([0-9,]{1,30})(?:\.([0-9]{1,30}))? ?(?:([kmg])(?:i?b|i)?|b|bytes?|字节)")
_CHIP_LIKE = re.compile(r"[39]10b|910_9[0-9]+")  # which would pass for bytes, or for one of Python's numbers


def tidy(text: str) -> str:
    """Text with full-width marks made plain, and without the quotes, spaces and Chinese full stop around it."""
    plain = unicodedata.normalize("NFKC", text).translate(_MARKS).strip().removesuffix("。").strip()
    return plain.strip("\"'`").strip().removesuffix("。").strip()


def _whole(text: str) -> int:
    """Digits as Python, C++ or prose writes them."""
    digits = _DIGIT_SEPARATOR.sub("", _INTEGER_SUFFIX.sub("", text))
    return int(digits.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", digits) else digits)


def _bytes(text: str) -> int:
    if len(factors := text.split("*", 8)) > 1 and not re.search(r"[bkmg]", text):
        return math.prod(map(_whole, factors))
    if hexadecimal := re.fullmatch(r"(0x[0-9a-f]+)[ul]{0,3}", text):
        return int(hexadecimal[1], 16)
    if not (match := _WITH_UNIT.fullmatch(text)):
        return _whole(text)
    whole, decimals, prefix = match.groups("")
    scaled = int(f"{_whole(whole)}{decimals}") * {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}[prefix]
    count, rest = divmod(scaled, 10 ** len(decimals))
    if rest:
        raise ValueError("a fraction of a byte")
    return int(count)


def _integer_in(name: str, value: str) -> int:
    text = tidy(value).lower().removesuffix(";")
    if _CHIP_LIKE.fullmatch(text):
        raise Rejected(f"{name} must be a whole number, and {quoted(value)} is a chip's name")
    if _NAMES_BYTES.search(name.lower()) and not _COUNTS.search(name.lower()):
        return _bytes(text)
    if _WITH_UNIT.fullmatch(text):  # 8K elements may be 8,000 or 8,192, and 8KB is neither
        raise Rejected(f"{name} must be a whole number with no unit, not {quoted(value)}: write it out in digits")
    return _whole(text)


def parse_int(name: str, value: Any, low: int = -MAX_ELEMENTS, high: int = MAX_ELEMENTS) -> int:
    """A whole number. Where `name` says that it counts bytes, it may be 192KB, 248K, 192*1024 or 0x30000 too."""
    if type(value) is int and low <= value <= high:
        return value
    try:
        number = _integer_in(name, value) if isinstance(value, str) else operator.index(value)
    except Rejected:
        raise
    except (TypeError, ValueError):
        raise Rejected(f"{name} must be a whole number, not {quoted(value)}") from None
    if not low <= number <= high:
        bound = f"at least {low:,}" if number < low else f"at most {high:,}"
        raise Rejected(f"{name} must be {bound}, not {quoted(number)}")
    return number


def parse_float(name: str, value: Any) -> float:
    try:
        # C++ writes 6.0f.
        return float(re.sub(r"(?<=[0-9.])[fF]$", "", tidy(value)) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise Rejected(f"{name} must be a number, not {quoted(value)}") from None


def parse_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """The choice that `value` spells, in any case and with `-` for `_`."""
    if type(value) is str and value in choices:
        return value
    known = {choice.lower(): choice for choice in choices}
    key = tidy(str(value)).lower().replace("-", "_")
    if key not in known:
        raise Rejected(f"{name} must be one of {', '.join(known.values())}, not {quoted(value)}")
    return known[key]


def parse_revision(value: str, revisions: Mapping[str, str]) -> str:
    """The fixed name of a revision. `revisions` has each one's commit, if known, from the oldest to the newest."""
    if type(value) is not str or (value != "latest" and value not in revisions):
        key = tidy(str(value)).lower()
        for name, commit in revisions.items():
            if commit and re.fullmatch(r"[0-9a-f]{7,40}", key) and key[: len(commit)] == commit[: len(key)]:
                return name
        value = parse_choice("revision", value, (*revisions, "latest"))
    return list(revisions)[-1] if value == "latest" else value


def typed(value: Any) -> str:
    """A value as one would type it, for the parsers here to read back."""
    if type(value) is str or type(value) is int:
        return str(value)
    if value is None:
        return ""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={typed(item)}" for name, item in value.items())
    if isinstance(value, tuple | list):
        return ",".join(map(typed, value)) or "scalar"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_sizes(name: str, value: str | Mapping[str, int]) -> dict[str, int]:
    """Byte counts by name, from a mapping or from text such as `a=1,280, b=2KB`."""
    if isinstance(value, str):
        text = re.sub(r" ?[=:] ?", "=", " ".join(re.sub(r"[{}\"']", "", tidy(value)).split())).strip(",; ")
        # A comma ends a size only where another name follows it.
        pairs = [item.partition("=") for item in re.split(r"[,; ](?=[^,;= ]+=)", text) if item]
        if not all(equals for _, equals, _ in pairs):
            raise Rejected(f"{name} must be NAME=BYTES pairs, not {quoted(value)}")
        return {key: parse_int(f"the size of {quoted(key)}", size.rstrip(",; "), 0) for key, _, size in pairs}
    return {key: parse_int(f"the size of {quoted(key)}", size, 0) for key, size in value.items()}


def _unwrap(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in _PAIRS else text


def _may_group_thousands(body: str, least: int) -> bool:
    """Whether `body` also reads as several numbers, `least` of them grouped as 1,280 or 1 280 is."""
    for mark, others in ((",", r" ?(?:[x*]|, ) ?| ,| "), (" ", r" ?[,x*] ?")):
        numbers = re.split(others, body)
        grouped = [number for number in numbers if re.fullmatch(rf"[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+", number)]
        if len(numbers) > 1 and len(grouped) >= least and all(one in grouped or one.isdigit() for one in numbers):
            return True
    return False


def _ambiguity(body: str, bracketed: bool, text: str) -> str | None:
    """The other thing that a shape's text could mean."""
    code = bracketed and "×" not in text  # where a lone 16,256 is a list, as it is in Python and C++
    if re.search(r"[0-9][, ]0[0-9]{2}\b", body) or _may_group_thousands(body, 2 if code else 1):
        return "a comma or a space in it may separate thousands"
    if "x" in body and "," in body:
        return "its x may multiply, or separate dimensions"
    if "*" in body and "," not in body and (code or re.search(r"x|[0-9] [0-9]", body)):
        return "its * may multiply, or separate dimensions"
    return None


def _dimensions_in(text: str) -> list[int]:
    if len(text) > MAX_TEXT:
        raise Rejected(f"a shape may be at most {MAX_TEXT} characters long, not {len(text):,}")
    plain = tidy(text.replace("×", "*") if "," in tidy(text) else text).lower()
    plain = " ".join(_DIGIT_SEPARATOR.sub("", _INTEGER_SUFFIX.sub("", plain)).split())
    plain = re.sub(r"^(?:[\w:<> ]*shape ?(?:=|:(?!:)) ?)?(?:torch\.size ?)?", "", plain).rstrip(",; ")
    body = _unwrap(_unwrap(plain))
    # C++ tests give the origin shape and the storage shape together.
    doubled = re.fullmatch(r"(\{[^{}]*\})\s*,\s*(\{[^{}]*\})", _unwrap(plain))
    if doubled:
        origin, storage = map(_dimensions_in, doubled.groups())
        if origin != storage:
            raise Rejected(f"the origin shape {origin} and the storage shape {storage} differ: give one")
        return origin
    if plain and body in ("", "scalar"):
        return []
    if doubt := _ambiguity(body, body != plain, text):
        raise Rejected(
            f"the shape {quoted(text)} is ambiguous: {doubt}. Write whole numbers with a comma and a space "
            "between dimensions, like [4096, 3584] or [4096, 28*128]"
        )
    if "," in body:  # then commas separate the dimensions, and * multiplies
        parts = re.split(r" ?, ?| ", re.sub(r" ?\* ?", "*", body).removesuffix(",").strip())
    else:
        parts = re.split(r" ?[x*] ?| ", body)
    if not all(re.fullmatch(r"-[0-9]+|[0-9]+(\*[0-9]+)*", part) for part in parts):
        raise Rejected(f"cannot read {quoted(text)} as a shape; write it like 4096,3584 or 2x8x128")
    return [math.prod(map(int, part.split("*"))) for part in parts]


def _is_plain(shape: Sequence[Any]) -> bool:
    """Whether it is a good shape of positive Python ints already, as nearly all of a search's are."""
    for size in shape:
        if type(size) is not int or size < 1:
            return False
    return len(shape) <= MAX_RANK and math.prod(shape) <= MAX_ELEMENTS


def parse_shape(value: ShapeLike, *, dynamic: bool = False) -> Shape:
    """A shape as a tuple. With `dynamic`, -1 (unknown dimension) and -2 (unknown rank) may appear."""
    if (type(value) is tuple or type(value) is list) and _is_plain(value):
        return tuple(value)
    if isinstance(value, str):
        dimensions: list[Any] = _dimensions_in(value)
    else:
        dimensions = list(value) if isinstance(value, Iterable) else [value]
    if len(dimensions) > MAX_RANK:
        raise Rejected(f"a shape may have at most {MAX_RANK} dimensions, not {len(dimensions)}")
    shape = tuple(parse_int("each dimension of a shape", size, -2 if dynamic else 0) for size in dimensions)
    if math.prod(size for size in shape if size > 0) > MAX_ELEMENTS:
        raise Rejected(f"shape {list(shape)} has more than 2^63 - 1 elements")
    return shape
