"""How the text typed for a parameter becomes a value of the type that its annotation names."""

import numbers
import re
import sys
from collections import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from .dimensions import dimensions_in
from .errors import Rejected, quoted
from .spelling import Shape, ShapeLike, parse_choice, parse_float, parse_int, parse_shape, parse_sizes, typed
from .tidying import Ambiguous, tidy, unbracketed

_SEQUENCES = (tuple, list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_MAPPINGS = (dict, abc.Mapping, abc.MutableMapping)
_DTYPE_LIBRARIES = ("numpy", "ml_dtypes", "torch")
# The members of a union are tried in this order, so that "4" is a number wherever it can be.
_KINDS = ("choice", "shape", "int", "float", "flag", "any", "list", "path", "text", "none")


@dataclass(frozen=True)
class Reader:
    """Its kind is one of `_KINDS`: a "list" has several items and is no shape, and "none" cannot be typed at all."""

    kind: str
    read: Callable[[str, str], Any]  # from the parameter's name and the text
    choices: tuple[Any, ...] = ()
    only_sequences: bool = False  # every value is a tuple or a list


def _flag(name: str, text: str) -> bool:
    return parse_choice(name, text, ("false", "true", "0", "1")) in ("true", "1")


def _whole_numbers(name: str, text: str) -> Shape:
    if name.endswith("shape"):
        return parse_shape(text, dynamic=True)
    return tuple(parse_int(f"each number of {name}", number) for number in dimensions_in(text))


def _guessed(name: str, text: str) -> Any:
    """For a parameter of no known type: a number, a shape or a word."""
    text = tidy(text)
    if re.fullmatch(r"[1-9]\d{0,2}(,[1-9]\d\d)+", text):
        raise Ambiguous(f"{name} {quoted(text)} is a number or a shape: write {text.replace(',', '')} or [{text}]")
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text == "None":
        return None
    return _first_that_reads([INT, FLOAT, SHAPE, TEXT], name, text)


TEXT = Reader("text", lambda name, text: text)
INT = Reader("int", parse_int)
FLOAT = Reader("float", parse_float)
FLAG = Reader("flag", _flag, (False, True))
SHAPE = Reader("shape", _whole_numbers)
GUESS = Reader("any", _guessed)


def reader_for(hint: Any, default: Any = None) -> Reader:
    """The reader of a type. The parameter's default fills in what the type leaves open, as a bare `tuple` does."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, object):
        return _like(default)
    if hint in (ShapeLike, ShapeLike | None):  # its text is a shape's, and never a word
        return SHAPE
    if origin is Annotated:
        return reader_for(arguments[0], default)
    if origin is Literal:
        return _one_of(arguments)
    if origin in (Union, UnionType):
        return _union([member for member in arguments if member is not NoneType], default)
    if origin in _SEQUENCES:
        return replace(_sequence(hint, default), only_sequences=True)
    if origin in _MAPPINGS and arguments in ((), (str, int)):
        return Reader("list", parse_sizes)
    if isinstance(origin, type):
        return _of_class(origin)
    if hasattr(hint, "__supertype__"):  # a NewType
        return reader_for(hint.__supertype__, default)
    if hasattr(hint, "__value__"):  # an alias made by the `type` statement
        return reader_for(hint.__value__, default)
    return _like(default)


def or_none(reader: Reader) -> Reader:
    """The same reader, for a parameter that may be None."""

    def read(name: str, text: str) -> Any:
        word = tidy(text)
        # Where words are values, "none" may be one of them.
        is_none = word == "None" or (word.lower() == "none" and reader.kind in ("int", "float", "flag", "shape"))
        return None if is_none else reader.read(name, text)

    return replace(reader, read=read)


def admits_none(hint: Any) -> bool:
    return get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)


def _like(default: Any) -> Reader:
    """For a parameter with no annotation."""
    if default is None or type(default) is object:
        return GUESS
    if isinstance(default, type) and default.__module__ in _DTYPE_LIBRARIES:
        return Reader("choice", partial(_dtype_like, default))
    # A default shows one of the things that a parameter takes, and not all.
    return replace(reader_for(type(default), default), only_sequences=False)


def _dtype_like(default: Any, name: str, text: str) -> Any:
    """np.float32 where the default is np.float16, and likewise for PyTorch. The function has imported its library."""
    word = tidy(text).rpartition(".")[2]
    for library in _DTYPE_LIBRARIES:
        found = vars(sys.modules[library]).get(word) if library in sys.modules else None
        if type(found) is type(default):
            return found
    raise Rejected(f"{name} must be a dtype's full name, such as float32, not {quoted(text)}")


def _of_class(kind: type) -> Reader:
    if issubclass(kind, Enum):
        return _member_of(kind)
    if kind is bool:
        return FLAG
    if issubclass(kind, numbers.Integral):
        return INT
    if issubclass(kind, float) or (issubclass(kind, numbers.Real) and kind.__module__ in ("numbers", "numpy")):
        return FLOAT
    if kind is str:
        return TEXT
    if issubclass(kind, PurePath):
        return Reader("path", lambda name, text: Path(text))
    if kind.__module__ == "numpy.dtypes" or (kind.__module__, kind.__name__) == ("numpy", "dtype"):
        return Reader("choice", _numpy_dtype)
    if (kind.__module__, kind.__name__) == ("torch", "dtype"):
        return Reader("choice", partial(_dtype_like, sys.modules["torch"].float32))
    if (kind.__module__, kind.__name__) == ("torch", "Size"):
        return SHAPE
    return _cannot_be_typed(kind.__name__)


def _cannot_be_typed(what: str) -> Reader:
    def refuse(name: str, text: str) -> Any:
        raise Rejected(
            f"{name} takes a value of type {what}, which cannot be given on the command line or in a panel: "
            "give it a default, or call the function from Python"
        )

    return Reader("none", refuse)


def _numpy_dtype(name: str, text: str) -> Any:
    try:
        return sys.modules["numpy"].dtype(tidy(text))
    except (TypeError, SyntaxError):
        raise Rejected(f"{name} must be NumPy's name for a dtype, such as float16, not {quoted(text)}") from None


def _chosen(spellings: Sequence[tuple[str, Any]], listed: str, name: str, text: str) -> Any:
    """The value that `text` spells exactly or, failing that, in another case."""
    word = tidy(text)
    exact = [value for spelling, value in spellings if spelling == word]
    loose = [value for spelling, value in spellings if spelling.lower() == word.lower()]
    if not loose:
        raise Rejected(f"{name} must be one of {listed}, not {word if word.isdigit() else quoted(text)}")
    return (exact or loose)[0]


def _one_of(choices: tuple[Any, ...]) -> Reader:
    """A Literal's."""
    spellings = [(spelling, choice) for choice in choices for spelling in (typed(choice), str(choice))]
    listed = ", ".join(typed(choice) or "None" for choice in choices)
    if all(type(choice) is int for choice in choices):  # they may be written as any number is, 4,096 or 4KB
        return Reader("int", lambda name, text: _chosen(spellings, listed, name, str(parse_int(name, text))), choices)
    return Reader("choice", partial(_chosen, spellings, listed), choices)


def _member_of(kind: type[Enum]) -> Reader:
    """A member is typed as DOUBLE, as Buffering.DOUBLE, or as its value."""
    members = kind.__members__
    spellings = list(members.items())
    spellings += [(f"{kind.__name__}.{name}", member) for name, member in members.items()]
    spellings += [(typed(member.value), member) for member in kind]
    return Reader("choice", partial(_chosen, spellings, ", ".join(members)), tuple(kind))


def _first_that_reads(readers: Sequence[Reader], name: str, text: str) -> Any:
    refusals = []
    for reader in readers:
        try:
            return reader.read(name, text)
        except Ambiguous:
            raise
        except Rejected as refusal:
            refusals.append(str(refusal))
    raise Rejected("; or ".join(refusals))


def _union(members: Sequence[Any], default: Any) -> Reader:
    readers = sorted((reader_for(member, default) for member in members), key=lambda one: _KINDS.index(one.kind))
    usable = [reader for reader in readers if reader.kind != "none"] or readers[:1]
    if str in members and any(get_origin(member) in _MAPPINGS for member in members):
        return replace(TEXT, kind="list")  # the function reads NAME=VALUE pairs itself
    if len(usable) == 1:
        return usable[0]
    kinds = [reader.kind for reader in usable]
    if "list" in kinds:
        return Reader("list", partial(_one_or_several, usable))
    kind = next((kind for kind in ("shape", "int", "float") if kind in kinds), "choice")
    return Reader(kind, partial(_first_that_reads, usable))


def _one_or_several(readers: Sequence[Reader], name: str, text: str) -> Any:
    """For `str | tuple[str, ...]` and the like, where commas or brackets make it several."""
    if re.search(r"[,\[(]", tidy(text)):
        return _first_that_reads([reader for reader in readers if reader.kind in ("shape", "list")], name, text)
    return _first_that_reads([reader for reader in readers if reader.kind != "list"] or readers, name, text)


def _sequence(hint: Any, default: Any) -> Reader:
    arguments = get_args(hint)
    is_fixed = get_origin(hint) is tuple and bool(arguments) and arguments[-1] is not ...
    if arguments:
        items = [reader_for(item) for item in (arguments if is_fixed else arguments[:1])]
    elif isinstance(default, tuple | list) and default:
        types = {type(item) for item in default}
        items = [reader_for(types.pop()) if len(types) == 1 else GUESS]
    else:
        items = [INT]
    if any(item.kind in ("shape", "list", "none") for item in items):
        return _cannot_be_typed(str(hint) if arguments else hint.__name__)
    if all(item is INT for item in items):
        return Reader("shape", partial(_counted_numbers, len(items))) if is_fixed else SHAPE
    return Reader("list", partial(_items, items, is_fixed))


def _require_count(count: int, values: Sequence[Any], name: str, text: str) -> None:
    if len(values) != count:
        raise Rejected(f"{name} must have {count} values with commas between them, not {quoted(text)}")


def _counted_numbers(count: int, name: str, text: str) -> Shape:
    values = _whole_numbers(name, text)
    _require_count(count, values, name, text)
    return values


def _items(readers: Sequence[Reader], is_fixed: bool, name: str, text: str) -> tuple[Any, ...]:
    """Commas separate the items or, where there is none, spaces do."""
    body = unbracketed(tidy(text))
    words = [tidy(word) for word in body.removesuffix(",").split("," if "," in body else None)]
    if not all(words):
        raise Rejected(f"{name} has an empty item in {quoted(text)}")
    if body == tidy(text) and any(" " in word for word in words):
        raise Ambiguous(
            f"{name} {quoted(text)} has both commas and spaces between its words: write commas alone or, "
            "if an item has a space in it, put the list in brackets"
        )
    if is_fixed:
        _require_count(len(readers), words, name, text)
    else:
        readers = [readers[0]] * len(words)
    return tuple(reader.read(name, word) for reader, word in zip(readers, words, strict=True))
