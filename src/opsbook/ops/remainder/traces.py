"""`trace` and `promote`: follow a reader's call through the checks of contract.py, and show the way that it went."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from ...hardware.chips import parse_chip
from ...hardware.dtypes import parse_dtype
from ...hardware.shapes import broadcast
from ...text.display import TONES, Block, Line, Shown, Table
from ...text.errors import NotModelled, Rejected
from ...text.spelling import Shape, ShapeLike, parse_choice, parse_revision, parse_shape
from .contract import (
    FORMS,
    INNER_NULL,
    NULL,
    REVISIONS,
    STATUS_CODES,
    SUCCESS,
    WIDE_UNSIGNED,
    ApiCall,
    Check,
    apply_checks,
    compute_dtype,
    promoted,
)
from .dtype_rules import DTYPES, SUPPORTED

_ROLES = ("self", "other", "out")
Shapes = Mapping[str, ShapeLike | None] | Sequence[ShapeLike | None]


@dataclass(frozen=True, repr=False)
class Trace(Shown):
    """A call's way through the API.

    Attributes:
        checks: The checks in order, up to the first that failed. Each has ``rule``, ``passed`` and ``found``.
        compute: The dtype that reaches the kernel; None if the call is refused or its tensors are empty.
        unit: ``AI Core`` or ``AI CPU``; None where ``compute`` is.
        status: The checks' verdict, such as ``ACL_SUCCESS``. ``code`` is its number.
        no_kernel: Whether the checks passed a dtype that has no kernel. The call then fails later.
    """

    call: str
    chip: str
    checks: tuple[Check, ...]
    status: str
    compute: str | None = None
    no_kernel: bool = False

    @property
    def code(self) -> int:
        return STATUS_CODES[self.status]

    @property
    def unit(self) -> str | None:
        if self.compute is None:
            return None
        return "AI CPU" if self.compute == "float64" else "AI Core"

    def _blocks(self) -> Iterable[Block]:
        return [Line(self.call, "Remainder"), outcome(self), checks_table([self])]

    def __repr__(self) -> str:
        return f"<Trace {self.call} on {self.chip}: {self.status}, compute {self.compute}>"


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
        form = parse_choice("form", form, FORMS)
        dtypes = _read_dtypes(form, self_dtype, other_dtype, out_dtype)
        call = ApiCall(form, found.arch, parse_revision(revision, REVISIONS), *dtypes, *_read_shapes(form, shapes))
    except Rejected as malformed:
        raise ValueError(str(malformed)) from None
    title = f"{form}, {call.self_dtype} by {call.other_dtype} into {call.out_dtype}, revision {call.revision}"
    name = found.arch if found.name == found.arch else f"{found.name} ({found.arch})"
    checks, status = apply_checks(call)
    if status != SUCCESS or not math.prod(call.out_shape):
        return Trace(title, name, checks, status)
    compute = compute_dtype(call)
    return Trace(title, name, checks, status, compute, no_kernel=compute not in SUPPORTED[call.arch])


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


def refusal(traced: Trace) -> str:
    failed = traced.checks[-1]
    return f'The check "{failed.rule}" fails: {failed.found}'


def accepted(traced: Trace) -> Trace:
    if traced.status != SUCCESS:
        raise Rejected(f"Remainder refuses {traced.call} on {traced.chip}. {refusal(traced)}", traced.status)
    return traced


def _read_dtype(value: Any) -> str:
    return NULL if value is None or str(value).lower() in (NULL, "nullptr") else parse_dtype(value)


def _read_dtypes(form: str, self_dtype: Any, other_dtype: Any, out_dtype: Any) -> tuple[str, str, str]:
    """The dtypes of self, other and out. An out that is left open gets the dtype that suits the call."""
    first, second = _read_dtype(self_dtype), _read_dtype(other_dtype)
    out = None if out_dtype is None else _read_dtype(out_dtype)
    unknown = {first, second, out or NULL} - {*DTYPES, NULL}
    # A wide unsigned tensor has no promotion with any other real dtype, which is all that is known of it.
    wide = {first, second} & WIDE_UNSIGNED
    no_promotion = form.endswith("tensor_tensor") and len(wide) == 1 and first != second and unknown == wide
    if unknown and not no_promotion:
        raise NotModelled(f"Remainder's promotion is modelled for {', '.join(DTYPES)}; not for {min(unknown)}")
    if out is not None:
        return first, second, out
    if form.startswith("inplace") or no_promotion or NULL in (first, second):
        return first, second, first
    return first, second, promoted(form, first, second)


def _read_shapes(form: str, shapes: Shapes | None) -> tuple[Shape, Shape, Shape]:
    """The shapes of self, other and out. An operand that is left open is like the first that is stated, or [4]."""
    given = shapes if isinstance(shapes, Mapping) else dict(zip(_ROLES, shapes or (), strict=False))
    if not given.keys() <= set(_ROLES):
        raise ValueError(f"shapes may name {', '.join(_ROLES)}, not {', '.join(map(repr, given))}")
    stated = {role: parse_shape(shape) for role in _ROLES if (shape := given.get(role)) is not None}
    usual = next(iter(stated.values()), (4,))
    first = () if form == "scalar_tensor" else stated.get("self", usual)
    second = () if form.endswith("tensor_scalar") else stated.get("other", usual)
    needed = first if form.startswith("inplace") else broadcast(first, second) or ()
    return first, second, stated.get("out", needed)


def outcome(traced: Trace) -> Line:
    if traced.status != SUCCESS:
        return Line(f"refused with {traced.status} ({traced.code}). {refusal(traced)}.", traced.chip, "error")
    if traced.no_kernel:
        body = f"passes the checks, but {traced.compute} has no kernel: expect error {STATUS_CODES[INNER_NULL]} later."
        return Line(body, traced.chip, "warning")
    work = f"computed in {traced.compute} on {traced.unit}" if traced.compute else "empty, so no kernel runs"
    return Line(f"{SUCCESS}, {work}.", traced.chip, "good")


class _Checks(Table):
    def _marked(self, row: int, column: int, cell: str) -> str:
        if not cell.startswith(("FAIL", "ACLNN_ERR")):
            return escape(cell)
        error = TONES["error"]
        look = f"border-left:4px solid {error};background:{error}33;padding:0 4px;overflow-wrap:anywhere"
        return f'<div style="{look}"><b>✗ {escape(cell)}</b></div>'


def checks_table(traces: Sequence[Trace]) -> Table:
    """A row for each check, and a column for each chip."""
    rules: list[str] = []
    columns = []
    for traced in traces:
        at, column = 0, {}
        for check in traced.checks:
            if check.rule not in rules:  # a chip's own check goes after the one that it follows there
                rules.insert(at, check.rule)
            at = rules.index(check.rule) + 1
            verdict = "pass" if check.passed else "FAIL"
            column[check.rule] = f"{verdict}: {check.found}" if check.found else verdict
        columns.append(column)
    rows = [[rule, *(column.get(rule) for column in columns)] for rule in rules]
    rows += [[name, *(getattr(traced, name) for traced in traces)] for name in ("compute", "unit", "status")]
    return _Checks(["check", *(traced.chip for traced in traces)], rows)
