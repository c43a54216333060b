"""The budget panel: the first point of a reader's ranges at which their buffers overflow."""

from .. import budget
from ..ops.declaration import Interface
from ..text.display import Blocks, Line, Shown
from .own_code import names_defined_by, naming_the_line
from .panels import Mistyped, reading_input

# A panel should answer at once. Larger searches belong in a test.
PANEL_POINT_LIMIT = 200_000
_SAMPLE = """\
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
    with naming_the_line():
        overflow = budget.first_overflow(names["buffers"], room, names["ranges"], limit=PANEL_POINT_LIMIT)
    if overflow is None:
        return Blocks(Line(f"every point of the ranges stays within {room:,} bytes.", "No overflow", "good"))
    return overflow


PANEL = Interface(
    "budget",
    _first_overflow,
    "Budget checker",
    example={"code": _SAMPLE, "ub_size": "253952"},
    kinds={"code": "code"},
    help={"code": "Python that defines buffers and ranges", "ub_size": "bytes of UB, or a chip such as Ascend950"},
)
