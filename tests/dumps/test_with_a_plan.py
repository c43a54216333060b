"""`check` reads a plan as `run` does."""

import numpy as np
import pytest

from opsbook import Rejected, check
from opsbook.ops import compare_v2, mx_quant, swiglu_quant

X = np.ones((4, 64), np.float16)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "solve", "attributes"),
    [
        ("swiglu_quant", [X], swiglu_quant.run(X), swiglu_quant.solve, {}),
        ("compare_v2", [X, X], X == X, compare_v2.solve, {"mode": "EQ"}),
    ],
)
def test_a_plan_for_another_architecture_is_refused(name, inputs, outputs, solve, attributes):
    for planned, stated in (("950", "910B"), ("910B", "950")):
        plan = solve(X.shape, X.dtype, **attributes, chip=planned)
        with pytest.raises(Rejected, match=f"this plan is for chip {planned}, but the call has {stated}"):
            check(name, inputs, outputs, **attributes, plan=plan, chip=stated)
        assert check(name, inputs, outputs, **attributes, plan=plan)
    assert check(name, inputs, outputs, **attributes, plan=plan, chip="A3")


def test_mx_is_judged_by_the_template_of_its_plan():
    """Before db019c899, the optimized kernels lift a block of zeros to the bound, and the generic one does not."""
    x, call = np.zeros((192, 130), np.float16), {"dst": "e4m3", "axis": 0, "block_size": 96, "scale_alg": 1}
    call |= {"max_low_bound": 1, "revision": "after"}
    y, zeros, lifted = x.astype(np.uint8), np.zeros((1, 130, 2), np.uint8), np.full((1, 130, 2), 119, np.uint8)
    plan = mx_quant.solve(x.shape, x.dtype, **call, ub_size=65536)
    assert plan.template == "generic"
    assert check("mx_quant", x, (y, lifted), **call)
    assert check("mx_quant", x, (y, zeros), **call, plan=plan)
    assert not check("mx_quant", x, (y, lifted), **call, plan=plan)
