"""The kernel's pool of equal slots, and the host's count of them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...hardware.buffers import Buffer, Finding
from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, round_down, round_up
from ...hardware.plan import largest_tile_note

CACHE_BYTES = 32768


class Pool(NamedTuple):
    temporaries: int
    widest: int  # bytes of the widest element that the computation holds
    reserved: int  # for the data cache, through which the integer kernels' threads work

    @property
    def slots(self) -> int:
        """Two inputs and an output, double-buffered, and the temporaries."""
        return 6 + self.temporaries

    def buffers(self, elements: int) -> tuple[Buffer, ...]:
        size = elements * self.widest
        ping = Buffer("x", size), Buffer("y", size), Buffer("out", size)
        pong = Buffer("x_pong", size), Buffer("y_pong", size), Buffer("out_pong", size)
        return (*ping, Buffer("temporaries", size, copies=self.temporaries), *pong) if self.temporaries else ping + pong

    def bytes_used(self, elements: int) -> int:
        return self.slots * round_up(elements * self.widest, BLOCK_BYTES)

    def findings(self, elements: int, ub_size: int) -> tuple[Finding, ...]:
        room = ub_size - self.reserved
        if not self.reserved or not room < (used := self.bytes_used(elements)) <= ub_size:
            return ()  # past the UB itself, every plan says so
        message = (
            f"The buffers take {used:,} bytes, {used - room:,} more than the UB has "
            f"beside the {self.reserved:,} that an integer kernel leaves to the data cache."
        )
        return (Finding("ub_overflow", "error", message, excess=used - room, code="cache_overflow"),)

    def notes(self, elements: int, ub_size: int) -> Iterator[str]:
        yield f"The host counts {self.slots + 1} buffers, but the last, for Fmod's scratch, is never allocated."
        over = self.bytes_used(elements) - (ub_size - CACHE_BYTES)
        if not self.reserved and 0 < over <= CACHE_BYTES:
            yield f"The buffers take {over:,} bytes more than localMemorySize. Whether that matters is unknown."
        best = round_down(max(0, ub_size - self.reserved) // self.slots, BLOCK_BYTES) // self.widest
        yield largest_tile_note(best, elements, "element")


POOLS = {
    "float16": Pool(3, 4, 0),
    "bfloat16": Pool(3, 4, 0),
    "float32": Pool(1, 4, 0),
    "int32": Pool(0, 4, CACHE_BYTES),
    "int64": Pool(0, 8, CACHE_BYTES),
}


@lru_cache(maxsize=256)
def full_tile(dtype: str, ub_size: int, axes: int) -> int:
    """The most elements that the host puts in a slot. It counts one slot more than the kernel has."""
    pool = POOLS[dtype]
    share = (ub_size - pool.reserved) // (pool.slots + 1)
    if axes == 1:
        return round_down(share, 512) // pool.widest
    return round_down(share // pool.widest, REPEAT_BYTES // item_size(dtype))
