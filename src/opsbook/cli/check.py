"""opsbook check"""

import math
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ..dumps.judge import RULES, case_of, judge
from ..dumps.report import report_json
from ..files.loading import read_tensor
from ..hardware.dtypes import is_float4
from ..numerics.formats import Array
from ..ops.call import Output
from ..ops.declaration import Operator
from ..ops.params import arguments
from ..text.spelling import Shape
from .flags import add_json
from .operands import File, add_operands, input_names, open_files, read_inputs
from .output import progress_bar, show


def check_flags(parser: ArgumentParser, operator: Operator) -> None:
    add_operands(parser, operator)
    text = f"an output file, in the order {', '.join(operator.outputs)}"
    parser.add_argument("--output", action="extend", nargs="+", required=True, metavar="FILE", help=text)
    parser.add_argument("--cores", help="vector cores, for the plan in which mismatches are located")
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


def check(options: Namespace) -> int:
    operator, names = options.operator, input_names(options)
    files = open_files([*names, *options.output], options.key)
    inputs, output_files = read_inputs(options, files[: len(names)]), files[len(names) :]
    dtypes = [stored.dtype for _, stored in output_files]
    case = case_of(operator, inputs, dtypes, arguments(operator.attributes, options.texts), options.cores)
    unpadded, outputs = operator.judging.unpadded(case.call), []
    for file, dtype, output in zip(output_files, dtypes, case.call.outputs, strict=True):
        outputs.append(_read_output(file, output, unpadded.get(output.name)))
        if dtype is None:
            case.inferred[f"dtype of {output.name}"] = f"{output.dtype}, from the operator"
    with progress_bar() as progress:
        report = judge(case, outputs, options.rule, progress)
    show(report, report_json(report), options.json)
    return 0 if report.passed else 1
