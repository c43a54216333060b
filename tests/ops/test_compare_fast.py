import numpy as np
import pytest
from support import assert_same_bits, tolerate_upstream

from opsbook.ops import compare_v2
from opsbook.ops.call import MOST_PLAIN_ELEMENTS
from opsbook.ops.compare_v2 import kernel

MODES = ("EQ", "NE", "GT", "GE", "LT", "LE")
CALLS = [
    (chip, dtype, mode)
    for chip in ("910B", "950")
    for dtype in ("float16", "float32", "int32", "int64")
    for mode in MODES
    if (chip, dtype, mode) != ("910B", "int64", "LT")
]


@tolerate_upstream
@pytest.mark.parametrize(("chip", "dtype", "mode"), CALLS)
def test_a_large_call_gives_the_kernels_answers(chip, dtype, mode):
    if "int" in dtype:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        corners = [least, least + 1, least // 2, -1, 0, 1, 2**31 - 1, -(least // 2), most - 1, most]
    else:
        corners = [-np.inf, -1, -0.0, 0, np.finfo(dtype).smallest_subnormal, 1, np.inf, np.nan]
    any_bits = np.frombuffer(np.random.default_rng(0).bytes(150 * np.dtype(dtype).itemsize), dtype)
    a, b = np.meshgrid(*[np.concatenate([np.array(corners, dtype), any_bits])] * 2)
    with np.errstate(all="ignore"):
        expected = (kernel.register if chip == "950" else kernel.compare)(a, b, mode)
    assert a.size > MOST_PLAIN_ELEMENTS  # or run would use that very kernel
    assert_same_bits(compare_v2.run(a, b, mode, chip=chip), expected)
