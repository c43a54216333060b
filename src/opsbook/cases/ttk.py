"""TTK's CSV, in its kernel form and its aclnn form."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..hardware.shapes import broadcast
from ..ops.case_lists import Entry, Listing, Signature, Tensor, Values
from ..text.display import counted
from ..text.errors import quoted
from ..text.spelling import Shape
from .case import NO_ERROR, Case, case_of, chip_label, format_named, is_displaced, require_count, soc_name
from .literals import literal, number, shape_in
from .sheets import Record, Sheet, as_text, from_text

_KERNEL_COLUMNS = ("op_name", "input_shapes", "input_dtypes", "output_shapes", "output_dtypes")
_ACLNN_COLUMNS = ("api_name", "tensor_view_shapes", "tensor_dtypes")
_ATTRIBUTE_COLUMNS = ("attributes", *(f"attributes{digit}" for digit in range(1, 10)))
_OPTIONAL_COLUMNS = (
    *_ATTRIBUTE_COLUMNS,
    *("testcase_name", "is_enabled", "soc_series", "input_formats", "output_formats", "tensor_formats"),
    *("input_data_ranges", "scalar_dtypes", "scalar_data_ranges"),
)
_SIZES = re.compile(r"\(([0-9, ]+)\)")
_SHAPE = r"\((?:[1-9][0-9]{0,9}, ?){1,8}(?:[1-9][0-9]{0,9})?\)"
_USUAL_SHAPES = re.compile(rf"\((?:{_SHAPE}, ?)+(?:{_SHAPE})?\)")
_DEFAULT_VALUES = Values(-2, 2)
_SWITCHES = {"": True, "true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def _items(column: str, text: str) -> tuple[Any, ...]:
    value = literal(column, text) if text else ()
    return value if isinstance(value, tuple) else () if value is None else (value,)


def _shapes(record: Record, column: str, names: Sequence[str]) -> list[Shape]:
    text = record.get(column)
    items: tuple[Any, ...]
    if _USUAL_SHAPES.fullmatch(text):  # these differ in every row, and Python's parser is slow
        items = tuple(tuple(map(int, sizes.replace(",", " ").split())) for sizes in _SIZES.findall(text))
    else:
        items = _items(column, text)
    if items and all(type(item) is int for item in items):
        items = (items,)
    require_count(column, items, names)
    return [shape_in(column, name, item) for name, item in zip(names, items, strict=True)]


@lru_cache(1024)
def _words(column: str, text: str, names: tuple[str, ...], parse: Callable[[str], str]) -> Sequence[str]:
    """One for each tensor. One alone serves them all."""
    items = _items(column, text) or (("ND",) if parse is format_named else ())
    if len(items) == 1:
        items *= len(names)
    require_count(column, items, names)
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"{column} must hold names in quotes, not {quoted(items)}")
    try:
        return [parse(item) for item in items]
    except ValueError as error:
        raise ValueError(f"{column}: {error}") from None


def _values(column: str, item: Any) -> Values:
    if item is None or item == ():
        return _DEFAULT_VALUES
    if not isinstance(item, tuple):
        raise ValueError(f"{column} must hold ranges such as (-2, 2), not {quoted(item)}")
    low, high, *planted = item * 2 if len(item) == 1 else item
    return Values(
        _DEFAULT_VALUES.low if low is None else number(column, low),
        _DEFAULT_VALUES.high if high is None else number(column, high),
        tuple(number(column, value) for value in planted),
    )


@lru_cache(1024)
def _ranges(column: str, text: str, count: int) -> Sequence[Values]:
    items = _items(column, text)
    if items and not any(isinstance(item, tuple) for item in items):
        items = (items,)
    ranges = [_values(column, item) for item in items[:count]]
    return ranges * count if len(items) == 1 else ranges + [_DEFAULT_VALUES] * (count - len(ranges))


def _tensors(record: Record, prefix: str, names: tuple[str, ...], shapes: Sequence[Shape], inputs: int) -> list[Tensor]:
    """The first `inputs` of them get values."""
    dtypes = _words(column := f"{prefix}_dtypes", record.get(column), names, parse_dtype)
    formats = _words(column := f"{prefix}_formats", record.get(column), names, format_named)
    values: list[Values | None] = [None] * len(names)
    if inputs and record.get("manual_input_binaries").strip("()[] ,") in ("", "None"):
        values[:inputs] = _ranges("input_data_ranges", record.get("input_data_ranges"), inputs)
    return list(map(Tensor, shapes, dtypes, values, formats))


def _attributes(record: Record) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for column in _ATTRIBUTE_COLUMNS:
        if (text := record.get(column)) and (found := literal(column, text)) is not None:
            if not isinstance(found, dict):
                raise ValueError(f"{column} must be a dict, not {quoted(text)}")
            merged |= found
    return merged


def _kernel_entry(record: Record, api: str, signature: Signature) -> Entry:
    shapes = _shapes(record, "input_shapes", signature.inputs)
    inputs = _tensors(record, "input", signature.inputs, shapes, len(shapes))
    if record.get("output_shapes").strip("'\"") == "ELEWISE":
        shapes = [reduce(lambda first, second: broadcast(first, second) or first, shapes)] * len(signature.outputs)
    else:
        shapes = _shapes(record, "output_shapes", signature.outputs)
    outputs = _tensors(record, "output", signature.outputs, shapes, 0)
    return Entry(api, tuple(inputs), tuple(outputs), _attributes(record))


def _aclnn_entry(record: Record, api: str, signature: Signature) -> Entry:
    names = tuple(name for name in (*signature.inputs, *signature.outputs) if name != signature.scalar)
    count = len(names) - len(signature.outputs)
    tensors = _tensors(record, "tensor", names, _shapes(record, "tensor_view_shapes", names), count)
    inputs, attributes = tensors[:count], _attributes(record)
    if signature.scalar:
        (dtype,) = _words("scalar_dtypes", record.get("scalar_dtypes"), (signature.scalar,), parse_dtype)
        (values,) = _ranges("scalar_data_ranges", record.get("scalar_data_ranges"), 1)
        if signature.scalar in attributes:
            values = _values("attributes", (attributes.pop(signature.scalar),))
        inputs.insert(signature.inputs.index(signature.scalar), Tensor(None, dtype, values))
    return Entry(api, tuple(inputs), tuple(tensors[count:]), attributes)


@lru_cache(1024)
def _chips(text: str) -> dict[str, tuple[str, ...]]:
    bare = not text.startswith(("(", "[", "'", '"')) and text != "None"
    names = [name.strip() for name in text.split(",")] if bare else _items("soc_series", text)
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"soc_series must hold names such as 'Ascend950', not {quoted(text)}")
    return {
        "chips": tuple(chip_label(name) for name in names if name and not name.startswith("-")),
        "not_chips": tuple(chip_label(name[1:]) for name in names if name.startswith("-")),
    }


def _details(record: Record, api: str, sheet: Sheet, listing: Listing, signature: Signature) -> dict[str, Any]:
    if sheet.has("stc_inputs") and not sheet.has("input_shapes"):
        return {"skipped": "older column names (stc_inputs), which TTK no longer reads"}
    if record.fault:
        raise ValueError(record.fault)
    enabled = _SWITCHES.get(record.get("is_enabled").lower())
    if enabled is None:
        raise ValueError(f"is_enabled must be true, false, 1 or 0, not {quoted(record.get('is_enabled'))}")
    if not enabled:
        return {"skipped": "is_enabled is false"}
    aclnn = sheet.has("api_name")
    if aclnn != api.startswith("aclnn"):
        raise ValueError(f"{api} belongs in a list whose header has {'op_name' if aclnn else 'api_name'}")
    return {
        "listed": (_aclnn_entry if aclnn else _kernel_entry)(record, api, signature),
        **_chips(record.get("soc_series")),
    }


def read(sheet: Sheet, file: str) -> Iterator[Case]:
    needed = _ACLNN_COLUMNS if sheet.has("api_name") else _KERNEL_COLUMNS
    sheet.require("TTK", needed[:1] if sheet.has("stc_inputs") else needed, _OPTIONAL_COLUMNS)
    for record in sheet:
        name, api = from_text(record.get("testcase_name")) or str(record.row), record.get(needed[0])
        place: dict[str, Any] = {"format": "ttk", "file": file, "row": record.row, "line": record.line}
        # A stray quote or comma moves cells, and then this one names no operator at all.
        if not api.replace(".", "_").isidentifier() or is_displaced(api, record):
            cause = f"{needed[0]} {f'is {quoted(api)}, which is no name' if api else 'is empty'}"
            yield Case(name, error=record.fault or cause, **place)
        else:
            yield case_of(name, api, partial(_details, record, api, sheet), **place)


def _range_cell(tensors: Iterable[Tensor]) -> tuple[tuple[float, ...], ...]:
    ranges = (tensor.values or _DEFAULT_VALUES for tensor in tensors)
    return tuple((low, high, *planted) for low, high, planted in ranges)


def _tensor_cells(prefix: str, shapes: str, tensors: Sequence[Tensor]) -> dict[str, Any]:
    return {
        shapes: tuple(tensor.shape for tensor in tensors),
        f"{prefix}_dtypes": tuple(tensor.dtype for tensor in tensors),
        f"{prefix}_formats": tuple(tensor.format.upper() for tensor in tensors),
    }


def _row(case: Case, entry: Entry) -> dict[str, Any]:
    inputs, outputs = [tensor for tensor in entry.inputs if tensor.shape is not None], entry.outputs or ()
    if entry.aclnn:
        scalars = [tensor for tensor in entry.inputs if tensor.shape is None]
        call = {
            "api_name": entry.api,
            **_tensor_cells("tensor", "tensor_view_shapes", [*inputs, *outputs]),
            "output_tensor_indexes": tuple(range(len(inputs), len(inputs) + len(outputs))) or (0,),
            "scalar_dtypes": tuple(scalar.dtype for scalar in scalars) or "",
            "scalar_data_ranges": _range_cell(scalars) or "",
        }
    else:
        call = {
            "op_name": entry.api,
            **_tensor_cells("input", "input_shapes", inputs),
            **_tensor_cells("output", "output_shapes", outputs),
        }
    chips = (*map(soc_name, case.chips), *(f"-{soc_name(chip)}" for chip in case.not_chips))
    return {
        "testcase_name": as_text(case.name),
        **call,
        "attributes": dict(entry.attributes),
        "input_data_ranges": _range_cell(inputs),
        "is_enabled": case.expects == NO_ERROR,  # no column can expect a failure
        "soc_series": chips or "",
    }


def table(cases: Sequence[tuple[Case, Entry]]) -> list[list[str]]:
    """The header, then a row for each case."""
    if 0 < (aclnn := sum(entry.aclnn for _, entry in cases)) < len(cases):
        found = f"{counted(aclnn, 'aclnn case')} and {counted(len(cases) - aclnn, 'kernel case')}"
        raise ValueError(f"a TTK list has one form, but these are {found}: write them to two files")
    rows = [_row(case, entry) for case, entry in cases]
    header = list(rows[0]) if rows else ["testcase_name", *_KERNEL_COLUMNS]
    return [header, *([str(cell) for cell in row.values()] for row in rows)]


def text(rows: Iterable[Sequence[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()
