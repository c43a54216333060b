"""opsbook check"""

from argparse import ArgumentParser, Namespace

from ..dumps.judge import judge
from ..dumps.report import report_json
from ..files.loading import read_tensor
from ..hardware.dtypes import is_float4
from ..numerics.formats import Array
from ..ops.call import Output
from ..ops.declaration import Operator
from ..ops.params import arguments
from .flags import add_json
from .operands import File, add_operands, input_names, open_files, read_inputs
from .output import progress_bar, show


def check_flags(parser: ArgumentParser, operator: Operator) -> None:
    add_operands(parser, operator)
    text = f"an output file, in the order {', '.join(operator.outputs)}"
    parser.add_argument("--output", action="extend", nargs="+", required=True, metavar="FILE", help=text)
    parser.add_argument("--cores", help="vector cores, for the plan in which mismatches are located")
    add_json(parser)


def _read_output(file: File, output: Output) -> Array:
    """The operator supplies what the file does not record."""
    path, stored = file
    if stored.dtype is not None and stored.shape is not None:
        return read_tensor(path, stored, None, None)
    # Codes are read as bytes where a header has counted them, since they may be packed.
    as_bytes = stored.shape is not None and stored.packed is False and is_float4(output.dtype)
    dtype = stored.dtype or ("uint8" if as_bytes else output.dtype)
    return read_tensor(path, stored, dtype, output.shape if stored.shape is None else None)


def check(options: Namespace) -> int:
    operator, names = options.operator, input_names(options)
    files = open_files([*names, *options.output], options.key)
    inputs, output_files = read_inputs(options, files[: len(names)]), files[len(names) :]
    operator.require_count("outputs", output_files)
    inferred = operator.judging.infer([stored.dtype for _, stored in output_files])
    call = operator.prepare(inputs, {**inferred, **arguments(operator.attributes, options.texts)})
    outputs = list(map(_read_output, output_files, call.outputs))
    with progress_bar() as progress:
        report = judge(operator, call, outputs, options.cores, progress)
    show(report, report_json(report), options.json)
    return 0 if report.passed else 1
