"""When an overrun of lanes that affect no result does harm. Each buffer has 64 bytes, and is touched for 96."""

import pytest

from opsbook import Buffer
from opsbook.hardware.buffers import LooseBuffer, fits, memory_findings


@pytest.mark.parametrize(
    ("access", "copies", "needed", "after", "ub_size", "code"),
    [
        ("write", 1, 64, [], 96, "unowned_write"),
        ("write", 2, 64, [], 1024, "buffer_overrun"),  # the first copy spills into the second
        ("write", 1, 64, [Buffer("next", 1)], 1024, "buffer_overrun"),
        ("write", 1, 64, [], 95, "buffer_overrun"),
        ("write", 1, 65, [], 1024, "buffer_overrun"),
        ("read", 2, 64, [Buffer("next", 1)], 160, "discarded_read"),
        ("read", 2, 64, [], 159, "buffer_overrun"),
    ],
)
def test_a_loose_overrun(access, copies, needed, after, ub_size, code):
    buffers = [LooseBuffer("loose", 64, copies=copies, touched=96, needed=needed, access=access), *after]
    (found,) = memory_findings(buffers, ub_size)
    assert (found.code, found.excess) == (code, 32)
    assert (found.severity == "note") == fits(buffers, ub_size) == (code != "buffer_overrun")


def test_buffers_may_fill_the_ub_and_their_own_rounding():
    assert fits([Buffer("x", 33, copies=2, touched=64)], 128)
    assert not fits([Buffer("x", 33, copies=2, touched=65)], 128)
    assert not fits([Buffer("x", 33, copies=2)], 127)
