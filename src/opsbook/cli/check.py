"""opsbook check"""

import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

import numpy as np

from ..dumps.checking import report_on
from ..dumps.report import report_json
from ..dumps.verdicts import RULES
from ..files.loading import read_tensor
from ..hardware.dtypes import is_float4
from ..numerics.differences import parse_tolerance
from ..numerics.formats import Array
from ..ops.call import Output
from ..ops.declaration import Interface, Operator, flag_of
from ..ops.inferred_call import Case, case_of, own_case
from ..ops.own_reference import Held
from ..ops.params import Param, arguments, as_lists, file_of, list_names
from ..text.errors import describe_crash
from ..text.spelling import Shape
from .flags import add_json, add_params
from .operands import File, add_operands, input_names, open_files, read_inputs
from .output import progress_bar, show

_TOLERANCES = {
    "rtol": "relative tolerance, which replaces the gate of float outputs (default 0 with --atol)",
    "atol": "absolute tolerance, which does too: |actual - expected| <= atol + rtol * |expected|",
}
# A parameter of one of these names, such as an attention's key, is given as an input or keeps its default.
_OUR_FLAGS = ("input", "scalar", "dtype", "shape", "key", "output", "rule", "json", "help")


def _own_params(function: Interface) -> Sequence[Param]:
    return () if isinstance(function.function, np.ufunc) else function.params


def _flagged(function: Interface) -> list[Param]:
    """The first parameter is an input. How many more are, only the command line tells."""
    return [param for param in _own_params(function)[1:] if param.name not in _OUR_FLAGS]


def check_flags(parser: ArgumentParser, operator: Interface) -> None:
    add_operands(parser, operator)
    order = ", ".join(operator.outputs) if isinstance(operator, Operator) else "of the function's results"
    text = f"an output file, in the order {order}"
    parser.add_argument("--output", action="extend", nargs="+", required=True, metavar="FILE", help=text)
    if isinstance(operator, Operator):
        parser.add_argument("--cores", help="vector cores, for the plan in which mismatches are located")
    else:
        add_params(parser, _flagged(operator), optional=True)
    for name, text in _TOLERANCES.items():
        if isinstance(operator, Operator) or name not in (param.name for param in _flagged(operator)):
            parser.add_argument(f"--{name}", help=text)
    text = f"the verdict that decides the exit status (default opsbook): {', '.join(RULES)}"
    parser.add_argument("--rule", default="opsbook", help=text)
    add_json(parser)


def _read_output(file: File, output: Output, unpadded: Shape | None) -> Array:
    """The operator supplies what the file does not record."""
    path, stored = file
    shape = output.shape if stored.shape is None else None
    if shape is not None and unpadded and stored.size == math.prod(unpadded) * output.storage.itemsize:
        shape = unpadded
    # FP4 is read as bytes where a header has counted those, or each code has one: an unwritten byte is no code.
    as_bytes = stored.packed is False or stored.size == math.prod(stored.shape or output.shape)
    if is_float4(output.dtype) and stored.dtype in (None, output.dtype) and as_bytes:
        return read_tensor(path, replace(stored, dtype=None), "uint8", shape)
    return read_tensor(path, stored, None if stored.dtype else output.dtype, shape)


def _keywords(function: Interface, count: int, texts: dict[str, str]) -> dict[str, Any]:
    """What was typed for the parameters that come after `count` inputs."""
    params = _own_params(function)
    if not count:
        raise ValueError("give the function's inputs with --input")
    for param in params[:count]:
        if param.name in texts:
            raise ValueError(f"{param.name} is given twice: as one of the {count} inputs, and as {flag_of(param.name)}")
    for param in params[count:]:
        if param.required and param.name not in texts:
            flag = f", or {flag_of(param.name)}" if param in _flagged(function) else ""
            raise ValueError(f"{function.title} needs {param.name}: give another --input{flag}")
    keywords = arguments(params[count:], texts)
    return as_lists(list_names(function.function), keywords) if keywords else {}


def _own_case(function: Interface, inputs: Sequence[Any], files: Sequence[File], texts: dict[str, str]) -> Case:
    """Whatever goes wrong in a reader's function becomes one message, and what it prints stays out of the report."""
    keywords = _keywords(function, len(inputs), texts)
    held = [Held(stored.dtype or "bits", stored.size) for _, stored in files]
    try:
        with redirect_stdout(sys.stderr):
            return own_case(function.function, inputs, held, keywords)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{function.name}: {describe_crash(error, file_of(function.function))}") from None


def check(options: Namespace) -> int:
    operator, names = options.operator, input_names(options)
    tolerance = parse_tolerance(getattr(options, "rtol", None), getattr(options, "atol", None))
    files = open_files([*names, *options.output], options.key)
    inputs, output_files = read_inputs(options, files[: len(names)]), files[len(names) :]
    dtypes = [stored.dtype for _, stored in output_files]
    if isinstance(operator, Operator):
        case = case_of(operator, inputs, dtypes, arguments(operator.attributes, options.texts), options.cores)
    else:
        case = _own_case(operator, inputs, output_files, options.texts)
    unpadded, outputs = case.judging.unpadded(case.call), []
    for file, dtype, output in zip(output_files, dtypes, case.call.outputs, strict=True):
        outputs.append(_read_output(file, output, unpadded.get(output.name)))
        if dtype is None and isinstance(operator, Operator):
            case.inferred[f"dtype of {output.name}"] = f"{output.dtype}, from the operator"
    with progress_bar() as progress:
        report = report_on(case, outputs, options.rule, tolerance, progress)
    show(report, report_json(report), options.json)
    return 0 if report.passed else 1
