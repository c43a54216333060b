"""The commands that read and write tensors."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..dumps.calls import prepare, require_count, with_out_dtype
from ..dumps.goldens import write_goldens
from ..dumps.judge import judge
from ..dumps.loading import read_tensor
from ..dumps.progress import Progress, silently
from ..dumps.report import report_json
from ..hardware.display import printable
from ..hardware.dtypes import is_float4
from ..hardware.spelling import parse_int
from ..numerics.formats import Array
from ..ops.call import Output
from ..ops.registry import arguments
from .operands import File, blank_inputs, input_names, open_files, read_inputs
from .output import show


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar on a terminal, and nothing anywhere else."""
    if not sys.stderr.isatty():
        yield silently
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda label, fraction: bar.update(task, description=label, completed=fraction)


def golden(options: Namespace) -> int:
    operator, names = options.operator, input_names(options)
    inputs = read_inputs(options, open_files(names, options.key)) if names else blank_inputs(options)
    with _progress() as progress:
        paths, concerns = write_goldens(
            operator,
            inputs,
            arguments(operator.run_params, vars(options)),
            Path(options.out),
            form=options.format,
            seed=None if names else parse_int("seed", options.seed, 0),
            overwrite=options.force,
            progress=progress,
        )
    for concern in concerns:
        print(f"opsbook: warning: {concern}", file=sys.stderr)
    print(printable("\n".join(map(str, paths))))
    return 0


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
    attributes = with_out_dtype(operator, arguments(operator.run_params, vars(options)), output_files[0][1].dtype)
    call = prepare(operator, inputs, attributes)
    require_count(operator, "outputs", output_files)
    outputs = list(map(_read_output, output_files, call.outputs))
    with _progress() as progress:
        report = judge(operator, call, outputs, options.cores, progress)
    show(report, report_json(report), options.json)
    return 0 if report.passed else 1
