"""How a long pass over a tensor reports on itself."""

import math
from collections.abc import Callable, Iterator

from ..text.spelling import Shape
from .pieces import Index, extent_of

Progress = Callable[[str, float], None]  # what is being done, and the fraction of it that is


def silently(label: str, fraction: float) -> None:
    pass


def reported(indices: Iterator[Index], shape: Shape, label: str, progress: Progress) -> Iterator[Index]:
    done = 0
    for index in indices:
        yield index
        done += math.prod(extent_of(index))
        progress(label, done / math.prod(shape))
