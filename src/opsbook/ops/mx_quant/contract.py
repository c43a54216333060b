"""What DynamicMxQuant accepts.

`Rejected` is for a call that upstream's host refuses. One that it takes, and that opsbook cannot follow, is
`NotModelled` or its subclass `OutsideTheModel`.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import REGBASE, Chip, parse_chip
from ...hardware.dtypes import BY_CODE, is_float4, require_dtype
from ...hardware.integers import ceil_div
from ...text.errors import NotModelled, OutsideTheModel, Rejected
from ...text.spelling import Shape, ShapeLike, parse_choice, parse_float, parse_int, parse_shape

DTYPES = ("float16", "bfloat16", "float32")
# An algorithm turns a block's largest magnitude into its scale, which is a power of two:
#   0 gives that magnitude the exponent of the format's largest number, so the top of a block may saturate;
#   1 rounds the scale up, so that nothing saturates;
#   2 does the same, but aims at `dst_type_max` in place of the format's largest number.
SCALE_ALGS = {
    "float4_e2m1": (0, 2),
    "float4_e1m2": (0,),
    "float8_e4m3fn": (0, 1),
    "float8_e5m2": (0, 1),
}
FORMATS = tuple(SCALE_ALGS)
ROUND_MODES = {"rint": 4, "round": 0, "floor": 1}  # with the kernel's code for each
# Each with its commit. They differ in the tail-axis template's buffers, and the last one is "latest".
REVISIONS = {
    "before": "438f7e30b",  # float32 to E2M1 can overrun three buffers
    "after": "7703a84c0",  # pull request 6938 cures that, but its new budget lets 16-bit input overrun the scales
    "queue_fix": "e5c3fa932",  # the queue of scales has been enlarged
}
MAX_RANK = 7
BLOCK_SIZES = range(32, 1025, 32)
_EPSILON = 2.0**-23


def to_float32(value: float) -> float:
    try:
        return struct.unpack("f", struct.pack("f", value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


@dataclass(frozen=True)
class Attributes:
    """The defaults are the operator's: `solve` and `run` take theirs from here."""

    dst: str
    axis: int = -1  # once checked, it counts from the end, so that it holds in a view with fewer leading axes
    block_size: int = 32
    round_mode: str = "rint"
    scale_alg: int = 0
    dst_type_max: float = 0
    max_low_bound: float = 0

    @property
    def target(self) -> float:
        """The value onto which algorithm 2 maps a block's maximum. By default it is E2M1's largest number."""
        return self.dst_type_max or 6.0

    @property
    def scale_rule(self) -> int:
        """Which code computes the scales: the algorithm's number, except that algorithm 2 has two pieces of code.

        Rule 2 is for a target of 6 or 7, and only compares bits. Rule 3 is for any other, and multiplies. It has
        nothing to do with `scale_alg` 3.
        """
        return 3 if self.scale_alg == 2 and self.target not in (6, 7) else self.scale_alg

    @property
    def target_fraction(self) -> int:
        """For rule 2, the target's seven bits of fraction: 6 is 4 * (1 + 64/128), and 7 is 4 * (1 + 96/128)."""
        return 64 if self.target == 6 else 96

    @property
    def inverse_target(self) -> float:
        return to_float32(1 / self.target)

    @property
    def threshold_bits(self) -> tuple[int, int]:
        """Rule 2's constants for the target, as the host gives them to a kernel: for 16 bits, and for 32."""
        if self.scale_rule != 2:
            return 0, 0
        return (0xC1, 0xC00001) if self.target == 6 else (0xE1, 0xE00001)

    def unchecked(self) -> str | None:
        """A value that slips through upstream's checks, if there is one."""
        if math.isnan(self.dst_type_max) or not math.isfinite(self.max_low_bound):
            return (
                f"Upstream's checks let dst_type_max {self.dst_type_max} with max_low_bound "
                f"{self.max_low_bound} through; what the device then computes is unknown."
            )
        return None


def scale_shape(shape: Shape, axis: int, block_size: int) -> Shape:
    """Scales come in pairs of neighbouring blocks: the axis counts the pairs, and a new last dimension holds each."""
    paired = list(shape)
    paired[axis] = ceil_div(shape[axis], 2 * block_size)
    return (*paired, 2)


def takes_tail_axis(attributes: Attributes, length: int) -> bool:
    """Upstream's "tail axis" is the last one. Its template takes blocks of 32, or an axis that is one such block."""
    return attributes.axis == -1 and (attributes.block_size == 32 or length == 32)


def parse_dst(dst: Any) -> str:
    """A format by name, or by its `dst_type` code."""
    if isinstance(dst, (int, str)) and str(dst).strip().isdecimal():
        dst = BY_CODE.get(int(dst), dst)
    return require_dtype("dst", dst, FORMATS)


def check_chip(chip: str) -> Chip:
    found = parse_chip(chip)
    if found.arch != REGBASE:
        raise Rejected(f"DynamicMxQuant exists only on the 950, not on the {found.name}")
    return found


def check_blocks(shape: Shape, axis: int, block_size: int) -> int:
    """Gives the axis, counted from the end."""
    rank = len(shape)
    if not 1 <= rank <= MAX_RANK:
        raise Rejected(f"x must have rank 1 to {MAX_RANK}, not {rank}")
    if not -rank <= axis < rank:
        raise Rejected(f"axis must be between {-rank} and {rank - 1} for rank {rank}, not {axis}")
    if block_size not in BLOCK_SIZES:
        raise Rejected(f"block_size must be a multiple of 32 from 32 to 1024, not {block_size}")
    return axis % rank - rank


def check_call(
    shape: ShapeLike,
    dtype: Any,
    dst: Any,
    axis: int,
    block_size: int,
    round_mode: str,
    scale_alg: int,
    dst_type_max: float,
    max_low_bound: float,
) -> tuple[Shape, str, Attributes]:
    shape, dtype = parse_shape(shape), require_dtype("x's dtype", dtype, DTYPES)
    scale_alg, block_size = parse_int("scale_alg", scale_alg), parse_int("block_size", block_size)
    if scale_alg == 3 and block_size == 16:
        raise NotModelled(
            "scale_alg 3 with block_size 16 is NVFP4, which upstream added in ops-nn c3042b4fe, "
            "after the revisions that are modelled"
        )
    dst = parse_dst(dst)
    axis = check_blocks(shape, parse_int("axis", axis), block_size)
    round_mode = parse_choice("round_mode", round_mode, ROUND_MODES)
    dst_type_max = to_float32(parse_float("dst_type_max", dst_type_max))
    max_low_bound = to_float32(parse_float("max_low_bound", max_low_bound))
    attributes = Attributes(dst, axis, block_size, round_mode, scale_alg, dst_type_max, max_low_bound)

    if 0 in shape and takes_tail_axis(attributes, shape[axis]):
        raise Rejected(f"x must not be empty, but its shape is {list(shape)}")
    if round_mode != "rint" and not is_float4(dst):
        raise Rejected(f"round_mode must be rint for {dst}, not {round_mode}")
    if scale_alg not in SCALE_ALGS[dst]:
        raise Rejected(f"scale_alg must be {' or '.join(map(str, SCALE_ALGS[dst]))} for {dst}, not {scale_alg}")
    if block_size != 32 and (dtype == "float32" or scale_alg == 2):
        raise Rejected(f"block_size must be 32 with float32 input or scale_alg 2, not {block_size}")
    if dtype == "float32" and shape[axis] < 32:
        raise Rejected(f"float32 input needs a quantised axis of at least 32, not {shape[axis]}")
    if is_float4(dst) and shape[-1] % 2:
        raise Rejected(f"{dst} needs an even last dimension, not {shape[-1]}")
    if dst_type_max < 0 or 0 < dst_type_max < 6 or dst_type_max > 12:
        raise Rejected(f"dst_type_max must be 0 or between 6 and 12, not {dst_type_max:.7g}")
    if max_low_bound < 0:
        raise Rejected(f"max_low_bound must not be negative, but it is {max_low_bound:.7g}")
    # Upstream's test for zero passes anything up to float32's epsilon, and +Inf.
    if scale_alg != 1 and not (max_low_bound <= _EPSILON or max_low_bound == math.inf):
        raise Rejected(f"max_low_bound must be 0 unless scale_alg is 1, but it is {max_low_bound:.7g}")
    if 0 in shape:
        raise OutsideTheModel(
            f"x is empty, with shape {list(shape)}. Only the tail-axis template refuses that: "
            "for this call, upstream's host gives a meaningless tiling or divides by zero"
        )
    return shape, dtype, attributes
