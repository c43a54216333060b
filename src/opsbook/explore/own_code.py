"""The two panels into which a reader types Python. It runs on their machine, and never comes from a link or a file."""

import linecache
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from .. import budget
from ..dry.launching import DryRun
from ..hardware.buffers import Buffer
from ..hardware.integers import ceil_div, round_down, round_up
from ..hardware.plan import Plan
from ..ops.declaration import Interface
from ..ops.own_functions import own_function
from ..search.hunting import Hunt
from ..text.display import Blocks, Line, Shown
from ..text.errors import NotModelled, Rejected, describe_crash
from .panels import HuntingPanel, Mistyped, reading_input

FILE_NAME = "<your code>"
_HELPERS = {"Buffer": Buffer, "ceil_div": ceil_div, "round_up": round_up, "round_down": round_down}


@contextmanager
def _naming_the_line() -> Iterator[None]:
    """Whatever goes wrong within this block becomes one message, with its line in the reader's code."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise ValueError(describe_crash(error, FILE_NAME)) from None


def names_defined_by(code: str, **given: Any) -> dict[str, Any]:
    """Runs the code, which may use the `given` names and a few helpers without importing them."""
    linecache.cache[FILE_NAME] = (len(code), None, code.splitlines(keepends=True), FILE_NAME)  # for quoting a line
    names: dict[str, Any] = _HELPERS | given
    with _naming_the_line():
        exec(compile(code, FILE_NAME, "exec"), names)
    return names


# The budget panel: the first point of a reader's ranges at which their buffers overflow

# A panel should answer at once. Larger searches belong in a test.
_MOST_POINTS = 200_000
_BUDGET_SAMPLE = """\
def buffers(channels):
    # The host's formula: one 256-byte vector for each channel
    tile = min(channels, (ub_size // 2 - 16 * 64) // 512)
    # The kernel's InitBuffer calls
    data = [Buffer(name, 256 * tile, copies=2) for name in ("x", "y")]
    small = ("gamma", "beta", "mean", "variance")
    return data + [Buffer(name, 4 * tile, copies=2) for name in small]

ranges = {"channels": range(1, 1025)}
"""


def _first_overflow(code: str, ub_size: str) -> Shown:
    with reading_input():
        room = budget.ub_bytes(ub_size)
    names = names_defined_by(code, ub_size=room)
    if not callable(names.get("buffers")) or not isinstance(names.get("ranges"), dict):
        raise Mistyped("define a function `buffers` and a dict `ranges`")
    with _naming_the_line():
        overflow = budget.first_overflow(names["buffers"], room, names["ranges"], limit=_MOST_POINTS)
    if overflow is None:
        return Blocks(Line(f"every point of the ranges stays within {room:,} bytes.", "No overflow", "good"))
    return overflow


BUDGET_PANEL = Interface(
    "budget",
    _first_overflow,
    "Budget checker",
    example={"code": _BUDGET_SAMPLE, "ub_size": "253952"},
    kinds={"code": "code"},
    help={"code": "Python that defines buffers and ranges", "ub_size": "bytes of UB, or a chip such as Ascend950"},
)


# The dry-run panel: one call of a reader's kernel, or a hunt over its ranges

# Python is about three times slower in a page, where a hunt should still take only seconds.
PANEL_CALLS = 500
# Its mistake: `blocks` does not follow from the rounded share, so the last cores may start past the end.
_KERNEL_SAMPLE = """\
def negate(n: int, tile: int = 4096, chip: str = "910B"):
    run = DryRun(chip)
    x = run.input("x", [n], "float32")
    y = run.output("y", [n], "float32")
    # The host: a core's share is a multiple of 32 bytes
    blocks = min(run.cores, ceil_div(n, 8))
    share = round_up(ceil_div(n, blocks), 8)

    def kernel(core):
        a = core.init_buffer("inQueue", 4 * tile, "float32", copies=2)
        b = core.init_buffer("outQueue", 4 * tile, "float32", copies=2)
        start = core.index * share
        mine = run.uint32(min(share, n - start), "mine")
        for at in core.range(0, mine, tile):
            count = min(tile, mine - at)
            core.data_copy_pad(a, x[start + at], block_len=4 * count)
            core.vector(b, a, count=count)
            core.data_copy_pad(y[start + at], b, block_len=4 * count)

    return run.launch(kernel, blocks)

function = negate
call = {"n": 1_000_000}              # for Run the call
ranges = {"n": range(1, 1_000_001)}  # for Hunt
"""


class _Kernel(NamedTuple):
    """What the reader's code defines."""

    op: Interface
    call: dict[str, Any]
    ranges: object


def _kernel_of(code: str) -> _Kernel:
    names = names_defined_by(code, DryRun=DryRun, Plan=Plan, Rejected=Rejected, NotModelled=NotModelled)
    if not callable(names.get("function")):
        raise Mistyped("name the function that returns a plan, as in `function = negate`")
    if not isinstance(names.get("call"), dict):
        raise Mistyped('give the arguments of one call, as in `call = {"n": 1000}`')
    return _Kernel(own_function(names["function"]), names["call"], names.get("ranges"))


def _one_call(code: str, calls: int = PANEL_CALLS, seed: int = 0) -> Plan:
    """Its parameters are the panel's controls. Only a hunt uses `calls` and `seed`."""
    kernel = _kernel_of(code)
    with reading_input():
        kernel.op.require_names(kernel.call)
    return kernel.op.function(**kernel.call)


def _hunt(code: str, calls: int = PANEL_CALLS, seed: int = 0) -> Hunt:
    """A parameter that has no range keeps its value in the one call."""
    kernel = _kernel_of(code)
    if not isinstance(kernel.ranges, dict) or not kernel.ranges:
        raise Mistyped('give the values to hunt over, as in `ranges = {"n": range(1, 1000)}`')
    held = {name: [value] for name, value in kernel.call.items()}
    with reading_input():
        return Hunt(kernel.op, held | kernel.ranges, seed, calls)


DRY_RUN_PANEL = HuntingPanel(
    "dry_run",
    _one_call,
    "Dry run of your own kernel",
    hunt=_hunt,
    example={"code": _KERNEL_SAMPLE},
    kinds={"code": "code"},
    help={
        "code": "Python that defines function, call and ranges",
        "calls": "how many a hunt tries",
        "seed": "another makes a hunt try other calls",
    },
)
