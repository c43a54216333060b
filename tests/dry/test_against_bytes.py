"""Random programs, judged again by a model that marks single bytes and shares no code with the dry run."""

from collections import defaultdict
from random import Random

import numpy as np
import pytest

from opsbook import DryRun

BYTES = {"int8": 1, "float16": 2, "float32": 4}
GLOBAL, LOCAL = ("x", "y", "workspace"), ("a", "b")


def up(size):
    return -(-size // 32) * 32


def marked(start, length, count=1, gap=0):
    return [start + piece * (length + gap) + byte for piece in range(count) for byte in range(length)]


def random_call(rng, e, elements, chip):
    """A method's name, its operands as (name, offset), its keywords, and the bytes that it reads and writes."""
    gm = rng.choice(("x", "y", "y", "y", "workspace", "workspace")), rng.randrange(-1, elements)
    ub = rng.choice(LOCAL), rng.choice((0, 0, 0, 32 // e, 64 // e, 1))
    other = rng.choice(LOCAL), rng.choice((0, 32 // e))
    inbound, method = rng.random() < 0.35, rng.choice(("count", "blocks", "pad", "pad", "pad", "vector", "plain"))
    dst, src = (ub, gm) if inbound else (gm, ub)
    atomic = {} if inbound or rng.random() < 0.8 else {"atomic": True}
    pieces, src_gap, dst_gap = rng.randrange(5), rng.randrange(3), rng.randrange(3)
    if method == "count":
        count = rng.randrange(100 // e)
        length = count * e // 32 * 32
        return (
            "data_copy",
            (dst, src),
            {"count": count, **atomic},
            marked(src[1] * e, length),
            marked(dst[1] * e, length),
        )
    if method == "blocks":
        blocks = rng.randrange(3)
        words = {"block_count": pieces, "block_len": blocks, "src_stride": src_gap, "dst_stride": dst_gap, **atomic}
        read = marked(src[1] * e, 32 * blocks, pieces, 32 * src_gap)
        return "data_copy", (dst, src), words, read, marked(dst[1] * e, 32 * blocks, pieces, 32 * dst_gap)
    if method == "pad":
        length = e * rng.randrange(40 // e)
        gap = rng.choice((48, 48, 48, 60, length)) - length
        words = {"block_count": pieces, "block_len": length}
        pieces = pieces if length else 0
        if inbound:
            left, right = rng.randrange(3), rng.randrange(3)
            gap = -rng.randrange(length + 1) if chip == "950" and rng.random() < 0.3 else gap
            words |= {"src_stride": gap, "dst_stride": dst_gap, "left": left, "right": right}
            written = marked(dst[1] * e, up(length + (left + right) * e), pieces, 32 * dst_gap)
            return "data_copy_pad", (dst, src), words, marked(src[1] * e, length, pieces, gap), written
        words |= {"src_stride": src_gap, "dst_stride": gap, **atomic}
        read = marked(src[1] * e, up(length), pieces, 32 * src_gap)
        return "data_copy_pad", (dst, src), words, read, marked(dst[1] * e, length, pieces, gap)
    count = rng.randrange(1, 64)
    if method == "vector":
        repeats, strides = rng.randrange(1, 4), (rng.randrange(9), rng.randrange(9))
        read, written = (
            [at * e + 32 * stride * repeat + byte for repeat in range(repeats) for byte in range(count * e)]
            for (_, at), stride in ((other, strides[1]), (ub, strides[0]))
        )
        return "vector", (ub, other), {"count": count, "repeats": repeats, "strides": strides}, read, written
    touched = marked(gm[1] * e, count * e)
    return (
        ("read", (gm,), {"count": count}, touched, []) if inbound else ("write", (gm,), {"count": count}, [], touched)
    )


def judged_by_bytes(programs, sizes, e):
    """By code and name, the bytes at fault; by byte, the cores that wrote y; and the bytes moved."""
    found, writes, reads, moved = {}, defaultdict(list), [], 0

    def note(code, name, excess):
        found[code, name] = excess and max(excess, found.get((code, name), 0))

    for core, program in enumerate(programs):
        syncs = 0
        for call in program:
            if call == "sync":
                syncs += 1
                continue
            _, operands, words, read, written = call
            for (name, at), touched, writing in ((operands[-1], read, False), (operands[0], written, True)):
                if not touched:
                    continue
                before, after = -min(touched), max(touched) + 1 - sizes[name]
                if name in LOCAL and at * e % 32:
                    note("unaligned", name, None)
                if before > 0 or after > 0:
                    outside = "gm_read_padding" if before <= 0 and after < 32 else "gm_read_outside"
                    code = "buffer_overrun" if name in LOCAL else "gm_write_outside" if writing else outside
                    note(code, name, max(before, after))
                if name in GLOBAL:
                    moved += len(touched)
                    for byte in (byte for byte in touched if 0 <= byte < sizes[name]):
                        if writing:
                            writes[name, byte].append((core, syncs, words.get("atomic", False)))
                        elif name == "workspace" and all(by != core for by, _, _ in writes[name, byte]):
                            reads.append((byte, syncs))
    for name in GLOBAL:
        racing = [
            any(a[0] != b[0] and a[1] == b[1] and not (a[2] and b[2]) for a in these for b in these)
            for these in (writes[name, byte] for byte in range(sizes[name]))
        ]
        if any(racing):
            found["two_writers", name] = sum(racing)
    if holes := sum(not writes["y", byte] for byte in range(sizes["y"])):
        found["unwritten", "y"] = holes
    if early := {byte for byte, syncs in reads if all(when >= syncs for _, when, _ in writes["workspace", byte])}:
        found["unsynced_read", "workspace"] = len(early)
    if len({program.count("sync") for program in programs}) > 1:
        found["sync_hangs", None] = None
    return found, [{core for core, _, _ in writes["y", byte]} for byte in range(sizes["y"])], moved


def dry_run(programs, shape, dtype, sizes, chip):
    run = DryRun(chip)
    tensors = {"x": run.input("x", shape, dtype), "y": run.output("y", shape, dtype)}
    tensors["workspace"] = run.workspace(sizes["workspace"], dtype)

    def kernel(core):
        named = tensors | {name: core.init_buffer(name, sizes[name] - 5, dtype, copies=2) for name in LOCAL}
        for call in programs[core.index]:
            if call == "sync":
                core.sync_all()
            else:
                getattr(core, call[0])(*(named[name][at] for name, at in call[1]), **call[2])

    return run.launch(kernel, len(programs))


@pytest.mark.parametrize("batch", range(6))
def test_a_dry_run_agrees_with_marking_every_byte(batch):
    codes = set()
    for seed in range(100 * batch, 100 * batch + 100):
        rng = Random(seed)
        dtype, chip = rng.choice(list(BYTES)), rng.choice(("910B", "950"))
        e = BYTES[dtype]
        shape = rng.choice(([rng.randrange(1, 90)], [rng.randrange(1, 7), 48 // e], [2, 3, rng.choice((5, 12))]))
        elements = int(np.prod(shape))
        sizes = dict.fromkeys(GLOBAL, elements * e) | {"a": 32 * rng.randrange(1, 12), "b": 512}
        programs = [
            [random_call(rng, e, elements, chip) if rng.random() < 0.9 else "sync" for _ in range(rng.randrange(9))]
            for _ in range(rng.randrange(1, 5))
        ]
        expected, writers, moved = judged_by_bytes(programs, sizes, e)
        plan = dry_run(programs, shape, dtype, sizes, chip)

        assert {(one.code, one.buffer): one.excess for one in plan.findings if one.severity != "note"} == expected, seed
        assert plan.load.bytes_moved == moved, seed
        codes |= {code for code, _ in expected}

        by_element = [set().union(*writers[at * e : at * e + e]) for at in range(elements)]
        tiled = [set() for _ in by_element]
        for tile in plan.tiles():
            for at in np.arange(elements).reshape(shape)[tile.index].ravel():
                tiled[at].add(tile.core)
        assert tiled == by_element, seed
        assert plan.load.busiest == max(sum(core in cores for cores in by_element) for core in range(4)), seed
        located = plan.schedule.locate(np.indices(shape)).core.ravel()
        assert located.tolist() == [max(cores, default=-1) for cores in by_element], seed
        assert plan.schedule.locate([size - 1 for size in shape]).core == located[-1]
    assert len(codes) == 9  # so no rule went untried
