"""Named ways in which an implementation of an operator goes wrong, or merely differs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ..numerics.pieces import Index, all_in_parallel

if TYPE_CHECKING:
    from .checking import Judging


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
    judging: "Judging" = field(repr=False, compare=False)

    def changes(self, call: Any) -> Iterable[Change]:
        return self.forms(call) if callable(self.forms) else [Change(self.forms)]

    def __call__(self, *operands: Any, **attributes: Any) -> Any:
        call = self.judging.prepare(*operands, **attributes)
        settings = next(iter(self.changes(call)), Change({})).settings
        arrays = call.allocate()
        views = self.judging.layout(call, arrays, settings)

        def work(index: Index) -> None:
            expected = self.judging.vary(call, *call.read(index), **settings)
            call.write(views, index, [piece.value for piece in expected])

        all_in_parallel(work, call.pieces())
        return arrays if len(arrays) > 1 else arrays[0]
