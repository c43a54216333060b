"""Work on a large array in small pieces: for the cache, for bounded memory, and for a few threads."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from ..hardware.integers import round_down
from ..hardware.schedules import boxes
from ..text.display import Progress
from ..text.spelling import Shape

Index = tuple[slice, ...]
Item = TypeVar("Item")
Result = TypeVar("Result")

PIECE_ELEMENTS = 2**17
# Each thread holds one piece's temporaries, so this also bounds memory.
MAX_THREADS = 4


def pieces(
    shape: Shape, granules: Mapping[int, int] = {}, *, size: int = PIECE_ELEMENTS, origin: Shape | None = None
) -> Iterator[Index]:
    """Boxes of about `size` elements that cover `shape`.

    `granules` maps an axis, counted from the end, to a length at whose multiples alone it may be cut.
    """
    rank = len(shape)
    least = [max(1, min(length, granules.get(axis - rank, 1))) for axis, length in enumerate(shape)]
    # Start from the least box, and let each axis grow as far as `size` allows, the last axis first.
    step = list(least)
    for axis in reversed(range(rank)):
        other_axes = math.prod(step) // step[axis]
        room = size // other_axes
        longest = shape[axis] if room >= shape[axis] else round_down(room, least[axis])
        step[axis] = max(least[axis], longest)
    return boxes(origin or (0,) * rank, shape, tuple(step))


def extent_of(index: Index) -> Shape:
    return tuple(part.stop - part.start for part in index)


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def _keep_freed_memory() -> None:
    """glibc hands it back after every piece, and faults it in again, until it has once freed a block this large."""
    np.empty(2**24, np.uint8)  # no page of it is touched


def all_in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`in_parallel`, for small results that are all wanted. The caller works too, so no thread waits for another."""
    numbered = list(enumerate(items))
    remaining = iter(numbered)  # shared: each thread takes the next item from it
    results: dict[int, Result] = {}
    helpers = min(_threads(), len(numbered)) - 1

    def drain() -> None:
        try:
            with np.errstate(all="ignore"):
                for number, item in remaining:
                    results[number] = work(item)
        finally:
            numbered.clear()  # after an error or Ctrl-C, the others stop too

    if helpers > 0:
        _keep_freed_memory()
    with ThreadPoolExecutor(max(helpers, 1)) as pool:
        others = [pool.submit(drain) for _ in range(helpers)]
        drain()
    for other in others:
        other.result()
    return [results[number] for number in range(len(results))]


def _batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while some := list(islice(remaining, size)):
        yield some


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], *, batch: int = 4
) -> Generator[Result, None, None]:
    """`map`, in order, on a few threads and with NumPy's floating-point warnings off."""

    def work_on(some: list[Item]) -> list[Result]:
        with np.errstate(all="ignore"):
            return [work(item) for item in some]

    batches, threads = _batched(items, batch), _threads()
    first = list(islice(batches, 2))  # a single batch would not repay starting threads
    if len(first) < 2 or threads == 1:
        yield from chain.from_iterable(map(work_on, chain(first, batches)))
        return
    _keep_freed_memory()
    with ThreadPoolExecutor(threads) as pool:
        # Executor.map would queue every batch at once.
        pending: deque[Future[list[Result]]] = deque()
        for some in chain(first, batches):
            pending.append(pool.submit(work_on, some))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()


def silently(label: str, fraction: float) -> None:
    pass


def reported(indices: Iterator[Index], shape: Shape, label: str, progress: Progress) -> Iterator[Index]:
    done = 0
    for index in indices:
        yield index
        done += math.prod(extent_of(index))
        progress(label, done / math.prod(shape))
