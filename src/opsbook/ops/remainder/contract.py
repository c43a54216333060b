"""The checks of Remainder's aclnn API, in order, and the dtype in which a call is computed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...hardware.chips import REGBASE, parse_chip, parse_chips
from ...hardware.dtypes import parse_dtype
from ...hardware.shapes import broadcast
from ...text.errors import NotModelled, Rejected
from ...text.spelling import Shape, ShapeLike, parse_choice, parse_revision, parse_shape
from .dtype_rules import DTYPES, SUPPORTED, can_cast, promote_scalar, promote_tensors
from .traces import INNER_NULL, INVALID, SUCCESS, Check, SideBySide, Trace, accepted

FORMS = ("scalar_tensor", "tensor_scalar", "tensor_tensor", "inplace_tensor_scalar", "inplace_tensor_tensor")
REVISIONS = {"before": "c41933244", "after": ""}
MAX_RANK = 8
NULL = "null"
_ROLES = ("self", "other", "out")
_WIDE_UNSIGNED = ("uint16", "uint32", "uint64")

Shapes = Mapping[str, ShapeLike | None] | Sequence[ShapeLike | None]


@dataclass(frozen=True)
class _Call:
    form: str
    arch: str
    revision: str
    self: str
    other: str
    out: str
    shapes: tuple[Shape, Shape, Shape]


def promoted(form: str, self_dtype: str, other_dtype: str) -> str:
    if form == "scalar_tensor":
        return promote_scalar(other_dtype, self_dtype)
    return (promote_scalar if form.endswith("scalar") else promote_tensors)(self_dtype, other_dtype)


def _compute_dtype(call: _Call) -> str:
    if call.form == "scalar_tensor" and call.arch != REGBASE:
        return call.out
    return promoted(call.form, call.self, call.other)


def _casts(source: str, target: str, names: str) -> Check:
    return Check(f"{names} is a legal cast", can_cast(source, target), f"{source} to {target}")


def _supported(call: _Call, role: str, dtype: str) -> Check:
    return Check(f"{role} is supported", dtype in SUPPORTED.get(call.arch, ()), f"{dtype} on {call.arch}")


def _tensor_checks(call: _Call) -> Iterator[Check]:
    defined = call.self == call.other or not {call.self, call.other} & set(_WIDE_UNSIGNED)
    yield Check("the dtypes have a promotion", defined, f"{call.self} with {call.other}")
    compute = _compute_dtype(call)
    yield _casts(compute, call.out, "compute to out")
    yield _supported(call, "the compute dtype", compute)
    first, second, out = call.shapes
    result = broadcast(first, second)
    yield Check("the shapes broadcast", result is not None, f"{list(first)} with {list(second)}")
    lenient = call.arch != REGBASE and call.form == "tensor_tensor" and {result, out} <= {(), (1,)}
    yield Check("out has the broadcast shape", lenient or out == result, f"{list(out)} for {list(result or ())}")


def _scalar_checks(call: _Call) -> Iterator[Check]:
    role = "other" if call.form == "scalar_tensor" else "self"
    shape, out, compute = call.shapes[_ROLES.index(role)], call.shapes[2], _compute_dtype(call)
    yield Check(f"out has {role}'s shape", out == shape, f"{list(out)} for {list(shape)}")
    real = not any(dtype.startswith("complex") for dtype in (call.self, call.other))
    yield Check("no operand is complex", real, f"{call.self} and {call.other}")
    if call.form != "scalar_tensor":
        yield _casts(call.self, compute, "self to compute")
        yield _supported(call, "the compute dtype", compute)
        yield _casts(compute, call.out, "compute to out")
        return
    if call.arch == REGBASE:
        yield _casts(compute, call.out, "compute to out")
    else:
        yield _casts(call.other, call.out, "other to out")
    yield _supported(call, "out", call.out)
    if call.arch == REGBASE and call.revision == "after":
        yield _supported(call, "the compute dtype", compute)


def _checks(call: _Call) -> Iterator[Check]:
    """Lazily: a check may assume that the ones before it passed."""
    null = [role for role in _ROLES if getattr(call, role) == NULL]
    yield Check("no argument is null", not null, f"{null[0]} is null" if null else "")
    if call.form.startswith("inplace"):
        same = call.out == call.self and call.shapes[2] == call.shapes[0]
        yield Check("in place, out is self", same, f"{call.out} {list(call.shapes[2])}")
    yield from _tensor_checks(call) if call.form.endswith("tensor_tensor") else _scalar_checks(call)
    rank = max(map(len, call.shapes))
    yield Check(f"no rank is above {MAX_RANK}", rank <= MAX_RANK, f"rank {rank}")


def _dtype(value: Any) -> str:
    return NULL if value is None or str(value).lower() in (NULL, "nullptr") else parse_dtype(value)


def _shapes(form: str, shapes: Shapes | None) -> tuple[Shape, Shape, Shape]:
    """A scalar has rank 0, a tensor that is not described has shape [4], and out has the shape that it needs."""
    if isinstance(shapes, Mapping):
        if not shapes.keys() <= set(_ROLES):
            raise ValueError(f"shapes may name {', '.join(_ROLES)}, not {', '.join(map(repr, shapes))}")
        shapes = [shapes.get(role) for role in _ROLES]
    stated = [None if shape is None else parse_shape(shape) for shape in (*(shapes or ()), None, None, None)[:3]]
    fallback = next((shape for shape in stated if shape is not None), (4,))
    first = () if form == "scalar_tensor" else fallback if stated[0] is None else stated[0]
    second = () if form.endswith("scalar") else fallback if stated[1] is None else stated[1]
    needed = first if form.startswith("inplace") else broadcast(first, second) or ()
    return first, second, needed if stated[2] is None else stated[2]


def _parse(form: str, dtypes: Sequence[Any], shapes: Shapes | None, arch: str, revision: str) -> _Call:
    form = parse_choice("form", form, FORMS)
    first, second = _dtype(dtypes[0]), _dtype(dtypes[1])
    out = None if dtypes[2] is None else _dtype(dtypes[2])
    unknown = {first, second, out or NULL} - {*DTYPES, NULL}
    # A wide unsigned tensor has no promotion with any other real dtype, which is all that is known of it.
    wide = {first, second} & set(_WIDE_UNSIGNED)
    refused = form.endswith("tensor_tensor") and len(wide) == 1 and first != second and unknown == wide
    if unknown and not refused:
        raise NotModelled(f"Remainder's promotion is modelled for {', '.join(DTYPES)}; not for {min(unknown)}")
    if out is None:
        out = (
            first if form.startswith("inplace") or refused or NULL in (first, second) else promoted(form, first, second)
        )
    return _Call(form, arch, parse_revision(revision, REVISIONS), first, second, out, _shapes(form, shapes))


def trace(
    form: str,
    self_dtype: Any,
    other_dtype: Any,
    out_dtype: Any = None,
    *,
    chip: str = "950",
    revision: str = "latest",
    shapes: Shapes | None = None,
) -> Trace:
    """Follow a call through the API's checks. A refusal is in the result; this never raises ``Rejected``.

    ``self`` is the dividend. ``form`` is ``scalar_tensor``, ``tensor_scalar``, ``tensor_tensor``,
    ``inplace_tensor_scalar`` or ``inplace_tensor_tensor``. ``out_dtype=None`` is the promoted dtype, or
    self's in place; the dtype ``"null"`` is a null argument. ``shapes`` has those of ``self``, ``other`` and
    ``out``, by name or in that order. ``revision`` is ``before`` or ``after`` ops-math pull request 5519.
    """
    found = parse_chip(chip)
    try:
        call = _parse(form, (self_dtype, other_dtype, out_dtype), shapes, found.arch, revision)
    except Rejected as malformed:
        raise ValueError(str(malformed)) from None
    title = f"{call.form}, {call.self} by {call.other} into {call.out}, revision {call.revision}"
    name = found.arch if found.name == found.arch else f"{found.name} ({found.arch})"
    checks: list[Check] = []
    for check in _checks(call):
        checks.append(check)
        if not check.passed:
            null = INNER_NULL if call.form == "scalar_tensor" else "ACLNN_ERR_PARAM_NULLPTR"
            return Trace(title, name, tuple(checks), INVALID if len(checks) > 1 else null)
    if not math.prod(call.shapes[2]):
        return Trace(title, name, tuple(checks), SUCCESS)
    compute = _compute_dtype(call)
    return Trace(title, name, tuple(checks), SUCCESS, compute, compute not in SUPPORTED[call.arch])


def trace_on_chips(
    form: str,
    self_dtype: str,
    other_dtype: str,
    out_dtype: str | None = None,
    chip: str = "950",
    revision: str = "latest",
    self_shape: Shape | None = None,
    other_shape: Shape | None = None,
    out_shape: Shape | None = None,
) -> SideBySide:
    call, shapes = (form, self_dtype, other_dtype, out_dtype), (self_shape, other_shape, out_shape)
    return SideBySide([trace(*call, chip=name, revision=revision, shapes=shapes) for name in parse_chips(chip)])


def promote(
    form: str,
    self_dtype: Any,
    other_dtype: Any,
    out_dtype: Any = None,
    *,
    chip: str = "950",
    revision: str = "latest",
) -> str:
    """The dtype in which a call is computed. Raises ``Rejected`` if the API's checks refuse it.

    The arguments are ``trace``'s. Before the fix, the answer can be a dtype that has no kernel.
    """
    return str(accepted(trace(form, self_dtype, other_dtype, out_dtype, chip=chip, revision=revision)).compute)
