"""What a reader's programs, scripts and links can rely on, as a flat set of facts.

`surface.txt` holds the facts of every release, and may only grow. To add today's: python tests/released/surface.py SITE
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import shlex
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

import opsbook
from opsbook import ops
from opsbook.cli import main

SNAPSHOT = Path(__file__).with_name("surface.txt")
API_PAGE = Path(__file__).parents[2] / "book" / "api.md"
_STRING = "33 253952 4 32 64 64 64 1 13440 128 2 128 210 210 {} 0 0 0"
JSON_COMMANDS = {
    "tile": "tile mx_quant --shape 4096,3584 --dtype bf16 --dst e4m3 --scale-alg 1 --revision after",
    "promote": "promote --form scalar_tensor --self double --other int32 --out half --chip 950,910B",
    "explain": f"explain '{_STRING.format(1528)}'",
    "explain two": f"explain '{_STRING.format(1528)}' '{_STRING.format(1480)}'",
    "check": "check remainder --input {folder}/x.npy --scalar 3:float32 --output {folder}/fmod.npy",
    "tile chips": "tile swiglu_quant --shape 128,4096 --dtype fp16 --chip 910B,950,310P",
    "tile own": "tile {folder}/own.py:add --n 5000000000",
    "sweep": "sweep mx_quant --shape 4096,3584 --dtype bf16 --dst e4m3 --scale-alg 1 --revision after/latest",
    "hunt": "hunt mx_quant --revision after --axis -1 --calls 3000",
    "hunt own": "hunt {folder}/own.py:add --n 1..2^40 --calls 300",
    "tune": "tune swiglu_quant --shape 128,4096 --dtype fp16",
    "tune own": "tune {folder}/own.py:add --n 4096",
    "cases": "cases {here}/cases_v1/selu_grad.csv {here}/cases_v1/swiglu_quant.csv",
}
_OWN_FUNCTION = """
from opsbook import Buffer, Plan

def add(n: int, tile: int = 1024):
    return Plan.of([Buffer("x", 4 * tile)], view=[n], tile=[tile], limits={"offset": (n - 1, "uint32")})
"""


def pinned(*kinds):
    return {line for line in SNAPSHOT.read_text(encoding="utf-8").splitlines() if line.split()[0] in kinds}


def _parameters(path, function):
    required = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if variadic:
            yield f"python {path}({parameter.kind.description})"
        elif parameter.default is parameter.empty:
            required.append(parameter.name)
        else:
            yield f"python {path}({parameter.name}={parameter.default!r})"
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            yield f"python {path}({parameter.name} at {position})"
    yield f"python {path} requires ({', '.join(required)})"


def _results():
    """One object of each class that may set its attributes in `__init__`, where the class itself does not show them."""
    call = {"shape": (8, 64), "dtype": "float16"}
    searches = (opsbook.search.sweep, opsbook.search.hunt, opsbook.search.tune)
    review = opsbook.cases.review(opsbook.cases.read(SNAPSHOT.parent / "cases_v1" / "swiglu_quant.csv"))
    results = [*(search("swiglu_quant", **call) for search in searches), review, opsbook.Rejected("why")]
    return {type(result): result for result in results}


def _attributes(path, cls, listed, results):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    documented = re.findall(r"^ {4}(\w+): ", inspect.getdoc(cls), re.MULTILINE)
    for name in (*documented, *listed):
        if name in fields or hasattr(results.get(cls, cls), name):
            yield f"python {path}.{name}"
            if callable(getattr(cls, name, None)):
                yield from _parameters(f"{path}.{name}", getattr(cls, name))


def python_facts():
    """The names on the API page, with their parameters and their documented attributes."""
    entries = r"\.\. auto(\w+):: ([\w.]+)(\(\))?(?:\n +:members: (.*))?"
    results = _results()
    for kind, path, not_constructed, members in re.findall(entries, API_PAGE.read_text(encoding="utf-8")):
        found = resolve_name(path)
        yield f"python {path}"
        if kind == "function" or (kind == "class" and not not_constructed):
            yield from _parameters(path, found)
        if kind == "class":
            yield from _attributes(path, found, re.findall(r"\w+", members), results)
        if kind == "exception":
            yield f"python {path} is a {found.__base__.__name__}"
    packages = (opsbook, ops, opsbook.budget, opsbook.cases, opsbook.explore, opsbook.numerics, opsbook.search)
    for package in (*packages, *(getattr(ops, name) for name in ops.__all__)):
        yield from (f"python {package.__name__} exports {name}" for name in package.__all__ if getattr(package, name))
    for name in ops.__all__:
        yield from (f"variant {name} {variant}" for variant in getattr(ops, name).VARIANTS)
        yield from (f"edge {name} {edge}" for edge in getattr(ops, name).EDGES)


def _output(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        main(words)
    return out.getvalue()


def _keys(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key != "settings":  # its keys are a hunt's result, and no part of the format
                yield from _keys(item, f"{path}.{key}")


def command_facts(words=()):
    """Commands and flags, as --help shows them."""
    text = _output(*words, "--help")
    for line in re.findall(r"^  (-\S.*?)(?:  |$)", text, re.MULTILINE):
        yield from (f"flag {' '.join((*words, flag))}" for flag in re.findall(r"--[\w-]+", line))
    for name in re.findall(r"^    ([a-z]\w+)", text, re.MULTILINE):
        yield from command_facts((*words, name))


def json_facts():
    with tempfile.TemporaryDirectory() as folder:
        x = np.float32([-7, 7, -1, 5] * 16)
        np.save(f"{folder}/x.npy", x)
        np.save(f"{folder}/fmod.npy", np.fmod(x, np.float32(3)))
        Path(folder, "own.py").write_text(_OWN_FUNCTION, encoding="utf-8")
        for name, line in JSON_COMMANDS.items():
            words = [word.format(folder=folder, here=SNAPSHOT.parent) for word in shlex.split(line)]
            result = json.loads(_output(*words, "--json"))
            yield from (f"json {name} {key}" for key in _keys(result))


class _Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.name, self.facts = name, [f"page {name}"]

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        anchor = found.get("id") or ""
        if tag in ("section", "figure", "dt") and anchor and not re.fullmatch(r"id\d+", anchor):
            self.facts.append(f"page {self.name}#{anchor}")
        if "data-panel" in found:
            self.panel = f"link {self.name} {found['data-panel']}"
        if "data-default" in found and found.get("data-kind") != "code":
            # A link leaves out a control that has its default, unless the control is always written.
            default = "" if "data-always" in found else f" left out is {found['data-default']!r}"
            self.facts.append(f"{self.panel} {found['name']}{default}")


def site_facts(site):
    """Pages, their anchors, and what the query of a panel's link means."""
    for path in sorted(Path(site, "book").glob("*.html")):
        page = _Page(f"book/{path.name}")
        page.feed(path.read_text(encoding="utf-8"))
        yield from page.facts


if __name__ == "__main__":
    earlier = SNAPSHOT.read_text(encoding="utf-8").splitlines() if SNAPSHOT.exists() else []
    facts = {*earlier, *python_facts(), *command_facts(), *json_facts(), *site_facts(sys.argv[1])}
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(facts)), encoding="utf-8")
