"""Chips: how many vector cores, how much Unified Buffer, and what people call them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ..text.errors import NotModelled, quoted
from ..text.spelling import parse_int, tidy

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


REGBASE = "DAV_3510"
ATLAS_A2 = "DAV_2201"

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
    "950": "950 950pr 950dt 91095 davc310",
    "910B": "910b a2 atlasa2 atlas800ia2 atlas800ta2 davc220",
    "910_93": "91093 a3 atlasa3 atlas800ia3",
    "310P": "310p davm200",
}
_BY_SHORT_NAME = {word: FAMILIES[family] for family, words in _SHORT_NAMES.items() for word in words.split()}
_BY_SHORT_NAME |= dict.fromkeys(("910", "910a"), Chip("910", "DAV_1001"))
_BY_SHORT_NAME |= dict.fromkeys(("310b", "atlas200i/500a2", "atlas200ia2"), Chip("310B", "DAV_3002"))
_BY_ARCH = {chip.arch: chip for chip in reversed(FAMILIES.values())}


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


def parse_chip(value: str | int) -> Chip:
    """The chip that a family, a SoC name or an architecture stands for."""
    name = re.sub(r"(?i)^ascend[\s_-]*", "", tidy(str(value)[:200]).rpartition("::")[2])
    key = _squeezed(name)
    if key in _BY_SHORT_NAME:
        return _BY_SHORT_NAME[key]
    for family, cores, parts in PARTS:
        if any(re.fullmatch(_squeezed(part).replace("*", r"\w{1,2}"), key) for part in parts):
            return replace(FAMILIES[family], cores=cores, part=name.upper() * (cores != FAMILIES[family].cores))
    arch = re.fullmatch(r"dav([0-9]{4})|(1001|2002|2201|3002|3510)", key)
    if arch:
        name = f"DAV_{arch[1] or arch[2]}"
        return _BY_ARCH.get(name, Chip(name, name))
    raise ValueError(
        f"unknown chip {quoted(value)}; give a family ({', '.join(FAMILIES)}), "
        "a SoC name such as Ascend910B3, or an architecture such as DAV_2201"
    )


def chip(name: str) -> Chip:
    """The UB size and the cores of a family, a SoC name or an architecture: ``chip("Ascend910B3").cores`` is 40."""
    found = parse_chip(name)
    if not found.cores:
        raise NotModelled(f"the UB and the cores of the {found.name} are not known")
    return found
