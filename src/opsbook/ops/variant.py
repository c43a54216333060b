"""Named ways in which an implementation of an operator goes wrong, or merely differs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..numerics.formats import Array
from ..numerics.pieces import Index, in_parallel
from .call import Call


class Expected(NamedTuple):
    """A piece of one output. Where there are bounds, any value between them passes too."""

    value: Array
    low: Array | None = None
    high: Array | None = None


class Change(NamedTuple):
    """One form of a variant: keyword arguments for the operator's `expect`."""

    settings: Mapping[str, Any]
    detail: str = ""


@dataclass(frozen=True)
class Model:
    """An operator whose steps can be swapped for others."""

    prepare: Callable[..., Call]
    expect: Callable[..., Sequence[Expected]]  # (call, *operands, **settings)
    # Views through which outputs in another memory order read as the usual one.
    layout: Callable[..., Sequence[Array]] = lambda call, arrays, settings: arrays


@dataclass(frozen=True)
class Variant:
    """A named implementation. Call it as you would the operator's ``run`` to get its outputs.

    ``name`` and ``message`` say what it does differently. One that has several forms, such as
    ``other_round_mode``, computes the first. One that does not apply to the call changes nothing.
    """

    name: str
    message: str
    model: Model = field(repr=False)
    changes: Callable[[Any], Iterable[Change]] = field(repr=False)

    def __call__(self, *operands: Any, **attributes: Any) -> Any:
        call = self.model.prepare(*operands, **attributes)
        settings = next(iter(self.changes(call)), Change({})).settings
        arrays = call.allocate()
        views = self.model.layout(call, arrays, settings)

        def work(index: Index) -> None:
            expected = self.model.expect(call, *call.read(index), **settings)
            call.write(views, index, [piece.value for piece in expected])

        list(in_parallel(work, call.pieces()))
        return arrays if len(arrays) > 1 else arrays[0]


def catalogue(model: Model, *entries: tuple[str, str, Any]) -> dict[str, Variant]:
    """Variants by name, from a name, a message, and either settings or a function that yields `Change`s."""

    def changes(given: Any) -> Callable[[Any], Iterable[Change]]:
        return given if callable(given) else lambda call: [Change(given)]

    return {name: Variant(name, message, model, changes(given)) for name, message, given in entries}
