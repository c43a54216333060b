"""What is typed for a parameter of a search: 1..256 and 64..4096:64 are ranges, and a/b are alternatives.

This only cuts the text into single values. Each is then read as `opsbook tile` reads it.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from ..hardware.chips import parse_chips
from ..hardware.integers import length_of
from ..ops.params import Param
from ..text.dimensions import dimension_words, size_of
from ..text.errors import Rejected, quoted
from ..text.spelling import parse_float, parse_int
from ..text.tidying import tidy

MAX_LISTED = 10_000  # values in a range of anything but whole numbers
# Only these are made plain before the cut, since the reader of shapes tells × from x.
_WIDE_MARKS = str.maketrans("／（）［］【】｛｝", "/()[][]{}")
_SLASH = re.compile(r"(?<!\\)/")  # after a backslash, it is part of a value
# A slash between whole values, each of which is in brackets or is a word: [8,128]/[4,64], [8]/scalar, None/[8].
_BETWEEN_WHOLES = re.compile(r"(?<=[\])}])\s*/\s*(?=[\[({a-zA-Z])|(?<=[a-zA-Z])\s*/\s*(?=[\[({])")
# 128,256 would read as one number, with a comma for its thousands.
_POWERS_OF_TWO = re.compile(r"(?:1|2|4|8|16|32|64|128|256|512)(?:,(?:128|256|512))+")


def parse_parameters(params: Iterable[Param], texts: Mapping[str, str]) -> dict[str, Any]:
    known = {param.name: param for param in params}
    return {name: parse_values(known[name], text) for name, text in texts.items() if tidy(text)}


def parse_values(param: Param, text: str) -> Any:
    """One value, a range, or a list of alternatives. A shape is a tuple, each of whose dimensions is one of those."""
    plain = tidy(text)
    if param.name == "chip" and param.kind == "text":
        with suppress(ValueError):  # a reader's function may have names of its own
            return _one_or_all(parse_chips(text))
    if param.kind == "int" and _POWERS_OF_TWO.fullmatch(plain):
        raise Rejected(
            f"{param.name} {quoted(text)} may be one number or several: "
            f"write {plain.replace(',', '')} or {plain.replace(',', '/')}"
        )
    if _is_one_value(param, plain):
        return _one_value(param, text)
    if _holds_sequences(param, plain):
        return _sequences(param, text)
    if param.kind in ("int", "any"):
        options = _alternatives(param.name, plain, param.value, param.parse)
    else:
        options = _listed(param, plain)
    are_shapes = [isinstance(option, tuple) for option in options if option is not None]
    if param.kind == "any" and any(are_shapes) and not all(are_shapes):
        raise Rejected(f"{param.name} {quoted(text)} mixes numbers and shapes: put each shape in brackets")
    return _one_or_all(options)


def _one_or_all(options: list[Any]) -> Any:
    return options[0] if len(options) == 1 else options


def _is_one_value(param: Param, plain: str) -> bool:
    if ".." not in plain and "/" not in plain:
        return True
    if param.kind in ("path", "none") or plain in (*param.default, *param.choices):
        return True
    return param.kind in ("text", "any") and os.path.exists(plain)


def _one_value(param: Param, text: str) -> Any:
    try:
        value = param.value(text)
    except Rejected as error:
        if "," in tidy(text) and param.kind not in ("shape", "list", "any", "none"):
            raise Rejected(f"{error}; write alternatives with slashes, as in 8/64/128") from None
        raise
    return [value] if isinstance(value, list) else value  # a bare list would mean alternatives


def _holds_sequences(param: Param, plain: str) -> bool:
    if param.kind == "list":  # str | tuple[str, ...] takes single words too
        return param.reader.only_sequences or re.search(r"[,=\[({]", plain) is not None
    return param.kind == "shape" or (param.kind == "any" and plain[0] in "[({")


def _words(name: str, text: str) -> list[str]:
    words = [word.strip().replace("\\/", "/") for word in _SLASH.split(text)]
    if not all(words):
        raise Rejected(f"{name} has an empty alternative in {quoted(text)}; write a slash within a value as \\/")
    return words


def _range_parts(name: str, word: str) -> tuple[str, str, str | None]:
    """The texts of its first value, its last, and its step."""
    parts = re.fullmatch(r"([^:]+?)\.\.([^:]+)(?::([^:]+))?", word)
    if parts is None or "..." in word or word.count("..") > 1:
        raise Rejected(f"cannot read {quoted(word)} as a range of {name}; write it like 1..256 or 64..4096:64")
    return _without_power(parts[1].strip()), _without_power(parts[2].strip()), parts[3]


def _without_power(text: str) -> str:
    """An end of a range may be written 2^31 or 2**31."""
    power = re.fullmatch(r"2(?:\^|\*\*)([0-5]?\d|6[0-2])", text)
    return str(2 ** int(power[1])) if power else text


def _whole_range(name: str, word: str, read: Callable[[str], Any]) -> range:
    def number(text: str) -> int:
        value = read(text)
        if type(value) is not int:
            raise Rejected(f"the range {quoted(word)} of {name} must be of whole numbers, and {quoted(text)} is none")
        return value

    first, last, step = _range_parts(name, word)
    values = range(number(first), number(last) + 1, parse_int(f"the step of {name}", step or 1, 1))
    if not values:
        raise Rejected(f"the range {quoted(word)} of {name} is empty")
    return values


def _alternatives(name: str, text: str, read: Callable[[str], Any], read_end: Callable[[str], Any]) -> list[Any]:
    """Single values, which `read` reads, and ranges of whole numbers, whose ends `read_end` does."""
    return [_whole_range(name, word, read_end) if ".." in word else read(word) for word in _words(name, text)]


def _listed(param: Param, text: str) -> list[Any]:
    """For a parameter that takes more than whole numbers. A range is written out, and each of its values is read."""
    options = []
    for word in _words(param.name, text):
        if ".." not in word or "/" in word:
            options.append(param.value(word))
        elif param.kind == "float" and (long_run := _long_run(param.name, word)):
            options.append(long_run)
        else:
            options += [param.value(one) for one in _written_out(param, word)]
    return options


def _long_run(name: str, word: str) -> range | None:
    """Whole numbers that are too many to write out. They stay ints, which Python takes for floats."""
    with suppress(Rejected):
        values = _whole_range(name, word, partial(parse_int, name))
        if length_of(values) > MAX_LISTED:
            return values
    return None


def _written_out(param: Param, word: str) -> list[str]:
    first_text, last_text, step_text = _range_parts(param.name, word)
    # As decimals, ten steps of 0.1 are exactly 1.
    first, last, step = (
        Decimal(repr(parse_float(f"each number of {param.name}'s range", text)))
        for text in (first_text, last_text, step_text or "1")
    )
    if not all(number.is_finite() for number in (first, last, step)) or last < first or step <= 0:
        raise Rejected(f"the range {quoted(word)} of {param.name} must rise, by a step above 0, between finite ends")
    # Nobody who writes 0..1 or 0.5..2 for a float means steps of 1.
    has_fraction = "." in first_text + last_text or first != int(first) or last != int(last)
    needs_step = has_fraction or (first == 0 and last == 1)
    if param.kind == "float" and step_text is None and needs_step:
        raise Rejected(f"{param.name} takes fractions, so the range {quoted(word)} needs a step, as 0..1:0.25 has")
    if (last - first) / step >= MAX_LISTED:
        raise Rejected(f"a range of {param.name} may have at most {MAX_LISTED:,} values, and {quoted(word)} has more")
    count = int((last - first) / step) + 1
    return [format((first + turn * step).normalize(), "f") for turn in range(count)]


def _sequences(param: Param, text: str) -> Any:
    """Shapes, or lists of other items. Whole ones are alternatives when each is in its brackets."""
    wholes = _BETWEEN_WHOLES.split(text.translate(_WIDE_MARKS))
    if len(wholes) > 1:
        return [parse_values(param, whole) for whole in wholes]
    if param.kind == "list":
        if ".." in text or _SLASH.search(tidy(text)):
            raise Rejected(
                f"{param.name} takes several items at once, so {quoted(text)} could mean several things. "
                "Put each whole alternative in brackets, like [a,b]/[c,d]; write a slash within an item as \\/"
            )
        return param.value(text.replace("\\/", "/"))
    # An end is a plain number, since 1..4*64 could be every size up to 256, or the multiples of 64.
    read, read_end = partial(size_of, text=text), partial(parse_int, f"each end of a range in {param.name}")
    dimensions = [_alternatives(param.name, word, read, read_end) for word in dimension_words(text)]
    # The least shape meets the rules of a single call: its rank, and no size below 0.
    least = [min(one.start if isinstance(one, range) else one for one in options) for options in dimensions]
    param.parse(str(least))
    return tuple(map(_one_or_all, dimensions))
