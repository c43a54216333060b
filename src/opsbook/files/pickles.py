"""Read a pickle as inert data. Nothing that it names is imported or called."""

import io
import pickle
import pickletools
from collections.abc import Iterable
from typing import Any

from ..text.errors import quoted

MAX_NAMES = 10_000


class Placeholder:
    """What a pickle would have built: the name that it called, and all that it handed over."""

    name = ""
    args: tuple[Any, ...]
    items: list[tuple[Any, Any]]
    state: Any

    def __new__(cls, /, *args: Any, **keywords: Any) -> "Placeholder":
        self = super().__new__(cls)
        self.args, self.items, self.state = args, [], None
        return self

    def __call__(self, *args: Any) -> "Placeholder":
        return type(self)(*args)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items.append((key, value))

    def extend(self, values: Iterable[Any]) -> None:
        self.items += enumerate(values, len(self.items))

    def add(self, value: Any) -> None:
        self.extend([value])

    def __repr__(self) -> str:
        return f"<{self.name}>"


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data), encoding="latin-1")
        self.classes: dict[str, type] = {}

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}"
        if full not in self.classes:
            if len(self.classes) == MAX_NAMES:
                raise pickle.UnpicklingError(f"more than {MAX_NAMES:,} names")
            self.classes[full] = type("Placeholder", (Placeholder,), {"name": full})
        return self.classes[full]

    def persistent_load(self, pid: Any) -> Any:
        return pid


def unpickle(data: bytes) -> tuple[Any, list[str]]:
    """The data, with a `Placeholder` for each object and a subclass of it for each name; and those names."""
    try:
        for opcode, argument, _ in pickletools.genops(data):
            # The unpickler would allocate a table as long as any index that it is given.
            if opcode.name.endswith("PUT") and int(argument or 0) > len(data):
                raise pickle.UnpicklingError("impossible memo index")
            if opcode.name.startswith("EXT"):  # these bypass find_class
                raise pickle.UnpicklingError("an extension code")
        unpickler = _Unpickler(data)
        return unpickler.load(), list(unpickler.classes)
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"its pickle is damaged ({quoted(str(error))})") from None
