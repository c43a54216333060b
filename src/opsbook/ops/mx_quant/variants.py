"""How other implementations of MX quantisation differ from the tail-axis kernel."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...hardware.dtypes import is_float4
from ...numerics.casts import ROUNDERS, cast
from ...numerics.formats import FORMATS, Array, bits
from ..variant import Change, Expected, Model, catalogue
from . import fast, kernel
from .call import MxCall
from .contract import ROUND_MODES, Attributes
from .layout import as_outputs, to_blocks


def _script_values(blocks: Array, codes: Array, given: Attributes, script: str) -> Array:
    """Scaled and rounded as upstream's Python scripts do: a true division, and a step from a float32 log2."""
    form = FORMATS[given.dst]
    values = blocks.astype(np.float64) / np.where(codes == kernel.NAN_CODE, np.nan, np.exp2(codes - 127.0))
    if script == "block":
        if blocks.dtype.name == "bfloat16":
            values = kernel.underflowed_as_bfloat16(values)
        subnormal = bits(cast(blocks.astype(np.float32), "bfloat16")) & 0x7F80 == 0
        values = np.where(subnormal, values * 0, values)
    exponent = np.floor(np.log2(np.abs(values)).astype(np.float32).astype(np.float64))
    step = np.exp2(np.maximum(exponent, form.emin) - form.mantissa_bits)
    return ROUNDERS[given.round_mode](values / step) * step


def _quantize(x: Array, given: Attributes, script: str, overflow: str) -> tuple[Array, Array]:
    if script == "golden":
        given = replace(given, scale_alg=given.scale_alg % 2, max_low_bound=0.0)
    blocks = to_blocks(x, given.axis, given.block_size)
    maximum = np.abs(blocks.astype(np.float32)).max(axis=2, keepdims=True)
    # The sibling's script rounds every maximum to bfloat16, as the kernel does only for float16.
    codes = kernel.scale_codes(maximum, "float16" if script == "block" else x.dtype.name, given)
    if script:
        values = _script_values(blocks, codes, given, script)
    else:
        values = kernel.scaled(blocks, kernel.multipliers(codes, given))
    if overflow == "finite":
        values = np.where(np.isnan(values), 0, values)
    y = bits(cast(values, given.dst, round_mode=given.round_mode, saturate=not overflow))
    return as_outputs(y, codes, x.shape, given)


def expect(
    call: MxCall,
    x: Array,
    *,
    script: str = "",
    overflow: str = "",
    nibbles_swapped: bool = False,
    plain_scales: bool = False,
    **attributes: Any,
) -> tuple[Expected, ...]:
    given = replace(call.given, **attributes)
    # A search tries many attributes on one small piece, which would not repay the tables.
    if script or overflow or x.size <= 2**16:
        y, scale = _quantize(x, given, script, overflow)
    else:
        y, scale = fast.quantize(x, given)
    if nibbles_swapped:
        y = y.reshape(-1, 2)[:, ::-1].reshape(y.shape)
    return Expected(y), Expected(scale)


def _layout(call: MxCall, arrays: Sequence[Array], settings: Mapping[str, Any]) -> Sequence[Array]:
    if not settings.get("plain_scales"):
        return arrays
    y, scale = arrays
    after = scale.ndim + call.given.axis  # the position just after the axis of pairs
    plain = scale.reshape(*scale.shape[:after], 2, *scale.shape[after:-1])
    return y, np.moveaxis(plain, after, -1)


def _other_algorithms(call: MxCall) -> Iterator[Change]:
    given = call.given
    rules: list[tuple[int, float]] = [(0, 0.0), (1, 0.0)]
    if given.dst == "float4_e2m1":
        rules[1:1] = [(2, target) for target in dict.fromkeys((given.target, 6.0, 7.0))]
    for algorithm, target in rules:
        if algorithm != given.scale_alg or (algorithm == 2 and target != given.target):
            detail = f"scale_alg {algorithm}" + (f" with dst_type_max {target:g}" if target else "")
            yield Change({"scale_alg": algorithm, "dst_type_max": target}, detail)


def _other_modes(call: MxCall) -> Iterator[Change]:
    return (Change({"round_mode": mode}, mode) for mode in ROUND_MODES if mode != call.given.round_mode)


def _swapped_nibbles(call: MxCall) -> Iterator[Change]:
    if is_float4(call.given.dst):
        yield Change({"nibbles_swapped": True})


def _overflows(call: MxCall) -> Iterator[Change]:
    if not is_float4(call.given.dst):
        yield Change({"overflow": "all"})
        yield Change({"overflow": "finite"}, "though NaN still becomes 0")


def _plain_scales(call: MxCall) -> Iterator[Change]:
    if math.prod(call.outputs[0].shape[call.given.axis :][1:]) > 1:
        yield Change({"plain_scales": True})


def _scripts(call: MxCall) -> Iterator[Change]:
    yield Change({"script": "golden"}, "dynamic_mx_quant's golden.py")
    if call.given.scale_rule == 2:
        yield Change({"script": "block"}, "dynamic_block_mx_quant's golden.py")


MODEL = Model(MxCall, expect, _layout)
VARIANTS = catalogue(
    MODEL,
    ("other_scale_alg", "The scales come from another algorithm.", _other_algorithms),
    ("other_round_mode", "The elements are rounded in another mode.", _other_modes),
    ("nibbles_swapped", "The earlier FP4 element of each byte is in the high nibble.", _swapped_nibbles),
    ("unsaturated", "The FP8 cast overflows to NaN or Inf instead of clamping.", _overflows),
    (
        "scales_not_interleaved",
        "The scales are in plain block order, not in interleaved pairs.",
        _plain_scales,
    ),
    (
        "golden_script",
        "This is what upstream's Python script computes. It differs from the kernel on tiny blocks, "
        "at rounding edges, and in the attributes that it ignores.",
        _scripts,
    ),
)
