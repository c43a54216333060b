"""A reviewer's changes to a revision. None of this is upstream's.

A patch that can be right for no call is `Rejected`. One that only does not apply to this call is
`OutsideTheModel`, so that trying a patch on many calls counts it as unchecked there.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...hardware.chips import MAX_UB_SIZE
from ...text.errors import OutsideTheModel, Rejected, quoted
from ...text.spelling import Shape, ShapeLike, parse_int, parse_shape, parse_sizes
from ...text.tidying import Unreadable
from .fields import MEANINGS, Fields
from .problem import NO_PATCH, Launch, Patch

PATCHES = (*Patch._fields, "buffer_sizes")
Sizes = Mapping[str, int | Callable[[Mapping[str, Any]], int]]
# Of all the templates. They tell a misspelt name from one that is meant for another template.
BUFFER_NAMES = """
    inQueue_ outQueue_ mxScaleQueue_ maxExpBuffer_ recipScaleBuffer_ maxExpBuf_
    inQueue outQueue mxScaleQueue tmpBuf tmpScaleBuf
    second.inQueue_ second.outQueue_ inQueue1_ inQueue2_ scaleQueue offsetBuf_ offsetTmpBuf_
"""


def parse_patch(tile: Any, split: ShapeLike | None, reserve: Any, max_blocks: Any) -> Patch:
    if tile is None and split is None and reserve is None and max_blocks is None:
        return NO_PATCH
    patch = Patch(
        None if tile is None else parse_int("tile", tile, 1, MAX_UB_SIZE),
        None if split is None else _parse_split(split),
        None if reserve is None else parse_int("reserve", reserve, 0),
        None if max_blocks is None else parse_int("max_blocks", max_blocks, 1, MAX_UB_SIZE),
    )
    if patch.max_blocks not in (None, patch.budget):
        raise Rejected(f"tile {patch.tile} and max_blocks {patch.max_blocks} both set maxUbBlockNum: give one")
    return patch


def require_applicable(patch: Patch, template: str) -> None:
    if template == "tail_axis":
        return
    for name in ("split", "reserve", "max_blocks"):
        if getattr(patch, name) is not None:
            raise OutsideTheModel(f"{name} patches the tail_axis template; {template} takes tile and buffer_sizes")


def _parse_split(split: ShapeLike) -> Shape:
    try:
        counts = parse_shape(split)
    except Rejected:
        counts = ()
    if len(counts) != 2 or 0 in counts:
        raise Unreadable(f"split must be two counts from 1 up, cores down and cores across, not {quoted(split)}")
    return counts


def patch_notes(patch: Patch) -> list[str]:
    if patch.budget is None or patch.reserve is None:
        return []
    name = "tile" if patch.tile else "max_blocks"
    return [f"reserve {patch.reserve} is ignored: it only serves to work out maxUbBlockNum, which {name} sets."]


def sizes_in_bytes(sizes: Sizes | str, template: str, fields: Fields) -> dict[str, int] | None:
    """`buffer_sizes`, with each function in it called on the fields."""
    if isinstance(sizes, str):
        return parse_sizes("buffer_sizes", sizes) or None
    if not isinstance(sizes, Mapping):
        raise Unreadable(f"buffer_sizes must map buffer names to bytes, not {quoted(sizes)}")
    try:
        plain = {name: size(vars(fields).copy()) if callable(size) else size for name, size in sizes.items()}
    except KeyError as missing:
        if missing.args and missing.args[0] in MEANINGS:
            raise OutsideTheModel(
                f"buffer_sizes reads the field {missing}, which the {template} template lacks"
            ) from None
        raise Unreadable(f"buffer_sizes reads the field {missing}, which no template has") from missing
    return parse_sizes("buffer_sizes", plain)


def resized(launch: Launch, sizes: Mapping[str, int]) -> Launch:
    """The launch with the buffers of both its phases at the sizes that are given by name."""
    if launch.schedule is None:
        return launch
    first = {buffer.name: buffer for buffer in launch.buffers}
    second = {}
    for buffer in launch.second_phase:
        second[f"second.{buffer.name}" if buffer.name in first else buffer.name] = buffer

    for name, size in sizes.items():
        phase = first if name in first else second
        if name not in phase:
            message = f"the kernel has no buffer {quoted(name)}; it has {', '.join([*first, *second])}"
            raise OutsideTheModel(message) if name in BUFFER_NAMES.split() else Unreadable(message)
        phase[name] = replace(phase[name], size=size)
    return launch._replace(buffers=tuple(first.values()), second_phase=tuple(second.values()))
