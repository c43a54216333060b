"""Chips: how many vector cores, how much Unified Buffer, and what people call them."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from ..text.dimensions import MAX_TEXT
from ..text.errors import NotModelled, quoted
from ..text.spelling import parse_int
from ..text.tidying import tidy

MAX_CORES = 65535
MAX_UB_SIZE = 2**30


@dataclass(frozen=True)
class Chip:
    """What ``opsbook.chip`` returns.

    Attributes:
        name: The family, such as ``910B``.
        arch: The architecture, such as ``DAV_2201``.
        cores: Vector cores.
        ub_size: Bytes of UB on each core, as the platform tells a host tiling.
        ub_usable: The same, less what instructions such as Select need left free.
        ub_configured: The figure in the platform's configuration, which is what ATB's tilings see.
    """

    name: str
    arch: str
    cores: int = 0  # 0 where only the architecture is known
    ub_size: int = 0
    ub_usable: int = 0
    ub_configured: int = 0
    part: str = ""  # as it was given, if it has not the family's usual cores

    def resources(self, ub_size: Any, cores: Any, seen: int = 0) -> tuple[int, int, dict[str, Any]]:
        """A tiling's UB size (by default `seen`, or the usual one) and cores, and the arguments that give them."""
        ub_size = None if ub_size is None else parse_int("ub_size", ub_size, 1, MAX_UB_SIZE)
        cores = None if cores is None else parse_int("cores", cores, 1, MAX_CORES)
        arguments = {"chip": self.part or self.name, "ub_size": ub_size, "cores": cores}
        return ub_size or seen or self.ub_size, cores or self.cores, arguments


REGBASE = "DAV_3510"  # the 950's architecture, whose vector instructions work on registers
ATLAS_A2 = "DAV_2201"  # that of the 910B and the 910_93

FAMILIES = {
    chip.name: chip
    for chip in (
        Chip("950", REGBASE, 64, 253952, 253952, 253952),
        Chip("910B", ATLAS_A2, 48, 196352, 188160, 196608),
        Chip("910_93", ATLAS_A2, 48, 196352, 188160, 196608),
        Chip("310P", "DAV_2002", 8, 262144, 253952, 262144),
    )
}

# Family, vector cores, and the parts as they are written. "*" stands for the rest of a part number.
PARTS = (
    ("950", 8, ("950PR_950z",)),
    ("950", 16, ("950DT_950x", "950DT_950y")),
    ("950", 56, ("950PR_957*", "950DT_957*")),
    ("950", 64, ("950PR_958*", "950DT_958*")),
    ("950", 72, ("950PR_9599", "950DT_959*", "950DT_95A*")),
    ("910B", 48, ("910B1", "910B2", "910B2C")),
    ("910B", 40, ("910B3", "910B4", "910B4-1")),
    ("910_93", 40, ("910_9362", "910_9363", "910_9372")),
    ("910_93", 48, ("910_9381", "910_9382", "910_9391", "910_9392")),
    ("310P", 10, ("310P1",)),
    ("310P", 8, ("310P3", "310P5", "310P7")),
)

_SHORT_NAMES = {
    "950": "950 950pr 950dt 950pr/950dt 91095 a5 atlasa5 davc310",
    "910B": "910b a2 a2a3 atlasa2 atlas800ia2 atlas800ta2 atlas900a2 davc220",
    "910_93": "91093 a3 atlasa3 atlas800ia3 atlas800ta3",
    "310P": "310p davm200",
}
_BY_SHORT_NAME = {word: FAMILIES[family] for family, words in _SHORT_NAMES.items() for word in words.split()}
_BY_SHORT_NAME |= dict.fromkeys(("910", "910a", "910proa", "910prob", "910premiuma"), Chip("910", "DAV_1001"))
_BY_SHORT_NAME |= dict.fromkeys(
    ("310b", "310b1", "310b2", "310b3", "310b4", "atlas200i/500a2", "atlas200ia2"), Chip("310B", "DAV_3002")
)
_BY_SHORT_NAME["350"] = Chip("350", REGBASE, 32, 253952, 253952, 253952)
_BY_SHORT_NAME["350355e"] = _BY_SHORT_NAME["350"]
_BY_ARCH = {chip.arch: chip for chip in reversed(FAMILIES.values())}


# The brand before a name, and the words after it in the manuals' product lists.
_BRAND = r"(?:(?:huawei|华为)\s*)?(?:ascend|[昇升]腾)[\s_-]*"
_AROUND = re.compile(rf"(?i){_BRAND}|(?:训练|推理)?(?:系列)?产品|系列|芯片|-vec$")
_NEWER = re.compile(r"9[6-9]0(?:[a-z].*)?|(?:atlas)?a[6-9]")  # the 960, the 970, the A6
_LONGEST_NAME = 6  # words
_LONGEST_TEXT = 200  # characters


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


def _bare(text: str) -> str:
    """A name without its C++ namespace, its brand, or the words that a product list puts after it."""
    return _AROUND.sub("", tidy(text).rstrip(",;").rpartition("::")[2]).strip()


def _part(name: str) -> Chip | None:
    key = _squeezed(name)
    # Ascend950PR_9589 was once Ascend910_9589.
    keys = [f"950pr{key[3:]}", f"950dt{key[3:]}"] if key.startswith("91095") else [key]
    for family, cores, parts in PARTS:
        pattern = "|".join(_squeezed(part).replace("*", r"\w{1,2}") for part in parts)
        if any(re.fullmatch(pattern, one) for one in keys):
            usual = FAMILIES[family]
            return usual if cores == usual.cores else replace(usual, cores=cores, part=name.upper())
    return None


def _architecture(name: str) -> Chip | None:
    number = re.fullmatch(r"dav([0-9]{4})|(1001|2002|2201|3002|3510)", _squeezed(name))
    if number is None:
        return None
    arch = f"DAV_{number[1] or number[2]}"
    return _BY_ARCH.get(arch, Chip(arch, arch))


@lru_cache(maxsize=256)
def _find(text: str) -> Chip | None:
    name = _bare(text[:_LONGEST_TEXT])
    return _BY_SHORT_NAME.get(_squeezed(name)) or _part(name) or _architecture(name)


def parse_chip(value: str | int) -> Chip:
    """The chip that a family, a SoC name or an architecture stands for."""
    if found := FAMILIES.get(str(value)) or _find(str(value)):
        return found
    words = re.split(r"[\s,;/]+", _bare(str(value)[:_LONGEST_TEXT]))
    if newer := [word for word in words if _NEWER.fullmatch(_squeezed(word))]:
        raise ValueError(
            f"the chip {quoted(newer[0])} is newer than any that opsbook knows; the newest is the 950. "
            "To try its sizes with the 950's rules, give the chip 950 with ub_size and cores"
        )
    raise ValueError(
        f"unknown chip {quoted(value)}; give a family ({', '.join(FAMILIES)}), "
        "a SoC name such as Ascend910B3, or an architecture such as DAV_2201"
    )


def _is_one_name(text: str) -> bool:
    if re.search(rf"(?i){_BRAND}$", text):  # that brand begins the next name
        return False
    if re.search(r"(?i)a2\s+a3", text):  # "A2 A3" is two chips, though "a2a3" is one
        return False
    return _find(text) is not None


def _first_name(words: list[str]) -> tuple[str, int]:
    """The longest name that `words` begin with, and how many of them it takes. Failing that, as many as a name has."""
    counts = range(min(len(words), _LONGEST_NAME), 0, -1)
    runs = [("".join(words[:count]).strip().strip("/"), count) for count in counts]
    return next((run for run in runs if _is_one_name(run[0])), runs[0])


def parse_chips(text: str) -> list[str]:
    """The names in a list such as "950,910B" or "950 Atlas 800I A2", each once. `parse_chip` takes them all."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"a list of chips may be at most {MAX_TEXT} characters long, not {len(text):,}")
    names = []
    for item in re.split(r"[,;和]|\b(?:and|vs)\b", tidy(text).strip("[]()")):
        # A space or a slash may separate two names, or be part of one.
        words = re.findall(r"[^\s/]+[\s/]*", item)
        while words:
            name, count = _first_name(words)
            names.append(tidy(name))
            del words[:count]
    for name in names or [text]:
        parse_chip(name)
    return list(dict.fromkeys(names))


def chip(name: str) -> Chip:
    """The UB size and the cores of a family, a SoC name or an architecture: ``chip("Ascend910B3").cores`` is 40."""
    found = parse_chip(name)
    if not found.cores:
        raise NotModelled(f"the UB and the cores of the {found.name} are not known")
    return found
