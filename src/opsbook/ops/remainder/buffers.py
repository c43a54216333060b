"""The kernel's pool of equal slots, and the host's count of them.

Floats are divided by vector instructions. Integers are divided by threads, an element each, as on a GPU. Those reach
memory through a data cache, which is cut from the UB.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ...hardware.buffers import Buffer, Finding
from ...hardware.dtypes import item_size
from ...hardware.integers import BLOCK_BYTES, REPEAT_BYTES, round_down, round_up

CACHE_BYTES = 32768


class Pool(NamedTuple):
    """The slots that one dtype's kernel has. Each holds a tile."""

    temporaries: int
    widest: int  # bytes of the widest element that the computation holds
    reserved: int  # bytes, for the data cache

    @property
    def slots(self) -> int:
        """Two inputs and an output, double-buffered, and the temporaries."""
        return 6 + self.temporaries

    def buffers(self, elements: int) -> tuple[Buffer, ...]:
        size = elements * self.widest
        ping = Buffer("x", size), Buffer("y", size), Buffer("out", size)
        pong = Buffer("x_pong", size), Buffer("y_pong", size), Buffer("out_pong", size)
        if not self.temporaries:
            return ping + pong
        return (*ping, Buffer("temporaries", size, copies=self.temporaries), *pong)

    def bytes_used(self, elements: int) -> int:
        return self.slots * round_up(elements * self.widest, BLOCK_BYTES)

    def findings(self, elements: int, ub_size: int) -> tuple[Finding, ...]:
        """The fault of a pool that fits the UB, but runs into the data cache."""
        if not self.reserved:
            return ()
        room, used = ub_size - self.reserved, self.bytes_used(elements)
        if not room < used <= ub_size:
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


POOLS = {
    "float16": Pool(temporaries=3, widest=4, reserved=0),
    "bfloat16": Pool(temporaries=3, widest=4, reserved=0),
    "float32": Pool(temporaries=1, widest=4, reserved=0),
    "int32": Pool(temporaries=0, widest=4, reserved=CACHE_BYTES),
    "int64": Pool(temporaries=0, widest=8, reserved=CACHE_BYTES),
}


def full_tile(dtype: str, ub_size: int, axes: int) -> int:
    """The most elements that the host puts in a slot. It counts one slot more than the kernel has."""
    pool = POOLS[dtype]
    share = (ub_size - pool.reserved) // (pool.slots + 1)
    if axes == 1:
        return round_down(share, 512) // pool.widest
    return round_down(share // pool.widest, REPEAT_BYTES // item_size(dtype))
