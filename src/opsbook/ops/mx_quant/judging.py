"""How an output of DynamicMxQuant is judged, inputs with edge values, and how other implementations differ."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...hardware.dtypes import is_float4
from ...numerics.casts import ROUNDERS, cast
from ...numerics.formats import FORMATS, Array, bits
from ..judging import Expected, Judging
from ..variant import Change
from . import fast, kernel
from .call import MxCall, run
from .contract import ROUND_MODES, Attributes
from .layout import as_outputs, from_blocks, to_blocks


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
        at = np.unravel_index(place, (outer, count, inner))
        blocks[at[0], at[1], :, at[2]] = np.resize(edge, block)
    return (from_blocks(blocks, shape, axis).astype(call.inputs[0].dtype),)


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


def _quantize(x: Array, attributes: Attributes, script: str, overflow: str) -> tuple[Array, Array]:
    if script == "golden":
        attributes = replace(attributes, scale_alg=attributes.scale_alg % 2, max_low_bound=0.0)
    blocks = to_blocks(x, attributes.axis, attributes.block_size)
    maximum = np.abs(blocks.astype(np.float32)).max(axis=2, keepdims=True)
    # The sibling's script rounds every maximum to bfloat16, as the kernel does only for float16.
    codes = kernel.scale_codes(maximum, "float16" if script == "block" else x.dtype.name, attributes)
    if script:
        values = _script_values(blocks, codes, attributes, script)
    else:
        values = kernel.scaled(blocks, kernel.multipliers(codes, attributes))
    if overflow == "finite":
        values = np.where(np.isnan(values), 0, values)
    y = bits(cast(values, attributes.dst, round_mode=attributes.round_mode, saturate=not overflow))
    return as_outputs(y, codes, x.shape, attributes)


def vary(
    call: MxCall,
    x: Array,
    *,
    script: str = "",
    overflow: str = "",
    nibbles_swapped: bool = False,
    plain_scales: bool = False,
    **other: Any,
) -> tuple[Expected, ...]:
    attributes = replace(call.attributes, **other)
    # A search tries many attributes on one small piece, which would not repay the tables.
    if script or overflow or x.size <= 2**16:
        y, scale = _quantize(x, attributes, script, overflow)
    else:
        y, scale = fast.quantize(x, attributes)
    if nibbles_swapped:
        y = y.reshape(-1, 2)[:, ::-1].reshape(y.shape)
    return Expected(y), Expected(scale)


def _layout(call: MxCall, arrays: Sequence[Array], settings: Mapping[str, Any]) -> Sequence[Array]:
    if not settings.get("plain_scales"):
        return arrays
    y, scale = arrays
    after = scale.ndim + call.attributes.axis  # the position just after the axis of pairs
    plain = scale.reshape(*scale.shape[:after], 2, *scale.shape[after:-1])
    return y, np.moveaxis(plain, after, -1)


def _other_algorithms(call: MxCall) -> Iterator[Change]:
    attributes = call.attributes
    rules: list[tuple[int, float]] = [(0, 0.0), (1, 0.0)]
    if attributes.dst == "float4_e2m1":
        rules[1:1] = [(2, target) for target in dict.fromkeys((attributes.target, 6.0, 7.0))]
    for algorithm, target in rules:
        if algorithm != attributes.scale_alg or (algorithm == 2 and target != attributes.target):
            detail = f"scale_alg {algorithm}" + (f" with dst_type_max {target:g}" if target else "")
            yield Change({"scale_alg": algorithm, "dst_type_max": target}, detail)


def _other_modes(call: MxCall) -> Iterator[Change]:
    return (Change({"round_mode": mode}, mode) for mode in ROUND_MODES if mode != call.attributes.round_mode)


def _swapped_nibbles(call: MxCall) -> Iterator[Change]:
    if is_float4(call.attributes.dst):
        yield Change({"nibbles_swapped": True})


def _overflows(call: MxCall) -> Iterator[Change]:
    if not is_float4(call.attributes.dst):
        yield Change({"overflow": "all"})
        yield Change({"overflow": "finite"}, "though NaN still becomes 0")


def _plain_scales(call: MxCall) -> Iterator[Change]:
    if math.prod(call.outputs[0].shape[call.attributes.axis :][1:]) > 1:
        yield Change({"plain_scales": True})


def _scripts(call: MxCall) -> Iterator[Change]:
    yield Change({"script": "golden"}, "dynamic_mx_quant's golden.py")
    if call.attributes.scale_rule == 2:
        yield Change({"script": "block"}, "dynamic_block_mx_quant's golden.py")


JUDGING = Judging(
    run,
    MxCall,
    gate="Every element code and every scale code is ours.",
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
            "This is what upstream's Python script computes. It differs from the kernel on tiny blocks, "
            "at rounding edges, and in the attributes that it ignores.",
            _scripts,
        ),
    ),
)
VARIANTS = JUDGING.variants
