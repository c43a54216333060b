"""Which of a series' points an axis can hold, and what to say of the others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.formats import Array

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Points(NamedTuple):
    """A series' values as flat float64 arrays, and whether each axis is logarithmic. Its properties are masks."""

    x: Array
    y: Array
    xlog: bool
    ylog: bool

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike, xlog: int | None, ylog: int | None) -> "Points":
        across, up = _flat(x), _flat(y)
        if across.size != up.size:
            raise ValueError(f"a series has {across.size:,} values of x, but {up.size:,} of y")
        return cls(across, up, bool(xlog), bool(ylog))

    @property
    def placed(self) -> Array:
        """Those that have a place along the x axis."""
        return _held(self.x, self.xlog)

    @property
    def inside(self) -> Array:
        """Those that have a place along both axes."""
        return self.placed & _held(self.y, self.ylog)

    @property
    def above(self) -> Array:
        """Those that go on the top edge: NaN and +Inf."""
        return self.placed & (np.isnan(self.y) | (self.y == np.inf))

    @property
    def below(self) -> Array:
        """Those that go on the bottom edge: -Inf and, on a logarithmic axis, 0 or less."""
        return self.placed & ~self.inside & ~self.above

    def outside(self) -> str:
        """In words, every point that is not inside."""
        parts = []
        if self.above.any():
            parts.append(f"{_kinds(self.y[self.above])} (on the top edge)")
        if self.below.any():
            parts.append(f"{_kinds(self.y[self.below])} (on the bottom edge)")
        if not self.placed.all():
            parts.append(f"{_kinds(self.x[~self.placed])} in x (not drawn)")
        return ", ".join(parts)


def _flat(values: ArrayLike) -> Array:
    """A masked value becomes NaN."""
    return np.ma.filled(np.asanyarray(values, np.float64), np.nan).ravel()


def _held(values: Array, log: bool) -> Array:
    return np.isfinite(values) & (values > 0) if log else np.isfinite(values)


def _kinds(values: Array) -> str:
    finite = np.isfinite(values)
    kinds = {"NaN": np.isnan(values), "Inf": np.isinf(values), "at 0": values == 0, "negative": finite & (values < 0)}
    return " and ".join(f"{np.count_nonzero(found):,} {name}" for name, found in kinds.items() if found.any())


def power_label(value: float, base: int) -> str:
    """A tick of a logarithmic axis, in plain text."""
    least_written_out = 0.01 if base == 10 else 1
    if least_written_out <= value <= 2048:
        return f"{value:g}"
    power = round(np.log(value) / np.log(base))
    return f"{base}{str(power).translate(_SUPERSCRIPTS)}"
