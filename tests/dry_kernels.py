"""Kernels that several tests of dry runs share. They are kept apart so that the command line can load them."""

from opsbook import DryRun


def ceil_div(a, b):
    return -(-a // b)


def negate(n: int, tile: int = 4096, mistake: str = "", steps: int = 200_000):
    run = DryRun("910B", steps=steps)
    x, y = run.input("x", [n], "float32"), run.output("y", [n], "float32")
    share = ceil_div(n, run.cores)

    def kernel(core):
        a = core.init_buffer("inQueue", 4 * tile, "float32", copies=2)
        b = core.init_buffer("outQueue", 4 * tile, "float32", copies=2)
        start = core.index * share
        start = run.uint32(start, "start") if mistake == "wrap" else start
        mine = min(share, n - start, 16 * tile if mistake == "16 tiles" else share)
        loop = range if mistake == "plain range" else core.range
        for at in loop(0, mine, tile):
            count = min(tile, mine - at)
            core.data_copy_pad(a, x[start + at], block_len=4 * (tile if mistake == "whole tile" else count))
            core.vector(b, a, count=count)
            core.data_copy_pad(y[start + at], b, block_len=4 * count)

    return run.launch(kernel, ceil_div(n, share))


def faults(plan):
    return {(found.code, found.buffer) for found in plan.findings if found.severity != "note"}


def finding(plan, code):
    (found,) = [found for found in plan.findings if found.code == code]
    return found
