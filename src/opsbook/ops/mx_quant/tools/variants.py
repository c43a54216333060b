"""How other implementations of DynamicMxQuant differ, for `check` to recognise."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....hardware.dtypes import is_float4
from ....numerics.casts import ROUNDERS, cast
from ....numerics.formats import FORMATS, Array, bits
from ....text.errors import Rejected
from ...checking import Expected
from ...variant import Change
from .. import kernel
from ..contract import ROUND_MODES, Attributes, check_call
from ..layout import as_outputs, deinterleave, from_blocks, to_blocks
from ..other_axes import Departures, departures_of
from . import fast
from .call import MxCall


def _torchao_codes(maximum: Array, attributes: Attributes, mode: str) -> Array:
    """Algorithm 0, on a maximum that is first rounded: up to a power of two, or to the format's precision."""
    form, (exponent, fraction) = FORMATS[attributes.dst], kernel.exponent_and_fraction(maximum)
    carry = fraction > 0 if mode == "CEIL" else fraction >= 2**23 - 2 ** (22 - form.mantissa_bits)
    codes = np.clip(exponent + carry - form.emax, 0, kernel.NAN_CODE)
    return np.where(np.isnan(maximum), kernel.NAN_CODE, codes).astype(np.uint8)


def _torchao_values(blocks: Array, codes: Array, attributes: Attributes) -> Array:
    """It divides by the scale, but never by less than 2^-126."""
    return blocks.astype(np.float32) * kernel.multipliers(np.maximum(codes, 1), attributes)


def _script_codes(maximum: Array, dtype: str, attributes: Attributes, script: str) -> Array:
    """Upstream's golden script ignores two attributes. Its sibling rounds every maximum to bfloat16."""
    if script == "golden":
        attributes = replace(attributes, scale_alg=attributes.scale_alg % 2, max_low_bound=0.0)
    return kernel.scale_codes(maximum, "float16" if script == "block" else dtype, attributes)


def _script_values(blocks: Array, codes: Array, attributes: Attributes, script: str) -> Array:
    """Scaled and rounded as upstream's Python scripts do: a true division, and a step from a float32 log2."""
    form = FORMATS[attributes.dst]
    values = blocks.astype(np.float64) / np.where(codes == kernel.NAN_CODE, np.nan, np.exp2(codes - 127.0))
    if script == "block":
        if blocks.dtype.name == "bfloat16":
            values = kernel.underflowed_as_bfloat16(values)
        subnormal = bits(cast(blocks.astype(np.float32), "bfloat16")) & 0x7F80 == 0
        values = np.where(subnormal, values * 0, values)
    exponent = np.floor(np.log2(np.abs(values)).astype(np.float32).astype(np.float64))
    step = np.exp2(np.maximum(exponent, form.emin) - form.mantissa_bits)
    return ROUNDERS[attributes.round_mode](values / step) * step


def _quantize(
    x: Array, attributes: Attributes, scales: Departures, script: str, torchao: str, own_blocks: bool, overflow: str
) -> tuple[Array, Array]:
    """The plain kernel, with its scales, its scaling or its cast swapped for a variant's. See `vary`."""
    blocks = to_blocks(x, attributes.axis, attributes.block_size)
    maximum = kernel.block_maxima(blocks)
    if script:
        codes = _script_codes(maximum, x.dtype.name, attributes, script)
        values = _script_values(blocks, codes, attributes, script)
    elif torchao and not own_blocks:
        codes = _torchao_codes(maximum, attributes, torchao)
        values = _torchao_values(blocks, codes, attributes)
    else:
        codes, applied = scales(maximum, x.dtype.name, attributes)
        if torchao:
            codes = applied = np.where(np.isfinite(maximum), _torchao_codes(maximum, attributes, torchao), codes)
        values = kernel.scaled(blocks, kernel.multipliers(applied, attributes))
    if overflow == "finite":
        values = np.where(np.isnan(values), 0, values)
    y = bits(cast(values, attributes.dst, round_mode=attributes.round_mode, saturate=not overflow))
    return as_outputs(y, codes, x.shape, attributes)


def as_expected(call: MxCall, y: Array, scale: Array, nan_blocks_vary: bool) -> tuple[Expected, ...]:
    if not nan_blocks_vary or scale.max() < kernel.NAN_CODE:
        return Expected(y), Expected(scale)
    axis = call.attributes.axis
    block = min(call.attributes.block_size, y.shape[axis])
    in_nan_block = np.repeat(deinterleave(scale, axis) == kernel.NAN_CODE, block, axis=2)
    reason = "their block's scale is NaN, and what is stored beside that differs from kernel to kernel"
    return Expected(y, unknown={reason: from_blocks(in_nan_block, y.shape, axis)}), Expected(scale)


def vary(
    call: MxCall,
    x: Array,
    *,
    script: str = "",
    torchao: str = "",
    own_blocks: bool = False,
    tail_axis: bool = False,
    overflow: str = "",
    nibbles_swapped: bool = False,
    plain_scales: bool = False,
    **other: Any,
) -> tuple[Expected, ...]:
    """`script` names one of upstream's Python scripts, and `torchao` a mode of torchao's. With `own_blocks`, that
    mode gives only the finite scales. `overflow` is "all", or "finite" if NaN still becomes 0. `plain_scales` is for
    `layout`, and the `other` settings are attributes.
    """
    attributes = replace(call.attributes, **other)
    scales = Departures() if tail_axis else departures_of(call.problem, call.template, attributes)
    # A search tries many attributes on one small piece, which would not repay the tables.
    if script or torchao or overflow or x.size <= 2**16:
        y, scale = _quantize(x, attributes, scales, script, torchao, own_blocks, overflow)
    else:
        y, scale = fast.quantize(x, attributes, scales)
    expected = as_expected(call, y, scale, bool(torchao) or call.template != "tail_axis")
    if not nibbles_swapped:
        return expected
    unknown = {reason: _pairs_swapped(mask) for reason, mask in expected[0].unknown.items()}
    return Expected(_pairs_swapped(y), unknown=unknown), expected[1]


def _pairs_swapped(y: Array) -> Array:
    return y.reshape(-1, 2)[:, ::-1].reshape(y.shape)


def layout(call: MxCall, arrays: Sequence[Array], settings: Mapping[str, Any]) -> Sequence[Array]:
    if not settings.get("plain_scales"):
        return arrays
    y, scale = arrays
    after = scale.ndim + call.attributes.axis  # the position just after the axis of pairs
    plain = scale.reshape(*scale.shape[:after], 2, *scale.shape[after:-1])
    return y, np.moveaxis(plain, after, -1)


def _accepted(call: MxCall, changes: Iterable[Change]) -> Iterator[Change]:
    """Those that leave a call which the contract accepts."""
    for change in changes:
        with suppress(Rejected):
            check_call(call.inputs[0].shape, call.dtype, **{**vars(call.attributes), **change.settings})
            yield change


def _other_algorithms(call: MxCall) -> Iterator[Change]:
    attributes, changes = call.attributes, []
    # Each is an algorithm and its target. The call's own target is the likeliest.
    rules = dict.fromkeys([(0, 0.0), (2, attributes.target), (2, 6.0), (2, 7.0), (1, 0.0)])
    for algorithm, target in rules:
        if algorithm == attributes.scale_alg and (algorithm != 2 or target == attributes.target):
            continue
        detail = f"scale_alg {algorithm} with dst_type_max {target:g}" if target else f"scale_alg {algorithm}"
        changes.append(Change({"scale_alg": algorithm, "dst_type_max": target, "max_low_bound": 0.0}, detail))
    return _accepted(call, changes)


def _other_modes(call: MxCall) -> Iterator[Change]:
    others = (mode for mode in ROUND_MODES if mode != call.attributes.round_mode)
    return _accepted(call, (Change({"round_mode": mode}, mode) for mode in others))


def _torchao(mode: str, call: MxCall) -> Iterator[Change]:
    settings = {"torchao": mode, "scale_alg": 0, "script": ""}  # the last two keep it from pairing with those
    yield Change(settings)
    yield Change(settings | {"own_blocks": True}, "though tiny blocks and Inf are treated as upstream does")


def _tail_axis_scales(call: MxCall) -> Iterator[Change]:
    if replace(call.departures, nan_multiplier=False) != Departures():
        yield Change({"tail_axis": True})


def _swapped_nibbles(call: MxCall) -> Iterator[Change]:
    if is_float4(call.attributes.dst):
        yield Change({"nibbles_swapped": True})


def _overflows(call: MxCall) -> Iterator[Change]:
    if not is_float4(call.attributes.dst):
        yield Change({"overflow": "all"})
        yield Change({"overflow": "finite"}, "though NaN still becomes 0")


def _plain_scales(call: MxCall) -> Iterator[Change]:
    _, *later_axes = call.outputs[0].shape[call.attributes.axis :]
    if math.prod(later_axes) > 1:  # else both orders are the same
        yield Change({"plain_scales": True})


def _scripts(call: MxCall) -> Iterator[Change]:
    yield Change({"script": "golden"}, "dynamic_mx_quant's golden.py")
    if call.attributes.scale_rule == 2:
        yield Change({"script": "block"}, "dynamic_block_mx_quant's golden.py")


MISTAKES = (
    ("other_scale_alg", "The scales come from another algorithm.", _other_algorithms),
    ("other_round_mode", "The elements are rounded in another mode.", _other_modes),
    ("nibbles_swapped", "The earlier FP4 element of each byte is in the high nibble.", _swapped_nibbles),
    ("unsaturated", "The FP8 cast overflows to NaN or Inf instead of clamping.", _overflows),
    ("scales_not_interleaved", "The scales are in plain block order, not in interleaved pairs.", _plain_scales),
    (
        "golden_script",
        "This is what upstream's Python script computed at e5c3fa932. It differs from the kernel on tiny blocks, "
        "at rounding edges, and in the attributes that it ignores.",
        _scripts,
    ),
    (
        "tail_axis_scales",
        "The scales are the tail-axis kernel's, as for a transposed tensor. This call reaches another kernel.",
        _tail_axis_scales,
    ),
    (
        "torchao_ceil",
        "This is torchao's CEIL mode, which rounds a block's maximum up to a power of two.",
        partial(_torchao, "CEIL"),
    ),
    (
        "torchao_even",
        "This is torchao's EVEN mode, which rounds a block's maximum to the format's precision.",
        partial(_torchao, "EVEN"),
    ),
)
