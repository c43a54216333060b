"""How an output of DynamicMxQuant is judged, inputs with edge values, and how other implementations differ."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....hardware.dtypes import is_float4
from ....numerics.casts import cast
from ....numerics.formats import FORMATS, Array, bits
from ....text.errors import Rejected
from ...checking import TTK, Expected, Judging
from ...variant import Change
from .. import kernel
from ..contract import ROUND_MODES, Attributes, check_call
from ..layout import as_outputs, deinterleave, from_blocks, to_blocks
from ..other_axes import Departures, departures_of
from . import fast, peers
from .call import MxCall, run
from .rescaled import rescaled, unpadded


def _edge_blocks(call: MxCall) -> list[list[float]]:
    """The first few elements of blocks on which implementations part ways."""
    form = FORMATS[call.attributes.dst]
    top, half_step = 2.0**form.emax, 2.0 ** (form.emin - form.mantissa_bits - 1)
    tiny = 2.0**-20 if call.dtype == "float16" else 2.0**-126
    return [
        [1.99 * top, -half_step, half_step, 3 * half_step, 5 * half_step],  # saturation, and ties
        [tiny, -tiny / 2],  # scale code 0
        [1.505 * top, -1.0],  # just past algorithm 2's thresholds
        [1.625 * top, 1.0],
        [0.0, -0.0],
        [2.0**10, -tiny],  # underflow
    ]


def draw(rng: np.random.Generator, call: MxCall, shapes: Sequence[tuple[int, ...]]) -> tuple[Array, ...]:
    axis, shape = call.attributes.axis, shapes[0]
    blocks = to_blocks(rng.standard_normal(shape, np.float32), axis, call.attributes.block_size)
    outer, count, block, inner = blocks.shape
    blocks *= np.exp2(rng.integers(-4, 5, (outer, count, 1, inner))).astype(np.float32)
    edges = _edge_blocks(call)
    places = rng.choice(outer * count * inner, min(outer * count * inner, len(edges)), replace=False)
    for place, edge in zip(places, edges, strict=False):
        row, number, column = np.unravel_index(place, (outer, count, inner))
        blocks[row, number, :, column] = np.resize(edge, block)
    return (from_blocks(blocks, shape, axis).astype(call.inputs[0].dtype),)


def _quantize(
    x: Array, attributes: Attributes, scales: Departures, script: str, torchao: str, own_blocks: bool, overflow: str
) -> tuple[Array, Array]:
    """The plain kernel, with its scales, its scaling or its cast swapped for a variant's. See `vary`."""
    blocks = to_blocks(x, attributes.axis, attributes.block_size)
    maximum = kernel.block_maxima(blocks)
    if script:
        codes = peers.script_codes(maximum, x.dtype.name, attributes, script)
        values = peers.script_values(blocks, codes, attributes, script)
    elif torchao and not own_blocks:
        codes = peers.torchao_codes(maximum, attributes, torchao)
        values = peers.torchao_values(blocks, codes, attributes)
    else:
        codes, applied = scales(maximum, x.dtype.name, attributes)
        if torchao:
            codes = applied = np.where(np.isfinite(maximum), peers.torchao_codes(maximum, attributes, torchao), codes)
        values = kernel.scaled(blocks, kernel.multipliers(applied, attributes))
    if overflow == "finite":
        values = np.where(np.isnan(values), 0, values)
    y = bits(cast(values, attributes.dst, round_mode=attributes.round_mode, saturate=not overflow))
    return as_outputs(y, codes, x.shape, attributes)


def _expected(call: MxCall, y: Array, scale: Array, nan_blocks_vary: bool) -> tuple[Expected, ...]:
    if not nan_blocks_vary or scale.max() < kernel.NAN_CODE:
        return Expected(y), Expected(scale)
    axis = call.attributes.axis
    block = min(call.attributes.block_size, y.shape[axis])
    in_nan_block = np.repeat(deinterleave(scale, axis) == kernel.NAN_CODE, block, axis=2)
    reason = "their block's scale is NaN, and what is stored beside that differs from kernel to kernel"
    return Expected(y, unknown={reason: from_blocks(in_nan_block, y.shape, axis)}), Expected(scale)


def slack(call: MxCall, operands: Sequence[Array], golden: Sequence[Array]) -> tuple[Expected, ...]:
    return _expected(call, golden[0], golden[1], call.template != "tail_axis")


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
    `_layout`, and the `other` settings are attributes.
    """
    attributes = replace(call.attributes, **other)
    scales = Departures() if tail_axis else departures_of(call.problem, call.template, attributes)
    # A search tries many attributes on one small piece, which would not repay the tables.
    if script or torchao or overflow or x.size <= 2**16:
        y, scale = _quantize(x, attributes, scales, script, torchao, own_blocks, overflow)
    else:
        y, scale = fast.quantize(x, attributes, scales)
    expected = _expected(call, y, scale, bool(torchao) or call.template != "tail_axis")
    if not nibbles_swapped:
        return expected
    unknown = {reason: _pairs_swapped(mask) for reason, mask in expected[0].unknown.items()}
    return Expected(_pairs_swapped(y), unknown=unknown), expected[1]


def _pairs_swapped(y: Array) -> Array:
    return y.reshape(-1, 2)[:, ::-1].reshape(y.shape)


def _layout(call: MxCall, arrays: Sequence[Array], settings: Mapping[str, Any]) -> Sequence[Array]:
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


JUDGING = Judging(
    run,
    MxCall,
    gate="Every element code and every scale code is ours. Off the tail-axis template, the elements of a block "
    "whose scale is NaN are not compared.",
    slack=slack,
    upstream=TTK,
    unpadded=unpadded,
    rescaled=rescaled,
    draw=draw,
    vary=vary,
    layout=_layout,
    mistakes=(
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
    ),
)
VARIANTS = JUDGING.variants
