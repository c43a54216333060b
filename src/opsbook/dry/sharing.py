"""What can go wrong between cores. Most of it shows only when every core has been followed to its end."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..text.display import counted
from .findings import Log
from .following import Access, Origin, Trace
from .overlay import Overlay
from .tensors import GlobalMemory, Pieces

Accesses = Mapping[tuple[Pieces, Access], Origin]


class Tag(NamedTuple):
    access: Access
    step: int  # 0 where the order within a core does not matter, so that a core's accesses share one tag


def overlay_of(tensor: GlobalMemory, accesses: Accesses, most_work: int) -> Overlay[Tag]:
    ordered = any(access.kind == "read" for _, access in accesses)
    tagged = [(pieces, Tag(access, origin.step if ordered else 0)) for (pieces, access), origin in accesses.items()]
    return Overlay(tensor.size, tagged, most_work)


def racing_writes(tags: Sequence[Tag]) -> tuple[Access, Access] | None:
    """Two cores race if they write one byte with no sync_all between, unless both writes are atomic."""
    writes = sorted({access for access, _ in tags if access.kind != "read"})
    between_syncs: dict[int, list[Access]] = defaultdict(list)
    for write in writes:
        between_syncs[write.syncs].append(write)
    plain = [write for write in writes if write.kind == "write"]
    for first in plain:
        for second in between_syncs[first.syncs]:
            if first.core != second.core:
                return first, second
    return None


def unsynced_read(tags: Sequence[Tag]) -> Access | None:
    """A core may read what it has written itself, and what any core wrote before an earlier sync_all."""
    writes = [tag for tag in tags if tag.access.kind != "read"]
    first_sync = min((write.access.syncs for write in writes), default=None)
    first_step: dict[int, int] = {}  # of each core's writes
    for write, step in writes:
        first_step[write.core] = min(step, first_step.get(write.core, step))
    for read, step in tags:
        if read.kind != "read" or (first_sync is not None and first_sync < read.syncs):
            continue
        if read.core not in first_step or first_step[read.core] >= step:
            return read
    return None


def racing_read(tags: Sequence[Tag]) -> tuple[Access, Access] | None:
    """A read, and another core's write with no sync_all between the two."""
    accesses = sorted({access for access, _ in tags})
    writes: dict[int, list[Access]] = defaultdict(list)  # by the calls of sync_all before them
    for access in accesses:
        if access.kind != "read":
            writes[access.syncs].append(access)
    for read in (access for access in accesses if access.kind == "read"):
        for write in writes[read.syncs]:
            if write.core != read.core:
                return read, write
    return None


def race_notes(workspace: GlobalMemory, accesses: Accesses, overlay: Overlay[Tag]) -> list[str]:
    """An earlier write, such as one that clears the workspace, keeps a missing sync_all from being an unsynced_read."""
    for patch in overlay.patches:
        if race := racing_read(patch.tags):
            start, stop = overlay.first_bytes(patch)
            read, write = race
            reading, writing = _origin(accesses, start, read), _origin(accesses, start, write)
            return [
                f"{reading.call} on core {read.core} reads {workspace.describe(start, stop)} (line "
                f"{reading.where.number}), and {writing.call} on core {write.core} writes there (line "
                f"{writing.where.number}), with no sync_all between. The read may get the old value or the new one. "
                "Unless that is meant, as in polling a flag, a sync_all is missing."
            ]
    return []


def check_tensor(tensor: GlobalMemory, accesses: Accesses, overlay: Overlay[Tag], log: Log) -> None:
    if tensor.role == "output":
        _check_holes(tensor, accesses, overlay, log)
    _check_writers(tensor, accesses, overlay, log)
    if tensor.role == "workspace":
        _check_reads(tensor, accesses, overlay, log)


def _origin(accesses: Accesses, byte: int, wanted: Access) -> Origin:
    return next(origin for (pieces, access), origin in accesses.items() if access == wanted and pieces.holds(byte))


def _check_holes(tensor: GlobalMemory, accesses: Accesses, overlay: Overlay[Tag], log: Log) -> None:
    holes = [patch for patch in overlay.patches if not patch.tags]
    if not holes:
        return
    total, (start, stop) = sum(hole.size for hole in holes), overlay.first_bytes(holes[0])
    sentence, where = f"no core writes {tensor.describe(start, stop)}", tensor.declared
    # The write that borders on a hole is usually the one that is too short.
    for byte, words in ((start - 1, "ends just before them"), (stop, "starts just after them")):
        beside = [(access, origin) for (pieces, access), origin in accesses.items() if pieces.holds(byte)]
        if beside:
            access, origin = beside[0]
            sentence += f". The nearest write is {origin.call} on core {access.core}, which {words}"
            where = origin.where
            break
    sentence += f". In all, that leaves {total:,} of its {counted(tensor.size, 'byte')} unwritten."
    log.add("unwritten", tensor.name, lambda: sentence, excess=total, where=where)


def _check_writers(tensor: GlobalMemory, accesses: Accesses, overlay: Overlay[Tag], log: Log) -> None:
    shared = (patch for patch in overlay.patches if len(patch.tags) > 1)
    races = [(patch, race) for patch in shared if (race := racing_writes(patch.tags))]
    if not races:
        return
    patch, (first, second) = races[0]
    total, (start, stop) = sum(patch.size for patch, _ in races), overlay.first_bytes(patch)
    one, other = _origin(accesses, start, first), _origin(accesses, start, second)
    sentence = (
        f"{one.call} on core {first.core} writes {tensor.describe(start, stop)}, and so does {other.call} on core "
        f"{second.core} (line {other.where.number}), with no sync_all between. In all, two cores write "
        f"{counted(total, 'byte')}."
    )
    log.add("two_writers", tensor.name, lambda: sentence, excess=total, where=one.where)


def _check_reads(tensor: GlobalMemory, accesses: Accesses, overlay: Overlay[Tag], log: Log) -> None:
    reads = [(patch, read) for patch in overlay.patches if (read := unsynced_read(patch.tags))]
    if not reads:
        return
    patch, read = reads[0]
    total, (start, stop) = sum(patch.size for patch, _ in reads), overlay.first_bytes(patch)
    origin = _origin(accesses, start, read)
    others = [access.core for access, _ in patch.tags if access.kind != "read" and access.core != read.core]
    why = "Nothing has been written there"
    if others:
        why = f"Core {others[0]} writes there, but no sync_all makes this read wait for that"
    sentence = f"{origin.call} on core {read.core} reads {tensor.describe(start, stop)}. {why}."
    log.add("unsynced_read", tensor.name, lambda: sentence, excess=total, where=origin.where)


def check_syncs(trace: Trace, blocks: int, cores: int, log: Log) -> None:
    """sync_all waits for every block, so all must be running at once, and all must reach it."""
    if not trace.syncs:
        return
    waiting = max(trace.syncs, key=lambda core: trace.syncs[core].calls)
    calls, where = trace.syncs[waiting]
    if blocks > cores:
        why = f"{blocks:,} blocks are launched on {counted(cores, 'core')}, so some start only when others have ended"
    elif trace.is_whole:
        counts = [trace.syncs[core].calls if core in trace.syncs else 0 for core in range(blocks)]
        if min(counts) == calls:
            return
        why = f"it calls that {counted(calls, 'time')}, and core {counts.index(min(counts))} only {min(counts):,}"
    else:
        return
    log.add("sync_hangs", None, lambda: f"core {waiting} waits for ever in sync_all: {why}.", where=where)
