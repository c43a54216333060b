"""The operators and their parameters, described once. The CLI, the widgets and the web panels read this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any

from ..hardware.chips import FAMILIES
from ..hardware.errors import Rejected
from ..hardware.spelling import parse_choice, parse_int, tidy
from .compare_v2 import split as compare_v2
from .mx_quant import contract as mx_quant
from .remainder import dtype_rules, promotion, traces
from .remainder import tiling as remainder
from .selu_grad import tiling as selu_grad
from .swiglu_quant import tiling as swiglu_quant


@dataclass(frozen=True)
class Param:
    """A parameter as it is typed. The function that takes it parses the text, and supplies any default."""

    name: str
    help: str
    example: str = ""  # what a panel starts with; for an optional parameter, its default
    choices: tuple[str, ...] = ()
    required: bool = False
    kind: str = "text"  # or "int", "flag", "open" (choices are suggestions), "long" or "code"
    listed: bool = False  # takes several values, with commas between

    def parse(self, text: str) -> Any:
        if self.kind == "flag":
            return parse_choice(self.name, text, ("false", "true", "0", "1")) in ("true", "1")
        return parse_int(self.name, text) if self.kind == "int" else text


def arguments(params: Sequence[Param], texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Keyword arguments from what was typed. What is left blank is left to the function."""
    given = {}
    for param in params:
        text = texts.get(param.name)
        if text is not None and tidy(text):
            given[param.name] = param.parse(text)
        elif param.required:
            raise Rejected(f"{param.name} is needed: {param.help}")
    return given


@dataclass(frozen=True)
class Operator:
    name: str
    title: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    solve_params: tuple[Param, ...]
    run_params: tuple[Param, ...]
    scalars: tuple[int, ...] = ()  # the inputs that may be scalars

    def module(self, name: str) -> ModuleType:
        """One of the files that every operator's folder has."""
        return import_module(f"{__package__}.{self.name}.{name}")


def _shape(example: str, of: str) -> Param:
    return Param("shape", f"shape of {of}, such as {example}", example, required=True)


def _dtype(example: str, choices: tuple[str, ...], help: str = "dtype of the input") -> Param:
    return Param("dtype", help, example, choices, required=True)


def _chip(default: str) -> Param:
    return Param("chip", f"family, SoC name or architecture (default {default})", default, tuple(FAMILIES), kind="open")


def _flag(name: str, help: str) -> Param:
    return Param(name, help, "false", ("false", "true"), kind="flag")


def _revision(pull_request: str, names: tuple[str, ...] = ("before", "after")) -> Param:
    return Param("revision", f"around {pull_request} (default latest)", names[-1], (*names, "latest"))


_OVERRIDES = (
    Param("ub_size", "bytes of UB, instead of the chip's", kind="int"),
    Param("cores", "vector cores, instead of the chip's", kind="int"),
)
_QUANT_TYPE = Param("quant_type", "0, per token, is the only one", "0", kind="int")
_MODE = Param("mode", "the comparison", "GT", compare_v2.MODES, required=True)
_MX_REVISION = _revision("ops-nn pull request 6938", mx_quant.REVISIONS)
_SELU_REVISION = _revision("ops-nn pull request 8771")
_REMAINDER_REVISION = _revision("ops-math pull request 5519")
_MX_ATTRIBUTES = (
    Param("dst", "format of the elements", "float8_e4m3fn", mx_quant.FORMATS, required=True),
    Param("scale_alg", "scale algorithm (default 0)", "0", ("0", "1", "2"), kind="int"),
    Param("axis", "the axis that blocks run along (default -1)", "-1", kind="int"),
    Param("block_size", "elements that share a scale (default 32)", "32", kind="int"),
    Param("round_mode", "rounding of the elements (default rint)", "rint", tuple(mx_quant.ROUND_MODES)),
    Param("dst_type_max", "algorithm 2's target, from 6 to 12 (default 0, which means 6)", "0"),
    Param("max_low_bound", "algorithm 1's floor under a block's maximum (default 0)", "0"),
)

OPERATORS = {
    operator.name: operator
    for operator in (
        Operator(
            "swiglu_quant",
            "SwigluQuant",
            ("x",),
            ("y", "scale"),
            (
                _shape("128,4096", "x"),
                _dtype("float16", swiglu_quant.DTYPES),
                _chip("910B"),
                _QUANT_TYPE,
                *_OVERRIDES,
            ),
            (_QUANT_TYPE, _chip("910B")),
        ),
        Operator(
            "compare_v2",
            "CompareV2",
            ("a", "b"),
            ("dst",),
            (
                _shape("2,128", "the tile"),
                _dtype("float16", compare_v2.DTYPES),
                _MODE,
                _flag("scalar", "b is a scalar"),
                Param("stride", "elements from one row to the next", kind="int"),
                Param("tmp_size", "bytes of the temp buffer", kind="int"),
                _chip("910B"),
                *_OVERRIDES,
            ),
            (_MODE, _chip("910B")),
            scalars=(1,),
        ),
        Operator(
            "mx_quant",
            "DynamicMxQuant",
            ("x",),
            ("y", "scale"),
            (
                _shape("4096,3584", "x"),
                _dtype("bfloat16", mx_quant.DTYPES),
                *_MX_ATTRIBUTES[:2],
                _MX_REVISION,
                *_MX_ATTRIBUTES[2:],
                Param("reserve", "try a patch: bytes that the host keeps back", kind="int"),
                Param("max_blocks", "try a patch: maxUbBlockNum", kind="int"),
                Param("buffer_sizes", "try a patch: bytes by buffer, such as mxScaleQueue_=1280", listed=True),
                _chip("950"),
                *_OVERRIDES,
            ),
            (*_MX_ATTRIBUTES, _MX_REVISION, _chip("950")),
        ),
        Operator(
            "remainder",
            "Remainder",
            ("x", "y"),
            ("out",),
            (
                _shape("200,8192", "the dividend"),
                _dtype("float16", remainder.DTYPES, "the compute dtype"),
                Param("other_shape", "shape of the divisor, if it differs"),
                _chip("950"),
                *_OVERRIDES,
            ),
            (
                Param("out_dtype", "dtype of the result (default: the promoted one)"),
                _REMAINDER_REVISION,
                _chip("950"),
            ),
            scalars=(0, 1),
        ),
        Operator(
            "selu_grad",
            "SeluGrad",
            ("gradients", "outputs"),
            ("y",),
            (
                _shape("4096,4096", "gradients"),
                _dtype("float32", selu_grad.DTYPES),
                _SELU_REVISION,
                Param("outputs_shape", "shape of outputs, if it differs"),
                Param("outputs_dtype", "dtype of outputs, if it differs"),
                Param("y_shape", "shape of y, instead of the inferred one"),
                _flag("aclnn", "apply aclnnSeluBackward's checks first"),
                _chip("950"),
                *_OVERRIDES,
            ),
            (
                _SELU_REVISION,
                _flag("saturate", "float16 clamps instead of overflowing"),
                _chip("950"),
            ),
        ),
    )
}


def find_operator(name: str) -> Operator:
    return OPERATORS[parse_choice("the operator", name, OPERATORS)]


PROMOTE_PARAMS = (
    Param("form", "which operands are tensors", "scalar_tensor", promotion.FORMS, required=True),
    Param("self_dtype", "dtype of the dividend", "float64", dtype_rules.DTYPES, required=True),
    Param("other_dtype", "dtype of the divisor", "int32", dtype_rules.DTYPES, required=True),
    Param("out_dtype", "dtype of the result (default: the promoted one)", "", dtype_rules.DTYPES),
    replace(_chip("950"), help="one chip, or several with commas between (default 950)", listed=True),
    _REMAINDER_REVISION,
    Param("self_shape", "shape of the dividend (default 4)"),
    Param("other_shape", "shape of the divisor"),
    Param("out_shape", "shape of the result"),
)
INFER_SHAPE_PARAMS = (
    Param("shape", "shape of gradients; -1 is an unknown dimension, -2 an unknown rank", "-1,3,4", required=True),
    Param("outputs_shape", "shape of outputs", "2,3,4", required=True),
    _SELU_REVISION,
)


def trace_on_chips(*, chip: str = "950", **given: Any) -> traces.SideBySide:
    """`remainder.trace` for `PROMOTE_PARAMS`."""
    shapes = [given.pop(f"{role}_shape", None) for role in ("self", "other", "out")]
    chips = [name for name in tidy(chip).split(",") if name.strip()] or [chip]
    return traces.SideBySide([promotion.trace(**given, chip=name, shapes=shapes) for name in chips])
