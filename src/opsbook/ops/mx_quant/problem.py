"""What every template of the tiling is given, and what it gives back."""

import math
from typing import NamedTuple

from ...hardware.buffers import Buffer, Finding
from ...hardware.dtypes import DTYPES, item_size
from ...hardware.integers import REPEAT_BYTES, ceil_div, round_up
from ...hardware.schedules import Schedule
from ...text.spelling import Shape
from .contract import Attributes

RESERVED_BYTES = 2048  # of the UB, which the host keeps back


class Patch(NamedTuple):
    """A reviewer's changes to the host, as `solve` describes them. None leaves a choice to the host."""

    tile: int | None = None
    split: Shape | None = None
    reserve: int | None = None
    max_blocks: int | None = None

    @property
    def budget(self) -> int | None:
        """On the tail axis, `tile` and `max_blocks` are two names for maxUbBlockNum."""
        return self.tile or self.max_blocks


NO_PATCH = Patch()


class Problem:
    """A checked call as the host sees it: a tensor [outer, length, inner], with blocks along the middle axis."""

    def __init__(
        self,
        shape: Shape,
        dtype: str,
        attributes: Attributes,
        revision: str,
        ub_size: int,
        cores: int,
        patch: Patch = NO_PATCH,
    ) -> None:
        self.dtype = dtype
        self.attributes = attributes
        self.revision = revision
        self.ub_size = ub_size
        self.cores = cores
        self.patch = patch

        axis = len(shape) + attributes.axis
        self.outer = math.prod(shape[:axis])
        self.length = shape[axis]
        self.inner = math.prod(shape[axis + 1 :])
        self.block = min(attributes.block_size, self.length)  # elements in a block
        self.blocks = ceil_div(self.length, self.block)  # along the axis
        self.lanes = REPEAT_BYTES // item_size(dtype)  # input elements in one vector register

    @property
    def view(self) -> Shape:
        return self.outer, self.length, self.inner

    @property
    def charged_bytes(self) -> int:
        """What the optimized and generic hosts charge for an input element. float32's 6 is upstream's figure."""
        return 6 if self.dtype == "float32" else 2

    @property
    def bytes_moved(self) -> int:
        element_bits = DTYPES[self.dtype].bits + DTYPES[self.attributes.dst].bits
        column_bits = self.length * element_bits + 8 * round_up(self.blocks, 2)
        return self.outer * self.inner * column_bits // 8

    def y_bytes(self, elements: int) -> int:
        return ceil_div(elements * DTYPES[self.attributes.dst].bits, 8)


class Launch(NamedTuple):
    """What a template's kernel does with the host's fields.

    A buffer's `touched` is how far the kernel reaches into it. Past its size that is an overrun, which is an error
    unless it is a `LooseBuffer`: there the lanes past `needed` are thrown away, so it may be harmless.
    """

    view: Shape
    schedule: Schedule | None = None  # which core takes which tile; None if the tiles and the buffers are not known
    buffers: tuple[Buffer, ...] = ()
    second_phase: tuple[Buffer, ...] = ()
    findings: tuple[Finding, ...] = ()


def row_gap_findings(problem: Problem, tile_rows: int, narrowest_tile: int) -> tuple[Finding, ...]:
    """A kernel that cuts the columns copies a tile in with the gap between its rows cast to 32 bits."""
    gap = item_size(problem.dtype) * (problem.inner - narrowest_tile)
    if tile_rows == 1 or gap < 2**32:
        return ()
    message = (
        f"The gap between a tile's input rows reaches {gap:,} bytes, which the kernel casts to 32 bits: "
        f"it wraps to {gap % 2**32:,}, and every row but the first is read from the wrong place "
        "(inferred from source)."
    )
    return (Finding("field_overflow", "error", message, code="row_gap_wraps"),)
