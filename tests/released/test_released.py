"""What was released keeps working.

The files beside this one are never edited. Commit 298446e wrote `golden_v1` and `chapters_v1.json`, and commit c7bfd5e
wrote `cases_v1` and `chapters_c7bfd5e.json`.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from released import surface

from opsbook import Rejected, cases, ops, search
from opsbook.cli import main

HERE = Path(__file__).parent
CHAPTERS = {
    f"{path.stem}-{name}": cells
    for path in sorted(HERE.glob("chapters_*.json"))
    for name, cells in json.loads(path.read_text(encoding="utf-8")).items()
}
GOLDENS = {
    "swiglu_quant": "",
    "compare_v2": "--mode GE",
    "mx_quant": "--dst e2m1",
    "remainder": "",
    "selu_grad": "",
}
RUN_CELLS = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in json.load(sys.stdin):
    result = shell.run_cell(cell)
    result.raise_error()
    getattr(result.result, "_repr_html_", str)()
"""


@pytest.mark.parametrize(
    ("kinds", "facts"),
    [
        (("python", "variant", "edge"), surface.python_facts),
        (("flag",), surface.command_facts),
        (("json",), surface.json_facts),
    ],
    ids=["python", "flags", "json"],
)
def test_the_surface_only_grows(kinds, facts):
    pinned = surface.pinned(*kinds)
    assert pinned
    assert sorted(pinned - set(facts())) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", CHAPTERS)
def test_a_copy_of_a_released_chapter_runs(name, tmp_path):
    command = [sys.executable, "-c", RUN_CELLS]
    done = subprocess.run(command, input=json.dumps(CHAPTERS[name]), cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


@pytest.mark.parametrize("form", ["npy", "bin"])
@pytest.mark.parametrize("operator", GOLDENS)
def test_released_goldens_pass_and_are_written_again_byte_for_byte(operator, form, tmp_path):
    case = HERE / "golden_v1" / operator
    inputs, outputs = (sorted(case.glob(f"{role}_*.{form}")) for role in ("input", "golden"))
    words = [operator, *shlex.split(GOLDENS[operator]), "--input", *map(str, inputs)]
    assert main(["check", *words, "--output", *map(str, outputs)]) == 0
    assert main(["golden", *words, "--format", form, "--out", str(tmp_path)]) == 0
    written = {path.name: path.read_bytes() for path in tmp_path.glob("golden_*")}
    assert written == {path.name: path.read_bytes() for path in outputs}


@pytest.mark.parametrize("path", sorted((HERE / "cases_v1").glob("*.csv")), ids=lambda path: path.stem)
def test_a_released_filled_list_opens_whole_and_reaches_its_edges(path):
    released = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    rows = cases.review(cases.read(path)).rows
    assert [row.case.name for row in rows] == [one["name"] for one in released]
    for row, one in zip(rows, released, strict=True):
        assert row.verdict == one["verdict"]
        assert one["arguments"].items() <= json.loads(json.dumps(row.arguments)).items()
        assert set(one["edges"]) <= row.plan.edges


def test_what_is_now_not_modelled_can_still_be_caught_as_rejected():
    call = {"shape": (64, 64), "dtype": "bf16", "dst": "e4m3", "axis": 0, "reserve": 4096}
    with pytest.raises(Rejected):
        ops.mx_quant.solve(**call)
    assert search.sweep("mx_quant", **call).rows[0].verdict == "not_modelled"
