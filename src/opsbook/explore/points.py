"""Which of a series' points an axis can hold, and what to say of the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.formats import Array
from ..text.display import PALETTE

SERIES_COLOURS = [PALETTE[number] for number in (0, 5, 2, 1, 3, 4, 7)]


class Points(NamedTuple):
    x: Array
    y: Array
    xlog: bool
    ylog: bool

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike, xlog: int | None, ylog: int | None) -> "Points":
        across, up = (np.ma.filled(np.asanyarray(values, np.float64), np.nan).ravel() for values in (x, y))
        if across.size != up.size:
            raise ValueError(f"a series has {across.size:,} values of x, but {up.size:,} of y")
        return cls(across, up, bool(xlog), bool(ylog))

    @property
    def placed(self) -> Array:
        """Those that have a place along the x axis."""
        return _held(self.x, self.xlog)

    @property
    def inside(self) -> Array:
        return self.placed & _held(self.y, self.ylog)

    @property
    def above(self) -> Array:
        return self.placed & ~(self.y < np.inf)

    @property
    def below(self) -> Array:
        return self.placed & ~self.inside & ~self.above

    def outside(self) -> str:
        """In words, every point that is not inside."""
        edges = ((self.above, "top"), (self.below, "bottom"))
        parts = [f"{_kinds(self.y[at])} (on the {edge} edge)" for at, edge in edges if at.any()]
        if not self.placed.all():
            parts.append(f"{_kinds(self.x[~self.placed])} in x (not drawn)")
        return ", ".join(parts)

    def worst(self) -> int | None:
        """The index of the finite value that is farthest from 0."""
        sizes = np.where(np.isfinite(self.y), np.abs(self.y), -1)
        return int(sizes.argmax()) if sizes.size and sizes.max() >= 0 else None


def _held(values: Array, log: bool) -> Array:
    return np.isfinite(values) & (values > 0) if log else np.isfinite(values)


def _kinds(values: Array) -> str:
    finite = np.isfinite(values)
    kinds = {"NaN": np.isnan(values), "Inf": np.isinf(values), "at 0": values == 0, "negative": finite & (values < 0)}
    return " and ".join(f"{np.count_nonzero(found):,} {name}" for name, found in kinds.items() if found.any())


def power_label(value: float, base: int) -> str:
    """A tick of a logarithmic axis, in plain text."""
    power = round(np.log(value) / np.log(base))
    small = 1 <= value <= 2048 or (base == 10 and 0.01 <= value < 1)
    return f"{value:g}" if small else f"{base}{str(power).translate(str.maketrans('-0123456789', '⁻⁰¹²³⁴⁵⁶⁷⁸⁹'))}"
