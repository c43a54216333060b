"""Write a case: an operator's inputs and expected outputs, a piece at a time."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..hardware.dtypes import DTYPES, is_float4
from ..numerics.formats import Array, pack_nibbles
from ..numerics.pieces import Index, in_parallel, reported
from ..ops.call import Call, Output, put
from ..ops.declaration import Operator
from ..text.display import Progress
from .atomic import replacing
from .random_inputs import fill
from .scratch import map_for_writing, require_room

FORMATS = ("npy", "bin")
_SHAPE = r"__shape_(scalar|\d+(x\d+)*)"
# Every name that `Layout.name` can give, and no other.
_OWN_NAME = re.compile(
    rf"(input|scalar)_\d_({'|'.join(DTYPES)})(\.npy|({_SHAPE})?\.bin)|golden_\d_({'|'.join(DTYPES)})(\.npy|{_SHAPE}\.bin)"
)


class Layout(NamedTuple):
    form: str  # one of FORMATS
    ttk: bool = False  # keep to what TTK accepts as prepared data

    def name(self, role: str, number: int, tensor: Output) -> str:
        shaped = self.form == "bin" and (role == "golden" or not self.ttk)
        shape = f"__shape_{'x'.join(map(str, tensor.shape)) or 'scalar'}" if shaped else ""
        return f"{role}_{number}_{tensor.dtype}{shape}.{self.form}"

    def header(self, tensor: Output) -> dict[str, Any]:
        """Of an .npy. TTK wants void for a dtype that NumPy lacks, and one element for rank 0."""
        void = self.ttk and tensor.storage.name != tensor.dtype
        shape = (tensor.shape or (1,)) if self.ttk else tensor.shape
        return {"descr": "|V1" if void else tensor.storage.str, "fortran_order": False, "shape": shape}


class Case(NamedTuple):
    inputs: dict[int, Path]  # the operands that were written, by their place in the call
    outputs: list[Path]
    older: list[Path]  # the files of an earlier case in the folder: removed, if overwriting was asked for
    concerns: list[str]


def _packed(tensor: Output, form: str) -> bool:
    return form == "bin" and is_float4(tensor.dtype)


@contextmanager
def _writing(path: Path, tensor: Output, layout: Layout) -> Iterator[Array]:
    """An array that becomes the file at `path` if all goes well, and leaves nothing behind if not."""
    shape = (*tensor.shape[:-1], tensor.shape[-1] // 2) if _packed(tensor, layout.form) else tensor.shape
    with replacing(path) as partial, partial.open("x+b") as file:
        if layout.form == "npy":
            np.lib.format.write_array_header_1_0(file, layout.header(tensor))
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


def _operand_files(inputs: Sequence[Any], call: Call, layout: Layout, drawn: bool) -> Iterator[tuple[int, str, Output]]:
    """The place, file name and description of each operand to write. TTK needs all, and numbers scalars apart."""
    counts = {"input": 0, "scalar": 0}
    for at, x in enumerate(inputs):
        role = "input" if isinstance(x, np.ndarray) else "scalar"
        tensor = Output("", np.shape(x), (x if role == "input" else call.inputs[at]).dtype.name)
        if layout.ttk or (drawn and role == "input"):
            yield at, layout.name(role, counts[role] if layout.ttk else at, tensor), tensor
        counts[role] += 1


def _is_among(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and any(map(path.samefile, others))


def _require_free(paths: Sequence[Path], sources: Sequence[Path], overwrite: bool) -> None:
    for path in filter(os.path.lexists, paths):
        if _is_among(path, sources) or path.is_dir():
            kind = "a folder" if path.is_dir() else "one of the inputs"
            raise ValueError(f"{path} is {kind}, and would be replaced; choose another folder")
        if not overwrite:
            raise ValueError(f"{path} exists; choose another folder, or pass --force to replace the case")


def write_goldens(
    operator: Operator,
    inputs: Sequence[Any],
    attributes: Mapping[str, Any],
    folder: Path,
    *,
    layout: Layout,
    sources: Sequence[Path],
    seed: int,
    overwrite: bool,
    progress: Progress,
) -> Case:
    """`sources` are the files that the tensors among `inputs` came from. With none, they are blanks to draw."""
    call = operator.prepare(inputs, attributes)
    source_of = dict(zip((at for at, x in enumerate(inputs) if isinstance(x, np.ndarray)), sources, strict=False))
    operands, files = {}, {}
    for at, name, tensor in _operand_files(inputs, call, layout, not sources):
        if not (at in source_of and _is_among(folder / name, [source_of[at]])):  # or else it is there already
            operands[at], files[folder / name] = folder / name, tensor
    outputs = {folder / layout.name("golden", number, output): output for number, output in enumerate(call.outputs)}
    files |= outputs
    _require_free(list(files), sources, overwrite)
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    require_room(nearest, sum(math.prod(tensor.shape) * tensor.storage.itemsize for tensor in files.values()))
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:  # no file takes its place until all are complete
        arrays = {path: stack.enter_context(_writing(path, tensor, layout)) for path, tensor in files.items()}
        targets = {
            at: arrays[path] for at, path in operands.items() if not sources and isinstance(inputs[at], np.ndarray)
        }
        fill(operator, inputs, attributes, targets, seed, progress)
        for at in operands.keys() - targets.keys():
            with np.errstate(over="ignore"):
                arrays[operands[at]][...] = inputs[at]
        call = operator.prepare([targets.get(at, x) for at, x in enumerate(inputs)], attributes)
        concerns = _compute(call, [arrays[path] for path in outputs], layout.form, progress)
    older = [
        path
        for path in sorted(folder.iterdir())
        if _OWN_NAME.fullmatch(path.name) and path not in files and not path.is_dir() and not _is_among(path, sources)
    ]
    for path in older if overwrite else ():
        path.unlink()
    return Case(operands, list(outputs), older, concerns)
