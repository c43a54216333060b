"""The one reader of a shape's text. It finds the dimensions, for a single call and for a search alike."""

import math
import re

from .errors import quoted
from .tidying import Ambiguous, Unreadable, plain_digits, tidy, unbracketed

MAX_TEXT = 1000

_NAME = r"[^\W\d](?:[\w:<>\[\]() ]|\.(?!\.))*?"  # x, inputs[0].size(), gert::Shape s
_EQUALS = r" ?(?:=|:(?!:)) ?"
_OPENS = r"(?=[\[({]|torch\.size)"
# What may be pasted before a shape: "x.shape = " or "shape: " before any, and "x = " or "Shape" before a bracket.
_LABELS = (
    rf"(?:{_NAME})?(?:shape|size|dims|形状)(?:\(\))?{_EQUALS}",
    rf"{_NAME}{_EQUALS}{_OPENS}",
    rf"(?:{_NAME})?shape ?{_OPENS}",
)
_LABEL = re.compile(rf"^(?:{'|'.join(_LABELS)})?(?:torch\.size ?)?")
_HEXADECIMAL = re.compile(r"\b0x(?:[0-9a-f]{2,}|[a-f])\b")  # 0x3 is left to mean an empty shape
_PRODUCT = r"[0-9]+(?:\*[0-9]+)*"


def dimensions_in(text: str) -> list[int]:
    return [size_of(word, text) for word in dimension_words(text)]


def size_of(word: str, text: str) -> int:
    """The number, or the product, that is one dimension of the shape `text`."""
    if not re.fullmatch(rf"-[0-9]+|{_PRODUCT}", word):
        raise _unreadable(text)
    return math.prod(int(factor) for factor in word.split("*"))


def dimension_words(text: str) -> list[str]:
    """The text of each dimension. For a search, one may hold ranges and alternatives, as 1..8/64 does."""
    plain = _without_label(text)
    if halves := re.fullmatch(r"(\{[^{}]*\}) ?, ?(\{[^{}]*\})", unbracketed(plain)):
        # C++ tests give the origin shape and the storage shape together.
        return _agreed(halves[1], halves[2])
    body = unbracketed(unbracketed(plain))
    if plain and body in ("", "scalar"):
        return []
    number = _HEXADECIMAL.search(body)
    if number and "×" not in text:
        raise Ambiguous(
            f"the shape {quoted(text)} is ambiguous: {quoted(number[0])} may be a hexadecimal number, or 0 by another "
            "dimension. Write decimal numbers with commas between them, like [4096] or [0, 1000]"
        )
    if not re.fullmatch(r"[-0-9 ,x*./:^]+", body):
        raise _unreadable(text)
    # In a pasted list, a lone 16,256 is two numbers, as it is in Python and C++.
    is_code = body != plain and "×" not in text
    if doubt := _doubt(body, is_code):
        raise Ambiguous(
            f"the shape {quoted(text)} is ambiguous: {doubt}. Write whole numbers with a comma and a space "
            "between dimensions, like [4096, 3584] or [4096, 28*128]"
        )
    if body == plain and _may_be_whole_shapes(body):
        raise Ambiguous(
            f"the shape {quoted(text)} is ambiguous: its / may separate whole shapes, or the sizes of one dimension. "
            "Add brackets: [8, 128]/[16, 256] is two shapes, and [8, 128/256, 16] has two sizes in the middle"
        )
    return _split(body)


def _unreadable(text: str) -> Unreadable:
    return Unreadable(f"cannot read {quoted(text)} as a shape; write it like 4096,3584 or 2x8x128")


def _without_label(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise Unreadable(f"a shape may be at most {MAX_TEXT} characters long, not {len(text):,}")
    if "," in tidy(text):  # between commas, a multiplication sign multiplies
        text = text.replace("×", "*")
    plain = " ".join(plain_digits(tidy(text).lower()).split())
    plain = re.sub(r"(?<![0-9])2\*\*(?=[0-9])", "2^", plain)  # a range may end in a power of two
    return _LABEL.sub("", plain).rstrip(",; ")


def _agreed(origin: str, storage: str) -> list[str]:
    words = dimension_words(origin)
    if words != dimension_words(storage) and dimensions_in(origin) != dimensions_in(storage):
        raise Unreadable(
            f"the origin shape {dimensions_in(origin)} and the storage shape {dimensions_in(storage)} differ: give one"
        )
    return words


def _split(body: str) -> list[str]:
    body = re.sub(r" ?(\.\.|[/:*]) ?", r"\1", body.strip())
    if "," in body:  # then commas separate the dimensions, and * multiplies
        return re.split(r" ?, ?| ", body.removesuffix(",").strip())
    return re.split(r" ?[x*] ?| ", body)


def _doubt(body: str, is_code: bool) -> str | None:
    """The other thing that a shape's text could mean."""
    if re.search(r"[0-9][, ]0[0-9]{2}\b", body) or _may_group_thousands(body, 2 if is_code else 1):
        return "a comma or a space in it may separate thousands"
    if "x" in body and "," in body:
        return "its x may multiply, or separate dimensions"
    if "*" in body and "," not in body and (is_code or re.search(r"x|[0-9] [0-9]|/|\.\.", body)):
        return "its * may multiply, or separate dimensions"
    return None


def _may_group_thousands(body: str, least: int) -> bool:
    """Whether `body` also reads as several numbers, `least` of them grouped as 1,280 or 1 280 is."""
    # A search's text is judged by its first shape.
    first_shape = re.sub(rf" ?(?:\.\.|[/:^]) ?{_PRODUCT}", "", body)
    for mark, other_marks in ((",", r" ?(?:[x*]|, ) ?| ,| "), (" ", r" ?[,x*] ?")):
        numbers = re.split(other_marks, first_shape)
        grouped = [number for number in numbers if re.fullmatch(rf"[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+", number)]
        all_are_numbers = all(number in grouped or number.isdigit() for number in numbers)
        if len(numbers) > 1 and len(grouped) >= least and all_are_numbers:
            return True
    return False


def _may_be_whole_shapes(body: str) -> bool:
    """Whether text such as 128,4096/128,8192 looks like two shapes, and not like one with two sizes in its middle."""
    shapes = [_split(piece) for piece in body.split("/")]
    if len(shapes) < 2 or any(len(shape) < 2 for shape in shapes):
        return False
    if " / " in body:
        return True
    first, second = shapes[:2]
    # Whole shapes in a list are written alike, and the halves of 1..8,4096/8192,4096 are not.
    if len(first) != len(second) or (".." in "".join(first)) != (".." in "".join(second)):
        return False
    if "," not in body:
        return True
    share_a_size = first[0] == second[0] or first[-1] == second[-1]
    # People list the sizes of one dimension from the least, and a shape's last dimension is usually its longest.
    falls = first[-1].isdigit() and second[0].isdigit() and int(first[-1]) >= int(second[0])
    return share_a_size or falls
