"""Choose one tensor from an archive, or from nested containers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ..text.errors import quoted
from .pickles import Placeholder

MAX_ENTRIES = 10**6
MAX_DEPTH = 100


class NeedsKey(ValueError):
    """The file holds several tensors."""


def choose_key(keys: Iterable[str], key: str | None) -> str:
    keys = list(keys)
    if key is not None and keys.count(key) > 1:
        raise ValueError(f"it holds several tensors under the one key {quoted(key)}")
    if key in keys or (key is None and len(keys) == 1):
        return keys[0] if key is None else key
    listed = ", ".join(map(quoted, keys[:12])) + (f" and {len(keys) - 12:,} more" if len(keys) > 12 else "")
    if not keys:
        raise ValueError("it holds no tensor")
    if key is None:
        raise NeedsKey(f"it holds several tensors, so give a key: {listed}")
    raise ValueError(f"it has no key {quoted(key)}; it has {listed}")


class Entry(NamedTuple):
    path: tuple[Any, ...]
    value: Any
    owner: str = ""  # the object of unknown meaning that it is a part of, if any

    @property
    def dotted(self) -> str:
        return ".".join(map(str, self.path))

    @property
    def exact(self) -> str:
        return "".join(f"[{part!r}]" for part in self.path)


def _parts(entry: Entry) -> Iterator[Entry]:
    path, value, owner = entry
    pairs: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, Placeholder):
        pairs = value.items
        # An object's arguments and attributes, such as a named tuple's fields or a module's parameters.
        for inside in (value.args, value.state):
            if inside:
                yield Entry(path, inside, owner or value.name)
    elif isinstance(value, dict | list | tuple):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
    for part, item in pairs:
        yield Entry((*path, part), item, owner)


def find_tensors(saved: Any, is_tensor: Callable[[Any], bool]) -> list[Entry]:
    """The tensors in nested dicts, lists, tuples and objects."""
    found, pending, seen = [], [Entry((), saved)], set()
    for entry in pending:
        if len(pending) > MAX_ENTRIES or (len(entry.path) > MAX_DEPTH and not entry.owner):
            raise ValueError("its containers are too many, or too deeply nested")
        if is_tensor(entry.value):
            found.append(entry)
            continue
        if entry.owner:  # objects refer to each other, so each is entered once
            if id(entry.value) in seen or len(entry.path) > MAX_DEPTH:
                continue
            seen.add(id(entry.value))
        pending += [part for part in _parts(entry) if not isinstance(part.value, str | int | float)]
    return found


def choose_entry(entries: list[Entry], key: str | None) -> Any:
    """The tensor that `key` names: as `a.b`, or as `['a']['b']` where the dots could be read in two ways."""
    if key is None and len(entries) == 1 and entries[0].owner:  # it may be only a part of what was meant
        raise NeedsKey(
            f"its one tensor is a part of a {quoted(entries[0].owner)}, and only plain tensors are read unasked; "
            f"to read that part, give the key {quoted(entries[0].dotted)}"
        )
    named = [entry for entry in entries if entry.dotted == key] or [entry for entry in entries if entry.exact == key]
    if len(named) > 1:
        choices = " or ".join(entry.exact for entry in named[:12])
        raise ValueError(f"the key {quoted(key)} is ambiguous, as {len(named)} tensors have it: give {choices}")
    if named:
        return named[0].value
    choose_key([entry.dotted for entry in entries], key)  # raises, unless there is one tensor and no key
    return entries[0].value
