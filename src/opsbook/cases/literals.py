"""The values in a list's cells. TTK evaluates its cells as Python; these are only parsed."""

import ast
import math
import re
import warnings
from functools import lru_cache
from typing import Any

from ..text.errors import quoted
from ..text.spelling import Shape, parse_shape
from ..text.tidying import tidy

MAX_CELL = 10_000
_NAMES = {"inf": math.inf, "nan": math.nan}


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=int() | float() | str() | None as value):
            return value
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_value, items))
        case ast.Dict(keys=keys, values=values) if all(isinstance(key, ast.Constant) for key in keys):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            if isinstance(number := _value(operand), int | float):
                return -number if isinstance(sign, ast.USub) else number
        case ast.Name(id=name):
            if name in _NAMES:
                return _NAMES[name]
            raise ValueError(f"has {quoted(name)} without quotes")
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str() as text)], keywords=[]):
            if text.strip().lower().lstrip("+-") in ("inf", "infinity", "nan"):
                return float(text)
    raise ValueError("is code and not a literal, and cells are never evaluated")


@lru_cache(4096)
def _parsed(text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python's advice on source code, such as 4in
        return _value(ast.parse(text, mode="eval").body)


def literal(column: str, text: str) -> Any:
    """Lists become tuples. Do not change the result: rows share it."""
    if len(text) > MAX_CELL:
        raise ValueError(f"{column} may be at most {MAX_CELL:,} characters long, not {len(text):,}")
    try:
        return _parsed(text)
    except SyntaxError as error:
        raise ValueError(f"{column} does not parse ({error.msg}): {quoted(text)}") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"{column} is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{column} {error}: {quoted(text)}") from None


def number(what: str, value: Any) -> float:
    """A bound of a range. A whole number stays one, so that it is written back as it was."""
    try:
        converted = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{what} must hold numbers, not {quoted(value)}") from None
    return value if type(value) is int else converted


def shape_in(column: str, name: str, sizes: Any) -> Shape:
    """`name` is the tensor's."""
    if not isinstance(sizes, tuple | list) or not all(type(size) is int and size >= 0 for size in sizes):
        raise ValueError(f"in {column}, {name} needs a shape such as [2, 3], not {quoted(sizes)}")
    return parse_shape(sizes)


@lru_cache(256)
def format_named(text: str) -> str:
    name = tidy(text).lower()
    if not re.fullmatch(r"[a-z0-9_]+", name):
        raise ValueError(f"{quoted(text)} is not the name of a format, such as ND")
    return name
