"""Files and scalars, as they are given on the command line."""

import os
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..files.keys import NeedsKey
from ..files.loading import open_tensor, read_tensor
from ..files.random_inputs import blank, blanks
from ..files.stored import BIT_PATTERNS, Stored
from ..hardware.dtypes import item_size, parse_dtype
from ..numerics.formats import numpy_dtype
from ..ops.declaration import Interface, Operator
from ..ops.params import arguments
from ..text.errors import NotModelled, Rejected, quoted
from ..text.spelling import parse_float, parse_int, parse_shape
from ..text.tidying import tidy
from .flags import add_params
from .output import tell

File = tuple[Path, Stored]
_ARCHIVES = (".npz", ".safetensors", ".pt", ".pth")


class _Operand(Action):
    """Keeps files and scalars in the order in which they were typed."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        namespace.operands = [*(namespace.operands or []), *((option_string, value) for value in values)]


def add_operands(parser: ArgumentParser, operator: Interface) -> None:
    order = ", ".join(operator.inputs) if isinstance(operator, Operator) else "of the function's parameters"
    operand: dict[str, Any] = {"dest": "operands", "action": _Operand}
    parser.add_argument("--input", **operand, nargs="+", metavar="FILE", help=f"an input file, in the order {order}")
    if not isinstance(operator, Operator) or operator.scalars:
        text = "a scalar operand, such as 2.5:float32, in its place among the inputs"
        parser.add_argument("--scalar", **operand, nargs=1, metavar="VALUE[:DTYPE]", help=text)
    for name in ("dtype", "shape"):
        text = f"{name} of the inputs that do not record one; or repeat it, once for each input"
        parser.add_argument(f"--{name}", action="append", default=[], help=text)
    text = "a tensor's name in an archive, repeated for each archive in turn; or write FILE:KEY"
    parser.add_argument("--key", action="append", default=[], help=text)
    if isinstance(operator, Operator):
        add_params(parser, operator.attributes)


def parse_scalar(text: str) -> Any:
    """VALUE:DTYPE, in either order, is a NumPy scalar. A bare value is a Python one."""
    parts = re.split(r"(?<!:):(?!:)", tidy(text).lower())
    if len(parts) == 2 and not re.match(r"[-+.0-9]|inf|nan|true|false", parts[0].strip()):
        parts.reverse()
    if len(parts) > 2:
        raise Rejected(f"write a scalar as VALUE:DTYPE, such as 2.5:float32, not {quoted(text)}")
    word = parts[0].strip()
    value: Any = word == "true"
    if word not in ("true", "false"):
        whole = re.fullmatch(r"[-+]?[0-9]+", word)
        value = parse_int("a scalar", word, -(2**63), 2**64) if whole else parse_float("a scalar", word)
    if len(parts) == 1:
        return value
    dtype = numpy_dtype(parse_dtype(parts[1]))
    with suppress(OverflowError, ValueError, TypeError), np.errstate(over="ignore"):
        scalar = np.array(value, dtype)[()]
        if dtype.kind not in "biu" or scalar.item() == value:
            return scalar
    raise Rejected(f"the scalar {word} is not a value of {dtype.name}")


def _path_and_key(name: str) -> tuple[Path, str | None]:
    """Both may hold colons, so the path is the longest start of `name` that is a file."""
    if not os.path.exists(name):
        for colon in reversed([match.start() for match in re.finditer(":", name)]):
            if os.path.isfile(name[:colon]):
                return Path(name[:colon]), name[colon + 1 :]
    return Path(name), None


def open_files(names: Sequence[str], keys: Sequence[str]) -> list[File]:
    """Open each FILE or FILE:KEY. `keys` go to the archives in turn; first to all, else to those that need one."""
    split = list(map(_path_and_key, names))
    paths, own_keys = [path for path, _ in split], [key for _, key in split]
    waiting = [at for at, path in enumerate(paths) if own_keys[at] is None and path.suffix.lower() in _ARCHIVES]
    if keys and len(keys) != len(waiting):
        waiting = [at for at in waiting if _needs_key(paths[at])] or waiting
    if len(keys) > len(waiting):
        raise ValueError(f"--key was given {len(keys)} times, but {len(waiting)} of the files can take one")
    for at, key in zip(waiting, keys, strict=False):
        own_keys[at] = key
    return [(path, open_tensor(path, key)) for path, key in zip(paths, own_keys, strict=True)]


def _needs_key(path: Path) -> bool:
    try:
        open_tensor(path, None)
    except NeedsKey:
        return True
    return False


def _dealt(flag: str, values: Sequence[str], lacking: Sequence[bool]) -> list[str | None]:
    """One value for each input. Fewer go to the inputs that lack one, or to all if none does."""
    takers = list(lacking) if any(lacking) and len(values) != len(lacking) else [True] * len(lacking)
    if len(values) not in (0, 1, sum(takers)):
        raise ValueError(f"give {flag} once, or once for each of the {len(lacking)} inputs, not {len(values)} times")
    remaining = iter(list(values) * sum(takers))
    return [next(remaining, None) if takes else None for takes in takers]


def input_names(options: Namespace) -> list[str]:
    return [text for flag, text in options.operands or [] if flag == "--input"]


def _among_scalars(options: Namespace, tensors: Iterable[Any]) -> list[Any]:
    remaining = iter(tensors)
    return [next(remaining) if flag == "--input" else parse_scalar(text) for flag, text in options.operands or []]


def _accepts(options: Namespace, files: Sequence[File], shapes: Sequence[str | None], lacking: str) -> bool:
    """Whether the operator takes the call if every file keeps its dtype, and one that has none gets `lacking`."""
    if not isinstance(options.operator, Operator):  # a reader's function might take any
        return True
    try:
        tensors = [
            blank(parse_shape(shape or stored.shape or ()), stored.dtype or parse_dtype(lacking))
            for (_, stored), shape in zip(files, shapes, strict=True)
        ]
        attributes = arguments(options.operator.attributes, options.texts)
        options.operator.prepare(_among_scalars(options, tensors), attributes)
    except (ValueError, NotModelled):
        return False
    return True


def _dtypes(options: Namespace, files: Sequence[File], shapes: Sequence[str | None]) -> list[str | None]:
    """Each file's --dtype. Given once, it retypes no file that the operator takes, beside that dtype or its own."""
    own = [stored.dtype for _, stored in files]
    companions = [*options.dtype, *filter(None, own)]
    if len(options.dtype) != 1 or not any(_accepts(options, files, shapes, dtype) for dtype in companions):
        return _dealt("--dtype", options.dtype, [dtype in (None, *BIT_PATTERNS) for dtype in own])
    stated = parse_dtype(options.dtype[0])
    if stated == "bfloat16" and all(dtype in BIT_PATTERNS for dtype in own):
        return [stated] * len(files)  # NumPy cannot name it in a file, and the flag can mean nothing else
    hint = "; to view its bits as another dtype, give --dtype once for each input" if len(files) > 1 else ""
    for path, stored in files:
        if stored.dtype not in (None, stated) and None not in own:
            raise ValueError(f"{path}: it holds {stored.dtype}, not {stated}, and no input lacks a dtype{hint}")
        if stored.dtype in BIT_PATTERNS and stored.dtype != stated and item_size(stored.dtype) == item_size(stated):
            tell(f"note: {path} is read as the {stored.dtype} that it records{hint}")
    return [None if dtype else stated for dtype in own]


def read_inputs(options: Namespace, files: Sequence[File]) -> list[Any]:
    shapes = _dealt("--shape", options.shape, [stored.shape is None for _, stored in files])
    described = zip(files, _dtypes(options, files, shapes), shapes, strict=True)
    return _among_scalars(options, (read_tensor(*file, dtype, shape) for file, dtype, shape in described))


def blank_inputs(options: Namespace) -> list[Any]:
    """Inputs to be drawn. A scalar is the second operand, unless --scalar-first makes it the dividend."""
    if not options.shape or not options.dtype:
        raise ValueError("give the inputs with --input, or a --shape and a --dtype to draw them from")
    scalars = [parse_scalar(text) for _, text in options.operands or []]
    return blanks(options.operator, options.shape, options.dtype, scalars, getattr(options, "scalar_first", False))
