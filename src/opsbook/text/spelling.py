"""Numbers, choices and shapes, as people type and paste them."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from .dimensions import dimensions_in
from .errors import Rejected, quoted
from .tidying import Unreadable, plain_digits, tidy

Shape = tuple[int, ...]
ShapeLike = str | int | Iterable[int]

MAX_RANK = 32
MAX_ELEMENTS = 2**63 - 1

# A function's signature says only `int`, so it is the name that tells bytes from a count.
_NAMES_BYTES = re.compile(r"^the size of|(?<![a-z])(?:ub|l1|l2|tmp|reserved?|workspace|n?bytes)(?:size)?(?![a-z])")
_COUNTS = re.compile(r"^the copies|(?:factor|tile|num|count|rows|cols|elements)$")
UNIT = r"(?P<prefix>[kmg]?)(?:(?<=[kmg])i?)?(?:(?P<bits>bits?|比特)|bytes?|字节|b|(?<=[kmgi]))"
_WITH_UNIT = re.compile(rf"(?P<whole>[0-9,]{{1,30}})(?:\.(?P<decimals>[0-9]{{1,30}}))? ?{UNIT}")
_PREFIXES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}
_CHIP_LIKE = re.compile(r"[39]10b|910_9[0-9]+")  # which would pass for bytes, or for one of Python's numbers


def _whole(text: str) -> int:
    """Digits as Python, C++ or prose writes them."""
    if hexadecimal := re.fullmatch(r"(0x[0-9a-f]+)[ul]{0,3}", text):
        return int(hexadecimal[1], 16)
    digits = plain_digits(text)
    return int(digits.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", digits) else digits)


def _bytes(text: str) -> int:
    factors = text.split("*", 8)
    if len(factors) > 1 and not re.search(r"[bkmg]", text):
        return math.prod(map(_whole, factors))
    size = _WITH_UNIT.fullmatch(text)
    if size is None:
        return _whole(text)
    # A fraction of whole numbers keeps 0.1875MB exact.
    decimals = size["decimals"] or ""
    numerator = int(f"{_whole(size['whole'])}{decimals}") * _PREFIXES[size["prefix"]]
    denominator = 10 ** len(decimals) * (8 if size["bits"] else 1)
    if numerator % denominator:
        raise Unreadable(f"{quoted(text)} is not a whole number of bytes")
    return numerator // denominator


def _integer_in(name: str, value: str) -> int:
    text = tidy(value).lower().removesuffix(";")
    if _CHIP_LIKE.fullmatch(text):
        raise Unreadable(f"{name} must be a whole number, and {quoted(value)} is a chip's name")
    if _NAMES_BYTES.search(name.lower()) and not _COUNTS.search(name.lower()):
        return _bytes(text)
    if _WITH_UNIT.fullmatch(text):  # 8K elements may be 8,000 or 8,192, and 8KB is neither
        raise Unreadable(f"{name} must be a whole number with no unit, not {quoted(value)}: write it out in digits")
    return _whole(text)


def parse_int(name: str, value: Any, low: int = -MAX_ELEMENTS, high: int = MAX_ELEMENTS) -> int:
    """A whole number. Where `name` says that it counts bytes, it may be 192KB, 192*1024 or 1572864 bits too."""
    if type(value) is int and low <= value <= high:
        return value
    try:
        number = _integer_in(name, value) if isinstance(value, str) else operator.index(value)
    except Rejected:
        raise
    except (TypeError, ValueError):
        raise Unreadable(f"{name} must be a whole number, not {quoted(value)}") from None
    if not low <= number <= high:
        bound = f"at least {low:,}" if number < low else f"at most {high:,}"
        raise Unreadable(f"{name} must be {bound}, not {quoted(number)}")
    return number


def parse_float(name: str, value: Any) -> float:
    if isinstance(value, str) and _CHIP_LIKE.fullmatch(tidy(value)):
        raise Unreadable(f"{name} must be a number, and {quoted(value)} is a chip's name")
    try:
        # C++ writes 6.0f.
        return float(re.sub(r"(?<=[0-9.])[fF]$", "", tidy(value)) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise Unreadable(f"{name} must be a number, not {quoted(value)}") from None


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
        try:
            value = parse_choice("revision", value, (*revisions, "latest"))
        except Rejected as error:  # revisions are ours, where other choices are a host's
            raise Unreadable(str(error)) from None
    return list(revisions)[-1] if value == "latest" else value


def typed(value: Any) -> str:
    """A value as one would type it, for the parsers here to read back."""
    if type(value) is str or type(value) is int:
        return str(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, type):  # such as np.float16
        return value.__name__
    if isinstance(value, Mapping):
        return ",".join(f"{name}={typed(item)}" for name, item in value.items())
    if isinstance(value, tuple | list):
        return ",".join(map(typed, value)) or "scalar"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value)


def named(value: Any) -> str:
    """A value for a reader to see. A function cannot be typed, and goes by its name."""
    return getattr(value, "__name__", None) or typed(value)


def parse_sizes(name: str, value: str | Mapping[str, int]) -> dict[str, int]:
    """Byte counts by name, from a mapping or from text such as `a=1,280, b=2KB`."""
    sizes = _named_sizes(name, value) if isinstance(value, str) else value
    return {key: parse_int(f"the size of {quoted(key)}", size, 0) for key, size in sizes.items()}


def _named_sizes(name: str, value: str) -> dict[str, str]:
    text = " ".join(re.sub(r"[{}\"']", "", tidy(value)).split())
    text = re.sub(r" ?[=:] ?", "=", text).strip(",; ")
    sizes = {}
    # A comma ends a size only where another name follows it.
    for pair in filter(None, re.split(r"[,; ](?=[^,;= ]+=)", text)):
        key, equals, size = pair.partition("=")
        if not equals:
            raise Unreadable(f"{name} must be NAME=BYTES pairs, not {quoted(value)}")
        sizes[key] = size.rstrip(",; ")
    return sizes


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
        dimensions: list[Any] = dimensions_in(value)
    else:
        dimensions = list(value) if isinstance(value, Iterable) else [value]
    if len(dimensions) > MAX_RANK:
        raise Rejected(f"a shape may have at most {MAX_RANK} dimensions, not {len(dimensions)}")
    shape = tuple(parse_int("each dimension of a shape", size, -2 if dynamic else 0) for size in dimensions)
    if math.prod(size for size in shape if size > 0) > MAX_ELEMENTS:
        raise Rejected(f"shape {list(shape)} has more than 2^63 - 1 elements")
    return shape
