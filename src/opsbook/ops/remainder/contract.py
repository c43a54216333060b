"""The checks of Remainder's aclnn API, in order, and the dtype in which a call is computed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...hardware.chips import REGBASE
from ...hardware.shapes import broadcast
from ...text.spelling import Shape
from .dtype_rules import SUPPORTED, can_cast, promote_scalar, promote_tensors

# Which of the dividend and the divisor are tensors. In place, the result is written over the dividend.
FORMS = ("scalar_tensor", "tensor_scalar", "tensor_tensor", "inplace_tensor_scalar", "inplace_tensor_tensor")
REVISIONS = {"before": "c41933244", "after": ""}
MAX_RANK = 8
NULL = "null"  # stands for the dtype of a null argument
WIDE_UNSIGNED = frozenset({"uint16", "uint32", "uint64"})

SUCCESS = "ACL_SUCCESS"
PARAM_NULL = "ACLNN_ERR_PARAM_NULLPTR"
INVALID = "ACLNN_ERR_PARAM_INVALID"
INNER_NULL = "ACLNN_ERR_INNER_NULLPTR"
STATUS_CODES = {SUCCESS: 0, PARAM_NULL: 161001, INVALID: 161002, INNER_NULL: 561103}


@dataclass(frozen=True)
class ApiCall:
    """Upstream calls the dividend `self`, the divisor `other` and the result `out`. A scalar has the shape ()."""

    form: str
    arch: str
    revision: str
    self_dtype: str
    other_dtype: str
    out_dtype: str
    self_shape: Shape
    other_shape: Shape
    out_shape: Shape


class Check(NamedTuple):
    """One of the API's checks: the rule, whether the call ``passed`` it, and what was found."""

    rule: str
    passed: bool
    found: str


def promoted(form: str, self_dtype: str, other_dtype: str) -> str:
    if form == "scalar_tensor":
        return promote_scalar(tensor=other_dtype, scalar=self_dtype)
    if form.endswith("tensor_scalar"):
        return promote_scalar(tensor=self_dtype, scalar=other_dtype)
    return promote_tensors(self_dtype, other_dtype)


def compute_dtype(call: ApiCall) -> str:
    """The dtype that both operands are converted to. Off the 950, a scalar dividend makes it the result's."""
    if call.form == "scalar_tensor" and call.arch != REGBASE:
        return call.out_dtype
    return promoted(call.form, call.self_dtype, call.other_dtype)


def apply_checks(call: ApiCall) -> tuple[tuple[Check, ...], str]:
    """The checks that the API makes, up to the first that fails, and the status that it returns."""
    dtypes = {"self": call.self_dtype, "other": call.other_dtype, "out": call.out_dtype}
    null = [role for role, dtype in dtypes.items() if dtype == NULL]
    made = [Check("no argument is null", not null, f"{null[0]} is null" if null else "")]
    if null:
        return tuple(made), INNER_NULL if call.form == "scalar_tensor" else PARAM_NULL
    for check in _checks(call):
        made.append(check)
        if not check.passed:
            return tuple(made), INVALID
    return tuple(made), SUCCESS


def _checks(call: ApiCall) -> Iterator[Check]:
    """Lazily: a check may assume that the ones before it passed."""
    if call.form.startswith("inplace"):
        same = call.out_dtype == call.self_dtype and call.out_shape == call.self_shape
        yield Check("in place, out is self", same, f"{call.out_dtype} {list(call.out_shape)}")
    if call.form == "scalar_tensor":
        yield from _scalar_by_tensor(call)
    elif call.form.endswith("tensor_scalar"):
        yield from _tensor_by_scalar(call)
    else:
        yield from _tensor_by_tensor(call)
    rank = max(len(call.self_shape), len(call.other_shape), len(call.out_shape))
    yield Check(f"no rank is above {MAX_RANK}", rank <= MAX_RANK, f"rank {rank}")


def _scalar_by_tensor(call: ApiCall) -> Iterator[Check]:
    yield _out_has_shape_of(call, "other", call.other_shape)
    yield _real(call)
    compute = compute_dtype(call)
    if call.arch == REGBASE:
        yield _casts(compute, call.out_dtype, "compute to out")
    else:
        yield _casts(call.other_dtype, call.out_dtype, "other to out")
    yield _supported(call, "out", call.out_dtype)
    if call.arch == REGBASE and call.revision == "after":  # the check that pull request 5519 added
        yield _supported(call, "the compute dtype", compute)


def _tensor_by_scalar(call: ApiCall) -> Iterator[Check]:
    yield _out_has_shape_of(call, "self", call.self_shape)
    yield _real(call)
    compute = compute_dtype(call)
    yield _casts(call.self_dtype, compute, "self to compute")
    yield _supported(call, "the compute dtype", compute)
    yield _casts(compute, call.out_dtype, "compute to out")


def _tensor_by_tensor(call: ApiCall) -> Iterator[Check]:
    dtypes = {call.self_dtype, call.other_dtype}
    defined = len(dtypes) == 1 or not dtypes & WIDE_UNSIGNED
    yield Check("the dtypes have a promotion", defined, f"{call.self_dtype} with {call.other_dtype}")
    compute = compute_dtype(call)
    yield _casts(compute, call.out_dtype, "compute to out")
    yield _supported(call, "the compute dtype", compute)
    shape = broadcast(call.self_shape, call.other_shape)
    yield Check("the shapes broadcast", shape is not None, f"{list(call.self_shape)} with {list(call.other_shape)}")
    # Off the 950, and not in place, the shapes [] and [1] stand for each other.
    lenient = call.arch != REGBASE and call.form == "tensor_tensor" and {shape, call.out_shape} <= {(), (1,)}
    found = f"{list(call.out_shape)} for {list(shape or ())}"
    yield Check("out has the broadcast shape", lenient or call.out_shape == shape, found)


def _out_has_shape_of(call: ApiCall, role: str, shape: Shape) -> Check:
    return Check(f"out has {role}'s shape", call.out_shape == shape, f"{list(call.out_shape)} for {list(shape)}")


def _real(call: ApiCall) -> Check:
    real = not call.self_dtype.startswith("complex") and not call.other_dtype.startswith("complex")
    return Check("no operand is complex", real, f"{call.self_dtype} and {call.other_dtype}")


def _casts(source: str, target: str, names: str) -> Check:
    return Check(f"{names} is a legal cast", can_cast(source, target), f"{source} to {target}")


def _supported(call: ApiCall, role: str, dtype: str) -> Check:
    return Check(f"{role} is supported", dtype in SUPPORTED.get(call.arch, ()), f"{dtype} on {call.arch}")
