"""How other implementations of SeluGrad differ from the kernel."""

from collections.abc import Iterator

import numpy as np

from ...numerics.formats import FORMATS, Array, spacing
from ..variant import Change, Expected, Model, catalogue
from . import kernel
from .call import SeluCall
from .definition import SCALE_ALPHA

# The variant with an exp cannot be pinned to the bit: a constant, the exp and two products each round.
EXP_ULPS = 5


def expect(
    call: SeluCall,
    gradients: Array,
    outputs: Array,
    *,
    revision: str | None = None,
    zero_is_negative: bool = False,
    with_exp: bool = False,
) -> tuple[Expected, ...]:
    revision, saturate = revision or call.revision, call.saturate
    route = kernel.route_of(call.dtype, revision)
    g, o = (kernel.carried_in(values, route, saturate) for values in (gradients, outputs))
    linear, exponential = kernel.branches(g, o, route.types[-1], saturate)
    negative = o <= 0 if zero_is_negative or revision == "before" else o < 0

    def finish(branch: Array) -> Array:
        branch = kernel.rounded(branch.astype(np.float32), route.types[-1], saturate)
        return kernel.carried_out(np.where(negative, branch, linear), call.dtype, route, saturate)

    if not with_exp:
        return (Expected(finish(exponential)),)
    form, factor = FORMATS[route.types[-1]], np.exp(o.astype(np.float64))
    exact = g * factor * SCALE_ALPHA
    # The second term is for an exp that lands among the subnormals.
    slack = EXP_ULPS * spacing(exact, form) + 2 * np.abs(g) * 2.0 ** (form.emin - form.mantissa_bits)
    slack = np.where(np.isfinite(exact), slack, 0)
    return (Expected(finish(exact), finish(exact - slack), finish(exact + slack)),)


def _older_revision(call: SeluCall) -> Iterator[Change]:
    if call.revision != "before":
        yield Change({"revision": "before"})


MODEL = Model(SeluCall, expect)
VARIANTS = catalogue(
    MODEL,
    (
        "zero_takes_exp_branch",
        "An output of zero takes the exponential branch, as in PyTorch.",
        {"zero_is_negative": True},
    ),
    (
        "revision_before",
        "This is the kernel before pull request 8771: <= at zero, float32 arithmetic, integers through float16.",
        _older_revision,
    ),
    (
        "outputs_taken_as_input",
        "The second operand is taken for SELU's input: the exponential branch is g * scale * alpha * exp(o).",
        {"with_exp": True},
    ),
)
