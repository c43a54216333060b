"""What an operator says of itself so that case lists can be read, judged and written. Its own is in `tools/`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..hardware.dtypes import is_integer
from ..hardware.plan import Plan
from ..text.errors import NotModelled, Rejected, quoted
from ..text.spelling import Shape

# Other names for a row-major layout, which an aclnn API takes as it takes ND.
_PLAIN_FORMATS = ("nd", "ncl", "nchw", "nhwc", "hwcn", "ncdhw", "ndhwc")
# Some versions of TTK plant nothing in a tensor of more elements than this.
_LARGEST_PLANTED = 10_000_000


class Values(NamedTuple):
    """What a test draws for a tensor: anything from `low` to `high`, and each of `planted` for certain."""

    low: float
    high: float
    planted: tuple[float, ...] = ()
    bounds_planted: bool = False  # TTK plants `low` and `high` too. Neither ATK nor ATB is known to


class Tensor(NamedTuple):
    shape: Shape | None  # None for an argument that is a scalar
    dtype: str
    values: Values | None = None  # None where they come from a file, and so may be anything
    format: str = "nd"

    def _named(self) -> list[float]:
        """The values that its range names, as its dtype would hold them."""
        if self.values is None:
            named = [-math.inf, math.inf]
        else:
            named = [self.values.low, self.values.high, *self.values.planted]
        named = [value for value in named if not math.isnan(value)]
        if self.dtype.startswith(("uint", "bool")):
            named = [max(value, 0) for value in named]
        if is_integer(self.dtype):
            named = [math.trunc(value) if math.isfinite(value) else value for value in named]
        return named or [0]

    @property
    def least(self) -> float:
        return min(self._named())

    @property
    def greatest(self) -> float:
        return max(self._named())

    @property
    def magnitude(self) -> float:
        return max(map(abs, self._named()))

    def reaches(self, least: float, greatest: float) -> bool:
        """Whether its range, or a value that is planted beside it, lies partly between those two."""
        if self.values is None:
            return True
        low, high = sorted((self.values.low, self.values.high))
        return (low < greatest and high > least) or any(least < value < greatest for value in self.values.planted)

    @property
    def has_zero(self) -> bool:
        """A float that is drawn from a range is 0 only by chance, unless a 0 is planted."""
        values = self.values
        if values is None or values.low == values.high == 0:
            return True
        if (is_integer(self.dtype) or self.dtype == "bool") and self.reaches(-1, 1):
            return True
        bounds = (values.low, values.high) if values.bounds_planted else ()
        planted = {*values.planted, *bounds}
        # A tensor with no room for them all gets some of them, by chance.
        return 0 in planted and len(planted) < math.prod(self.shape or ()) <= _LARGEST_PLANTED

    @property
    def has_special(self) -> bool:
        """Whether it may hold a NaN or an Inf."""
        if "float" not in self.dtype:
            return False
        if self.values is None:
            return True
        return not all(map(math.isfinite, (self.values.low, self.values.high, *self.values.planted)))


class Entry(NamedTuple):
    """A call as a list has it, in any format."""

    api: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...] | None  # None where the list leaves them to the operator
    attributes: Mapping[str, Any]

    @property
    def aclnn(self) -> bool:
        return self.api.startswith("aclnn")


class Signature(NamedTuple):
    """The names of an API's arguments, each kind in its order."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    scalar: str = ""  # the input that is no tensor


class BlindSpot(NamedTuple):
    """What a list cannot show unless some case's inputs pass `seen`."""

    sentence: str
    seen: Callable[..., bool]


class NoTiling(NotModelled):
    """The call is accepted, and never reaches a tiling."""


@dataclass(frozen=True, kw_only=True)
class Listing:
    format: Literal["ttk", "atb"]  # the one that upstream tests the operator in
    signatures: Mapping[str, Signature]  # by each name that lists give it
    arguments: Callable[[Entry], dict[str, Any]]  # a ValueError if the entry is no call at all
    entry: Callable[[Mapping[str, Any]], Entry]  # the way back, with values that leave few blind spots
    outputs: Callable[[Entry], tuple[Tensor, ...]]  # what they have to be
    # `solve`, and the checks that it cannot see. Takes an entry and its arguments, with a chip and perhaps a revision.
    judge: Callable[[Entry, dict[str, Any]], Plan]
    blind_spots: Mapping[str, BlindSpot]
    # Parameters for more searches, for the edges that lie outside a hunt's space or are rare in it.
    corners: tuple[Mapping[str, Any], ...] = ()
    own_values: Values | None = None  # what its test script draws when a list leaves that to it
    # From TTK's inputs and keywords, each output with the name of its dtype. It alone may import NumPy.
    golden: Callable[[Sequence[Any], Mapping[str, Any]], Sequence[tuple[Any, str]]] | None = None


def require_formats(entry: Entry) -> None:
    for tensor in (*entry.inputs, *(entry.outputs or ())):
        if not entry.aclnn and tensor.format != "nd":
            raise Rejected(f"{entry.api} is registered for the format ND only, not {quoted(tensor.format.upper())}")
        if tensor.format not in _PLAIN_FORMATS:
            raise NotModelled(f"what {entry.api} does with the format {quoted(tensor.format.upper())} is not modelled")


def require_outputs(
    entry: Entry, names: Sequence[str], needed: Sequence[Tensor], part: str, status: str | None = None
) -> None:
    """`part` is the field of a `Tensor` that is compared."""
    for name, listed, right in zip(names, entry.outputs or (), needed, strict=False):
        wanted, found = getattr(right, part), getattr(listed, part)
        if found != wanted:
            if part == "shape":
                wanted, found = list(wanted or ()), list(found or ())
            raise Rejected(f"{name} must have the {part} {wanted}, not {found}", status)
