"""What may lie where an output is wrong. A fill and a copy are here; `displaced` and `scaled` have the rest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..hardware.dtypes import DTYPES, is_float4
from ..numerics.coincidence import Odds, believed, changes, jumps
from ..numerics.differences import is_wide_float
from ..numerics.formats import Array, bits
from ..numerics.pieces import PIECE_ELEMENTS, extent_of
from ..ops.call import STALE_BYTE, Call, take
from .comparing import Part


def lag_of(part: Part) -> int:
    """How far apart the elements of a repeated byte or value are."""
    return 2 if is_float4(part.output.dtype) else 1


def region_of(
    part: Part,
    left: Array,
    predicted: Array,
    edge: int | None,
    *,
    fill: "Fill | None" = None,
    tries: int = 1,
    roughly: bool = False,
) -> Array:
    """The runs, along rows or down columns, that hold the predicted bits or, `roughly`, values near them."""
    # A constant input gives a constant output, right or wrong, and rounding noise may land on an input or a
    # neighbour. So only a gross error where the values change is telling, or else a blank.
    varied = part.expected if fill else part.actual
    agrees, by_chance = part.actual == predicted, part.expected == predicted
    if roughly:
        values, varied = part.values(predicted), part.values(part.actual)
        agrees, by_chance = part.room.allows(varied, values), part.room.allows(part.values(part.expected), values)
    if not (agrees & part.wrong).any():
        return np.zeros_like(agrees)
    tries = max(tries, math.ceil(math.prod(part.output.shape) / PIECE_ELEMENTS))
    # Wide floats seldom agree by luck, even in a tensor that is too small to show that.
    misses = 18 if is_wide_float(part.output.dtype) and not fill else 2
    odds = Odds(min(0.5, np.count_nonzero(by_chance) / agrees.size), tries, misses)

    def along(step: int, left: Array, edge: int | None) -> Array:
        """Through elements that are `step` apart."""
        agree, telling, values, gross = (
            one.reshape(-1, step).T.ravel() for one in (agrees, left, varied, left & ~part.noise)
        )
        if not (fill and fill.is_blank(part)):
            telling = gross & (jumps(values, part.room) if roughly else changes(values, lag_of(part)))
        return believed(agree, telling, odds, edge, gross if fill else None).reshape(step, -1).T.ravel()

    region, width = along(1, left, edge), extent_of(part.index)[-1]
    if 1 < width < agrees.size and (agrees & left & ~region).any():
        return region | along(width, left & ~region, None)
    return region


class Pattern:
    """One thing that can be said of many wrong elements."""

    symptom: ClassVar[str]

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        """Where it holds beyond chance. `left` are the wrong elements yet to explain. For `edge`, see `believed`."""
        raise NotImplementedError

    def words(self, part: Part) -> str:
        """The end of a sentence that begins "12 wrong elements of y"."""
        raise NotImplementedError

    def after(self, part: Part) -> "Pattern | None":
        """What to try first in the next piece, if this held in `part`."""
        return self


@dataclass(frozen=True)
class Fill(Pattern):
    """One bit pattern, or for FP4 one packed byte: a pair of codes."""

    symptom = "unwritten"
    even: int
    odd: int

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        pair = np.array([self.even, self.odd], part.actual.dtype)
        predicted = pair[0] if self.even == self.odd else pair[part.flat & 1]
        return region_of(part, left, predicted, edge, fill=self)

    def _value(self, part: Part) -> float:
        return part.values(np.array([self.even], part.actual.dtype))[0]

    def _byte(self, part: Part) -> int | None:
        """The byte that it repeats, if it does."""
        if is_float4(part.output.dtype) and self.even < 16:
            return self.even | self.odd << 4
        each = set(self.even.to_bytes(part.actual.itemsize, "little"))
        return each.pop() if len(each) == 1 else None

    def is_blank(self, part: Part) -> bool:
        """Whether it is what fresh or poisoned memory holds."""
        return self._byte(part) in (0, STALE_BYTE, 0xFF) or math.isnan(self._value(part))

    def words(self, part: Part) -> str:
        byte, value = self._byte(part), self._value(part)
        if byte == 0:
            return "hold nothing but zeros"
        if byte and DTYPES[part.output.dtype].bits < 8:
            return f"hold nothing but the byte 0x{byte:02X}"
        if math.isnan(value):
            return "hold nothing but NaN"
        return "hold nothing but " + (f"the byte 0x{byte:02X} ({value:.9g})" if byte else f"the value {value:.9g}")


def fills(part: Part, left: Array) -> Iterator[Fill]:
    """The commonest few wrong values, of those that a neighbour repeats."""
    actual, lag, width = part.actual, lag_of(part), extent_of(part.index)[-1]
    at = np.flatnonzero(left & (~changes(actual, lag) | ~changes(actual, width)))
    at = at[:: 1 + at.size // 2048]
    even, odd = actual[at], actual[at]
    if lag == 2 and width % 2 == 0:
        even, odd = actual[at & ~1], actual[at | 1]
    keys = even if lag == 1 else even | odd.astype(np.uint16) << 8
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    for common in first[np.argsort(-counts, kind="stable")[:3]]:
        if even[common] == odd[common] or max(even[common], odd[common]) < 16:
            yield Fill(int(even[common]), int(odd[common]))


@dataclass(frozen=True)
class Copy(Pattern):
    """An input's values in the output's dtype or, where the shapes or widths differ, its bytes."""

    symptom = "copied_input"
    label: str
    raw: bool
    values: Array = field(compare=False)

    def region(self, part: Part, left: Array, edge: int | None) -> Array:
        if self.raw:
            return region_of(part, left, self.values[part.flat], edge)
        converted = take(self.values, part.index).astype(part.output.storage)
        return region_of(part, left, bits(converted.ravel()), edge)

    def words(self, part: Part) -> str:
        return f"are the bytes of {self.label}, unchanged" if self.raw else f"are {self.label}, unchanged"


def copies(call: Call, part: Part) -> Iterator[Copy]:
    output = part.output
    labels = getattr(call, "input_labels", ()) or ["the input"] * len(call.inputs)
    for label, values in zip(labels, call.inputs, strict=True):
        if values.shape == output.shape and DTYPES[output.dtype].bits >= 8 and "float8" not in output.dtype:
            yield Copy(label, False, values)
        size = math.prod(output.shape) * part.actual.itemsize
        alike = (values.shape, values.dtype) == (output.shape, output.storage)
        if values.flags.c_contiguous and values.nbytes >= size and not alike:
            yield Copy(label, True, values.reshape(-1).view(np.uint8)[:size].view(part.actual.dtype))
