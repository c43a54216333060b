"""Tables of the reference pages, generated from the code so that they cannot drift."""

from collections.abc import Iterable, Sequence

from ..hardware.chips import FAMILIES, PARTS
from ..hardware.dtypes import DTYPES
from ..ops import OPERATORS


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def _code(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def families() -> str:
    rows = (
        (f"`{c.name}`", f"`{c.arch}`", str(c.cores), *map("{:,}".format, (c.ub_configured, c.ub_size, c.ub_usable)))
        for c in FAMILIES.values()
    )
    return markdown_table(("Family", "Architecture", "Cores assumed", "UB, bytes", "Told to a tiling", "Usable"), rows)


def parts() -> str:
    return markdown_table(
        ("Parts", "Family", "Vector cores"), ((_code(names), family, str(cores)) for family, cores, names in PARTS)
    )


def dtypes() -> str:
    rows = ((f"`{name}`", str(dtype.code), _code(dtype.spellings.split())) for name, dtype in DTYPES.items())
    return markdown_table(("Name", "CANN code", "Also"), rows)


def gates() -> str:
    rows = ((operator.title, operator.judging.gate) for operator in OPERATORS.values())
    return markdown_table(("Operator", "An output passes when"), rows)


def variants() -> str:
    rows = (
        (operator.title, f"`{name}`", variant.message.replace("*", r"\*"))
        for operator in OPERATORS.values()
        for name, variant in operator.judging.variants.items()
    )
    return markdown_table(("Operator", "Variant", "What it does"), rows)
