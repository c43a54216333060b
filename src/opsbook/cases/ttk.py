"""TTK's CSV, in its kernel form and its aclnn form."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..hardware.shapes import broadcast
from ..ops.case_lists import Entry, Listing, Signature, Tensor, Values
from ..text.display import as_text, counted, from_text
from ..text.errors import quoted
from ..text.spelling import Shape
from .calls import Call, Skip, require_count, with_call
from .case import NO_ERROR, Case
from .chip_names import ListedChips, listed_chips, soc_name
from .literals import format_named, literal, number, shape_in
from .placement import unless_misread
from .sheets import Record, Sheet

_KERNEL_COLUMNS = ("op_name", "input_shapes", "input_dtypes", "output_shapes", "output_dtypes")
_ACLNN_COLUMNS = ("api_name", "tensor_view_shapes", "tensor_dtypes")
_ATTRIBUTE_COLUMNS = ("attributes", *(f"attributes{digit}" for digit in range(1, 10)))
_OPTIONAL_COLUMNS = (
    *_ATTRIBUTE_COLUMNS,
    *("testcase_name", "is_enabled", "soc_series", "input_formats", "output_formats", "tensor_formats"),
    *("input_data_ranges", "scalar_dtypes", "scalar_data_ranges"),
)
# The kinds of cell that each column can hold. Plain text does no harm in a column that is not read.
_KINDS_BY_COLUMN = {
    **dict.fromkeys(("input_shapes", "output_shapes", "tensor_view_shapes"), ("numbers", "number")),
    **dict.fromkeys(("input_dtypes", "output_dtypes", "tensor_dtypes", "scalar_dtypes"), ("names",)),
    **dict.fromkeys(("input_formats", "output_formats", "tensor_formats"), ("names",)),
    **dict.fromkeys(("input_data_ranges", "scalar_data_ranges"), ("numbers", "number")),
    **dict.fromkeys(_ATTRIBUTE_COLUMNS, ("dict",)),
    **dict.fromkeys(("input_ori_shapes", "output_ori_shapes", "precision_tolerances"), ("numbers", "number", "text")),
    **dict.fromkeys(("input_ori_formats", "output_ori_formats", "manual_input_binaries"), ("names", "text")),
    "absolute_precision": ("numbers", "number", "text"),
    "is_enabled": ("number", "text"),
    "priority": ("number", "text"),
    "soc_series": ("names", "chip", "number", "text"),
}
_SIZES = re.compile(r"\(([0-9, ]+)\)")
_SHAPE = r"\((?:[1-9][0-9]{0,9}, ?){1,8}(?:[1-9][0-9]{0,9})?\)"
_USUAL_SHAPES = re.compile(rf"\((?:{_SHAPE}, ?)+(?:{_SHAPE})?\)")
_DEFAULT_VALUES = Values(-2, 2, bounds_planted=True)
_SWITCHES = {"": True, "true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def _items(column: str, text: str) -> tuple[Any, ...]:
    value = literal(column, text) if text else None
    if value is None:
        return ()
    return value if isinstance(value, tuple) else (value,)


def _shapes(record: Record, column: str, names: Sequence[str]) -> list[Shape]:
    text = record.get(column)
    items: tuple[Any, ...]
    if _USUAL_SHAPES.fullmatch(text):  # these differ in every row, and Python's parser is slow
        items = tuple(tuple(map(int, sizes.replace(",", " ").split())) for sizes in _SIZES.findall(text))
    else:
        items = _items(column, text)
    if items and all(type(item) is int for item in items):  # one tensor's shape, with no brackets around it
        items = (items,)
    require_count(column, items, names)
    return [shape_in(column, name, item) for name, item in zip(names, items, strict=True)]


@lru_cache(1024)
def _words(column: str, text: str, names: tuple[str, ...], parse: Callable[[str], str]) -> Sequence[str]:
    """One for each tensor. One alone serves them all."""
    items = _items(column, text)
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
    if len(item) == 1:  # a constant
        item = (item[0], item[0])
    low, high, *planted = item
    return Values(
        _DEFAULT_VALUES.low if low is None else number(column, low),
        _DEFAULT_VALUES.high if high is None else number(column, high),
        tuple(number(column, value) for value in planted),
        bounds_planted=True,
    )


@lru_cache(1024)
def _ranges(column: str, text: str, count: int) -> Sequence[Values]:
    items = _items(column, text)
    if items and not any(isinstance(item, tuple) for item in items):
        items = (items,)
    ranges = [_values(column, item) for item in items[:count]]
    if len(items) == 1:
        return ranges * count
    return ranges + [_DEFAULT_VALUES] * (count - len(ranges))


def _unless_empty(cell: str) -> str:
    """`()` and `None` say as little as an empty cell does."""
    return "" if cell.strip("()[] ,") in ("", "None") else cell


def _tensors(record: Record, prefix: str, names: tuple[str, ...], shapes: Sequence[Shape], inputs: int) -> list[Tensor]:
    """The first `inputs` of them get values."""
    dtype_column, format_column = f"{prefix}_dtypes", f"{prefix}_formats"
    dtypes = _words(dtype_column, record.get(dtype_column), names, parse_dtype)
    formats = _words(format_column, _unless_empty(record.get(format_column)) or "'ND'", names, format_named)
    values: list[Values | None] = [None] * len(names)
    from_files = _unless_empty(record.get("manual_input_binaries"))
    if inputs and not from_files:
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
        common = shapes[0]
        for shape in shapes[1:]:
            common = broadcast(common, shape) or common  # shapes that do not broadcast are refused later
        shapes = [common] * len(signature.outputs)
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


def _series(chips: ListedChips) -> tuple[str, ...]:
    """`soc_series` as TTK reads it."""
    return (*map(soc_name, chips.named), *(f"-{soc_name(chip)}" for chip in chips.ruled_out))


@lru_cache(1024)
def _chips(text: str) -> tuple[ListedChips, str]:
    """The chips, and a warning if TTK would not find them all."""
    if not _unless_empty(text):
        return ListedChips(), ""
    items: Sequence[Any] = [text]
    if text.startswith(("(", "[", "'", '"')):
        items = _items("soc_series", text.replace("，", ","))
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"soc_series must hold names such as 'Ascend950', not {quoted(text)}")
    chips = listed_chips("soc_series", items)
    if "，" not in text and set(items) - {""} == set(_series(chips)):
        return chips, ""
    rule = "TTK itself would not, since it compares each name exactly with the chip's short SoC name"
    return chips, f"soc_series is {quoted(text)}, which opsbook reads as {_series(chips)}. {rule}: write it so"


def _call(sheet: Sheet, record: Record, api: str, listing: Listing) -> Call:
    if sheet.has("stc_inputs") and not sheet.has("input_shapes"):
        raise Skip("older column names (stc_inputs), which TTK no longer reads")
    enabled = _SWITCHES.get(record.get("is_enabled").lower())
    if enabled is None:
        raise ValueError(f"is_enabled must be true, false, 1 or 0, not {quoted(record.get('is_enabled'))}")
    if not enabled:
        raise Skip("is_enabled is false")
    aclnn = sheet.has("api_name")
    if aclnn != api.startswith("aclnn"):
        raise ValueError(f"{api} belongs in a list whose header has {'op_name' if aclnn else 'api_name'}")
    read_entry = _aclnn_entry if aclnn else _kernel_entry
    entry = read_entry(record, api, listing.signatures[api])
    chips, warning = _chips(record.get("soc_series"))
    return Call(entry, chips, warning=warning)


def read(sheet: Sheet, file: str) -> Iterator[Case]:
    needed = _ACLNN_COLUMNS if sheet.has("api_name") else _KERNEL_COLUMNS
    api_column = needed[0]
    sheet.require("TTK", [api_column] if sheet.has("stc_inputs") else needed, _OPTIONAL_COLUMNS)
    kinds = {column: allowed for column, allowed in _KINDS_BY_COLUMN.items() if sheet.has(column)}
    for record in sheet:
        name, api = from_text(record.get("testcase_name")) or str(record.row), record.get(api_column)
        case = Case(name, format="ttk", file=file, row=record.row, line=record.line, api=api)
        case = with_call(case, api_column, partial(_call, sheet, record, api))
        yield unless_misread(case, record, kinds)


def _range_cell(tensors: Iterable[Tensor]) -> tuple[tuple[float, ...], ...]:
    ranges = (tensor.values or _DEFAULT_VALUES for tensor in tensors)
    return tuple((values.low, values.high, *values.planted) for values in ranges)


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
    return {
        "testcase_name": as_text(case.name),
        **call,
        "attributes": dict(entry.attributes),
        "input_data_ranges": _range_cell(inputs),
        "is_enabled": case.expects == NO_ERROR,  # no column can expect a failure
        "soc_series": _series(ListedChips(case.chips, case.not_chips)) or "",
    }


def table(cases: Sequence[tuple[Case, Entry]]) -> list[list[str]]:
    """The header, then a row for each case."""
    aclnn = sum(entry.aclnn for _, entry in cases)
    if 0 < aclnn < len(cases):
        found = f"{counted(aclnn, 'aclnn case')} and {counted(len(cases) - aclnn, 'kernel case')}"
        raise ValueError(f"a TTK list has one form, but these are {found}: write them to two files")
    rows = [_row(case, entry) for case, entry in cases]
    header = list(rows[0]) if rows else ["testcase_name", *_KERNEL_COLUMNS]
    return [header, *([str(cell) for cell in row.values()] for row in rows)]


def text(rows: Iterable[Sequence[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    return out.getvalue()
