"""Numbers, choices and shapes, as people type and paste them."""

import math
import operator
import re
import unicodedata
from collections.abc import Iterable, Mapping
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


def tidy(text: str) -> str:
    """Text with full-width marks made plain, and without the quotes and spaces around it."""
    return unicodedata.normalize("NFKC", text).translate(_MARKS).strip().strip("\"'`").strip()


def parse_int(name: str, value: Any, low: int = -MAX_ELEMENTS, high: int = MAX_ELEMENTS) -> int:
    try:
        if isinstance(value, str):
            text = tidy(value)
            grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", text)
            number = int(text.replace(",", "") if grouped else text)
        else:
            number = operator.index(value)
    except (TypeError, ValueError):
        raise Rejected(f"{name} must be a whole number, not {quoted(value)}") from None
    if not low <= number <= high:
        bound = f"at least {low:,}" if number < low else f"at most {high:,}"
        raise Rejected(f"{name} must be {bound}, not {quoted(number)}")
    return number


def parse_float(name: str, value: Any) -> float:
    try:
        return float(tidy(value) if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise Rejected(f"{name} must be a number, not {quoted(value)}") from None


def parse_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that `value` spells, in any case and with `-` for `_`."""
    known = {choice.lower(): choice for choice in choices}
    key = tidy(str(value)).lower().replace("-", "_")
    if key not in known:
        raise Rejected(f"{name} must be one of {', '.join(known.values())}, not {quoted(value)}")
    return known[key]


def parse_revision(value: str, revisions: Mapping[str, str]) -> str:
    """The fixed name of a revision. `revisions` has each one's commit, if known, from the oldest to the newest."""
    key = tidy(str(value)).lower()
    for name, commit in revisions.items():
        if commit and re.fullmatch(r"[0-9a-f]{7,40}", key) and key[: len(commit)] == commit[: len(key)]:
            return name
    name = parse_choice("revision", value, (*revisions, "latest"))
    return list(revisions)[-1] if name == "latest" else name


def typed(value: Any) -> str:
    """A value as one would type it, for the parsers here to read back."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={typed(item)}" for name, item in value.items())
    if isinstance(value, tuple | list):
        return ",".join(map(typed, value)) or "scalar"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def parse_sizes(name: str, value: str | Mapping[str, int]) -> dict[str, int]:
    """Byte counts by name, from a mapping or from text such as `a=32, b=64`."""
    if isinstance(value, str):
        text = re.sub(r"\s*[=:]\s*", "=", re.sub(r"[{}\"']", "", tidy(value)))
        pairs = [item.partition("=") for item in re.split(r"[,;\s]+", text) if item]
        if not all(equals for _, equals, _ in pairs):
            raise Rejected(f"{name} must be NAME=BYTES pairs, not {quoted(value)}")
        return {key: parse_int(f"the size of {quoted(key)}", size, 0) for key, _, size in pairs}
    return {key: parse_int(f"the size of {quoted(key)}", size, 0) for key, size in value.items()}


def _unwrap(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in _PAIRS else text


def _dimensions_in(text: str) -> list[int]:
    if len(text) > MAX_TEXT:
        raise Rejected(f"a shape may be at most {MAX_TEXT} characters long, not {len(text):,}")
    plain = re.sub(r"^shape\s*[=:]\s*", "", tidy(text).lower()).rstrip(",; ")
    body = _unwrap(_unwrap(plain.removeprefix("torch.size").strip()))
    # C++ tests give the origin shape and the storage shape together.
    doubled = re.fullmatch(r"(\{[^{}]*\})\s*,\s*(\{[^{}]*\})", _unwrap(plain))
    if doubled:
        origin, storage = map(_dimensions_in, doubled.groups())
        if origin != storage:
            raise Rejected(f"the origin shape {origin} and the storage shape {storage} differ: give one")
        return origin
    if plain and body in ("", "scalar"):
        return []
    parts = re.split(r"\s*[,x*]\s*|\s+", body.removesuffix(",").strip())
    if not all(re.fullmatch(r"-?[0-9]+", part) for part in parts):
        raise Rejected(f"cannot read {quoted(text)} as a shape; write it like 4096,3584 or 2x8x128")
    return [int(part) for part in parts]


def parse_shape(value: ShapeLike, *, dynamic: bool = False) -> Shape:
    """A shape as a tuple. With `dynamic`, -1 (unknown dimension) and -2 (unknown rank) may appear."""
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
