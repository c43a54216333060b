import shlex

import numpy as np
import pytest

from opsbook import draw, load
from opsbook.cli import main


@pytest.mark.parametrize(
    ("words", "call", "options"),
    [
        ("--shape 300,1024 --dtype bf16", ("swiglu_quant", "300x1024", "bf16"), {}),
        (
            "--shape 70,64 --dtype half --dst e2m1 --axis 0",
            ("mx_quant", (70, 64), np.float16),
            {"dst": "e2m1", "axis": 0},
        ),
        ("--shape 5,1 --shape 7 --dtype float", ("remainder", [(5, 1), 7], "float"), {}),
        ("--shape 90 --dtype int32 --dtype bf16", ("remainder", 90, ["int32", "bf16"]), {}),
        ("--shape 90 --dtype half --scalar 7", ("remainder", [90], "half"), {"scalar": 7}),
        (
            "--shape 9 --dtype half --scalar 7 --scalar-first",
            ("remainder", 9, "half"),
            {"scalar": 7, "scalar_first": True},
        ),
        ("--shape 40 --dtype int32 --mode GE --scalar 3", ("compare_v2", 40, "int32"), {"scalar": 3, "mode": "GE"}),
    ],
)
def test_draw_gives_what_golden_writes(words, call, options, tmp_path):
    assert main(["golden", call[0], *shlex.split(words), "--seed", "5", "--out", str(tmp_path)]) == 0
    for at, drawn in enumerate(draw(*call, seed=5, **options)):
        written = [load(path) for path in tmp_path.glob(f"input_{at}_*")]
        if written:
            assert (drawn.dtype, drawn.shape, drawn.tobytes()) == (
                written[0].dtype,
                written[0].shape,
                written[0].tobytes(),
            )
        else:
            assert drawn is options["scalar"]


def test_edge_values_meet():
    a, b = draw("compare_v2", (8, 64), "float32", mode="EQ")
    assert (np.isnan(a) & np.isnan(b)).any()
    assert a.tobytes() != draw("compare_v2", (8, 64), "float32", mode="EQ", seed=1)[0].tobytes()


@pytest.mark.parametrize(
    ("call", "options", "cause"),
    [
        (("selu_grad", 4, ["half"] * 3), {}, "one dtype"),
        (("selu_grad", 4, "half"), {"scalar": 1}, "takes no scalar"),
        (("compare_v2", 4, "half"), {"scalar": 1, "scalar_first": True, "mode": "EQ"}, "no scalar as its first"),
        (("mx_quant", (4, 64), "half"), {}, "needs the attribute dst"),
    ],
)
def test_a_bad_call_names_its_cause(call, options, cause):
    with pytest.raises(ValueError, match=cause):
        draw(*call, **options)
