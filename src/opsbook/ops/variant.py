"""Named ways in which an implementation of an operator goes wrong, or merely differs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Change(NamedTuple):
    """One form of a variant: keyword arguments for the operator's `vary`."""

    settings: Mapping[str, Any]
    detail: str = ""


@dataclass(frozen=True)
class Variant:
    """A named implementation. Call it as you would the operator's ``run`` to get its outputs.

    ``name`` and ``message`` say what it does differently. One that has several forms, such as
    ``other_round_mode``, computes the first. One that does not apply to the call changes nothing.
    """

    name: str
    message: str
    forms: Mapping[str, Any] | Callable[[Any], Iterable[Change]] = field(repr=False, compare=False)
    compute: Callable[..., Any] = field(repr=False, compare=False)  # takes this variant, and then `run`'s arguments

    def changes(self, call: Any) -> Iterable[Change]:
        return self.forms(call) if callable(self.forms) else [Change(self.forms)]

    def told(self, change: Change) -> str:
        """The message, for one of its forms."""
        return f"{self.message.removesuffix('.')} ({change.detail})." if change.detail else self.message

    def __call__(self, *operands: Any, **attributes: Any) -> Any:
        return self.compute(self, *operands, **attributes)
