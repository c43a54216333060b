"""DynamicMxQuant in upstream's case lists, and as TTK's golden."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ....hardware.dtypes import BY_CODE, DTYPES, parse_dtype
from ....hardware.plan import Plan
from ....text.errors import quoted
from ....text.spelling import Shape, parse_float, parse_int
from ...case_lists import BlindSpot, Entry, Listing, Signature, Tensor, Values, require_formats, require_outputs
from ..contract import Attributes, check_blocks, parse_dst, scale_shape
from ..tiling import solve

KERNEL = "dynamic_mx_quant"
_OUTPUTS = ("y", "mxscale")


class _Attribute(NamedTuple):
    ours: str
    in_kernel: str
    in_aclnn: str
    parse: Callable[[str, Any], Any]
    recent: bool = False  # older releases lack it, so it is written only when it matters


def _format(name: str, code: Any) -> str:
    return BY_CODE.get(parse_int(name, code), str(code))


# In the order of the C arguments.
_ATTRIBUTES = (
    _Attribute("axis", "axis", "axis", parse_int),
    _Attribute("round_mode", "round_mode", "roundModeOptional", lambda name, value: str(value)),
    _Attribute("dst", "dst_type", "dstType", _format),
    _Attribute("block_size", "blocksize", "blocksize", parse_int),
    _Attribute("scale_alg", "scale_alg", "scaleAlg", parse_int),
    _Attribute("dst_type_max", "dst_type_max", "dstTypeMax", parse_float, recent=True),
    _Attribute("max_low_bound", "max_low_bound", "maxLowBound", parse_float, recent=True),
)
_IN_ACLNN = tuple(attribute.in_aclnn for attribute in _ATTRIBUTES)
_SIGNATURES = {
    KERNEL: Signature(("x",), _OUTPUTS, tuple(attribute.in_kernel for attribute in _ATTRIBUTES)),
    "aclnnDynamicMxQuant": Signature(("x",), _OUTPUTS, _IN_ACLNN[:5]),
    "aclnnDynamicMxQuantV2": Signature(("x",), _OUTPUTS, _IN_ACLNN[:6]),
    "aclnnDynamicMxQuantV3": Signature(("x",), _OUTPUTS, _IN_ACLNN),
}
_TAIL_AXIS = {"shape": (range(1, 2**22),) * 2, "axis": -1, "block_size": 32, "round_mode": "rint"}
_DEFAULTS = vars(Attributes("float4_e2m1"))


def _attributes(api: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """All of them, by opsbook's names."""
    call = dict(_DEFAULTS)
    for attribute, name in zip(_ATTRIBUTES, _SIGNATURES[api].attributes, strict=False):
        if given.get(name) is not None:
            call[attribute.ours] = attribute.parse(name, given[name])
    return call


def arguments(entry: Entry) -> dict[str, Any]:
    names = _SIGNATURES[entry.api].attributes
    # A misspelt name would quietly test the default.
    if unknown := [name for name in entry.attributes if name not in names]:
        raise ValueError(f"{entry.api} has no attribute {quoted(unknown[0])}; it has {', '.join(names)}")
    call = _attributes(entry.api, entry.attributes)
    if entry.outputs and entry.outputs[0].dtype != call["dst"]:
        name = "dstType" if entry.aclnn else "dst_type"
        source = "is" if name in entry.attributes else "defaults to 40, which is"
        raise ValueError(f"{name} {source} {call['dst']}, but y is {entry.outputs[0].dtype}")
    return {"shape": entry.inputs[0].shape, "dtype": entry.inputs[0].dtype, **call}


def entry(call: Mapping[str, Any]) -> Entry:
    given = {**_DEFAULTS, **call, "dst": DTYPES[parse_dst(call["dst"])].code}
    attributes = {one.in_kernel: given[one.ours] for one in _ATTRIBUTES if given[one.ours] or not one.recent}
    return Entry(KERNEL, (Tensor(call["shape"], parse_dtype(call["dtype"]), Values(-100, 100)),), None, attributes)


def _outputs(shape: Shape, call: Mapping[str, Any]) -> tuple[Tensor, ...]:
    if (call["scale_alg"], call["block_size"]) == (3, 16):  # NVFP4 is not modelled, but a list can still hold it
        axis = check_blocks(shape, call["axis"], _DEFAULTS["block_size"])
        return Tensor(shape, call["dst"]), Tensor(scale_shape(shape, axis, 16), "float8_e4m3fn")
    scales = scale_shape(shape, check_blocks(shape, call["axis"], call["block_size"]), call["block_size"])
    return Tensor(shape, call["dst"]), Tensor(scales, "float8_e8m0")


def outputs(entry: Entry) -> tuple[Tensor, ...]:
    return _outputs(entry.inputs[0].shape or (), _attributes(entry.api, entry.attributes))


def judge(entry: Entry, call: dict[str, Any]) -> Plan:
    plan = solve(**call)
    needed = _outputs(plan.arguments["shape"], plan.arguments)
    require_formats(entry)
    for part in ("dtype", "shape"):
        require_outputs(entry, _OUTPUTS, needed, part)
    return plan


def golden(inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Sequence[tuple[Any, str]]:
    from .call import run

    call = _attributes(KERNEL, keywords)
    y, scale = run(inputs[0], **call)
    return (y, call["dst"]), (scale, "float8_e8m0")


def _bulk(x: Tensor) -> float:
    """The size of a block's maximum. A planted value fills no block."""
    return max(abs(x.values.low), abs(x.values.high)) if x.values else 0


LISTING = Listing(
    format="ttk",
    signatures=_SIGNATURES,
    arguments=arguments,
    entry=entry,
    outputs=outputs,
    judge=judge,
    golden=golden,
    corners=(
        _TAIL_AXIS | {"dst": "float8_e4m3fn", "scale_alg": 1, "dst_type_max": 0},
        _TAIL_AXIS | {"dst": "float4_e2m1", "scale_alg": 2, "dst_type_max": 8},
        # The bound is above the values that are drawn, so that it decides the scales.
        _TAIL_AXIS
        | {"shape": (2, 32), "dst": "float8_e4m3fn", "scale_alg": 1, "dst_type_max": 0, "max_low_bound": 1000},
    ),
    blind_spots={
        "never_negative": BlindSpot(
            "x is never negative, so a lost sign, or a maximum taken without abs, goes unseen.",
            lambda x: x.least < 0,
        ),
        "no_zero_block": BlindSpot(
            "No MX block is all 0, except by chance. Its maximum would have no exponent to take a scale from.",
            lambda x: _bulk(x) == 0,
        ),
        "no_tiny_block": BlindSpot(
            "No MX block is all below 2^-110, near which scale codes stop at 0 and implementations differ.",
            lambda x: x.values is None or (0 < _bulk(x) < 2.0**-110 and x.dtype != "float16"),
        ),
        "no_nan_or_inf": BlindSpot(
            "x never holds a NaN or an Inf, so scale code 255 is never written.",
            lambda x: x.has_special,
        ),
    },
)
