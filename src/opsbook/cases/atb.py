"""ATB's CSV, whose separator is `|` and whose rows say which error they expect."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ..hardware.dtypes import parse_dtype
from ..ops.case_lists import Entry, Listing, Tensor, Values
from ..text.display import as_text, counted, from_text
from ..text.errors import quoted
from ..text.spelling import Shape, parse_int
from .calls import Call, with_call
from .case import NO_ERROR, Case
from .chip_names import ListedChips, atb_family_of, listed_chips, soc_name
from .literals import format_named, number, shape_in
from .placement import unless_misread
from .sheets import Record, Sheet

COLUMNS = (
    *("CaseNum", "CaseName", "OpName", "OpParam", "InNum", "InDType", "InFormat", "InShape"),
    *("OutNum", "OutDType", "OutFormat", "OutShape", "DataGenType", "DataGenRange", "InTensorFile", "OutTensorFile"),
    *("TestType", "TestLevel", "FromModel", "SocVersion", "ExpectedError"),
)
# The kinds of cell that some of the columns can hold. A row that has moved puts another kind into one of them.
_KINDS_BY_COLUMN = {"OpParam": ("dict",), "InNum": ("number",), "ExpectedError": ("text",)}
_DEFAULT_CHIPS = ListedChips(ruled_out=("910", "310B"))
_USUAL_CHIPS = ("910B", "950")  # for a case that only rules some out
_EXPECTATION = re.compile(rf"{NO_ERROR}|[CISE]:\w+")
_DEFAULT_VALUES = Values(-5, 5)
_SPELLINGS = {"bfloat16": "bf16", "float32": "float", "float64": "double"}
_CONSTANTS = {"zero": Values(0, 0), "one": Values(1, 1)}


def _parts(record: Record, column: str) -> list[str]:
    return record.get(column).rstrip(";").split(";")


def _shape(column: str, text: str) -> Shape:
    if not re.fullmatch(r"[0-9]{1,19}(,[0-9]{1,19})*", text):
        raise ValueError(f"{column} must be whole numbers with commas between, not {quoted(text)}")
    return shape_in(column, "a tensor", list(map(int, text.split(","))))


def _one_each(record: Record, side: str, part: str, count: int) -> list[str]:
    found = _parts(record, side + part)
    if len(found) != count or not all(found):
        raise ValueError(f"{side}Num is {count}, but {side}{part} has {counted(sum(map(bool, found)), 'item')}")
    return found


def _tensors(record: Record, side: str) -> list[Tensor]:
    count = parse_int(f"{side}Num", record.get(f"{side}Num").removesuffix(".0"), 1)
    shapes, dtypes, formats = (_one_each(record, side, part, count) for part in ("Shape", "DType", "Format"))
    return [
        Tensor(_shape(f"{side}Shape", shape), parse_dtype(dtype), None, format_named(form))
        for shape, dtype, form in zip(shapes, dtypes, formats, strict=True)
    ]


def _part_for(record: Record, column: str, index: int) -> str:
    parts = _parts(record, column)
    return parts[index].lower() if index < len(parts) else ""


def _values(record: Record, listing: Listing, index: int) -> Values | None:
    kind, span = _part_for(record, "DataGenType", index), _part_for(record, "DataGenRange", index)
    if record.get("InTensorFile"):
        return None
    if kind in ("", "customize"):
        return listing.own_values
    if kind in _CONSTANTS:
        return _CONSTANTS[kind]
    if kind != "random":
        raise ValueError(f"DataGenType must be random, zero, one or customize, not {quoted(kind)}")
    if not span:
        return _DEFAULT_VALUES
    bounds = span.split(",")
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


def _chips(text: str) -> tuple[ListedChips, str]:
    """The chips, and a warning if ATB's tool would not find them all."""
    chips = listed_chips("SocVersion", [text])
    if chips.ruled_out:
        raise ValueError(f"SocVersion is {quoted(text)}, but it can only name the chips that a case runs on")
    if not chips.named:
        return _DEFAULT_CHIPS, ""
    if len(chips.named) == len(text.strip(",").split(",")):
        return chips, ""
    clean = ",".join(map(soc_name, chips.named))
    rule = "ATB's tool would not, since it parts names only at commas"
    return chips, f"SocVersion is {quoted(text)}, which opsbook reads as {clean}. {rule}: write it so"


def _call(record: Record, soc_version: str, api: str, listing: Listing) -> Call:
    expects = record.get("ExpectedError").upper()
    if not _EXPECTATION.fullmatch(expects):
        raise ValueError(f"ExpectedError must be {NO_ERROR} or like I:ERROR_INVALID_PARAM, not {quoted(expects)}")
    inputs = []
    for index, tensor in enumerate(_tensors(record, "In")):
        inputs.append(tensor._replace(values=_values(record, listing, index)))
    inferred = record.get("TestType").lower() == "generalization"
    outputs = None if inferred else tuple(_tensors(record, "Out"))
    chips, warning = _chips(soc_version)
    return Call(Entry(api, tuple(inputs), outputs, _parameters(record.get("OpParam"))), chips, expects, warning)


def read(sheet: Sheet, file: str) -> Iterator[Case]:
    sheet.require("ATB", COLUMNS)
    for spaced in sheet:
        # ATB's tool deletes every space first. Only between two chips can one have meant something.
        record = spaced._replace(cells={key: "".join(cell.split()) for key, cell in spaced.cells.items()})
        name = from_text(record.get("CaseName")) or str(record.row)
        api = re.sub(r"_\d+$", "", record.get("OpName"))
        case = Case(name, format="atb", file=file, row=record.row, line=record.line, api=api)
        case = with_call(case, "OpName", partial(_call, record, spaced.get("SocVersion"), api))
        yield unless_misread(case, spaced, _KINDS_BY_COLUMN)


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


def _soc_version(case: Case) -> str:
    """ATB cannot rule a chip out, so the others are named."""
    ruled_out = set(map(atb_family_of, case.not_chips))
    if not case.chips and ruled_out <= set(_DEFAULT_CHIPS.ruled_out):
        return ""
    families = [family for family in map(atb_family_of, case.chips or _USUAL_CHIPS) if family not in ruled_out]
    if not families:
        raise ValueError(f"no chip is left for {case.place} to name: in ATB's lists, the 910B and the 910_93 are one")
    return ",".join(map(soc_name, dict.fromkeys(families)))


def _row(place: int, case: Case, entry: Entry) -> list[str]:
    ranges = [tensor.values or _DEFAULT_VALUES for tensor in entry.inputs]
    if not _EXPECTATION.fullmatch(case.expects.upper()):
        raise ValueError(f"an ATB list must say which error {case.place} expects, as I:ERROR_INVALID_PARAM does")
    if any(tensor.shape == () for tensor in entry.inputs):
        raise ValueError(f"{case.place} has a tensor of rank 0, which an ATB list cannot hold")
    cells = {
        "CaseNum": place,
        "CaseName": as_text(case.name),
        "OpName": entry.api,
        "OpParam": json.dumps(entry.attributes, separators=(",", ":")),
        **_tensor_cells("In", entry.inputs),
        **_tensor_cells("Out", entry.outputs or ()),
        "DataGenType": ";".join("random" for _ in ranges),
        "DataGenRange": ";".join(f"{values.low:.9g},{values.high:.9g}" for values in ranges),
        "SocVersion": _soc_version(case),
        "ExpectedError": case.expects,
    }
    return [str(cells.get(column, "")) for column in COLUMNS]


def table(cases: Sequence[tuple[Case, Entry]]) -> list[list[str]]:
    return [list(COLUMNS), *(_row(place, case, entry) for place, (case, entry) in enumerate(cases, 1))]


def text(rows: Iterable[Sequence[str]]) -> str:
    return "".join("|".join(row) + "\n" for row in rows)
