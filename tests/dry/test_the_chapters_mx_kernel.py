"""The chapter restates MX's tail-axis loop with no `touched`. The operator's model works that out by formula."""

import json
from functools import cache
from random import Random

import pytest
from support import ROOT

from opsbook.ops import mx_quant

# The least overruns, and their neighbours that fit, as the DynamicMxQuant chapter has them.
KNOWN = [
    (26688, 64, "float32", "float4_e2m1", 2),
    (26624, 64, "float32", "float4_e2m1", 2),
    (38976, 64, "float16", "float8_e4m3fn", 1),
    (4096, 3584, "bfloat16", "float8_e4m3fn", 1),
    (47168, 64, "bfloat16", "float4_e2m1", 2),
]


@cache
def restated():
    cells = json.loads((ROOT / "book" / "dry_run.ipynb").read_text(encoding="utf-8"))["cells"]
    names = {}
    for cell in cells:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and (cell["id"].startswith("mx-") or "def ceil_div" in source):
            exec(source, names)
    return names["mx_tail_axis"]


def sample(count):
    rng = Random(0)
    for _ in range(count):
        columns = 2 * int(2 ** rng.uniform(0, 16))
        rows = max(1, int(2 ** rng.uniform(20, 23.5)) // max(columns, 64))
        dtype = rng.choice(["float16", "bfloat16"] if columns < 32 else ["float16", "bfloat16", "float32"])
        dst, algorithms = rng.choice([("float4_e2m1", (0, 2)), ("float8_e4m3fn", (0, 1))])
        yield rows, columns, dtype, dst, rng.choice(algorithms)


def faults(plan):
    return {(found.code, found.buffer, found.excess) for found in plan.findings if found.severity != "note"}


@pytest.mark.parametrize(("revision", "least_failing"), [("before", 1), ("after", 3), ("queue_fix", 0)])
def test_its_verdicts_are_the_models(revision, least_failing):
    failing = 0
    for rows, columns, dtype, dst, scale_alg in [*KNOWN, *sample(40)]:
        dry = restated()(rows, columns, dtype, dst, scale_alg, revision)
        settings = {"scale_alg": scale_alg, "dst_type_max": 8 * (scale_alg == 2), "revision": revision}
        model = mx_quant.solve((rows, columns), dtype, dst, **settings)
        assert (faults(dry), dry.buffers) == (faults(model), model.buffers), model
        assert dry.load[:2] == model.load[:2], model
        failing += not dry.ok
    assert failing >= least_failing
