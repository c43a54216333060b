"""Write an operator's expected outputs, and draw its inputs, a piece at a time and under TTK's file names."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..hardware.dtypes import is_float4
from ..numerics.formats import Array
from ..numerics.packing import pack_nibbles
from ..numerics.pieces import Index, in_parallel
from ..numerics.progress import Progress, reported
from ..ops.call import Call, Output, put
from ..ops.declaration import Operator
from .atomic import replacing
from .drawing import fill
from .scratch import map_for_writing, require_room

FORMATS = ("npy", "bin")


def _file_name(role: str, number: int, tensor: Output, form: str) -> str:
    shape = f"__shape_{'x'.join(map(str, tensor.shape)) or 'scalar'}" if form == "bin" else ""
    return f"{role}_{number}_{tensor.dtype}{shape}.{form}"


def _packed(tensor: Output, form: str) -> bool:
    return form == "bin" and is_float4(tensor.dtype)


@contextmanager
def _writing(path: Path, tensor: Output, form: str) -> Iterator[Array]:
    """An array that becomes the file at `path` if all goes well, and leaves nothing behind if not."""
    shape = (*tensor.shape[:-1], tensor.shape[-1] // 2) if _packed(tensor, form) else tensor.shape
    with replacing(path) as partial, partial.open("x+b") as file:
        if form == "npy":
            header = {"descr": tensor.storage.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
        yield map_for_writing(file, shape, tensor.storage)


def _compute(call: Call, arrays: Sequence[Array], form: str, progress: Progress) -> list[str]:
    def work(index: Index) -> str | None:
        operands = call.read(index)
        results = call.golden(*operands)
        for array, place, result, output in zip(arrays, call.writes(index), results, call.outputs, strict=True):
            if _packed(output, form):
                place, result = (*place[:-1], slice(place[-1].start // 2, place[-1].stop // 2)), pack_nibbles(result)
            put(array, place, result)
        return call.concern(operands, results)

    indices = reported(call.pieces(), call.outputs[0].shape, "Computing", progress)
    return list(dict.fromkeys(filter(None, in_parallel(work, indices))))


def write_goldens(
    operator: Operator,
    inputs: Sequence[Any],
    attributes: Mapping[str, Any],
    folder: Path,
    *,
    form: str,
    seed: int | None,
    overwrite: bool,
    progress: Progress,
) -> tuple[list[Path], list[str]]:
    """The files written, and any concerns. With a `seed`, the tensors among `inputs` are blanks to draw."""
    outputs = operator.prepare(inputs, attributes).outputs
    drawn = {} if seed is None else {at: x for at, x in enumerate(inputs) if isinstance(x, np.ndarray)}
    tensors = [("input", at, Output("", x.shape, x.dtype.name)) for at, x in drawn.items()]
    tensors += [("golden", number, output) for number, output in enumerate(outputs)]
    files = {folder / _file_name(role, number, tensor, form): tensor for role, number, tensor in tensors}
    if not overwrite and (taken := [path for path in files if os.path.lexists(path)]):
        raise ValueError(f"{taken[0]} exists; choose another folder, or pass --force to replace it")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    require_room(nearest, sum(math.prod(tensor.shape) * tensor.storage.itemsize for tensor in files.values()))
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        arrays = [stack.enter_context(_writing(path, tensor, form)) for path, tensor in files.items()]
        targets = dict(zip(drawn, arrays, strict=False))
        fill(operator, inputs, attributes, targets, seed or 0, progress)
        call = operator.prepare([targets.get(at, x) for at, x in enumerate(inputs)], attributes)
        concerns = _compute(call, arrays[len(drawn) :], form, progress)
    return list(files), concerns
