"""How an output of SeluGrad is judged, inputs with edge values, and how other implementations differ."""

from collections.abc import Iterator, Sequence

import numpy as np

from ....numerics.formats import FORMATS, Array, spacing
from ....numerics.measures import distance
from ...checking import Expected, Judging, Rule, mix_in
from ...variant import Change
from .. import kernel
from ..definition import SCALE, SCALE_ALPHA
from .call import SeluCall, run

# The variant with an exp cannot be pinned to the bit: a constant, the exp and two products each round.
EXP_ULPS = 5


def upstream_accepts(outputs: Sequence[Array], golden: Sequence[Array]) -> bool:
    return bool((distance(outputs[0].astype(np.float64), golden[0].astype(np.float64)) <= 0.01).all())


def draw(rng: np.random.Generator, call: SeluCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    dtype, shape = call.inputs[0].dtype, shapes[0]
    edges: list[tuple[float, float]]  # each is a gradient and an output
    if dtype.kind == "u":
        g, o = rng.integers(0, 101, shape), rng.integers(0, 4, shape)
        edges = [(10, 0), (49, 1), (10, 0)]
    elif dtype.kind == "i":
        g, o = rng.integers(-100, 101, shape), rng.integers(-3, 4, shape)
        edges = [(10, 0), (49, 1), (10, -1)]
        if dtype == np.int32:
            edges += [(5001, 1), (100000, 1)]  # float16 lacks the first, and overflows at the second
    else:
        g, x = rng.standard_normal((2, *shape), np.float32)
        o = np.where(x > 0, SCALE * x, SCALE_ALPHA * np.expm1(x))
        edges = [(1, 0.0), (3, -1.7578125), (1, -0.0), (1, -1), (1, 1)]
    arrays = (np.array(g, dtype), np.array(o, dtype))
    mix_in(rng, arrays, edges)
    return arrays


def vary(
    call: SeluCall,
    gradients: Array,
    outputs: Array,
    revision: str = "",
    zero_takes_exp: bool = False,
    with_exp: bool = False,
) -> Sequence[Expected]:
    route, saturate = kernel.route_of(call.dtype, revision or call.revision), call.saturate
    if zero_takes_exp:
        route = route._replace(takes_exponential=np.less_equal)
    y = kernel.selu_grad(gradients, outputs, route, saturate)
    if not with_exp:
        return [Expected(y)]
    g, o = (kernel.carried_in(values, route, saturate) for values in (gradients, outputs))
    negative = route.takes_exponential(o, 0)

    def finish(branch: Array) -> Array:
        """The result, with these exact values in the exponential branch."""
        branch = kernel.rounded(branch.astype(np.float32), route.types[-1], saturate)
        return np.where(negative, kernel.carried_out(branch, call.dtype, route, saturate), y)

    form, factor = FORMATS[route.types[-1]], np.exp(o.astype(np.float64))
    exact = g * factor * SCALE_ALPHA
    # The second term is for an exp that lands among the subnormals.
    slack = EXP_ULPS * spacing(exact, form) + 2 * np.abs(g) * 2.0 ** (form.emin - form.mantissa_bits)
    slack = np.where(np.isfinite(exact), slack, 0)
    return (Expected(finish(exact), finish(exact - slack), finish(exact + slack)),)


def _older_revision(call: SeluCall) -> Iterator[Change]:
    if call.revision != "before":
        yield Change({"revision": "before"})


JUDGING = Judging(
    run,
    SeluCall,
    gate="Every element is ours, to the bit: the kernel only adds, multiplies and casts.",
    upstream=Rule("within 0.01, as in its example program", upstream_accepts),
    draw=draw,
    vary=vary,
    mistakes=(
        (
            "zero_takes_exp_branch",
            "An output of zero takes the exponential branch, as in PyTorch.",
            {"zero_takes_exp": True},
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
    ),
)
VARIANTS = JUDGING.variants
