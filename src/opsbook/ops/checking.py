"""The half of an operator's declaration that needs NumPy: how it runs, and how an output of it is judged."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..numerics.formats import Array
from ..numerics.pieces import Index, all_in_parallel
from ..numerics.standards import Tally
from ..text.spelling import Shape
from .call import Call
from .variant import Change, Variant


class Expected(NamedTuple):
    """A piece of one output. Where there are bounds, any value between them passes too."""

    value: Array
    low: Array | None = None
    high: Array | None = None
    # Where the device's answer is unknown, by the reason: a clause, and a mask. Any value passes, and is counted.
    unknown: Mapping[str, Array] = {}


class Rule(NamedTuple):
    """Upstream's test. An output must pass both parts."""

    words: str
    # A piece of the outputs, and of the golden.
    accepts: Callable[[Sequence[Array], Sequence[Array]], bool] = lambda outputs, golden: True
    # One whole output: its errors, dtype and element count. None where the rule does not cover the dtype.
    overall: Callable[[Tally, str, int], bool | None] = lambda errors, dtype, elements: True


TTK = Rule(
    "TTK at 367509326: floats by its mixed tolerance; integers, FP4 and E8M0 to the bit", overall=Tally.ttk_verdict
)


def _usual_draw(rng: np.random.Generator, call: Call, shapes: Sequence[tuple[int, ...]]) -> Sequence[Array]:
    return [rng.standard_normal(shape).astype(x.dtype) for x, shape in zip(call.inputs, shapes, strict=True)]


@dataclass(frozen=True)
class Judging:
    run: Callable[..., Any]
    call: Callable[..., Call]  # takes `run`'s arguments, but for the plan
    _: KW_ONLY
    gate: str = "Every element is ours, to the bit."
    # (call, operands, golden): the room that the gate leaves around a piece of the kernel's own result.
    slack: Callable[..., Sequence[Expected]] = lambda call, operands, golden: [*map(Expected, golden)]
    upstream: Rule | None = None
    draw: Callable[..., Sequence[Array]] = _usual_draw  # inputs with edge values in them
    # Attributes that follow from the dtypes of a device's outputs, where those are known.
    infer: Callable[[Sequence[str | None]], Mapping[str, Any]] = lambda dtypes: {}
    # (call, the names of the inferred attributes): why a verdict that rests on them may mislead.
    doubts: Callable[..., Iterable[str]] = lambda call, inferred: ()
    # (call): by output, the shape that it has where its rows are kept without the zeros that pad them.
    unpadded: Callable[..., Mapping[str, Shape]] = lambda call: {}
    # (call, operands, outputs), for elements and then their scales: masks of those that agree with each other.
    rescaled: Callable[..., Sequence[Array]] | None = None
    # Each variant's name, its message, and either settings for `vary` or a function that yields `Change`s.
    mistakes: Sequence[tuple[str, str, Any]] = ()
    # By variant, a plainer one that it mostly agrees with. It is named only where that one will not do.
    plainer: Mapping[str, str] = field(default_factory=dict)
    vary: Callable[..., Sequence[Expected]] = lambda call, *operands: [*map(Expected, call.golden(*operands))]
    # Views through which a variant's outputs, if in another memory order, read as the usual one.
    layout: Callable[..., Sequence[Array]] = lambda call, arrays, settings: arrays

    @cached_property
    def variants(self) -> dict[str, Variant]:
        return {name: Variant(name, message, forms, self._compute) for name, message, forms in self.mistakes}

    def _compute(self, variant: Variant, /, *operands: Any, **attributes: Any) -> Any:
        """The outputs of a variant's first form."""
        call = self.prepare(*operands, **attributes)
        settings = next(iter(variant.changes(call)), Change({})).settings
        arrays = call.allocate()
        views = self.layout(call, arrays, settings)

        def work(index: Index) -> None:
            expected = self.vary(call, *call.read(index), **settings)
            call.write(views, index, [piece.value for piece in expected])

        all_in_parallel(work, call.pieces())
        return arrays if len(arrays) > 1 else arrays[0]

    def prepare(self, *operands: Any, **attributes: Any) -> Call:
        """The call that `run` makes of these arguments."""
        bound = inspect.signature(self.run).bind(*operands, **attributes)
        bound.apply_defaults()
        return self.call(**{name: value for name, value in bound.arguments.items() if name != "plan"})


def mix_in(rng: np.random.Generator, arrays: Sequence[Array], edges: Sequence[Sequence[Any]]) -> None:
    """Write each edge case, which has a value for each array, at a random position. Earlier ones come first."""
    size = arrays[0].size
    count = min(size, max(len(edges), size // 64))
    positions = rng.choice(size, count, replace=False)
    for array, column in zip(arrays, zip(*edges, strict=True), strict=True):
        array.flat[positions] = np.resize(np.array(column).astype(array.dtype), count)
