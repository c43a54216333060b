"""What `check` says of a DynamicMxQuant kernel's mistakes."""

import numpy as np
import pytest
from support import BF16

from opsbook import check
from opsbook.ops import mx_quant


@pytest.mark.parametrize("rows", [4, 2200])  # below and above the size from which fast paths are used
@pytest.mark.parametrize(("mode", "codes"), [("round", [0x39, 0xB9, 0x39]), ("floor", [0x38, 0xB9, 0x38])])
def test_an_fp8_cast_in_another_mode_is_named(mode, codes, rows):
    """A maximum of 256 makes the scale 1. E4M3 has 1 at code 0x38, and 1.125 at 0x39."""
    x = np.tile(np.array([256, 1.0625, -1.0625, 1.1], BF16), (rows, 8))
    y, scale = np.tile(np.uint8([0x78, *codes]), (rows, 8)), np.full((rows, 1), 127, np.uint8)
    (cause,) = check("mx_quant", x, (y, scale), dst="e4m3").explanations
    assert cause.name == "other_round_mode"
    assert f"({mode})" in cause.message


def test_fp4_is_not_blamed_on_the_algorithm_that_only_fp8_has():
    x = np.full((4, 32), 7, np.float16)
    _, scale = mx_quant.VARIANTS["other_scale_alg"](x, "e1m2")
    assert np.array_equal(scale, mx_quant.run(x, "e1m2")[1])
