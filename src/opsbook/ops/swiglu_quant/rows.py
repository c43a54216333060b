"""How both hosts share rows among cores and tiles. No row is shared between two tiles."""

from collections.abc import Iterator
from typing import NamedTuple

from ...hardware.buffers import Finding
from ...hardware.integers import MAX_REPEATS, round_up
from ...hardware.schedules import GridSchedule, grid_schedule

BUDGET_BYTES_PER_ELEMENT = 25  # the host's guess at what the buffers take for each element of y
ELEMENTS_PER_BLOCK = 16  # of x, in a 32-byte block
UINT32 = 2**32


def rows_per_tile(width: int, ub_size: int) -> int:
    """Whole rows that the host's byte budget allows; 0 when not even one fits."""
    elements = ub_size // BUDGET_BYTES_PER_ELEMENT
    return min(elements // round_up(width, ELEMENTS_PER_BLOCK), MAX_REPEATS)


class Split(NamedTuple):
    """`rows` of `width` output columns, dealt to head cores and tail cores."""

    rows: int
    width: int
    cores: int  # launched
    head_cores: int  # the first ones, which take one row more
    head_rows: int  # rows of each head core
    tail_rows: int
    head_tile: int  # rows in a head core's tile
    tail_tile: int

    @property
    def tail_cores(self) -> int:
        return self.cores - self.head_cores

    @property
    def tile(self) -> int:
        """Rows in the longest tile."""
        return max(self.head_tile, self.tail_tile)

    def fields(self, columns: int) -> dict[str, int]:
        """The fields that both hosts have, in the order that both give them."""
        return {
            "rowLen": self.rows % UINT32,
            "colLen": self.width,
            "rowLenPerHeadCore": self.head_rows,
            "rowLenPerTailCore": self.tail_rows,
            "basicRowLenHeadCore": self.head_tile,
            "basicRowLenTailCore": self.tail_tile,
            "basicColLen": columns,
            "headCoreNum": self.head_cores,
            "realCoreNum": self.cores,
        }

    def schedule(self, columns: int) -> GridSchedule:
        down = [(self.head_cores, self.head_rows), (self.tail_cores, self.tail_rows)]
        across = [(1, columns)]
        tile = (self.tile, columns)
        return grid_schedule([down, across], lambda *extent: tile)

    def lost_rows(self) -> Iterator[Finding]:
        """Rows that no core takes, because a 32-bit field wrapped."""
        lost = self.rows - self.head_cores * self.head_rows - self.tail_cores * self.tail_rows
        if self.rows >= UINT32:
            message = (
                f"rowLen is 32 bits wide, so {self.rows:,} rows wrap to {self.rows % UINT32:,}; the rest are lost."
            )
            yield Finding("field_overflow", "error", message, code="rows_wrap")
        elif lost:
            message = (
                f"rowLenPerHeadCore rounds up in 32 bits, and {self.rows:,} + {self.cores - 1} wraps: "
                f"{lost:,} rows are lost."
            )
            yield Finding("field_overflow", "error", message, code="head_rows_wrap")


def split_rows(rows: int, width: int, cores: int, tile: int) -> Split:
    """Head cores take one row more than tail cores. The sums wrap at 32 bits, as upstream's do."""
    row_len = rows % UINT32
    launched = max(1, min(cores, row_len))
    head_rows = (row_len + launched - 1) % UINT32 // launched
    tail_rows = row_len // launched
    return Split(
        rows=rows,
        width=width,
        cores=launched,
        head_cores=row_len % launched,
        head_rows=head_rows,
        tail_rows=tail_rows,
        head_tile=min(tile, head_rows),
        tail_tile=min(tile, tail_rows),
    )
