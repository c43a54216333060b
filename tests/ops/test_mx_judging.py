"""What `check` says of a DynamicMxQuant kernel's mistakes."""

import numpy as np
import pytest
from support import BF16

from opsbook import check
from opsbook.ops import mx_quant


@pytest.mark.parametrize("rows", [4, 2200])  # below and above the size from which fast paths are used
@pytest.mark.parametrize("codes", [[0x39, 0xB9, 0x39], [0x38, 0xB9, 0x38]], ids=["round", "floor"])
def test_fp8_is_not_blamed_on_a_mode_that_it_refuses(codes, rows):
    """A maximum of 256 makes the scale 1. E4M3 has 1 at code 0x38, and 1.125 at 0x39."""
    x = np.tile(np.array([256, 1.0625, -1.0625, 1.1], BF16), (rows, 8))
    y, scale = np.tile(np.uint8([0x78, *codes]), (rows, 8)), np.full((rows, 1), 127, np.uint8)
    report = check("mx_quant", x, (y, scale), dst="e4m3")
    assert not report.passed
    assert not report.explanations
    assert [symptom.name for symptom in report.symptoms] == ["last_bits"]


def test_fp4_is_not_blamed_on_the_algorithm_that_only_fp8_has():
    x = np.full((4, 32), 7, np.float16)
    _, scale = mx_quant.VARIANTS["other_scale_alg"](x, "e1m2")
    assert np.array_equal(scale, mx_quant.run(x, "e1m2")[1])
