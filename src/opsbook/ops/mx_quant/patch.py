"""A reviewer's changes to a revision."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ...hardware.buffers import Buffer
from ...hardware.chips import MAX_UB_SIZE
from ...text.errors import NotModelled, Rejected, quoted
from ...text.spelling import Shape, ShapeLike, parse_int, parse_shape, parse_sizes
from .fields import MEANINGS

Sizes = Mapping[str, int | Callable[[Mapping[str, Any]], int]]
SECOND_PHASE = "second."  # before a name that both phases use
# Of all the templates. They tell a misspelt name from one that is meant for another template.
BUFFER_NAMES = (
    *("inQueue_", "outQueue_", "mxScaleQueue_", "maxExpBuffer_", "recipScaleBuffer_", "maxExpBuf_"),
    *("inQueue", "outQueue", "mxScaleQueue", "tmpBuf", "tmpScaleBuf"),
    *("second.inQueue_", "second.outQueue_", "inQueue1_", "inQueue2_", "scaleQueue", "offsetBuf_", "offsetTmpBuf_"),
)


class Patch(NamedTuple):
    """What is changed in the host. Buffer sizes come later, since they may depend on its fields."""

    tile: int | None
    split: Shape | None
    reserve: int | None
    max_blocks: int | None

    @property
    def budget(self) -> int | None:
        return self.tile or self.max_blocks


NO_PATCH = Patch(None, None, None, None)


def parse_patch(tile: Any, split: ShapeLike | None, reserve: Any, max_blocks: Any) -> Patch:
    if tile is split is reserve is max_blocks is None:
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
    if template != "tail_axis":
        for name in ("split", "reserve", "max_blocks"):
            if getattr(patch, name) is not None:
                raise NotModelled(f"{name} patches the tail_axis template; {template} takes tile and buffer_sizes")


def _parse_split(split: ShapeLike) -> Shape:
    try:
        counts = parse_shape(split)
    except Rejected:
        counts = ()
    if len(counts) != 2 or 0 in counts:
        raise Rejected(f"split must be two counts from 1 up, cores down and cores across, not {quoted(split)}")
    return counts


def resolved_sizes(sizes: Sizes | str, template: str, fields: Mapping[str, Any]) -> dict[str, int] | None:
    """`buffer_sizes` in bytes, with each function called on the fields."""
    if isinstance(sizes, str):
        return parse_sizes("buffer_sizes", sizes) or None
    if not isinstance(sizes, Mapping):
        raise Rejected(f"buffer_sizes must map buffer names to bytes, not {quoted(sizes)}")
    try:
        plain = {name: size(dict(fields)) if callable(size) else size for name, size in sizes.items()}
    except KeyError as missing:  # a search takes one patch to every template
        if not any(name in MEANINGS for name in missing.args):
            raise Rejected(f"buffer_sizes reads the field {missing}, which no template has") from missing
        raise NotModelled(f"buffer_sizes reads the field {missing}, which the {template} template lacks") from missing
    return parse_sizes("buffer_sizes", plain)


def resized(sizes: Mapping[str, int] | None, first: Iterable[Buffer], second: Iterable[Buffer] = ()) -> dict[str, Any]:
    """A `Plan`'s buffers of both phases, at the sizes given by name."""
    if not sizes:
        return {"buffers": tuple(first), "second_phase": tuple(second)}
    early = {buffer.name: buffer for buffer in first}
    late = {SECOND_PHASE * (buffer.name in early) + buffer.name: buffer for buffer in second}
    for name, size in sizes.items():
        phase = early if name in early else late
        if name not in phase:
            error = NotModelled if name in BUFFER_NAMES else Rejected
            raise error(f"the kernel has no buffer {quoted(name)}; it has {', '.join([*early, *late])}")
        phase[name] = replace(phase[name], size=size)
    return {"buffers": tuple(early.values()), "second_phase": tuple(late.values())}
