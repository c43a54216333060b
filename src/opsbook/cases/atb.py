"""ATB's CSV, whose separator is `|` and whose rows say which error they expect."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..ops.case_lists import Entry, Listing, Signature, Tensor, Values
from ..text.display import counted
from ..text.errors import quoted
from ..text.spelling import Shape, parse_int
from .case import NO_ERROR, Case, case_of, chip_label, format_named, is_displaced, soc_name
from .literals import number, shape_in
from .sheets import Record, Sheet, as_text, from_text

COLUMNS = (
    *("CaseNum", "CaseName", "OpName", "OpParam", "InNum", "InDType", "InFormat", "InShape"),
    *("OutNum", "OutDType", "OutFormat", "OutShape", "DataGenType", "DataGenRange", "InTensorFile", "OutTensorFile"),
    *("TestType", "TestLevel", "FromModel", "SocVersion", "ExpectedError"),
)
_NEVER_BY_DEFAULT = ("910", "310B")
_SPELLINGS = {"bfloat16": "bf16", "float32": "float", "float64": "double"}
_CONSTANTS = {"zero": Values(0, 0), "one": Values(1, 1)}


def _parts(record: Record, column: str) -> list[str]:
    return record.get(column).rstrip(";").split(";")


def _shape(column: str, text: str) -> Shape:
    if not re.fullmatch(r"[0-9]{1,19}(,[0-9]{1,19})*", text):
        raise ValueError(f"{column} must be whole numbers with commas between, not {quoted(text)}")
    return shape_in(column, "a tensor", list(map(int, text.split(","))))


def _tensors(record: Record, side: str) -> list[Tensor]:
    count = parse_int(f"{side}Num", record.get(f"{side}Num").removesuffix(".0"), 1)
    shapes, dtypes, formats = columns = [_parts(record, side + part) for part in ("Shape", "DType", "Format")]
    for part, found in zip(("Shape", "DType", "Format"), columns, strict=True):
        if len(found) != count or not all(found):
            found_count = counted(sum(map(bool, found)), "item")
            raise ValueError(f"{side}Num is {count}, but {side}{part} has {found_count}")
    return [
        Tensor(_shape(f"{side}Shape", shape), parse_dtype(dtype), None, format_named(form))
        for shape, dtype, form in zip(shapes, dtypes, formats, strict=True)
    ]


def _values(record: Record, listing: Listing, index: int) -> Values | None:
    kind, span = ([*_parts(record, column)[index:], ""][0].lower() for column in ("DataGenType", "DataGenRange"))
    if record.get("InTensorFile"):
        return None
    if kind in ("", "customize"):
        return listing.own_values
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if kind != "random":
        raise ValueError(f"DataGenType must be random, zero, one or customize, not {quoted(kind)}")
    bounds = (span or "-5,5").split(",")
    if len(bounds) != 2:
        raise ValueError(f"DataGenRange must be two numbers with a comma between, not {quoted(span)}")
    return Values(number("DataGenRange", bounds[0]), number("DataGenRange", bounds[1]))


def _parameters(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise ValueError(f"OpParam must be a JSON object, not {quoted(text)}")
    return found


def _details(record: Record, api: str, listing: Listing, signature: Signature) -> dict[str, Any]:
    if record.fault:
        raise ValueError(record.fault)
    expects = record.get("ExpectedError").upper()
    if not re.fullmatch(rf"{NO_ERROR}|[CISE]:\w+", expects):
        raise ValueError(f"ExpectedError must be {NO_ERROR} or like I:ERROR_INVALID_PARAM, not {quoted(expects)}")
    inputs = tuple(x._replace(values=_values(record, listing, at)) for at, x in enumerate(_tensors(record, "In")))
    inferred = record.get("TestType").lower() == "generalization"
    outputs = None if inferred else tuple(_tensors(record, "Out"))
    chips = tuple(chip_label(name) for name in record.get("SocVersion").split(",") if name)
    return {
        "listed": Entry(api, inputs, outputs, _parameters(record.get("OpParam"))),
        "expects": expects,
        "chips": chips,
        "not_chips": () if chips else _NEVER_BY_DEFAULT,
    }


def read(sheet: Sheet, file: str) -> Iterator[Case]:
    sheet.require("ATB", COLUMNS)
    for spaced in sheet:
        record = spaced._replace(cells={key: cell and "".join(cell.split()) for key, cell in spaced.cells.items()})
        name, api = from_text(record.get("CaseName")) or str(record.row), re.sub(r"_\d+$", "", record.get("OpName"))
        place: dict[str, Any] = {"format": "atb", "file": file, "row": record.row, "line": record.line}
        if api.isidentifier() and not is_displaced(api, record):
            yield case_of(name, api, partial(_details, record, api), **place)
        else:
            yield Case(name, error=record.fault or f"OpName is {quoted(api) if api else 'empty'}", **place)


def _tensor_cells(side: str, tensors: Sequence[Tensor]) -> dict[str, Any]:
    return {
        f"{side}Num": len(tensors),
        f"{side}DType": ";".join(_SPELLINGS.get(tensor.dtype, tensor.dtype) for tensor in tensors),
        f"{side}Format": ";".join(tensor.format for tensor in tensors),
        f"{side}Shape": ";".join(",".join(map(str, tensor.shape or ())) for tensor in tensors),
    }


def plain_name(name: str) -> str:
    """Nothing is quoted in this format, so a name may hold no separator, of its own or of a spreadsheet's."""
    return re.sub(r'[\s|,;"]', "_", name)


def _row(place: int, case: Case, entry: Entry) -> list[str]:
    ranges = [tensor.values or Values(-5, 5) for tensor in entry.inputs]
    chips = ("910B" if chip == "910_93" else chip for chip in case.chips)
    cells = {
        "CaseNum": place,
        "CaseName": as_text(case.name),
        "OpName": entry.api,
        "OpParam": json.dumps(entry.attributes, separators=(",", ":")),
        **_tensor_cells("In", entry.inputs),
        **_tensor_cells("Out", entry.outputs or ()),
        "DataGenType": ";".join("random" for _ in ranges),
        "DataGenRange": ";".join(f"{low:.9g},{high:.9g}" for low, high, _ in ranges),
        "SocVersion": ",".join(dict.fromkeys(map(soc_name, chips))),
        "ExpectedError": case.expects,
    }
    return [str(cells.get(column, "")) for column in COLUMNS]


def table(cases: Sequence[tuple[Case, Entry]]) -> list[list[str]]:
    return [list(COLUMNS), *(_row(place, case, entry) for place, (case, entry) in enumerate(cases, 1))]


def text(rows: Iterable[Sequence[str]]) -> str:
    return "".join("|".join(row) + "\n" for row in rows)
